// A whole radix sort in one lane, of only those bits in which the keys differ.
#include "tensor/sort/segments.hpp"

#include "lanewise/tensor/creation.hpp"
#include "tensor/sort/batches.hpp"
#include "tensor/sort/network.hpp"
#include "tensor/sort/radix.hpp"

namespace lanewise::detail::tensor {
namespace {

constexpr int widest_digit = 13;

/// One of the two places between which the passes move the elements.
struct Place {
  AnyArray patterns, positions;
};

class SegmentKernel {
 public:
  SegmentKernel(Order order, const Value& row, const Value& begin, const Value& end)
      : order_(order),
        row_(row),
        begin_(begin),
        end_(end),
        next_(shared_array(row.dtype(), 1 << widest_digit, uninitialized)) {}

  /// The elements are in `source` if there is one, and else in `home`, where they end up.
  void sort(const AnyArray& source, const Place& home, const Place& spare) {
    const Value bits = survey(source, home, spare);
    const Value one = bits.like(1);
    // A digit's table must be cheap beside the elements.
    const Value widest = min(max(bit_width(end_ - begin_) - 1, one), bits.like(widest_digit));
    const Value passes = (bits + widest - 1) / widest;
    const Value width = (bits + passes - 1) / max(passes, one);
    for (const Value& pass : range(passes)) {
      if_(((passes - pass) & 1) == 0, [&] { move(home, spare, pass * width, width); }).else_([&] {
        move(spare, home, pass * width, width);
      });
    }
  }

 private:
  /// Sets `least_`, and returns the bits that a key's distance from it needs. It leaves the
  /// elements in both places, so either can be first, and both are in the cache.
  Value survey(const AnyArray& source, const Place& home, const Place& spare) {
    const AnyArray& patterns = source ? source : home.patterns;
    const Value first = order_.key_of(patterns(row_, begin_));
    Value least = first;
    Value most = first;
    each_in_row(patterns, row_, begin_, end_, [&](const Value& place, const Value& pattern) {
      const Value key = order_.key_of(pattern);
      least = min(least, key);
      most = max(most, key);
      const auto put = [&](const Place& to) {
        to.patterns(row_, place) = pattern;
        if (to.positions)
          to.positions(row_, place) =
              cast(source ? place : home.positions(row_, place), to.positions.dtype());
      };
      put(spare);
      if (source) put(home);
    });
    least_ = least;
    return bit_width(most - least_);
  }

  void move(const Place& from, const Place& to, const Value& shift, const Value& width) const {
    const Value digits = width.like(1) << width;
    const auto each_digit = [&](const auto& visit) {
      for (const Value& digit : range(digits)) visit(digit);
    };
    const auto each_element = [&](const auto& visit) {
      each_in_row(from.patterns, row_, begin_, end_, [&](const Value& place, const Value& pattern) {
        const Value digit = shifted(order_.key_of(pattern) - least_, shift) & (digits - 1);
        const Value target = next_[digit];
        next_[digit] = target + 1;
        visit(place, pattern, target);
      });
    };
    each_digit([&](const Value& digit) { next_[digit] = 0; });
    each_element([](const Value& /*place*/, const Value& /*pattern*/, const Value& /*target*/) {});
    Value total = begin_;
    each_digit([&](const Value& digit) {
      const Value count = next_[digit];
      next_[digit] = total;
      total += count;
    });
    each_element([&](const Value& place, const Value& pattern, const Value& target) {
      to.patterns(row_, target) = pattern;
      if (to.positions)
        to.positions(row_, target) = cast(from.positions(row_, place), to.positions.dtype());
    });
  }

  Order order_;
  Value row_, begin_, end_, least_;
  AnyArray next_;  // For each digit.
};

Elements spare_for(const Elements& elements) {
  const Tensor& x = elements.patterns;
  Elements spare{empty(x.shape(), x.dtype(), x.device()), {}};
  if (elements.positions)
    spare.positions = empty(x.shape(), position_type(x.shape()[1]), x.device());
  return spare;
}

void network_of_rows(const AnyLanes& launch, Order order, std::int64_t capacity,
                     const AnyArray& source, const AnyArray& target) {
  const Value row = launch.group_index(0);
  sort_by_network(launch, order, {capacity, {}, {}}, source, target, row, row.like(0),
                  source.shape(1));
}

void digits_of_rows(const AnyLanes& launch, Order order, const AnyArray& source,
                    const AnyArray& patterns, const AnyArray& positions,
                    const AnyArray& spare_patterns, const AnyArray& spare_positions) {
  const Value row = launch.group_index(0);
  SegmentKernel(order, row, row.like(0), source.shape(1))
      .sort(source, {patterns, positions}, {spare_patterns, spare_positions});
}

struct Segment {
  Value row, begin, size;

  Value end() const { return begin + size; }
};

Segment segment_of_group(const AnyLanes& launch, const AnyArray& sizes) {
  const Value row = launch.group_index(0);
  const Value segment = launch.group_index(1);
  const auto size_at = [&](const Value& k) { return cast(sizes(row, k), row.dtype()); };
  Value sum = row.like(0);
  for (const Value& k : range(segment)) sum += size_at(k);
  return {row, sum, size_at(segment)};
}

/// Sorts the segments of up to `capacity` elements.
void network_of_segments(const AnyLanes& launch, Order order, std::int64_t capacity,
                         const AnyArray& sizes, const AnyArray& home, const AnyArray& buffer) {
  const auto lanes = static_cast<int>(stated_group().size());
  const Segment segment = segment_of_group(launch, sizes);
  const Value start = (segment.begin / lanes + launch.group_index(1) * 2) * lanes;
  if_((segment.size > 1) & (segment.size <= capacity), [&] {
    sort_by_network(launch, order, {capacity, buffer, start}, home, home, segment.row,
                    segment.begin, segment.end());
  });
}

/// Sorts the longer ones.
void digits_of_segments(const AnyLanes& launch, Order order, std::int64_t capacity,
                        const AnyArray& sizes, const AnyArray& patterns, const AnyArray& positions,
                        const AnyArray& spare_patterns, const AnyArray& spare_positions) {
  const Segment segment = segment_of_group(launch, sizes);
  if_(segment.size > std::max<std::int64_t>(capacity, 1), [&] {
    SegmentKernel(order, segment.row, segment.begin, segment.end())
        .sort({}, {patterns, positions}, {spare_patterns, spare_positions});
  });
}

/// Returns the size of the longest segment that it would sort.
std::int64_t sort_segments_by_network(Order order, const Tensor& patterns, const Tensor& sizes) {
  const std::int64_t in_shared = network_capacity(patterns);
  if (in_shared == 0) return 0;
  const std::int64_t length = patterns.shape()[1];
  const std::int64_t segments = sizes.shape()[1];
  const int lanes = network_lanes(patterns);
  // Few segments are half again as long as their mean.
  const std::int64_t capacity =
      length / segments * 3 / 2 <= in_shared ? in_shared : network_capacity_in_buffer(patterns);
  const Shape padded{patterns.shape()[0], (length / lanes + 2 * segments) * lanes};
  std::optional<Tensor> buffer;
  if (capacity > in_shared) buffer = empty(padded, patterns.dtype(), patterns.device());
  run_kernel({"network of segments", {1, lanes}}, sizes.shape(), network_of_segments, fixed(order),
             fixed(capacity), as_in(sizes), as_inout(patterns), as_inout(buffer));
  return capacity;
}

}  // namespace

void sort_each_row(Order order, const Tensor& patterns, const Elements& sorted) {
  const std::int64_t rows = patterns.shape()[0];
  if (const std::int64_t capacity = network_capacity(patterns);
      !sorted.positions && patterns.shape()[1] <= capacity) {
    return run_kernel({"network of rows", {1, network_lanes(patterns)}}, {rows, 1}, network_of_rows,
                      fixed(order), fixed(capacity), as_in(patterns), as_inout(sorted.patterns));
  }
  const Elements spare = spare_for(sorted);
  run_kernel({"sort rows", 1}, rows, digits_of_rows, fixed(order), as_in(patterns),
             as_inout(sorted.patterns), as_inout(sorted.positions), as_inout(spare.patterns),
             as_inout(spare.positions));
}

void sort_each_segment(Order order, const Elements& elements, const Tensor& sizes) {
  const std::int64_t capacity =
      elements.positions ? 0 : sort_segments_by_network(order, elements.patterns, sizes);
  const Elements spare = spare_for(elements);
  run_kernel({"sort segments", {1, 1}}, sizes.shape(), digits_of_segments, fixed(order),
             fixed(capacity), as_in(sizes), as_inout(elements.patterns),
             as_inout(elements.positions), as_inout(spare.patterns), as_inout(spare.positions));
}

}  // namespace lanewise::detail::tensor
