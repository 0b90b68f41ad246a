#include "grid/derivative/reversal.hpp"

namespace lanewise::detail::grid {
namespace {

/// One array as both the user's grid and the wide one see it.
Slot own_slot(const GridLayout& like, const Adjoint& adjoint, DType type) {
  const Readers& readers = adjoint.readers;
  Edges edges;
  for (const int axis : axes) {
    if (readers.wraps[axis]) edges[axis] = {Boundary::periodic()};
  }
  GridLayout wide(like, type, adjoint.radius(), edges);
  GridLayout plain = wide;
  plain.halo = {};
  plain.edges = {};
  plain.margin = plain.margin + readers.inset;
  for (const int axis : axes) {
    const int extra = readers.inset[axis];
    const int before = like.is_outermost(axis, 0) ? extra : 0;
    wide.whole[axis] += 2 * extra;
    wide.size[axis] += before + (like.is_outermost(axis, 1) ? extra : 0);
    wide.origin[axis] += extra - before;
    wide.margin[axis] += extra - before;
  }
  for (const int axis : axes) {
    wide.extent[axis] = plain.extent[axis] =
        std::max(wide.least_extent()[axis], plain.least_extent()[axis]);
  }
  return {std::make_shared<GridLayout>(plain), std::make_shared<GridLayout>(wide)};
}

std::vector<Slot> with_own_slots(std::vector<Slot> slots, const Adjoint& adjoint) {
  const GridLayout& like = geometry_of(slots);
  slots.resize(adjoint.first_slot);
  std::map<DType, Slot> made;
  for (const DType type : adjoint.types) {
    if (!made.contains(type)) made.emplace(type, own_slot(like, adjoint, type));
    slots.push_back(made.at(type));
  }
  return slots;
}

}  // namespace

std::vector<std::int64_t> cut_into_segments(std::int64_t steps, int unit, int checkpoint_bytes,
                                            int step_bytes) {
  for (std::int64_t longest = unit;; longest += unit) {
    std::vector<std::int64_t> lengths;
    for (std::int64_t left = steps;; left -= lengths.back()) {
      if (left == 0) return lengths;
      const std::int64_t taken = std::ssize(lengths) * checkpoint_bytes / step_bytes / unit * unit;
      if (taken >= longest) break;
      lengths.push_back(std::min(longest - taken, left));
    }
  }
}

Reversal::Reversal(const Adjoint& adjoint, std::vector<Slot> slots, Contents contents,
                   std::int64_t steps)
    : sweep(with_own_slots(std::move(slots), adjoint), std::move(contents), steps),
      adjoint_(adjoint),
      segments_{steps} {
  if (!adjoint.onward) return;
  const int state = bytes_of(adjoint.onward->outputs);
  if (!adjoint.replay) {
    segments_ = cut_into_segments(steps, 1, state, state);
    return;
  }
  const int unit = sweep.depth(adjoint.back[0]);
  segments_ = cut_into_segments(steps, unit, state, bytes_of(adjoint.replay->outputs) - state);
  sweep.set_unit(unit);
}

int Reversal::bytes_of(std::span<const int> slots) const {
  int bytes = 0;
  for (const int slot : slots) bytes += size_of(sweep.slots[slot].grid->type);
  return bytes;
}

std::vector<Contents> Reversal::run_forward(const Stage& stage, const Contents& targets) {
  std::vector<Contents> checkpoints;
  for (std::size_t k = 0; k + 1 < segments_.size(); ++k) {
    sweep.run(stage, segments_[k]);
    checkpoints.push_back(sweep.state(adjoint_.onward->outputs));
  }
  sweep.run_into(stage, segments_.back(), targets);
  return checkpoints;
}

void Reversal::run_back(std::vector<Contents> checkpoints) {
  if (adjoint_.prepare) sweep.run(*adjoint_.prepare, 1);
  if (!adjoint_.onward) return back_through(segments_[0]);
  const std::vector<int>& state = adjoint_.onward->outputs;
  checkpoints.insert(checkpoints.begin(), sweep.state(state));
  while (checkpoints.size() < segments_.size()) {
    sweep.run(*adjoint_.onward, segments_[checkpoints.size() - 1]);
    checkpoints.push_back(sweep.state(state));
  }
  while (!checkpoints.empty()) {
    sweep.restore(checkpoints.back());
    checkpoints.pop_back();
    back_through(segments_[checkpoints.size()]);
  }
}

void Reversal::back_through(std::int64_t steps) {
  std::vector<Contents> history;
  if (adjoint_.replay) {
    sweep.run(*adjoint_.replay, steps, &history);
    for (const int slot : adjoint_.replay->outputs) sweep.contents[slot] = nullptr;
  }
  if (adjoint_.back.size() == 1 && adjoint_.back[0].is_wide())
    return sweep.run(adjoint_.back[0], steps, adjoint_.replay ? &history : nullptr);
  for (std::int64_t step = 0; step < steps && adjoint_.onward; ++step) {
    if (step > 0) sweep.run(*adjoint_.onward, 1);
    history.push_back(sweep.state(adjoint_.onward->outputs));
  }
  for (std::int64_t step = 0; step < steps; ++step) {
    if (!history.empty()) {
      sweep.restore(history.back());
      history.pop_back();
    }
    for (const Stage& stage : adjoint_.back) sweep.run(stage, 1);
  }
}

}  // namespace lanewise::detail::grid
