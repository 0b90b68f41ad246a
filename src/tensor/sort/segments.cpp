// A whole radix sort in one lane, of only those bits in which the keys differ.
#include "tensor/sort/segments.hpp"

#include "lanewise/tensor/creation.hpp"
#include "tensor/sort/batches.hpp"
#include "tensor/sort/network.hpp"
#include "tensor/sort/radix.hpp"

namespace lanewise::detail::tensor {
namespace {

using ir::Expr;

constexpr int widest_digit = 13;

/// One of the two places between which the passes move the elements.
struct Place {
  Place(Job& job, const Elements& elements)
      : patterns(job.writes(elements.patterns)),
        positions(elements.positions ? job.writes(*elements.positions) : Job::Argument()) {}

  Job::Argument patterns, positions;
};

class SegmentKernel {
 public:
  SegmentKernel(ir::Builder& out, Order order, Expr row, Expr begin, Expr end)
      : out_(out),
        order_(order),
        row_(row),
        begin_(begin),
        end_(end),
        next_(add_shared(out, row.type(), 1 << widest_digit)) {}

  /// The elements are in `source` if there is one, and else in `home`, where they end up.
  void sort(const Job::Argument& source, const Place& home, const Place& spare) {
    const Expr bits = survey(source, home, spare);
    const Expr one = bits.like(1);
    // A digit's table must be cheap beside the elements.
    const Expr widest = min(max(bit_width(end_ - begin_) - 1, one), bits.like(widest_digit));
    const Expr passes = (bits + widest - 1) / widest;
    const Expr width = (bits + passes - 1) / max(passes, one);
    out_.for_(passes.like(0), passes, [&](Expr pass) {
      out_.if_(((passes - pass) & 1) == 0, [&] { move(home, spare, pass * width, width); },
               [&] { move(spare, home, pass * width, width); });
    });
  }

 private:
  /// Sets `least_`, and returns the bits that a key's distance from it needs. It leaves the
  /// elements in both places, so either can be first, and both are in the cache.
  Expr survey(const Job::Argument& source, const Place& home, const Place& spare) {
    const Job::Argument& patterns = source ? source : home.patterns;
    const Expr first = order_.key_of(patterns({row_, begin_}));
    const Expr least = out_.variable(first);
    const Expr most = out_.variable(first);
    each_in_row(patterns, row_, begin_, end_, [&](Expr place, Expr pattern) {
      const Expr key = order_.key_of(pattern);
      out_.set(least, min(out_.get(least), key));
      out_.set(most, max(out_.get(most), key));
      const auto put = [&](const Place& to) {
        to.patterns.store({row_, place}, pattern);
        if (to.positions)
          to.positions.store({row_, place}, source ? place : home.positions({row_, place}));
      };
      put(spare);
      if (source) put(home);
    });
    least_ = out_.get(least);
    return bit_width(out_.get(most) - least_);
  }

  void move(const Place& from, const Place& to, Expr shift, Expr width) const {
    const Expr digits = width.like(1) << width;
    const auto each_digit = [&](const auto& visit) { out_.for_(digits.like(0), digits, visit); };
    const auto each_element = [&](const auto& visit) {
      each_in_row(from.patterns, row_, begin_, end_, [&](Expr place, Expr pattern) {
        const Expr digit = shifted(order_.key_of(pattern) - least_, shift) & (digits - 1);
        const Expr target = emit_load(out_, next_, {digit});
        emit_store(out_, next_, {digit}, target + 1);
        visit(place, pattern, target);
      });
    };
    each_digit([&](Expr digit) { emit_store(out_, next_, {digit}, begin_.like(0)); });
    each_element([](Expr /*place*/, Expr /*pattern*/, Expr /*target*/) {});
    const Expr total = out_.variable(begin_);
    each_digit([&](Expr digit) {
      const Expr count = emit_load(out_, next_, {digit});
      emit_store(out_, next_, {digit}, out_.get(total));
      out_.set(total, out_.get(total) + count);
    });
    each_element([&](Expr place, Expr pattern, Expr target) {
      to.patterns.store({row_, target}, pattern);
      if (to.positions) to.positions.store({row_, target}, from.positions({row_, place}));
    });
  }

  ir::Builder& out_;
  Order order_;
  Expr row_, begin_, end_, least_;
  int next_;  // For each digit.
};

Elements spare_for(const Elements& elements) {
  const Tensor& x = elements.patterns;
  Elements spare{empty(x.shape(), x.dtype(), x.device()), {}};
  if (elements.positions)
    spare.positions = empty(x.shape(), position_type(x.shape()[1]), x.device());
  return spare;
}

void sort_rows_by_network(Order order, const Tensor& patterns, const Tensor& result) {
  Job job("network of rows");
  const Job::Argument source = job.reads(patterns);
  const Job::Argument target = job.writes(result);
  const auto build = [&](ir::Builder& /*out*/) {
    const Expr row = job.group_index(0);
    sort_by_network(order, {network_capacity(patterns), {}, {}}, source, target, row, row.like(0),
                    source.shape(1));
  };
  job.launch({patterns.shape()[0], 1}, {1, network_lanes(patterns)},
             key_of(order.type, order.descending), build);
}

struct Segment {
  Expr row, begin, size;

  Expr end() const { return begin + size; }
};

Segment segment_of_group(const Job& job, const Job::Argument& sizes) {
  const Expr row = job.group_index(0);
  const Expr segment = job.group_index(1);
  ir::Builder& out = *row.builder;
  const auto size_at = [&](Expr k) { return sizes({row, k}).cast(row.type()); };
  const Expr sum = out.variable(row.like(0));
  out.for_(row.like(0), segment, [&](Expr k) { out.set(sum, out.get(sum) + size_at(k)); });
  return {row, out.get(sum), size_at(segment)};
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
  Job job("network of segments");
  const Job::Argument table = job.reads(sizes);
  const Job::Argument home = job.writes(patterns);
  const Shape padded{patterns.shape()[0], (length / lanes + 2 * segments) * lanes};
  const Job::Argument buffer = capacity > in_shared
                                   ? job.writes(empty(padded, patterns.dtype(), patterns.device()))
                                   : Job::Argument();
  const auto build = [&](ir::Builder& out) {
    const Segment segment = segment_of_group(job, table);
    const Expr start = (segment.begin / lanes + job.group_index(1) * 2) * lanes;
    out.if_((segment.size > 1) & (segment.size <= capacity), [&] {
      sort_by_network(order, {capacity, buffer, start}, home, home, segment.row, segment.begin,
                      segment.end());
    });
  };
  job.launch(sizes.shape(), {1, lanes}, key_of(order.type, order.descending, capacity), build);
  return capacity;
}

}  // namespace

void sort_each_row(Order order, const Tensor& patterns, const Elements& sorted) {
  if (!sorted.positions && patterns.shape()[1] <= network_capacity(patterns))
    return sort_rows_by_network(order, patterns, sorted.patterns);
  Job job("sort rows");
  const Job::Argument source = job.reads(patterns);
  const Place home(job, sorted);
  const Place spare(job, spare_for(sorted));
  job.launch(patterns.shape()[0], 1, key_of(order.type, order.descending), [&](ir::Builder& out) {
    const Expr row = job.group_index(0);
    SegmentKernel(out, order, row, row.like(0), source.shape(1)).sort(source, home, spare);
  });
}

void sort_each_segment(Order order, const Elements& elements, const Tensor& sizes) {
  const std::int64_t capacity =
      elements.positions ? 0 : sort_segments_by_network(order, elements.patterns, sizes);
  const std::string key = key_of(order.type, order.descending, capacity);
  Job job("sort segments");
  const Job::Argument table = job.reads(sizes);
  const Place home(job, elements);
  const Place spare(job, spare_for(elements));
  job.launch(sizes.shape(), {1, 1}, key, [&](ir::Builder& out) {
    const Segment segment = segment_of_group(job, table);
    out.if_(segment.size > std::max<std::int64_t>(capacity, 1), [&] {
      SegmentKernel(out, order, segment.row, segment.begin, segment.end()).sort({}, home, spare);
    });
  });
}

}  // namespace lanewise::detail::tensor
