#include "tensor/scan/chain.hpp"

#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/manipulation.hpp"

namespace lanewise::detail::tensor {

using ir::Expr;

int Chain::levels_for(std::int64_t tiles) {
  int levels = 1;
  while ((tiles - 1) >> (radix_bits * levels) != 0) ++levels;
  return levels;
}

Chain::Chain(Job& job, const Scan& scan, std::int64_t tiles)
    : job_(job), scan_(scan), levels_(levels_for(tiles)) {
  const Shape shape{scan.source.shape()[0], levels_, tiles, words() * scan.method.traits.parts};
  const Tensor memory = zeros(shape.size() + 1, uint64, scan.source.device());
  counter_ = job.writes(memory(Slice{-1}));
  entries_ = job.writes(reshape(memory(Slice{0, -1}), shape));
}

Expr Chain::take_turn(ir::Builder& out) const {
  const int turn = add_shared(out, job_.index_type(), 1);
  const Expr zero = out.constant(int32, 0);
  out.if_(out.flat_local_index() == 0, [&] {
    emit_store(out, turn, {zero},
               counter_.update(Atomic::add, {zero}, zero.like(1)).cast(job_.index_type()));
  });
  out.apply(Op::barrier, {});
  return emit_load(out, turn, {zero});
}

// Each 32 bits of a value share a word with a flag, so that relaxed atomics are enough.
void Chain::publish(Expr row, Expr level, Expr entry, const State& state) const {
  for (int word = 0; word < words() * std::ssize(state); ++word) {
    const Expr bits = as_unsigned(state[word / words()]).cast(uint64);
    entries_.update(Atomic::exchange, {row, level, entry, level.like(word)},
                    (bits >> (32 * (word % words()))) << 32 | 1);
  }
}

State Chain::await(Expr row, Expr level, Expr entry) const {
  ir::Builder& out = *row.builder;
  const Expr zero = out.constant(uint64, 0);
  State state(scan_.method.traits.parts, zero);
  for (int word = 0; word < words() * std::ssize(state); ++word) {
    const Expr seen = out.variable(zero);
    out.loop([&] {
      out.set(seen, entries_.update(Atomic::load, {row, level, entry, level.like(word)}, zero));
      out.break_if(out.get(seen) != 0);
    });
    Expr& bits = state[word / words()];
    bits = bits | (out.get(seen) >> 32) << (32 * (word % words()));
  }
  for (Expr& bits : state) bits = bits.cast(scan_.method.word());
  return scan_.method.restore(state);
}

Carry Chain::exchange(ir::Builder& out, Expr row, Expr tile, const State& total) const {
  const auto combine = [&](const State& a, const State& b) { return scan_.method.combine(a, b); };
  const int subgroup_size = target_of(scan_.source).known_subgroup_size();
  const Expr lane = out.flat_local_index();
  const auto ends = [&](int level) { return (~tile & ((1 << (radix_bits * level)) - 1)) == 0; };
  const auto publish_at = [&](int level, const State& value) {
    if (level >= levels_) return;
    out.if_((lane == radix - 1) & ends(level),
            [&] { publish(row, lane.like(level), tile >> (radix_bits * level), value); });
  };
  publish_at(0, total);

  // Each of the first subgroups gathers one level.
  const Expr level = (as_unsigned(lane) / subgroup_size).cast(int32);
  const Expr slot = (lane & (subgroup_size - 1)).cast(tile.type());
  const Expr own = tile >> (level * radix_bits).cast(tile.type());
  const Running found(scan_.method.identity());
  out.if_((level < levels_) & (slot < (own & (radix - 1))),
          [&] { found.set(await(row, level, (own & -radix) + slot)); });
  // The entries before the tile's own add up to these blocks, smallest first. Taking them in one
  // by one makes a tile's end the same bits as the next one's start.
  std::vector<State> blocks;
  const auto note_block = [&](const State& own_block, const State& other) {
    blocks.push_back(other);
    return combine(own_block, other);
  };
  const State part = butterfly(out, note_block, found.get(), radix);
  if (!scan_.is_capped()) blocks = {part};
  const int steps = static_cast<int>(blocks.size());

  // Before the barrier: waiting for the higher levels first would chain all blocks of 32 tiles.
  State after = total;
  for (const State& block : blocks) after = combine(block, after);
  publish_at(1, after);
  Slots shared(out, total, std::int64_t{levels_} * steps);
  out.if_((level < levels_) & (slot == (own & (radix - 1))), [&] {
    for (int step = 0; step < steps; ++step) shared.put(level * steps + step, blocks[step]);
  });
  out.apply(Op::barrier, {});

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
