#include "tensor/sort/search.hpp"

#include <bit>

#include "core/report.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "tensor/job.hpp"
#include "tensor/sort/order.hpp"

namespace lanewise {

using namespace detail;
using namespace detail::tensor;
using ir::Expr;

Tensor tensor::search(const Tensor& sorted, const Tensor& values, Side side, DType result_type) {
  if (sorted.size() == 0) return zeros(values.shape(), result_type, values.device());
  const Order order{promote(sorted.dtype(), values.dtype())};
  if (is_float(order.type) && is_integer(sorted.dtype()) && is_integer(values.dtype())) {
    // No type holds both sides. A value that the table's does not hold is beyond one of its ends.
    const bool is_below = is_signed(values.dtype());
    return where(is_below ? values < 0 : values > highest_bits(sorted.dtype()),
                 is_below ? 0 : sorted.size(),
                 search(sorted, astype(values, sorted.dtype()), side, result_type));
  }
  const auto patterns = [&](const Tensor& x) {
    return reinterpreted(converted(reshape(x, -1), order.type), order.pattern_type());
  };
  const Tensor result = empty(values.size(), result_type, values.device());
  Job job("searchsorted");
  const Job::Argument table = job.reads(patterns(sorted));
  const Job::Argument wanted = job.reads(patterns(values));
  const Job::Argument found = job.writes(result);
  const Job::Argument steps =
      job.takes(static_cast<int>(std::bit_width(static_cast<Bits>(sorted.size()))));
  job.launch(result.shape(), {}, key_of(order.type, side), [&](ir::Builder& out) {
    const Expr own = order.key_of(wanted({job.index(0)}));
    const Expr size = table.shape(0);
    // The answer gains a bit in each step, the highest first.
    const Expr count = out.variable(size.like(0));
    out.for_(size.like(0), steps.value().cast(size.type()), [&](Expr step) {
      const Expr more =
          out.get(count) + (size.like(1) << (steps.value().cast(size.type()) - 1 - step));
      const Expr other = order.key_of(table({min(more, size) - 1}));
      const Expr passes = side == Side::left ? other < own : other <= own;
      out.set(count, out.select((more <= size) & passes, more, out.get(count)));
    });
    found.store({job.index(0)}, out.get(count));
  });
  return reshape(result, values.shape());
}

Tensor searchsorted(const Tensor& sorted, const Tensor& values, Side side) {
  require_same_device(sorted, values, "searchsorted");
  if (sorted.rank() != 1) {
    throw ValueError(fmt::format("searchsorted: the sorted tensor has the shape {}, not one axis.",
                                 to_string(sorted.shape())),
                     "search one row at a time.");
  }
  return search(sorted, values, side, int64);
}

}  // namespace lanewise
