// Repeating each element its own number of times.
#include "core/report.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/cumulative.hpp"
#include "lanewise/tensor/indexing.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "lanewise/tensor/sorting.hpp"
#include "tensor/operands/kernels.hpp"

namespace lanewise {
namespace {

using namespace detail::tensor;

/// Up to this count, an element's lane writes its own copies.
constexpr double longest_run = 32;

double largest_of(const Tensor& counts, std::int64_t length) {
  const auto [least, most] = eval(min(counts), max(counts));
  if (least.item<double>() < 0)
    throw ValueError(fmt::format("repeat: a count is {}.", least.item<double>()),
                     "give counts of 0 or more.");
  const auto largest = most.item<double>();
  // Past this the totals could overflow.
  if (largest * static_cast<double>(length) > 0x1p62) {
    throw OutOfMemory(fmt::format("repeat: a count of {} makes too many elements.", largest),
                      "give smaller counts.");
  }
  return largest;
}

/// For each element of the result, the position that it is a copy of.
Tensor origins_for(const Tensor& counts, std::int64_t length) {
  const double largest = largest_of(counts, length);
  const Tensor ends =
      cumulative_sum(broadcast_to(counts, length), {.dtype = int64, .include_initial = true});
  const auto total = ends(-1).item<std::int64_t>();
  if (largest > longest_run)
    return searchsorted(ends(Slice{1}), arange(0, total, 1, int64, counts.device()), Side::right);
  Tensor origins = empty(total, position_type(length), counts.device());
  const auto body = [](const AnyLanes& launch, const AnyArray& bounds, const AnyArray& result) {
    const Value own = launch.index();
    for (const Value& place : range(bounds[own], bounds[own + 1]))
      result[place] = cast(own, result.dtype());
  };
  run_kernel({"repeat"}, length, body, as_in(ends), as_inout(origins));
  return origins;
}

}  // namespace

Tensor repeat(const Tensor& x, const Tensor& counts, std::optional<int> axis) {
  if (!axis) return repeat(reshape(x, x.size()), counts, 0);
  const int along = detail::resolve(*axis, x.rank(), "repeat")[0];
  const std::int64_t length = x.shape()[along];
  require_same_device(x, counts, "repeat");
  if (!detail::is_integer(counts.dtype())) {
    throw TypeError(
        fmt::format("repeat: the counts hold {}, not integers.", to_string(counts.dtype())),
        "convert them with lw::astype.");
  }
  if (counts.rank() > 1 || (counts.size() != 1 && counts.size() != length)) {
    throw ValueError(fmt::format("repeat: the counts have the shape {}, and the axis {} elements.",
                                 to_string(counts.shape()), length),
                     "give one count, or one for each element.");
  }
  if (length == 0) return repeat(x, 1, along);
  return take(x, origins_for(counts, length), along);
}

}  // namespace lanewise
