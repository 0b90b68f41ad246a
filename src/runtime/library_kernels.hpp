// Launches the kernels that the library writes for itself. They are generic kernels like any
// user's, with arithmetic as it is written. They are unchecked unless `LANEWISE_CHECK_LIBRARY=1`.
#pragma once

#include "lanewise/runtime/generic_call.hpp"

namespace lanewise::detail {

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
  void run(KernelState& kernel) const;

 private:
  GenericOptions options_;
  LaunchCounts counts_;
  bool may_stop_;
  GenericCall call_;
};

/// As `lw::launch_generic`. At least one argument is an array.
template <class Body, class... Args>
void launch_library(const LibraryOptions& options, const Shape& counts, Body body,
                    const Args&... args) {
  LibraryLaunch launch(options, counts);
  launch.run(*launch.call().find_kernel(body, args...));
}

}  // namespace lanewise::detail
