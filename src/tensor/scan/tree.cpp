#include "tensor/scan/tree.hpp"

#include "lanewise/tensor/creation.hpp"
#include "tensor/scan/chain.hpp"
#include "tensor/scan/walk.hpp"

namespace lanewise::detail::tensor {
namespace {

Combine combiner(const Scanner& scan) {
  return [&scan](const State& a, const State& b) { return scan.method().combine(a, b); };
}

/// The tree of `count` entries from `first` on. Those from `end` on stand for nothing.
State block_of(const Scanner& scan, const AnyArray& entries, const Value& row, const Value& first,
               int count, const Value& end) {
  const State nothing = scan.method().identity();
  const Value last = entries.shape(-2) - 1;
  std::vector<State> states;
  for (int k = 0; k < count; ++k) {
    State& state =
        states.emplace_back(load_state(scan, entries, {row, min(first + k, last), row.like(0)}));
    for (std::size_t part = 0; part < state.size(); ++part)
      state[part] = select(first + k < end, state[part], nothing[part]);
  }
  return combine_all(combiner(scan), std::move(states));
}

void level_kernel(const AnyLanes& launch, const ScanForm& form, const AnyArray& below,
                  const AnyArray& above) {
  const Scanner scan(launch, form);
  const Value row = launch.index(0), entry = launch.index(1);
  const Value first = entry * Chain::radix, last = first + (Chain::radix - 1);
  const auto block = [&](const Value& from, int count, const Value& end) {
    return block_of(scan, below, row, from, count, min(end, below.shape(-2)));
  };
  store_state(scan, above, {row, entry, row.like(0)},
              scan.is_capped() ? block(first, Chain::radix, last + 1)
                               : scan.method().combine(block(first, Chain::radix, last),
                                                       block(last, 1, last + 1)));
}

// What comes up to a tile's end is what comes before the next one.
void carry_kernel(const AnyLanes& launch, const ScanForm& form, const std::vector<AnyArray>& levels,
                  const AnyArray& carries) {
  const Scanner scan(launch, form);
  const Value row = launch.index(0), tile = launch.index(1);
  State before = scan.method().identity();
  const auto take_in = [&](const State& block) {
    State both = scan.method().combine(block, before);
    before.swap(both);
  };
  for (int level = 0; level < std::ssize(levels); ++level) {
    const Value own = (tile + 1) >> (Chain::radix_bits * level);
    if (!scan.is_capped()) {
      take_in(block_of(scan, levels[level], row, own & -Chain::radix, Chain::radix, own));
      continue;
    }
    for (int size = 1; size < Chain::radix; size *= 2)
      take_in(block_of(scan, levels[level], row, own & -2 * size, size, own & -size));
  }
  store_state(scan, carries, {row, tile, row.like(0)}, before);
}

}  // namespace

Tensor carries_by_tree(const ScanForm& form, const Tensor& totals) {
  const int along = totals.rank() - 2;
  const std::int64_t rows = totals.shape()[along - 1], tiles = totals.shape()[along];
  std::vector<Tensor> levels{totals};
  while (std::ssize(levels) < Chain::levels_for(tiles + 1)) {
    Shape shape = levels.back().shape();
    shape[along] = divide_up(shape[along], Chain::radix);
    const Tensor above = empty(shape, totals.dtype(), totals.device());
    run_kernel({"scan's totals"}, {rows, shape[along]}, level_kernel, fixed(form),
               as_in(levels.back()), as_inout(above));
    levels.push_back(above);
  }
  Tensor carries = empty(totals.shape(), totals.dtype(), totals.device());
  run_kernel({"scan's carries"}, {rows, tiles}, carry_kernel, fixed(form), as_in(levels),
             as_inout(carries));
  return carries;
}

}  // namespace lanewise::detail::tensor
