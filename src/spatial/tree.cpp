// Each node finds its own range of the sorted boxes, and splits it where their codes first differ,
// as in Karras, "Maximizing parallelism in the construction of BVHs, octrees, and k-d trees"
// (2012). The box around a range comes from a pyramid, each of whose boxes holds eight of the level
// below. So no lane waits for another, which WebGPU could not do.
#include "spatial/tree.hpp"

#include "lanewise/compute/generic.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/dtypes.hpp"
#include "spatial/morton.hpp"
#include "spatial/points.hpp"

namespace lanewise::detail::spatial {
namespace {

constexpr int fan_bits = 3, fan = 1 << fan_bits;

/// A row of the pyramid is a low corner and then a high one.
void include_row(Point& box, const AnyArray& pyramid, const Value& row) {
  for (int k = 0; k < std::ssize(box); ++k)
    box[k] = 2 * k < std::ssize(box) ? min(box[k], pyramid(row, k)) : max(box[k], pyramid(row, k));
}

/// `leaves` gets each sorted box's code, and what its parent calls it.
void leaf_kernel(const AnyLanes& lanes, const AnyArray& lows, const AnyArray& highs,
                 const AnyArray& low_words, const AnyArray& first_order, const AnyArray& high_words,
                 const AnyArray& second_order, const AnyArray& leaves, const AnyArray& pyramid,
                 int axes) {
  const Value k = lanes.index();
  Point leaf{cast(1 << 30, int32), k.like(0), k.like(no_child)};
  Point box = make_point(std::size_t{2} * axes, [&](int) { return cast(0, lows.dtype()); });
  if_(k < lows.shape(), [&] {
    const Value middle = second_order[k], source = first_order[middle];
    leaf[0] = cast(high_words[k], int32);
    leaf[1] = cast(low_words[middle], int32);
    leaf[2] = ~source;
    for (int axis = 0; axis < axes; ++axis) {
      box[axis] = lows(source, axis);
      box[axes + axis] = highs(source, axis);
    }
  });
  for (int part = 0; part < 3; ++part) leaves(part, k) = leaf[part];
  for (int part = 0; part < 2 * axes; ++part) pyramid(k, part) = box[part];
}

void level_kernel(const AnyLanes& lanes, const AnyArray& below, const AnyArray& above, int axes) {
  const Value first = lanes.index() * fan;
  Point box = row_of(below, first, 2 * axes);
  for (int k = 1; k < fan; ++k) include_row(box, below, first + k);
  for (int part = 0; part < 2 * axes; ++part) above(lanes.index(), part) = box[part];
}

/// Around the leaves from `first` through `last`.
Point box_around(const AnyArray& pyramid, const Value& leaf_count, const Value& first,
                 const Value& last, int axes) {
  Point box = row_of(pyramid, first, 2 * axes);
  Value from = first + 1, to = last + 1, level = first.like(0), size = leaf_count;
  while_([&] { return from < to; },
         [&] {
           // Those at either end that fill no box of the next level.
           const Value head = min(-from & (fan - 1), to - from);
           const Value tail = min(to & (fan - 1), to - from - head);
           for (const Value& k : range(head + tail))
             include_row(box, pyramid, level + select(k < head, from + k, to - 1 - (k - head)));
           from = (from + head) >> fan_bits;
           to = (to - tail) >> fan_bits;
           level += size;
           size >>= fan_bits;
         });
  return box;
}

void node_kernel(const AnyLanes& lanes, const AnyArray& leaves, const AnyArray& pyramid,
                 const AnyArray& boxes, const AnyArray& links) {
  const int axes = boxes.field_count() / 4;
  const Value node = lanes.index(), count = leaves.shape(1);
  // The leading bits that a leaf's code shares with this one's. Positions part equal codes.
  const auto shared_bits = [&](const Value& other) {
    Value bits = node.like(-1);
    if_((other >= 0) & (other < count), [&] {
      const Value high = leaves(0, node) ^ leaves(0, other),
                  low = leaves(1, node) ^ leaves(1, other);
      bits =
          cast(countl_zero(select(high != 0, high, select(low != 0, low, node ^ other))), int32) +
          select(high != 0, 0, select(low != 0, 32, 64));
    });
    return bits;
  };
  const Value ahead = shared_bits(node + 1), behind = shared_bits(node - 1);
  const Value way = select(ahead > behind, 1, -1), outside = min(ahead, behind);
  Value bound = node.like(2);
  while_([&] { return shared_bits(node + bound * way) > outside; }, [&] { bound *= 2; });
  // The farthest leaf that shares more bits than this.
  const auto farthest = [&](const Value& bits) {
    Value distance = node.like(0), step = bound >> 1;
    while_([&] { return step > 0; },
           [&] {
             distance += select(shared_bits(node + (distance + step) * way) > bits, step, 0);
             step >>= 1;
           });
    return node + distance * way;
  };
  const Value end = farthest(outside);
  const Value split = farthest(shared_bits(end)) + min(way, 0);
  for (int side = 0; side < 2; ++side) {
    const Value first = side == 0 ? min(node, end) : split + 1;
    const Value last = side == 0 ? split : max(node, end);
    store_fields(boxes, node, 2 * axes * side, box_around(pyramid, count, first, last, axes));
    const Value child = split + side;
    links.field(side)[node] = select(first == last, leaves(2, child), child);
    if_(first != last, [&] { links.field(parent_link)[child] = node; });
  }
}

}  // namespace

void build_tree(const Tensor& lows, const Tensor& highs, const ArrayRef& boxes,
                const ArrayRef& links) {
  const int axes = static_cast<int>(lows.shape()[1]);
  const std::int64_t count = nodes_for(lows.shape()[0]) + 1;
  const auto [by_low, by_high] = morton_order(lows, highs);
  const Tensor leaves = empty({3, count}, int32, lows.device());
  const Tensor pyramid = empty({count + count / (fan - 1), 2 * axes}, lows.dtype(), lows.device());
  const auto rows = [&](std::int64_t first, std::int64_t size) {
    return pyramid(Slice{first, first + size});
  };
  launch_generic({.name = "Bvh leaves"}, count, leaf_kernel, as_in(lows), as_in(highs),
                 as_in(by_low.keys), as_in(by_low.order), as_in(by_high.keys), as_in(by_high.order),
                 as_inout(leaves), as_inout(pyramid), fixed(axes));
  for (std::int64_t first = 0, size = count; size >= fan; first += size, size /= fan) {
    launch_generic({.name = "Bvh level"}, size / fan, level_kernel, as_in(rows(first, size)),
                   as_inout(rows(first + size, size / fan)), fixed(axes));
  }
  launch_generic({.name = "Bvh nodes"}, count - 1, node_kernel, as_in(leaves), as_in(pyramid),
                 as_inout(boxes), as_out(links));
}

}  // namespace lanewise::detail::spatial
