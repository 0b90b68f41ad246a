// The kernels of a sparse product and of its derivative. Operands have one type, of 32 or 64 bits,
// and none is empty. Dense ones are vectors or matrices.
#pragma once

#include "sparse/pattern.hpp"

namespace lanewise::detail::sparse {

/// The factors whose zeros give 0 even beside an infinity or NaN, as a derivative's may have to.
struct Absorbing {
  bool first = false, second = false;
};

/// The matrix with these values, times `x`.
Tensor multiply_rows(const Pattern& pattern, const Tensor& values, const Tensor& x,
                     Absorbing zeros);

/// `left` times the transpose of `right`, at the pattern's entries only.
Tensor multiply_at_entries(const Pattern& pattern, const Tensor& left, const Tensor& right,
                           Absorbing zeros);

}  // namespace lanewise::detail::sparse
