#include "passes/tiles/plan.hpp"

#include <deque>
#include <numeric>
#include <set>

#include "core/report.hpp"
#include "passes/tiles/transfers.hpp"

namespace lanewise::detail::passes {
namespace {

using Way = Multiplier::Way;

/// 256 in each of 256 threads. A product's sums have half of that, as they need registers.
constexpr int most_elements = 1 << 16;
constexpr int usual_elements_in_thread = 32;
constexpr int most_threads = 512;

class Planner {
 public:
  Planner(const TileSides& sides, const Context& context, TilePlan& plan)
      : sides_(sides),
        context_(context),
        plan_(plan),
        parents_(in_.instrs.size(), ir::no_value),
        links_(sides.size()) {
    in_.walk(in_.body, [&](Value value, const Instr& instr) {
      order_.push_back(value);
      for (const Block* block : {&instr.body, &instr.else_body}) {
        for (const Value child : *block) parents_[child] = value;
      }
      if (instr.op != Op::tile_product) return;
      plan.products.try_emplace(
          value, Multiplier(instr, in_[instr.args[0]].type, context.target, plan.stages != 0));
    });
  }

  void run() {
    choose_threads();
    plan_.maps.resize(sides_.size());
    for (const Value value : order_) link(value, in_[value]);
    choose_maps();
    for (auto& [value, product] : plan_.products) {
      for (const int position : {0, 1}) place_factor(value, product, position);
    }
    find_held();
    for (const TilePlan::Staged& each : plan_.staged) {
      for (const Value load : loads_behind(each.source)) {
        if (can_prefetch(load)) plan_.prefetched[load] = parents_[load];
      }
    }
  }

 private:
  void choose_threads() {
    int largest = 1, wanted = 0;
    for (const Value value : order_) {
      const Instr& instr = in_[value];
      const bool states_sides = ir::has(instr.op, ir::trait::tiled) || ir::is_tile_access(instr);
      const bool multiplies = instr.op == Op::tile_product;
      for (int k = 0; k < (multiplies ? 3 : 1); ++k) {
        const Sides own = states_sides
                              ? operand_sides(instr, k).with(multiplies ? Sides() : sides_[value])
                              : sides_[value];
        const int most = k == 2 ? most_elements / 2 : most_elements;
        if (own.size() > most) {
          refuse_tile(sides_, value, own, most,
                      fmt::format("a GPU's registers hold at most {} {}", most,
                                  k == 2 ? "sums of a product" : "elements of a tile"));
        }
        largest = std::max(largest, own.size());
      }
    }
    int most_in_thread = 64;
    for (const auto& [value, product] : plan_.products) {
      wanted = std::max(wanted, product.multiplier.wanted_threads());
      if (product.multiplier.way == Way::warpgroups) most_in_thread = 128;
    }
    const Target& target = context_.target;
    // An element that is loaded alone needs an address and a test of its own.
    const bool loads_vectors = std::ranges::all_of(order_, [&](Value value) {
      return !ir::is_tile_access(in_[value]) ||
             context_.facts.parameters[in_[value].array].tiles.starts_aligned;
    });
    const int in_thread = usual_elements_in_thread / (loads_vectors ? 1 : 2);
    wanted = wanted != 0 ? std::max(wanted, std::min(largest / most_in_thread, 256))
                         : std::min(largest / in_thread, most_threads);
    // The time that an emulated GPU takes to compile grows fast with the elements in a thread.
    if (target.cuts_loops) wanted = std::min(largest / 2, target.group_lanes);
    plan_.threads =
        std::min(std::max({wanted, 32, target.max_subgroup_size}),
                 static_cast<int>(std::bit_floor(static_cast<unsigned>(target.group_lanes))));
  }

  /// Values that are linked should have one map.
  void link(Value node, Value used) {
    const Source source(in_, used);
    const Value other = source.value;
    if (other < in_.instrs.size() && sides_.is_positional(other)) return;
    if (!sides_[node].is_tile() || !sides_[other].is_tile()) return;
    links_[node].emplace_back(other, source.is_turned);
    links_[other].emplace_back(node, source.is_turned);
  }

  void link(Value value, const Instr& instr) {
    for (int k = 0; k < instr.passed_count(); ++k)
      link(sides_.joins.fed_by(value) + k, instr.args[instr.first_passed() + k]);
    if (instr.op == Op::argument || instr.op == Op::result) {
      link(value, sides_.joins.read_by(value));
    } else if (sides_.is_tile_in_cell(instr)) {
      link(sides_.cell_of(instr.array), instr.op == Op::load ? value : instr.args.back());
    } else if (instr.op == Op::tile_product) {
      link(value, instr.args[2]);
    } else if (ir::is_pure(instr.op) && Source(in_, value).value == value) {
      for (const Value operand : instr.args) link(value, operand);
    }
  }

  /// Hands a map on as far as it suits.
  void spread(Value first, const ThreadMap& map) {
    if (!plan_.maps[first].bits.empty()) return;
    plan_.maps[first] = map;
    for (std::deque<Value> pending{first}; !pending.empty(); pending.pop_front()) {
      const Value node = pending.front();
      for (const auto& [other, is_turned] : links_[node]) {
        if (!plan_.maps[other].bits.empty()) continue;
        const ThreadMap next = is_turned ? plan_.maps[node].turned() : plan_.maps[node];
        const int fair = std::max(2 * sides_[other].size() / plan_.threads, 4);
        if (next.registers(sides_[other]) >
            std::max(fair, plan_.maps[node].registers(sides_[node])))
          continue;
        plan_.maps[other] = next;
        pending.push_back(other);
      }
    }
  }

  /// Of a factor as its source has it: along its parameter's memory, or a thread's registers.
  int fast_axis(Value source) const {
    if (ir::is_tile_access(in_[source]))
      return context_.facts.parameters[in_[source].array].tiles.fast == 0 ? 0 : 1;
    const ThreadMap& map = plan_.maps[source];
    return !map.bits.empty() && along(map.bits[0], 0) != 0 ? 0 : 1;
  }

  void choose_maps() {
    const bool keeps_rows = plan_.products.size() > 1 || in_.contains(Op::tile_reduce);
    // Multiply-adds can take any map, so matrix units choose first.
    for (const bool has_units : {true, false}) {
      for (auto& [value, product] : plan_.products) {
        if (has_units == (product.multiplier.way == Way::multiply_adds)) continue;
        const auto fast = [&, value = value](int position) {
          const Source source(in_, in_[value].args[position]);
          return fast_axis(source.value) ^ (source.is_turned ? 1 : 0);
        };
        product.map = product.multiplier.choose_map(plan_.threads, {fast(0), fast(1)}, keeps_rows);
        spread(value, product.map);
        if (!has_units) product.map = plan_.maps[value];
      }
    }
    Block accesses;
    std::ranges::copy_if(order_, std::back_inserter(accesses),
                         [&](Value value) { return ir::is_tile_access(in_[value]); });
    std::ranges::stable_sort(accesses, std::greater(),
                             [&](Value value) { return Sides::of(in_[value]).size(); });
    for (const Value value : accesses) {
      const Instr& instr = in_[value];
      const Source tile(in_, instr.op == Op::load ? value : instr.args.back());
      const ThreadMap map = map_for_access(instr, context_, in_[tile.value].type, plan_.threads);
      if (sides_[tile.value].is_tile()) spread(tile.value, tile.is_turned ? map.turned() : map);
    }
    Block rest(sides_.size());
    std::iota(rest.begin(), rest.end(), 0);
    std::ranges::stable_sort(rest, std::greater(), [&](Value node) { return sides_[node].size(); });
    for (const Value node : rest) {
      if (sides_[node].is_tile()) spread(node, map_for_memory(sides_[node], 1, 1, plan_.threads));
    }
  }

  bool is_read_only(int array) const {
    return in_.arrays[array].role == Role::in && in_.arrays[array].restricted;
  }

  void place_factor(Value value, TilePlan::Product& product, int position) {
    const Multiplier& multiplier = product.multiplier;
    const Source source(in_, in_[value].args[position]);
    const Instr& made = in_[source.value];
    const Sides used = operand_sides(in_[value], position);
    const Sides own = source.is_turned ? used.turned() : used;
    const bool is_loaded = ir::is_tile_access(made) && sides_[source.value] == own;
    if (plan_.stages == 0) return;
    if (position == 0 && multiplier.way != Way::multiply_adds && !is_loaded &&
        sides_[source.value] == own) {
      const ThreadMap& map = plan_.maps[source.value];
      product.holds_a = (source.is_turned ? map.turned() : map).within(mask_of(used)) ==
                        multiplier.factor_map(product.map, 0).within(mask_of(used));
      if (product.holds_a) return;
    }
    Value last_use = value;
    while (parents_[last_use] != parents_[source.value]) last_use = parents_[last_use];
    const Panels panels{own, fast_axis(source.value), multiplier.shared_type};
    bool is_first = true;
    for (TilePlan::Staged& each : plan_.staged) {
      if (each.source != source.value) continue;
      is_first = false;
      if (each.panels != panels) continue;
      each.last_use = last_use;
      product.staged[position] = static_cast<int>(&each - plan_.staged.data());
      return;
    }
    const bool is_copied = is_first && is_loaded && panels.type == made.type &&
                           is_read_only(made.array) &&
                           context_.facts.parameters[made.array].tiles.can_be_mapped &&
                           own[1 - panels.fast] >= 8 && own[panels.fast] * size_of(made.type) >= 16;
    product.staged[position] = static_cast<int>(plan_.staged.size());
    plan_.staged.push_back({source.value, panels, last_use, is_copied});
  }

  void find_held() {
    plan_.is_held.resize(in_.instrs.size());
    for (const Value value : order_) {
      const Instr& instr = in_[value];
      if (Source(in_, value).value != value) continue;
      for (int k = 0; k < std::ssize(instr.args); ++k) {
        const int staged =
            instr.op == Op::tile_product && k < 2 ? plan_.products.at(value).staged[k] : -1;
        if (staged < 0 || !plan_.staged[staged].is_copied)
          plan_.is_held[Source(in_, instr.args[k]).value] = true;
      }
    }
  }

  /// Whether a value follows from a loop's counter, and from what the loop does not change.
  bool is_foreseeable(Value value, Value loop, int& budget) const {
    if (value <= loop) return true;
    const Instr& instr = in_[value];
    return --budget > 0 && ir::is_pure(instr.op) && !ir::has(instr.op, ir::trait::tiled) &&
           std::ranges::all_of(
               instr.args, [&](Value operand) { return is_foreseeable(operand, loop, budget); });
  }

  /// The loads of a factor that its own block makes from them alone, element by element.
  std::set<Value> loads_behind(Value factor) const {
    std::set<Value> loads;
    for (std::set<Value> next{factor}; !next.empty();) {
      const Value value = next.extract(std::prev(next.end())).value();
      if (parents_[value] != parents_[factor] || !sides_[value].is_tile()) continue;
      const Instr& instr = in_[value];
      if (ir::is_tile_access(instr)) {
        loads.insert(value);
      } else if (instr.op == Op::tile_product || instr.op == Op::tile_reduce) {
        return {};
      } else if (ir::is_pure(instr.op)) {
        next.insert(instr.args.begin(), instr.args.end());
      }
    }
    return loads;
  }

  bool can_prefetch(Value load) const {
    const Value loop = parents_[load];
    const Instr& instr = in_[load];
    if (!is_read_only(instr.array) || loop == ir::no_value || in_[loop].op != Op::for_ ||
        in_[in_[loop].args[2]].op != Op::constant)
      return false;
    bool jumps = false;
    in_.walk(loop, [&](Value value, const Instr& inner) {
      jumps = jumps || (ir::is_jump(inner.op) && sides_.joins.target_of(value) == loop);
    });
    int budget = 200;
    return !jumps && std::ranges::all_of(instr.args, [&](Value index) {
      return is_foreseeable(index, loop, budget);
    });
  }

  const TileSides& sides_;
  const Program& in_ = sides_.program;
  const Context& context_;
  TilePlan& plan_;
  Block order_, parents_;
  std::vector<std::vector<std::pair<Value, bool>>> links_;  // With whether one is the other turned.
};

}  // namespace

Source::Source(const Program& program, Value used) : value(used) {
  while (value < program.instrs.size() &&
         (program[value].op == Op::tile_turn || program[value].op == Op::tile_spread)) {
    is_turned = is_turned != (program[value].op == Op::tile_turn);
    value = program[value].args[0];
  }
}

TilePlan::TilePlan(const TileSides& sides, const Context& context, int its_stages)
    : stages(its_stages), uses(sides.program.count_uses()) {
  Planner(sides, context, *this).run();
}

bool TilePlan::has_engines() const {
  return std::ranges::any_of(staged, &Staged::is_copied) ||
         std::ranges::any_of(products, [](const auto& entry) {
           return entry.second.multiplier.way == Way::warpgroups;
         });
}

void refuse_tile(const TileSides& sides, Value value, Sides tile, std::int64_t fitting,
                 const std::string& reason) {
  Sides fit = tile;
  while (fit.size() > std::max<std::int64_t>(fitting, 1)) fit[fit.rows > fit.columns ? 0 : 1] /= 2;
  throw Unsupported(
      fmt::format("{}: a tile of {} by {} is too large for the device: {}.",
                  sides.program.describe(sides.site_of(value)), tile.rows, tile.columns, reason),
      fmt::format("use {} by {}, and more groups or a loop.", fit.rows, fit.columns));
}

}  // namespace lanewise::detail::passes
