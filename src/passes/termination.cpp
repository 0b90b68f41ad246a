#include "passes/termination.hpp"

#include <algorithm>
#include <set>

#include "core/report.hpp"
#include "passes/interval.hpp"

namespace lanewise::detail::passes {
namespace {

using ir::Block;
using ir::Instr;
using ir::Value;

class LoopReview {
 public:
  LoopReview(const ir::Program& program, const Instr& loop) : program_(program) {
    program.walk(loop.body, [&](Value, const Instr& instr) {
      if (ir::is_memory_write(instr.op) || instr.op == Op::declare) written_.insert(instr.array);
      sees_others_ = sees_others_ || instr.op == Op::barrier || instr.op == Op::atomic;
      calls_ = calls_ || instr.op == Op::call;
    });
    program.walk(loop.body, [&](Value value, const Instr& instr) {
      if (may_change(instr)) changing_.insert(value);
    });
    repeats_ = visit(loop.body, false) || repeats_;
  }

  bool is_endless() const { return repeats_ && !may_end_; }

 private:
  /// Whether it may differ from one iteration to the next.
  bool may_change(const Instr& instr) const {
    if (instr.op == Op::for_ || instr.op == Op::atomic || instr.op == Op::argument ||
        instr.op == Op::result)
      return true;
    if (instr.op == Op::load && is_rewritten(instr.array)) return true;
    return !is_decided_by_types(instr) &&
           std::ranges::any_of(instr.args, [&](Value arg) { return changing_.contains(arg); });
  }

  bool is_rewritten(int array) const {
    const ir::Array& source = program_.arrays[array];
    return calls_ || written_.contains(array) || (sees_others_ && source.role != Role::local) ||
           std::ranges::any_of(written_, [&](int other) {
             return program_.arrays[other].role == Role::inout &&
                    (source.role == Role::in || source.role == Role::inout);
           });
  }

  /// As `k >= 0` is, for an unsigned `k`.
  bool is_decided_by_types(const Instr& instr) const {
    if ((instr.op != Op::lt && instr.op != Op::le) || !is_integer(program_[instr.args[0]].type))
      return false;
    const auto range = [&](int side) {
      const Instr& operand = program_[instr.args[side]];
      return operand.op == Op::constant ? Interval::exactly(operand.type, operand.bits)
                                        : Interval::of_type(operand.type);
    };
    const Interval truth = apply_interval(instr.op, bool_, range(0), range(1));
    return truth.low == truth.high;
  }

  /// Returns whether the end of the block can be reached. `varies` tells whether reaching its start
  /// may depend on the iteration. The jumps of inner loops are their own.
  bool visit(const Block& block, bool varies) {
    for (const Value value : block) {
      const Instr& instr = program_[value];
      if (instr.op == Op::if_) {
        const bool decides = varies || changing_.contains(instr.args[0]);
        const bool passes = visit(instr.body, decides);
        if (!visit(instr.else_body, decides) && !passes) return false;
      } else if (ir::is_jump(instr.op)) {
        repeats_ = repeats_ || instr.op == Op::continue_;
        skips_ = skips_ || (instr.op == Op::continue_ && varies);
        may_end_ = may_end_ || (instr.op != Op::continue_ && (varies || skips_));
        return false;
      }
    }
    return true;
  }

  const ir::Program& program_;
  std::set<Value> changing_;
  std::set<int> written_;
  bool sees_others_ = false;  // Whether other lanes' writes become visible.
  bool calls_ = false;
  bool repeats_ = false;
  bool skips_ = false;  // Whether a `continue` so far depends on the iteration.
  bool may_end_ = false;
};

}  // namespace

void require_termination(const ir::Program& program) {
  program.walk(program.body, [&](Value, const Instr& instr) {
    if (instr.op != Op::loop || !LoopReview(program, instr).is_endless()) return;
    throw CompileError(
        program.describe(instr.site) +
            ": a loop can never end: nothing in it changes its condition.",
        "change what the condition reads, or add a break. In C++, capture by reference, as in "
        "lw::while_([&] { return k < n; }, body).");
  });
}

}  // namespace lanewise::detail::passes
