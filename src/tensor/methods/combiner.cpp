#include "tensor/methods/combiner.hpp"

#include <limits>

namespace lanewise::detail::tensor {
namespace {

bool seeks_least(Reduction kind) { return kind == Reduction::min || kind == Reduction::argmin; }

/// Where `a` is known to come first, positions need no comparing.
State combine_in_order(Reduction kind, const State& a, const State& b) {
  if (!finds_position(kind)) return combine(kind, a, b);
  Value wins =
      (seeks_least(kind) ? elementwise::less_equal : elementwise::greater_equal)(a[0], b[0]);
  // Not every device compares a NaN as IEEE 754 says.
  if (is_float(a[0].dtype())) wins = isnan(a[0]) | (wins & !isnan(b[0]));
  return {select(wins, a[0], b[0]), select(wins, a[1], b[1])};
}

}  // namespace

std::vector<Value> part_of(const std::vector<State>& states, int part) {
  std::vector<Value> parts;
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

// The tensors' own functions keep 8- and 16-bit integers in their types.
State combine(Reduction kind, const State& a, const State& b) {
  if (kind == Reduction::sum) return {elementwise::add(a[0], b[0])};
  if (kind == Reduction::prod) return {elementwise::multiply(a[0], b[0])};
  if (a[0].dtype() == bool_) return {kind == Reduction::min ? a[0] & b[0] : a[0] | b[0]};
  if (!finds_position(kind)) return {kind == Reduction::min ? min(a[0], b[0]) : max(a[0], b[0])};
  const Value earlier = a[1] < b[1];
  Value wins = (seeks_least(kind) ? elementwise::less : elementwise::greater)(a[0], b[0]) |
               ((a[0] == b[0]) & earlier);
  if (is_float(a[0].dtype())) wins = select(isnan(b[0]), isnan(a[0]) & earlier, isnan(a[0]) | wins);
  return {select(wins, a[0], b[0]), select(wins, a[1], b[1])};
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

State butterfly(const Combine& combine, State state, int count) {
  for (int distance = 1; distance < count; distance *= 2) {
    const Value partner = subgroup_lane() ^ distance;
    State other;
    for (const Value& part : state) other.push_back(subgroup_shuffle(part, partner));
    state = combine(state, other);
  }
  return state;
}

State combine_across(const Combine& combine, State state, int team, int subgroup_size) {
  const std::int64_t lanes = stated_group().size();
  const int within = std::min(team, subgroup_size);
  state = butterfly(combine, state, within);
  const int parts = team / within;
  if (parts == 1) return state;

  // Each run of `within` lanes now agrees, and gets one slot.
  const Value lane = as_unsigned(flat_local_index());
  const Value slot = lane / within;
  const Value member = slot % parts;
  const Value first = slot - member;
  Slots slots(state, lanes / within);
  if_(lane % within == 0, [&] { slots.put(slot, state); });
  barrier();
  if (parts <= within) return butterfly(combine, slots.get(first + lane % parts), parts);
  for (int distance = 1; distance < parts; distance *= 2) {
    if_(lane % (2 * distance * within) == 0,
        [&] { slots.put(slot, combine(slots.get(slot), slots.get(slot + distance))); });
    barrier();
  }
  return slots.get(first);
}

Slots::Slots(const State& like, std::int64_t count, Role role) {
  for (const Value& part : like) {
    arrays_.push_back(role == Role::shared ? shared_array(part.dtype(), count, uninitialized)
                                           : local_array(part.dtype(), count, uninitialized));
  }
}

void Slots::put(const Value& slot, const State& state) {
  for (std::size_t k = 0; k < state.size(); ++k) arrays_[k][slot] = state[k];
}

State Slots::get(const Value& slot) const {
  State state;
  for (const AnyArray& array : arrays_) state.push_back(array[slot]);
  return state;
}

}  // namespace lanewise::detail::tensor
