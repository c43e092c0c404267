#include "ltddm/cells.hpp"

#include <algorithm>

#include "bindings.hpp"
#include "ltddm/dates.hpp"
#include "ltddm/error.hpp"

namespace ltddm::bindings {
namespace {

// The cells of a column of Arrow's large strings.
std::vector<std::string_view> views(const Array<std::int64_t>& ends,
                                    const Array<std::uint8_t>& bytes) {
  const auto at = view(ends);
  require(!at.empty() && at.front() >= 0 && at.back() <= bytes.size() && std::ranges::is_sorted(at),
          "the cells must lie in order within their bytes");
  std::vector<std::string_view> cells(at.size() - 1);
  for (std::size_t k = 0; k < cells.size(); ++k) {
    cells[k] =
        std::string_view(reinterpret_cast<const char*>(bytes.data()) + at[k], at[k + 1] - at[k]);
  }
  return cells;
}

void bind_dates(py::module_& module) {
  module.attr("NO_YEAR") = dates::kNoYear;
  module.def(
      "moments",
      [](const Array<std::int64_t>& ends, const Array<std::uint8_t>& bytes,
         std::string_view order) {
        std::vector<std::int64_t> walls;
        std::vector<float> offsets;
        std::vector<std::int8_t> problems;
        for (const auto cell : views(ends, bytes)) {
          const auto [wall, offset, problem] = dates::moment(cell, order);
          walls.push_back(wall);
          offsets.push_back(offset);
          problems.push_back(static_cast<std::int8_t>(problem));
        }
        return std::tuple(release(std::move(walls)), release(std::move(offsets)),
                          release(std::move(problems)));
      },
      py::arg("ends"), py::arg("bytes"), py::arg("order"));
  module.def(
      "lengths",
      [](const Array<std::int64_t>& ends, const Array<std::uint8_t>& bytes) {
        const auto cells = views(ends, bytes);
        std::vector<double> seconds(cells.size());
        dates::lengths(cells, seconds);
        return release(std::move(seconds));
      },
      py::arg("ends"), py::arg("bytes"));
}

}  // namespace

void bind_cells(py::module_& module) {
  bind_dates(module);
  module.def(
      "split",
      [](std::string_view text, char separator, std::size_t most,
         const std::vector<std::string>& titles) {
        auto table = [&] {
          const py::gil_scoped_release unlocked;
          return cells::split(text, separator, most, titles);
        }();
        std::vector<std::tuple<Array<std::int64_t>, Array<std::uint8_t>>> columns;
        for (auto& [ends, bytes] : table.columns) {
          columns.emplace_back(release(std::move(ends)), release(std::move(bytes)));
        }
        return std::tuple(columns, release(std::move(table.lines)),
                          release(std::move(table.widths)), table.unclosed);
      },
      py::arg("text"), py::arg("separator"), py::arg("most"), py::arg("titles"));
  module.def("count_lines", cells::count_lines, py::arg("text"));
}

}  // namespace ltddm::bindings
