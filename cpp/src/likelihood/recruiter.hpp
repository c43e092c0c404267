#pragma once

#include <cstdint>

#include "channels.hpp"
#include "period.hpp"
#include "proposer.hpp"

namespace ltddm::likelihood {

// Grows a channels's hidden layer one unit at a time, keeping all its problems fitted.
class Recruiter {
 public:
  // `whole` is all the data, of which the channels may see only the start.
  Recruiter(Channels& channels, const Timeline& whole, std::optional<Period> period,
            std::uint64_t seed, const Control& control);

  // Tries a round of candidates, and adds the best unless none helps.
  bool recruit(const Control& control);

  void polish(const Control& control);

  bool exact() const;
  Circuit circuit() const;

 private:
  struct Open {
    std::size_t problem;
    Surface surface;
  };

  struct Screened {
    Candidate unit;
    double gain = 0;
  };

  // Problems that are not yet exact, each with a candidate's column and its fit after that.
  struct Audition {
    std::vector<std::unique_ptr<Column>> columns;
    std::vector<Fit> fits;
    double gain = 0;
  };

  std::vector<Screened> shortlist(const std::vector<Open>& open, const Control& control);
  Audition audition(const Candidate& unit, const std::vector<Open>& open,
                    const Control& control) const;
  bool keeps_period(const Candidate& unit, const Signal& states) const;

  Channels& channels_;
  const Timeline& whole_;
  const std::optional<Period> period_;
  const std::uint64_t seed_;
  std::uint64_t draws_ = 0;
  std::vector<Problem> problems_;
  std::vector<Fit> fits_;
};

}  // namespace ltddm::likelihood
