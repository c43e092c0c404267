#include "ltddm/numbers.hpp"

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#include "check.hpp"

namespace {

using ltddm::cells::Problem;
using ltddm::numbers::kEitherMark;
using ltddm::numbers::number;

void spellings_agree() {
  for (const auto cell : {"-1234.5", "-1,234.50", "-1'234.5", "-1\u202f234.5", "\u22121.2345E+3",
                          "-$1,234.5", "\u00a3 -1234.5", "-\uff11234\uff0e5", "-.12345e4"}) {
    CHECK(number(cell, '.').value == -1234.5 && number(cell, kEitherMark).value == -1234.5);
  }
  for (const auto cell : {"1234,5", "+1.234,5", "1 234,5 \u20ac"}) {
    CHECK(number(cell, ',').value == 1234.5 && number(cell, kEitherMark).value == 1234.5);
  }
  CHECK(number("1,234", '.').value == 1234 && number("1,234", ',').value == 1.234);
  CHECK(number("007.", '.').value == 7 && number("1.234", kEitherMark).value == 1.234);
}

void nothing_is_guessed() {
  CHECK(number("1,234", kEitherMark).problem == Problem::kAmbiguous);
  CHECK(number("0,234", '.').problem == Problem::kOtherMark);
  CHECK(number("1.5", ',').problem == Problem::kOtherMark);
  for (const auto cell : {"inf", "-Infinity", "1e400", "1e99999999999"}) {
    CHECK(number(cell, '.').problem == Problem::kOutside);
  }
  for (const auto cell :
       {"", ".", "-", "$", "nan", "1e", "e5", "1 2", "1234 567", "1.2.3", "5 s"}) {
    CHECK(number(cell, kEitherMark).problem == Problem::kUnreadable);
  }
}

void values_are_the_nearest_doubles() {
  std::mt19937_64 random(1);
  for (int round = 0; round < 20'000; ++round) {
    const double value =
        std::ldexp(static_cast<double>(random()), -static_cast<int>(random() % 90));
    const int digits = static_cast<int>(random() % 20);
    char cell[80];
    std::snprintf(cell, sizeof cell, round % 2 ? "%.*f" : "%.*e", digits, value);
    CHECK(number(cell, '.').value == std::strtod(cell, nullptr));
  }
}

// The sanitizers watch this.
void any_text_is_read_or_refused() {
  std::mt19937 random(1);
  const std::vector<std::string> pieces{
      "9", "000", ",", ".", " ", "-", "e", "$", "9999", "\xef\xbc", "\x91", std::string(48, '9')};
  for (int round = 0; round < 20'000; ++round) {
    std::string cell;
    for (auto count = random() % 8; count--;) cell += pieces[random() % pieces.size()];
    const auto found = number(cell, kEitherMark);
    CHECK((found.problem == Problem::kNone) == std::isfinite(found.value));
  }
}

}  // namespace

int main() {
  spellings_agree();
  nothing_is_guessed();
  values_are_the_nearest_doubles();
  any_text_is_read_or_refused();
}
