#include "backends/cuda/driver.hpp"

#include "core/report.hpp"

namespace lanewise::detail::cuda {
namespace {

constexpr Status launch_out_of_resources = 701;

}  // namespace

std::string Driver::describe(Status status) const {
  const char* name = nullptr;
  return error_name(status, &name) == success ? name : fmt::format("error {}", status);
}

void Driver::fail(Status status, const char* action) const {
  const std::string problem =
      fmt::format("the GPU's driver could not {}: {}.", action, describe(status));
  if (status == out_of_memory)
    throw OutOfMemory(problem, "free some buffers, and call release_cached_memory().");
  if (status == launch_out_of_resources) {
    throw Unsupported(problem, "use a smaller group, or fewer variables in each of its lanes.");
  }
  // The others from 700 on come from running code, and ruin the context.
  if (status >= 700 && status < 800) {
    throw DeviceError(
        problem + " The device is lost.",
        "restart the process, and look for a bad access in unchecked or foreign code.");
  }
  throw DeviceError(problem, "check that the GPU works, and that its driver is up to date.");
}

Identity::Identity(const Driver& driver, int ordinal) : driver_(driver) {
  driver.check(driver.device_get(&device, ordinal), "find a device");
  driver.check(driver.device_name(name, sizeof name - 1, device), "name a device");
  driver.check(driver.device_memory(&memory_bytes, device), "describe a device");
}

int Identity::ask(int attribute) const {
  int value = 0;
  driver_.check(driver_.device_attribute(&value, attribute, device), "describe a device");
  return value;
}

const Driver& cuda_driver() {
  static const Driver& loaded = *[] {
    auto* driver = new Driver;
    Library library("LANEWISE_CUDA_DRIVER", {"libcuda.so.1"});
#define LANEWISE_DRIVER_LOAD(member, symbol, parameters) library.require(driver->member, #symbol);
#define LANEWISE_CAPTURE_LOAD(member, cuda, hip, parameters) library.require(driver->member, #cuda);
    LANEWISE_CAPTURE_FUNCTIONS(LANEWISE_CAPTURE_LOAD)
#undef LANEWISE_CAPTURE_LOAD
    LANEWISE_DRIVER_FUNCTIONS(LANEWISE_DRIVER_LOAD)
#undef LANEWISE_DRIVER_LOAD
    driver->encode_tile_map =
        reinterpret_cast<decltype(driver->encode_tile_map)>(library.find("cuTensorMapEncodeTiled"));
    driver->pointer_attribute = reinterpret_cast<decltype(driver->pointer_attribute)>(
        library.find("cuPointerGetAttribute"));
#define LANEWISE_LOOP_FIND(member, symbol, parameters) \
  driver->member = reinterpret_cast<decltype(driver->member)>(library.find(#symbol));
    LANEWISE_LOOP_FUNCTIONS(LANEWISE_LOOP_FIND)
#undef LANEWISE_LOOP_FIND
    driver->error = library.error();
    return driver;
  }();
  return loaded;
}

}  // namespace lanewise::detail::cuda
