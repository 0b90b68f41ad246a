// The frame of every pass: copies a program into a new one, changing what the pass overrides.
#pragma once

#include <unordered_map>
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

  /// The new program has no variables, even if the pass used some to build it.
  Program run();

 protected:
  /// Emits the replacement for one instruction of the source, and returns its result.
  virtual Value rewrite(Value value, const Instr& instr) { return copy(value, instr); }
  virtual void rewrite_block(const Block& block);
  /// Emits the whole new body.
  virtual void rewrite_body() { rewrite_block(in.body); }

  /// Emits the new form of a function. That happens at its first call, so an unused one goes.
  virtual Value rewrite_function(Value function);
  Value function_for(Value function);

  /// Calls `rewrite`, and remembers the result.
  void visit(Value value);
  /// Emits `instr` with new operands, and rewrites its blocks.
  Value copy(Value value, const Instr& instr);
  /// `instr` with new operands and empty blocks, not yet emitted.
  Instr translated(const Instr& instr);
  /// Emits `statement` as what the `argument`s and `result`s of `value` are to read.
  Expr emit_for(Value value, Instr statement);
  /// Rewrites a block into the open one, and gives what it would have yielded.
  Block splice(const Block& block);
  /// Makes the `argument`s or the `result`s of a statement that is not copied stand for `values`.
  void replace_arguments(Value owner, Block values) { arguments_[owner] = std::move(values); }
  Value replace_results(Value owner, Block values);
  /// The new values for what an instruction passes to a block.
  Block passed_by(const Instr& instr) const;
  /// The new value for an operand of a source instruction.
  Expr arg(const Instr& instr, int position) { return out.at(new_value[instr.args[position]]); }

  const Program& in;
  ir::Builder out;
  std::vector<Value> new_value;

 private:
  std::unordered_map<Value, Value> new_owner_;
  std::unordered_map<Value, Block> arguments_, results_;
};

/// Variables for values that are given in several places, such as a statement's results.
class Held {
 public:
  Held(ir::Builder& builder, const std::vector<DType>& types);
  /// It does nothing where that cannot be reached.
  void set(const Block& values) const;
  Block get() const;

 private:
  ir::Builder& out_;
  Block variables_;
};

/// Replaces single instructions. `expand(builder, instr)` gets each one that has no blocks, with
/// new operands. It emits a replacement and returns its result, or returns `ir::no_value` having
/// emitted nothing to keep the instruction.
template <class Expand>
Program expand_each(const Program& program, const Expand& expand) {
  struct Expander : Rewriter {
    Expander(const Program& source, const Expand& function) : Rewriter(source), expand(function) {}
    Value rewrite(Value value, const Instr& instr) override {
      if (ir::has(instr.op, ir::trait::nests)) return copy(value, instr);
      Instr updated = translated(instr);
      const Value result = expand(out, updated);
      return result != ir::no_value ? result : out.emit(std::move(updated)).value;
    }
    const Expand& expand;
  };
  return Expander(program, expand).run();
}

}  // namespace lanewise::detail::passes
