#include "bindings.hpp"

PYBIND11_MODULE(_core, module) {
  ltddm::bindings::bind_network(module);
  ltddm::bindings::bind_metrics(module);
  auto forecast = module.def_submodule("forecast");
  ltddm::forecast::bind(forecast);
}
