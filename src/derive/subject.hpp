// A kernel in the form that the derivatives start from.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/builder.hpp"

namespace lanewise::detail::derive {

using ir::Block;
using ir::Expr;
using ir::Instr;
using ir::no_value;
using ir::Program;
using ir::Value;

/// Its program has no functions, is simplified, and is numbered in the order of its text. All its
/// accesses are checked ones. Derivatives pass only through the sums among the reductions and scans
/// of its groups, subgroups and tiles, and through shuffles.
struct Subject {
  /// `homes` has one for each parameter, or is empty if none overlap.
  Subject(const Program& canonical, std::vector<int> homes);

  bool is_aliased(int array) const;
  /// Throws `NotDifferentiable`.
  [[noreturn]] void refuse(int site, const std::string& problem, const std::string& fix) const;

  Program program;
  /// For each array, the first of those that share memory with it while one of them is written.
  std::vector<int> homes;
};

/// Leaves each loop at most one jump: an `if_` that holds only a `break_`, just before the `yield`,
/// with the same values.
Program remove_jumps(const Program& program);
/// That `if_`, or `no_value`.
Value exit_of(const Program& program, Value loop);
/// The iterations of a `for_` whose range is constant, if it does not leave early.
std::optional<std::int64_t> constant_trips(const Program& program, Value loop);

/// The type of an element's floats, if it has some and they all have one type.
std::optional<DType> float_type_of(const ElementType& element);

}  // namespace lanewise::detail::derive
