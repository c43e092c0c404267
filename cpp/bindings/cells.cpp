#include "ltddm/cells.hpp"

#include <optional>

#include "bindings.hpp"
#include "ltddm/dates.hpp"
#include "ltddm/error.hpp"
#include "ltddm/numbers.hpp"
#include "ltddm/syslog.hpp"

namespace ltddm::bindings {
namespace {

// A column of Arrow's large strings: for each of its chunks, the ends of the cells and their bytes.
using Buffers = std::vector<std::pair<Array<std::int64_t>, Array<std::uint8_t>>>;

struct Chunks {
  std::vector<cells::Chunk> all;
  py::ssize_t rows = 0;

  explicit Chunks(const Buffers& buffers) {
    for (const auto& [ends, bytes] : buffers) {
      require(ends.size() > 0, "a chunk needs the place where its first cell begins");
      const auto* text = reinterpret_cast<const char*>(bytes.data());
      all.push_back({view(ends), std::string_view(text, bytes.size())});
      rows += ends.size() - 1;
    }
  }
};

Buffers released(std::span<cells::Column> columns) {
  Buffers found;
  for (auto& [ends, bytes] : columns) {
    found.emplace_back(release(std::move(ends)), release(std::move(bytes)));
  }
  return found;
}

// A cell's value while the decimal mark is still unknown, or NaN. In doubt, a comma is that mark.
double rough_number(std::string_view cell) {
  const auto found = numbers::number(cell, numbers::kEitherMark);
  return (found.problem == cells::Problem::kAmbiguous ? numbers::number(cell, ',') : found).value;
}

auto read_numbers(const Buffers& buffers, std::optional<char> mark, int threads) {
  const Chunks chunks(buffers);
  Array<double> values(chunks.rows);
  Array<std::int8_t> problems(chunks.rows);
  auto* const value = values.mutable_data();
  auto* const problem = problems.mutable_data();
  cells::for_each(chunks.all, {threads}, [=](const cells::Chunk& chunk, std::size_t first) {
    for (std::size_t k = 0; k < chunk.size(); ++k) {
      const auto found = numbers::number(chunk[k], mark.value_or(numbers::kEitherMark));
      value[first + k] = found.value;
      problem[first + k] = static_cast<std::int8_t>(found.problem);
    }
  });
  return std::tuple(values, problems);
}

auto read_moments(const Buffers& buffers, std::string_view order, int threads) {
  const Chunks chunks(buffers);
  Array<std::int64_t> times(chunks.rows);
  Array<float> offsets(chunks.rows);
  Array<std::int8_t> problems(chunks.rows);
  auto* const time = times.mutable_data();
  auto* const offset = offsets.mutable_data();
  auto* const problem = problems.mutable_data();
  cells::for_each(chunks.all, {threads}, [=](const cells::Chunk& chunk, std::size_t first) {
    dates::Reader read(order);
    for (std::size_t k = 0; k < chunk.size(); ++k) {
      const auto found = read(chunk[k]);
      time[first + k] = found.time;
      offset[first + k] = found.offset;
      problem[first + k] = static_cast<std::int8_t>(found.problem);
    }
  });
  return std::tuple(times, offsets, problems);
}

}  // namespace

void bind_cells(py::module_& module) {
  module.attr("NO_YEAR") = dates::kNoYear;
  module.def("numbers", read_numbers, py::arg("chunks"), py::arg("mark"), py::arg("threads"));
  module.def("moments", read_moments, py::arg("chunks"), py::arg("order"), py::arg("threads"));
  module.def("rough_number", rough_number, py::arg("cell"));
  module.def(
      "lengths", [](const Buffers& chunks) { return release(dates::lengths(Chunks(chunks).all)); },
      py::arg("chunks"));
  module.def(
      "split",
      [](std::string_view text, char separator, std::size_t most,
         const std::vector<std::string>& titles) {
        auto table = without_gil([&] { return cells::split(text, separator, most, titles); });
        return std::tuple(released(table.columns), release(std::move(table.lines)),
                          release(std::move(table.widths)), table.unclosed);
      },
      py::arg("text"), py::arg("separator"), py::arg("most"), py::arg("titles"));
  module.def(
      "split_syslog",
      [](std::string_view text) {
        auto table = without_gil([&] { return syslog::split(text); });
        return std::tuple(released(table.columns), release(std::move(table.lines)), table.usual);
      },
      py::arg("text"));
  module.def("count_lines", cells::count_lines, py::arg("text"));
}

}  // namespace ltddm::bindings
