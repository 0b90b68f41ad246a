#include "passes/lower.hpp"

#include <algorithm>
#include <cstdio>
#include <span>

#include "core/float_mode.hpp"
#include "core/process.hpp"
#include "core/report.hpp"
#include "ir/text.hpp"
#include "ir/verify.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

struct Pass {
  const char* name;
  Program (*run)(const Program&, const Context&);
  bool required;  // Even the interpreter needs it.
};

template <auto Rewrite>
Program call(const Program& program, const Context& context) {
  if constexpr (std::is_invocable_v<decltype(Rewrite), const Program&>) {
    return Rewrite(program);
  } else {
    return Rewrite(program, context);
  }
}

#define OPTIONAL(name) {#name, call<name>, false}
#define REQUIRED(name) {#name, call<name>, true}

// clang-format off
constexpr Pass canonical_passes[] = {
    REQUIRED(remove_returns),
    REQUIRED(inline_functions),
    REQUIRED(remove_dead_code_and_loads),
    REQUIRED(fuse_multiply_add),
    REQUIRED(guard_loads),
    REQUIRED(check_indices),
};

/// Proofs are made on the result of these, so lowering must start with the same ones.
constexpr Pass preparing_passes[] = {
    OPTIONAL(simplify),
    OPTIONAL(remove_dead_code),
};

constexpr Pass lowering_passes[] = {
    REQUIRED(lower_overflows),
    REQUIRED(bind_parameters),
    REQUIRED(expand_tiles),
    REQUIRED(expand_groups),
    REQUIRED(expand_math),
    OPTIONAL(roll_calls),
    OPTIONAL(inline_for_target),
    OPTIONAL(lower_accesses),
    OPTIONAL(reorder_lanes),
    OPTIONAL(specialize),
    OPTIONAL(zero_arrays),
    OPTIONAL(count_loops),
    OPTIONAL(simplify_offsets),
    OPTIONAL(remove_dead_code),
    OPTIONAL(merge_choices),
    OPTIONAL(unroll_loops),
    OPTIONAL(hoist_invariants),
    OPTIONAL(hoist_checks),
    OPTIONAL(plan_atomics),
    OPTIONAL(vectorize_loops),
    OPTIONAL(expand_subgroups),
    OPTIONAL(expand_halves),
    OPTIONAL(divide_by_uniforms),
    OPTIONAL(define_arithmetic),
    OPTIONAL(simplify_offsets),
    OPTIONAL(remove_dead_code),
    OPTIONAL(widen_lanes),
    OPTIONAL(divide_zeros),
    OPTIONAL(lower_faults),
    REQUIRED(lower_prints),
    OPTIONAL(fold_grid),
    OPTIONAL(combine_atomics),
    OPTIONAL(simplify_offsets),
    OPTIONAL(merge_atomics),
    OPTIONAL(merge_accesses),
    OPTIONAL(expand_atomics),
    OPTIONAL(inline_for_target),
    OPTIONAL(define_extrema),
    OPTIONAL(simplify_offsets),
    OPTIONAL(remove_dead_code),
    OPTIONAL(narrow_barriers),
    REQUIRED(bind_uniforms),
};
// clang-format on

/// Returns whether it has printed.
bool dump(const Program& program, const char* after) {
  static const bool enabled = environment_integer("LANEWISE_DUMP_IR", 0) != 0;
  if (!enabled) return false;
  std::fprintf(stderr, "--- %s after %s\n%s", program.describe().c_str(), after,
               ir::print(program).c_str());
  return true;
}

/// Runs the required passes, and optional ones while `budget` lasts.
Program run(std::span<const Pass> list, Program program, const Context& context, int& budget) {
  const DefaultFloatMode mode;
  for (const Pass& pass : list) {
    if (!pass.required && --budget < 0) continue;
    program = pass.run(program, context);
    if (dump(program, pass.name)) ir::verify(program);
  }
  ir::verify(program);
  return program;
}

Program run_all(std::span<const Pass> list, Program program) {
  int budget = static_cast<int>(list.size());
  return run(list, std::move(program), {Facts(), Target()}, budget);
}

}  // namespace

Program canonicalize(Program program) {
  dump(program, "recording");
  program.is_tuned = !program.is_users || program.tiled;
  while (program.tiled && program.group.rank() < program.rank) program.group.push_back(1);
  return run_all(canonical_passes, std::move(program));
}

Program prepare(Program program) { return run_all(preparing_passes, std::move(program)); }

Program lower(Program program, const Facts& facts, const Target& target) {
  const Context context{facts, target};
  int budget = target.passes;
  program = run(preparing_passes, std::move(program), context, budget);
  program = run(lowering_passes, std::move(program), context, budget);
  if (const int operations = program.count_operations(); operations > ir::max_operations) {
    throw CompileError(
        fmt::format("{} has {} operations with its checks and math functions, and the limit is {}.",
                    program.describe(), operations, ir::max_operations),
        "use lw::range in place of long host loops, or split the kernel.");
  }
  return program;
}

int optional_pass_count() {
  const auto optional = [](const Pass& pass) { return !pass.required; };
  return static_cast<int>(std::ranges::count_if(preparing_passes, optional) +
                          std::ranges::count_if(lowering_passes, optional));
}

}  // namespace lanewise::detail::passes
