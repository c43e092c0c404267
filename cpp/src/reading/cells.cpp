#include "ltddm/cells.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/parallel.hpp"
#include "ltddm/error.hpp"

namespace ltddm::cells {
namespace {

constexpr std::size_t kHead = 1 << 16;  // bytes that show about how many rows there are
constexpr std::size_t kShortestRule = 3;
constexpr auto kNowhere = std::string_view::npos;

// The space, the tab, and the no-break, thin, narrow and ideographic spaces.
constexpr std::string_view kSpaces[] = {" ", "\t", "\u00a0", "\u2009", "\u202f", "\u3000"};

std::string_view without_spaces(std::string_view cell) {
  for (std::size_t before = 0; cell.size() != before;) {
    before = cell.size();
    for (const auto space : kSpaces) {
      if (cell.starts_with(space)) cell.remove_prefix(space.size());
      if (cell.ends_with(space)) cell.remove_suffix(space.size());
    }
  }
  return cell;
}

// The same, but quick for the usual cell, which begins and ends with visible ASCII.
[[gnu::always_inline]] inline std::string_view trimmed(std::string_view cell) {
  const auto visible = [](char byte) { return static_cast<signed char>(byte) > ' '; };
  const bool tidy = cell.empty() || (visible(cell.front()) && visible(cell.back()));
  return tidy ? cell : without_spaces(cell);
}

struct Cell {
  std::string_view text;  // trimmed, and without the marks around it
  bool quoted;
};

// Takes the text apart a row at a time.
class Rows {
 public:
  Rows(std::string_view text, char separator) : text_(text), separator_(separator) {}

  bool done() const { return at_ >= text_.size(); }
  std::int64_t line() const { return line_; }

  // False if a quotation mark is never closed, which spoils its own line alone.
  bool next(std::vector<Cell>& cells) {
    cells.clear();
    const auto start = at_;
    std::int64_t breaks = 0;
    for (bool more = byte(at_) != '\n'; more;) {
      at_ = past_spaces(at_);
      if (separator_ == ' ' && byte(at_) == '\n') break;
      const auto close = byte(at_) == '"' ? closing() : kNowhere;
      if (close != kNowhere && ends_cell(past_spaces(close + 1), close + 1)) {
        cells.push_back({trimmed(text_.substr(at_ + 1, close - at_ - 1)), true});
        breaks += std::ranges::count(cells.back().text, '\n');
        at_ = separator_ == ' ' ? close + 1 : past_spaces(close + 1);
      } else if (byte(at_) == '"' && close >= std::min(text_.find('\n', at_), text_.size())) {
        at_ = std::min(text_.find('\n', start), text_.size()) + 1;
        ++line_;
        return false;
      } else {
        const auto begin = at_;
        at_ = cell_end(at_);
        cells.emplace_back().text = trimmed({text_.data() + begin, at_ - begin});
      }
      more = byte(at_) != '\n';
      at_ += more;
    }
    ++at_;
    line_ += 1 + breaks;
    return true;
  }

 private:
  char byte(std::size_t at) const { return at < text_.size() ? text_[at] : '\n'; }

  std::size_t past_spaces(std::size_t at) const {
    while (byte(at) == ' ' || (byte(at) == '\t' && separator_ != '\t')) ++at;
    return at;
  }

  std::size_t cell_end(std::size_t at) const {
    const char other = separator_ == ' ' ? '\t' : separator_;
    // Eight bytes at a time: `zeros` sets the top bit of the first byte of a word that is 0.
    constexpr std::uint64_t kEach = 0x0101010101010101;
    const auto zeros = [](std::uint64_t word) { return (word - kEach) & ~word & (kEach << 7); };
    for (std::uint64_t word; std::endian::native == std::endian::little && at + 8 <= text_.size();
         at += 8) {
      std::memcpy(&word, text_.data() + at, 8);
      const auto found = zeros(word ^ (kEach * separator_)) | zeros(word ^ (kEach * other)) |
                         zeros(word ^ (kEach * '\n'));
      if (found) return at + std::countr_zero(found) / 8;
    }
    const auto stops = [&](char c) { return c == separator_ || c == '\n' || c == other; };
    return std::find_if(text_.begin() + at, text_.end(), stops) - text_.begin();
  }

  bool ends_cell(std::size_t after_spaces, std::size_t after_mark) const {
    const char c = byte(after_spaces);
    return c == '\n' || c == separator_ || (separator_ == ' ' && after_spaces > after_mark);
  }

  // The mark that closes the one at hand.
  std::size_t closing() const {
    auto mark = text_.find('"', at_ + 1);
    while (mark != kNowhere && byte(mark + 1) == '"') mark = text_.find('"', mark + 2);
    return mark;
  }

  std::string_view text_;
  char separator_;
  std::size_t at_ = 0;
  std::int64_t line_ = 0;
};

// Empty, or a part of the rule or the fence around a table that was printed or pasted.
bool is_blank(const Cell& cell) {
  const auto text = cell.text;
  if (text.empty() || text.starts_with("```")) return true;
  const auto rules = [](char c) {
    return c == '-' || c == '=' || c == '+' || c == ':' || c == ' ';
  };
  return text.size() >= kShortestRule && std::ranges::all_of(text, rules);
}

bool is_data(std::span<const Cell> cells, std::span<const std::string> titles) {
  // Audacity writes the frequencies of a label below it, after a backslash.
  if (std::ranges::all_of(cells, is_blank) || cells[0].text == "\\") return false;
  return titles.empty() || !std::ranges::equal(cells, titles, {}, &Cell::text);
}

void append(const Cell& cell, std::vector<std::uint8_t>& bytes) {
  auto text = cell.text;
  for (auto mark = cell.quoted ? text.find('"') : kNowhere; mark != kNowhere;
       mark = text.find('"')) {
    bytes.insert(bytes.end(), text.begin(), text.begin() + mark + 1);
    text.remove_prefix(mark + 2);
  }
  const auto* first = reinterpret_cast<const std::uint8_t*>(text.data());
  bytes.insert(bytes.end(), first, first + text.size());
}

}  // namespace

Table split(std::string_view text, char separator, std::size_t most,
            std::span<const std::string> titles) {
  require(most > 0, "there must be room for a column");
  Table table;
  const auto head = text.substr(0, kHead);
  const auto expected = (std::ranges::count(head, '\n') + 2) * (text.size() / kHead + 2);
  table.lines.reserve(expected);
  table.widths.reserve(expected);
  std::vector<Cell> cells;
  for (Rows rows(text, separator); !rows.done();) {
    const auto line = rows.line();
    if (!rows.next(cells)) {
      table.unclosed.push_back(line);
      continue;
    }
    if (!is_data(cells, titles)) continue;
    while (table.columns.size() < std::min(cells.size(), most)) {
      auto& column = table.columns.emplace_back();
      column.ends.reserve(expected);
      column.ends.resize(table.lines.size() + 1);
      column.bytes.reserve(
          std::min(expected * (cells[table.columns.size() - 1].text.size() + 2), text.size()));
    }
    for (std::size_t k = 0; k < cells.size(); ++k) {
      append(cells[k], table.columns[std::min(k, most - 1)].bytes);
    }
    for (auto& column : table.columns) column.ends.push_back(std::ssize(column.bytes));
    table.lines.push_back(line);
    table.widths.push_back(static_cast<std::int32_t>(cells.size()));
  }
  return table;
}

std::size_t count_lines(std::string_view text) {
  // A block's count fits in a byte, so the compiler can add many bytes at a time.
  constexpr std::size_t kBlock = 240;
  std::size_t count = 0;
  for (std::size_t at = 0; at < text.size(); at += kBlock) {
    std::uint8_t within = 0;
    for (const char byte : text.substr(at, kBlock)) within += byte == '\n';
    count += within;
  }
  return count;
}

void for_each(std::span<const Chunk> chunks, const Control& control,
              const std::function<void(const Chunk&, std::size_t)>& task) {
  std::vector<std::size_t> firsts{0};
  for (const auto& chunk : chunks) firsts.push_back(firsts.back() + chunk.size());
  parallel_for(chunks.size(), control,
               [&](std::size_t k, const Control&) { task(chunks[k], firsts[k]); });
}

}  // namespace ltddm::cells
