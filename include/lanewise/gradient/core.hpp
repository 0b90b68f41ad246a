// Derivatives of functions from lists of tensors to lists of tensors. Internal: `gradient.hpp` and
// the Python package put their trees of arguments into these lists.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "lanewise/tensor/tensor.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail::gradient {

using Tensors = std::vector<Tensor>;
using TensorFunction = std::function<Tensors(const Tensors&)>;

/// One run of a function, with all that its backward pass needs.
class Linearized {
 public:
  /// Arguments that are not floats carry no derivative. Their cotangents are zeros.
  Linearized(const TensorFunction& function, const Tensors& arguments);

  /// Takes a cotangent for each output, and gives one for each argument.
  Tensors pull(const Tensors& cotangents) const;
  /// The same for a function with one output, which is a number. It uses this object up.
  Tensors slopes() &&;

  Tensors outputs;

 private:
  struct State;

  std::shared_ptr<State> state_;
};

/// Throws unless all hold floats.
void require_floats(const Tensors& arguments, const char* action);

/// The outputs, and their tangents.
std::pair<Tensors, Tensors> push_forward(const TensorFunction& function, const Tensors& arguments,
                                         const Tensors& tangents);

/// While it lives, this thread's backward passes keep only the inputs of what is done.
class Checkpoint {
 public:
  Checkpoint();
  ~Checkpoint();
  Checkpoint(const Checkpoint&) = delete;
  Checkpoint& operator=(const Checkpoint&) = delete;
};

struct CustomRule {
  TensorFunction plain;
  /// Gives the outputs and the residuals.
  std::function<std::pair<Tensors, Tensors>(const Tensors& arguments)> forward;
  /// Gives a cotangent for each argument, or none for zeros.
  std::function<std::vector<std::optional<Tensor>>(const Tensors& residuals,
                                                   const Tensors& cotangents)>
      backward;
};
Tensors call_with(const CustomRule& rule, const Tensors& arguments);

/// Throws `ValueError` unless both modes agree with each other and with finite differences.
void check(const TensorFunction& function, const Tensors& arguments);

/// The structs of a buffer as numbers of their float type, along a new last axis, and the way back.
Tensor scalars_in(const ArrayRef& buffer);
ArrayRef buffer_of(const Tensor& scalars, const ElementType& element);

}  // namespace detail::gradient

/// The same values, without a derivative.
Tensor stop_gradient(const Tensor& x);

}  // namespace lanewise
LANEWISE_EXPORT_END
