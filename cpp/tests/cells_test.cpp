#include "ltddm/cells.hpp"

#include <random>
#include <string>

#include "check.hpp"

namespace {

using ltddm::cells::split;

// Each row as its line and its cells, such as "0:a|b ", and then "!" and each unclosed line.
std::string shown(std::string_view text, char separator = ',', std::size_t most = 9) {
  const auto table = split(text, separator, most);
  std::string found;
  for (std::size_t row = 0; row < table.lines.size(); ++row) {
    found += std::to_string(table.lines[row]);
    for (const auto& [ends, bytes] : table.columns) {
      found += &ends == &table.columns[0].ends ? ':' : '|';
      found.append(bytes.begin() + ends.at(row), bytes.begin() + ends.at(row + 1));
    }
    found += ' ';
  }
  for (const auto line : table.unclosed) found.append("!").append(std::to_string(line));
  return found;
}

void each_chunk_knows_its_first_row() {
  const std::vector<std::int64_t> two{0, 1, 3}, one{3, 4};
  const std::vector<ltddm::cells::Chunk> chunks{{two, "abcd"}, {one, "abcd"}};
  std::vector<std::string_view> cells(3);
  ltddm::cells::for_each(chunks, {.threads = 2}, [&](const auto& chunk, std::size_t first) {
    for (std::size_t k = 0; k < chunk.size(); ++k) cells[first + k] = chunk[k];
  });
  CHECK((cells == std::vector<std::string_view>{"a", "bc", "d"}));
}

// The sanitizers watch this.
void any_text_is_split() {
  std::mt19937 random(1);
  const std::string_view letters = "a,\" \t\n\xc2\xa0";
  for (int round = 0; round < 3000; ++round) {
    std::string text(random() % 12, ' ');
    for (auto& letter : text) letter = letters[random() % letters.size()];
    const auto table = split(text, ", \t"[round % 3], 3);
    for (const auto& column : table.columns) CHECK(column.ends.size() == table.lines.size() + 1);
  }
}

}  // namespace

int main() {
  CHECK(shown("a,b\n\n c ,\u00a0d\t\n") == "0:a|b 2:c|d ");
  CHECK(shown("a\nb,,c\n,") == "0:a|| 1:b||c ");
  CHECK(shown("```csv\n---,:-:\n-,\n\\,20\n---,1\n") == "2:-| 4:---|1 ");
  const std::vector<std::string> titles{"t", "job"};
  CHECK((split("t, job\nt,a\n\"t\",job\nt\n", ',', 9, titles).lines ==
         std::vector<std::int64_t>{1, 3}));
  CHECK(shown("a,b,c,d\n", ',', 2) == "0:a|bcd ");
  CHECK(shown("\"a,\"\"b\"\"\nc\", \"d\" \ne,\"\"\n") == "0:a,\"b\"\nc|d 2:e| ");
  CHECK(shown("5\" pipe,\"a\" b\n") == "0:5\" pipe|\"a\" b ");
  CHECK(shown("a,\"1\nb,2\n\"c\",3\n\"") == "1:b|2 2:c|3 !0!3");
  CHECK(shown("  a \t\"b c\"  d \n \ne", ' ') == "0:a|b c|d 2:e|| ");
  CHECK(shown("a\t\t b\n", '\t') == "0:a||b ");
  CHECK(ltddm::cells::count_lines(std::string(1000, '\n') + "a") == 1000);
  CHECK_THROWS(split("a", ',', 0));
  each_chunk_knows_its_first_row();
  any_text_is_split();
}
