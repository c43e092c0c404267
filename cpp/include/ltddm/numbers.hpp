#pragma once

#include <limits>
#include <string_view>

#include "ltddm/cells.hpp"

// Reads numbers as people spell them, with either decimal mark, marks between thousands, and a
// sign of currency.
namespace ltddm::numbers {

struct Number {
  double value = std::numeric_limits<double>::quiet_NaN();  // as it stays if there is a problem
  cells::Problem problem = cells::Problem::kUnreadable;
};

inline constexpr char kEitherMark = 0;

// Reads a cell such as "-1.5e3", "1 234,5" or "$1,200". The decimal `mark` is '.' or ','. With
// `kEitherMark`, "1.234" has a decimal point and "1,5" a decimal comma, but "1,234" is ambiguous.
Number number(std::string_view cell, char mark);

}  // namespace ltddm::numbers
