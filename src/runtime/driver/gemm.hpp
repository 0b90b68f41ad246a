// A matrix product that a vendor's library may be able to do.
#pragma once

#include <compare>
#include <cstdint>

#include "lanewise/core/dtype.hpp"

namespace lanewise::detail {

/// For each of `batch`, a (m × k) times b (k × n) gives c, which is contiguous and overlaps
/// neither. All three hold floats of one type, and the 16-bit ones accumulate in float32.
struct Gemm {
  struct Matrices {
    bool column_major = false;
    std::int64_t leading = 0;  // Elements from one row, or column, to the next.
    std::int64_t batch_stride = 0;
    int alignment = 0;  // In bytes, of every row's or column's start: at most 256.

    auto operator<=>(const Matrices& other) const = default;
  };

  DType type;
  std::int64_t batch, m, n, k;
  Matrices a, b, c;
  bool tf32 = false;         // Whether float32 inputs may be rounded to TensorFloat-32.
  bool accumulates = false;  // Whether the product is added to c. Only on the host.

  auto operator<=>(const Gemm& other) const = default;
};

}  // namespace lanewise::detail
