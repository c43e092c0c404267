#include "base/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <vector>

namespace ltddm {
namespace {

// Thrown in the other tasks once one has failed.
struct Cancelled {};

// How often the caller reports progress while it waits for the other threads.
constexpr std::chrono::milliseconds kReportEvery{50};

}  // namespace

void parallel_for(std::size_t count, const Control& control,
                  const std::function<void(std::size_t, const Control&)>& task) {
  if (count == 0) return;
  const int workers = static_cast<int>(std::min<std::size_t>(std::max(control.threads, 1), count));
  std::atomic<std::size_t> next = 0, done = 0;
  std::atomic<bool> failed = false;

  const auto check = [&](double) {
    if (failed) throw Cancelled{};
  };
  const auto report = [&](double share) {
    check(share);
    control.report((static_cast<double>(done) + share) / static_cast<double>(count));
  };
  const auto work = [&](std::function<void(double)> progress) {
    const Control inner{control.threads / workers, std::move(progress)};
    try {
      for (std::size_t i; (i = next++) < count; ++done) {
        inner.report(0);
        task(i, inner);
      }
    } catch (const Cancelled&) {
      if (!failed.exchange(true)) throw;  // an outer loop cancelled this one
    } catch (...) {
      failed = true;
      throw;
    }
  };

  std::vector<std::future<void>> others;
  try {
    for (int i = 1; i < workers; ++i) others.push_back(std::async(std::launch::async, work, check));
    work(report);
    for (auto& other : others) {
      while (other.wait_for(kReportEvery) != std::future_status::ready) {
        if (!failed) control.report(static_cast<double>(done) / static_cast<double>(count));
      }
      other.get();
    }
  } catch (...) {
    failed = true;  // the futures' destructors then wait only briefly
    throw;
  }
}

Control stage(const Control& control, double from, double to) {
  return {control.threads,
          [&control, from, to](double share) { control.report(from + share * (to - from)); }};
}

}  // namespace ltddm
