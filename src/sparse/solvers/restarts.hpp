// Solves until the true residual is small enough.
//
// The residual that an iteration keeps drifts away from `b - a x`, most of all in float32. So each
// *round* computes the true one, judges that, and only then iterates for a correction. It scales
// the residual to at most 1, so that no sum of squares overflows or vanishes. A breakdown of
// BiCGSTAB also ends a round, and the next one usually gets past it.
#pragma once

#include "sparse/solvers/system.hpp"

namespace lanewise::detail::solvers {

/// The vectors have the system's type and size, which is not 0. No derivative may be being taken.
Tensor solve_in_rounds(const System& system, const Tensor& b, const std::optional<Tensor>& guess,
                       const Shape& shape_in_errors);

}  // namespace lanewise::detail::solvers
