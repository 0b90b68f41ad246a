// Builds a grid: a stable sort of the points by bucket, so that a query's order is fixed.
#include "lanewise/spatial/point_grid.hpp"

#include <bit>
#include <cmath>

#include "core/report.hpp"
#include "lanewise/compute/generic.hpp"
#include "lanewise/gradient/core.hpp"
#include "lanewise/tensor/cumulative.hpp"
#include "lanewise/tensor/dtypes.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/sorting.hpp"
#include "runtime/device/device_state.hpp"
#include "spatial/bounds.hpp"
#include "spatial/cells.hpp"

namespace lanewise {
namespace {

using namespace detail::spatial;

double checked_radius(double radius, DType type) {
  // Its square must be a normal number.
  const double most = type == float32 ? 1e18 : 1e150;
  if (radius >= 1 / most && radius <= most) return radius;
  throw ValueError(
      fmt::format("a PointGrid of {} is given the radius {}.", to_string(type), radius),
      fmt::format("give one from {} to {}.", 1 / most, most));
}

/// An axis that does not repeat goes from 0 to 0. There are always three.
PeriodicBox checked_box(const std::optional<PeriodicBox>& given, DType type, int axes,
                        double radius) {
  PeriodicBox box{{0, 0, 0}, {0, 0, 0}};
  if (!given) return box;
  if (std::ssize(given->low) != axes || std::ssize(given->high) != axes) {
    throw ValueError(
        fmt::format("a PointGrid with {} axes is given a box whose corners have {} and {}.", axes,
                    given->low.size(), given->high.size()),
        "give each corner a number for each axis.");
  }
  const auto rounded = [&](double x) { return type == float32 ? static_cast<float>(x) : x; };
  for (int k = 0; k < axes; ++k) {
    const double low = given->low[k], high = given->high[k];
    if (low == -INFINITY && high == INFINITY) continue;
    if (!(std::abs(low) + std::abs(high) < finfo(type).max && rounded(low) < rounded(high))) {
      throw ValueError(
          fmt::format("a PointGrid's box goes from {} to {} on axis {}.", low, high, k),
          fmt::format("give a low below its high in {}; or -inf and inf, for an axis "
                      "that does not repeat.",
                      to_string(type)));
    }
    // Images are rounded as the corners are, and a cell's number has 32 bits.
    const double least = (std::abs(low) + std::abs(high)) * (type == float32 ? 1e-6 : 1e-8);
    if (radius < least) {
      throw ValueError(
          fmt::format(
              "a PointGrid of {} has the radius {}, but its box from {} to {} needs {} or more.",
              to_string(type), radius, low, high, least),
          fmt::format("{}give -inf and inf for an axis that need not repeat.",
                      type == float32 ? "use float64, or " : ""));
    }
    box.low[k] = low;
    box.high[k] = high;
  }
  return box;
}

template <class T>
void choose_cells(const detail::ArrayRef& frame, const detail::ArrayRef& hash,
                  const Bounding& around, const PeriodicBox& box, double radius, int bits) {
  const auto kernel = [](const AnyLanes&, const AnyArray& frame_out, const AnyArray& hash_out,
                         const AnyArray& lows, const AnyArray& highs, const Value& its_radius,
                         const Value& bucket_bits, const auto&... corners) {
    const int axes = frame_out.field_count();
    const Point given{corners...};
    const Point periods = make_point(axes, [&](int k) { return given[3 + k] - given[k]; });
    const auto corner = [&](const AnyArray& of_points, int first) {
      return make_point(
          axes, [&](int k) { return select(periods[k] > 0, given[first + k], of_points[k]); });
    };
    Cells::choose(frame_out, hash_out, {corner(lows, 0), corner(highs, 3)}, periods, its_radius,
                  bucket_bits);
  };
  launch_generic({.name = "PointGrid cells"}, 1, kernel, as_out(frame), as_out(hash),
                 as_in(around.low), as_in(around.high), T(radius), bits, T(box.low[0]),
                 T(box.low[1]), T(box.low[2]), T(box.high[0]), T(box.high[1]), T(box.high[2]));
}

void bucket_kernel(const AnyLanes& lanes, const AnyArray& frame, const AnyArray& hash,
                   const AnyArray& points, const AnyArray& buckets, const AnyArray& flaw) {
  const Cells cells(frame, hash);
  const Point point = row_of(points, lanes.index(), cells.axes);
  check_data(is_finite(point), flaw, "the point at this lane's position has a NaN or an infinity");
  buckets[lanes.index()] = cells.bucket_of(cells.cell_of(cells.wrapped(point)));
}

/// A bucket that follows a full one gets its start. A running maximum gives the others theirs.
void mark_kernel(const AnyLanes& lanes, const AnyArray& buckets, const AnyArray& starts,
                 const AnyArray& sorted_order, const AnyArray& order) {
  const Value k = lanes.index(), bucket = buckets[k];
  if_(k + 1 == buckets.shape() || buckets[k + 1] != bucket, [&] { starts[bucket + 1U] = k + 1; });
  order[k] = sorted_order[k];
}

void gather_points_kernel(const AnyLanes& lanes, const AnyArray& frame, const AnyArray& hash,
                          const AnyArray& points, const AnyArray& order, const AnyArray& sorted) {
  const Cells cells(frame, hash);
  const Value k = lanes.index();
  Point record = make_point(4, [&](int) { return cast(0, points.dtype()); });
  if_(k < order.shape(), [&] {
    const Point point = cells.wrapped(row_of(points, order[k], cells.axes));
    for (int axis = 0; axis < cells.axes; ++axis) record[axis] = point[axis];
    record[3] = tag_of(order[k], points.dtype());
  });
  store_fields(sorted, k, 0, record);
}

Tensor as_tensor(const detail::ArrayRef& array) {
  return detail::tensor_from_buffer(array, array.layout.shape);
}

}  // namespace

PointGrid::PointGrid(const Rows& points, double radius, std::optional<PeriodicBox> box)
    : Structure(Kind::point_grid, points.tensor),
      radius_(checked_radius(radius, dtype())),
      box_(checked_box(box, dtype(), axes(), radius)) {
  update(points);
}

void PointGrid::update(const Rows& points) const {
  require_like(points.tensor);
  const std::int64_t count = points.tensor.shape()[0];
  const int bits = std::bit_width(static_cast<std::uint64_t>(std::max(count, least_buckets) - 1));
  const std::int64_t bucket_count = std::int64_t{1} << bits;
  const auto build = [&](const std::vector<detail::ArrayRef>& parts) {
    const auto& [frame, hash, starts, sorted, positions] =
        std::tie(parts[0], parts[1], parts[2], parts[3], parts[order_part]);

    const Tensor fixed_points = constant(points.tensor);
    (dtype() == float32 ? choose_cells<float> : choose_cells<double>)(frame, hash,
                                                                      bounding(fixed_points), box_,
                                                                      radius_, bits);
    const Tensor buckets = empty(count, uint32, device());
    launch_generic({.name = "PointGrid"}, count, bucket_kernel, as_in(frame), as_in(hash),
                   as_in(fixed_points), as_out(buckets), as_inout(parts.back()));
    const SortedKeys by_bucket = sort_keys(buckets, bits);
    const Tensor marks = empty(bucket_count + 1, int32, device());
    launch_generic({.name = "PointGrid starts"}, count, mark_kernel, as_in(by_bucket.keys),
                   as_out(marks), as_in(by_bucket.order), as_out(positions));
    as_tensor(starts).assign(cumulative_max(marks));
    launch_generic({.name = "PointGrid points"}, count + batch_size, gather_points_kernel,
                   as_in(frame), as_in(hash), as_in(points.tensor), as_in(by_bucket.order),
                   as_out(sorted));
    positions.allocation->sorts = points.tensor.evaluated().allocation.get();
  };
  rebuild(count, {Cells::frame_rows, 1, bucket_count + 1, count + batch_size, count}, build);
}

Tensor PointGrid::order() const { return copy_of(as_tensor(arrays()[order_part])); }

}  // namespace lanewise
