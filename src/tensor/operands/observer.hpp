// The operations on tensors that an `Observer` is asked to do. All others are made of these.
#pragma once

#include "lanewise/tensor/cumulative.hpp"
#include "lanewise/tensor/sorting.hpp"
#include "runtime/memory/observer.hpp"
#include "tensor/graph/operation.hpp"

namespace lanewise::detail::tensor {

struct Selection;
struct Stretch;

/// The arguments of `defer`, without the tensors.
struct Deferral {
  DeviceState& device;
  Operation operation;
  DType type;
  Shape shape;
};

/// What a reduction computes.
struct Statistic {
  enum class Kind : std::uint8_t { sum, prod, extreme, mean, variance, deviation, norm };

  Kind kind;
  double setting = 0;  // A variance's divisor, or a norm's order.
};

class TensorObserver : public Observer {
 public:
  using Observer::follows;
  virtual bool follows(const Tensor& x) = 0;

  /// Of a map, a join or a product.
  virtual Tensor defer(const Deferral& deferral, std::span<const TensorOperand> operands) = 0;
  virtual Tensor reduce(Statistic statistic, const Deferral& deferral,
                        std::span<const TensorOperand> operands) = 0;
  virtual void write(const Tensor& target, const Operation& map,
                     std::vector<TensorOperand> operands) = 0;
  virtual Tensor gather(const Selection& selection, Gather function) = 0;
  /// `values` has the selection's shape and type.
  virtual void scatter(const Selection& selection, const Tensor& values, bool adds) = 0;
  /// `x` has the result's type.
  virtual Tensor accumulate(Reduction kind, const Tensor& x, int axis) = 0;
  virtual Tensor tally_weights(const Tensor& bins, const Tensor& weights, std::int64_t count) = 0;
  virtual Tensor convolve(const Tensor& a, const Tensor& v, const Stretch& part) = 0;
  virtual Tensor move(const Tensor& x, const Device& device) = 0;
};

/// The observer, if it follows any of these.
template <class... Tensors>
TensorObserver* observer_of(const Tensors&... tensors) {
  auto* const present = static_cast<TensorObserver*>(observer());
  return present != nullptr && (present->follows(tensors) || ...) ? present : nullptr;
}

inline TensorObserver* observer_of_any(std::span<const TensorOperand> operands) {
  if (observer() == nullptr) return nullptr;
  for (const TensorOperand& operand : operands) {
    if (TensorObserver* const found = operand.is_number ? nullptr : observer_of(operand.tensor))
      return found;
  }
  return nullptr;
}

}  // namespace lanewise::detail::tensor
