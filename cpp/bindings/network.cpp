#include "bindings.hpp"

namespace ltddm::bindings {

void bind_network(py::module_&) {}

}  // namespace ltddm::bindings
