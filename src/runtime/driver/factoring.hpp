// A step of dense linear algebra that a vendor's library may be able to do.
#pragma once

#include <algorithm>
#include <array>

#include "runtime/driver/backend.hpp"

namespace lanewise::detail {

/// Each array is a contiguous batch, whose matrices are stored by columns. The first has `rows` and
/// `columns`, and is overwritten. A last one gets an int32 for each matrix, which is 0 on success.
/// All are as LAPACK's function of that name has them.
struct Factoring {
  enum class Kind : std::uint8_t {
    potrf,  // A, of which the lower triangle counts; on the host, the upper.
    getrf,  // A, pivots.
    getrs,  // LU, pivots, and B with `count` columns. Only B is overwritten.
    getri,  // LU, pivots.
    geqrf,  // A, taus.
    orgqr,  // A, which holds `count` reflections; taus.
    syevd,  // A, of which the lower triangle counts; eigenvalues.
    gesvd,  // A; values; and if wanted U and Vh, whose longer side has `count` vectors.
    geev,   // A; complex eigenvalues; and if wanted the vectors, which for a real A are packed.
  };

  /// Of each array but the last.
  std::array<std::size_t, 4> bytes_per_matrix(DType pivot_type) const {
    const std::size_t m = rows, n = columns, entry = size_of(type), part = size_of(part_type(type));
    const std::size_t k = std::min(m, n), a = m * n * entry;
    switch (kind) {
      case Kind::geqrf: return {a, k * entry};
      case Kind::orgqr: return {a, count * entry};
      case Kind::syevd: return {a, n * part};
      case Kind::gesvd:
        return {a, k * part, m * (m < n ? k : count) * entry, (m < n ? count : k) * n * entry};
      case Kind::geev: return {a, 2 * n * part, a};
      default: return {a, n * size_of(pivot_type), n * count * entry};
    }
  }

  Kind kind;
  DType type;
  std::int64_t batch, rows, columns;
  std::int64_t count = 0;
  bool has_vectors = false;
  bool is_permuted = false;  // For getrs on a GPU: the rows of B have been exchanged already.

  auto operator<=>(const Factoring& other) const = default;
};

/// A vendor's library, made ready for one `Factoring`.
struct FactoringPlan : Resource {
  std::size_t workspace_bytes = 0;
  DType pivot_type = int32;
  bool takes_batch = false;  // All at once, and not one matrix after another.

  /// Adds the work to a queue. It may wait for the queue, so a GPU cannot capture it in a graph.
  virtual void run(Queue& queue, std::span<const Place> arrays, Place workspace) = 0;
};

}  // namespace lanewise::detail
