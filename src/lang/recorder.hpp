// The state behind the kernel language: which builder this thread's `Var`s append to.
#pragma once

#include <exception>
#include <memory_resource>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "core/float_mode.hpp"
#include "ir/builder.hpp"
#include "lanewise/lang/handle.hpp"
#include "lang/functions.hpp"
#include "lang/lost_statements.hpp"

namespace lanewise::detail {

/// While it lives, kernel code on this thread is appended to `builder`.
class LANEWISE_EXPORT Recorder {
 public:
  explicit Recorder(ir::Builder& target);
  ~Recorder();
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  /// Throws `CompileError` outside a kernel.
  static Recorder& current();
  static bool is_active();

  /// The type of a float that has no float operand to follow: float64 if a parameter holds that.
  DType default_float();

  /// A new variable that holds `value`.
  Handle hold(ir::Value value);
  /// The variable behind a handle. Throws if it belongs elsewhere, or its scope has ended.
  ir::Value variable(Handle handle);
  ir::Expr read(Handle handle) { return builder.get(variable(handle)); }
  /// The operand's value as `type`. Throws if it is a host integer that does not fit.
  ir::Expr read(const Operand& operand, DType type);
  /// Refuses a host number that `type` makes zero or infinite: that would spoil any product.
  void require_usable_factor(const Operand& factor, DType type);

  /// The same for arrays.
  ArrayHandle hold_array(int array);
  int array(ArrayHandle handle);

  void open(ir::Value owner, bool else_body = false);
  void close();
  /// Makes `variable` belong to the innermost open block.
  void adopt(ir::Value variable);
  /// Takes out of the open block all that was recorded since it had this many instructions.
  ir::Block take_since(std::size_t instructions);
  /// Opens an arm of `branch` that starts with instructions which were recorded outside it.
  void open_with(ir::Value branch, bool else_body, const ir::Block& moved);
  /// Within the innermost function.
  bool in_loop() const;
  /// Opens a new function, and closes it.
  ir::Value open_function(int arguments);
  void close_function(const std::vector<ir::Value>& results);
  /// Throws unless all that a function uses of its caller's is still there, and it nests no deeper
  /// than blocks may.
  void require_callable(ir::Value function);
  bool in_function() const { return !open_functions_.empty(); }
  /// Whether a variable is this recording's, and was made after there were so many instructions.
  bool is_made_since(Handle handle, std::size_t instructions) const;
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
  /// The nearest that is known to an operation without a place of its own.
  int last_site() const { return static_cast<int>(builder.program().sites.size()) - 1; }
  [[noreturn]] void fail(int site, const std::string& problem, const std::string& fix);
  /// For destructors, which cannot throw: keeps an error for `finish`.
  void fail_later(int site, const std::string& problem, const std::string& fix);
  /// Throws if a block is still open, or a statement would be lost.
  void finish();

  /// What `v[k]` stands for, where only a lane knows `k`.
  struct Choice {
    ir::Value position;
    std::vector<Handle> items;
  };

  ir::Builder& builder;
  LostStatements lost;
  RecordedFunctions functions;
  std::pmr::monotonic_buffer_resource elements;   // See `element_storage`.
  std::unordered_map<ir::Value, Choice> choices;  // By the variable that holds the component.
  /// The elements that were assigned through a named reference: each variable, and its load.
  std::unordered_map<ir::Value, ir::Value> references;

 private:
  struct OpenBlock {
    ir::Value owner;
    int id;
    bool else_body = false;
  };
  /// What a function needs of the place where it is called.
  struct Needs {
    int first_block = 0;  // Its own. Those before it are its caller's.
    int outer_depth = 0;
    int depth = 0;
    std::set<int> blocks = {};  // Those whose variables or arrays it uses.
  };
  void require_open(int block);
  void require_depth(int depth, int site);
  ir::Block& block_at(int depth);
  bool has_open_statement(int level) const;
  void require_visible(std::uint32_t recording, const std::vector<int>& homes, std::size_t item);

  DefaultFloatMode mode_;  // What a kernel computes as it is recorded is part of the kernel.
  Recorder* outer_;
  std::uint32_t serial_;
  std::vector<OpenBlock> blocks_;
  std::vector<bool> is_open_;
  std::vector<ir::Value> open_functions_;
  std::unordered_map<ir::Value, Needs> needs_;
  std::vector<int> variable_homes_;  // The block of each variable, from `first_value_` on.
  std::vector<int> array_homes_;
  std::size_t first_value_;
  std::exception_ptr pending_;
  std::optional<DType> default_float_;
};

}  // namespace lanewise::detail
