#include "passes/tiles/pipelines.hpp"

#include "passes/interval.hpp"
#include "passes/tiles/transfers.hpp"

namespace lanewise::detail::passes {
namespace {

/// A ring takes its last stage only if two groups then still fit a multiprocessor.
constexpr int small_stage_bytes = 24 << 10;

}  // namespace

Pipelines::Pipelines(const TileSides& sides, const TilePlan& plan, Group& group,
                     const Block& new_values)
    : sides_(sides), plan_(plan), group_(group), new_values_(new_values) {
  for (const auto& [load, loop] : plan.prefetched) fetched_[load] = {};
  for (int k = 0; k < std::ssize(plan.staged); ++k) {
    const Value load = plan.staged[k].source;
    if (!plan.staged[k].is_copied) continue;
    copied_[fetched_.erase(load) != 0 ? plan.prefetched.at(load) : load].staged.push_back(k);
  }
  if (copied_.empty()) return;
  signals_ = group.allocate(uint64, static_cast<int>(copied_.size()) * TilePlan::most_stages).array;
  for (auto& [owner, copied] : copied_) {
    std::vector<Panels> tiles;
    int bytes = 0;
    for (const int k : copied.staged) {
      tiles.push_back(plan.staged[k].panels);
      bytes += tiles.back().sides.size() * size_of(tiles.back().type);
    }
    const int most = TilePlan::most_stages - (bytes > small_stage_bytes ? 1 : 0);
    const int stages = in_[owner].op == Op::for_ ? std::min(plan.stages, most) : 1;
    copied.ring =
        std::make_unique<CopyRing>(group, std::move(tiles), stages, signals_, signal_count_);
    signal_count_ += stages;
  }
  signal_all(ir::Signal::start);
  out_.emit({.op = Op::barrier, .axis = 1});
}

void Pipelines::signal_all(ir::Signal kind) {
  const Expr thread = group_.thread;
  out_.if_(thread == 0, [&] {
    for (int k = 0; k < signal_count_; ++k)
      emit_signal(out_, kind, signals_, thread.like(k), thread.like(0));
  });
}

void Pipelines::end_kernel() {
  // A hardware group that takes several of an indirect launch's starts the signals again.
  if (copied_.empty() || group_.context.facts.counts == Counts::host) return;
  group_.barrier();
  signal_all(ir::Signal::end);
}

const CopyRing* Pipelines::ring_of(Value owner) const {
  const auto found = copied_.find(owner);
  return found != copied_.end() ? found->second.ring.get() : nullptr;
}

/// The ring must have a stage to spare for it.
bool Pipelines::runs_on(Value join) const {
  const ir::Join& state = sides_.joins[join];
  const CopyRing* ring = ring_of(state.owner);
  if (ring == nullptr || ring->stages < 3 || !plan_.products.contains(state.sources.back()))
    return false;
  const Value last = state.sources.back();
  const TilePlan::Product& product = plan_.products.at(last);
  return product.multiplier.way == Multiplier::Way::warpgroups && last > state.owner &&
         plan_.uses[last] == 1 && sides_[join] == sides_[last] &&
         product.map == plan_.maps[join].within(mask_of(sides_[join]));
}

bool Pipelines::has_running_products(Value statement) const {
  for (int k = 0; k < in_[statement].result_count(); ++k) {
    if (runs_on(sides_.joins.first_of(statement) + k)) return true;
  }
  return false;
}

/// How many iterations ahead a loop's ring is filled.
int Pipelines::lead_of(Value loop) const {
  return ring_of(loop)->stages - (has_running_products(loop) ? 1 : 0);
}

void Pipelines::before(Value statement) {
  if (copied_.contains(statement)) {
    copied_.at(statement).ring->take_memory();
    for (int ahead = 0; ahead < lead_of(statement); ++ahead)
      fill_stage(statement, known(in_[statement].args[0]), ahead);
  }
  for (auto& [load, variables] : fetched_) {
    if (plan_.prefetched.at(load) == statement)
      variables = fetch(load, known(in_[statement].args[0]), 0).as_variables(out_);
  }
}

void Pipelines::start_iteration(Value statement) {
  if (!copied_.contains(statement)) return;
  out_.program().instrs[new_values_[statement]].bits = 1;  // It gains nothing from being unrolled.
  await_stage(statement);
}

void Pipelines::end_iteration(Value statement) {
  if (!copied_.contains(statement)) return;
  group_.barrier();
  fill_stage(statement, known(statement), lead_of(statement));
  ring_of(statement)->advance();
}

void Pipelines::after(Value statement) {
  if (copied_.contains(statement)) copied_.at(statement).ring->release_memory();
}

std::optional<Registers> Pipelines::take(Value load, const TileAccess& access) {
  if (fetched_.contains(load)) return fetched_.at(load).contents(out_);
  if (!copied_.contains(load)) return std::nullopt;
  CopyRing& ring = *copied_.at(load).ring;
  ring.take_memory();
  out_.if_(group_.thread == 0, [&] { ring.fill(0, {access}); });
  await_stage(load);
  ring.advance();
  return std::nullopt;
}

void Pipelines::fetch_next(Value load) {
  if (fetched_.contains(load))
    fetched_.at(load).assign(out_, fetch(load, known(plan_.prefetched.at(load)), 1));
}

void Pipelines::await_stage(Value owner) {
  const std::vector<SharedTile> tiles = ring_of(owner)->await();
  for (std::size_t k = 0; k < tiles.size(); ++k)
    factors.insert_or_assign(copied_.at(owner).staged[k], tiles[k]);
}

void Pipelines::fill_stage(Value loop, Expr counter, int ahead) {
  const std::pair<Expr, Expr> later = iteration_after(loop, counter, ahead);
  out_.if_((group_.thread == 0) & later.second, [&] {
    std::vector<TileAccess> loads;
    for (const int k : copied_.at(loop).staged)
      loads.push_back(access_at(plan_.staged[k].source, later.first));
    ring_of(loop)->fill(ahead, loads);
  });
}

Registers Pipelines::fetch(Value load, Expr counter, int ahead) {
  const auto [later, exists] = iteration_after(plan_.prefetched.at(load), counter, ahead);
  return load_tile(group_, access_at(load, later, exists), plan_.maps[load]);
}

/// The counter of the iteration that is `ahead` of one, and whether there is such an iteration.
std::pair<Expr, Expr> Pipelines::iteration_after(Value loop, Expr counter, int ahead) const {
  const Instr& instr = in_[loop];
  const bool is_upward = Interval::exactly(instr.type, in_[instr.args[2]].bits).low > 0;
  const Expr end = known(instr.args[1]), step = known(instr.args[2]);
  const Expr left = as_unsigned(is_upward ? end - counter : counter - end);
  const Expr stride = as_unsigned(is_upward ? step : -step);
  return {counter + step * ahead,
          (is_upward ? counter < end : counter > end) & ((left - 1) / stride >= ahead)};
}

/// A value of a loop's body, as it is where the counter has another value.
Value Pipelines::foreseen(Value value, Value loop, Expr counter) {
  if (value <= loop) return value == loop ? counter : known(value);
  Instr instr = in_[value];
  for (Value& operand : instr.args) operand = foreseen(operand, loop, counter);
  return out_.emit(std::move(instr));
}

TileAccess Pipelines::access_at(Value load, Expr counter, Value wanted) {
  Instr instr = in_[load];
  for (Value& index : instr.args) index = foreseen(index, plan_.prefetched.at(load), counter);
  return {out_, group_.context, std::move(instr), wanted};
}

}  // namespace lanewise::detail::passes
