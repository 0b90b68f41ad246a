// What all the kernels of a scan share: its form, and its arithmetic.
#pragma once

#include "tensor/methods/product.hpp"

namespace lanewise::detail::tensor {

/// All that the code of a scan depends on, apart from its kernel's own sizes.
struct ScanForm {
  MethodTraits traits;
  /// Whether the arrays hold the totals of a product's chunks, with their parts on an extra first
  /// axis.
  bool has_states;
  int subgroup_size;
};

/// Both tensors are (before, along, after), and the middle axis is scanned.
struct Scan {
  bool has_states() const { return source.rank() == 4; }
  Shape shape() const {
    const Shape& all = source.shape();
    return has_states() ? Shape{all[1], all[2], all[3]} : all;
  }
  ScanForm form() const {
    return {method.traits, has_states(), target_of(source).known_subgroup_size()};
  }

  const MethodPlan& method;
  Tensor source, result;
};

/// The arithmetic of a scan, inside a kernel.
class Scanner : public ScanForm {
 public:
  Scanner(const AnyLanes& launch, const ScanForm& form)
      : ScanForm(form), method_(traits.make({traits, launch.index_type()})) {}

  const Method& method() const { return *method_; }
  DType accumulator() const { return traits.type; }
  Reduction kind() const { return traits.plain.value_or(Reduction::prod); }
  /// For a plain method.
  Value combine(const Value& a, const Value& b) const { return method_->combine({a}, {b})[0]; }
  /// Null unless it multiplies floats.
  const FloatProduct* product() const {
    return traits.plain ? nullptr : static_cast<const FloatProduct*>(method_.get());
  }
  /// Whether it sums floats. Its partial sums round in different orders, so each is capped by the
  /// next, and a sum of positive elements never falls.
  bool is_capped() const { return kind() == Reduction::sum && is_float(accumulator()); }

 private:
  std::unique_ptr<Method> method_;
};

/// What a chunk is told of the others.
struct Carry {
  /// The total of those before it.
  State before;
  /// If the scan is capped, and the chunk may have a next one: what that is told.
  std::optional<Value> after = {};
};

}  // namespace lanewise::detail::tensor
