#include "tensor/sort/buckets.hpp"

#include <algorithm>
#include <bit>

#include "lanewise/tensor/creation.hpp"
#include "tensor/sort/radix.hpp"

namespace lanewise::detail::tensor {
namespace {

using ir::Expr;

constexpr int splitter_count = RadixPass::digits - 1;
constexpr int samples_per_bucket = 16;

/// The sorted keys of some of each row's elements.
Tensor sample_keys(Order order, const Tensor& patterns) {
  const Shape shape{patterns.shape()[0], RadixPass::digits * samples_per_bucket};
  const Tensor sample = empty(shape, patterns.dtype(), patterns.device());
  Job job("sample keys");
  const Job::Argument source = job.reads(patterns);
  const Job::Argument target = job.writes(sample);
  job.launch(shape, {}, key_of(order.type, order.descending), [&](ir::Builder& /*out*/) {
    const Expr row = job.index(0);
    const Expr k = job.index(1);
    // One from each stretch, at an uneven place, lest the data have the stretches' period.
    const Expr stretch = source.shape(1) / target.shape(1);
    const Expr noise = ((k.cast(uint32) * 0x9e3779b9U) >> 4).cast(k.type());
    target.store({row, k}, order.key_of(source({row, k * stretch + noise % stretch})));
  });
  Tensor sorted = empty(shape, sample.dtype(), sample.device());
  sort_each_row({sample.dtype()}, sample, {sorted, {}});
  return sorted;
}

/// The greatest key of each bucket but the last.
Tensor choose_splitters(const Tensor& sorted_sample) {
  Tensor splitters = empty({sorted_sample.shape()[0], splitter_count}, sorted_sample.dtype(),
                           sorted_sample.device());
  Job job("choose splitters");
  const Job::Argument sample = job.reads(sorted_sample);
  const Job::Argument target = job.writes(splitters);
  job.launch(splitters.shape(), {}, "", [&](ir::Builder& out) {
    const Expr row = job.index(0);
    const Expr bucket = job.index(1);
    const auto last_of = [&](Expr k) { return sample({row, (k + 1) * samples_per_bucket - 1}); };
    // A key that fills a bucket gets one to itself, which then needs no sorting.
    const Expr key = last_of(bucket);
    const Expr is_common = (key == last_of(bucket + 1)) & (key > 0);
    target.store({row, bucket}, out.select(is_common, key - 1, key));
  });
  return splitters;
}

/// A row's splitters, and equal cells that cover their keys. Few cells hold a splitter, so an
/// element's cell mostly tells its bucket without a search.
struct Splitters {
  Job::Argument keys;
  Expr row;
  Expr cell_bits;

  Expr cell_of(Expr key) const {
    const Expr first = keys({row, row.like(0)});
    const Expr bits = bit_width(keys({row, row.like(splitter_count - 1)}) - first);
    const Expr distance = min(max(key, first), keys({row, row.like(splitter_count - 1)})) - first;
    return shifted(distance, max(bits - cell_bits, bits.like(0)));
  }

  /// The first splitter from `low` to `high` that is not `is_below`.
  template <class Test>
  Expr search(Expr low, Expr high, const Test& is_below) const {
    ir::Builder& out = *row.builder;
    const Expr next = out.variable(low);
    const Expr end = out.variable(high);
    out.loop([&] {
      out.break_if(out.get(next) == out.get(end));
      const Expr middle = (out.get(next) + out.get(end)) >> 1;
      const Expr passes = is_below(keys({row, middle}));
      out.set(next, out.select(passes, middle + 1, out.get(next)));
      out.set(end, out.select(passes, out.get(end), middle));
    });
    return out.get(next);
  }
};

/// For each cell, its first bucket in the low byte and its last in the next.
Tensor index_cells(const Tensor& splitters, int cell_bits) {
  Tensor cells = empty({splitters.shape()[0], 1 << cell_bits}, int32, splitters.device());
  Job job("index cells");
  const Job::Argument keys = job.reads(splitters);
  const Job::Argument bits = job.takes(cell_bits);
  const Job::Argument target = job.writes(cells);
  job.launch(cells.shape(), {}, "", [&](ir::Builder& out) {
    const Splitters row{keys, job.index(0), bits.value()};
    const Expr cell = job.index(1).cast(int32);
    const auto before = [&](Expr limit) {
      return row.search(out.constant(int32, 0), out.constant(int32, splitter_count),
                        [&](Expr key) { return row.cell_of(key) < limit; });
    };
    const Expr first = before(cell);
    target.store({job.index(0), cell}, first | (before(cell + 1) << 8));
  });
  return cells;
}

/// For each element, how many of its row's splitters are below its key.
Tensor find_buckets(Order order, const Tensor& patterns, const Tensor& splitters) {
  Tensor buckets = empty(patterns.shape(), uint8, patterns.device());
  Job job("find buckets");
  const Job::Argument source = job.reads(patterns);
  const Job::Argument keys = job.reads(splitters);
  // A cell takes as long to index as several elements take to place.
  const int cell_bits = std::clamp(
      static_cast<int>(std::bit_width(static_cast<Bits>(patterns.shape()[1]))) - 6, 10, 16);
  const Job::Argument cells = job.reads(index_cells(splitters, cell_bits));
  const Job::Argument bits = job.takes(cell_bits);
  const Job::Argument target = job.writes(buckets);
  job.launch(patterns.shape(), {}, key_of(order.type, order.descending), [&](ir::Builder& /*out*/) {
    const Position at{job.index(0), job.index(1)};
    const Splitters row{keys, job.index(0), bits.value()};
    const Expr own = order.key_of(source(at));
    const Expr range = cells({job.index(0), row.cell_of(own)});
    target.store(at, row.search(range & 255, range >> 8, [&](Expr key) { return key < own; }));
  });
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
