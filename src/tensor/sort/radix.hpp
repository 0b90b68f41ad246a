// The passes of a radix sort. Each moves the elements of every row stably by one digit, the lowest
// first: rows are cut into tiles, each tile's digits are counted, the counts are scanned, and each
// tile's elements go to their places.
#pragma once

#include "tensor/job.hpp"
#include "tensor/sort/order.hpp"

namespace lanewise::detail::tensor {

/// All are (rows, length).
struct RadixPass {
  static constexpr int digit_bits = 8;
  static constexpr int digits = 1 << digit_bits;

  Order order;
  int shift;  // Of the digit.
  Tensor patterns;
  std::optional<Tensor> positions;  // Where each element started. Without it, where it is.
  std::optional<Tensor> moved_patterns, moved_positions;
};

/// The low 32 bits of `key >> shift`.
ir::Expr shifted(ir::Expr key, ir::Expr shift);
/// As `std::bit_width`, in 32 bits.
ir::Expr bit_width(ir::Expr x);

/// A pass's tensors as the arguments of a kernel.
class PassArguments {
 public:
  PassArguments(Job& job, const RadixPass& pass, bool moves);

  /// Tells kernels apart that have these arguments.
  std::string key() const;
  ir::Expr digit_of(ir::Expr pattern) const;
  ir::Expr origin_of(ir::Expr row, ir::Expr place) const;

  Job::Argument patterns, positions, moved_patterns, moved_positions;

 private:
  Order order_;
  Job::Argument shift_;
};

/// For a processor: one lane takes each tile. The digits may be `given`, as a byte for each
/// element. Returns the running totals of their counts, as (rows, tiles, digits).
Tensor move_serially(const RadixPass& pass, const std::optional<Tensor>& given = {});

/// For a GPU: a group takes each tile. It needs a lane for each digit, and this much shared memory.
inline constexpr std::int64_t least_shared_for_radix = 24 << 10;
void move_in_groups(const RadixPass& pass);

}  // namespace lanewise::detail::tensor
