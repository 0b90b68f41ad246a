#include <set>

#include "passes/passes.hpp"
#include "passes/reproducible/sums.hpp"

namespace lanewise::detail::passes {
namespace {

bool is_float_extreme(const Instr& instr) {
  const auto kind = static_cast<Atomic>(instr.bits);
  return instr.op == Op::atomic && is_float(instr.type) &&
         (kind == Atomic::min || kind == Atomic::max);
}

bool suits_matrix_units(const Program& program, const Instr& instr) {
  return instr.op == Op::tile_product && (instr.bits != 0 || is_half(program[instr.args[0]].type));
}

/// Products leave the matrix units, and an atomic's choice between the two zeros is made for it.
Program rewrite_operations(const Program& program) {
  return expand_each(program, [](ir::Builder& out, Instr instr) -> Value {
    if (is_float_extreme(instr)) {
      const int rank = out.program().arrays[instr.array].rank;
      instr.args[rank] = instr.args[rank + 1] = out.at(instr.args[rank]) + 0;
    } else if (suits_matrix_units(out.program(), instr)) {
      for (const int side : {0, 1}) instr.args[side] = out.at(instr.args[side]).cast(float32);
      instr.bits = 0;
    } else {
      return ir::no_value;
    }
    return out.emit(std::move(instr));
  });
}

}  // namespace

std::map<int, Accumulators> accumulators_for(const Program& program, bool is_shared,
                                             const RewriteOptions& options) {
  std::map<int, std::set<int>> fields;
  std::vector<unsigned> computed(program.arrays.size());
  program.walk(program.body, [&](Value, const Instr& instr) {
    if (!is_float_sum(program, instr) || program.arrays[instr.array].is_global() == is_shared)
      return;
    fields[instr.array].insert(instr.field);
    for (int axis = 0; axis < program.arrays[instr.array].rank; ++axis) {
      const Op index = program[instr.args[axis]].op;
      if (index != Op::constant && index != Op::for_) computed[instr.array] |= 1U << axis;
    }
  });
  std::map<int, Accumulators> all;
  for (const auto& [number, own] : fields) {
    const ir::Array& array = program.arrays[number];
    Accumulators made(array.element, {own.begin(), own.end()}, options.has_short_atomics,
                      !is_shared && !program.tiled && array.rank < max_rank);
    made.component_axes = ~computed[number];
    all.emplace(number, std::move(made));
  }
  return all;
}

bool depends_on_order(const Program& program) {
  if (find_mixed_kinds(program, std::vector<int>(program.parameter_count)) != nullptr) return true;
  return program.any_of(program.body, [&](const Instr& instr) {
    return is_float_sum(program, instr) || is_float_extreme(instr) ||
           suits_matrix_units(program, instr);
  });
}

Rewritten make_reproducible(const Program& program, const RewriteOptions& options) {
  if (const Instr* const atomic = find_mixed_kinds(program, options.homes)) {
    refuse_irreproducible(program, atomic->site,
                          "atomics of two kinds may meet in arguments that overlap",
                          "give them separate memory");
  }
  Program rewritten = rewrite_operations(program);
  if (!rewritten.any_of(rewritten.body,
                        [&](const Instr& instr) { return is_float_sum(rewritten, instr); }))
    return {.main = std::move(rewritten)};
  rewritten = inline_every_function(rewritten);
  // Whatever its author has arranged, it was for other atomics than these.
  rewritten.is_tuned = rewritten.tiled;
  return rewrite_global_sums(rewrite_group_sums(rewritten, options), options);
}

}  // namespace lanewise::detail::passes
