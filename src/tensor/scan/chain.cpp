#include "tensor/scan/chain.hpp"

#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/manipulation.hpp"

namespace lanewise::detail::tensor {

int Chain::levels_for(std::int64_t tiles) {
  int levels = 1;
  while ((tiles - 1) >> (radix_bits * levels) != 0) ++levels;
  return levels;
}

Chain::Memory Chain::allocate(const Scan& scan, std::int64_t tiles) {
  const MethodTraits& traits = scan.method.traits;
  const int levels = levels_for(tiles);
  const Shape shape{scan.source.shape()[0], levels, tiles, size_of(traits.type) / 4 * traits.parts};
  const Tensor memory = zeros(shape.size() + 1, uint64, scan.source.device());
  return {levels, memory(Slice{-1}), reshape(memory(Slice{0, -1}), shape)};
}

Value Chain::take_turn(DType index_type) const {
  const AnyArray turn = shared_array(index_type, 1, uninitialized);
  if_(flat_local_index() == 0, [&] { turn[0] = cast(atomic_add(counter_[0], 1), index_type); });
  barrier();
  return turn[0];
}

// Each 32 bits of a value share a word with a flag, so that relaxed atomics are enough.
void Chain::publish(const Value& row, const Value& level, const Value& entry,
                    const State& state) const {
  for (int word = 0; word < words() * std::ssize(state); ++word) {
    const Value bits = cast(as_unsigned(state[word / words()]), uint64);
    atomic_exchange(entries_(row, level, entry, level.like(word)),
                    (bits >> (32 * (word % words()))) << 32 | 1);
  }
}

State Chain::await(const Value& row, const Value& level, const Value& entry) const {
  State state(scan_.traits.parts, cast(0, uint64));
  for (int word = 0; word < words() * std::ssize(state); ++word) {
    Value seen(uint64, 0);
    const auto is_missing = [&] {
      seen = atomic_load(entries_(row, level, entry, word));
      return seen == 0;
    };
    while_(is_missing, [] {});
    state[word / words()] |= (seen >> 32) << (32 * (word % words()));
  }
  State kept;
  kept.reserve(state.size());
  for (const Value& bits : state) kept.push_back(cast(bits, scan_.traits.word()));
  return scan_.method().restore(kept);
}

Carry Chain::exchange(const Value& row, const Value& tile, const State& total) const {
  const auto combine = [&](const State& a, const State& b) { return scan_.method().combine(a, b); };
  const int subgroup_size = scan_.subgroup_size;
  const Value lane = flat_local_index();
  const auto ends = [&](int level) { return (~tile & ((1 << (radix_bits * level)) - 1)) == 0; };
  const auto publish_at = [&](int level, const State& value) {
    if (level >= levels_) return;
    if_((lane == radix - 1) & ends(level),
        [&] { publish(row, lane.like(level), tile >> (radix_bits * level), value); });
  };
  publish_at(0, total);

  // Each of the first subgroups gathers one level.
  const Value level = cast(as_unsigned(lane) / subgroup_size, int32);
  const Value slot = cast(lane & (subgroup_size - 1), tile.dtype());
  const Value own = tile >> cast(level * radix_bits, tile.dtype());
  Running found(scan_.method().identity());
  if_((level < levels_) & (slot < (own & (radix - 1))),
      [&] { found.set(await(row, level, (own & -radix) + slot)); });
  // The entries before the tile's own add up to these blocks, smallest first. Taking them in one
  // by one makes a tile's end the same bits as the next one's start.
  std::vector<State> blocks;
  const auto note_block = [&](const State& own_block, const State& other) {
    blocks.push_back(other);
    return combine(own_block, other);
  };
  const State part = butterfly(note_block, found.get(), radix);
  if (!scan_.is_capped()) blocks = std::vector<State>{part};
  const int steps = static_cast<int>(blocks.size());

  // Before the barrier: waiting for the higher levels first would chain all blocks of 32 tiles.
  State after = total;
  for (const State& block : blocks) after = combine(block, after);
  publish_at(1, after);
  Slots shared(total, std::int64_t{levels_} * steps);
  if_((level < levels_) & (slot == (own & (radix - 1))), [&] {
    for (int step = 0; step < steps; ++step) shared.put(level * steps + step, blocks[step]);
  });
  barrier();

  State before = shared.get(lane.like(0));
  after = combine(before, total);
  for (int k = 1; k < levels_ * steps; ++k) {
    const State block = shared.get(lane.like(k));
    before = combine(block, before);
    after = combine(block, after);
    if (k >= steps && k % steps == steps - 1) publish_at(k / steps + 1, after);
  }
  return {before, scan_.is_capped() ? std::optional(after[0]) : std::nullopt};
}

}  // namespace lanewise::detail::tensor
