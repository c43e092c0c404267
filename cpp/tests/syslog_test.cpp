#include "ltddm/syslog.hpp"

#include <random>
#include <string>

#include "check.hpp"

namespace {

using ltddm::syslog::split;

// The cells of every row, each followed by a bar.
std::string shown(std::string_view text) {
  const auto table = split(text);
  std::string found;
  for (std::size_t row = 0; row < table.lines.size(); ++row) {
    for (const auto& [ends, bytes] : table.columns) {
      found.append(bytes.begin() + ends.at(row), bytes.begin() + ends.at(row + 1)) += '|';
    }
  }
  return found;
}

void times() {
  for (const std::string time :
       {"Mar  1 02:00:00", "Mär 11 02:00:00.5", "2025-03-01T02:00:00+01:00", "1740794400.25",
        "Sat 2025-03-01 02:00:00 CET", "Mar 1 2025 2:00:00 PM", "2025-03-01 02:00:00 -03"}) {
    CHECK(shown("<13>" + time + " db cron[7]: a: b ") == time + "|db|cron|7|a: b|");
  }
  CHECK(shown("Mar  1 02:00:00 TEST cron: a") == "Mar  1 02:00:00|TEST|cron||a|");
}

void tags() {
  const auto tagged = [](const std::string& rest) {
    return shown("Mar  1 02:00:00 db " + rest).substr(sizeof "Mar  1 02:00:00|db");
  };
  CHECK(tagged("daemon.info dhcp[3]: a") == "dhcp|3|a|");
  CHECK(tagged("Web Helper[3] <Notice>: a") == "Web Helper|3|a|");
  CHECK(tagged("guard[12] ([226]): a") == "guard|12|a|");
  CHECK(tagged("sshd(pam_unix)[5]: a") == "sshd(pam_unix)|5|a|");
  CHECK(tagged("logd 2.1.0: a") == "logd||a|");
  CHECK(tagged(" -- root[9]: a") == "root|9|a|");
  CHECK(tagged("last message repeated 2 times") == "last||message repeated 2 times|");
  CHECK(shown("<34>1 2025-03-01T02:00:00Z db su 4 ID7 [a b=\"c\"][d] a") ==
        "2025-03-01T02:00:00Z|db|su|4|a|");
}

void other_lines_are_left_out() {
  const auto table = split(
      "-- Boot 5f --\nMar  1 02:00:00 db a: b\n  at x: y z\n\nError: on 3 lines\n"
      "Mar  1 02:00:00 db\nMar  1 02:00:00 db is well");
  CHECK((table.lines == std::vector<std::int64_t>{1, 6}));
  CHECK(table.usual == 1);
}

// The sanitizers watch this.
void any_text_is_split() {
  std::mt19937 random(1);
  const std::string_view parts[] = {
      "Mar 1 02:00:00 ", "<1>1 ", "a", " ", "[", "]", ":", "7", "\n", "-", "."};
  for (int round = 0; round < 3000; ++round) {
    std::string text;
    for (auto count = random() % 12; count; --count) text += parts[random() % std::size(parts)];
    const auto table = split(text);
    for (const auto& column : table.columns) CHECK(column.ends.size() == table.lines.size() + 1);
  }
}

}  // namespace

int main() {
  times();
  tags();
  other_lines_are_left_out();
  any_text_is_split();
}
