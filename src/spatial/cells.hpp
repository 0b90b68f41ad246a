// How a grid finds the bucket of a position. Its points are sorted by bucket.
//
// Space is cut into cells about as wide as the radius, and the cells of a row along the first axis
// take consecutive buckets. So a query reads 3 or 9 runs of points. There are about as many buckets
// as points. If the cells around the points fit in them, rows lie one after another. Otherwise a
// hash of the row says where it starts, and far cells share buckets. The device chooses.
#pragma once

#include "spatial/points.hpp"

namespace lanewise::detail::spatial {

inline constexpr std::int64_t least_buckets = 8192;
/// A query tests this many points at a time, and may read that far past the last.
inline constexpr int batch_size = 32;

/// A sorted point's fourth field is its position. It is a normal float, which no driver flushes.
Value tag_of(const Value& position, DType type);
Value position_of(const Value& tag);

class Cells {
 public:
  static constexpr int frame_rows = 7;

  /// Fills the two arrays. `bounds` is the periodic box on the axes that have a period, and else
  /// the box around the points. A period of 0 is none.
  static void choose(const AnyArray& frame, const AnyArray& hash, const Box& bounds,
                     const Point& periods, const Value& radius, const Value& bucket_bits);
  Cells(const AnyArray& frame, const AnyArray& hash);

  /// The image in the periodic box.
  Point wrapped(const Point& point) const;
  /// Of a wrapped point, as uint32. They wrap around beyond that.
  Point cell_of(const Point& point) const;
  Value bucket_of(const Point& cell) const;

  /// The cells on one axis that may hold neighbours of a wrapped coordinate.
  struct Span {
    Value first, count;
    Value period;  // In cells, or 0.
  };
  Span span_around(const Value& coordinate, int axis) const;

  const int axes;
  Box bounds;
  Point periods;
  Value past_radius_squared;  // By an ULP or two, so that a point at the radius lies below it.
  Value radius, is_periodic, is_hashed, last_bucket;

 private:
  Cells(int axes, Box bounds, Point periods);
  Value cell_on(const Value& coordinate, int axis) const;

  Point scales_, counts_, reaches_, steps_;
  Value shift_;
};

}  // namespace lanewise::detail::spatial
