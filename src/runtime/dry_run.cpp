#include "runtime/dry_run.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/float_mode.hpp"
#include "core/report.hpp"
#include "core/stack.hpp"
#include "ir/text.hpp"
#include "runtime/device_state.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/variant.hpp"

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

class AheadCompiler {
 public:
  explicit AheadCompiler(DeviceState& device)
      : device_(device), code_{device.info.name, device.info.limits.subgroup_size, {}, {}} {}

  void add(const Hash& key, const ir::Program& canonical, const Facts& facts) {
    const auto [first, end] = code_.variants.equal_range(key);
    if (std::any_of(first, end, [&](const auto& each) { return each.second.facts == facts; }))
      return;
    const ir::Program lowered = lower_for(device_, canonical, facts);
    ir::Program bare;
    static_cast<ir::Interface&>(bare) = lowered;
    code_.variants.emplace(key, StoredVariant{facts, ir::print(bare), binary_of(lowered)});
  }

  StoredCode finish() { return std::move(code_); }

 private:
  int binary_of(const ir::Program& lowered) {
    Backend& backend = *device_.backend;
    const std::string source = backend.generate(lowered);
    const Hash key = hash_of(backend.compiler_id + '\n' + source);
    const auto [place, is_new] = places_.try_emplace(key, code_.binaries.size());
    if (!is_new) return place->second;
    std::optional<std::string> binary = read_cache_entry(key);
    if (!binary) {
      require_host_room(memory_to_compile(source.size()));
      with_stack(stack_to_compile(source.size()), [&] { binary = backend.compile(source); });
      write_cache_entry(key, *binary);
    }
    code_.binaries.push_back(std::move(*binary));
    return place->second;
  }

  DeviceState& device_;
  StoredCode code_;
  std::map<Hash, int> places_;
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

StoredCode compile_ahead(DeviceState& dry_run, const std::vector<Wanted>& wanted) {
  const DefaultFloatMode mode;
  AheadCompiler compiler(dry_run);
  for (const auto& [canonical, facts, has_fallback] : wanted) {
    const Hash key = key_of(*canonical);
    Facts cold = facts;
    cold.known.clear();
    compiler.add(key, *canonical, cold);
    compiler.add(key, *canonical, facts);
    if (!has_fallback)
      compiler.add(key, *canonical, weakest_facts(facts, *canonical, dry_run.backend->target));
  }
  return compiler.finish();
}

}  // namespace lanewise::detail
