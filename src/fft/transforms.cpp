// The public transforms: their arguments, and the cutting and padding of their operands.
#include <cmath>

#include "core/report.hpp"
#include "fft/node.hpp"
#include "lanewise/fft/fft.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "tensor/complex/complex.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise::fft {
namespace {

using namespace detail;
using Domain = tensor::Transform::Domain;

constexpr std::int64_t longest = std::int64_t{1} << 48;

struct Kind {
  const char* name;
  Domain domain;
  /// Whether the exponent is positive.
  bool is_backward;
};

std::vector<int> axes_of(const Kind& kind, const Tensor& x, const OptionsN& options) {
  const int count = options.s ? options.s->rank() : x.rank();
  std::vector<int> axes = resolve(options.axes, x.rank(), kind.name);
  if (is_all(options.axes) && count < x.rank()) axes.erase(axes.begin(), axes.end() - count);
  if (options.s && count != std::ssize(axes)) {
    throw ValueError(
        fmt::format("{}: the lengths {} are given for {} axes of the shape {}.", kind.name,
                    to_string(*options.s), axes.size(), to_string(x.shape())),
        "give one length for each axis that is transformed.");
  }
  if (axes.empty() && kind.domain != Domain::complex) {
    throw ValueError(
        fmt::format("{} is given no axis of the shape {}.", kind.name, to_string(x.shape())),
        "give at least one, along which the signal is real.");
  }
  return axes;
}

/// Of the signal.
std::int64_t length_on(const Kind& kind, const Tensor& x, int axis, bool has_terms,
                       std::optional<std::int64_t> given) {
  const std::int64_t size = x.shape()[axis];
  const std::int64_t length = given.value_or(has_terms ? 2 * (size - 1) : size);
  if (length >= 1 && length <= longest) return length;
  throw ValueError(fmt::format("{}: axis {} of the shape {} would have a transform of {} points.",
                               kind.name, axis, to_string(x.shape()), length),
                   "give it a length from 1 to 2^48.");
}

/// Cuts it, or pads it with zeros. Both fuse.
Tensor fitted(const Tensor& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  if (x.size() == 0) return zeros(shape, x.dtype(), x.device());
  std::vector<Subscript> kept;
  std::vector<Padding> widths;
  for (int axis = 0; axis < x.rank(); ++axis) {
    kept.emplace_back(Slice{0, std::min(shape[axis], x.shape()[axis])});
    widths.push_back({0, std::max<std::int64_t>(shape[axis] - x.shape()[axis], 0)});
  }
  Tensor cut = x.subscript(kept);
  if (cut.shape() == shape) return cut;
  const auto padded = [&](const Tensor& part) { return pad(part, widths); };
  return is_complex(x.dtype()) ? tensor::by_parts(cut, padded) : padded(cut);
}

Tensor transform(const Kind& kind, const Tensor& x, const OptionsN& options,
                 bool keeps_at_minus_one = true) {
  if (kind.domain == Domain::from_real && is_complex(x.dtype())) {
    throw TypeError(fmt::format("{} is given {}.", kind.name, to_string(x.dtype())),
                    "pass a real tensor, or use the transform for complex ones.");
  }
  const DType part = is_inexact(x.dtype()) ? promote(part_type(x.dtype()), float32) : float64;
  const DType complex = promote(part, complex64);
  tensor::require_supported(x.device(), part, kind.name);
  fourier::Request request{
      {kind.domain, kind.is_backward}, axes_of(kind, x, options), options.portable};
  if (request.axes.empty()) return astype(x, complex);

  Shape operand = x.shape(), result = x.shape();
  double points = 1;
  for (int k = 0; const int axis : request.axes) {
    const bool is_real = axis == request.axes.back() && kind.domain != Domain::complex;
    std::optional<std::int64_t> given;
    if (options.s) given = (*options.s)[k++];
    if (given == -1 && keeps_at_minus_one) given = x.shape()[axis];
    const std::int64_t length =
        length_on(kind, x, axis, is_real && kind.domain == Domain::to_real, given);
    points *= static_cast<double>(length);
    operand[axis] = result[axis] = length;
    if (!is_real) continue;
    (kind.domain == Domain::to_real ? operand : result)[axis] = length / 2 + 1;
    request.transform.real_length = length;
  }
  if (result.size() == 0)
    return empty(result, kind.domain == Domain::to_real ? part : complex, x.device());
  if (options.norm == Norm::ortho) request.transform.scale = 1 / std::sqrt(points);
  if (options.norm == (kind.is_backward ? Norm::backward : Norm::forward))
    request.transform.scale = 1 / points;
  return tensor::as_one_operation([&] {
    const DType type = kind.domain == Domain::from_real ? part : complex;
    return fourier::apply(request, tensor::converted(fitted(x, operand), type));
  });
}

Tensor along_one(const Kind& kind, const Tensor& x, const Options& options) {
  OptionsN all{{}, options.axis, options.norm, options.portable};
  if (options.n) all.s = Shape(*options.n);
  return transform(kind, x, all, false);
}

Tensor along_two(const Kind& kind, const Tensor& x, OptionsN options) {
  if (is_all(options.axes)) options.axes = {-2, -1};
  return transform(kind, x, options);
}

}  // namespace

#define LANEWISE_TRANSFORMS(name, domain, is_backward)                      \
  Tensor name(const Tensor& x, const Options& options) {                    \
    return along_one({#name, Domain::domain, is_backward}, x, options);     \
  }                                                                         \
  Tensor name##2(const Tensor& x, const OptionsN& options) {                \
    return along_two({#name "2", Domain::domain, is_backward}, x, options); \
  }                                                                         \
  Tensor name##n(const Tensor& x, const OptionsN& options) {                \
    return transform({#name "n", Domain::domain, is_backward}, x, options); \
  }
LANEWISE_TRANSFORMS(fft, complex, false)
LANEWISE_TRANSFORMS(ifft, complex, true)
LANEWISE_TRANSFORMS(rfft, from_real, false)
LANEWISE_TRANSFORMS(irfft, to_real, true)
#undef LANEWISE_TRANSFORMS

Tensor hfft(const Tensor& x, const Options& options) {
  return along_one({"hfft", Domain::to_real, false}, x, options);
}

Tensor ihfft(const Tensor& x, const Options& options) {
  return along_one({"ihfft", Domain::from_real, true}, x, options);
}

}  // namespace lanewise::fft
