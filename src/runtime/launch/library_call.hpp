// The kernels that the library writes for itself, and launches that a reproducible scope leaves
// unchanged. The kernels are generic ones like any user's, with arithmetic as it is written. They
// are unchecked unless `LANEWISE_CHECK_LIBRARY=1`.
#pragma once

#include "lanewise/runtime/generic_call.hpp"

namespace lanewise::detail {

/// Runs the kernel as it is, even in a reproducible scope.
void launch_unchanged(KernelState& kernel, DeviceState& device, const LaunchCounts& counts,
                      std::span<const Argument> arguments);

struct LibraryOptions {
  std::string_view name;
  /// With a group, a launch counts groups; otherwise lanes.
  Shape group = {};
  /// Makes an access out of range a fault with this advice. Otherwise there must be none.
  std::string_view fix = {};
  bool wide = false;
  /// Whether an interruption on the host may stop the work before this launch.
  bool may_stop = false;
  /// See `GenericCall`.
  bool guards_itself = false;
};

class LibraryLaunch {
 public:
  LibraryLaunch(const LibraryOptions& options, const Shape& counts);

  GenericCall& call() { return call_; }
  /// `launch` is `launch_kernel` or `launch_unchanged`.
  void run(KernelState& kernel, decltype(launch_unchanged)& launch) const;

 private:
  GenericOptions options_;
  LaunchCounts counts_;
  bool may_stop_;
  GenericCall call_;
};

/// As `launch_library`, for a kernel whose result cannot depend on the order of its lanes.
template <class Body, class... Args>
void launch_library_unchanged(const LibraryOptions& options, const Shape& counts, Body body,
                              const Args&... args) {
  LibraryLaunch launch(options, counts);
  launch.run(*launch.call().find_kernel(body, args...), launch_unchanged);
}

/// As `clear_array` and `copy_array`, for views with any strides. Only those of scalars have gaps.
void clear_view(const ArrayRef& target);
void copy_view(const ArrayRef& target, const ArrayRef& source);

}  // namespace lanewise::detail
