// The frame of every pass: copies a program into a new one, changing what the pass overrides.
#pragma once

#include <vector>

#include "ir/builder.hpp"

namespace lanewise::detail::passes {

using ir::Block;
using ir::Expr;
using ir::Instr;
using ir::Program;
using ir::Value;

class Rewriter {
 public:
  explicit Rewriter(const Program& source);
  virtual ~Rewriter() = default;
  Rewriter(const Rewriter&) = delete;
  Rewriter& operator=(const Rewriter&) = delete;

  Program run();

 protected:
  /// Emits the replacement for one instruction of the source, and returns its result.
  virtual Value rewrite(Value value, const Instr& instr) { return copy(value, instr); }
  virtual void rewrite_block(const Block& block);
  /// Emits the whole new body.
  virtual void rewrite_body() { rewrite_block(in.body); }

  /// Calls `rewrite`, and remembers the result.
  void visit(Value value);
  /// Emits `instr` with new operands, and rewrites its blocks.
  Value copy(Value value, const Instr& instr);
  /// `instr` with new operands and empty blocks, not yet emitted.
  Instr translated(const Instr& instr) const;
  /// The new value for an operand of a source instruction.
  Expr arg(const Instr& instr, int position) { return out.at(new_value[instr.args[position]]); }

  const Program& in;
  ir::Builder out;
  std::vector<Value> new_value;
};

/// Replaces single instructions. `expand(builder, instr)` gets each one that has no blocks, with
/// new operands. It emits a replacement and returns its result, or returns `ir::no_value` having
/// emitted nothing to keep the instruction.
template <class Expand>
Program expand_each(const Program& program, const Expand& expand) {
  struct Expander : Rewriter {
    Expander(const Program& source, const Expand& function) : Rewriter(source), expand(function) {}
    Value rewrite(Value value, const Instr& instr) override {
      if (instr.op == Op::if_ || ir::is_loop(instr.op)) return copy(value, instr);
      Instr updated = translated(instr);
      const Value result = expand(out, updated);
      return result != ir::no_value ? result : out.emit(std::move(updated)).value;
    }
    const Expand& expand;
  };
  return Expander(program, expand).run();
}

}  // namespace lanewise::detail::passes
