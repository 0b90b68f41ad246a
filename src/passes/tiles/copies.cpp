#include "passes/tiles/copies.hpp"

namespace lanewise::detail::passes {
namespace {

constexpr int longest_box_side = 256;
/// A box there is all zeros.
constexpr int far_outside = -(1 << 20);

}  // namespace

void emit_signal(ir::Builder& out, ir::Signal kind, int signals, Expr which, Expr number) {
  out.emit({.op = Op::signal,
            .args = {which, number},
            .array = signals,
            .bits = static_cast<Bits>(kind)});
}

CopyRing::CopyRing(Group& group, std::vector<Panels> tiles, int its_stages, int signals,
                   int first_signal)
    : stages(its_stages),
      group_(group),
      tiles_(std::move(tiles)),
      signals_(signals),
      first_signal_(first_signal),
      stage_(group.out.variable(group.thread.like(0))),
      parity_(group.out.variable(group.thread.like(0))) {}

void CopyRing::take_memory() {
  for (const Panels& tile : tiles_)
    rooms_.push_back(group_.allocate(tile.type, stages * tile.sides.size()));
  group_.before_copy();
}

void CopyRing::release_memory() {
  for (const Room& room : std::exchange(rooms_, {})) group_.release(room);
}

SharedTile CopyRing::tile_at(std::size_t position, Expr stage) const {
  const Panels& tile = tiles_[position];
  return {group_, tile, rooms_[position], stage * tile.sides.size()};
}

void CopyRing::fill(int ahead, const std::vector<TileAccess>& loads) const {
  ir::Builder& out = group_.out;
  const Expr unwrapped = out.get(stage_) + ahead % stages;
  const Expr stage = out.select(unwrapped < stages, unwrapped, unwrapped - stages);
  int bytes = 0;
  for (const Panels& tile : tiles_) bytes += tile.sides.size() * size_of(tile.type);
  emit_signal(out, ir::Signal::expect, signals_, stage + first_signal_, stage.like(bytes));
  for (std::size_t k = 0; k < loads.size(); ++k)
    copy(tile_at(k, stage), loads[k], stage + first_signal_);
}

void CopyRing::copy(const SharedTile& target, const TileAccess& load, Expr signal) const {
  ir::Builder& out = group_.out;
  const int rank = out.program().arrays[load.instr.array].rank;
  const int fast = target.panels.fast;
  const ir::TileMap map{load.instr.array, rank - 1 - fast, rank - 2 + fast,
                        std::min(load.sides[1 - fast], longest_box_side), target.width()};
  std::vector<ir::TileMap>& maps = out.program().tile_maps;
  const Bits number = std::ranges::find(maps, map) - maps.begin();
  if (number == maps.size()) maps.push_back(map);
  const Spot in_box = spot_at(1 - fast, map.slow - 1) | spot_at(fast, map.fast - 1);
  for (const Spot box : spots_in(mask_of(load.sides) & ~in_box)) {
    Instr instr{.op = Op::copy_tile,
                .args = {target.offset(box), signal},
                .array = target.room.array,
                .field = signals_,
                .bits = number};
    for (int axis = 0; axis < rank; ++axis) {
      const Expr index =
          load.corner(axis).cast(int32) + (axis < rank - 2 ? 0 : along(box, axis + 2 - rank));
      instr.args.push_back(
          out.select(load.exists(), index, index.like(axis == map.fast_axis ? far_outside : 0)));
    }
    out.emit(std::move(instr));
  }
}

std::vector<SharedTile> CopyRing::await() const {
  ir::Builder& out = group_.out;
  const Expr stage = out.get(stage_);
  emit_signal(out, ir::Signal::await, signals_, stage + first_signal_, out.get(parity_));
  std::vector<SharedTile> tiles;
  group_.before_read(rooms_);
  for (std::size_t k = 0; k < tiles_.size(); ++k) tiles.push_back(tile_at(k, stage));
  return tiles;
}

void CopyRing::advance() const {
  ir::Builder& out = group_.out;
  const Expr next = out.get(stage_) + 1;
  const Expr wraps = next == stages;
  out.set(stage_, stages == 1 ? next.like(0) : out.select(wraps, next.like(0), next));
  out.set(parity_, out.get(parity_) ^ wraps.cast(int32));
}

}  // namespace lanewise::detail::passes
