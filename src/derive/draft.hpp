// The arrays of a derivative while it is being built, and what its launch must pass for each.
#pragma once

#include <map>

#include "derive/subject.hpp"
#include "ir/tiles.hpp"

namespace lanewise::detail::derive {

/// What one parameter of a derivative stands for.
struct Slot {
  enum class Kind : std::uint8_t {
    argument,    // The kernel's parameter `item`. An adjoint gets it as it was before the launch.
    size,        // Its size on `axis`.
    origin,      // Where its window starts on `axis`, if it has one.
    change,      // Its derivative, as scalars: an element's floats lie along one more axis.
    copy,        // A copy of it from before the launch, on which the adjoint repeats the stores.
    claims,      // Zeros, one for each of its tiles whose sides have the code `axis`.
    log,         // Room for the log `item`, with a row for each entry and a column for each lane.
    capacity,    // The most iterations of the logged loop `item`, or of a part of a sum.
    trips,       // Zeros, in which each logged loop's most iterations are found.
    first_lane,  // Where a part of the launch starts on axis 0.
    lanes,       // The size of the whole launch on `axis`.
  };

  Kind kind;
  int item = 0;
  int axis = 0;
};

struct Derivative {
  Program program;  // Canonical.
  std::vector<Slot> slots;
};

class Draft {
 public:
  /// The builder starts with the subject's arrays.
  explicit Draft(ir::Builder& builder);

  int add_parameter(Slot slot, Role role, const ElementType& element, int rank);
  /// A value from the host.
  Expr ask(Slot slot, DType type = int32);
  /// Adds and declares a `Local` array of one axis, which is not cleared.
  int declare_local(DType type, std::int64_t size);

  /// Adds the array for a parameter's derivative, which holds `type`.
  int add_change(int parameter, Role role, DType type);
  /// Declares the one for a field of a shared or local array, which starts as zeros.
  void declare_change(int array, int field);
  /// The array that mirrors an access, and the indices there. `access` has the builder's values.
  std::pair<int, Block> mirror(const Instr& access);

  /// An access with a site of its own, on the line of `site`. It takes `value` in the array's type.
  /// A `compare_exchange` expects 0.
  Expr load(int array, Block indices, int site, ir::Sides sides = {});
  void store(int array, Block indices, Expr value, int site, ir::Sides sides = {});
  Expr atomic(Atomic kind, int array, Block indices, Expr value, int site, ir::Sides sides = {});
  int site_for(int array, const Block& indices, int site, ir::Sides sides = {});

  ir::Builder& out;
  std::map<int, Slot> slots;  // By array.

 private:
  std::map<std::pair<int, int>, int> changes_;  // By array and field. A parameter has one for all.
};

/// Drops the arrays that a draft's program does not touch, and puts its parameters first.
Derivative finish(Program program, const std::map<int, Slot>& slots);

/// Simplifies a derivative that has just been built, and removes all that has no effect, even
/// loops.
Program tidy(const Program& program);
/// Values from a log or a checkpoint are the same in all the lanes that had the same ones at first.
/// This makes that plain wherever one decides who reaches a barrier or a subgroup operation.
Program restore_convergence(const Program& program);

}  // namespace lanewise::detail::derive
