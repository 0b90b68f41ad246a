// How a reduction combines values, within a thread and across a group.
#pragma once

#include <vector>

#include "ir/builder.hpp"
#include "runtime/device_state.hpp"

namespace lanewise::detail::tensor {

enum class Reduction : std::uint8_t { sum, prod, min, max, argmin, argmax };

inline bool finds_position(Reduction kind) { return kind >= Reduction::argmin; }

/// A partial result: a value, and for `argmin` and `argmax` its position.
using State = std::vector<ir::Expr>;

/// It never changes a result. Bools have only `min` and `max`.
Number identity_of(Reduction kind, DType type);
State identity_state(ir::Builder& out, Reduction kind, DType type, DType position_type);

State combine(Reduction kind, const State& a, const State& b);
/// Pairwise. Their positions ascend.
State combine_all(Reduction kind, std::vector<State> states);

/// Lanes of a group that combine their states: `count` of them, a power of two, each `spacing`
/// after the last in the group's row-major order.
struct Team {
  int count;
  int spacing;
};

/// The lanes in a subgroup if the code can rely on it, and else 1.
int known_subgroup_size(const DeviceState& device);

/// Gives every lane its team's result. All lanes of the group must reach it.
State combine_across(ir::Builder& out, Reduction kind, State state, Team team, int subgroup_size);

}  // namespace lanewise::detail::tensor
