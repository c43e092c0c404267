#pragma once

#include <memory>
#include <vector>

#include "forecaster/stream.hpp"

namespace ltddm::forecast {

// The streams of a file that release 0.1 saved.
std::vector<std::unique_ptr<Stream>> read_format1(const Format1& saved, const Context& context);

}  // namespace ltddm::forecast
