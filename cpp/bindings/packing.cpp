#include "packing.hpp"

#include <algorithm>
#include <functional>
#include <stdexcept>

namespace ltddm::bindings {
namespace {

constexpr double kMostSteps = 2 * kMaxSteps, kMostHidden = 1e6;

// Each field(name, least, most) gives a function that takes that field's numbers in order.
template <class AnyNetwork, class Field>
void network_fields(AnyNetwork& network, Field field) {
  auto rate = field("rates", 0, 1e100);
  auto starts_on = field("starts_on", 0, 1);
  auto head_start = field("head_start", -kMostSteps, kThreshold);
  for (auto& circuit : network.circuits) {
    for (auto& unit : circuit.hidden) starts_on(unit.starts_on);
    for (auto* layer : {&circuit.hidden, &circuit.outputs}) {
      for (auto& unit : *layer) {
        head_start(unit.head_start);
        for (auto& rates : unit.rates) std::ranges::for_each(rates, std::ref(rate));
      }
    }
  }
}

template <class AnyState, class Field>
void state_fields(AnyState& state, Field field) {
  auto on = field("on", 0, 1), whole = field("whole", 0, 1), stream = field("streams", 0, 1);
  auto lead = field("lead", -kMostSteps, kThreshold);
  auto running = field("running", 0, kMostSteps), kept = field("kept", 0, kMostSteps);
  for (auto& circuit : state) {
    std::ranges::for_each(circuit.streams, std::ref(stream));
    for (auto* layer : {&circuit.hidden, &circuit.outputs}) {
      for (auto& unit : *layer) {
        on(unit.on), whole(unit.whole), lead(unit.lead);
        std::ranges::for_each(unit.running, std::ref(running));
        std::ranges::for_each(unit.kept, std::ref(kept));
      }
    }
  }
}

auto writer(Packed& arrays) {
  return [&](const char* name, double, double) {
    return [values = &arrays[name]](auto value) { values->push_back(static_cast<double>(value)); };
  };
}

// Reads one array, which must be used up exactly.
class Reader {
 public:
  Reader(const Packed& arrays, const char* name, double least, double most, std::size_t& unread)
      : name_(name), unread_(unread) {
    if (!arrays.contains(name)) fail();
    values_ = &arrays.at(name);
    for (const double value : *values_) {
      if (!(value >= least && value <= most)) fail();
    }
    unread_ += values_->size();
  }

  template <class T>
  void operator()(T& value) {
    if (next_ == values_->size()) fail();
    value = static_cast<T>((*values_)[next_++]);
    --unread_;
  }

 private:
  [[noreturn]] void fail() const {
    throw std::invalid_argument(std::string("the network's ") + name_ + " are not valid");
  }

  const char* name_;
  std::size_t& unread_;
  const std::vector<double>* values_ = nullptr;
  std::size_t next_ = 0;
};

template <class Read>
void read_all(const Packed& arrays, Read read) {
  std::size_t unread = 0;
  read([&](const char* name, double least, double most) {
    return Reader(arrays, name, least, most, unread);
  });
  if (unread > 0) throw std::invalid_argument("the network's arrays are too long");
}

}  // namespace

Packed pack(const Network& network) {
  Packed arrays;
  auto hidden = writer(arrays)("hidden", 0, 0);
  for (const Circuit& circuit : network.circuits) hidden(circuit.hidden.size());
  network_fields(network, writer(arrays));
  return arrays;
}

Packed pack(const State& state) {
  Packed arrays;
  state_fields(state, writer(arrays));
  return arrays;
}

Network unpack(Cues cues, std::size_t streams, std::size_t stimuli, const Packed& arrays) {
  Network network(cues, streams, stimuli);
  read_all(arrays, [&](auto field) {
    auto hidden = field("hidden", 0, kMostHidden);
    for (Circuit& circuit : network.circuits) {
      std::size_t count = 0;
      hidden(count);
      circuit.reset(count);
    }
    network_fields(network, field);
  });
  return network;
}

State unpack(const Network& network, const Packed& arrays) {
  State state;
  if (arrays.contains("on") && !arrays.at("on").empty()) {
    for (const Circuit& circuit : network.circuits) {
      state.push_back(first_state(circuit, {0, std::vector<Stream>(circuit.outputs.size()), {}}));
    }
  }
  read_all(arrays, [&](auto field) { state_fields(state, field); });
  return state;
}

}  // namespace ltddm::bindings
