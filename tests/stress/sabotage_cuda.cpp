#include <algorithm>

#include "backends/cuda/cuda.hpp"
#include "backends/cuda/driver.hpp"
#include "runtime/device/device_state.hpp"
#include "stress/sabotage.hpp"

namespace lanewise::tests {
namespace {

using namespace detail::cuda;

constexpr Status invalid_value = 1;
constexpr Status illegal_address = 700;

/// Each function that makes a handle, and the one that frees it.
const std::map<std::string, std::string>& releases() {
  static const auto& table =
      *new std::map<std::string, std::string>{{"allocate", "free"},
                                              {"allocate_host", "free_host"},
                                              {"stream_create", "stream_destroy"},
                                              {"event_create", "event_destroy"},
                                              {"module_load", "module_unload"},
                                              {"capture_end", "graph_destroy"},
                                              {"graph_instantiate", "graph_exec_destroy"}};
  return table;
}

template <class Call>
Status around(const std::string& name, const Call& call) {
  Sabotage& sabotage = Sabotage::get();
  if (std::ranges::any_of(releases(), [&](const auto& pair) { return pair.second == name; })) {
    sabotage.count_handle(name, -1);
    return call();
  }
  // These fail only for a bad argument.
  if (name == "error_name" || name == "context_get" || name == "context_set") return call();
  const std::optional<Failure> failure = sabotage.strikes(name);
  Status status = success;
  if (!failure || name == "capture_end") {  // A capture ends even if it fails.
    status = call();
    if (status == success && releases().contains(name))
      sabotage.count_handle(releases().at(name), 1);
  }
  return !failure                            ? status
         : failure == Failure::once          ? invalid_value
         : failure == Failure::out_of_memory ? out_of_memory
                                             : illegal_address;
}

}  // namespace

SabotagedBackend sabotage_cuda() {
  static const detail::Candidate gpu = detail::discover_cuda().front();
#define LANEWISE_INTERCEPT(member, symbol, parameters)               \
  intercept(cuda_driver().member, [](auto real, auto... arguments) { \
    return around(#member, [&] { return real(arguments...); });      \
  });
  LANEWISE_DRIVER_FUNCTIONS(LANEWISE_INTERCEPT)
#undef LANEWISE_INTERCEPT
  return {[] { return Device(detail::DeviceState::open(gpu)); },
          {Failure::once, Failure::out_of_memory, Failure::device_lost}};
}

}  // namespace lanewise::tests
