#pragma once

#include <map>
#include <string>
#include <vector>

#include "ltddm/network.hpp"

// A network or its state as flat, named arrays of numbers, for tables and saved files. Units come
// circuit by circuit, the hidden ones first; a unit's rates while OFF come before those while ON.
namespace ltddm::bindings {

using Packed = std::map<std::string, std::vector<double>>;

Packed pack(const Network& network);
Packed pack(const State& state);

// Both throw std::invalid_argument on arrays that no network could have given.
Network unpack(Cues cues, std::size_t streams, std::size_t stimuli, const Packed& arrays);
State unpack(const Network& network, const Packed& arrays);

}  // namespace ltddm::bindings
