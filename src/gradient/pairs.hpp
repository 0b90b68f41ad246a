// Complex tensors at the edges of a derivative. Inside, each is pairs of real numbers, whose
// cotangent is the pair of the slopes by the two parts. JAX's cotangent is its conjugate.
#pragma once

#include "lanewise/gradient/core.hpp"

namespace lanewise::detail::gradient {

/// Which of some tensors are complex.
class Pairing {
 public:
  Pairing() = default;
  explicit Pairing(const Tensors& tensors);

  bool is_complex_at(std::size_t k) const { return k < is_complex_.size() && is_complex_[k]; }
  /// The reverse of `in_pairs`, for tensors like those.
  Tensors whole(Tensors pairs) const;
  /// Throws unless changes of those tensors are complex where they are.
  void require_like(const Tensors& changes, const char* what) const;

 private:
  std::vector<bool> is_complex_;
};

/// With a real view in place of each complex tensor.
Tensors in_pairs(Tensors tensors);
Tensors conjugates(Tensors tensors);

/// The same function, from pairs to pairs. Each call sets `results`.
TensorFunction on_pairs(const TensorFunction& function, const Pairing& arguments, Pairing& results);

}  // namespace lanewise::detail::gradient
