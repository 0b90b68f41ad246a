// A method of reduction or scan as the host sees it. method.hpp has the kernel's side.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "lanewise/core/number.hpp"

namespace lanewise::detail::tensor {

enum class Reduction : std::uint8_t { sum, prod, min, max, argmin, argmax };

inline bool finds_position(Reduction kind) { return kind >= Reduction::argmin; }

class Method;
struct MethodSetup;

/// All that a method's code depends on.
struct MethodTraits {
  /// Between kernels, each part of a state that is not plain is kept in a word of this type.
  DType word() const { return unsigned_of_size(size_of(type)); }
  bool has_positions() const { return plain && finds_position(*plain); }

  bool depends_on_order() const { return is_float(type) && !has_positions(); }
  /// Otherwise it chooses an element, and a reproducible one gives +0 for either zero.
  bool rounds() const { return is_float(type) && plain.value_or(Reduction::sum) == Reduction::sum; }
  bool has_fixed_order() const { return is_reproducible && rounds(); }

  std::unique_ptr<Method> (*make)(const MethodSetup& setup) = nullptr;
  /// Of the arithmetic. No part of a state is larger, except a position.
  DType type = bool_;
  int parts = 0;
  bool flushes = false;
  /// What it means is the method's own affair.
  int variant = 0;
  /// Set if it is one operation on the elements as they are.
  std::optional<Reduction> plain = {};
  /// Whether its result must have the same bits under every plan.
  bool is_reproducible = false;
};

/// A method as the host chooses it.
struct MethodPlan {
  MethodTraits traits;
  /// Arguments of the kernel, so that new values compile nothing.
  std::vector<Number> settings = {};
};

}  // namespace lanewise::detail::tensor
