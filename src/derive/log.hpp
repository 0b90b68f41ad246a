// A backward sweep cannot read memory that the kernel has written since. So an adjoint first runs
// the kernel's stores again, on copies, and logs the loads that the sweep will want. What is left
// is arithmetic, which can be repeated at will.
#pragma once

#include "derive/draft.hpp"
#include "derive/slices.hpp"

namespace lanewise::detail::derive {

/// A value outside all loops is logged in a variable. One inside has an entry for each iteration
/// that the loops around it have room for.
struct LogPlan {
  /// The entries go into `Local` arrays if their number has a known limit, and they fit
  /// `local_bytes`.
  LogPlan(const Slices& slices, std::int64_t local_bytes);

  struct Entry {
    Value value;
    std::vector<int> loops;  // Positions in `LogPlan::loops`, the outermost first.
  };
  struct Part {
    DType type;
    ir::Sides sides;  // Of each entry.
    std::vector<Entry> entries;
  };

  /// How many entries a part has in each lane, given each loop's capacity.
  static double rows_of(const Part& part, std::span<const std::int64_t> capacities);

  Block loops;
  std::vector<Part> parts;
  /// Whether the launch must supply the memory. It may then be made in parts, along axis 0.
  bool is_global = false;
};

class Log {
 public:
  /// Emits what the entries need, at the start of the kernel.
  Log(const Slices& slices, const LogPlan& plan, Draft& draft);

  /// Emits the first run.
  void fill();
  /// `iterations` has one for each loop of the subject that is open.
  Expr read(Value value, const Block& iterations);
  /// Emits an instruction. A position is that in the whole launch.
  Value emit(Instr instr);

 private:
  class FirstRun;
  struct Place {
    int array;
    Expr first;
    const LogPlan::Entry* entry;
    ir::Sides sides;  // Of the access. An element of a `Local` array holds a whole tile.
  };

  Block indices_of(const Place& place, const Block& iterations);
  void write(Value value, Expr content, const Block& iterations);

  const Slices& slices_;
  const LogPlan& plan_;
  Draft& draft_;
  std::vector<Expr> capacities_;
  Expr lane_;
  std::map<Value, Place> places_;
  std::map<Value, Value> variables_;
};

/// A kernel that makes the first run without a log, to find the capacities.
Derivative derive_counter(const Slices& slices, const LogPlan& plan);

/// Makes an adjoint or a counter take windows in place of the parameters that have one, and of
/// their copies.
Program shift_to_windows(const Program& program, std::map<int, Slot>& slots,
                         const std::vector<Usage>& usages);

/// The interface of an adjoint: it only reads the subject's parameters, and reports no fault twice.
ir::Interface adjoint_interface(const Program& subject);

}  // namespace lanewise::detail::derive
