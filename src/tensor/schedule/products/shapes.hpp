// Which way of multiplying suits the sizes of a product.
#pragma once

#include <algorithm>
#include <cstdint>

namespace lanewise::detail::tensor {

/// (batch, m, k) times (batch, k, n).
struct ProductShape {
  double results() const {
    return static_cast<double>(batch) * static_cast<double>(m) * static_cast<double>(n);
  }
  double terms() const { return results() * static_cast<double>(k); }

  bool is_small() const { return m <= 256 && n <= 256 && m * n <= 256 && k <= 64; }
  /// Then nothing is used twice, and a reduction reads memory as fast as it can be read.
  bool has_vector() const { return !is_small() && (m == 1 || n == 1); }
  /// Only a reduction splits k, which is where the work is if there are few results.
  bool suits_reduction() const { return has_vector() || (results() <= 4096 && k >= 8192); }
  bool suits_tiles() const { return !is_small() && !suits_reduction(); }
  /// For a reproducible product: so many parts of k, each of at least 256, give a GPU enough tiles.
  std::int64_t parts_of_depth() const {
    return batch > 1 || m * n > 1 << 20
               ? 1
               : std::max<std::int64_t>(std::min((1 << 21) / (m * n), k / 256), 1);
  }
  /// A processor copies each tile, which pays only if it is then used often.
  bool repays_copies() const { return std::min({m, n, k}) >= 32 && m * n >= (1 << 22) / k; }

  std::int64_t batch, m, n, k;
};

}  // namespace lanewise::detail::tensor
