#include "tensor/combiner.hpp"

#include <limits>

#include "runtime/library_kernels.hpp"

namespace lanewise::detail::tensor {
namespace {

using ir::Expr;

bool seeks_least(Reduction kind) { return kind == Reduction::min || kind == Reduction::argmin; }

/// Where `a` is known to come first, positions need no comparing.
State combine_in_order(Reduction kind, const State& a, const State& b) {
  if (!finds_position(kind)) return combine(kind, a, b);
  ir::Builder& out = *a[0].builder;
  Expr wins = seeks_least(kind) ? a[0] <= b[0] : a[0] >= b[0];
  // Not every device compares a NaN as IEEE 754 says.
  if (is_float(a[0].type())) wins = is_nan(a[0]) | (wins & ~is_nan(b[0]));
  return {out.select(wins, a[0], b[0]), out.select(wins, a[1], b[1])};
}

}  // namespace

std::vector<Expr> part_of(const std::vector<State>& states, int part) {
  std::vector<Expr> parts;
  parts.reserve(states.size());
  for (const State& state : states) parts.push_back(state[part]);
  return parts;
}

Number identity_of(Reduction kind, DType type) {
  const auto as_type = [&](Number number) { return Number(type, convert(number, type)); };
  if (kind == Reduction::sum || kind == Reduction::prod)
    return as_type(kind == Reduction::prod ? 1 : 0);
  if (type == bool_) return seeks_least(kind);
  // Infinities saturate to an integer type's ends.
  return as_type((seeks_least(kind) ? 1 : -1) * std::numeric_limits<double>::infinity());
}

State combine(Reduction kind, const State& a, const State& b) {
  ir::Builder& out = *a[0].builder;
  if (kind == Reduction::sum) return {a[0] + b[0]};
  if (kind == Reduction::prod) return {a[0] * b[0]};
  if (a[0].type() == bool_) return {kind == Reduction::min ? a[0] & b[0] : a[0] | b[0]};
  if (!finds_position(kind)) return {kind == Reduction::min ? min(a[0], b[0]) : max(a[0], b[0])};
  const Expr earlier = a[1] < b[1];
  Expr wins = (seeks_least(kind) ? a[0] < b[0] : a[0] > b[0]) | ((a[0] == b[0]) & earlier);
  if (is_float(a[0].type()))
    wins = out.select(is_nan(b[0]), is_nan(a[0]) & earlier, is_nan(a[0]) | wins);
  return {out.select(wins, a[0], b[0]), out.select(wins, a[1], b[1])};
}

Combine combiner_of(Reduction kind) {
  return [kind](const State& a, const State& b) { return combine(kind, a, b); };
}

State combine_all(const Combine& combine, std::vector<State> states) {
  for (std::size_t distance = 1; distance < states.size(); distance *= 2) {
    for (std::size_t k = 0; k + distance < states.size(); k += 2 * distance)
      states[k] = combine(states[k], states[k + distance]);
  }
  return states[0];
}

State combine_all(Reduction kind, std::vector<State> states) {
  return combine_all(
      [kind](const State& a, const State& b) { return combine_in_order(kind, a, b); },
      std::move(states));
}

int known_subgroup_size(const DeviceState& device) {
  return device.backend->target.known_subgroup_size();
}

State butterfly(ir::Builder& out, const Combine& combine, State state, int count) {
  for (int distance = 1; distance < count; distance *= 2) {
    const Expr partner = out.query(Op::subgroup_lane, int32) ^ distance;
    State other;
    for (const Expr part : state) other.push_back(shuffled(part, partner));
    state = combine(state, other);
  }
  return state;
}

State combine_across(ir::Builder& out, const Combine& combine, State state, Team team,
                     int subgroup_size) {
  const std::int64_t lanes = out.program().group.size();
  const int within = team.spacing == 1 ? std::min(team.count, subgroup_size) : 1;
  state = butterfly(out, combine, state, within);
  const int parts = team.count / within;
  if (parts == 1) return state;

  // Each run of `within` lanes now agrees, and gets one slot.
  const Expr lane = as_unsigned(out.flat_local_index());
  const Expr slot = lane / within;
  const Expr member = slot / team.spacing % parts;
  const Expr first = slot - member * team.spacing;
  Slots slots(out, state, lanes / within);
  out.if_(lane % within == 0, [&] { slots.put(slot, state); });
  out.apply(Op::barrier, {});
  if (parts <= within) return butterfly(out, combine, slots.get(first + lane % parts), parts);
  for (int distance = parts / 2; distance > 0; distance /= 2) {
    out.if_((member < distance) & (lane % within == 0), [&] {
      slots.put(slot, combine(slots.get(slot), slots.get(slot + distance * team.spacing)));
    });
    out.apply(Op::barrier, {});
  }
  return slots.get(first);
}

Slots::Slots(ir::Builder& builder, const State& like, std::int64_t count) : out_(builder) {
  for (const Expr part : like) arrays_.push_back(add_shared(builder, part.type(), count));
}

void Slots::put(Expr slot, const State& state) {
  for (std::size_t k = 0; k < state.size(); ++k) emit_store(out_, arrays_[k], {slot}, state[k]);
}

State Slots::get(Expr slot) {
  State state;
  for (const int array : arrays_) state.push_back(emit_load(out_, array, {slot}));
  return state;
}

Running::Running(State first) : variables_(std::move(first)) {
  for (Expr& part : variables_) part = part.builder->variable(part);
}

void Running::set(const State& state) const {
  for (std::size_t k = 0; k < state.size(); ++k) state[k].builder->set(variables_[k], state[k]);
}

State Running::get() const {
  State state = variables_;
  for (Expr& part : state) part = part.builder->get(part);
  return state;
}

}  // namespace lanewise::detail::tensor
