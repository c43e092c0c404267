#pragma once

#include <type_traits>
#include <variant>

#include "base/parallel.hpp"
#include "ltddm/likelihood.hpp"
#include "ltddm/model.hpp"
#include "ltddm/paper.hpp"

// What a Model needs of each kind of network. A kind has these free functions, with the arguments
// that ltddm/run.hpp gives them: predict, replay, generate, simulate, assess, forecast_switches and
// count. It also has `fields`, and an overload of each function below.
namespace ltddm::kinds {

inline State& state_of(const Network&, AnyState& states) { return std::get<State>(states); }

inline timer_net::State& state_of(const timer_net::Network&, AnyState& states) {
  return std::get<timer_net::State>(states);
}

// What `learn` is told, of which each kind takes what applies to it.
struct Lesson {
  Solver solver;
  double learning_rate, shortest;
  bool learn_unfinished, clamped;
};

inline void learn_online(Network& network, const Sequence& sequence, State& state,
                         const Lesson& lesson, const Control& control) {
  if (lesson.solver == Solver::paper) {
    const paper::Rule rule{lesson.learning_rate, lesson.shortest, lesson.learn_unfinished,
                           lesson.clamped};
    paper::learn(network, sequence, state, rule, control);
  } else {
    const likelihood::Rule rule{lesson.learning_rate, lesson.learn_unfinished};
    likelihood::learn(network, sequence, state, rule, control);
  }
}

inline void learn_online(timer_net::Network& network, const Sequence& sequence,
                         timer_net::State& state, const Lesson&, const Control& control) {
  timer_net::learn(network, sequence, state, control);
}

// `predict`, as far as it needs no futures.
inline std::vector<Span> follow_spans(const Network& network, const Sequence& sequence,
                                      State& state, const Control& control) {
  return predict(network, sequence, state, control);
}

// Moves on the two states of a Position.
inline void move_on(const Network& network, const Sequence& sequence, Position& position,
                    const Control& control) {
  predict(network, sequence, state_of(network, position.following), stage(control, 0, 0.5));
  replay(network, sequence, state_of(network, position.playing), {}, stage(control, 0.5, 1));
}

inline void move_on(const timer_net::Network& network, const Sequence& sequence, Position& position,
                    const Control& control) {
  timer_net::follow(network, sequence, state_of(network, position.following), control);
  position.playing = position.following;
}

// An empty network of the kind at this place in AnyNetwork, for saved fields to fill.
inline AnyNetwork empty(std::size_t kind, Cues cues, std::size_t streams, std::size_t stimuli) {
  if (kind == 1) return timer_net::Network(cues, streams, stimuli);
  return Network(cues, streams, stimuli);
}

// Calls verb(network, state) with the network as its own type, and the state that goes with it.
template <class Any, class Verb>
auto run(Any& network, AnyState& states, Verb verb) {
  return std::visit([&](auto& own) { return verb(own, state_of(own, states)); }, network);
}

// Makes a verb take any network. The call within finds each kind's function by its arguments.
#define LTDDM_FOR_ANY_NETWORK(verb)                                                              \
  template <class... Rest>                                                                       \
  auto verb(const AnyNetwork& any, const Sequence& sequence, AnyState& states, Rest&&... rest) { \
    return run(any, states, [&](const auto& network, auto& state) {                              \
      using ltddm::verb;                                                                         \
      return verb(network, sequence, state, rest...);                                            \
    });                                                                                          \
  }
LTDDM_FOR_ANY_NETWORK(predict)
LTDDM_FOR_ANY_NETWORK(replay)
LTDDM_FOR_ANY_NETWORK(generate)
LTDDM_FOR_ANY_NETWORK(simulate)
LTDDM_FOR_ANY_NETWORK(assess)
LTDDM_FOR_ANY_NETWORK(forecast_switches)
LTDDM_FOR_ANY_NETWORK(count)
#undef LTDDM_FOR_ANY_NETWORK

inline std::vector<Span> follow_spans(const AnyNetwork& any, const Sequence& sequence,
                                      AnyState& states, const Control& control) {
  return run(any, states, [&](const auto& network, auto& state) {
    return follow_spans(network, sequence, state, control);
  });
}

}  // namespace ltddm::kinds
