#include "lanewise/tensor/signals.hpp"

#include <algorithm>

#include "core/report.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/indexing.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "tensor/complex/complex.hpp"
#include "tensor/operands/observer.hpp"
#include "tensor/operands/operands.hpp"
#include "tensor/operands/requirement.hpp"
#include "tensor/sort/search.hpp"
#include "tensor/statistics/convolution.hpp"

namespace lanewise {
namespace {

using namespace detail;
using namespace detail::tensor;

/// With `same`, the middle is rounded up if `leans_right`.
Tensor convolve_in(const Tensor& a, const Tensor& v, Overlap mode, bool leans_right,
                   const char* action) {
  require_same_device(a, v, action);
  if (a.rank() != 1 || v.rank() != 1 || a.size() == 0 || v.size() == 0) {
    throw ValueError(fmt::format("{} is given the shapes {} and {}.", action, to_string(a.shape()),
                                 to_string(v.shape())),
                     "give two vectors with elements; a stencil convolves over several axes.");
  }
  const auto [shorter, longer] = std::minmax({a.size(), v.size()});
  const Stretch part = mode == Overlap::full ? Stretch{0, longer + shorter - 1}
                       : mode == Overlap::same
                           ? Stretch{(shorter - (leans_right ? 0 : 1)) / 2, longer}
                           : Stretch{shorter - 1, longer - shorter + 1};
  const DType type = promote(a.dtype(), v.dtype());
  const auto of = [&](const Tensor& x, const Tensor& y) {
    return convolution(converted(x, part_type(type)), converted(y, part_type(type)), part);
  };
  if (!is_complex(type)) return of(a, v);
  if (!is_complex(v.dtype())) return by_parts(a, [&](const Tensor& x) { return of(x, v); });
  if (!is_complex(a.dtype())) return by_parts(v, [&](const Tensor& y) { return of(a, y); });
  return make_complex(of(real(a), real(v)) - of(imag(a), imag(v)),
                      of(real(a), imag(v)) + of(imag(a), real(v)));
}

}  // namespace

// A view shows the padded vector once for each result, moved by one, and the scheduler sums its
// rows.
Tensor tensor::convolution(const Tensor& a, const Tensor& v, Stretch part) {
  if (v.size() > a.size()) return convolution(v, a, part);
  if (TensorObserver* const following = observer_of(a, v)) return following->convolve(a, v, part);
  const std::int64_t first = part.start - (v.size() - 1), end = part.start + part.count;
  const Padding beyond{std::max<std::int64_t>(-first, 0),
                       std::max<std::int64_t>(end - a.size(), 0)};
  const DType wide = a.dtype() == bool_ ? bool_ : accumulator_of_product(a.dtype());
  const Tensor padded = eval(beyond.before + beyond.after == 0 ? a : pad(a, {beyond}));
  const std::int64_t step = padded.strides()[0];
  const Layout moving{{part.count, v.size()},
                      {step, step},
                      padded.layout().offset + (first + beyond.before) * step};
  return as_one_operation([&] {
    Tensor terms = converted(padded.viewed(moving, false), wide) * converted(flip(v), wide);
    if (is_float(wide) && beyond.before + beyond.after != 0) {
      // The padding is no element, so it makes no NaN of an infinity.
      const DType counting = position_type(a.size() + v.size() + std::abs(first));
      const Tensor place =
          expand_dims(arange(first, first + part.count, 1, counting, a.device()), 1) +
          arange(0, v.size(), 1, counting, a.device());
      terms = where(place >= 0 && place < a.size(), terms, 0);
    }
    return converted(sum(terms, {.axis = 1, .dtype = wide}), a.dtype());
  });
}

Tensor convolve(const Tensor& a, const Tensor& v, Overlap mode) {
  return convolve_in(a, v, mode, false, "convolve");
}

Tensor correlate(const Tensor& a, const Tensor& v, Overlap mode) {
  return convolve_in(a, flip(is_complex(v.dtype()) ? conj(v) : v), mode, v.size() > a.size(),
                     "correlate");
}

Tensor interp(const Tensor& x, const Tensor& xp, const Tensor& fp, const InterpOptions& options) {
  for (const Tensor* other : {&xp, &fp}) require_same_device(x, *other, "interp");
  require_real(promote(x.dtype(), xp.dtype()), "interp");
  if (xp.rank() != 1 || xp.shape() != fp.shape() || xp.size() == 0) {
    throw ValueError(fmt::format("interp: xp has the shape {}, and fp {}.", to_string(xp.shape()),
                                 to_string(fp.shape())),
                     "give two vectors of one length, with at least one point.");
  }
  const DType met = promote(promote(x.dtype(), xp.dtype()), fp.dtype());
  const DType type = is_inexact(met) ? met : float64, wide = promote(type, float32);
  const Tensor at = converted(x, part_type(wide)), values = converted(fp, wide);
  const Tensor given = converted(xp, part_type(wide));
  const Tensor knots = requiring(given(Slice{1}) >= given(Slice{0, -1}), given,
                                 "interp is given an xp that does not ascend, so sort it first");
  const std::int64_t last = xp.size() - 1;
  const Tensor after = search(knots, at, Side::right, position_type(xp.size()));
  return as_one_operation([&] {
    const Tensor low = maximum(after - 1, 0), high = minimum(after, last);
    const Tensor start = take(knots, low), end = take(knots, high);
    const Tensor scale = where(isinf(end - start), 0.5F, 1.0F);
    const Tensor a = take(values, low), b = take(values, high);
    const Tensor share =
        (at * scale - start * scale) / where(low == high, 1, end * scale - start * scale);
    const Tensor far = where(share == 0, a, a * (1 - share) + b * share);
    Tensor result = where(low == high, a, where(isfinite(b - a), a + (b - a) * share, far));
    if (options.left) result = where(at < knots(0), *options.left, result);
    if (options.right) result = where(at > knots(-1), *options.right, result);
    return converted(where(isnan(at), at, result), type);
  });
}

}  // namespace lanewise
