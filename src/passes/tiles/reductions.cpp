// The axis is folded bit by bit: within a thread, by a shuffle, or after a trip through shared
// memory that brings the bits of other subgroups into registers. Sums and products of floats must
// take the bits from the highest down. The others take the cheapest first.
#include "passes/tiles/reductions.hpp"

#include "passes/tiles/shared_tile.hpp"

namespace lanewise::detail::passes {
namespace {

/// After a trip through shared memory, a thread folds at most this many bits alone.
constexpr int most_bits_in_thread = 5;

class Folder {
 public:
  Folder(Group& group, Registers tile, int axis, Op combine)
      : group_(group), tile_(std::move(tile)), axis_(axis), combine_(combine) {
    const Target& target = group.context.target;
    lane_bits_ = target.has_subgroups ? log2_of(target.min_subgroup_size) : 0;
    tile_.map = tile_.map.within(mask_of(tile_.sides));
  }

  Registers run(int most_bytes) {
    const bool is_ordered =
        is_float(group_.out.at(tile_.at(0)).type()) && combine_ != Op::min && combine_ != Op::max;
    while (tile_.sides[axis_] > 1) {
      const std::vector<Spot> bits = bits_in(spot_at(axis_, tile_.sides[axis_] - 1));
      const Spot bit = is_ordered
                           ? bits.back()
                           : std::ranges::min(bits, {}, [&](Spot each) { return holder(each); });
      if (holder(bit) >= lane_bits_) {
        tile_ = rearranged(group_, tile_, gathering_map(), most_bytes);
      } else {
        fold(bit);
      }
    }
    return tile_;
  }

 private:
  /// The bit of a thread's number that gives it, or -1.
  int holder(Spot bit) const {
    const auto found = std::ranges::find(tile_.map.bits, bit);
    return found == tile_.map.bits.end() ? -1 : static_cast<int>(found - tile_.map.bits.begin());
  }

  /// The bits above it move down.
  void fold(Spot bit) {
    ir::Builder& out = group_.out;
    const Spot above = axis_mask(axis_) & ~(2 * bit - 1);
    const auto closed = [&](Spot spot) { return (spot & ~above & ~bit) | (spot & above) >> 1; };
    const int lane = holder(bit);
    std::map<Spot, Value> values;
    for (const auto& [spot, value] : tile_.values) {
      if ((spot & bit) != 0) continue;
      const Value other =
          lane < 0 ? tile_.values.at(spot | bit)
                   : shuffled(out.at(value), out.query(Op::subgroup_lane, int32) ^ 1 << lane).value;
      const bool is_extreme = combine_ == Op::min || combine_ == Op::max;
      values[closed(spot)] = out.emit({.op = combine_,
                                       .type = out.at(value).type(),
                                       .args = {value, other},
                                       .bits = is_extreme ? 1U : 0U});
    }
    tile_.values = std::move(values);
    for (Spot& each : tile_.map.bits) each = closed(each);
    tile_.sides[axis_] /= 2;
  }

  /// The other axis stays where it is, and the threads that it leaves take the lowest bits.
  ThreadMap gathering_map() const {
    ThreadMap map = tile_.map.within(axis_mask(1 - axis_));
    const int count = tile_.sides.bits(axis_);
    for (int k = 0, next = 0; k < std::ssize(map.bits) && next < count; ++k) {
      if (map.bits[k] == 0 && (k < lane_bits_ || count - next > most_bits_in_thread))
        map.bits[k] = spot_at(axis_, 1 << next++);
    }
    return map;
  }

  Group& group_;
  Registers tile_;
  int axis_;
  Op combine_;
  int lane_bits_;
};

}  // namespace

Registers reduced(Group& group, Registers tile, int axis, Op combine, int most_bytes) {
  return Folder(group, std::move(tile), axis, combine).run(most_bytes);
}

}  // namespace lanewise::detail::passes
