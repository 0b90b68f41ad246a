// What the scheduler knows about a device, and what it takes work to cost there.
#pragma once

#include "passes/target.hpp"
#include "tensor/graph/operation.hpp"

namespace lanewise::detail::tensor {

/// A kernel with fewer elements than this takes no longer than its launch. It is kept general, so
/// that one serves many sizes.
inline constexpr std::int64_t small_kernel = 1 << 15;

struct Machine {
  bool is_gpu() const { return target.placement == Placement::hardware; }
  /// In one kernel. WebGPU promises only 8 bindings.
  int most_arrays() const { return target.binds_allocations ? 8 : 32; }
  /// In the units of `work_of`.
  double launch_work() const { return is_gpu() ? 1.5e8 : 2e5; }
  /// Whether a piece of a join is computed everywhere, beside others of that total length. Without
  /// a branch, a GPU's neighbouring lanes can share their loads. A processor's masks cost less than
  /// the clamps that this needs.
  bool needs_no_branch(std::int64_t length, std::int64_t others) const {
    return is_gpu() && length >= 7 * others;
  }
  /// The time that a function takes to compile, where an addition takes 1.
  double code_of(Function function, DType type) const;
  /// The share of the usual limits on code that a kernel gets.
  double code_share(double elements) const {
    return elements < small_kernel                   ? small_share
           : elements < 1 << 22 && small_share < 0.5 ? 0.5
                                                     : 1;
  }

  Target target;
  int group_lanes = 1024;
  std::int64_t shared_bytes = 48 << 10;
  /// Whether a vendor's library multiplies matrices of floats.
  bool has_library = false;
  /// It is least for a long graph. See `schedule`.
  double small_share = 1;
};

Machine machine_of(const DeviceState& device);

/// Work counts instructions. GPUs and processors alike do about this many while a byte moves.
inline constexpr double work_of_a_byte = 7;
inline constexpr double work_of_a_load = 4;
double work_of(Function function, DType type);
/// For one element.
inline double work_of(const MethodTraits& method) {
  return method.plain ? method.parts : 2 * method.parts;
}

}  // namespace lanewise::detail::tensor
