#include "tensor/sort/float_keys.hpp"

#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "tensor/sort/segments.hpp"

namespace lanewise::detail::tensor {
namespace {

using ir::Expr;

void convert_each(const char* name, Order order, const Tensor& from, const Tensor& to,
                  Expr (Order::*function)(Expr) const) {
  Job job(name);
  const Job::Argument source = job.reads(from);
  const Job::Argument target = job.writes(to);
  job.launch(from.shape(), {}, key_of(order.type, order.descending), [&](ir::Builder& /*out*/) {
    const Position at{job.index(0), job.index(1)};
    target.store(at, (order.*function)(source(at)));
  });
}

}  // namespace

void restore_ties(Order order, const Tensor& patterns, const Tensor& result) {
  Job job("restore ties");
  const Job::Argument source = job.reads(patterns);
  const Job::Argument target = job.writes(result);
  // Zeros are common, and right already unless one is negative. All threads can look for that.
  const Bits minus_zero = Bits{1} << (bits_of(order.type) - 1);
  const Job::Argument has_minus_zero = patterns.shape()[1] > longest_row_for_one_lane
                                           ? job.reads(any(patterns == minus_zero, {.axis = 1}))
                                           : Job::Argument();
  job.launch(patterns.shape()[0], 1, key_of(order.type, order.descending), [&](ir::Builder& out) {
    const Expr row = job.group_index(0);
    const Expr length = target.shape(1);
    const auto key_at = [&](Expr place) { return order.key_of(target({row, place})); };
    for (const Bits tied : {Bits{0}, order.last_pattern()}) {
      const Expr key = order.key_of(out.constant(order.pattern_type(), tied));
      const Expr next = out.variable(row.like(0));
      const Expr end = out.variable(length - 1);
      out.loop([&] {
        out.break_if(out.get(next) == out.get(end));
        const Expr middle = (out.get(next) + out.get(end)) >> 1;
        out.if_(
            key_at(middle) < key, [&] { out.set(next, middle + 1); },
            [&] { out.set(end, middle); });
      });
      const Expr is_tied = key_at(out.get(next)) == key;
      out.if_(tied == 0 && has_minus_zero ? is_tied & has_minus_zero({row}) : is_tied, [&] {
        out.for_(row.like(0), length, [&](Expr place) {
          const Expr pattern = source({row, place});
          out.if_(order.key_of(pattern) == key, [&] {
            target.store({row, out.get(next)}, pattern);
            out.set(next, out.get(next) + 1);
          });
        });
      });
    }
  });
}

Tensor keys_of(Order order, const Tensor& patterns) {
  Tensor keys = empty(patterns.shape(), patterns.dtype(), patterns.device());
  convert_each("keys of floats", order, patterns, keys, &Order::key_of);
  return keys;
}

void floats_of(Order order, const Tensor& keys, const Tensor& result) {
  convert_each("floats of keys", order, keys, result, &Order::pattern_of);
}

}  // namespace lanewise::detail::tensor
