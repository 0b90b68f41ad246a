// The list of backends, and the choice of a device by name or by default.
#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>
#include <utility>

#include "backends/cpu/cpu.hpp"
#include "backends/cuda/cuda.hpp"
#include "backends/device_files.hpp"
#include "backends/hip/hip.hpp"
#include "backends/reference/reference.hpp"
#include "backends/webgpu/webgpu.hpp"
#include "core/float_mode.hpp"
#include "core/process.hpp"
#include "core/report.hpp"
#include "lanewise/platform/device.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/device/scopes.hpp"
#include "runtime/variants/stored_code.hpp"

namespace lanewise {
namespace {

using detail::Candidate;
using detail::DeviceState;

/// A backend is asked for its devices only when it is needed, since that loads its driver.
class BackendEntry {
 public:
  BackendEntry(const char* its_name, std::vector<Candidate> (*discover)())
      : name(its_name), discover_(discover) {}

  const std::vector<Candidate>& candidates() {
    // A file that has been loaded since may let a device do without its compiler.
    const std::vector<std::string> offered = detail::offered_targets(name + ":");
    const bool may_gain = offered != offered_ && !offered.empty() &&
                          (generation_ == detail::fork_generation() || name == "cpu") &&
                          std::ranges::any_of(candidates_, [](const Candidate& each) {
                            return !each.info.available;
                          });
    if (!generation_ || may_gain) {
      const detail::DefaultFloatMode mode;
      candidates_ = discover_();
      offered_ = offered;
      opened_.resize(candidates_.size());
      generation_ = detail::fork_generation();
    }
    return candidates_;
  }

  DeviceState& open(const Candidate& candidate) {
    if (!candidate.info.available) {
      throw DeviceError(
          fmt::format("{} is not available: {}", candidate.info.name, candidate.info.reason),
          candidate.info.fix);
    }
    DeviceState*& device = opened_[&candidate - candidates_.data()];
    const bool has_driver = candidate.info.is_gpu || name == "webgpu";
    if (device == nullptr && has_driver && generation_ != detail::fork_generation()) {
      throw DeviceError(
          fmt::format("the driver of {} was started before this process was made by fork.",
                      candidate.info.name),
          "fork before listing devices, or start the child with exec (\"spawn\").");
    }
    if (device == nullptr) device = &DeviceState::open(candidate);
    return *device;
  }

  std::string name;

 private:
  std::vector<Candidate> (*discover_)();
  std::vector<Candidate> candidates_;
  std::vector<DeviceState*> opened_;
  std::vector<std::string> offered_;
  std::optional<int> generation_;
};

struct Platform {
  std::mutex mutex;
  /// In order of preference.
  std::vector<BackendEntry> backends = {
      {"cuda", detail::discover_cuda},           {"hip", detail::discover_hip},
      {"webgpu", detail::discover_webgpu},       {"cpu", detail::discover_cpu},
      {"reference", detail::discover_reference},
  };
};

Platform& platform() {
  static auto& instance = *new Platform;  // Handles may be used while statics are destroyed.
  return instance;
}

/// This process's rank among those on its machine, as Open MPI, MPICH, MVAPICH or Slurm gives it.
std::size_t node_local_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                           "MV2_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID"}) {
    if (const std::int64_t rank = detail::environment_integer(name, -1); rank >= 0) return rank;
  }
  return 0;
}

/// Of those that are available: the first, or under an MPI launcher the one for this rank.
const Candidate* default_of(const std::vector<Candidate>& candidates) {
  std::vector<const Candidate*> gpus;
  for (const Candidate& candidate : candidates) {
    if (candidate.info.available && candidate.info.is_gpu) gpus.push_back(&candidate);
  }
  if (!gpus.empty()) return gpus[node_local_rank() % gpus.size()];
  const auto found =
      std::ranges::find_if(candidates, [](const Candidate& each) { return each.info.available; });
  return found != candidates.end() ? &*found : nullptr;
}

DeviceState& open_named(const std::string& name) {
  const std::lock_guard lock(platform().mutex);
  std::string known;
  for (BackendEntry& backend : platform().backends) {
    known += (known.empty() ? "" : ", ") + backend.name;
    if (name != backend.name && !name.starts_with(backend.name + ":")) continue;
    const std::vector<Candidate>& candidates = backend.candidates();
    const Candidate* available = default_of(candidates);
    if (name == backend.name && available != nullptr) return backend.open(*available);
    std::string found;
    for (const Candidate& candidate : candidates) {
      if (name == candidate.info.name || name == candidate.info.name + ":0")
        return backend.open(candidate);
      found += (found.empty() ? "" : ", ") + candidate.info.name;
    }
    if (available == nullptr) return backend.open(candidates.front());
    throw DeviceError(fmt::format("there is no device \"{}\".", name),
                      fmt::format("choose one of: {}.", found));
  }
  throw ValueError(fmt::format("\"{}\" names no backend.", name),
                   fmt::format("use one of {}, with a number if needed, as in \"cuda:0\".", known));
}

std::string why_not(const DeviceInfo& info) {
  return fmt::format("{} ({}) is not available: {}\nFix: {}", info.name, info.description,
                     info.reason, info.fix);
}

DeviceState& open_best() {
  if (const std::string name = detail::environment("LANEWISE_DEVICE"); !name.empty())
    return open_named(name);
  const std::lock_guard lock(platform().mutex);
  bool has_gpu = false;
  std::string reasons;  // Of the first GPU that cannot be used, and of `cpu`.
  for (BackendEntry& backend : platform().backends) {
    // Asking Vulkan loads every driver, software ones too, which takes a tenth of a second.
    if (backend.name == "webgpu" && !detail::DeviceFiles::own().may_have_gpu) continue;
    const Candidate* best = default_of(backend.candidates());
    if (best != nullptr && best->info.is_gpu) return backend.open(*best);
    if (best != nullptr && backend.name != "webgpu") {
      DeviceState& device = backend.open(*best);
      static bool has_warned = false;
      if (!reasons.empty() && !std::exchange(has_warned, true)) {
        detail::warn(fmt::format(
            "{}, so the default device is {}\"{}\". Name it in LANEWISE_DEVICE to hear no more of "
            "this.{}",
            has_gpu ? "this machine's GPU cannot be used" : "there is no GPU",
            backend.name == "reference" ? "the slow interpreter, " : "", backend.name, reasons));
      }
      return device;
    }
    for (const Candidate& candidate : backend.candidates()) {
      const DeviceInfo& info = candidate.info;
      if (info.available) continue;
      if (info.is_gpu ? !std::exchange(has_gpu, true) : backend.name == "cpu")
        reasons += "\n" + why_not(info);
    }
  }
  detail::internal_error("not even the device \"reference\" is available");
}

}  // namespace

Device::Device(const std::string& name) : state_(&open_named(name)) {}

std::vector<DeviceInfo> devices() {
  const std::lock_guard lock(platform().mutex);
  std::vector<DeviceInfo> all;
  for (BackendEntry& backend : platform().backends) {
    for (const Candidate& candidate : backend.candidates()) all.push_back(candidate.info);
  }
  return all;
}

Device default_device() {
  if (DeviceState* chosen = detail::ThreadChoice::default_device()) return Device(*chosen);
  static std::atomic<DeviceState*> best = nullptr;
  if (best == nullptr) best = &open_best();
  return Device(*best);
}

}  // namespace lanewise
