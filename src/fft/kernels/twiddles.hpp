// Roots of unity in a kernel, for periods that would need too long a table. They use only products
// and sums, since the sines of some GPUs are far too rough.
#pragma once

#include "fft/kernels/butterflies.hpp"

namespace lanewise::detail::fourier {

/// Of a list of roots, only this many, and every multiple of this, are found directly. Each other
/// is one product of those.
inline constexpr int direct_roots = 4;

struct Period {
  /// `exp(-2 pi i k / length)`, for an index k that is not negative.
  Complex root(const Value& k) const;
  /// For `count` indices, `step` apart.
  Complexes roots(const Value& first, const Value& step, int count) const;

  Value length;
  Value unit;  // A quarter turn over the length.
};

}  // namespace lanewise::detail::fourier
