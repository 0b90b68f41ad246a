#include "runtime/variants/compile_ahead.hpp"

#include <algorithm>

#include "core/float_mode.hpp"
#include "core/stack.hpp"
#include "ir/text.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/device/disk_cache.hpp"
#include "runtime/variants/variant.hpp"

namespace lanewise::detail {
namespace {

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
