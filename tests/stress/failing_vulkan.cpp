// Stands between wgpu-native and Vulkan's loader, whose soname it has. It reports a lost device
// from the functions whose names start with the value of FAILING_VULKAN_CALLS.
#include <dlfcn.h>

#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace {

using Find = void*(void* owner, const char* name);
/// None of those that are replaced has more than four words of arguments.
using Word = std::uintptr_t;
using Call = int(Word, Word, Word, Word);

constexpr int device_lost = -4;
constexpr std::string_view replaced[] = {"vkQueueSubmit", "vkGetSemaphoreCounterValue",
                                         "vkGetSemaphoreCounterValueKHR", "vkGetFenceStatus"};
Call* real_calls[std::size(replaced)];
Find* real_find_for_device;

template <int Which>
int call(Word a, Word b, Word c, Word d) {
  const char* failing = std::getenv("FAILING_VULKAN_CALLS");
  const bool fails = failing != nullptr && replaced[Which].starts_with(failing);
  return fails ? device_lost : real_calls[Which](a, b, c, d);
}

void* find_for_device(void* device, const char* name) {
  constexpr Call* replacements[] = {call<0>, call<1>, call<2>, call<3>};
  void* const real = real_find_for_device(device, name);
  for (std::size_t k = 0; k < std::size(replaced) && real != nullptr; ++k) {
    if (name != replaced[k]) continue;
    real_calls[k] = reinterpret_cast<Call*>(real);
    return reinterpret_cast<void*>(replacements[k]);
  }
  return real;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): Vulkan's name.
extern "C" void* vkGetInstanceProcAddr(void* instance, const char* name) {
  static const auto real = reinterpret_cast<Find*>(
      dlsym(dlopen(std::getenv("FAILING_VULKAN_LOADER"), RTLD_LAZY), "vkGetInstanceProcAddr"));
  void* const found = real(instance, name);
  if (name != std::string_view("vkGetDeviceProcAddr") || found == nullptr) return found;
  real_find_for_device = reinterpret_cast<Find*>(found);
  return reinterpret_cast<void*>(find_for_device);
}
