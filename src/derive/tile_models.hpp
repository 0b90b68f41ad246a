// Restates the operations on tiles whose derivatives follow from those of simpler ones.
#pragma once

#include "derive/subject.hpp"

namespace lanewise::detail::derive {

/// Afterwards derivatives pass only through the sums among the reductions, and the question of what
/// is inside an array needs only its shape.
Program model_tiles(const Program& program);

}  // namespace lanewise::detail::derive
