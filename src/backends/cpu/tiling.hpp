// Cuts a launch into the boxes that threads take.
#pragma once

#include "codegen/llvm/calling.hpp"
#include "runtime/driver/backend.hpp"

namespace lanewise::detail::cpu {

/// The box of a whole launch.
llvm_ir::Box whole_box(const llvm_ir::LaunchInfo& launch_info, const Geometry& geometry);

class Tiling {
 public:
  /// Cuts `whole` into roughly `wanted` boxes, numbered in row-major order.
  Tiling(const llvm_ir::LaunchInfo& launch_info, const llvm_ir::Box& whole, std::int64_t wanted);

  std::int64_t count() const { return count_; }
  llvm_ir::Box operator[](std::int64_t piece) const;
  /// One box for `piece` and as many of the next as adjoin it, before `stop`. Moves `piece` on.
  llvm_ir::Box take(std::int64_t& piece, std::int64_t stop) const;

 private:
  const llvm_ir::Box& whole_;
  int rank_;
  std::int64_t sizes_[max_rank] = {};
  std::int64_t counts_[max_rank] = {};
  std::int64_t count_ = 1;
};

}  // namespace lanewise::detail::cpu
