// The passes of a radix sort. Each moves the elements of every row stably by one digit, the lowest
// first: rows are cut into tiles, each tile's digits are counted, the counts are scanned, and each
// tile's elements go to their places.
#pragma once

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
Value shifted(const Value& key, const Value& shift);
/// As `std::bit_width`, in 32 bits.
Value bit_width(const Value& x);

/// A pass inside a kernel. One that only counts has just the patterns.
struct PassArguments {
  Value digit_of(const Value& pattern) const;
  Value origin_of(const Value& row, const Value& place) const;

  const AnyLanes& launch;
  Order order;
  AnyArray patterns;
  Value shift;
  AnyArray positions, moved_patterns, moved_positions;
};

/// Launches the kernel that `body(PassArguments, extra...)` records, with a group for each tile.
template <class Body, class... Extra>
void run_pass(const LibraryOptions& options, const Shape& tiles, const RadixPass& pass, bool moves,
              Body* body, const Extra&... extra) {
  const std::optional<Tensor> none;
  run_kernel(
      options, tiles,
      [](const AnyLanes& launch, Body* function, Order order, const AnyArray& patterns,
         const Value& shift, const AnyArray& positions, const AnyArray& moved_patterns,
         const AnyArray& moved_positions, const auto&... rest) {
        function(PassArguments{launch, order, patterns, shift, positions, moved_patterns,
                               moved_positions},
                 rest...);
      },
      fixed(body), fixed(pass.order), as_in(pass.patterns), pass.shift,
      as_in(moves ? pass.positions : none), as_inout(moves ? pass.moved_patterns : none),
      as_inout(moves ? pass.moved_positions : none), extra...);
}

/// For a processor: one lane takes each tile. The digits may be `given`, as a byte for each
/// element. Returns the running totals of their counts, as (rows, tiles, digits).
Tensor move_serially(const RadixPass& pass, const std::optional<Tensor>& given = {});

/// For a GPU: a group takes each tile. It needs a lane for each digit, and this much shared memory.
inline constexpr std::int64_t least_shared_for_radix = 24 << 10;
void move_in_groups(const RadixPass& pass);

}  // namespace lanewise::detail::tensor
