// How a reduction combines values, within a thread and across a group.
#pragma once

#include <algorithm>

#include "tensor/graph/method_traits.hpp"
#include "tensor/operands/kernels.hpp"

namespace lanewise::detail::tensor {

/// A partial result, such as a value, and for `argmin` and `argmax` its position.
using State = std::vector<Value>;
using Combine = std::function<State(const State&, const State&)>;

/// One part of each state.
std::vector<Value> part_of(const std::vector<State>& states, int part);

/// It never changes a result. Bools have only `min` and `max`.
Number identity_of(Reduction kind, DType type);

State combine(Reduction kind, const State& a, const State& b);
Combine combiner_of(Reduction kind);
/// Pairwise. Their positions ascend.
State combine_all(const Combine& combine, std::vector<State> states);
State combine_all(Reduction kind, std::vector<State> states);

/// The lanes in a subgroup if the code can rely on it, and else 1.
int known_subgroup_size(const DeviceState& device);

/// Combines among `count` neighbouring lanes of a subgroup.
State butterfly(const Combine& combine, State state, int count);

/// Gives every lane the result of its team: `team` neighbouring lanes, a power of two. All lanes of
/// the group must reach it. Neighbours are combined in pairs, whatever the subgroups are.
State combine_across(const Combine& combine, State state, int team, int subgroup_size);

/// A state for each of some slots, in shared memory or in a lane's own.
class Slots {
 public:
  Slots(const State& like, std::int64_t count, Role role = Role::shared);
  void put(const Value& slot, const State& state);
  State get(const Value& slot) const;

 private:
  std::vector<AnyArray> arrays_;
};

/// A state that a kernel's loops and branches change. Assigning one vector to another would only
/// rebind it on the host.
class Running {
 public:
  explicit Running(State first) : variables_(std::move(first)) {}
  void set(const State& state) { std::copy(state.begin(), state.end(), variables_.begin()); }
  State get() const { return variables_; }

 private:
  State variables_;
};

}  // namespace lanewise::detail::tensor
