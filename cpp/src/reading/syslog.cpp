#include "ltddm/syslog.hpp"

#include <algorithm>
#include <utility>

#include "ltddm/dates.hpp"
#include "reading/spelling.hpp"

namespace ltddm::syslog {
namespace {

using spelling::is;
using spelling::is_digit;
using spelling::is_letter;
using spelling::Rest;

constexpr int kMostDateWords = 4;        // as in "Fri, Mar 14, 2025"
constexpr std::size_t kUnixDigits = 10;  // of a time in seconds
constexpr std::size_t kLongestName = 60, kLongestTag = 200;

struct Line {
  std::string_view time, host, program, process, text;
  bool usual = true;
};

// Takes all up to a space, and the spaces.
std::string_view take_field(Rest& rest) {
  const auto found = rest.run([](char c) { return c != ' '; });
  rest.spaces();
  return found;
}

bool take_prefix(Rest& rest, std::string_view prefix) {
  const bool found = rest.text.starts_with(prefix);
  if (found) rest.text.remove_prefix(prefix.size());
  return found;
}

// What has been taken from `earlier` to leave `rest`, without spaces at its end.
std::string_view taken(Rest earlier, Rest rest) {
  auto found = earlier.text.substr(0, earlier.text.size() - rest.text.size());
  while (found.ends_with(' ')) found.remove_suffix(1);
  return found;
}

bool is_number(std::string_view field) {
  return !field.empty() && std::ranges::all_of(field, is_digit);
}

bool is_tag(std::string_view field) { return field.find_first_of(":[") != field.npos; }

// Whether it is AM, PM, a year, an offset or the name of a zone.
bool ends_a_time(std::string_view field) {
  if (field.empty() || field.size() > sizeof "+01:00") return false;
  if (field[0] == '+' || field[0] == '-') return field.size() > 1 && is_digit(field[1]);
  const auto capital = [](char c) { return c >= 'A' && c <= 'Z'; };
  const bool zone =
      field.size() <= 4 && field.ends_with('T') && std::ranges::all_of(field, capital);
  return zone || field == "UTC" || field == "MSK" || field == "Z" || is(field, "am") ||
         is(field, "pm") || (field.size() == 4 && is_number(field));
}

// Gives nothing if the line does not begin with a time.
std::string_view take_time(Rest& rest, dates::Reader& read) {
  const Rest start = rest;
  std::string_view day, field = take_field(rest);
  if (Rest{field}.digits().size() == kUnixDigits) return field;
  int words = 0;
  for (; field.find(':') == field.npos; ++words) {
    if (field.empty() || words == kMostDateWords) return {};
    day = std::exchange(field, take_field(rest));
  }
  const bool classic = words == 2 && is_number(day) && is_digit(field[0]);  // in any language
  // A host may have such a name too, but then the tag comes next.
  for (Rest ahead = rest; ends_a_time(take_field(ahead)); rest = ahead) {
    if (Rest next = ahead; !ends_a_time(field = take_field(next)) && is_tag(field)) break;
  }
  const auto time = taken(start, rest);
  return classic || read(time).problem != cells::Problem::kUnreadable ? time : std::string_view{};
}

// Some daemons write a facility and a level, such as "daemon.info", before the tag.
void skip_facility(Rest& rest) {
  Rest ahead = rest;
  const bool dotted = !ahead.run([](char c) { return is_letter(c) || is_digit(c); }).empty() &&
                      ahead.mark('.') && !ahead.word().empty() && ahead.mark(' ');
  if (dotted && !ahead.text.empty() && is_letter(ahead.text[0])) rest = ahead;
}

// A name may have spaces in it if a process follows, as in "Web Helper[7]".
std::string_view take_program(Rest& rest) {
  Rest ahead = rest;
  const auto name = ahead.run([](char c) {
    return is_letter(c) || is_digit(c) || c == ' ' || c == '.' || c == '-' || c == '_';
  });
  if (Rest number = ahead; name.size() <= kLongestName && !name.ends_with(' ') &&
                           number.mark('[') && !number.digits().empty()) {
    rest = ahead;
    return name;
  }
  return rest.run([](char c) { return c != ' ' && c != ':' && c != '['; });
}

Line of_rfc_5424(Rest rest) {
  Line line;
  for (auto* cell : {&line.time, &line.host, &line.program, &line.process}) {
    *cell = take_field(rest);
  }
  take_field(rest);  // the kind of message
  rest.mark('-');
  while (rest.mark('[')) {  // its structured data
    rest.run([](char c) { return c != ']'; });
    rest.mark(']');
  }
  rest.spaces();
  line.text = rest.text;
  return line;
}

Line of_text(Rest rest, dates::Reader& read) {
  if (rest.mark('<')) {  // its priority
    if (rest.digits().empty() || !rest.mark('>')) return {};
    if (take_prefix(rest, "1 ")) return of_rfc_5424(rest);
  }
  Line line;
  line.time = take_time(rest, read);
  line.host = take_field(rest);
  skip_facility(rest);
  take_prefix(rest, "-- ");
  line.program = take_program(rest);
  if (rest.mark('[')) {
    line.process = rest.digits();
    rest.mark(']');
  }
  line.usual = rest.text.starts_with(':') || !line.process.empty() || line.program == "last";
  const auto colon = rest.text.substr(0, kLongestTag).find(':');
  if (colon != rest.text.npos) rest.text.remove_prefix(colon + 1);
  rest.spaces();
  line.text = rest.text;
  return line;
}

}  // namespace

Table split(std::string_view text) {
  Table table;
  table.columns.back().bytes.reserve(text.size());
  dates::Reader read("");
  for (std::int64_t number = 0; !text.empty(); ++number) {
    const auto end = std::min(text.find('\n'), text.size());
    const Line line = of_text({taken({text.substr(0, end)}, {})}, read);
    text.remove_prefix(std::min(end + 1, text.size()));
    if (line.time.empty() || line.program.empty()) continue;
    auto column = table.columns.begin();
    for (const auto cell : {line.time, line.host, line.program, line.process, line.text}) {
      const auto* first = reinterpret_cast<const std::uint8_t*>(cell.data());
      column->bytes.insert(column->bytes.end(), first, first + cell.size());
      column->ends.push_back(std::ssize(column->bytes));
      ++column;
    }
    table.lines.push_back(number);
    table.usual += line.usual;
  }
  return table;
}

}  // namespace ltddm::syslog
