// A Model as named fields. Each name has the part that it belongs to in front: "network.rates".

#include <limits>
#include <string>

#include "networks.hpp"

namespace ltddm {
namespace {

constexpr double kUnbounded = std::numeric_limits<double>::infinity();
constexpr double kMostItems = 1e8, kFarthestStep = 2 * kMaxSteps;

}  // namespace

// Calls part(name, fields) for each part, where fields(io) lists what the part holds.
template <class Part>
void Model::parts(Part part) {
  part("model", [&]<class Io>(Io& io) {
    std::size_t kind = Io::kReads ? 0 : network_->index();
    io("kind", kind, 0, std::variant_size_v<AnyNetwork> - 1);
    io("streams", streams_, 1, kMostItems);
    io("stimuli", stimuli_, 0, kMostItems);
    io("cues", cues_, 0, static_cast<double>(Cues::none));
    io("solver", solver_, 0, static_cast<double>(Solver::paper));
    io("shortest", shortest_, 1, kFarthestStep);
    io.size("history.size", history_.overall, kMostItems);
    io("history", history_.overall, 0, kUnbounded);
    io.size("history.streams.size", history_.streams, static_cast<double>(streams_));
    for (std::vector<double>& errors : history_.streams) {
      io.size("history.streams.rounds", errors, kMostItems);
      io("history.streams", errors, 0, kUnbounded);
    }
    if constexpr (Io::kReads) {
      network_ = std::make_shared<AnyNetwork>(kinds::empty(kind, cues_, streams_, stimuli_));
      opening_.on.resize(streams_), opening_.switches.resize(streams_);
      opening_.onsets.resize(stimuli_);
      tally_.spans.resize(2 * streams_), tally_.steps.resize(2 * streams_);
    }
  });
  part("opening", [&](auto& io) {
    io("first", opening_.first, -kFarthestStep, kFarthestStep);
    io("known_start", opening_.known_start, 0, 1);
    io("on", opening_.on, 0, 1);
    io("switches", opening_.switches, 1, kUnbounded);
    io("onsets", opening_.onsets, Opening::kAnyOnset, kUnbounded);
  });
  part("tally", [&](auto& io) {
    io("spans", tally_.spans, 0, kUnbounded);
    io("steps", tally_.steps, 0, kUnbounded);
  });
  part("position", [&]<class Io>(Io& io) {
    bool placed = position_.end.has_value();
    io("placed", placed, 0, 1);
    if (!placed) return;
    if constexpr (Io::kReads) position_.end.emplace(), position_.on.resize(streams_);
    io("end", *position_.end, -kFarthestStep, kFarthestStep);
    io("timed", position_.timed, 0, 1);
    io("primed", position_.primed, 0, 1);
    io("on", position_.on, 0, 1);
  });
  part("network", [&](auto& io) { std::visit([&](auto& own) { own.fields(io); }, *network_); });
  const auto state = [&](AnyState& states) {
    return [&](auto& io) {
      kinds::run(*network_, states, [&](auto& own, auto& at) { state_fields(io, own, at); });
    };
  };
  part("following", state(position_.following));
  part("playing", state(position_.playing));
}

Fields Model::save() const {
  Fields all;
  // Listing fields takes a model that could be changed, but a writer only reads it.
  const_cast<Model*>(this)->parts([&](const std::string& part, auto fields) {
    FieldWriter writer;
    fields(writer);
    for (auto& [name, column] : writer.fields) all.emplace(part + "." + name, std::move(column));
  });
  return all;
}

Model Model::load(const Fields& all) {
  Model model;
  model.parts([&](const std::string& part, auto fields) {
    Fields own;
    for (const auto& [name, column] : all) {
      if (name.starts_with(part + ".")) own.emplace(name.substr(part.size() + 1), column);
    }
    FieldReader reader(own);
    fields(reader);
    reader.finish();
  });
  return model;
}

}  // namespace ltddm
