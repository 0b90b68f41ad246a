#include "tensor/fused.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

#include "lang/promotion.hpp"
#include "runtime/submit.hpp"

namespace lanewise::detail::tensor {
namespace {

/// For each axis of a tensor, the axis of the kernel's shape that runs along it, or -1 if it has
/// one element.
using AxisMap = std::vector<int>;

class Fuser {
 public:
  explicit Fuser(const Shape& shape) {
    fused_.shape = shape;
    fused_.steps.reserve(8);
    fused_.arrays.reserve(4);
  }

  AxisMap identity() const {
    AxisMap map(fused_.shape.rank());
    std::iota(map.begin(), map.end(), 0);
    return map;
  }

  int add(const Expression& expression, DType type, const AxisMap& map) {
    Step step{expression.function, type, expression.operand_type};
    for (const TensorOperand& operand : expression.operands)
      step.operands.push_back(operand.is_number ? add(operand.number) : add(operand.tensor, map));
    return push(std::move(step));
  }

  int add(const Tensor& x, const AxisMap& map) {
    const std::shared_ptr<Storage>& storage = x.storage();
    const std::optional<AxisMap> inner = storage->is_pending() ? see_through(x, map) : std::nullopt;
    if (!inner) return add(x.evaluated(), map);
    for (const Visit& visit : visits_) {
      if (visit.storage == storage && visit.map == *inner) return visit.step;
    }
    // A copy, because storing one operand may start this storage, which then drops its own.
    const int step = add(Expression(storage->expression), storage->type, *inner);
    visits_.push_back({storage, *inner, step});
    return step;
  }

  int add(ArrayRef array, const AxisMap& map) {
    Layout layout{fused_.shape, fused_.shape, array.layout.offset};
    for (int axis = 0; axis < layout.shape.rank(); ++axis) layout.strides[axis] = 0;
    for (int axis = 0; axis < std::ssize(map); ++axis) {
      if (map[axis] >= 0 && array.layout.shape[axis] != 1)
        layout.strides[map[axis]] = array.layout.strides[axis];
    }
    for (int k = 0; k < std::ssize(fused_.steps); ++k) {
      const Step& step = fused_.steps[k];
      if (step.function != Function::array) continue;
      const ArrayRef& known = fused_.arrays[step.operands[0]];
      if (known.allocation == array.allocation && known.layout == layout &&
          known.element == array.element)
        return k;
    }
    array.layout = layout;
    fused_.arrays.push_back(std::move(array));
    const DType type = fused_.arrays.back().element->fields[0].type;
    return push({Function::array, type, type, {static_cast<int>(fused_.arrays.size()) - 1}});
  }

  /// The result is the last step, which a shared one need not be.
  Fused finish(int result, DType type) {
    if (result != std::ssize(fused_.steps) - 1 || fused_.type() != type)
      push({Function::convert, type, type, {result}});
    for (const Visit& visit : visits_) visit.storage->absorbed = true;
    return std::move(fused_);
  }

 private:
  struct Visit {
    std::shared_ptr<Storage> storage;
    AxisMap map;
    int step;
  };

  int push(Step step) {
    fused_.steps.push_back(std::move(step));
    return static_cast<int>(fused_.steps.size()) - 1;
  }

  int add(Number number) {
    fused_.scalars.push_back(number);
    return push({Function::scalar,
                 number.type,
                 number.type,
                 {static_cast<int>(fused_.scalars.size()) - 1}});
  }

  /// The map for a pending tensor's expression, if that is worth computing here and the view only
  /// reorders or adds axes.
  std::optional<AxisMap> see_through(const Tensor& x, const AxisMap& map) const {
    const Storage& storage = *x.storage();
    // A graph reads an older tensor at each replay, whatever that held when it was recorded.
    if (storage.is_recorded() != (active_recording(storage.device) != nullptr)) return std::nullopt;
    const Layout whole = Layout::contiguous(storage.shape);
    const Layout& view = x.layout();
    const bool is_constant = storage.expression.function == Function::convert &&
                             storage.expression.operands[0].is_number;
    if (is_constant) return AxisMap(whole.shape.rank(), -1);
    // Broadcasting would compute each element many times.
    if (storage.absorbed || view.offset != 0 || whole.shape.size() != fused_.shape.size())
      return std::nullopt;
    AxisMap inner(whole.shape.rank(), -1);
    for (int axis = 0; axis < whole.shape.rank(); ++axis) {
      for (int k = 0; k < view.shape.rank(); ++k) {
        if (view.shape[k] == whole.shape[axis] && view.strides[k] == whole.strides[axis])
          inner[axis] = map[k];
      }
      if (whole.shape[axis] == 1) {
        inner[axis] = -1;
      } else if (inner[axis] < 0) {
        return std::nullopt;
      }
    }
    return inner;
  }

  Fused fused_;
  std::vector<Visit> visits_;
};

}  // namespace

Fused fuse(const Expression& expression, const Shape& shape, DType type) {
  Fuser fuser(shape);
  const bool is_test = expression.function < Function::where &&
                       function_info(expression.function).rule == TypeRule::test;
  return fuser.finish(
      fuser.add(expression, is_test ? bool_ : expression.operand_type, fuser.identity()), type);
}

Fused fuse(const Tensor& x, DType type) {
  Fuser fuser(x.shape());
  return fuser.finish(fuser.add(x, fuser.identity()), type);
}

Fused fuse(const ArrayRef& array) {
  Fuser fuser(array.layout.shape);
  return fuser.finish(fuser.add(array, fuser.identity()), array.element->fields[0].type);
}

}  // namespace lanewise::detail::tensor
