// Each phase walks the reduced axis once, and ends with the team merging its lanes' states.
#include "tensor/emit/styles.hpp"
#include "tensor/emit/sweep.hpp"

namespace lanewise::detail::tensor {
namespace {

class TeamKernel {
 public:
  TeamKernel(const AnyLanes& lanes, Evaluator& evaluator) : lanes_(lanes), evaluator_(evaluator) {}

  void emit() {
    const Value tile = cast(lanes_.index(teams_.along_rows ? 0 : 1), indices_.type);
    const Value& count = indices_.parameter(form_.inner_tiles);
    if (teams_.size == 1) return void(if_(tile < count, [&] { emit_at(tile, std::nullopt); }));
    if (teams_.count == 1) return emit_at(tile, std::nullopt);
    // All lanes must reach the barriers, so a team past the end repeats the last, and stores
    // nothing.
    emit_at(min(tile, count - 1), tile < count);
  }

 private:
  void spread(const std::vector<int>& axes, const Value& flat) {
    const std::vector<int> tiles = indices_.unflatten(indices_.hold_index(flat), axes);
    for (std::size_t k = 0; k < axes.size(); ++k) {
      const AxisForm& axis = form_.axes[axes[k]];
      points_ = indices_.spread(points_, axes[k], tiles[k]);
      if (axis.is_whole) continue;
      const std::vector<Value> before = std::exchange(owns_, {});
      for (std::size_t n = 0; n < points_.size(); ++n) {
        owns_.push_back(before.empty() ? Value(bool_, true)
                                       : before[n * before.size() / points_.size()]);
        if (n % axis.tile == 0) continue;
        Coordinate& coordinate = points_[n][axes[k]];
        const Value& index = indices_.value_of(coordinate);
        owns_.back() = owns_.back() & (index < indices_.size(axes[k]));
        coordinate = {indices_.once({clamp_key, coordinate.value, coordinate.offset, axes[k]},
                                    [&] { return min(index, indices_.size(axes[k]) - 1); })};
      }
    }
  }

  Sweep::Share share() {
    const Value member = cast(lanes_.local_index(teams_.along_rows ? 1 : 0), indices_.type);
    const Value& tiles = indices_.tiles(tiling_.reduced);
    const Value own = teams_.size == 1 ? member.like(0) : member;
    if (tiling_.chunk < 0) return {tiles.like(0), tiles, own, teams_.size};
    const Value& length = indices_.parameter(form_.chunk_tiles);
    const Value begin = indices_.value_of(points_[0][tiling_.chunk]) * length;
    return {begin, min(begin + length, tiles), own, teams_.size};
  }

  void emit_at(const Value& tile, const std::optional<Value>& is_inside) {
    if (is_inside) owns_.push_back(*is_inside);
    spread(tiling_.outer, lanes_.group_index(teams_.along_rows ? 1 : 0));
    spread(tiling_.inner, tile);
    const Sweep::Share own = share();
    Sweep sweep(evaluator_, tiling_.reduced, points_, own, owns_);
    for (int phase = 0;; ++phase) {
      std::vector<int> reductions;
      for (int k = 0; k < std::ssize(form_.steps); ++k) {
        if (form_.steps[k].is_across() && form_.steps[k].phase == phase + 1)
          reductions.push_back(k);
      }
      const std::vector<Store> stores =
          stores_if([&](const Store& each) { return each.is_full && each.phase == phase; });
      if (reductions.empty() && stores.empty()) break;
      std::vector<State> states = sweep.run(reductions, stores);
      if (teams_.size > 1 && !states.empty())
        states = teams_.along_rows ? merge_row(reductions, states)
                                   : merge_column(reductions, states, own.member);
      for (std::size_t k = 0; k < states.size(); ++k)
        evaluator_.define_state(reductions[k / points_.size()], points_[k % points_.size()],
                                states[k]);
    }
    const std::vector<Store> results = stores_if([](const Store& each) { return !each.is_full; });
    if (!results.empty()) if_(own.member == 0, [&] { store_results(results); });
  }

  std::vector<State> merge_row(const std::vector<int>& reductions,
                               const std::vector<State>& states) {
    const Pool pool(teams_.size, teams_.subgroup_size);
    std::vector<State> merged;
    merged.reserve(states.size());
    for (const State& state : states)
      merged.push_back(
          evaluator_.method(reductions[merged.size() / points_.size()]).merge({state}, pool));
    return merged;
  }

  /// The members of a team are not neighbours, so their states are dealt out again through shared
  /// memory, to lanes that are. One copy of the merge serves every point.
  std::vector<State> merge_column(const std::vector<int>& reductions,
                                  const std::vector<State>& states, const Value& member) {
    const int points = static_cast<int>(points_.size());
    const Value team = lanes_.local_index(1), lane = flat_local_index();
    // An odd pitch spreads the teams over the banks.
    const auto first_slot = [&](const Value& point, const Value& of_team) {
      return (point * teams_.count + of_team) * (teams_.size + 1);
    };
    std::vector<Slots> slots;
    for (std::size_t k = 0; k < states.size(); ++k) {
      if (k % points == 0)
        slots.emplace_back(states[k], std::int64_t{points} * (teams_.size + 1) * teams_.count);
      slots.back().put(first_slot(team.like(k % points), team) + cast(member, int32), states[k]);
    }
    barrier();
    const Pool pool(teams_.size, teams_.subgroup_size);
    const Value new_team = lane >> std::countr_zero(0U + teams_.size);
    const Value new_member = lane & (teams_.size - 1);
    for (const Value& point : range(lane.like(points))) {
      const Value slot = first_slot(point, new_team) + new_member;
      for (std::size_t k = 0; k < slots.size(); ++k) {
        const State merged = evaluator_.method(reductions[k]).merge({slots[k].get(slot)}, pool);
        if_(new_member == 0, [&] { slots[k].put(slot, merged); });
      }
      barrier();
    }
    std::vector<State> merged;
    merged.reserve(states.size());
    for (std::size_t k = 0; k < states.size(); ++k)
      merged.push_back(slots[k / points].get(first_slot(team.like(k % points), team)));
    return merged;
  }

  void store_results(const std::vector<Store>& stores) {
    evaluator_.where_owned(owns_, points_,
                           [&](Evaluator::Points own) { evaluator_.store(stores, own); });
  }

  template <class Test>
  std::vector<Store> stores_if(const Test& test) const {
    std::vector<Store> chosen;
    std::ranges::copy_if(form_.stores, std::back_inserter(chosen), test);
    return chosen;
  }

  const AnyLanes& lanes_;
  Evaluator& evaluator_;
  Indices& indices_ = evaluator_.indices;
  const Form& form_ = evaluator_.form;
  const Tiling& tiling_ = form_.tiling;
  const Teams& teams_ = tiling_.teams;
  std::vector<Point> points_ = std::vector<Point>(1);
  /// For equal runs of the points, whether this team stores there. Empty if it does at all.
  std::vector<Value> owns_;
};

}  // namespace

void emit_teams(const AnyLanes& lanes, Evaluator& evaluator) {
  TeamKernel(lanes, evaluator).emit();
}

}  // namespace lanewise::detail::tensor
