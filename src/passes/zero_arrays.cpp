#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

class Zeroer : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Value rewrite(Value value, const Instr& instr) override {
    if (instr.op != Op::declare) return copy(value, instr);
    const ir::Array& array = in.arrays[instr.array];
    if (!array.zeroed) return ir::no_value;
    const Expr size = out.constant(int32, array.shape.size());
    const auto clear = [&](Expr offset) {
      for (int field = 0; field < std::ssize(array.element.fields); ++field) {
        out.write(instr.array, offset, out.constant(array.element.fields[field].type, 0), field);
      }
    };
    if (array.role == Role::local) {
      out.for_(size.like(0), size, clear);
      return ir::no_value;
    }
    // Inside a loop, other lanes may still be using the last iteration's contents.
    if (&out.current_block() != &out.program().body) out.apply(Op::barrier, {});
    const std::int64_t lanes = in.group.size();
    const Expr lane = out.flat_local_index();
    out.for_(size.like(0), size.like((array.shape.size() + lanes - 1) / lanes), [&](Expr round) {
      const Expr offset = round * lanes + lane;
      out.if_(array.shape.size() % lanes == 0 ? out.boolean(true) : offset < size,
              [&] { clear(offset); });
    });
    return out.apply(Op::barrier, {});
  }
};

}  // namespace

Program zero_arrays(const Program& program) {
  return program.contains(Op::declare) ? Zeroer(program).run() : program;
}

}  // namespace lanewise::detail::passes
