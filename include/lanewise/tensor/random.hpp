// Tensors of random numbers.
#pragma once

#include "lanewise/tensor/tensor.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise::random {

/// A seed, and a count of the tensors drawn so far. Element `k` of its draw `d`, in row-major
/// order, is what the kernel function of the same name gives for `(seed, k, d)`, on any device.
class Generator {
 public:
  explicit Generator(std::uint64_t seed) : seed_(seed) {}

  /// Uniform floats from 0 up to 1, which is left out.
  Tensor uniform(const Shape& shape, DType type = float32, const Device& device = default_device());
  /// Normal floats, with the mean 0 and the standard deviation 1.
  Tensor normal(const Shape& shape, DType type = float32, const Device& device = default_device());
  /// Integers from `low` up to `high`, which is left out.
  Tensor integers(detail::Number low, detail::Number high, const Shape& shape, DType type = int32,
                  const Device& device = default_device());

 private:
  std::uint64_t seed_;
  std::uint64_t draws_ = 0;
};

}  // namespace lanewise::random
LANEWISE_EXPORT_END
