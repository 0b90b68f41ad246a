// Turns the atomics of a loop, which the lanes of some axis all aim at one element, into a kernel
// that sums along that axis first.
#pragma once

#include <set>

#include "derive/adjoint.hpp"
#include "derive/usage.hpp"

namespace lanewise::detail::derive {

/// Its lanes are parts of the sum, and then `kept`. It asks for the length of a part as a
/// `capacity`.
struct Contraction {
  /// An axis of the adjoint's launch, or else the iterations of one of the subject's loops.
  struct Range {
    int axis = -1;
    Value loop = no_value;
  };

  Derivative kernel;
  std::vector<Range> kept;
  std::vector<int> summed;  // Axes of the adjoint's launch. The parts divide the first.
};

/// Takes out of `adjoint` what such kernels can do, where that pays. `targets` are its arrays that
/// it only adds to, and `own` is for `ExcerptFinder`.
std::vector<Contraction> extract_contractions(Adjoint& adjoint, const Program& subject,
                                              const Findings& findings,
                                              const std::set<int>& targets,
                                              const std::set<int>& own);

}  // namespace lanewise::detail::derive
