#include "derive/checkpoints.hpp"

#include <algorithm>

namespace lanewise::detail::derive {

Checkpoints::Checkpoints(Draft& draft, const std::vector<DType>& state, std::int64_t each,
                         DType count_type, std::int64_t bytes, std::optional<std::int64_t> most,
                         int site)
    : draft_(draft), out_(draft.out), site_(site) {
  const bool is_short = most && *most <= std::max<std::int64_t>(bytes / each, 3);
  slots_ = is_short ? std::max<std::int64_t>(*most, 1)
                    : std::clamp<std::int64_t>(bytes / (each + size_of(count_type)), 3, 32);
  for (const DType type : state) arrays_.push_back(draft.declare_local(type, slots_));
  if (is_short) return;
  positions_ = draft.declare_local(count_type, slots_);
  const Expr zero = out_.constant(int32, 0);
  top_ = out_.variable(zero);
  draft.store(positions_, {zero}, zero, site);
}

void Checkpoints::save(Expr slot, const Block& state) {
  for (std::size_t k = 0; k < state.size(); ++k)
    draft_.store(arrays_[k], {slot}, out_.get(state[k]), site_);
}

void Checkpoints::note(Expr iteration, const Block& state) {
  if (positions_ < 0) return save(iteration.cast(int32), state);
  out_.if_(iteration < slots_, [&] { save(iteration.cast(int32), state); });
}

/// How far the next checkpoint is from the last, with the wanted state `distance` iterations on.
/// `slots` counts the last one, and those that are free.
Expr Checkpoints::stride(Expr distance, Expr slots) {
  const Expr wanted = (distance + 1).cast(float32);
  const Expr room = slots.cast(float32);
  const Expr runs = out_.variable(wanted.like(0));
  const Expr reach = out_.variable(wanted.like(1));
  out_.loop([&] {
    out_.break_if((out_.get(reach) >= wanted) | (slots == 1));
    const Expr more = out_.get(runs) + 1;
    out_.set(reach, out_.get(reach) * (room + more) / more);
    out_.set(runs, more);
  });
  const Expr ideal = (wanted * out_.get(runs) / (room + out_.get(runs))).cast(distance.type());
  return out_.select(slots == 1, distance, min(max(ideal, distance.like(1)), distance));
}

Block Checkpoints::restore(Expr iteration, Expr count,
                           const std::function<void(Expr, const Block&)>& advance) {
  const auto load = [&](Expr slot) {
    Block state;
    for (const int array : arrays_)
      state.push_back(out_.variable(draft_.load(array, {slot}, site_)));
    return state;
  };
  if (positions_ < 0) return load(iteration.cast(int32));
  const Expr is_long = count > slots_;
  Block state = load(out_.select(is_long, out_.get(top_), iteration.cast(int32)));
  out_.if_(is_long, [&] {
    const Expr start = draft_.load(positions_, {out_.get(top_)}, site_);
    const Expr position = out_.variable(start);
    out_.loop([&] {
      const Expr from = out_.get(position);
      out_.break_if(from >= iteration);
      const Expr top = out_.get(top_);
      const Expr to = from + stride(iteration - from, top.like(slots_) - top);
      out_.for_(from, to, [&](Expr each) { advance(each, state); });
      out_.set(position, to);
      out_.if_(to < iteration, [&] {
        out_.set(top_, top + 1);
        draft_.store(positions_, {top + 1}, to, site_);
        save(top + 1, state);
      });
    });
    out_.set(top_, out_.get(top_) - (start == iteration).cast(int32));
  });
  return state;
}

}  // namespace lanewise::detail::derive
