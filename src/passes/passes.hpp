// The rewrites, each in the file of its name. `lower.cpp` gives their order.
#pragma once

#include "passes/facts.hpp"
#include "passes/rewriter.hpp"
#include "passes/target.hpp"

namespace lanewise::detail::passes {

/// How deep a pass nests the blocks that it adds, before it turns to a flat form. Drivers limit
/// nesting, and are slow on much of it.
inline constexpr int max_added_nesting = 16;

/// The operations that inlining may bring a kernel to. Past about this many, a GPU's threads no
/// longer find their instructions in its cache.
inline constexpr int inlining_budget = 3500;

/// As the array of a site: a pass knows that its accesses are in range, so they get no checks.
inline constexpr int known_in_range = -2;

struct Context {
  const Facts& facts;
  const Target& target;

  /// The type of offsets into parameters, and of lane positions.
  DType index_type() const { return facts.wide_index ? int64 : int32; }
};

/// Turns `return_` into branches and breaks. It takes a program as it was recorded.
Program remove_returns(const Program& program);
/// Turns variables into the results and the state of blocks. `Rewriter::run` ends with it.
Program promote_variables(const Program& program);
/// Inlines calls, but for those of long functions in a long kernel.
Program inline_functions(const Program& program);
Program inline_every_function(const Program& program);
/// Removes what has no effect on memory, faults or prints.
Program remove_dead_code(const Program& program);
/// The same, and also the loads that nothing uses, which then cannot fault.
Program remove_dead_code_and_loads(const Program& program);
/// Fuses a float product that is used once into the sum that uses it, the left product first. A
/// difference of two products stays as it is.
Program fuse_multiply_add(const Program& program);
/// Moves loads that only one side of a `select`, `&&` or `||` needs under a branch.
Program guard_loads(const Program& program);
/// Checks that no index comes from a position by signed arithmetic that has overflowed.
Program check_indices(const Program& program);
/// Folds constants, applies integer identities, and shares repeated values and loads.
Program simplify(const Program& program);
/// The same, and also moves constant terms to the outside of sums, as in `(a + b) + 4`, hands a
/// stored value to the reads that follow, and turns the shortest branches into choices.
Program simplify_offsets(const Program& program, const Context& context);

/// Removes the tests for overflow that are proved, and spells out the rest.
Program lower_overflows(const Program& program, const Context& context);
/// Records the facts in the arrays, and loads the values that are held on the device.
Program bind_parameters(const Program& program, const Context& context);
/// Gives a kernel's tiles to the threads of a group. It is in `tiles/`.
Program expand_tiles(const Program& program, const Context& context);
/// Builds scans and reductions across a group from shuffles and shared memory.
Program expand_groups(const Program& program, const Context& context);
/// Inlines the math layer's functions.
Program expand_math(const Program& program, const Context& context);
/// Turns accesses into offsets and the checks that are not proved, and failures into `fault`.
Program lower_accesses(const Program& program, const Context& context);
/// Gives neighbouring lanes neighbouring points.
Program reorder_lanes(const Program& program, const Context& context);
/// Makes constants of what a hot variant knows.
Program specialize(const Program& program, const Context& context);
/// Where every call will be inlined, makes a loop of several calls of one long function.
Program roll_calls(const Program& program, const Context& context);
/// Inlines what the target cannot call, or can afford to inline.
Program inline_for_target(const Program& program, const Context& context);
/// Has a branch give the value that a later choice on the same test would.
Program merge_choices(const Program& program);
/// Replaces `declare` by the clearing that it asks for.
Program zero_arrays(const Program& program);
/// Gives every `for_` a step of 1.
Program count_loops(const Program& program);
/// Writes out short loops that read memory.
Program unroll_loops(const Program& program, const Context& context);
/// Moves out of each loop what it does not change, and keeps in a register what it keeps changing.
Program hoist_invariants(const Program& program, const Context& context);
/// Tests the ends of a loop's range once, and runs a copy without checks if they pass.
Program hoist_checks(const Program& program, const Context& context);
/// Takes several iterations at a time, where their accesses can then be merged.
Program vectorize_loops(const Program& program, const Context& context);
/// Finds the atomics that can be put off and combined, and combines some across a subgroup.
Program plan_atomics(const Program& program, const Context& context);
/// Turns division by a value of the launch into multiplication.
Program divide_by_uniforms(const Program& program, const Context& context);
/// Builds reductions, scans and shuffles of any type from 32-bit shuffles.
Program expand_subgroups(const Program& program, const Context& context);
/// Builds the float atomics that the hardware lacks from compare-exchange.
Program expand_atomics(const Program& program, const Context& context);
/// Does the arithmetic of 16-bit floats in float32, rounding after each operation.
Program expand_halves(const Program& program, const Context& context);
/// Spells out the cases in which hardware differs: division, shifts and casts.
Program define_arithmetic(const Program& program, const Context& context);
/// Spells out `min` and `max` of floats, which must keep a NaN.
Program define_extrema(const Program& program, const Context& context);
/// Keeps dividends that are often zero off the slow path of division.
Program divide_zeros(const Program& program, const Context& context);
/// Gives each GPU thread several lanes.
Program widen_lanes(const Program& program, const Context& context);
/// Makes `fault` set variables, and reports them once, at the end.
Program lower_faults(const Program& program, const Context& context);
/// Makes `print` append to the log.
Program lower_prints(const Program& program);
/// Computes positions from the hardware's, and guards the end of the launch.
Program fold_grid(const Program& program, const Context& context);
/// Puts off the planned atomics, and combines them in the thread, the subgroup and the group.
Program combine_atomics(const Program& program, const Context& context);
/// Joins a block's atomics on one element, and on neighbouring ones.
Program merge_atomics(const Program& program, const Context& context);
/// Joins neighbouring accesses into aligned vector accesses.
Program merge_accesses(const Program& program, const Context& context);
/// Marks the barriers that need to order only shared memory.
Program narrow_barriers(const Program& program);
/// Numbers the values that the host supplies.
Program bind_uniforms(const Program& program);

}  // namespace lanewise::detail::passes
