// The loop over a position's neighbours. About one in five of the points that it reads is one, so a
// test around the body would leave most lanes idle in it. The lanes first test their runs of
// points, and keep a bit for each. Then they all go through their bits together:
//
//   loop { while (there is room) push(test of 32 points); while (there is a bit) body(pop()); }
//
// Positions are unsigned, which spares them the checks for overflow. The bits wait in variables and
// not in a `Local` array, so a derivative needs no log of them.
#include "lanewise/spatial/point_grid.hpp"
#include "lanewise/tensor/dtypes.hpp"
#include "spatial/cells.hpp"

namespace lanewise::detail::spatial {
namespace {

/// The points of the cells around a position, as runs of the sorted points.
class Runs {
 public:
  Runs(const Cells& cells, const AnyArray& starts, const Point& position)
      : cells_(cells),
        starts_(starts),
        done_(make_point(cells.axes, [](int) { return cast(0, uint32); })),
        first_cell_(done_),
        width_(done_[0]) {
    spans_.reserve(cells.axes);
    for (int k = 0; k < cells.axes; ++k) {
      spans_.push_back(cells.span_around(position[k], k));
      has_cells_ &= spans_[k].count != 0U;
    }
  }

  Value are_left() const { return (next_ < end_) | has_cells_; }

  /// Gives the start and the length of up to a batch of points.
  std::pair<Value, Value> take() {
    if_(next_ >= end_, [&] { open_run(); });
    const Value start = next_, length = min(end_ - next_, unsigned{batch_size});
    next_ += length;
    return {start, length};
  }

  /// Whether a cell is one of those of the latest run.
  Value holds(const Point& cell) const {
    Value is_held = cell[0] - first_cell_[0] < width_;
    for (int k = 1; k < cells_.axes; ++k) is_held &= cell[k] == first_cell_[k];
    return is_held;
  }

 private:
  /// A row is cut where it passes the periodic box's end, or the last bucket.
  void open_run() {
    for (int k = 0; k < cells_.axes; ++k) {
      const Value cell = spans_[k].first + done_[k];
      first_cell_[k] = select(cell >= spans_[k].period, cell - spans_[k].period, cell);
    }
    const Value bucket = cells_.bucket_of(first_cell_);
    width_ = min(spans_[0].count - done_[0], cells_.last_bucket - bucket + 1U);
    width_ = select(spans_[0].period != 0U, min(width_, spans_[0].period - first_cell_[0]), width_);
    next_ = starts_[known_below(bucket, starts_.shape() - 1)];
    end_ = starts_[known_below(bucket + width_, starts_.shape() - 1)];
    Value carry = width_;
    for (int k = 0; k < cells_.axes; ++k) {
      const Value is_through = done_[k] + carry == spans_[k].count;
      done_[k] = select(is_through, 0U, done_[k] + carry);
      carry = cast(is_through, uint32);
    }
    has_cells_ = carry == 0U;
  }

  const Cells& cells_;
  AnyArray starts_;
  std::vector<Cells::Span> spans_;
  Point done_, first_cell_;
  Value width_, has_cells_{bool_, true}, next_{uint32, 0}, end_{uint32, 0};
};

class Neighbours : public Search {
 public:
  Neighbours(const Parameters& grid, const Point& position, bool with_offsets, Location where)
      : cells_(grid.part(0), grid.part(1)),
        points_(grid.part(3)),
        position_(cells_.wrapped(position)),
        runs_(cells_, grid.part(2), without_slope(position_)),
        with_offsets_(with_offsets),
        where_(where) {
    grid.require_sound(where);
    check(is_finite(position), "a PointGrid is asked about a NaN or an infinity", where);
  }

  std::vector<Value> begin() override {
    begin_loop(where_);
    // One of each for every row around a cell.
    const int room = cells_.axes == 2 ? 3 : 9;
    Point bits = make_point(room, [](int) { return cast(0, uint32); });
    Point lasts = bits;
    const auto push = [&](Point& stack, const Value& top) {
      for (int k = room - 1; k > 0; --k) stack[k] = stack[k - 1];
      stack[0] = top;
    };
    while_([&] { return runs_.are_left() & (bits.back() == 0U); },
           [&] {
             const auto [start, length] = runs_.take();
             const Value found = test(start, length);
             const Value last = start + length - 1U;
             if_(found != 0U, [&] {
               push(bits, found);
               push(lasts, last);
             });
           },
           where_);

    is_through_ = cast(false, bool_);
    begin_loop(where_);
    if_(bits[0] == 0U, [&] {
      is_through_ = true;
      break_();
    });
    const Value slot = take_lowest(bits[0], lasts[0]);
    if_(bits[0] == 0U, [&] {
      for (int k = 1; k < room; ++k) {
        bits[k - 1] = bits[k];
        lasts[k - 1] = lasts[k];
      }
      bits.back() = 0U;
    });
    return found_at(slot);
  }

  void end() override {
    end_block();
    if_(!(is_through_ & runs_.are_left()), [] { break_(); });
    end_block();
  }

 private:
  /// Clears the lowest bit, and gives its place among the sorted points.
  Value take_lowest(Value& bits, const Value& last) const {
    const Value slot = known_below(last - cast(countr_zero(bits), uint32), points_.shape() - 1);
    bits &= bits - 1U;
    return slot;
  }

  /// A bit for each of these points that is a neighbour. The last point has the lowest.
  Value test(const Value& start, const Value& length) const {
    constexpr unsigned at_once = 4;
    const Value first = known_below(start, points_.shape() - batch_size);
    const Value groups =
        known_below((length + (at_once - 1)) / at_once, first.like(batch_size / at_once));
    Value bits = cast(0, uint32);
    const auto test_all = [&](bool is_periodic) {
      for (const Value& group : range(groups)) {
        for (int k = 0; k < int{at_once}; ++k)
          bits = bits << 1 | is_near(first + group * int{at_once} + k, is_periodic);
      }
      bits >>= -length & (at_once - 1);
    };
    if_(cells_.is_periodic, [&] {
      test_all(true);
      if_(cells_.is_hashed, [&] { drop_strangers(bits, start + length - 1U); });
    }).else_([&] { test_all(false); });
    return bits;
  }

  /// 1 or 0. A GPU moves a sign into the bits with one instruction, and a comparison with three.
  Value is_near(const Value& slot, bool is_periodic) const {
    const Point point = without_slope(fields_of(points_, slot, 0, cells_.axes));
    Value excess = -cells_.past_radius_squared;
    for (int k = 0; k < cells_.axes; ++k) {
      Value gap = point[k] - stop_gradient(position_[k]);
      if (is_periodic)
        gap = select(abs(gap) > period_or_most(k) / 2, period_or_most(k) - abs(gap), gap);
      excess = fma(gap, gap, excess);
    }
    const DType word = unsigned_of_size(size_of(excess.dtype()));
    return cast(bit_cast(excess, word) >> (bits_of(word) - 1), uint32);
  }

  Value period_or_most(int axis) const {
    const Value& period = cells_.periods[axis];
    return select(period > 0, period, finfo(period.dtype()).max);
  }

  /// The hash keeps neighbouring rows apart, but not those at opposite walls. So a run may hold
  /// neighbours that another run also gives.
  void drop_strangers(Value& bits, const Value& last) const {
    Value left = bits;
    while_([&] { return left != 0U; },
           [&] {
             const Value bit = left & -left;
             const Point point = fields_of(points_, take_lowest(left, last), 0, cells_.axes);
             bits ^= select(runs_.holds(cells_.cell_of(point)), 0U, bit);
           });
  }

  std::vector<Value> found_at(const Value& slot) const {
    const Point record = fields_of(points_, slot, 0, 4);
    Point found(with_offsets_ ? 1 + cells_.axes : 1);
    found[0] = position_of(record[3]);
    if (!with_offsets_) return found;
    for (int k = 0; k < cells_.axes; ++k) found[1 + k] = record[k] - position_[k];
    if_(cells_.is_periodic, [&] {
      for (int k = 0; k < cells_.axes; ++k) {
        const Value gap = stop_gradient(found[1 + k]), period = cells_.periods[k];
        found[1 + k] -= select(abs(gap) > period * 0.5, copysign(period, gap), 0);
      }
    });
    return found;
  }

  Cells cells_;
  AnyArray points_;
  Point position_;
  Runs runs_;
  bool with_offsets_;
  Location where_;
  Value is_through_;  // Otherwise the body has left the loop.
};

}  // namespace

Value radius_of(const Parameters& grid) { return Cells(grid.part(0), grid.part(1)).radius; }

std::unique_ptr<Search> search_near(const Parameters& grid, const std::vector<Value>& point,
                                    bool with_offsets, Location where) {
  return std::make_unique<Neighbours>(grid, point, with_offsets, where);
}

}  // namespace lanewise::detail::spatial
