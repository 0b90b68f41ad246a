#include "runtime/variants/hot_variants.hpp"

#include <algorithm>

#include "core/background.hpp"
#include "core/float_mode.hpp"
#include "core/process.hpp"
#include "core/report.hpp"
#include "passes/data_flow.hpp"
#include "runtime/device/device_state.hpp"

namespace lanewise::detail {
namespace {

constexpr std::size_t most_started = 4;
constexpr std::size_t most_warming = 12;
constexpr std::int64_t largest_count = 1 << 14;
constexpr double replays_of_a_graph = 100;

}  // namespace

void HotVariant::restart(const std::shared_ptr<const Variant>& general,
                         const std::vector<Known>& known) {
  general_ = general;
  known_ = known;
  operations_ = 0;
  launches_ = 0;
  variant = nullptr;
  is_settled_ = false;
}

void HotVariant::compile(const ir::Program& canonical) noexcept {
  try {
    const DefaultFloatMode mode;
    Facts facts = general_->facts;
    facts.known = known_;
    variant =
        std::make_shared<Variant>(general_->device, canonical, std::move(facts), general_->names);
  } catch (const std::exception& error) {
    // The general variant goes on serving.
    if (general_->device.backend->target.is_eager) warn(error.what());
  }
  is_settled_.store(true, std::memory_order_release);
}

HotVariants::HotVariants(const ir::Program& prepared)
    : has_functions_(!prepared.functions().empty()) {
  static const bool is_enabled = environment_integer("LANEWISE_HOT", 1) != 0;
  // An adjoint with checkpoints has each loop three times. Written out, they outgrow a GPU's
  // registers and its cache of instructions.
  const bool has_checkpoints = !prepared.is_users && prepared.bytes_of(Role::local) != 0;
  if (!is_enabled || prepared.is_tuned || has_checkpoints) return;
  const auto add = [&](const Known& query, bool must_be_small) {
    if (query.op == Op::param) parameters_.set(query.array);
    const auto found = std::ranges::find(candidates_, query, &Candidate::query);
    if (found == candidates_.end()) return candidates_.push_back({query, must_be_small});
    found->must_be_small = found->must_be_small && must_be_small;
  };
  std::vector<ir::Value> bounds, divisors;
  prepared.walk(prepared.body, [&](ir::Value, const ir::Instr& instr) {
    if (instr.op == Op::for_)
      bounds.insert(bounds.end(), instr.args.begin(), instr.args.begin() + 3);
    if (ir::has(instr.op, ir::trait::divides) && is_integer(instr.type))
      divisors.push_back(instr.args[1]);
    // The first axis is left out: it is the one whose length tends to change.
    for (int axis = 1; ir::is_access(instr.op) && instr.array < prepared.parameter_count &&
                       axis < prepared.arrays[instr.array].rank;
         ++axis) {
      add({Op::shape, instr.array, 0, axis}, false);
      add({Op::stride, instr.array, 0, axis - 1}, false);
    }
  });
  const ir::Joins joins(prepared);
  const std::vector<bool> counts = passes::leading_to(prepared, joins, bounds);
  const std::vector<bool> divides = passes::leading_to(prepared, joins, divisors);
  prepared.walk(prepared.body, [&](ir::Value value, const ir::Instr& instr) {
    const bool is_given =
        instr.op == Op::param || instr.op == Op::shape || instr.op == Op::lane_count;
    if (is_given && is_integer(instr.type) && (counts[value] || divides[value]))
      add({instr.op, instr.array, instr.field, instr.axis}, !divides[value]);
  });
}

std::shared_ptr<HotVariant> HotVariants::find(const std::shared_ptr<const Variant>& general,
                                              const CheckedArguments& arguments,
                                              const Shape& lanes) {
  // A driver that inlines every call also unrolls the loops whose counts it is told, and a long
  // kernel then outgrows the instruction cache.
  if (has_functions_ && !general->device.backend->target.has_calls) return nullptr;
  known_.clear();
  for (const auto& [query, must_be_small] : candidates_) {
    if ((query.op == Op::param && arguments.array(query.array) != nullptr) ||
        (query.op == Op::lane_count && general->facts.counts != Counts::host))
      continue;
    Known known = query;
    known.value = value_of(query, arguments, lanes);
    if (!must_be_small || (known.value >= -largest_count && known.value <= largest_count))
      known_.push_back(known);
  }
  if (known_.empty()) return nullptr;
  for (const auto* list : {&started_, &warming_}) {
    for (const std::shared_ptr<HotVariant>& hot : *list) {
      if (hot->matches(*general, known_)) return hot;
    }
  }
  if (started_.size() == most_started) return nullptr;
  // The oldest that no plan holds is used again, so that a warm launch allocates nothing.
  const auto spare =
      std::ranges::find(warming_, 1, [](const auto& hot) { return hot.use_count(); });
  if (warming_.size() < most_warming || spare == warming_.end())
    return warming_.emplace_back(std::make_shared<HotVariant>(general, known_));
  std::rotate(spare, spare + 1, warming_.end());
  warming_.back()->restart(general, known_);
  return warming_.back();
}

std::shared_ptr<HotVariant> HotVariants::successor_of(
    const std::shared_ptr<const Variant>& stand_in) {
  for (const std::shared_ptr<HotVariant>& hot : successors_) {
    if (hot->general_ == stand_in) return hot;
  }
  return successors_.emplace_back(std::make_shared<HotVariant>(stand_in, std::vector<Known>()));
}

void HotVariants::note_launch(const std::shared_ptr<HotVariant>& hot, const ir::Program& canonical,
                              double operations, bool is_in_graph) {
  if (hot->has_started_ && is_in_graph) wait_for_background();
  const Target& target = hot->general_->device.backend->target;
  // An example for export stands for many launches, and takes no place from a real device.
  if (target.hot_operations == 0) return hot->compile(canonical);
  const bool is_successor = hot->is_successor();
  if (hot->has_started_ || (started_.size() == most_started && !is_successor)) return;
  hot->operations_ += is_in_graph ? replays_of_a_graph * operations : operations;
  const bool waits = is_in_graph || target.is_eager;
  if (!target.is_eager && ((hot->operations_ < target.hot_operations && !is_successor) ||
                           (++hot->launches_ < 2 && !waits)))
    return;
  if (waits) {
    hot->compile(canonical);
  } else if (is_background_busy() ||
             !start_in_background([hot, canonical] { hot->compile(canonical); })) {
    return;
  }
  hot->has_started_ = true;
  if (is_successor) return;
  std::erase(warming_, hot);
  started_.push_back(hot);
}

}  // namespace lanewise::detail
