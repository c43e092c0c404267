#pragma once

#include <pybind11/typing.h>

#include <algorithm>

#include "bindings.hpp"
#include "ltddm/model.hpp"

namespace ltddm::bindings {

// A table as its named columns, in order.
using Columns = py::typing::Dict<py::str, py::array>;

// Gathers columns from the rows of all trials. The first says which trial each row is of.
template <class Row>
class Gather {
 public:
  explicit Gather(Model::Rows<Row> trials) : trials_(std::move(trials)) {
    std::vector<std::int64_t> trial;
    for (std::int64_t t = 0; const auto& rows : trials_) {
      trial.insert(trial.end(), rows.size(), t++);
    }
    count_ = std::ssize(trial);
    columns["trial"] = release(std::move(trial));
  }

  template <class T, class Base>
  Gather& operator()(const char* name, T Base::* member) {
    Array<T> column(count_);
    T* next = column.mutable_data();
    for (const auto& rows : trials_) next = std::ranges::transform(rows, next, member).out;
    columns[name] = std::move(column);
    return *this;
  }

  Columns columns;

 private:
  Model::Rows<Row> trials_;
  py::ssize_t count_;
};

}  // namespace ltddm::bindings
