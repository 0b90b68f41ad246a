#include "runtime/launch/library_call.hpp"

#include "core/process.hpp"
#include "runtime/launch/kernel_state.hpp"
#include "runtime/streams/interruption.hpp"
#include "runtime/work/transfers.hpp"

namespace lanewise::detail {
namespace {

GenericOptions generic_options(const LibraryOptions& options) {
  static const bool checks_all = environment_integer("LANEWISE_CHECK_LIBRARY", 0) != 0;
  const bool is_checked = checks_all || (!options.fix.empty() && !options.guards_itself);
  return {.name = options.name,
          .group = options.group,
          .bounds = is_checked ? Bounds::report : Bounds::unchecked,
          .as_written = true,
          .fix = options.fix,
          .wide = options.wide};
}

}  // namespace

void launch_unchanged(KernelState& kernel, DeviceState& device, const LaunchCounts& counts,
                      std::span<const Argument> arguments) {
  kernel.launch(device, counts, arguments, clear_view);
}

LibraryLaunch::LibraryLaunch(const LibraryOptions& options, const Shape& counts)
    : options_(generic_options(options)),
      counts_{counts, options.group.rank() != 0},
      may_stop_(options.may_stop),
      call_(options_, counts_) {
  call_.where = {"lanewise", 0};
  call_.guards_itself = options.guards_itself;
  // The library's lines help only someone who looks for a fault of the library's own.
  call_.hides_lines = options_.bounds == Bounds::unchecked || !options.fix.empty();
}

void LibraryLaunch::run(KernelState& kernel, decltype(launch_unchanged)& launch) const {
  DeviceState& device = *device_of(counts_, call_.arguments());
  if (may_stop_ && device.backend->runs_on_host) check_interruption();
  launch(kernel, device, counts_, call_.arguments());
}

void clear_view(const ArrayRef& target) {
  if (target.layout.is_contiguous()) return clear_array(target);
  const auto body = [](const AnyLanes& lanes, const AnyArray& to) {
    const std::vector<Value> position = lanes.position();
    for (int field = 0; field < to.field_count(); ++field) to.field(field)[position] = false;
  };
  launch_library_unchanged({"clear"}, target.layout.shape, body, as_inout(target));
}

void copy_view(const ArrayRef& target, const ArrayRef& source) {
  if (target.layout.is_contiguous() && source.layout.is_contiguous())
    return copy_array(target, source);
  const auto body = [](const AnyLanes& lanes, const AnyArray& to, const AnyArray& from) {
    const std::vector<Value> position = lanes.position();
    for (int field = 0; field < to.field_count(); ++field)
      to.field(field)[position] = Value(from.field(field)[position]);
  };
  launch_library_unchanged({"copy"}, target.layout.shape, body, as_inout(target), as_in(source));
}

}  // namespace lanewise::detail
