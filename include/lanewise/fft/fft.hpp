// Discrete Fourier transforms, with NumPy's conventions, for any length and any strides. float32
// and the 16-bit floats give complex64; float64, integers and bools give complex128. No function
// changes its operand.
#pragma once

#include "lanewise/tensor/manipulation.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise::fft {

/// The direction that is divided by the number of points. `ortho` divides both by its root.
enum class Norm : std::uint8_t { backward, ortho, forward };

/// The options of a transform along one axis.
struct Options {
  /// The length of the signal. The operand is cut, or padded with zeros, to fit.
  std::optional<std::int64_t> n = {};
  int axis = -1;
  Norm norm = Norm::backward;
  /// Uses Lanewise's own kernels even where cuFFT can be loaded.
  bool portable = false;
};

/// The options of a transform along several axes.
struct OptionsN {
  /// A length for each of the axes, where -1 keeps the operand's.
  std::optional<Shape> s = {};
  /// Without them: the last ones, as many as `s` has, or else all.
  Axes axes = {};
  Norm norm = Norm::backward;
  bool portable = false;
};

/// Complex to complex. A real operand is converted.
Tensor fft(const Tensor& x, const Options& options = {});
Tensor ifft(const Tensor& x, const Options& options = {});
Tensor fftn(const Tensor& x, const OptionsN& options = {});
Tensor ifftn(const Tensor& x, const OptionsN& options = {});

/// A real signal of length n, to the first n / 2 + 1 terms of its spectrum. Of several axes, the
/// last that is named is halved.
Tensor rfft(const Tensor& x, const Options& options = {});
Tensor rfftn(const Tensor& x, const OptionsN& options = {});
/// The way back. Unless it is given, the length for m terms is 2 * (m - 1). They ignore the
/// imaginary parts that no real signal could give.
Tensor irfft(const Tensor& x, const Options& options = {});
Tensor irfftn(const Tensor& x, const OptionsN& options = {});

/// Half of a Hermitian signal, to its real spectrum, and back.
Tensor hfft(const Tensor& x, const Options& options = {});
Tensor ihfft(const Tensor& x, const Options& options = {});

/// As those for n axes, but by default over the last two.
Tensor fft2(const Tensor& x, const OptionsN& options = {});
Tensor ifft2(const Tensor& x, const OptionsN& options = {});
Tensor rfft2(const Tensor& x, const OptionsN& options = {});
Tensor irfft2(const Tensor& x, const OptionsN& options = {});

/// The options of `fftfreq` and `rfftfreq`.
struct FrequencyOptions {
  /// The distance between samples.
  double d = 1;
  DType dtype = float32;
  std::optional<Device> device = {};
};
/// The frequency of each term of `fft`, or of `rfft`, of n samples.
Tensor fftfreq(detail::Extent n, const FrequencyOptions& options = {});
Tensor rfftfreq(detail::Extent n, const FrequencyOptions& options = {});

/// Moves the frequency 0 to the middle of each axis, and back.
Tensor fftshift(const Tensor& x, const Axes& axes = {});
Tensor ifftshift(const Tensor& x, const Axes& axes = {});

}  // namespace lanewise::fft
LANEWISE_EXPORT_END
