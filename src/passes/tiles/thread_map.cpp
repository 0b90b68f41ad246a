#include "passes/tiles/thread_map.hpp"

#include <numeric>

namespace lanewise::detail::passes {

using ir::Expr;

std::vector<Spot> bits_in(Spot mask) {
  std::vector<Spot> bits;
  for (; mask != 0; mask &= mask - 1) bits.push_back(mask & -mask);
  return bits;
}

std::vector<Spot> sums_of(std::span<const Spot> bits) {
  std::vector<Spot> sums{0};
  for (const Spot bit : bits) {
    for (std::size_t k = 0, count = sums.size(); k < count; ++k) sums.push_back(sums[k] | bit);
  }
  return sums;
}

Expr moved_bits(Expr number, const std::vector<int>& targets) {
  Expr result = number.like(0);
  for (int first = 0, end = 1; first < std::ssize(targets); first = end++) {
    if (targets[first] == 0) continue;
    while (end < std::ssize(targets) && targets[end] == 2 * targets[end - 1]) ++end;
    result = result | (number >> first & ((1 << (end - first)) - 1)) << log2_of(targets[first]);
  }
  return result;
}

Spot ThreadMap::mask() const { return std::reduce(bits.begin(), bits.end()); }

ThreadMap ThreadMap::within(Spot kept) const {
  ThreadMap map = *this;
  for (Spot& bit : map.bits) bit &= kept;
  return map;
}

ThreadMap ThreadMap::turned() const {
  ThreadMap map = *this;
  for (Spot& bit : map.bits) bit = passes::turned(bit);
  return map;
}

Expr ThreadMap::coordinate(Expr thread, Sides sides, int axis) const {
  std::vector<int> targets;
  targets.reserve(bits.size());
  for (const Spot bit : bits) targets.push_back(along(bit & mask_of(sides), axis));
  return moved_bits(thread, targets);
}

Expr ThreadMap::is_first(Expr thread, Sides sides) const {
  int idle = 0;
  for (int k = 0; k < std::ssize(bits); ++k) idle |= (bits[k] & mask_of(sides)) == 0 ? 1 << k : 0;
  return idle == 0 ? thread.builder->boolean(true) : (thread & idle) == 0;
}

ThreadMap map_for_memory(Sides sides, int fast, int run, int threads) {
  constexpr int lane_bits = 5;
  const Spot in_run = spot_at(fast, std::min(run, sides[fast]) - 1);
  Spot left = mask_of(sides) & ~in_run;
  ThreadMap map;
  for (int k = 0; k < log2_of(threads); ++k) {
    // Subgroups take different rows if they can, so that a row is reduced within one.
    const Spot preferred = left & axis_mask(k < lane_bits ? fast : 1 - fast);
    const Spot choices = preferred != 0 ? preferred : left;
    map.bits.push_back(choices & -choices);
    left &= ~map.bits.back();
  }
  return map;
}

Registers Registers::as_variables(ir::Builder& out) const {
  Registers variables = *this;
  for (auto& [spot, value] : variables.values) value = out.variable(value);
  return variables;
}

Registers Registers::contents(ir::Builder& out) const {
  Registers tile = *this;
  for (auto& [spot, value] : tile.values) value = out.get(value);
  return tile;
}

void Registers::assign(ir::Builder& out, const Registers& tile) const {
  for (const auto& [spot, variable] : values) out.set(variable, tile.at(spot));
}

Registers Registers::turned() const {
  Registers result{sides.turned(), map.turned(), {}, is_pending};
  for (const auto& [spot, value] : values) result.values[passes::turned(spot)] = value;
  return result;
}

}  // namespace lanewise::detail::passes
