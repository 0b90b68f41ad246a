// What the passes that combine atomics share.
#pragma once

#include <vector>

#include "passes/passes.hpp"

namespace lanewise::detail::passes {

/// The `axis` of an `update` says how widely `plan_atomics` expects it to meet others on the same
/// element. That is a hint: whatever acts on it compares the offsets.
/// `in_column` is for the lanes that have the same place in their groups.
enum class Meeting : std::uint8_t { never, in_thread, in_column, in_row, in_launch };
inline Meeting meeting_of(const ir::Instr& instr) {
  return instr.op == Op::update ? static_cast<Meeting>(instr.axis) : Meeting::never;
}

/// The most elements whose sums a thread holds in registers.
inline constexpr std::size_t most_tallies = 64;

/// For each array: whether it is a parameter that overlaps no other, and that only gets atomics
/// whose order does not matter and whose results are unused. Those may happen at any time in the
/// launch.
std::vector<bool> find_accumulated(const ir::Program& program);

/// Whether a hardware group has so much to do at its end that it should take many groups first.
bool gathers_in_groups(const ir::Program& program);

/// Whether an `update` of such an array may be one part of a vector atomic.
bool can_add_as_vector(const ir::Program& program, const Context& context, const ir::Instr& update);

/// The value whose atomic changes nothing.
Number neutral_for(const ir::Instr& update);

}  // namespace lanewise::detail::passes
