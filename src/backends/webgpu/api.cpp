#include "backends/webgpu/api.hpp"

#include <utility>

#include "core/report.hpp"

namespace lanewise::detail::webgpu {
namespace {

/// Structs and enumerators change between major versions.
constexpr std::uint32_t major_version = 29;

// Not a string itself, because work is still submitted after a thread's destructors have run.
thread_local std::string* pending_error = nullptr;

}  // namespace

Api::Api() {
  Library library("LANEWISE_WGPU_LIBRARY", {own_directory() + "/lanewise/" LANEWISE_WGPU_NAME,
                                            own_directory() + "/" LANEWISE_WGPU_NAME,
                                            LANEWISE_WGPU_FOUND, LANEWISE_WGPU_NAME});
#define LANEWISE_LOAD(name) library.require(name, "wgpu" #name);
#define LANEWISE_LOAD_RELEASE(name) LANEWISE_LOAD(name##Release)
  LANEWISE_WGPU_FUNCTIONS(LANEWISE_LOAD)
  LANEWISE_WGPU_OBJECTS(LANEWISE_LOAD_RELEASE)
#undef LANEWISE_LOAD_RELEASE
#undef LANEWISE_LOAD
  error = library.error();
  // A build that was not told its version gives 0.
  const std::uint32_t major = library.ok() ? GetVersion() >> 24 : 0;
  if (major != 0 && major != major_version) {
    error = fmt::format("{} is version {}, not {}", library.name(), major, major_version);
  }
}

const Api& api() {
  static const Api& functions = *new Api;
  return functions;
}

std::string text_of(WGPUStringView view) {
  if (view.data == nullptr) return "";
  return view.length == WGPU_STRLEN ? std::string(view.data) : std::string(view.data, view.length);
}

WGPUUncapturedErrorCallbackInfo error_handler() {
  WGPUUncapturedErrorCallbackInfo handler{};
  handler.callback = [](const WGPUDevice*, WGPUErrorType, WGPUStringView message, void*, void*) {
    if (pending_error == nullptr) pending_error = new std::string(text_of(message));
  };
  return handler;
}

std::string take_error() {
  const std::unique_ptr<std::string> error(std::exchange(pending_error, nullptr));
  if (error == nullptr) return "";
  error->erase(error->find_last_not_of(" \n") + 1);
  return error->empty() ? "unknown error" : *error;
}

void check(const char* action) {
  if (pending_error == nullptr) return;
  throw DeviceError(
      fmt::format("WebGPU could not {}: {}", action, take_error()),
      "free some of the device's memory if it is short; otherwise update its driver.");
}

}  // namespace lanewise::detail::webgpu
