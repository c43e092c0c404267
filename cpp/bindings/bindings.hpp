#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <chrono>
#include <span>
#include <vector>

#include "ltddm/control.hpp"
#include "ltddm/fields.hpp"

namespace ltddm {

class Model;

}  // namespace ltddm

namespace ltddm::bindings {

namespace py = pybind11;

// Without forcecast, so that a lossy conversion is an error.
template <class T>
using Array = py::array_t<T, py::array::c_style>;

template <class T, int kFlags>
std::span<const T> view(const py::array_t<T, kFlags>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <class T>
std::vector<T> to_vector(const Array<T>& array) {
  return {array.data(), array.data() + array.size()};
}

template <class T>
Array<T> to_array(const std::vector<T>& values) {
  return Array<T>(static_cast<py::ssize_t>(values.size()), values.data());
}

// Hands a vector to numpy without a copy.
template <class T>
Array<T> release(std::vector<T>&& values) {
  auto* kept = new std::vector<T>(std::move(values));
  const py::capsule owner(kept, [](void* vector) { delete static_cast<std::vector<T>*>(vector); });
  return Array<T>(static_cast<py::ssize_t>(kept->size()), kept->data(), owner);
}

// Saved fields, as Python has them.
using Arrays =
    std::map<std::string, std::variant<Array<double>, Array<float>, Array<std::uint16_t>>>;

inline Arrays to_arrays(Fields fields) {
  Arrays arrays;
  for (auto& [name, column] : fields) {
    std::visit([&, &key = name](auto& values) { arrays.emplace(key, release(std::move(values))); },
               column);
  }
  return arrays;
}

inline Fields to_fields(const Arrays& arrays) {
  Fields fields;
  for (const auto& [name, array] : arrays) {
    std::visit([&, &key = name](const auto& values) { fields.emplace(key, to_vector(values)); },
               array);
  }
  return fields;
}

template <class Work>
auto without_gil(Work work) {
  py::gil_scoped_release released;
  return work();
}

// For work that runs without the GIL: takes it twenty times a second, to honour Ctrl-C and to
// call `progress` unless that is None.
inline Control python_control(int threads, py::handle progress) {
  using Clock = std::chrono::steady_clock;
  return {threads, [progress, last = Clock::now()](double share) mutable {
            if (Clock::now() - last < std::chrono::milliseconds(50)) return;
            last = Clock::now();
            py::gil_scoped_acquire gil;
            if (PyErr_CheckSignals() != 0) throw py::error_already_set();
            if (!progress.is_none()) progress(share);
          }};
}

void bind_model(py::module_& module);
void bind_facts(py::module_& module, py::class_<Model>& model);
void bind_explanation(py::module_& module, py::class_<Model>& model);
void bind_metrics(py::module_& module);
void bind_sorting(py::module_& module);
void bind_cells(py::module_& module);

}  // namespace ltddm::bindings

namespace ltddm::forecast {

void bind(pybind11::module_& module);

}  // namespace ltddm::forecast
