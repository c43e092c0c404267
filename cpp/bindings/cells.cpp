#include "ltddm/cells.hpp"

#include "bindings.hpp"

namespace ltddm::bindings {

void bind_cells(py::module_& module) {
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
}

}  // namespace ltddm::bindings
