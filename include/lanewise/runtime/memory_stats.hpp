// How much memory the library holds on one device.
#pragma once

#include <cstdint>

#include "lanewise/core/export.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// What the library holds, in bytes, after rounding each allocation up to its size class.
struct MemoryStats {
  std::uint64_t in_use = 0;  ///< Held by buffers.
  std::uint64_t peak = 0;    ///< The most that `in_use` has been.
  std::uint64_t cached = 0;  ///< Freed, and kept for reuse.
  std::uint64_t pinned = 0;  ///< Pinned host memory, in use or cached.
};

}  // namespace lanewise
LANEWISE_EXPORT_END
