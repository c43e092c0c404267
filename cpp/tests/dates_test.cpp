#include "ltddm/dates.hpp"

#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "check.hpp"

namespace {

using ltddm::cells::Problem;

constexpr std::int64_t kSecond = 1'000'000'000;
constexpr std::int64_t kMidnight = 1'741'910'400 * kSecond;  // of 14 March 2025
constexpr std::int64_t kAfternoon = kMidnight + (13 * 3600 + 5 * 60) * kSecond;

auto moment(std::string_view cell, std::string_view order) {
  return ltddm::dates::Reader(order)(cell);
}

std::vector<double> lengths(const std::vector<std::string_view>& cells) {
  std::string bytes;
  std::vector<std::int64_t> ends{0};
  for (const auto cell : cells) ends.push_back(std::ssize(bytes.append(cell)));
  return ltddm::dates::lengths(std::vector<ltddm::cells::Chunk>{{ends, bytes}});
}

// A reader keeps the last date, which must not show in what it gives for the next.
void rows_do_not_affect_one_another() {
  ltddm::dates::Reader read("dmy");
  for (const auto cell : {"Mar 14 13:05 2025", "Mar 14 13:05 2024", "Mar 14 13:06", "", "x 13:05",
                          "14.03.25 13:05Z", "14.03.25 13:06", "15.03.25 13:06", "15.03.25"}) {
    CHECK(read(cell).time == moment(cell, "dmy").time);
  }
}

void spellings_agree() {
  for (const auto cell :
       {"2025-03-14T13:05", "14.03.25 13:05:00", "Friday, March 14th, 2025 at 1:05 p.m.",
        "[14/Mar/2025:13:05:00]", "Fri Mar 14 13:05:00 2025", "20250314 1:05PM", "20250314T130500",
        "2025-03-14_13-05-00", "14.03.2025 13.05.00", "\uff11\uff14.03.25 1\uff1a05\u202fPM"}) {
    CHECK(moment(cell, "dmy").time == kAfternoon);
    CHECK(std::isnan(moment(cell, "dmy").offset));
  }
  CHECK(moment("3/14/2025", "mdy").time == kMidnight);
  CHECK(moment("25/3/14 12:00 AM", "ymd").time == kMidnight);
  CHECK(moment("2025-03-13 24:00", "").time == kMidnight);
  CHECK(moment("2025-03-14 00:00:00,0123456789", "").time == kMidnight + 12'345'678);
  CHECK(moment("Feb 29 00:00", "").time == moment("1680-02-29", "").time);
}

void zones_are_kept_apart() {
  CHECK(moment("2025-03-14 13:05Z", "").offset == 0);
  CHECK(moment("2025-03-14 13:05-03:30", "").offset == -12'600);
  CHECK(moment("2025-03-14 14:05 +0100 CET", "").time == kAfternoon);
  CHECK(moment("2025-03-14 13:05 GMT+1", "").offset == 3600);
  CHECK(std::isinf(moment("Fri Mar 14 13:05:00 CET 2025", "").offset));
}

void nothing_is_guessed() {
  CHECK(moment("03/04/2025", "").problem == Problem::kAmbiguous);
  CHECK(moment("04/04/2025", "").problem == Problem::kNone);
  CHECK(moment("9999-12-31", "").problem == Problem::kOutside);
  for (const auto cell :
       {"", "13:05", "03-14 13:05", "March 2025", "2025-02-30", "3/14/2025", "14/3/5",
        "2025-03-14 25:00", "2025-03-14 13:05 PM", "2025-03-14 13:65", "2025-03-14 13:05+25:00",
        "14.03.2025 13", "2025-03-14 13:05.5", "14 Okt 2025", "2025-03-14+01:00"}) {
    CHECK(moment(cell, "dmy").problem == Problem::kUnreadable);
  }
}

// The sanitizers watch this.
void any_text_is_read_or_refused() {
  std::mt19937 random(1);
  const std::vector<std::string> pieces{"9", "12", "2025", "999999", ":",   ":30",  "-",
                                        ".", " ",  "+",    "pm",     "Mar", "days", "\xc2"};
  for (int round = 0; round < 20'000; ++round) {
    std::string cell;
    for (auto count = random() % 10; count--;) cell += pieces[random() % pieces.size()];
    const auto found = moment(cell, "dmy");
    CHECK((found.problem == Problem::kNone) == (found.time != ltddm::dates::Moment{}.time));
    CHECK(!(lengths({cell})[0] < 0));
  }
}

}  // namespace

int main() {
  spellings_agree();
  rows_do_not_affect_one_another();
  zones_are_kept_apart();
  nothing_is_guessed();
  any_text_is_read_or_refused();
  CHECK((lengths({"01:30", "100:00:01.5", "2 days, 0:00:01"}) ==
         std::vector{5400.0, 360'001.5, 172'801.0}));
  CHECK((lengths({"01:30", "26:23.5"}) == std::vector{90.0, 1583.5}));
  for (const double refused : lengths({"5", "-1:00", "2025-03-14 10:00", "10:00Z"})) {
    CHECK(std::isnan(refused));
  }
}
