#pragma once

#include <cstdint>

#include "channels.hpp"
#include "period.hpp"
#include "proposer.hpp"

namespace ltddm::likelihood {

// How hard a round looks for its recruit.
struct Effort {
  std::size_t draws;      // of new candidates, unless the data is long
  std::size_t auditions;  // of the most promising ones, for which the rates are fitted again
};

// Grows a circuit's hidden layer one unit at a time, and keeps all its problems fitted.
class Recruiter {
 public:
  // `whole` is all the data, of which the channels may cover only the start.
  Recruiter(Channels& channels, const Timeline& whole, std::optional<Period> period,
            std::uint64_t seed, const Control& control);

  // Tries a round of candidates, and adds the best. False if none helps.
  bool recruit(Effort effort, const Control& control);

  // Takes every fit to its optimum.
  void polish(const Control& control);

  bool exact() const;
  Circuit circuit() const;

 private:
  // A problem that is not yet exact.
  struct Open {
    std::size_t problem;
    Surface surface;
  };

  struct Screened {
    Candidate unit;
    double promise = 0;
  };

  // For each open problem, a candidate's column, and the fit that it leads to.
  struct Audition {
    std::vector<std::unique_ptr<Column>> columns;
    std::vector<Fit> fits;
    double gain = 0;
  };

  std::vector<Screened> screen(const std::vector<Open>& open, std::size_t draws,
                               const Control& control);
  std::vector<Candidate> shortlist(const std::vector<Screened>& screened, std::size_t count);
  Audition audition(const Candidate& unit, const std::vector<Open>& open,
                    const Control& control) const;
  bool keeps_period(const Candidate& unit, const Signal& states) const;

  Channels& channels_;
  const Timeline& whole_;
  const std::optional<Period> period_;
  const std::uint64_t seed_;
  std::uint64_t batches_drawn_ = 0;
  std::vector<Problem> problems_;
  std::vector<Fit> fits_;
  std::vector<Screened> leaders_;  // the most promising candidates of the latest round, best first
};

}  // namespace ltddm::likelihood
