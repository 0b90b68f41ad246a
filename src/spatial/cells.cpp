#include "spatial/cells.hpp"

#include <cmath>

#include "lanewise/tensor/dtypes.hpp"

namespace lanewise::detail::spatial {
namespace {

enum FrameRow : std::uint8_t {
  low_row,
  high_row,
  period_row,
  scale_row,
  count_row,
  reach_row,
  radius_row
};

/// A cell is this much wider than a query reaches, so that a query seldom meets a fourth. It is no
/// round number, so that points on a wide lattice do not fall in the same buckets.
constexpr double cell_margin = 1.00137;

/// A step along the second or third axis moves a row this far around the buckets, out of 2^32.
constexpr std::uint32_t hash_steps[] = {0xd1e7'caf1, 0xa52b'ceef};
/// Rounding makes a query span fewer cells than this on any axis.
constexpr int widest_span = 8;

/// Otherwise a query would read a bucket twice.
constexpr bool keeps_rows_apart() {
  constexpr std::uint32_t gap = (std::int64_t{1} << 32) / least_buckets * (widest_span + 1);
  for (int y = 1 - widest_span; y < widest_span; ++y) {
    for (int z = 1 - widest_span; z < widest_span; ++z) {
      if ((y != 0 || z != 0) && y * hash_steps[0] + z * hash_steps[1] < gap) return false;
    }
  }
  return true;
}
static_assert(keeps_rows_apart());

/// As `floor`, while floats are closer than integers. Beyond that it counts the floats, so that it
/// never overflows and far points still get cells of their own.
Value number_of_cell(const Value& scaled) {
  const DType type = scaled.dtype(), whole = type == float32 ? int32 : int64;
  const double edge = 1 / finfo(type).eps;
  const Value beyond = bit_cast(abs(scaled), whole) -
                       (bit_cast(scaled.like(edge), whole) - cast(scaled.like(edge), whole));
  return cast(
      select(abs(scaled) < edge, cast(floor(scaled), whole), select(scaled < 0, -beyond, beyond)),
      uint32);
}

constexpr int least_normal_bits = 1 << 23;

}  // namespace

Value tag_of(const Value& position, DType type) {
  return type == float32 ? bit_cast(position + least_normal_bits, type) : cast(position + 1, type);
}

Value position_of(const Value& tag) {
  if (tag.dtype() == float32) return bit_cast(stop_gradient(tag), int32) - least_normal_bits;
  return cast(tag, int32) - 1;
}

Cells::Cells(int its_axes, Box its_bounds, Point its_periods)
    : axes(its_axes), bounds(std::move(its_bounds)), periods(std::move(its_periods)) {}

void Cells::choose(const AnyArray& frame, const AnyArray& hash, const Box& bounds,
                   const Point& periods, const Value& radius, const Value& bucket_bits) {
  Cells cells(frame.field_count(), bounds, periods);
  const DType type = radius.dtype();
  const double rounding = 8 * finfo(type).eps;
  const auto each = [&](const auto& component) { return make_point(cells.axes, component); };
  cells.reaches_ = each([&](int k) {
    const Value size = abs(bounds.low[k]) + abs(bounds.high[k]);
    return (radius + select(periods[k] > 0, size * rounding, 0)) * (1 + rounding);
  });
  const Point widths = times(cells.reaches_, radius.like(cell_margin));
  cells.counts_ =
      each([&](int k) { return select(periods[k] > 0, max(floor(periods[k] / widths[k]), 1), 0); });
  cells.scales_ = each(
      [&](int k) { return select(periods[k] > 0, cells.counts_[k] / periods[k], 1 / widths[k]); });

  // Spare buckets cut the first axis more finely, which shortens the runs.
  Value room = cast(1 << bucket_bits, type) * (1 - rounding);
  for (int k = 0; k < cells.axes; ++k) {
    const Value most = (bounds.high[k] - bounds.low[k]) * cells.scales_[k] + 3;
    room /= select(periods[k] > 0, cells.counts_[k], most);
  }
  const Value fineness = cast(select(room >= 4, 4, select(room >= 2, 2, 1)), type);
  cells.scales_[0] *= fineness;
  cells.counts_[0] *= fineness;

  const Value shift = cast(32 - bucket_bits, uint32), fits = room >= 1;
  const Value first = cast(0, int32);
  Value step = shift.like(1) << shift;
  for (int k = 0; k < cells.axes - 1; ++k) {
    step *= select(periods[k] > 0, cast(cells.counts_[k], uint32),
                   cells.cell_on(bounds.high[k], k) - cells.cell_on(bounds.low[k], k) + 1U);
    hash.field(k)[first] = select(fits, step, step.like(hash_steps[k]));
  }
  store_fields(hash, first, 2, {shift, cast(!fits, uint32)});
  const Point rows[] = {
      bounds.low,
      bounds.high,
      periods,
      cells.scales_,
      cells.counts_,
      cells.reaches_,
      each([&](int k) { return k == 0 ? radius * radius * (1 + finfo(type).eps) : radius; })};
  for (int row = 0; row < frame_rows; ++row) store_fields(frame, first.like(row), 0, rows[row]);
}

Cells::Cells(const AnyArray& frame, const AnyArray& hash) : axes(frame.field_count()) {
  const auto row = [&](FrameRow which) { return fields_of(frame, cast(+which, int32), 0, axes); };
  bounds = {row(low_row), row(high_row)};
  periods = row(period_row);
  scales_ = row(scale_row);
  counts_ = row(count_row);
  reaches_ = row(reach_row);
  past_radius_squared = row(radius_row)[0];
  radius = row(radius_row)[1];
  is_periodic = largest_magnitude(periods) > 0;
  steps_ = fields_of(hash, cast(0, int32), 0, 4);
  shift_ = steps_[2];
  is_hashed = steps_[3] != 0U;
  last_bucket = shift_.like(~0U) >> shift_;
}

Point Cells::wrapped(const Point& point) const {
  Point result = point;
  for (int k = 0; k < axes; ++k) {
    const Value x = stop_gradient(point[k]);
    const Value &low = bounds.low[k], &high = bounds.high[k];
    if_((periods[k] > 0) & ((x < low) | (x >= high)), [&] {
      const Value image = fma(-floor((x - low) / periods[k]), periods[k], x);
      result[k] =
          clamp(image, low, high) + (point[k] - x);  // That has the slope 1 at the walls too.
    });
  }
  return result;
}

Value Cells::cell_on(const Value& coordinate, int axis) const {
  const Value repeats = periods[axis] > 0;
  const Value scaled = (coordinate - select(repeats, bounds.low[axis], 0)) * scales_[axis];
  return number_of_cell(select(repeats, min(scaled, counts_[axis] - 1), scaled));
}

Point Cells::cell_of(const Point& point) const {
  return make_point(axes, [&](int k) { return cell_on(stop_gradient(point[k]), k); });
}

Value Cells::bucket_of(const Point& cell) const {
  Value row = cell[1] * steps_[0];
  if (axes == 3) row += cell[2] * steps_[1];
  return (cell[0] + (row >> shift_)) & last_bucket;
}

// A cell's number never falls as a coordinate rises, so rounding cannot lose a neighbour.
Cells::Span Cells::span_around(const Value& coordinate, int axis) const {
  const Value from = coordinate - reaches_[axis], to = coordinate + reaches_[axis];
  const Value &low = bounds.low[axis], &high = bounds.high[axis], &all = counts_[axis];
  Span span{cast(0, uint32), cast(0, uint32), cast(all, uint32)};
  if_(periods[axis] > 0, [&] {
    const Value first = floor((from - low) * scales_[axis]);
    const Value count = floor((to - low) * scales_[axis]) - first + 1;
    span.count = cast(min(count, all), uint32);
    span.first = cast(select(count < all, select(first < 0, first + all, first), 0), uint32);
  }).else_if((from <= high) & (to >= low), [&] {
    span.first = cell_on(max(from, low), axis);
    span.count = cell_on(min(to, high), axis) - span.first + 1U;
  });
  return span;
}

}  // namespace lanewise::detail::spatial
