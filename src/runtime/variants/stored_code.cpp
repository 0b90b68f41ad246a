#include "runtime/variants/stored_code.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <mutex>

#include "core/report.hpp"
#include "ir/text.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/variants/geometry.hpp"

namespace lanewise::detail {
namespace {

struct Offers {
  std::mutex mutex;
  std::vector<std::weak_ptr<const StoredCode>> all;
};

std::atomic<bool> has_offers = false;

Offers& offers() {
  static auto& instance = *new Offers;
  return instance;
}

std::vector<std::shared_ptr<const StoredCode>> live_offers() {
  std::vector<std::shared_ptr<const StoredCode>> live;
  if (!has_offers) return live;
  const std::lock_guard lock(offers().mutex);
  for (const std::weak_ptr<const StoredCode>& each : offers().all) {
    if (std::shared_ptr<const StoredCode> code = each.lock()) live.push_back(std::move(code));
  }
  return live;
}

/// Forgets what `assumed` does without.
void weaken(ParameterFacts& known, const ParameterFacts& assumed) {
  known.contiguous &= assumed.contiguous;
  known.aligned &= assumed.aligned;
  known.restricted &= assumed.restricted;
  if (assumed.crowded_span == 0 ||
      (known.crowded_span != 0 && known.crowded_span < assumed.crowded_span))
    known.crowded_span = assumed.crowded_span;
  TileFacts& tiles = known.tiles;
  if (assumed.tiles.fast < 0) tiles.fast = -1;
  tiles.starts_aligned &= assumed.tiles.starts_aligned;
  tiles.ends_aligned &= assumed.tiles.ends_aligned;
  tiles.can_be_mapped &= assumed.tiles.can_be_mapped;
  for (const int axis : {0, 1}) tiles.is_whole[axis] &= assumed.tiles.is_whole[axis];
}

/// Grows with what code can gain from these facts.
std::int64_t worth_of(const Facts& facts) {
  std::int64_t worth = 4 * std::bit_width(static_cast<unsigned>(facts.spare_lanes)) +
                       std::popcount(facts.long_axes) + static_cast<int>(facts.rows) +
                       16 * std::ssize(facts.known) - (facts.wide_index ? 8 : 0) -
                       (facts.folded ? 8 : 0) + (facts.lane_order >= 0 ? 64 : 0);
  for (const std::uint8_t axes : facts.proved) worth += std::popcount(axes);
  for (const ParameterFacts& each : facts.parameters) {
    const TileFacts& tiles = each.tiles;
    for (const bool holds :
         {each.contiguous, each.aligned, each.restricted, tiles.fast >= 0, tiles.starts_aligned,
          tiles.ends_aligned, tiles.can_be_mapped, tiles.is_whole[0], tiles.is_whole[1]})
      worth += holds ? 4 : 0;
    if (each.crowded_span != 0)
      worth += 64 - std::bit_width(static_cast<unsigned>(each.crowded_span));
  }
  return worth;
}

struct Match {
  std::shared_ptr<const StoredCode> code;
  const StoredVariant* variant;
  bool is_exact;
  std::pair<std::int64_t, int> rank;
};

/// The best comes first.
std::vector<Match> find_matches(const DeviceState& device, const CodeLoader& loader,
                                const ir::Program& canonical, const Facts& facts) {
  const std::vector<std::shared_ptr<const StoredCode>> all = live_offers();
  if (all.empty()) return {};
  const Hash key = key_of(canonical);
  std::vector<Match> matches;
  for (const std::shared_ptr<const StoredCode>& code : all) {
    const CodeLoader::Fit fit = loader.fit_of(code->target);
    if (fit == CodeLoader::Fit::none ||
        (code->subgroup_size != device.info.limits.subgroup_size && needs_subgroups(canonical)))
      continue;
    for (auto [at, end] = code->variants.equal_range(key); at != end; ++at) {
      const StoredVariant& variant = at->second;
      if (!is_implied(variant.facts, facts)) continue;
      const bool is_same = fit == CodeLoader::Fit::same_as_compiled;
      matches.push_back({code,
                         &variant,
                         is_same && variant.facts == facts,
                         {worth_of(variant.facts), code->subgroup_size + (is_same ? 1 : 0)}});
    }
  }
  std::ranges::sort(matches, std::greater(), &Match::rank);
  return matches;
}

FoundCode load(DeviceState& device, CodeLoader& loader, const ir::Program& canonical,
               const Match& match) {
  ir::Program lowered = ir::parse(match.variant->kernel);
  if (lowered.hardware_lanes != 0 &&
      lowered.bytes_of(Role::shared) > device.info.limits.shared_bytes)
    return {};
  lowered.name = canonical.name;
  lowered.sites = canonical.sites;
  const std::string& binary = match.code->binaries[match.variant->binary];
  std::shared_ptr<Code> code = device.code.find_or_make(hash_of(binary), [&] {
    const std::string name = canonical.describe();
    const HostSpan span("cache", name);
    return loader.load_stored(binary, lowered);
  });
  return {std::move(code), lowered, match.variant->facts.folded,
          !match.is_exact && loader.no_compiler.empty()};
}

}  // namespace

bool lacks_compiler(const DeviceState& device) {
  const auto* const loader = dynamic_cast<const CodeLoader*>(device.backend.get());
  return loader != nullptr && !loader->no_compiler.empty();
}

void offer_code(const std::shared_ptr<const StoredCode>& code) {
  const std::lock_guard lock(offers().mutex);
  std::erase_if(offers().all, [](const auto& each) { return each.expired(); });
  offers().all.push_back(code);
  has_offers = true;
}

std::vector<std::string> offered_targets(const std::string& prefix) {
  std::vector<std::string> targets;
  for (const std::shared_ptr<const StoredCode>& code : live_offers()) {
    if (code->target.starts_with(prefix) && std::ranges::count(targets, code->target) == 0)
      targets.push_back(code->target);
  }
  return targets;
}

Hash key_of(const ir::Program& canonical) {
  std::string text = ir::print(canonical) + std::to_string(canonical.sites.size());
  for (const ir::Array& array : canonical.arrays) text += array.is_always_checked ? 'c' : '-';
  return hash_of(text);
}

// Whatever is not weakened here must be equal, so a new kind of fact is safe from the start.
bool is_implied(const Facts& assumed, const Facts& known) {
  if (assumed.parameters.size() != known.parameters.size() ||
      assumed.proved.size() != known.proved.size())
    return false;
  Facts left = known;
  for (std::size_t k = 0; k < left.parameters.size(); ++k)
    weaken(left.parameters[k], assumed.parameters[k]);
  for (std::size_t k = 0; k < left.proved.size(); ++k) left.proved[k] &= assumed.proved[k];
  left.wide_index |= assumed.wide_index;
  left.folded |= assumed.folded;
  left.rows = std::min(left.rows, assumed.rows);
  left.spare_lanes = std::min(left.spare_lanes, assumed.spare_lanes);
  left.long_axes &= assumed.long_axes;
  if (assumed.lane_order < 0) left.lane_order = -1;
  if (assumed.known.empty()) left.known.clear();
  return left == assumed;
}

Facts weakest_facts(Facts facts, const ir::Program& canonical, const Target& target) {
  for (int k = 0; k < canonical.parameter_count; ++k) {
    if (facts.parameters[k].on_device)
      weaken(facts.parameters[k], {.contiguous = false, .aligned = false, .restricted = false});
  }
  std::ranges::fill(facts.proved, 0);
  facts.wide_index = true;
  facts.folded = target.placement == Placement::hardware && facts.counts == Counts::host;
  facts.rows = Rows::brief;
  facts.spare_lanes = 1;
  facts.long_axes = 0;
  facts.lane_order = -1;
  facts.known.clear();
  return facts;
}

FoundCode find_stored_code(DeviceState& device, const ir::Program& canonical, const Facts& facts,
                           bool takes_stand_in) {
  auto* const loader = dynamic_cast<CodeLoader*>(device.backend.get());
  if (loader == nullptr) return {};
  device.require_usable();
  const bool can_compile = loader->no_compiler.empty();
  for (const Match& match : find_matches(device, *loader, canonical, facts)) {
    if (can_compile && !takes_stand_in && !match.is_exact) continue;
    try {
      if (FoundCode found = load(device, *loader, canonical, match); found.code) return found;
    } catch (const DeviceError&) {
      if (!can_compile) throw;
      break;  // The driver may be older than the compiler that made it.
    }
  }
  if (can_compile) return {};
  throw MissingCode(
      fmt::format("no loaded file has machine code for this launch of {} on {}, and {}",
                  canonical.describe(), device.info.name, loader->no_compiler),
      "export the file with an example that does the same work; or " + loader->compiler_fix);
}

}  // namespace lanewise::detail
