#include "bindings.hpp"

namespace ltddm::bindings {

void bind_forecast(py::module_&) {}

}  // namespace ltddm::bindings
