// How the host calls a generated kernel.
#pragma once

#include <cstddef>
#include <cstdint>

#include "lanewise/core/number.hpp"
#include "lanewise/core/shape.hpp"

namespace lanewise::detail::llvm_ir {

/// The part of a launch that one call runs. It is not empty.
struct Box {
  std::int64_t begin[max_rank];  // In groups if the kernel is grouped; else in lanes.
  std::int64_t end[max_rank];
  std::int64_t lanes[max_rank];  // Of the whole launch.
  std::int64_t group[max_rank];
};

/// `scratch` is aligned to 64 bytes, and belongs to the calling thread.
using KernelFunction = void(std::byte* const* bindings, const Bits* uniforms, const Box* box,
                            std::byte* scratch);
inline constexpr const char* function_symbol = "lanewise_kernel";

/// What the host needs to divide a launch. The module holds it as a constant.
struct LaunchInfo {
  std::int64_t rank = 1;     // A kernel that never asks where it is has all its lanes on one axis.
  std::int64_t lanes = 1;    // In a vector.
  std::int64_t grouped = 0;  // Whether it runs whole groups.
  std::int64_t size = 0;     // Its operations, each counted once.
  std::int64_t loops = 0;    // Whether `size` says little about its time.
  std::int64_t strided = 0;  // Whether a row of lanes walks down a column of some array.
  std::int64_t scratch_bytes = 0;

  /// Adds to the scratch memory, and returns the offset.
  std::int64_t reserve(std::int64_t bytes) {
    const std::int64_t alignment = bytes < 64 ? 8 : 64;
    const std::int64_t offset = (scratch_bytes + alignment - 1) / alignment * alignment;
    scratch_bytes = offset + bytes;
    return offset;
  }
};
inline constexpr const char* launch_info_symbol = "lanewise_launch_info";

}  // namespace lanewise::detail::llvm_ir
