// Places a launch's lanes in vectors, and writes the loops that visit them.
#pragma once

#include <functional>
#include <vector>

#include "codegen/llvm/arithmetic.hpp"
#include "codegen/llvm/machine.hpp"

namespace lanewise::detail::llvm_ir {

/// Which lanes share a vector.
struct Packing {
  Packing(const ir::Program& program, const Machine& machine);

  int rank;
  Shape group;   // With `rank` axes; empty if the library chooses it at each launch.
  bool grouped;  // Whether the kernel can tell which lanes form a group.
  bool rows;   // Whether vectors stay within a row. If not, they follow a group's row-major order.
  bool whole;  // Whether every group is whole.
  int lanes;

  /// In a stated group.
  std::int64_t vectors() const;
};

/// Where the lanes of one vector are.
struct Position {
  std::vector<Reg> origin;   // For each axis, an int64; plus `local`, it is the index.
  std::vector<Lanes> local;  // int32.
  std::vector<Reg> group;
  Reg vector;  // Its number within the group.
  Reg mask;    // The lanes that exist; never none.

  /// The value of one of the IR's position operations.
  Lanes query(Writer& out, const ir::Instr& instr) const;
};

using VisitVector = std::function<void(const Position&)>;

/// Visits the vectors of the box of an ungrouped kernel. With `peel`, `visit` is called twice: for
/// full vectors, which need no mask, and for the end of a row.
void visit_rows(Writer& out, const Packing& packing, bool peel, const VisitVector& visit);

/// Visits the groups of the box.
void visit_groups(Writer& out, const Packing& packing, const VisitVector& visit);
/// Visits the vectors of a group that `visit_groups` gave.
void visit_vectors(Writer& out, const Packing& packing, Position position,
                   const VisitVector& visit);

}  // namespace lanewise::detail::llvm_ir
