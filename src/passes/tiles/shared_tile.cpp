#include "passes/tiles/shared_tile.hpp"

#include "ir/matrix_units.hpp"

namespace lanewise::detail::passes {
namespace {

constexpr int chunk_bytes = 16;

Expr to_word(Expr value, DType word) {
  return (value.type() == bool_ ? value : as_unsigned(value)).cast(word);
}

Expr from_word(Expr word, DType type) {
  return type == bool_ ? word != 0 : word.cast(unsigned_of_size(size_of(type))).bit_cast(type);
}

/// Takes the bits of `fixed` out of a spot, and closes the gaps on each axis.
Spot without(Spot spot, Spot fixed) {
  Spot result = 0;
  for (const Spot bit : bits_in(spot & ~fixed))
    result |= bit >> std::popcount(fixed & (bit - 1) & axis_mask(bit > axis_mask(0) ? 1 : 0));
  return result;
}

ThreadMap without(ThreadMap map, Spot fixed) {
  for (Spot& bit : map.bits) bit = without(bit, fixed);
  return map;
}

}  // namespace

SharedTile::SharedTile(Group& group, const Panels& its_panels, const Room& its_room, Expr start)
    : panels(its_panels),
      room(its_room),
      group_(&group),
      start_(start.builder != nullptr ? start + room.first : group.thread.like(room.first)),
      word_(group.word_for(panels.type)) {}

SharedTile SharedTile::turned() const {
  SharedTile other = *this;
  other.panels = panels.turned();
  return other;
}

int SharedTile::width() const {
  return std::min(panels.sides[panels.fast], ir::panel_bytes / size_of(word_));
}

int SharedTile::plain(Spot spot) const {
  const int across = along(spot, panels.fast);
  return (across / width() * panels.sides[1 - panels.fast] + along(spot, 1 - panels.fast)) *
             width() +
         across % width();
}

Expr SharedTile::plain(const ThreadMap& map) const {
  std::vector<int> targets;
  targets.reserve(map.bits.size());
  for (const Spot bit : map.bits) targets.push_back(plain(bit));
  return moved_bits(group_->thread, targets);
}

Expr SharedTile::offset(Spot spot, const ThreadMap& map) const {
  return start_ + plain(map) + plain(spot);
}

/// The swizzle is linear in the bits, so most of a constant spot stays a constant.
Expr SharedTile::place(Expr plain_part, Spot spot) const {
  const int swizzled = (width() - 1) & -(chunk_bytes / size_of(word_));
  const int known = plain(spot) ^ (plain(spot) >> 3 & swizzled);
  const Expr varying = plain_part ^ (plain_part >> 3 & swizzled);
  return start_ + (varying ^ (known & swizzled)) + (known & ~swizzled);
}

int SharedTile::run_of(const ThreadMap& map, Sides sides) const {
  return std::clamp(group_->context.target.vector_bytes / size_of(word_), 1,
                    map.run(sides, panels.fast));
}

void SharedTile::write(const Registers& tile, Spot fixed, Spot chosen) const {
  ir::Builder& out = group_->out;
  group_->before_write(room);
  const ThreadMap given = tile.map.within(mask_of(tile.sides));
  const ThreadMap map = without(given, fixed);
  // Only one of the threads with the same elements writes them.
  int tested = 0, expected = 0;
  for (int k = 0; k < std::ssize(map.bits); ++k) {
    tested |= map.bits[k] == 0 ? 1 << k : 0;
    expected |= (given.bits[k] & chosen) != 0 ? 1 << k : 0;
  }
  std::map<Spot, Expr> words;
  for (const auto& [spot, value] : tile.values) {
    if ((spot & fixed) == (chosen & ~given.mask()))
      words[without(spot, fixed)] = to_word(out.at(value).cast(panels.type), word_);
  }
  const int run = run_of(map, panels.sides);
  const Expr base = plain(map);
  out.if_((group_->thread & tested) == expected, [&] {
    for (const auto& [spot, word] : words) {
      if (along(spot, panels.fast) % run != 0) continue;
      Instr store{.op = Op::write_vector, .args = {place(base, spot)}, .array = room.array};
      for (int k = 0; k < run; ++k) store.args.push_back(words.at(spot | spot_at(panels.fast, k)));
      run > 1 ? void(out.emit(std::move(store))) : out.write(room.array, store.args[0], word);
    }
  });
}

/// `ldmatrix` gives a lane two neighbours from each of four blocks of 8 by 8.
bool SharedTile::read_matrices(Registers& tile, Spot origin) const {
  if (!group_->context.target.has_ampere_units() || word_ != uint16) return false;
  const std::vector<Spot>& bits = tile.map.bits;
  const int pairs = bits[0] == row_bit(1) ? 0 : 1;
  const Spot pair = spot_at(pairs, 1);
  const Spot other = spot_at(1 - pairs, 1);
  std::vector<Spot> blocks = bits_in(tile.map.own(tile.sides) & ~pair);
  if (!std::ranges::equal(std::span(bits).first(5),
                          std::array{2 * pair, 4 * pair, other, 2 * other, 4 * other}) ||
      (tile.map.mask() & pair) != 0 || blocks.size() < 2)
    return false;
  std::ranges::stable_sort(blocks, {}, [](Spot bit) { return along(bit, 0) + along(bit, 1); });
  ThreadMap rows = tile.map;
  const Spot slow = spot_at(1 - panels.fast, 1);
  std::ranges::copy(std::array{slow, 2 * slow, 4 * slow, blocks[0], blocks[1]}, rows.bits.begin());
  ir::Builder& out = group_->out;
  const Expr base = plain(rows);
  for (const Spot first : sums_of(std::span(blocks).subspan(2))) {
    const Value words = out.emit({.op = Op::read_matrices,
                                  .type = uint16,
                                  .args = {place(base, origin | first)},
                                  .array = room.array,
                                  .bits = pairs != panels.fast ? 1U : 0U});
    Bits position = 0;
    for (const Spot spot : sums_of(std::array{pair, blocks[0], blocks[1]})) {
      tile.values[first | spot] = from_word(
          out.emit({.op = Op::extract, .type = uint16, .args = {words}, .bits = position++}),
          panels.type);
    }
  }
  return true;
}

Registers SharedTile::read(Sides sides, const ThreadMap& map, Spot origin, int axis,
                           Expr moved) const {
  ir::Builder& out = group_->out;
  group_->before_read({room});
  Registers tile{sides, map.within(mask_of(sides))};
  if (moved.builder == nullptr && read_matrices(tile, origin)) return tile;
  Expr base = plain(tile.map);
  if (moved.builder != nullptr) {
    std::vector<int> targets;
    for (const Spot bit : bits_in(spot_at(axis, panels.sides[axis] - 1)))
      targets.push_back(plain(bit));
    base = base | moved_bits(moved, targets);
  }
  const int run = run_of(tile.map, sides);
  for (const Spot spot : spots_in(tile.map.own(sides) & ~spot_at(panels.fast, run - 1))) {
    const Expr at = place(base, origin | spot);
    const Expr words = run == 1 ? out.read(room.array, at)
                                : out.emit({.op = Op::read_vector,
                                            .type = word_,
                                            .args = {at},
                                            .array = room.array,
                                            .bits = static_cast<Bits>(run)});
    for (int k = 0; k < run; ++k) {
      const Instr part{
          .op = Op::extract, .type = word_, .args = {words}, .bits = static_cast<Bits>(k)};
      tile.values[spot | spot_at(panels.fast, k)] =
          from_word(run == 1 ? words : out.emit(part), panels.type);
    }
  }
  return tile;
}

Registers rearranged(Group& group, const Registers& tile, const ThreadMap& map, int most_bytes) {
  const Spot all = mask_of(tile.sides);
  Registers result{tile.sides, map};
  // What the threads have already needs no memory.
  if (tile.map.within(all) == map.within(all)) return {tile.sides, map, tile.values};
  const DType type = group.out.at(tile.at(0)).type();
  Sides part = tile.sides;
  Spot fixed = 0;
  for (Spot common = tile.map.own(part) & map.own(part);
       common != 0 && part.size() * size_of(group.word_for(type)) > most_bytes;) {
    const Spot bit = std::bit_floor(common);
    part[bit > axis_mask(0) ? 1 : 0] /= 2;
    fixed |= bit;
    common &= ~bit;
  }
  const auto gain = [&](int axis) {
    return map.run(tile.sides, axis) * tile.map.run(tile.sides, axis);
  };
  const Room room = group.allocate(type, part.size());
  const SharedTile shared(group, {part, gain(0) > gain(1) ? 0 : 1, type}, room);
  for (const Spot chosen : spots_in(fixed)) {
    shared.write(tile, fixed, chosen);
    const Registers read = shared.read(part, without(map.within(all), fixed));
    for (const Spot spot : spots_in(map.own(tile.sides) & ~fixed))
      result.values[spot | chosen] = read.at(without(spot, fixed));
  }
  group.release(room);
  return result;
}

}  // namespace lanewise::detail::passes
