// WGSL functions for the operations that the language lacks, or that drivers get wrong.
#pragma once

#include <map>
#include <string>

#include "ir/program.hpp"

namespace lanewise::detail::wgsl {

/// Each method makes sure that a function is defined, and gives its name.
class Functions {
 public:
  /// The high half of a product, for `uint32` or `uint64`.
  std::string multiply_high(DType type);
  /// NVIDIA's driver (580) gets 64-bit divisions wrong when two of them share a dividend.
  std::string divide_64_bits(DType type);
  /// A `float32` quotient that is right for huge divisors, and nearly always correctly rounded.
  std::string divide_float32();
  /// For an adapter whose own `fma` rounds twice. It needs `float64` for either type.
  std::string fused_multiply_add(DType type);
  /// `floor`, `ceil`, `trunc` or `rint`, which some versions of lavapipe get wrong for `float64`.
  std::string round_float64(Op op);

  std::string definitions() const;

 private:
  std::string define(const std::string& name, const std::string& rest);
  void define_pin();

  std::map<std::string, std::string> definitions_;
};

}  // namespace lanewise::detail::wgsl
