#include "ltddm/numbers.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <version>

#include "reading/spelling.hpp"

namespace ltddm::numbers {
namespace {

using cells::Problem;
using spelling::Rest;

constexpr std::size_t kLongestNumber = 100, kThousands = 3;
constexpr int kHugeExponent = 9999;
// A double holds these powers, and whole numbers of as many digits, exactly.
constexpr std::array kPowers = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

// A number's digits without its marks.
class Digits {
 public:
  std::size_t add(std::string_view digits) {
    for (const char digit : digits) {
      text_[size_++] = digit;
      whole_ = whole_ * 10 + static_cast<unsigned>(digit - '0');
    }
    return digits.size();
  }

  bool empty() const { return size_ == 0; }

  // The double that is nearest to them times a power of ten.
  double times_ten_to(int exponent) {
    if (size_ < kPowers.size() && exponent <= 0 && -exponent < std::ssize(kPowers)) {
      return static_cast<double>(whole_) / kPowers[-exponent];
    }
    text_[size_] = 'e';  // with no decimal mark, the locale cannot matter
    char* end = std::to_chars(&text_[size_ + 1], &text_.back(), exponent).ptr;
#ifdef __cpp_lib_to_chars  // several times as fast, but libc++ 19 lacks it
    if (double found; std::from_chars(text_.data(), end, found).ec == std::errc{}) return found;
#endif
    *end = 0;
    return std::strtod(text_.data(), nullptr);
  }

 private:
  std::array<char, kLongestNumber + sizeof "e-10099"> text_;
  std::size_t size_ = 0;
  std::uint64_t whole_ = 0;
};

void take_currency(Rest& rest) {
  rest.spaces();
  if (rest.mark('$')) rest.spaces();
}

// Takes the groups of three digits that follow spaces, apostrophes or the `other` decimal mark.
void take_thousands(Rest& rest, char other, Digits& digits) {
  for (Rest after = rest; after.mark(other) || after.mark(' ') || after.mark('\''); rest = after) {
    const auto group = after.digits();
    if (group.size() != kThousands) return;
    digits.add(group);
  }
}

std::optional<int> take_exponent(Rest& rest) {
  if (!rest.mark('e') && !rest.mark('E')) return 0;
  const int sign = rest.sign() < 0 ? -1 : 1;
  const auto digits = rest.digits();
  int size = 0;
  for (const char digit : digits) size = std::min(size * 10 + (digit - '0'), kHugeExponent);
  return digits.empty() ? std::nullopt : std::optional(sign * size);
}

// The value of a cell of ASCII under one decimal mark, or NaN.
double value_under(std::string_view cell, char mark) {
  if (cell.size() > kLongestNumber) return NAN;
  Rest rest{cell};
  int sign = rest.sign();
  if (rest.mark('$')) {
    rest.spaces();
    sign = sign ? sign : rest.sign();
  }
  Digits digits;
  const auto first = rest.digits();
  if (digits.add(first) && first.size() <= kThousands && first[0] != '0') {
    take_thousands(rest, mark == '.' ? ',' : '.', digits);
  }
  const auto places = static_cast<int>(rest.mark(mark) ? digits.add(rest.digits()) : 0);
  if (digits.empty()) {
    return spelling::is(rest.text, "inf") || spelling::is(rest.text, "infinity") ? INFINITY : NAN;
  }
  const auto exponent = take_exponent(rest);
  take_currency(rest);
  if (!exponent || !rest.text.empty()) return NAN;
  const double size = digits.times_ten_to(*exponent - places);
  return sign < 0 ? -size : size;
}

double value_of(std::string_view cell, char mark) {
  const double found = value_under(cell, mark);
  if (!std::isnan(found) || spelling::is_ascii(cell)) return found;
  return value_under(spelling::in_ascii(cell), mark);
}

}  // namespace

Number number(std::string_view cell, char mark) {
  const bool comma = mark == kEitherMark ? cell.find(',') != cell.npos : mark == ',';
  double value = value_of(cell, comma ? ',' : '.');
  if (std::isnan(value)) {
    value = value_of(cell, comma ? '.' : ',');
    if (std::isnan(value)) return {};
    if (mark != kEitherMark) return {.problem = Problem::kOtherMark};
  } else if (comma && mark == kEitherMark && !std::isnan(value_of(cell, '.'))) {
    return {.problem = Problem::kAmbiguous};
  }
  return std::isinf(value) ? Number{.problem = Problem::kOutside} : Number{value, Problem::kNone};
}

}  // namespace ltddm::numbers
