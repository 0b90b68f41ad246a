// What both ways of expanding tiles share. The group's threads all run the kernel's scalar code and
// its control flow, and one of them makes its writes.
#pragma once

#include "passes/passes.hpp"
#include "passes/tiles/sides.hpp"

namespace lanewise::detail::passes {

class Expander : public Rewriter {
 protected:
  Expander(const TileSides& its_sides, const Context& its_context, int its_threads);

  /// A tile that goes to a join.
  struct Handover {
    Value join, source;
  };

  /// For an instruction that makes, reads or takes a tile. Gives its result if that is no tile.
  virtual Value expand(Value value, const Instr& instr) = 0;
  /// Makes room for a join that holds a tile, before its statement.
  virtual void declare(Value join) = 0;
  /// They happen at once. `passer` is a loop, a jump or a `yield`.
  virtual void hand_over(Value passer, const std::vector<Handover>& tiles) = 0;
  /// What the first thread has.
  virtual Expr share(Expr value) = 0;

  /// Emits an `if_` or a loop, once it has been handed its state.
  virtual void expand_statement(Value value, const Instr& instr);
  virtual void expand_block(Value owner, const Block& block);
  virtual Value expand_scalar(Value value, const Instr& instr);

  /// Which element of a `Local` array an access names.
  Expr slot_of(const Instr& access);
  int add_array(Role role, DType type, std::int64_t size);
  Expr number(int value) { return out.constant(int32, value); }

  void rewrite_body() override;

  const TileSides& sides;
  const ir::Joins& joins = sides.joins;
  const Context& context;
  const int threads;
  const std::vector<int> uses = in.count_uses();
  Expr thread;  // Its position in the group.

 private:
  Value rewrite(Value value, const Instr& instr) final;
  void pass_on(Value value, const Instr& instr);

  std::vector<Value> variables_;  // Of the joins that hold no tile.
};

/// For processors and the interpreter, and for GPUs.
Program expand_in_memory(const TileSides& sides, const Context& context);
Program expand_in_registers(const TileSides& sides, const Context& context);

}  // namespace lanewise::detail::passes
