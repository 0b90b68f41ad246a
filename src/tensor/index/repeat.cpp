// Repeating each element its own number of times.
#include "core/report.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/cumulative.hpp"
#include "lanewise/tensor/indexing.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "lanewise/tensor/sorting.hpp"
#include "tensor/operands.hpp"

namespace lanewise {
namespace {

/// The running totals of the counts, which are `length` in number or broadcast to that.
Tensor ends_of(const Tensor& counts, std::int64_t length) {
  if (const auto least = min(counts).item<double>(); least < 0)
    throw ValueError(fmt::format("repeat: a count is {}.", least), "give counts of 0 or more.");
  // Past this the totals could overflow.
  if (const auto most = max(counts).item<double>(); most * static_cast<double>(length) > 0x1p62) {
    throw OutOfMemory(fmt::format("repeat: a count of {} makes too many elements.", most),
                      "give smaller counts.");
  }
  return cumulative_sum(broadcast_to(detail::tensor::converted(counts, int64), length));
}

}  // namespace

Tensor repeat(const Tensor& x, const Tensor& counts, std::optional<int> axis) {
  if (!axis) return repeat(reshape(x, x.size()), counts, 0);
  const int along = detail::resolve(*axis, x.rank(), "repeat")[0];
  const std::int64_t length = x.shape()[along];
  detail::tensor::require_same_device(x, counts, "repeat");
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
  const Tensor ends = ends_of(counts, length);
  const Tensor places = arange(0, ends(-1).item<std::int64_t>(), 1, int64, x.device());
  return take(x, searchsorted(ends, places, Side::right), along);
}

}  // namespace lanewise
