#include "passes/tiles/transfers.hpp"

#include <functional>

namespace lanewise::detail::passes {
namespace {

constexpr int vector_bytes = 16;
constexpr int sector_bytes = 32;

/// The most elements that one instruction can take, with all or none of them in the array.
int longest_run(const Instr& access, const TileFacts& facts, DType type) {
  if (access.op == Op::atomic || !facts.starts_aligned) return 1;
  return facts.ends_aligned || facts.is_whole[facts.fast] ? vector_bytes / size_of(type) : 1;
}

int fast_axis(const TileFacts& facts) { return facts.fast < 0 ? 1 : facts.fast; }

int run_of(const TileAccess& access, const ThreadMap& map, DType type) {
  return std::min(longest_run(access.instr, access.facts, type),
                  map.run(access.sides, fast_axis(access.facts)));
}

/// Calls `visit(spots, offset, enabled)` for each run of a thread's elements.
void each_run(Group& group, const TileAccess& access, const ThreadMap& map, DType type,
              const std::function<void(const std::vector<Spot>&, Expr, Expr)>& visit) {
  const Spot in_run = spot_at(fast_axis(access.facts), run_of(access, map, type) - 1);
  const Expr row = map.coordinate(group.thread, access.sides, 0);
  const Expr column = map.coordinate(group.thread, access.sides, 1);
  const Expr first = access.offset(row, column);
  for (const Spot spot : spots_in(map.own(access.sides) & ~in_run)) {
    std::vector<Spot> spots = spots_in(in_run);
    for (Spot& each : spots) each |= spot;
    const Expr down = row.like(along(spot, 0)), across = row.like(along(spot, 1));
    visit(spots, first + access.distance(0, down) + access.distance(1, across),
          access.holds(row + down, column + across));
  }
}

}  // namespace

ThreadMap map_for_access(const Instr& access, const Context& context, DType type, int threads) {
  const TileFacts& facts = context.facts.parameters[access.array].tiles;
  const Sides sides = Sides::of(access);
  const int run = std::clamp(sides.size() / threads, 1, longest_run(access, facts, type));
  return map_for_memory(sides, fast_axis(facts), run, threads);
}

bool stores_scraps(const TileAccess& access, const ThreadMap& map, DType type) {
  if (access.facts.fast < 0) return false;
  const auto lanes = std::span(map.bits).first(std::min<std::size_t>(5, map.bits.size()));
  int run = run_of(access, map, type);
  while (std::ranges::count(lanes, spot_at(access.facts.fast, run)) != 0) run *= 2;
  return run * size_of(type) < sector_bytes && run < access.sides[access.facts.fast];
}

Registers load_tile(Group& group, const TileAccess& access, const ThreadMap& map) {
  const DType type = access.instr.type;
  Registers tile{access.sides, map};
  each_run(group, access, map, type,
           [&](const std::vector<Spot>& spots, Expr offset, Expr enabled) {
             if (spots.size() == 1) {
               tile.values[spots[0]] = access.perform(offset, enabled);
               return;
             }
             const Value vector = group.out.emit({.op = Op::read_vector,
                                                  .type = type,
                                                  .args = {offset, enabled},
                                                  .array = access.instr.array,
                                                  .bits = spots.size()});
             for (Bits k = 0; k < spots.size(); ++k) {
               tile.values[spots[k]] =
                   group.out.emit({.op = Op::extract, .type = type, .args = {vector}, .bits = k});
             }
           });
  return tile;
}

void store_tile(Group& group, const TileAccess& access, const Registers& tile) {
  ir::Builder& out = group.out;
  const Expr is_first = tile.map.is_first(group.thread, access.sides);
  each_run(group, access, tile.map, out.at(tile.at(0)).type(),
           [&](const std::vector<Spot>& spots, Expr offset, Expr enabled) {
             if (spots.size() == 1) {
               access.perform(offset, enabled & is_first, tile.at(spots[0]));
               return;
             }
             Instr write{.op = Op::write_vector, .args = {offset}, .array = access.instr.array};
             for (const Spot spot : spots) write.args.push_back(tile.at(spot));
             out.if_(enabled & is_first, [&] { out.emit(std::move(write)); });
           });
}

}  // namespace lanewise::detail::passes
