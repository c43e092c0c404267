#include "bindings.hpp"

PYBIND11_MODULE(_core, module) {
  pybind11::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const ltddm::BadValue& error) {
      pybind11::set_error(pybind11::module_::import("ltddm.errors").attr("BadValue"), error.what());
    }
  });
  ltddm::bindings::bind_model(module);
  ltddm::bindings::bind_metrics(module);
  ltddm::bindings::bind_sorting(module);
  ltddm::bindings::bind_cells(module);
  auto forecast = module.def_submodule("forecast");
  ltddm::forecast::bind(forecast);
}
