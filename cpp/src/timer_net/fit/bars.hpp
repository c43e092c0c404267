#pragma once

#include <optional>

#include "timer_net/fit/data.hpp"

namespace ltddm::timer_net {

// The bar of this beat whose pattern best foretells the marks, if any does. It sets the circuit's
// pattern.
std::optional<Dial> find_bar(Circuit& circuit, const Data& data, Dial beat);

}  // namespace ltddm::timer_net
