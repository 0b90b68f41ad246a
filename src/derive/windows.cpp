// A step of a simulation often reads one row of an array that holds all its steps. Keeping the
// whole array for each would take memory that grows with the square of their number. So an adjoint
// gets only the box that the loads can reach:
//
//   u[t - 1, i]    becomes    window[t - 1 - origin(0), i - origin(1)]
#include "derive/log.hpp"
#include "passes/rewriter.hpp"

namespace lanewise::detail::derive {
namespace {

class Shifter : public passes::Rewriter {
 public:
  Shifter(const Program& source, const std::map<int, Slot>& slots, const std::vector<Usage>& usages)
      : Rewriter(source), usages_(usages) {
    draft.slots = slots;
  }

  Draft draft{out};

 private:
  Value rewrite(Value value, const Instr& instr) override {
    const bool names_array =
        ir::has(instr.op, ir::trait::named) && draft.slots.contains(instr.array);
    if (!names_array) return copy(value, instr);
    const Slot slot = draft.slots.at(instr.array);
    const bool is_old = slot.kind == Slot::Kind::argument || slot.kind == Slot::Kind::copy;
    if (!is_old || !usages_[slot.item].has_window) return copy(value, instr);
    if (instr.op == Op::shape)
      return draft.ask({Slot::Kind::size, slot.item, instr.axis}, instr.type);
    // A store that no load sees may lie outside.
    out.program().bounds = Bounds::quiet;
    Instr access = translated(instr);
    for (int axis = 0; axis < in.arrays[instr.array].rank; ++axis) {
      const Expr index = arg(instr, axis);
      access.args[axis] = index - draft.ask({Slot::Kind::origin, slot.item, axis}, index.type());
    }
    return out.emit(std::move(access));
  }

  const std::vector<Usage>& usages_;
};

}  // namespace

Program shift_to_windows(const Program& program, std::map<int, Slot>& slots,
                         const std::vector<Usage>& usages) {
  Shifter shifter(program, slots, usages);
  Program shifted = shifter.run();
  slots = std::move(shifter.draft.slots);
  return shifted;
}

}  // namespace lanewise::detail::derive
