// The ways to say how large a launch is.
#pragma once

#include <optional>

#include "lanewise/compute/buffer.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// The size of a launch: a lane count, a shape such as `{rows, columns}`, `Groups` or `Indirect`.
class LaunchSize {
 public:
  template <detail::Integer T>
  LaunchSize(T lanes) : sizes_(lanes) {}
  LaunchSize(std::initializer_list<detail::Extent> lanes) : sizes_(lanes) {}
  LaunchSize(const Shape& lanes) : sizes_(lanes) {}

  // Internal.
  detail::LaunchCounts counts() const {
    return {sizes_, in_groups_, on_device_ ? &*on_device_ : nullptr};
  }

 protected:
  LaunchSize(const Shape& sizes, bool in_groups) : sizes_(sizes), in_groups_(in_groups) {}
  LaunchSize(const detail::ArrayRef& counts, bool in_groups)
      : in_groups_(in_groups), on_device_(counts) {}

 private:
  Shape sizes_;
  bool in_groups_ = false;
  std::optional<detail::ArrayRef> on_device_;
};

/// A number of groups on each axis, for a kernel that states its group size or uses tiles.
struct Groups : LaunchSize {
  Groups(std::initializer_list<detail::Extent> groups) : LaunchSize(Shape(groups), true) {}
  explicit Groups(const Shape& groups) : LaunchSize(groups, true) {}
  /// One count for each axis, read on the device when the launch runs.
  explicit Groups(const Buffer<std::int32_t>& groups) : LaunchSize(groups.array(), true) {}
};

/// Exact lane counts, one for each axis, read on the device when the launch runs.
struct Indirect : LaunchSize {
  explicit Indirect(const Buffer<std::int32_t>& lanes) : LaunchSize(lanes.array(), false) {}
};

}  // namespace lanewise
LANEWISE_EXPORT_END
