#include "timer_net/timers/past.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/order.hpp"

namespace ltddm::timer_net {
namespace {

constexpr std::size_t kMostMeasured = 512;  // lengths, for a typical one

// The steps to some of a mark's places, spread over the line, from the latest of `since` before.
std::vector<double> spread_lengths(const Past& past, int since, int mark) {
  const std::vector<double>&from = past.line[since], &to = past.line[mark];
  std::vector<double> lengths;
  for (std::size_t i = 0; i < to.size(); i += (1 + to.size() / kMostMeasured) | 1) {
    const auto after = since == mark ? from.begin() + static_cast<std::ptrdiff_t>(i)
                                     : std::ranges::lower_bound(from, to[i]);
    const double length = after == from.begin() ? 0 : to[i] - after[-1];
    if (length > 0 && length < past.longest) lengths.push_back(length);
  }
  return lengths;
}

double median_or(std::vector<double> lengths, double otherwise) {
  return lengths.empty() ? otherwise : upper_median(lengths);
}

// The mean, without the rare long silences. Whole numbers have the same sum in any order.
double usual_gap(std::vector<double> gaps) {
  constexpr std::ptrdiff_t kOneIn = 20;
  const auto end = gaps.end() - std::ssize(gaps) / kOneIn;
  std::ranges::nth_element(gaps, end);
  const auto count = static_cast<double>(end - gaps.begin());
  return gaps.empty() ? 1 : std::accumulate(gaps.begin(), end, 0.0) / count;
}

}  // namespace

Past::Past(Hearing& own_hearing, std::span<const Track> own_tracks, const Calendar& own_calendar)
    : hearing(own_hearing),
      tracks(own_tracks),
      calendar(own_calendar),
      named(static_cast<int>(hearing.marks.size())),
      line(hearing.marks.size() + 1),
      counts(hearing.marks.size()),
      open(counts) {
  for (const Track& track : tracks) {
    longest = std::max(longest, static_cast<double>(track.end + 2));
    steps += static_cast<double>(std::max<Step>(track.end - track.begin, 0));
  }
  const int all = named;
  for (int mark = 0; mark < all; ++mark) open[mark] = hearing.marks[mark].ends ? 0 : steps;
  for (std::size_t index = 0; index < tracks.size(); ++index) {
    const Track& track = tracks[index];
    for (const auto [step, mark] : track.events) {
      if (const int partner = hearing.marks[mark].partner; partner >= 0) {
        // Until the stream switches back, the rest of the track is its partner's.
        const auto rest = static_cast<double>(track.end - std::max(step, track.begin));
        open[mark] -= rest, open[partner] += rest;
      }
      if (step < track.begin - 1) continue;
      counts[mark] += step > track.begin, ++events;
      line[mark].push_back(on_line(index, static_cast<double>(step)));
      const bool tied = !line[all].empty() && line[all].back() == line[mark].back();
      ties += tied && hearing.is_output(mark) && step > track.begin;
      line[all].push_back(line[mark].back());
    }
  }
  hearing.gap = usual_gap(spread_lengths(*this, all, all));
  for (int index = 0; Mark& mark : hearing.marks) {
    mark.gap = hearing.gap;
    mark.span = mark.interval =
        median_or(spread_lengths(*this, index, index),
                  std::max(std::min(steps / (counts[index] + 1), longest), 1.0));
    if (mark.partner >= 0) {
      mark.span = median_or(spread_lengths(*this, mark.partner, index), hearing.gap);
    }
    ++index;
  }
}

// A stimulus in a track's first step is at its step -1.
double Past::track_start(double place) const {
  return 2 * longest * std::floor((place + 1) / (2 * longest));
}

double Past::on_calendar(double place) const {
  const double start = track_start(place);
  const auto track =
      std::min(static_cast<std::size_t>(start / on_line(1, 0) + 0.5), tracks.size() - 1);
  return static_cast<double>(tracks[track].first) + (place - start);
}

std::vector<double> Past::lengths(int since, int mark, std::size_t most, std::size_t first) const {
  std::vector<double> found;
  if (first >= line[mark].size()) return found;
  auto after = std::ranges::lower_bound(line[since], line[mark][first]);
  for (const double place : std::span(line[mark]).subspan(first)) {
    if (found.size() == most) break;
    while (after != line[since].end() && *after < place) ++after;
    if (after != line[since].begin() && place - after[-1] < longest) {
      found.push_back(place - after[-1]);
    }
  }
  return found;
}

std::vector<int> Past::cues_for(int output) const {
  std::vector<int> cues;
  for (int mark = 0; mark < named; ++mark) {
    if (!hearing.same_source(mark, output) && !line[mark].empty()) cues.push_back(mark);
  }
  return cues;
}

}  // namespace ltddm::timer_net
