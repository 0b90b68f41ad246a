#include "tensor/sort/buckets.hpp"

#include <algorithm>
#include <bit>

#include "lanewise/tensor/creation.hpp"
#include "tensor/sort/radix.hpp"

namespace lanewise::detail::tensor {
namespace {

constexpr int splitter_count = RadixPass::digits - 1;
constexpr int samples_per_bucket = 16;

/// The sorted keys of some of each row's elements.
Tensor sample_keys(Order order, const Tensor& patterns) {
  const Shape shape{patterns.shape()[0], RadixPass::digits * samples_per_bucket};
  const Tensor sample = empty(shape, patterns.dtype(), patterns.device());
  const auto body = [](const AnyLanes& launch, Order by, const AnyArray& source,
                       const AnyArray& target) {
    const Value row = launch.index(0);
    const Value k = launch.index(1);
    // One from each stretch, at an uneven place, lest the data have the stretches' period.
    const Value stretch = source.shape(1) / target.shape(1);
    const Value noise = cast((cast(k, uint32) * 0x9e3779b9U) >> 4, k.dtype());
    target(row, k) = by.key_of(source(row, k * stretch + noise % stretch));
  };
  run_kernel({"sample keys"}, shape, body, fixed(order), as_in(patterns), as_inout(sample));
  Tensor sorted = empty(shape, sample.dtype(), sample.device());
  sort_each_row({sample.dtype()}, sample, {sorted, {}});
  return sorted;
}

/// The greatest key of each bucket but the last.
Tensor choose_splitters(const Tensor& sorted_sample) {
  Tensor splitters = empty({sorted_sample.shape()[0], splitter_count}, sorted_sample.dtype(),
                           sorted_sample.device());
  const auto body = [](const AnyLanes& launch, const AnyArray& sample, const AnyArray& target) {
    const Value row = launch.index(0);
    const Value bucket = launch.index(1);
    const auto last_of = [&](const Value& k) {
      return sample(row, (k + 1) * samples_per_bucket - 1);
    };
    // A key that fills a bucket gets one to itself, which then needs no sorting.
    const Value key = last_of(bucket);
    const Value is_common = (key == last_of(bucket + 1)) & (key > 0);
    target(row, bucket) = select(is_common, key - 1, key);
  };
  run_kernel({"choose splitters"}, splitters.shape(), body, as_in(sorted_sample),
             as_inout(splitters));
  return splitters;
}

/// A row's splitters, and equal cells that cover their keys. Few cells hold a splitter, so an
/// element's cell mostly tells its bucket without a search.
struct Splitters {
  AnyArray keys;
  Value row;
  Value cell_bits;

  Value cell_of(const Value& key) const {
    const Value first = keys(row, row.like(0));
    const Value bits = bit_width(keys(row, row.like(splitter_count - 1)) - first);
    const Value distance = min(max(key, first), keys(row, row.like(splitter_count - 1))) - first;
    return shifted(distance, max(bits - cell_bits, bits.like(0)));
  }

  /// The first splitter from `low` to `high` that is not `is_below`.
  template <class Test>
  Value search(const Value& low, const Value& high, const Test& is_below) const {
    Value next = low;
    Value end = high;
    while_([&] { return next != end; },
           [&] {
             const Value middle = (next + end) >> 1;
             const Value passes = is_below(keys(row, middle));
             next = select(passes, middle + 1, next);
             end = select(passes, end, middle);
           });
    return next;
  }
};

/// For each cell, its first bucket in the low byte and its last in the next.
Tensor index_cells(const Tensor& splitters, int cell_bits) {
  Tensor cells = empty({splitters.shape()[0], 1 << cell_bits}, int32, splitters.device());
  const auto body = [](const AnyLanes& launch, const AnyArray& keys, const Value& bits,
                       const AnyArray& target) {
    const Splitters row{keys, launch.index(0), bits};
    const Value cell = cast(launch.index(1), int32);
    const auto before = [&](const Value& limit) {
      return row.search(cast(0, int32), cast(splitter_count, int32),
                        [&](const Value& key) { return row.cell_of(key) < limit; });
    };
    const Value first = before(cell);
    target(launch.index(0), cell) = first | (before(cell + 1) << 8);
  };
  run_kernel({"index cells"}, cells.shape(), body, as_in(splitters), cell_bits, as_inout(cells));
  return cells;
}

/// For each element, how many of its row's splitters are below its key.
Tensor find_buckets(Order order, const Tensor& patterns, const Tensor& splitters) {
  Tensor buckets = empty(patterns.shape(), uint8, patterns.device());
  // A cell takes as long to index as several elements take to place.
  const int cell_bits = std::clamp(
      static_cast<int>(std::bit_width(static_cast<Bits>(patterns.shape()[1]))) - 6, 10, 16);
  const Tensor indexed = index_cells(splitters, cell_bits);
  const auto body = [](const AnyLanes& launch, Order by, const AnyArray& source,
                       const AnyArray& keys, const AnyArray& cells, const Value& bits,
                       const AnyArray& target) {
    const Position at{launch.index(0), launch.index(1)};
    const Splitters row{keys, launch.index(0), bits};
    const Value own = by.key_of(source[at]);
    const Value ends = cells(launch.index(0), row.cell_of(own));
    target[at] = row.search(ends & 255, ends >> 8, [&](const Value& key) { return key < own; });
  };
  run_kernel({"find buckets"}, patterns.shape(), body, fixed(order), as_in(patterns),
             as_in(splitters), as_in(indexed), cell_bits, as_inout(buckets));
  return buckets;
}

}  // namespace

void sort_in_buckets(Order order, const Tensor& patterns, const Elements& sorted) {
  const Tensor totals =
      move_serially({order, 0, patterns, {}, sorted.patterns, sorted.positions},
                    find_buckets(order, patterns, choose_splitters(sample_keys(order, patterns))));
  sort_each_segment(order, sorted, totals(Slice{}, -1));
}

}  // namespace lanewise::detail::tensor
