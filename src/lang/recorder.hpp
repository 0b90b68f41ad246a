// The state behind the kernel language: which builder this thread's `Var`s append to.
#pragma once

#include <exception>
#include <vector>

#include "core/float_mode.hpp"
#include "ir/builder.hpp"
#include "lanewise/lang/handle.hpp"

namespace lanewise::detail {

/// While it lives, kernel code on this thread is appended to `builder`.
class Recorder {
 public:
  explicit Recorder(ir::Builder& target);
  ~Recorder();
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  /// Throws `CompileError` outside a kernel.
  static Recorder& current();

  /// A new variable that holds `value`.
  Handle hold(ir::Value value);
  /// The variable behind a handle. Throws if it belongs elsewhere, or its scope has ended.
  ir::Value variable(Handle handle);
  ir::Expr read(Handle handle) { return builder.get(variable(handle)); }
  /// The operand's value as `type`. Throws if it is a host integer that does not fit.
  ir::Expr read(const Operand& operand, DType type);

  /// The same for arrays.
  ArrayHandle hold_array(int array);
  int array(ArrayHandle handle);

  void open(ir::Value owner, bool else_body = false);
  void close();
  /// Makes `variable` belong to the innermost open block.
  void adopt(ir::Value variable);
  bool in_loop() const;
  bool is_innermost(ir::Value owner) const { return blocks_.back().owner == owner; }

  // For front ends that learn a variable's type only after they have recorded its block.

  /// How many blocks are open.
  int depth() const { return static_cast<int>(blocks_.size()) - 1; }
  /// A new variable, just before the open statement that was begun at a lesser `depth`.
  Handle hold_outside(int depth, DType type);
  struct Mark {
    std::size_t instrs, arrays, sites;
    int depth;
  };
  Mark mark() const;
  /// Forgets all that was recorded after a mark, whose block is still open.
  void rewind(const Mark& mark);

  int site(const Location& where) { return builder.add_site({where.file, where.line}); }
  [[noreturn]] void fail(int site, const std::string& problem, const std::string& fix);
  /// For destructors, which cannot throw: keeps an error for `finish`.
  void fail_later(int site, const std::string& problem, const std::string& fix);
  void finish();

  ir::Builder& builder;

 private:
  struct OpenBlock {
    ir::Value owner;
    int id;
    bool else_body = false;
  };
  ir::Block& block_at(int depth);
  void require_visible(std::uint32_t recording, const std::vector<int>& homes, std::size_t item);

  DefaultFloatMode mode_;  // What a kernel computes as it is recorded is part of the kernel.
  Recorder* outer_;
  std::uint32_t serial_;
  std::vector<OpenBlock> blocks_;
  std::vector<bool> is_open_;
  std::vector<int> variable_homes_;  // The block of each variable, from `first_value_` on.
  std::vector<int> array_homes_;
  std::size_t first_value_;
  std::exception_ptr pending_;
};

}  // namespace lanewise::detail
