// How a product's sums are shared out. It is worked out once for each pattern.
//
// Each row is cut into *pieces* of up to 32 terms, which are added from left to right. The sums of
// a longer row's pieces are the terms of a row in the next *round*, which is cut in the same way:
//
//   rows of 3, 70 and 0 terms     round 0: 3 -> y[0]   32, 32, 6 -> partials   0 -> y[2]
//                                 round 1: 3 partials -> y[1]
//
// So no lane has much to do, however long a row is, and the order is the same on every device.
#pragma once

#include <optional>
#include <vector>

#include "lanewise/tensor/tensor.hpp"

namespace lanewise::detail::sparse {

inline constexpr int piece_length = 32;

struct Round {
  std::int64_t piece_count() const { return starts.size() - 1; }

  Tensor starts;  // Each piece's first term, and then the end.
  /// Each piece's row of the result, or `~k` for partial sum `k`. Without it, pieces are the rows.
  std::optional<Tensor> targets;
  std::int64_t partial_count = 0;
};

/// On a GPU, a group takes a *window* of the first round: a run of pieces whose terms fit its
/// shared memory. Pieces count towards its size as terms do, so empty rows are shared out too.
inline constexpr int window_lanes = 128;
inline constexpr int window_terms = 5 * window_lanes;

struct Partition {
  /// It waits, once or twice for each round.
  explicit Partition(const Tensor& row_offsets);

  std::vector<Round> rounds;
  std::optional<Tensor> windows;  // A row for each, and for the end: its first piece and term.
};

/// For each position from 0 up to the last of some offsets, the run that holds it, as int32.
Tensor owners_in(const Tensor& offsets, std::int64_t total);

/// 0, 1, 2 and so on, as int32.
Tensor count_up(std::int64_t size, const Device& device);

}  // namespace lanewise::detail::sparse
