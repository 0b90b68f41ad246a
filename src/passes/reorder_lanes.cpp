// A kernel that searches around each point is several times faster if neighbouring lanes have
// neighbouring points. Lanes are unordered, so where a launch also takes a permutation that sorts
// those points, as a `PointGrid` has, they are dealt out by that:
//
//   x[index]    becomes    x[order[index]]
//
// The positions are the same ones, so the proofs hold.
#include "passes/reorder_lanes.hpp"

#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

class Reorderer : public Rewriter {
 public:
  Reorderer(const Program& source, const Context& context) : Rewriter(source), context_(context) {}

 private:
  void rewrite_body() override {
    const Expr own = out.query(Op::index, context_.index_type(), 0);
    position_ = out.emit({Op::read, int32, {own, out.boolean(true)}, context_.facts.lane_order});
    rewrite_block(in.body);
  }

  Value rewrite(Value value, const Instr& instr) override {
    return instr.op == Op::index ? out.at(position_).cast(instr.type).value : copy(value, instr);
  }

  const Context& context_;
  Value position_ = ir::no_value;
};

}  // namespace

bool gains_from_order(const Program& program, int points) {
  if (program.is_tuned || program.rank != 1 || program.group.rank() != 0 || program.tiled ||
      !program.contains(Op::loop) || program.arrays[points].rank == 0)
    return false;
  // A function that stays a call cannot see the new position.
  for (const Value function : program.functions()) {
    if (program.any_of(function, [](const Instr& instr) { return instr.op == Op::index; }))
      return false;
  }
  const auto sees_placement = [](const Instr& instr) {
    return (ir::has(instr.op, ir::trait::position) && instr.op != Op::index) ||
           ir::is_subgroup(instr.op);
  };
  return !program.any_of(program.body, sees_placement) &&
         program.any_of(program.body, [&](const Instr& instr) {
           return instr.op == Op::load && instr.array == points &&
                  program[instr.args[0]].op == Op::index;
         });
}

Program reorder_lanes(const Program& program, const Context& context) {
  return context.facts.lane_order < 0 ? program : Reorderer(program, context).run();
}

}  // namespace lanewise::detail::passes
