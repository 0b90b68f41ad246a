#include "runtime/variants/dry_run.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/report.hpp"
#include "runtime/device/device_state.hpp"

namespace lanewise::detail {
namespace {

struct Placeholder : Code {
  Wanted wanted;
};

/// Device memory is only a range of addresses. The runtime itself reads pinned memory.
struct IdleMemory : Memory {
  std::vector<std::byte> contents;
};

struct PassedFence : Fence {
  bool done() override { return true; }
  void wait() override {}
  double seconds_since(Fence& /*earlier*/) override { return 0; }
};

class IdleQueue : public Queue {
 public:
  explicit IdleQueue(DryRun& dry_run) : dry_run_(dry_run) {}

  void launch(Code& code, const Dispatch& /*dispatch*/) override { dry_run_.note_launch(code); }
  void zero(Place target, std::size_t bytes) override {
    if (target.memory->host != nullptr) std::memset(target.memory->host + target.offset, 0, bytes);
  }
  void copy(Place target, Place /*source*/, std::size_t bytes) override { zero(target, bytes); }
  void upload(Place target, const void* /*source*/, std::size_t bytes) override {
    zero(target, bytes);
  }
  void download(void* target, Place /*source*/, std::size_t bytes) override {
    std::memset(target, 0, bytes);
  }
  std::unique_ptr<Fence> signal(bool /*timed*/) override { return std::make_unique<PassedFence>(); }
  void wait(Fence& /*fence*/) override {}
  void finish() override {}

 private:
  DryRun& dry_run_;
};

}  // namespace

DeviceState& DryRun::open(const std::string& target_name,
                          const std::function<CrossCompiler()>& describe) {
  static auto& mutex = *new std::mutex;
  static auto& opened = *new std::map<std::string, DeviceState*>;
  const std::lock_guard lock(mutex);
  const auto found = opened.find(target_name);
  if (found != opened.end() && !found->second->is_forked()) return *found->second;
  const CrossCompiler compiler = describe();
  const DeviceInfo info{.name = target_name,
                        .description = "A target of export, which runs nothing",
                        .available = true,
                        .is_gpu = compiler.target.placement == Placement::hardware,
                        .limits = compiler.limits};
  return *(opened[target_name] =
               &DeviceState::open({info, [&] { return std::make_unique<DryRun>(compiler); }}));
}

DryRun* DryRun::of(const DeviceState& device) {
  return dynamic_cast<DryRun*>(device.backend.get());
}

DryRun::DryRun(CrossCompiler compiler) : compiler_(std::move(compiler)) {
  target = compiler_.target;
  target.hot_operations = 0;
  compiler_id = compiler_.id;
  runs_on_host = target.placement == Placement::native;
}

std::vector<Wanted> DryRun::watch(const std::function<void()>& work) {
  static auto& turn = *new std::recursive_mutex;
  const std::lock_guard one_at_a_time(turn);
  const auto take = [&] {
    const std::lock_guard lock(mutex_);
    return std::exchange(launched_, {});
  };
  take();
  work();
  return take();
}

std::shared_ptr<Code> DryRun::placeholder(const ir::Program& canonical, const Facts& facts) {
  auto code = std::make_shared<Placeholder>();
  code->wanted = {std::make_shared<ir::Program>(canonical), facts};
  return code;
}

void DryRun::note_launch(const Code& code) {
  const Wanted& wanted = static_cast<const Placeholder&>(code).wanted;
  const std::lock_guard lock(mutex_);
  if (std::ranges::count(launched_, wanted.canonical, &Wanted::canonical) == 0)
    launched_.push_back(wanted);
}

std::unique_ptr<Memory> DryRun::allocate(std::size_t bytes, MemoryKind kind) {
  auto memory = std::make_unique<IdleMemory>();
  memory->bytes = bytes;
  if (kind == MemoryKind::pinned) {
    if (!host_has_room(bytes)) return nullptr;
    memory->contents.resize(bytes);
    memory->host = memory->contents.data();
  }
  return memory;
}

std::unique_ptr<Memory> DryRun::borrow(std::uint64_t address, std::size_t bytes) {
  std::unique_ptr<Memory> memory = Backend::borrow(address, bytes);
  memory->host = nullptr;  // The lender's data stays as it is.
  return memory;
}

std::unique_ptr<Queue> DryRun::create_queue() { return std::make_unique<IdleQueue>(*this); }

}  // namespace lanewise::detail
