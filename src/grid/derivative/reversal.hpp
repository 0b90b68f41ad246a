// Goes back through the steps of a stencil, in memory that grows as the square root of their
// number.
//
// The steps are cut into segments, and the state before each is a checkpoint. The way back takes
// the last segment first: it runs its steps again to get their history, and then the adjoint. A
// used checkpoint makes room for more history, so the earlier a segment is, the longer it may be.
#pragma once

#include "grid/derivative/adjoint.hpp"
#include "grid/derivative/sweep.hpp"

namespace lanewise::detail::grid {

/// The lengths of the segments that need the least memory. All but the last are multiples of
/// `unit`.
std::vector<std::int64_t> cut_into_segments(std::int64_t steps, int unit, int checkpoint_bytes,
                                            int step_bytes);

class Reversal {
 public:
  /// It takes the slots of the user's stencil, and adds the adjoint's own.
  Reversal(const Adjoint& adjoint, std::vector<Slot> slots, Contents contents, std::int64_t steps);

  /// Takes the steps of the user's stencil, and gives the checkpoints after the first.
  std::vector<Contents> run_forward(const Stage& stage, const Contents& targets);
  /// Turns the seeds into the sums. It makes the checkpoints again if it is given none.
  void run_back(std::vector<Contents> checkpoints);

  Sweep sweep;

 private:
  int bytes_of(std::span<const int> slots) const;
  void back_through(std::int64_t steps);

  const Adjoint& adjoint_;
  std::vector<std::int64_t> segments_;
};

}  // namespace lanewise::detail::grid
