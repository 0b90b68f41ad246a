// Launches a kernel that is written once for all types, ranks and settings.
#pragma once

#include "lanewise/compute/kernel.hpp"
#include "lanewise/runtime/generic_call.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {

/// The size of a launch, which knows where it was written.
struct LocatedSize {
  template <class Size>
    requires std::is_convertible_v<Size, LaunchSize>
  LocatedSize(const Size& given, Location place = Location::here()) : size(given), where(place) {}
  LocatedSize(std::initializer_list<Extent> lanes, Location place = Location::here())
      : size(lanes), where(place) {}

  LaunchSize size;
  Location where;
};

}  // namespace detail

/// Launches the kernel that `body(lanes, arguments...)` records, where `lanes` is an `AnyLanes`.
///
///   An argument                           What `body` gets
///   `as_in(x)`, `as_out`, `as_inout`      An `AnyArray`
///   A host number                         A `Value` of its type
///   `fixed(setting)`                      The setting itself
///
/// `body` may not capture, and must read no global that changes. It is called only for a new
/// combination of options, settings, and types and ranks of arguments.
template <class Body, class... Args>
void launch_generic(const GenericOptions& options, const detail::LocatedSize& size, Body body,
                    const Args&... args) {
  detail::GenericCall call(options, size.size.counts());
  call.where = size.where;
  const Kernel kernel(call.find_kernel(body, args...));
  kernel.launch_with(size.size, call.arguments());
}

}  // namespace lanewise
LANEWISE_EXPORT_END
