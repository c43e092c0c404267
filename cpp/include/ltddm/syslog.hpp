#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "ltddm/cells.hpp"

// Takes apart the lines of a syslog, several times as fast as a regular expression can.
namespace ltddm::syslog {

struct Table {
  std::array<cells::Column, 5> columns;  // time, host, program, process and text
  std::vector<std::int64_t> lines;       // of each row, from 0
  std::size_t usual = 0;                 // the rows whose tag is like "cron[7]:" or "kernel:"
};

// Reads RFC 5424, and "time host tag: text" with most spellings of the time. An unusual tag, such
// as "syslogd 1.4.1:", goes by its first word. A line with no time, host and tag is left out.
Table split(std::string_view text);

}  // namespace ltddm::syslog
