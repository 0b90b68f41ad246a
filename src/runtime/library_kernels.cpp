#include "runtime/library_kernels.hpp"

#include "core/process.hpp"
#include "runtime/interruption.hpp"
#include "runtime/kernel_state.hpp"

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

void LibraryLaunch::run(KernelState& kernel) const {
  DeviceState& device = *device_of(counts_, call_.arguments());
  if (may_stop_ && device.backend->runs_on_host) check_interruption();
  kernel.launch(device, counts_, call_.arguments());
}

}  // namespace lanewise::detail
