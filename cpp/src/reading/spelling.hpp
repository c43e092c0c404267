#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

// What the parsers of numbers and of dates share.
namespace ltddm::spelling {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline char lower(char c) { return static_cast<char>(c | ' '); }
inline bool is_letter(char c) { return lower(c) >= 'a' && lower(c) <= 'z'; }
inline bool is(std::string_view word, std::string_view small) {
  return std::ranges::equal(word, small, {}, lower);
}

inline bool is_ascii(std::string_view cell) {
  char bits = 0;
  for (const char byte : cell) bits |= byte;
  return static_cast<signed char>(bits) >= 0;
}

// With ASCII in place of the spaces, signs and full-width digits that stand for it. Every sign of
// currency becomes the dollar's.
inline std::string in_ascii(std::string_view cell) {
  static constexpr std::pair<std::string_view, char> kStandIns[] = {
      {"\u00a0", ' '}, {"\u2009", ' '}, {"\u202f", ' '}, {"\u3000", ' '}, {"\u2019", '\''},
      {"\u2212", '-'}, {"\u20ac", '$'}, {"\u00a3", '$'}, {"\u00a5", '$'}, {"\uffe5", '$'}};
  constexpr std::string_view kFirstWide = "\uff01", kLastWide = "\uff5e";  // '!' and '~'
  if (is_ascii(cell)) return std::string(cell);
  std::string found;
  while (!cell.empty()) {
    const auto wide = cell.substr(0, kFirstWide.size());
    const auto known =
        std::ranges::find_if(kStandIns, [&](auto pair) { return cell.starts_with(pair.first); });
    if (known != std::end(kStandIns)) {
      found += known->second;
      cell.remove_prefix(known->first.size());
    } else if (wide.size() == kFirstWide.size() && wide >= kFirstWide && wide <= kLastWide) {
      // The last byte of a character in UTF-8 counts to 64, and then the one before it goes up.
      found += static_cast<char>('!' + (wide[1] - kFirstWide[1]) * 64 + wide[2] - kFirstWide[2]);
      cell.remove_prefix(wide.size());
    } else {
      found += cell.front();
      cell.remove_prefix(1);
    }
  }
  return found;
}

// What is left of a cell. Each method takes what it names from the front, if that is there.
struct Rest {
  std::string_view text;

  std::string_view run(auto test) {
    std::size_t size = 0;
    while (size < text.size() && test(text[size])) ++size;
    const std::string_view found(text.data(), size);
    text.remove_prefix(size);
    return found;
  }
  std::string_view digits() {
    return run([](char c) { return is_digit(c); });
  }
  std::string_view word() {
    return run([](char c) { return is_letter(c); });
  }
  void spaces() {
    run([](char c) { return c == ' '; });
  }
  bool mark(char c) {
    const bool found = text.starts_with(c);
    text.remove_prefix(found);
    return found;
  }
  // 1 for a plus, -1 for a minus, and else 0.
  int sign() { return mark('+') ? 1 : mark('-') ? -1 : 0; }
};

}  // namespace ltddm::spelling
