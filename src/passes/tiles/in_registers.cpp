// On a GPU each thread holds its part of a tile in registers, so elementwise work is written out
// for each of them. Tiles pass through shared memory only to change their map, and to be factors.
#include <ranges>

#include "core/report.hpp"
#include "passes/tiles/expander.hpp"
#include "passes/tiles/pipelines.hpp"
#include "passes/tiles/reductions.hpp"
#include "passes/tiles/transfers.hpp"

namespace lanewise::detail::passes {
namespace {

/// A smaller tile is stored as it is held, whatever that does to memory.
constexpr int worth_rearranging = 1024;

class RegisterExpander : public Expander {
 public:
  RegisterExpander(const TileSides& its_sides, const Context& its_context, const TilePlan& plan)
      : Expander(its_sides, its_context, plan.threads),
        plan_(plan),
        group_(out, context, thread, plan.has_engines()),
        pipelines_(sides, plan, group_, new_value),
        part_bytes_(static_cast<int>(context.target.shared_bytes / (plan.stages == 0 ? 4 : 1))) {}

  /// What took the most shared memory.
  Value hungriest = 0;

 private:
  struct Known {
    Value value;
    Registers registers;
  };

  void rewrite_body() override {
    Expander::rewrite_body();
    pipelines_.end_kernel();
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
      Registers tile = held_.at(joins.read_by(value)).contents(out);
      held_[value] = tile.is_pending && instr.op == Op::result ? group_.awaited(tile, true) : tile;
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
    if (std::optional<Registers> fetched = pipelines_.take(value, access)) {
      held_[value] = *std::move(fetched);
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
    pipelines_.factors.insert_or_assign(position, shared);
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
      const SharedTile& tile = pipelines_.factors.at(product.staged[position]);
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

  void declare(Value join) override {
    const Expr zero = out.constant(joins[join].type, 0);
    held_[join] = Registers::make(sides[join], plan_.maps[join], [&](Spot) {
                    return zero;
                  }).as_variables(out);
    held_[join].is_pending = pipelines_.runs_on(join);
  }

  void hand_over(Value passer, const std::vector<Handover>& tiles) override {
    for (const auto& [join, source] : tiles) {
      const Registers& variables = held_.at(join);
      if (!variables.is_pending) {
        variables.assign(out, get(source, variables.map));
      } else if (in[passer].op == Op::yield) {
        variables.assign(out, held_.at(source));
      } else {
        // The assembler lets no product run on if the first sums are made on the way past the loop.
        variables.assign(out, group_.awaited(get(source, variables.map, variables.sides)));
      }
    }
    if (ir::is_jump(in[passer].op)) group_.before_jump();
  }

  void expand_statement(Value value, const Instr& instr) override {
    pipelines_.before(value);
    group_.before_jump();
    const Group::Accesses accessed = group_.accessed();
    Expander::expand_statement(value, instr);
    group_.after_jump(in, value, accessed, pipelines_.has_running_products(value));
    group_.await_products();
    pipelines_.after(value);
  }

  void expand_block(Value owner, const Block& block) override {
    if (owner == ir::no_value) return expand_all(block);
    const bool runs = pipelines_.has_running_products(owner);
    const Group::Accesses accessed = group_.accessed();
    const auto known = std::ssize(known_);
    group_.after_jump(in, ir::is_loop(in[owner].op) ? owner : ir::no_value, accessed, runs);
    pipelines_.start_iteration(owner);
    expand_all(block);
    if (!out.has_jumped()) runs ? group_.await_earlier_products() : group_.before_jump();
    pipelines_.end_iteration(owner);
    known_.erase(known_.begin() + known, known_.end());
    group_.after_jump(in, ir::no_value, accessed);
  }

  void expand_all(const Block& block) {
    for (const Value value : block) {
      if (out.has_jumped()) return;
      const std::int64_t before = out.program().bytes_of(Role::shared);
      visit(value);
      for (int k = 0; k < std::ssize(plan_.staged); ++k) {
        const TilePlan::Staged& staged = plan_.staged[k];
        if (staged.source == value && !staged.is_copied) stage(k);
        if (staged.last_use != value) continue;
        staged.is_copied ? pipelines_.release(staged.source)
                         : group_.release(pipelines_.factors.at(k).room);
      }
      pipelines_.fetch_next(value);
      const bool is_single = !ir::has(in[value].op, ir::trait::nests);
      if (is_single && out.program().bytes_of(Role::shared) > before) hungriest = value;
    }
  }

  const TilePlan& plan_;
  Group group_;
  Pipelines pipelines_;
  int part_bytes_;                   // The most that a tile should take as it changes its map.
  std::map<Value, Registers> held_;  // Those of a join are variables.
  std::vector<Known> known_;         // What is in scope in other maps, or has been waited for.
  std::map<int, int> cells_;  // The array of a thread's parts, for each `Local` array of tiles.
};

}  // namespace

Program expand_in_registers(const TileSides& sides, const Context& context) {
  for (int stages = TilePlan::most_stages;; --stages) {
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
