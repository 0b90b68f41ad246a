// Seeded random kernels without races, whose results are the same on every device.
#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "fuzz/shrink.hpp"
#include "ir/program.hpp"

namespace lanewise::tests {

/// How much of IEEE 754 a device has.
enum class Floats : std::uint8_t {
  exact,
  flushed,  ///< Subnormals may become zero, so values are chosen that seldom lead to one.
  loose,    ///< Also, a quotient or a root is only sure to be right if it is 0, infinite or NaN.
};

struct KernelFeatures {
  /// Must include bool, int32 and uint32.
  std::vector<DType> types;
  /// Their results depend on the subgroup size.
  bool subgroups = false;
  /// A few statements and shallower expressions, which compile several times faster.
  bool small = false;
  Floats floats = Floats::exact;
  /// Atomics add any floats, in shared memory too, so only a reproducible scope decides the sums.
  bool adds_floats = false;
};

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  int below(std::int64_t count) { return static_cast<int>(engine_() % count); }
  bool chance(int percent) { return below(100) < percent; }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[below(std::ssize(choices))];
  }
  /// A value of a type: small, at an edge, or any pattern.
  detail::Bits value(DType type, Floats floats);

 private:
  std::mt19937_64 engine_;
};

/// A program as it was recorded. Each lane writes `Out` and `InOut` arrays only at its own position
/// plus a constant, except for the last parameter, whose `atomic_cells` elements atomics update.
/// If those are floats, they must start as small whole numbers, so that sums are exact in any
/// order. It fills `parts`, and leaves out those that are cut.
detail::ir::Program random_kernel(Random& random, const KernelFeatures& features,
                                  std::vector<Part>& parts);

inline constexpr int atomic_cells = 16;

}  // namespace lanewise::tests
