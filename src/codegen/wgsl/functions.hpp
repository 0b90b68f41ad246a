// WGSL functions for the operations that the language lacks, or that drivers get wrong.
#pragma once

#include <map>
#include <string>

#include "lanewise/core/dtype.hpp"

namespace lanewise::detail::wgsl {

/// Each method makes sure that a function is defined, and gives its name.
class Functions {
 public:
  /// The high half of a product, for `uint32` or `uint64`.
  std::string multiply_high(DType type);
  /// For an adapter whose own `fma` rounds twice. It needs `float64` for either type.
  std::string fused_multiply_add(DType type);
  /// Rounds a `float64` to the nearest whole number, and halves to an even one. It drops the sign.
  std::string round_magnitude();

  std::string definitions() const;

 private:
  std::string define(const std::string& name, const std::string& rest);
  void define_pin();

  std::map<std::string, std::string> definitions_;
};

}  // namespace lanewise::detail::wgsl
