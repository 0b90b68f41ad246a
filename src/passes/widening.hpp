// Gives each GPU thread several lanes, as a schedule says. `widen_lanes` chooses the schedule.
#pragma once

#include "passes/passes.hpp"
#include "passes/variation.hpp"

namespace lanewise::detail::passes {

struct LaneSchedule {
  ir::Widening widening;
  /// On the last axis, whether a thread's lanes are neighbours. Otherwise they are a run of threads
  /// apart, so that neighbouring threads still touch neighbouring elements.
  bool adjacent = true;
  /// A run is `run_threads` and not the group's row, so that a thread's addresses differ by
  /// constants, which need no registers.
  bool fixed_runs = false;
};

Program widen(const Program& program, const LaneSchedule& schedule, const Context& context);
/// Only the path of a usual thread, for estimates: all its lanes exist, and they agree on what
/// their positions decide.
Program widen_usual_path(const Program& program, const LaneSchedule& schedule,
                         const Context& context);

/// Whether neighbouring lanes read or write neighbouring elements.
inline bool streams(const Instr& instr, const Variations& variations) {
  return (instr.op == Op::read || instr.op == Op::write) &&
         variations.of[instr.args[0]] == Variation::consecutive;
}

}  // namespace lanewise::detail::passes
