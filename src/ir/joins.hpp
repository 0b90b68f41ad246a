// Follows values into and out of blocks.
#pragma once

#include <span>
#include <vector>

#include "ir/program.hpp"

namespace lanewise::detail::ir {

/// A place where values from several paths meet: one result of an `if_`, one part of a loop's
/// state, or one argument or result of a function.
struct Join {
  Value owner = no_value;
  DType type = bool_;
  std::vector<Value> sources = {};  // In the order of the text, so a loop's first value is first.
  Value argument = no_value;        // The instructions that read it. A function's result has one
  Value result = no_value;          // for each call, and this is the last.
};

/// Joins are numbered after the instructions, so that an analysis can keep both in one vector.
class Joins {
 public:
  explicit Joins(const Program& program);

  /// How many instructions and joins there are.
  std::size_t size() const { return program_.instrs.size() + joins_.size(); }
  bool is_join(Value node) const { return node >= program_.instrs.size(); }
  const Join& operator[](Value join) const { return joins_[join - program_.instrs.size()]; }

  /// The first of an owner's joins. A function's arguments come before its results.
  Value first_of(Value owner) const { return first_[owner]; }
  /// The join that an `argument` or a `result` reads.
  Value read_by(Value reader) const { return first_[reader]; }
  /// The join that an instruction's first passed operand goes to. The others go to the next ones.
  Value fed_by(Value passer) const { return first_[passer]; }
  /// The statement that a `yield`, a `break_` or a `continue_` leaves or repeats.
  Value target_of(Value passer) const { return target_[passer]; }

  /// What a value or a join is computed from.
  std::span<const Value> inputs(Value node) const;

 private:
  void survey(const Block& block, Value parent, Value loop);
  Join& at(Value join) { return joins_[join - program_.instrs.size()]; }

  const Program& program_;
  std::vector<Join> joins_;
  std::vector<Value> first_;
  std::vector<Value> target_;
};

}  // namespace lanewise::detail::ir
