#include "tensor/sort/search.hpp"

#include <bit>

#include "core/report.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "runtime/memory/observer.hpp"
#include "tensor/complex/complex.hpp"
#include "tensor/sort/order.hpp"

namespace lanewise {

using namespace detail;
using namespace detail::tensor;

namespace {

void search_kernel(const AnyLanes& launch, Order order, Side side, const AnyArray& table,
                   const AnyArray& wanted, const AnyArray& found, const Value& steps) {
  const Value own = order.key_of(wanted[launch.index()]);
  const Value size = table.shape(0);
  // The answer gains a bit in each step, the highest first.
  Value count = size.like(0);
  const Value bits = cast(steps, size.dtype());
  for (const Value& step : range(bits)) {
    const Value more = count + (1 << (bits - 1 - step));
    const Value other = order.key_of(table[min(more, size) - 1]);
    const Value passes = side == Side::left ? other < own : other <= own;
    count = select((more <= size) & passes, more, count);
  }
  found[launch.index()] = cast(count, found.dtype());
}

}  // namespace

Tensor tensor::search(const Tensor& sorted, const Tensor& values, Side side, DType result_type) {
  if (sorted.size() == 0) return zeros(values.shape(), result_type, values.device());
  const Unobserved unobserved;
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
  run_kernel({"searchsorted"}, result.shape(), search_kernel, fixed(order), fixed(side),
             as_in(patterns(sorted)), as_in(patterns(values)), as_inout(result),
             static_cast<int>(std::bit_width(static_cast<Bits>(sorted.size()))));
  return reshape(result, values.shape());
}

Tensor searchsorted(const Tensor& sorted, const Tensor& values, Side side) {
  require_same_device(sorted, values, "searchsorted");
  require_real(promote(sorted.dtype(), values.dtype()), "searchsorted");
  if (sorted.rank() != 1) {
    throw ValueError(fmt::format("searchsorted: the sorted tensor has the shape {}, not one axis.",
                                 to_string(sorted.shape())),
                     "search one row at a time.");
  }
  return search(sorted, values, side, int64);
}

}  // namespace lanewise
