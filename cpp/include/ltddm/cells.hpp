#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ltddm/control.hpp"

// Splits lines of UTF-8 into trimmed cells, in one pass that is the same for clean and untidy text.
// Arrow's reader of CSV takes only rows of one width, and does not trim or number them.
namespace ltddm::cells {

// As Arrow lays out large strings: cell i is `bytes` from `ends[i]` up to `ends[i + 1]`.
struct Column {
  std::vector<std::int64_t> ends{0};
  std::vector<std::uint8_t> bytes;
};

struct Table {
  std::vector<Column> columns;
  std::vector<std::int64_t> lines;     // where each row begins, from 0
  std::vector<std::int32_t> widths;    // how many cells each row has
  std::vector<std::int64_t> unclosed;  // lines left out for a quotation mark that is never closed
};

// There are as many columns as the widest row needs, but at most `most`: the last takes all that
// is left of a row. A quoted cell may hold separators, line breaks and doubled marks. If the
// separator is a space, any run of spaces and tabs is one separator. A row is left out if it has
// only empty cells and rules such as "---", or if it repeats the `titles`, as joined files do.
Table split(std::string_view text, char separator, std::size_t most,
            std::span<const std::string> titles = {});

// The number of line ends, several times as fast as Python counts them.
std::size_t count_lines(std::string_view text);

// A view of some rows of a column, which are laid out as in `Column`.
struct Chunk {
  std::span<const std::int64_t> ends;
  std::string_view bytes;

  std::size_t size() const { return ends.size() - 1; }
  std::string_view operator[](std::size_t row) const {
    return bytes.substr(ends[row], ends[row + 1] - ends[row]);
  }
};

// Calls `task` with each chunk and the number of its first row, on the control's threads.
void for_each(std::span<const Chunk> chunks, const Control& control,
              const std::function<void(const Chunk&, std::size_t)>& task);

// Why a cell is no number or date. A date can be `kOutside` the years that nanoseconds hold, and a
// number outside those that a double does.
enum class Problem : std::int8_t { kNone, kUnreadable, kAmbiguous, kOutside, kOtherMark };

}  // namespace ltddm::cells
