#include "surface.hpp"

namespace ltddm::likelihood {

std::vector<double> Surface::promises(std::span<const Column* const> columns) const {
  std::vector<double> found(simd::padded(columns.size()));
  simd::Buffer scratch(coefficients.size() * simd::kWidest);
  simd::dispatch([&]<int W>() {
    using V = simd::Lanes<W>;
    using simd::load;
    for (std::size_t first = 0; first < columns.size(); first += W) {
      Tangent<V> tangent{{}, {}, {}, simd::as_lanes<W>(scratch, coefficients.size())};
      for (std::size_t lane = 0; lane < W && first + lane < columns.size(); ++lane) {
        const Column& column = *columns[first + lane];
        tangent.slope[lane] = dot<W>(du, dd, column);
        if (tangent.slope[lane] >= 0) continue;  // it would need a negative rate
        simd::Sum<W> bend;
        simd::each<W>(column.total.size(), [&](std::size_t r, std::size_t part) {
          const V total = load<W>(&column.total[r]), last = load<W>(&column.last[r]);
          bend.parts[part] += total * (total * load<W>(&duu[r]) + 2 * last * load<W>(&dud[r])) +
                              last * load<W>(&ddd[r]);
        });
        tangent.bend[lane] = bend.total();
        tangent.ridge[lane] = column.ridge;
        for (std::size_t k = 0; k < coefficients.size(); ++k) {
          tangent.cross[k][lane] = dot<W>(pull_u[k], pull_d[k], column);
        }
      }
      simd::store(&found[first], promise(tangent));
      std::ranges::fill(scratch, 0);
    }
  });
  found.resize(columns.size());
  return found;
}

}  // namespace ltddm::likelihood
