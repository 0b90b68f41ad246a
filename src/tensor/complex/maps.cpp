// The elementwise functions of complex tensors.
#include <cmath>

#include "core/report.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "lang/complex_rules.hpp"
#include "lang/promotion.hpp"
#include "tensor/complex/complex.hpp"
#include "tensor/defer/single_element.hpp"
#include "tensor/operands/broadcast.hpp"
#include "tensor/operands/host_numbers.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise::detail::tensor {
namespace {

using Split = PartsOf<TensorOperand>;

Split split(const TensorOperand& z, DType part, const char* action) {
  if (z.is_number) {
    const auto typed = [&](const TensorOperand& number) {
      return TensorOperand(stored_as(number, part, action));
    };
    Split parts{typed(TensorOperand(z.number, z.kind))};
    if (z.imaginary) parts.im = typed(TensorOperand(*z.imaginary));
    return parts;
  }
  if (!is_complex(z.tensor.dtype())) return {converted(z.tensor, part)};
  const ComplexParts parts = parts_of(z.tensor);
  return {converted(parts.re, part), converted(parts.im, part)};
}

/// The shape and the device that operands have together.
class Frame {
 public:
  Frame(std::span<const TensorOperand> operands, const char* action) {
    for (const TensorOperand& operand : operands) {
      if (operand.is_number) continue;
      if (first_ == nullptr) first_ = &operand.tensor;
      require_same_device(*first_, operand.tensor, action);
      shape = broadcast_together(shape, operand.tensor.shape(), action);
    }
  }
  Device device() const { return first_->device(); }
  Tensor tensor(const TensorOperand& part) const {
    return broadcast_to(part.is_number ? full({}, part.number, {}, device()) : part.tensor, shape);
  }

  Shape shape;

 private:
  const Tensor* first_ = nullptr;
};

/// As in NumPy, a few exponents take far less work than `pow`.
std::optional<Tensor> short_power(const Tensor& z, const TensorOperand& power) {
  if (!power.is_number || (power.imaginary && to_double(*power.imaginary) != 0))
    return std::nullopt;
  const double exponent = to_double(power.number);
  if (exponent == 0.5) return sqrt(z);
  if (exponent == -1) return reciprocal(z);
  if (exponent == 1) return +z;
  if (exponent == 2) return square(z);
  if (exponent == 3) return square(z) * z;
  if (exponent == 4) return square(square(z));
  return std::nullopt;
}

Tensor mix_parts(Function function, DType type, const Frame& frame, std::span<const Split> given) {
  std::vector<TensorOperand> parts;
  for (const Split& z : given) {
    for (const TensorOperand& part : {z.re, z.im.value_or(TensorOperand({part_type(type), 0}))})
      parts.push_back(part.is_number ? part : frame.tensor(part));
  }
  const auto part = [&](int which) {
    return defer(frame.device().state(),
                 {.kind = Kind::map, .function = function, .operand_type = type, .part = which},
                 part_type(type), frame.shape, parts);
  };
  const Tensor re = part(0);
  return joined(re, part(1));
}

Tensor map_of(Function function, const std::vector<TensorOperand>& operands) {
  const char* name = function_info(function).name;
  const DType type = complex_meeting_type(operands), part = part_type(type);
  if (!takes_complex(function)) require_real(type, name);
  const Frame frame(operands, name);
  require_supported(frame.device(), type, name);
  if (function == Function::pow && !operands[0].is_number) {
    if (std::optional<Tensor> result =
            short_power(converted(operands[0].tensor, type), operands[1]))
      return *std::move(result);
  }
  std::vector<Split> given;
  given.reserve(operands.size());
  for (const TensorOperand& operand : operands) given.push_back(split(operand, part, name));
  const auto apply = [&](Function real, const TensorOperand& first, const auto&... rest) {
    const bool has_tensor = !first.is_number || (!rest.is_number || ...);
    return TensorOperand(apply_function(real, has_tensor ? first : frame.tensor(first), rest...));
  };
  const std::optional<Split> plain =
      apply_by_parts(function, given.front(), given.back(), TensorOperand({part, 0}), apply);
  if (!plain) return mix_parts(function, type, frame, given);
  return plain->im ? joined(frame.tensor(plain->re), frame.tensor(*plain->im)) : plain->re.tensor;
}

}  // namespace

DType complex_meeting_type(std::span<const TensorOperand> operands) {
  std::vector<Typing> parts;
  for (const TensorOperand& operand : operands)
    parts.push_back({part_type(type_of(operand)), operand.is_weak()});
  return promote(tensor_meeting_type(parts.data(), static_cast<int>(parts.size())), complex64);
}

Tensor complex_map(Function function, std::vector<TensorOperand> operands) {
  return as_one_operation([&] {
    if (function_info(function).rule != TypeRule::logical) return map_of(function, operands);
    for (TensorOperand& operand : operands) {
      operand = operand.is_number ? TensorOperand(stored_as(operand, bool_, "logic"))
                                  : astype(operand.tensor, bool_);
    }
    return operands.size() == 1 ? apply_function(function, operands[0])
                                : apply_function(function, operands[0], operands[1]);
  });
}

Tensor complex_where(const Tensor& condition, const TensorOperand& a, const TensorOperand& b) {
  const DType part = part_type(complex_meeting_type(std::array{a, b}));
  return as_one_operation([&] {
    const Frame frame(std::array<TensorOperand, 3>{condition, a, b}, "where");
    const Tensor test = broadcast_to(condition, frame.shape);
    const Split x = split(a, part, "where"), y = split(b, part, "where");
    const TensorOperand zero({part, 0});
    const Tensor re = where(test, x.re, y.re);
    return joined(re, where(test, x.im.value_or(zero), y.im.value_or(zero)));
  });
}

Tensor complex_astype(const Tensor& x, DType type) {
  require_kept_parts(x.dtype(), type, "astype");
  if (type == bool_) return x != 0;
  require_supported(x.device(), type, "astype");
  if (!is_complex(x.dtype()))
    return as_one_operation([&] { return make_complex(astype(x, part_type(type)), 0); });
  return by_parts(x, [&](const Tensor& part) { return astype(part, part_type(type)); });
}

void complex_assign(const Tensor& target, TensorOperand source, const char* action) {
  require_writable(target, action);
  require_kept_parts(type_of(source), target.dtype(), action);
  Tensor value;
  {
    const Together together;
    value = source.is_number ? filled({}, source, target.dtype(), target.device(), action)
                             : converted(std::exchange(source.tensor, {}), target.dtype());
  }
  if (!is_complex(target.dtype())) return target.assign(std::move(value));
  require_same_device(target, value, action);
  value = stretched_to(std::move(value), target.shape(), action);
  if (target.rank() < max_rank) {
    const Tensor pairs = view_as_real(target);
    return pairs.assign(view_as_real(std::exchange(value, {})));
  }
  const Tensor copy = eval(copy_of(value)), re = real(target), im = imag(target);
  re.assign(real(copy));
  im.assign(imag(copy));
}

}  // namespace lanewise::detail::tensor
