#include "passes/dependence.hpp"

#include <algorithm>

namespace lanewise::detail::passes {

using ir::Instr;
using ir::Value;

Dependence::Dependence(const ir::Program& program)
    : program_(program),
      of_(program.instrs.size()),
      depth_(program.instrs.size()),
      around_(program.instrs.size()) {
  visit(program.body, ir::no_value, 0, std::vector<std::uint64_t>(program.arrays.size()));
}

/// `rewritten` has, for each array, the loops around the block in which it may change.
void Dependence::visit(const ir::Block& block, Value loop, int depth,
                       std::vector<std::uint64_t> rewritten) {
  const Sources everything{depth == 0 ? 0 : bit_of(depth - 1) * 2 - 1, ~0U, true};
  for (const Value value : block) {
    const Instr& instr = program_[value];
    Sources& own = of_[value];
    depth_[value] = depth;
    around_[value] = loop;
    const bool reads = ir::is_access(instr.op) && !ir::acts(instr.op);
    if (!ir::is_pure(instr.op) && !reads && instr.op != Op::for_) own = everything;
    if (reads)
      own = {rewritten[instr.array], program_.arrays[instr.array].is_global() ? 0 : ~0U, true};
    if (ir::has(instr.op, ir::trait::position))
      own.axes = ir::has(instr.op, ir::trait::subgrouped) ? ~0U : 1U << instr.axis;
    for (int k = 0; k < instr.first_passed() && instr.op != Op::result; ++k) {
      const Sources& operand = of_[instr.args[k]];
      own = {own.loops | operand.loops, own.axes | operand.axes, own.is_data || operand.is_data};
    }
    if (!ir::is_loop(instr.op)) {
      if (!instr.body.empty()) visit(instr.body, loop, depth, rewritten);
      if (!instr.else_body.empty()) visit(instr.else_body, loop, depth, rewritten);
      continue;
    }
    own.loops |= bit_of(depth);
    std::vector<bool> written(rewritten.size());
    bool is_fenced = false;
    program_.walk(instr.body, [&](Value, const Instr& inner) {
      if (ir::is_memory_write(inner.op)) written[inner.array] = true;
      is_fenced = is_fenced || inner.op == Op::barrier || inner.op == Op::call;
    });
    bool writes_overlapping = false;
    for (std::size_t k = 0; k < written.size(); ++k) {
      written[k] = written[k] || (is_fenced && program_.arrays[k].is_writable());
      writes_overlapping = writes_overlapping || (written[k] && !program_.arrays[k].restricted);
    }
    std::vector<std::uint64_t> inside = rewritten;
    for (std::size_t k = 0; k < written.size(); ++k) {
      if (program_.arrays[k].restricted ? written[k] : writes_overlapping)
        inside[k] |= bit_of(depth);
    }
    visit(instr.body, value, depth + 1, std::move(inside));
  }
}

std::optional<std::int64_t> Dependence::slope(Value value, Value loop, int depth) const {
  constexpr std::int64_t steepest = 1 << 24;
  if (value == loop) return 1;
  if (!changes_in(value, loop)) return 0;
  const Instr& instr = program_[value];
  if (depth == 0 || !is_integer(instr.type) || !ir::is_arithmetic(instr.op)) return std::nullopt;
  const std::optional<std::int64_t> a = slope(instr.args[0], loop, depth - 1);
  if (!a) return a;
  const Instr& other = program_[instr.args.back()];
  if (instr.op == Op::cast) return size_of(instr.type) == size_of(other.type) ? a : std::nullopt;
  std::int64_t result = 0;
  if (instr.op == Op::mul && other.op == Op::constant && other.bits <= steepest) {
    result = *a * static_cast<std::int64_t>(other.bits);
  } else if (instr.op == Op::add || instr.op == Op::sub) {
    const std::optional<std::int64_t> b = slope(instr.args[1], loop, depth - 1);
    if (!b) return b;
    result = instr.op == Op::add ? *a + *b : *a - *b;
  } else {
    return std::nullopt;
  }
  return std::abs(result) <= steepest ? std::optional(result) : std::nullopt;
}

bool is_plain_inner_loop(const ir::Program& program, const Instr& statement) {
  return statement.op == Op::for_ && !statement.is_rare() &&
         !program.any_of(statement.body, [](const Instr& instr) {
           return ir::is_loop(instr.op) || ir::is_jump(instr.op) || instr.op == Op::barrier ||
                  ir::is_subgroup(instr.op);
         });
}

}  // namespace lanewise::detail::passes
