#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "ltddm/sequence.hpp"

namespace ltddm {

// How far a span had come at one of its steps.
struct Reading {
  double steps = 0;     // since the switch that began it
  double evidence = 0;  // up to and including this step
  double drift = 0;     // the evidence that this step added
};

// When the spans of one stream in one state end, in the network whose drift is a sum of rates.
//
// Most spans end when their evidence reaches a threshold that is drawn from an inverse Gaussian.
// The others are strays, which take no notice of evidence: a stray outlasts n steps with a chance
// of 1 / (1 + n / typical_span). So no switch is impossible, even while the drift is zero, and the
// surprise of a silence grows only as the logarithm of its length.
struct ThresholdLaw {
  // The most spans that are kept. From this many, `cv` has a standard error of about 2%.
  static constexpr std::size_t kKept = 1024;
  static constexpr double kLeastCv = 1e-15, kMostCv = 3, kLeastStrays = 1e-4;
  static constexpr double kLeastMean = 1e-100, kMostEvidence = 1e200;

  // A span that was learned from, as it stood at its end, or at the end of the data.
  struct Example : Reading {
    bool finished = true;
  };

  double mean = 1;                // of the threshold
  double cv = 0.15;               // its coefficient of variation: the Weber fraction
  double strays = 0.02;           // their share of the spans
  double typical_span = 1;        // the median length of a span, in steps
  bool one_step = false;          // whether these are events of one step, which need no threshold
  std::vector<Example> examples;  // the latest, from which online learning fits the law again

  // Online learning leaves the fit to a new batch of examples until the law is next read, since
  // most are overtaken before that. Copies of a law share that one fit, and threads may ask for it.
  struct Due;
  std::shared_ptr<Due> due{};
  // The law whose numbers are up to date, which is this one unless a fit is due.
  const ThresholdLaw& fitted() const;

  void fields(auto& io) {
    auto& law = const_cast<ThresholdLaw&>(fitted());  // only a reader changes it, and has none due
    io("law.mean", law.mean, kLeastMean, kMostEvidence);
    io("law.cv", law.cv, kLeastCv, kMostCv);
    io("law.strays", law.strays, kLeastStrays, 1);
    io("law.typical_span", law.typical_span, 1, 2 * kMaxSteps);
    io("law.one_step", law.one_step, 0, 1);
    io.size("law.examples.size", examples, 2 * kKept);
    for (Example& example : examples) {
      io("law.examples.steps", example.steps, 0, 2 * kMaxSteps);
      io("law.examples.evidence", example.evidence, -kMostEvidence, kMostEvidence);
      io("law.examples.drift", example.drift, 0, kMostEvidence);
      io("law.examples.finished", example.finished, 0, 1);
    }
  }
};

}  // namespace ltddm
