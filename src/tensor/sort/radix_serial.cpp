// A radix pass in which one lane takes each tile.
#include <algorithm>

#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/cumulative.hpp"
#include "tensor/sort/batches.hpp"
#include "tensor/sort/radix.hpp"

namespace lanewise::detail::tensor {
namespace {

class TileKernel {
 public:
  static void record(const PassArguments& arguments, const AnyArray& table, const Value& tile_size,
                     const AnyArray& given, bool moves) {
    TileKernel kernel(arguments, given, tile_size, table.dtype());
    moves ? kernel.move(table) : kernel.count(table);
  }

 private:
  TileKernel(const PassArguments& arguments, const AnyArray& given, const Value& tile_size,
             DType count_type)
      : arguments_(arguments),
        given_(given),
        row_(arguments.launch.group_index(0)),
        tile_(arguments.launch.group_index(1)),
        size_(cast(tile_size, tile_.dtype())),
        zero_(cast(0, count_type)),
        next_(shared_array(count_type, RadixPass::digits, uninitialized)) {}

  void count(const AnyArray& table) {
    each_digit([&](const Value& digit) { next_[digit] = zero_; });
    each_element([](const Value& /*place*/, const Value& /*pattern*/, const Value& /*target*/) {});
    each_digit([&](const Value& digit) { table(row_, tile_, digit) = next_[digit]; });
  }

  void move(const AnyArray& totals) {
    find_starts(totals);
    each_element([&](const Value& place, const Value& pattern, const Value& target) {
      if (arguments_.moved_patterns) arguments_.moved_patterns(row_, target) = pattern;
      if (arguments_.moved_positions)
        arguments_.moved_positions(row_, target) = arguments_.origin_of(row_, place);
    });
  }

  template <class Visit>
  static void each_digit(const Visit& visit) {
    for (const I32& digit : range(RadixPass::digits)) visit(digit);
  }

  /// `totals` are the running totals of the counts, over the tiles.
  void find_starts(const AnyArray& totals) const {
    Value start = zero_;
    each_digit([&](const Value& digit) {
      const Value earlier = select(tile_ > 0, totals(row_, tile_ - 1, digit), zero_);
      next_[digit] = start + earlier;
      start += totals(row_, totals.shape(1) - 1, digit);
    });
  }

  /// Gives each element the next place of its digit.
  template <class Visit>
  void each_element(const Visit& visit) const {
    const Value begin = tile_ * size_;
    const Value end = min(begin + size_, arguments_.patterns.shape(1));
    each_in_row(given_ ? given_ : arguments_.patterns, row_, begin, end,
                [&](const Value& place, const Value& value) {
                  const Value digit = given_ ? cast(value, int32) : arguments_.digit_of(value);
                  const Value target = next_[digit];
                  next_[digit] = target + 1;
                  visit(place, given_ ? arguments_.patterns(row_, place) : value, target);
                });
  }

  const PassArguments& arguments_;
  AnyArray given_;
  Value row_, tile_, size_, zero_;
  AnyArray next_;  // For each digit.
};

/// Long tiles give each digit long runs of memory.
int tile_size_for(const Tensor& rows) {
  if (is_on_gpu(rows)) return 4096;  // A GPU may cut a long loop short.
  const std::int64_t length = rows.shape()[1];
  return static_cast<int>(std::clamp<std::int64_t>(length / 64, 1 << 13, 1 << 20));
}

}  // namespace

Tensor move_serially(const RadixPass& pass, const std::optional<Tensor>& given) {
  const std::int64_t rows = pass.patterns.shape()[0];
  const std::int64_t length = pass.patterns.shape()[1];
  const int tile_size = tile_size_for(pass.patterns);
  const Shape tiles{rows, divide_up(length, tile_size)};
  const DType count_type = position_type(length);
  Tensor counts = empty({rows, tiles[1], RadixPass::digits}, count_type, pass.patterns.device());

  for (const bool moves : {false, true}) {
    run_pass({moves ? "serial radix move" : "serial radix count", {1, 1}}, tiles, pass, moves,
             TileKernel::record, moves ? as_in(counts) : as_inout(counts), tile_size, as_in(given),
             fixed(moves));
    if (!moves && tiles[1] > 1) counts = cumulative_sum(counts, {.axis = 1, .dtype = count_type});
  }
  return counts;
}

}  // namespace lanewise::detail::tensor
