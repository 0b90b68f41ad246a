// On a GPU each thread holds its part of a tile in registers, so elementwise work is written out
// for each of them. Tiles pass through shared memory only to change their map, and to be factors.
//
// The factors that a loop loads are fetched for a later iteration: by the copy engine if there is
// one, and else into registers. Warpgroups' products run on while the loop goes round.
#include <ranges>

#include "core/report.hpp"
#include "passes/interval.hpp"
#include "passes/tiles/copies.hpp"
#include "passes/tiles/expander.hpp"
#include "passes/tiles/plan.hpp"
#include "passes/tiles/reductions.hpp"
#include "passes/tiles/transfers.hpp"

namespace lanewise::detail::passes {
namespace {

constexpr int most_stages = 4;
/// A ring takes a fourth stage only if two groups then still fit a multiprocessor.
constexpr int small_stage_bytes = 24 << 10;
/// A smaller tile is stored as it is held, whatever that does to memory.
constexpr int worth_rearranging = 1024;

class RegisterExpander : public Expander {
 public:
  RegisterExpander(const TileSides& its_sides, const Context& its_context, const TilePlan& plan)
      : Expander(its_sides, its_context, plan.threads),
        plan_(plan),
        group_(out, context, thread, plan.has_engines()),
        part_bytes_(static_cast<int>(context.target.shared_bytes / (plan.stages == 0 ? 4 : 1))) {}

  /// What took the most shared memory.
  Value hungriest = 0;

 private:
  /// The loads that one ring serves: those of a loop, or a single one.
  struct Pipeline {
    std::vector<int> staged = {};
    std::optional<CopyRing> ring = {};
  };
  struct Known {
    Value value;
    Registers registers;
  };

  void rewrite_body() override {
    for (int k = 0; k < std::ssize(plan_.staged); ++k) {
      const Value load = plan_.staged[k].source;
      const auto loop = plan_.prefetched.find(load);
      if (plan_.staged[k].is_copied)
        pipelines_[loop != plan_.prefetched.end() ? loop->second : load].staged.push_back(k);
    }
    if (pipelines_.empty()) return Expander::rewrite_body();
    // Each shared array is a whole number of the swizzle's periods.
    const int period = ir::swizzle_bytes / size_of(uint64);
    const int signals =
        add_array(Role::shared, uint64,
                  (std::ssize(pipelines_) * most_stages + period - 1) / period * period);
    int count = 0;
    for (auto& [owner, pipeline] : pipelines_) {
      std::vector<Panels> tiles;
      int bytes = 0;
      for (const int k : pipeline.staged) {
        tiles.push_back(plan_.staged[k].panels);
        bytes += tiles.back().sides.size() * size_of(tiles.back().type);
      }
      const int stages =
          in[owner].op != Op::for_
              ? 1
              : std::min(plan_.stages, most_stages - (bytes > small_stage_bytes ? 1 : 0));
      pipeline.ring.emplace(group_, std::move(tiles), stages, signals, count);
      count += stages;
    }
    const auto each_signal = [&](ir::Signal kind) {
      out.if_(thread == 0, [&] {
        for (int k = 0; k < count; ++k) emit_signal(out, kind, signals, number(k), number(0));
      });
    };
    each_signal(ir::Signal::start);
    out.emit({.op = Op::barrier, .axis = 1});
    Expander::rewrite_body();
    // A hardware group that takes several of an indirect launch's starts them again.
    if (context.facts.counts == Counts::host) return;
    group_.barrier();
    each_signal(ir::Signal::end);
  }

  CopyRing* ring_of(Value owner) {
    const auto found = pipelines_.find(owner);
    return found != pipelines_.end() ? &*found->second.ring : nullptr;
  }

  // Values.

  const Registers* find(Value value, const ThreadMap& map) const {
    const Spot all = mask_of(sides[value]);
    for (const Known& known : known_ | std::views::reverse) {
      if (known.value == value && known.registers.map.within(all) == map.within(all))
        return &known.registers;
    }
    return nullptr;
  }

  /// Its part in a map, which may be one for a larger tile.
  Registers get(Value used, const ThreadMap& given) {
    const Source source(in, used);
    const Value value = source.value;
    if (!sides[value].is_tile()) return {{}, given, {{0, new_value[value]}}};
    const ThreadMap map = source.is_turned ? given.turned() : given;
    const Registers* found = find(value, map);
    Registers tile = found != nullptr ? *found : make(value, map);
    if (found == nullptr) known_.push_back({value, tile});
    tile.map = map;
    return source.is_turned ? tile.turned() : tile;
  }

  Registers make(Value value, const ThreadMap& map) {
    if (sides.is_positional(value)) return compute(value, in[value], map);
    const Registers& home = held_.at(value);
    const Spot all = mask_of(home.sides);
    if (home.map.within(all) != map.within(all))
      return rearranged(group_, get(value, home.map), map, part_bytes_);
    return home.is_pending ? group_.awaited(home) : home;
  }

  Registers get(Value used, const ThreadMap& map, Sides shape) {
    const Registers tile = get(used, map);
    return Registers::make(shape, map, [&](Spot spot) { return tile.at(spot); });
  }

  /// The map that it has, or else `otherwise`.
  ThreadMap map_of(Value used, Sides shape, const ThreadMap& otherwise) const {
    const Source source(in, used);
    const auto found = held_.find(source.value);
    if (found == held_.end() || sides[source.value].size() != shape.size()) return otherwise;
    return source.is_turned ? found->second.map.turned() : found->second.map;
  }
  Registers get_as_held(Value used, Sides shape) {
    return get(used, map_of(used, shape, map_for_memory(shape, 1, 1, threads)), shape);
  }

  Registers compute(Value value, const Instr& instr, const ThreadMap& map) {
    const Sides own = sides[value];
    if (instr.op == Op::tile_column || instr.op == Op::tile_inside) {
      const Expr row = map.coordinate(thread, own, 0), column = map.coordinate(thread, own, 1);
      std::optional<TileAccess> access;
      if (instr.op == Op::tile_inside) access.emplace(out, context, translated(instr));
      return Registers::make(own, map, [&](Spot spot) {
        const Expr across = column + along(spot, 1);
        return access ? access->holds(row + along(spot, 0), across) : across;
      });
    }
    std::vector<Registers> operands;
    operands.reserve(instr.args.size());
    for (const Value operand : instr.args) operands.push_back(get(operand, map));
    return Registers::make(own, map, [&](Spot spot) {
      Instr single = instr;
      for (std::size_t k = 0; k < operands.size(); ++k) single.args[k] = operands[k].at(spot);
      return out.emit(std::move(single));
    });
  }

  Value expand(Value value, const Instr& instr) override {
    const bool is_tile = sides[value].is_tile();
    if (instr.op == Op::declare || sides.is_tile_in_cell(instr)) {
      access_cell(value, instr);
    } else if (ir::is_tile_access(instr)) {
      instr.op == Op::load ? load(value, instr) : store(instr);
    } else if (instr.op == Op::argument || instr.op == Op::result) {
      Registers tile = read_variables(held_.at(joins.read_by(value)));
      held_[value] = tile.is_pending && instr.op == Op::result ? group_.awaited(tile) : tile;
    } else if (instr.op == Op::check) {
      for (const auto& [spot, holds] : get_as_held(instr.args[0], sides[instr.args[0]]).values)
        out.apply(Op::check, {holds});
    } else if (instr.op == Op::tile_product) {
      held_[value] = multiply(instr, plan_.products.at(value));
    } else if (instr.op == Op::tile_reduce) {
      held_[value] = reduced(group_, get_as_held(instr.args[0], Sides::of(instr)), instr.field,
                             static_cast<Op>(instr.bits), part_bytes_);
    } else if (Source(in, value).value != value) {
      return is_tile ? ir::no_value : new_value[instr.args[0]];
    } else if (!sides.is_positional(value)) {
      held_[value] = compute(value, instr, plan_.maps[value]);
    }
    return is_tile || ir::acts(instr.op) ? ir::no_value : held_.at(value).at(0);
  }

  Value expand_scalar(Value value, const Instr& instr) override {
    if (ir::is_checked_access(instr.op) && in.arrays[instr.array].is_global())
      group_.before_access(instr);
    return Expander::expand_scalar(value, instr);
  }

  Expr share(Expr value) override {
    const Room room = group_.allocate(value.type(), 1);
    const SharedTile cell(group_, {{}, 1, value.type()}, room);
    const ThreadMap first = map_for_memory({}, 1, 1, threads);
    cell.write({{}, first, {{0, value}}});
    group_.release(room);
    return out.at(cell.read({}, first).at(0));
  }

  // Memory.

  void access_cell(Value value, const Instr& instr) {
    const Value cell = sides.cell_of(instr.array);
    const ThreadMap& map = plan_.maps[cell];
    const ir::Array& array = in.arrays[instr.array];
    const int count = map.registers(sides[cell]);
    if (instr.op == Op::declare) {
      const int made = cells_[instr.array] =
          add_array(Role::local, array.element.fields[0].type, array.shape.size() * count);
      out.program().arrays[made].zeroed = array.zeroed;
      out.emit({.op = Op::declare, .array = made});
      return;
    }
    const Expr first = slot_of(instr) * count;
    int next = 0;
    if (instr.op == Op::load) {
      held_[value] = Registers::make(
          sides[cell], map, [&](Spot) { return out.read(cells_.at(instr.array), first + next++); });
      return;
    }
    const Registers tile = get(instr.args.back(), map);
    for (const Spot spot : spots_in(map.own(sides[cell])))
      out.write(cells_.at(instr.array), first + next++, tile.at(spot));
  }

  void load(Value value, const Instr& instr) {
    const TileAccess access(out, context, translated(instr));
    access.report();
    if (CopyRing* ring = ring_of(value)) {
      ring->take_memory();
      out.if_(thread == 0, [&] { ring->fill(0, {access}); });
      await_stage(value);
      ring->advance();
    }
    if (fetched_.contains(value)) {
      held_[value] = read_variables(fetched_.at(value));
    } else if (plan_.is_held[value]) {
      group_.before_access(instr);
      held_[value] = load_tile(group_, access, plan_.maps[value]);
    }
  }

  void store(const Instr& instr) {
    const TileAccess access(out, context, translated(instr));
    access.report();
    const DType type = in[instr.args.back()].type;
    const ThreadMap best = map_for_access(instr, context, type, threads);
    const ThreadMap held = map_of(instr.args.back(), access.sides, best);
    const bool rearranges = plan_.stages > 1 && access.sides.size() >= worth_rearranging &&
                            stores_scraps(access, held, type);
    Registers tile = get(instr.args.back(), held, access.sides);
    if (rearranges) tile = rearranged(group_, tile, best, part_bytes_ / 3);
    group_.before_access(instr);
    store_tile(group_, access, tile);
  }

  // Products.

  void stage(int position) {
    const TilePlan::Staged& staged = plan_.staged[position];
    const Panels& panels = staged.panels;
    const Registers tile = get_as_held(staged.source, panels.sides);
    const SharedTile shared(group_, panels, group_.allocate(panels.type, panels.sides.size()));
    shared.write(tile);
    shared_.insert_or_assign(position, shared);
  }

  Registers multiply(const Instr& instr, const TilePlan::Product& product) {
    const Multiplier& multiplier = product.multiplier;
    const Value start = instr.args[2];
    Registers total{multiplier.sides, product.map};
    const auto running = held_.find(start);
    if (multiplier.way == Multiplier::Way::warpgroups && running != held_.end() &&
        running->second.is_pending && uses[start] == 1 && running->second.sides == total.sides &&
        running->second.map.within(mask_of(total.sides)) == total.map) {
      total = running->second;
    } else if (!in.is_constant(start, 0)) {
      total = get(start, total.map, total.sides);
    }
    if (plan_.stages == 0) return multiply_in_slices(instr, multiplier, std::move(total));
    const auto factor = [&](int position) {
      const SharedTile& tile = shared_.at(product.staged[position]);
      return Source(in, instr.args[position]).is_turned ? tile.turned() : tile;
    };
    if (product.holds_a) {
      const Registers a = get(instr.args[0], multiplier.factor_map(total.map, 0));
      multiplier.multiply(group_, &a, nullptr, factor(1), total);
    } else {
      const SharedTile a = factor(0);
      multiplier.multiply(group_, nullptr, &a, factor(1), total);
    }
    return total;
  }

  Registers multiply_in_slices(const Instr& instr, const Multiplier& multiplier, Registers total) {
    const DType type = multiplier.shared_type;
    const int bytes = (total.sides.rows + total.sides.columns) * size_of(group_.word_for(type));
    int depth = instr.field;
    while (depth > multiplier.least_depth() && depth * bytes > 3 * part_bytes_) depth /= 2;
    const Registers a = get_as_held(instr.args[0], operand_sides(instr, 0));
    const Registers b = get_as_held(instr.args[1], operand_sides(instr, 1));
    const auto slice = [&](Sides shape) {
      return SharedTile(group_, {shape, 1, type}, group_.allocate(type, shape.size()));
    };
    const SharedTile left = slice({total.sides.rows, depth});
    const SharedTile right = slice({depth, total.sides.columns});
    for (int k = 0; k < instr.field; k += depth) {
      left.write(a, spot_at(1, instr.field - depth), spot_at(1, k));
      right.write(b, spot_at(0, instr.field - depth), spot_at(0, k));
      multiplier.multiply(group_, nullptr, &left, right, total);
    }
    group_.release(left.room);
    group_.release(right.room);
    return total;
  }

  // Control flow.

  Registers new_variables(Registers tile) {
    for (auto& [spot, value] : tile.values) value = out.variable(value);
    return tile;
  }
  Registers read_variables(Registers variables) {
    for (auto& [spot, value] : variables.values) value = out.get(value);
    return variables;
  }
  void set_variables(const Registers& variables, const Registers& tile) {
    for (const auto& [spot, variable] : variables.values) out.set(variable, tile.at(spot));
  }

  /// Whether a loop goes round while the product that gives this part of its state runs. The ring
  /// must have a stage to spare for that.
  bool runs_on(Value join) {
    const CopyRing* ring = ring_of(joins[join].owner);
    const Value last = joins[join].sources.back();
    if (ring == nullptr || ring->stages < 3 || !plan_.products.contains(last)) return false;
    const TilePlan::Product& product = plan_.products.at(last);
    return product.multiplier.way == Multiplier::Way::warpgroups && last > joins[join].owner &&
           uses[last] == 1 && sides[join] == sides[last] &&
           product.map == plan_.maps[join].within(mask_of(sides[join]));
  }
  bool has_running_products(Value loop) {
    for (int k = 0; k < in[loop].result_count(); ++k) {
      if (runs_on(joins.first_of(loop) + k)) return true;
    }
    return false;
  }

  void declare(Value join) override {
    const Expr zero = out.constant(joins[join].type, 0);
    held_[join] =
        new_variables(Registers::make(sides[join], plan_.maps[join], [&](Spot) { return zero; }));
    held_[join].is_pending = runs_on(join);
  }

  void hand_over(Value passer, const std::vector<Handover>& tiles) override {
    for (const auto& [join, source] : tiles) {
      const Registers& variables = held_.at(join);
      if (!variables.is_pending) {
        set_variables(variables, get(source, variables.map));
      } else if (in[passer].op == Op::yield) {
        set_variables(variables, held_.at(source));
      } else {
        // The assembler lets no product run on if the first sums are made on the way past the loop.
        set_variables(variables, group_.awaited(get(source, variables.map, variables.sides)));
      }
    }
    if (ir::is_jump(in[passer].op)) group_.before_jump();
  }

  /// A value of a loop's body, as it is where the counter has another value.
  Value foreseen(Value value, Value loop, Expr counter) {
    if (value <= loop) return value == loop ? counter.value : new_value[value];
    Instr instr = in[value];
    for (Value& operand : instr.args) operand = foreseen(operand, loop, counter);
    return out.emit(std::move(instr));
  }

  /// The iteration that is `ahead` of one, and whether there is such an iteration.
  std::pair<Expr, Expr> iteration_after(Value loop, Expr counter, int ahead) {
    const Instr& instr = in[loop];
    const bool is_upward = Interval::exactly(instr.type, in[instr.args[2]].bits).low > 0;
    const Expr end = arg(instr, 1), step = arg(instr, 2);
    const Expr left = as_unsigned(is_upward ? end - counter : counter - end);
    const Expr stride = as_unsigned(is_upward ? step : -step);
    return {counter + step * ahead,
            (is_upward ? counter < end : counter > end) & ((left - 1) / stride >= ahead)};
  }

  TileAccess access_at(Value load, Value loop, Expr counter, Value wanted = ir::no_value) {
    Instr instr = in[load];
    for (Value& index : instr.args) index = foreseen(index, loop, counter);
    return {out, context, std::move(instr), wanted};
  }

  Registers fetch(Value load, Value loop, Expr counter, int ahead) {
    const auto [later, exists] = iteration_after(loop, counter, ahead);
    return load_tile(group_, access_at(load, loop, later, exists), plan_.maps[load]);
  }

  void fill_stage(Value loop, Expr counter, int ahead) {
    const auto [later, exists] = iteration_after(loop, counter, ahead);
    out.if_((thread == 0) & exists, [&, later = later] {
      std::vector<TileAccess> loads;
      for (const int k : pipelines_.at(loop).staged)
        loads.push_back(access_at(plan_.staged[k].source, loop, later));
      ring_of(loop)->fill(ahead, loads);
    });
  }

  void await_stage(Value owner) {
    const std::vector<SharedTile> tiles = ring_of(owner)->await();
    for (std::size_t k = 0; k < tiles.size(); ++k)
      shared_.insert_or_assign(pipelines_.at(owner).staged[k], tiles[k]);
  }

  /// How many iterations ahead a loop's ring is filled.
  int lead_of(Value loop) { return ring_of(loop)->stages - (has_running_products(loop) ? 1 : 0); }

  void expand_statement(Value value, const Instr& instr) override {
    CopyRing* ring = ring_of(value);
    if (ring != nullptr) {
      ring->take_memory();
      for (int ahead = 0; ahead < lead_of(value); ++ahead) fill_stage(value, arg(instr, 0), ahead);
    }
    for (const auto& [load, loop] : plan_.prefetched) {
      const bool is_copied =
          ring != nullptr &&
          std::ranges::any_of(pipelines_.at(value).staged,
                              [&, load = load](int k) { return plan_.staged[k].source == load; });
      if (loop == value && !is_copied)
        fetched_[load] = new_variables(fetch(load, loop, arg(instr, 0), 0));
    }
    group_.before_jump();
    const auto accessed = group_.accessed();
    Expander::expand_statement(value, instr);
    group_.after_jump(in, value, accessed, ring != nullptr && has_running_products(value));
    group_.await_products();
    if (ring != nullptr) ring->release_memory();
  }

  void expand_block(Value owner, const Block& block) override {
    CopyRing* ring = ring_of(owner);
    const bool runs = ring != nullptr && has_running_products(owner);
    const std::size_t known = known_.size();
    const auto accessed = group_.accessed();
    if (owner != ir::no_value)
      group_.after_jump(in, ir::is_loop(in[owner].op) ? owner : ir::no_value, accessed, runs);
    if (ring != nullptr) {
      out.program().instrs[new_value[owner]].bits = 1;  // It gains nothing from being unrolled.
      await_stage(owner);
    }
    for (const Value value : block) {
      if (out.has_jumped()) break;
      expand_with_factors(value);
    }
    known_.erase(known_.begin() + static_cast<std::ptrdiff_t>(known), known_.end());
    if (owner == ir::no_value) return;
    if (!out.has_jumped()) runs ? group_.await_earlier_products() : group_.before_jump();
    if (ring != nullptr) {
      group_.barrier();
      fill_stage(owner, out.at(new_value[owner]), lead_of(owner));
      ring->advance();
    }
    group_.after_jump(in, ir::no_value, accessed);
  }

  void expand_with_factors(Value value) {
    const std::int64_t before = out.program().bytes_of(Role::shared);
    visit(value);
    for (int k = 0; k < std::ssize(plan_.staged); ++k) {
      const TilePlan::Staged& staged = plan_.staged[k];
      if (staged.source == value && !staged.is_copied) stage(k);
      if (staged.last_use != value) continue;
      if (!staged.is_copied) group_.release(shared_.at(k).room);
      if (staged.is_copied && ring_of(staged.source) != nullptr)
        ring_of(staged.source)->release_memory();
    }
    if (fetched_.contains(value)) {
      const Value loop = plan_.prefetched.at(value);
      set_variables(fetched_.at(value), fetch(value, loop, out.at(new_value[loop]), 1));
    }
    const bool is_single = !ir::has(in[value].op, ir::trait::nests);
    if (is_single && out.program().bytes_of(Role::shared) > before) hungriest = value;
  }

  const TilePlan& plan_;
  Group group_;
  int part_bytes_;                    // The most that a tile should take as it changes its map.
  std::map<Value, Registers> held_;   // Those of a join are variables.
  std::vector<Known> known_;          // What is in scope in other maps, or has been waited for.
  std::map<int, SharedTile> shared_;  // By position in `TilePlan::staged`.
  std::map<Value, Pipeline> pipelines_;
  std::map<Value, Registers> fetched_;  // The variables that hold a load for the next iteration.
  std::map<int, int> cells_;
};

}  // namespace

Program expand_in_registers(const TileSides& sides, const Context& context) {
  for (int stages = most_stages;; --stages) {
    const TilePlan plan(sides, context, stages);
    RegisterExpander expander(sides, context, plan);
    Program program = expander.run();
    const std::int64_t needed = program.bytes_of(Role::shared);
    const std::int64_t allowed = context.target.shared_bytes;
    if (needed <= allowed) return program;
    if (stages != 0) continue;
    const Instr& instr = sides.program[expander.hungriest];
    const Sides tile = instr.op == Op::tile_reduce || ir::is_tile_access(instr)
                           ? Sides::of(instr)
                           : sides[expander.hungriest];
    refuse_tile(sides, expander.hungriest, tile, tile.size() * allowed / needed,
                fmt::format("the kernel needs {} bytes of shared memory, and may have {}", needed,
                            allowed));
  }
}

}  // namespace lanewise::detail::passes
