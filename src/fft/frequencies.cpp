// The frequencies of a spectrum's terms, and their order.
#include "core/report.hpp"
#include "lanewise/fft/fft.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "tensor/defer/defer.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise::fft {
namespace {

using namespace detail;

Tensor frequencies(const char* name, std::int64_t n, bool is_half,
                   const FrequencyOptions& options) {
  if (n < 1 || options.d == 0) {
    throw ValueError(fmt::format("{} is given {} samples, {} apart.", name, n, options.d),
                     "give at least one sample, and a distance that is not 0.");
  }
  if (!is_float(options.dtype)) {
    throw TypeError(fmt::format("{} is asked for {}.", name, to_string(options.dtype)),
                    "ask for a real floating-point type.");
  }
  return tensor::as_one_operation([&] {
    Tensor k = arange(0, is_half ? n / 2 + 1 : n, 1, tensor::position_type(n),
                      options.device ? *options.device : default_device());
    if (!is_half) k = where(k <= (n - 1) / 2, k, k - n);
    // A quotient, so that whole frequencies are exact.
    const double span = static_cast<double>(n) * options.d;
    return tensor::converted(astype(k, promote(options.dtype, float32)) / span, options.dtype);
  });
}

Tensor shifted(const char* name, const Tensor& x, const Axes& given, int sign) {
  const std::vector<int> axes = resolve(given, x.rank(), name);
  if (axes.empty()) return copy_of(x);
  Shape shifts;
  for (const int axis : axes) shifts.push_back(sign * (x.shape()[axis] / 2));
  return roll(x, shifts, axes);
}

}  // namespace

Tensor fftfreq(Extent n, const FrequencyOptions& options) {
  return frequencies("fftfreq", n.value, false, options);
}

Tensor rfftfreq(Extent n, const FrequencyOptions& options) {
  return frequencies("rfftfreq", n.value, true, options);
}

Tensor fftshift(const Tensor& x, const Axes& axes) { return shifted("fftshift", x, axes, 1); }
Tensor ifftshift(const Tensor& x, const Axes& axes) { return shifted("ifftshift", x, axes, -1); }

}  // namespace lanewise::fft
