#include "backends/hip/functions.hpp"

#include <fmt/core.h>

#include "core/process.hpp"

namespace lanewise::detail::hip {
namespace {

using cuda::Handle;
using cuda::Status;

/// Generated code needs none of HIP's header, and parsing it takes most of the time. The hiprtc of
/// ROCm 6.0 to 6.2 does not know this option, and AMD's source says that a later one may drop it.
constexpr const char* no_header = "--hiprtc-no-builtin-header";

Extras extras;  // Filled once, by `driver`.

/// ROCm 6 is the first whose compiler rounds a square root correctly without its device library.
std::vector<std::string> candidates_for(const char* library) {
  std::vector<std::string> candidates;
  for (const int major : {7, 6}) {
    const std::string soname = fmt::format("lib{}.so.{}", library, major);
    candidates.push_back(soname);
    for (const std::string& root : {environment("ROCM_PATH"), std::string("/opt/rocm")}) {
      if (!root.empty()) candidates.push_back(fmt::format("{}/lib/{}", root, soname));
    }
  }
  return candidates;
}

/// HIP has a current device where CUDA has a current context. Its number, plus 1, is the handle.
Handle context_of(int device) {
  return reinterpret_cast<Handle>(static_cast<std::intptr_t>(device) + 1);
}

void adapt(cuda::Driver& table) {
  table.error_name = [](Status status, const char** name) {
    *name = extras.error_name(status);
    return cuda::success;
  };
  table.context_retain = [](Handle* context, int device) {
    *context = context_of(device);
    return cuda::success;
  };
  table.context_get = [](Handle* context) {
    int device = -1;
    const Status status = extras.device_current(&device);
    *context = context_of(device);
    return status;
  };
  table.context_set = [](Handle context) {
    return extras.device_select(static_cast<int>(reinterpret_cast<std::intptr_t>(context) - 1));
  };
  table.copy = [](cuda::Address target, cuda::Address source, std::size_t bytes, Handle stream) {
    return extras.copy(target, source, bytes, copy_any_direction, stream);
  };
  // A kernel may use all of the shared memory without asking.
  table.function_set = [](Handle, int, int) { return cuda::success; };
}

}  // namespace

#define LANEWISE_HIP_LOAD(member, symbol) library.require(table.member, #symbol);

const cuda::Driver& driver() {
  static const cuda::Driver& loaded = *[] {
    auto& table = *new cuda::Driver;
    Library library("LANEWISE_HIP_DRIVER", candidates_for("amdhip64"));
    LANEWISE_HIP_FUNCTIONS(LANEWISE_HIP_LOAD)
#define LANEWISE_HIP_LOAD_EXTRA(member, symbol) library.require(extras.member, #symbol);
    LANEWISE_HIP_EXTRAS(LANEWISE_HIP_LOAD_EXTRA)
#undef LANEWISE_HIP_LOAD_EXTRA
#define LANEWISE_CAPTURE_LOAD(member, cuda, hip, parameters) LANEWISE_HIP_LOAD(member, hip)
    LANEWISE_CAPTURE_FUNCTIONS(LANEWISE_CAPTURE_LOAD)
#undef LANEWISE_CAPTURE_LOAD
    library.require(extras.properties, "hipGetDevicePropertiesR0600");
    adapt(table);
    table.error = library.error();
    return &table;
  }();
  return loaded;
}

// Only `hipDeviceProp_t` holds the name, and its layout changes between releases. So this looks for
// the name after the first member, which is the device's own.
std::string architecture_of(int device) {
  constexpr std::size_t name_bytes = 256;
  alignas(16) char properties[16 << 10] = {};
  driver().check(extras.properties(properties, device), "describe a device");
  const std::size_t start =
      std::string_view(properties, sizeof properties - 1).find("gfx", name_bytes);
  return start == std::string_view::npos ? "" : properties + start;
}

cuda::Compiler load_hiprtc() {
  cuda::Compiler table;
  Library library("LANEWISE_HIPRTC", candidates_for("hiprtc"));
  LANEWISE_HIPRTC_FUNCTIONS(LANEWISE_HIP_LOAD)
  table.error = library.error();
  table.dispensable_option = no_header;
  if (library.ok()) table.version(&table.major, &table.minor);
  return table;
}

#undef LANEWISE_HIP_LOAD

std::vector<std::string> hiprtc_options(const std::string& architecture) {
  return {"--offload-arch=" + architecture,
          "-O3",
          "-std=c++17",
          "-w",
          "-ffp-contract=off",
          "-fno-gpu-flush-denormals-to-zero",
          "-fhip-fp32-correctly-rounded-divide-sqrt",
          no_header};
}

}  // namespace lanewise::detail::hip
