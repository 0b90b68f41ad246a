// Checks and types an elementwise call, and defers it or applies it in place.
#include "lanewise/tensor/elementwise.hpp"

#include <algorithm>
#include <cmath>

#include "core/report.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "lang/elementwise.hpp"
#include "lang/promotion.hpp"
#include "runtime/work/submit.hpp"
#include "tensor/complex/complex.hpp"
#include "tensor/defer/defer.hpp"
#include "tensor/defer/single_element.hpp"
#include "tensor/operands/broadcast.hpp"
#include "tensor/operands/host_numbers.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise {
namespace {

using namespace detail;
using tensor::require_supported;
using tensor::type_of;
using Operands = std::vector<TensorOperand>;

template <class... Given>
Operands gather(Given&... given) {
  Operands operands;
  operands.reserve(sizeof...(given));
  (operands.push_back(std::move(given)), ...);
  return operands;
}

bool has_complex(std::span<const TensorOperand> operands) {
  return std::ranges::any_of(operands, is_complex, type_of);
}

/// Of an integer, and an integer type.
bool is_beyond(const TensorOperand& number, DType type) {
  return number.kind == NumberKind::huge_integer || !fits(number.number, type);
}

/// The ruling on at most three operands.
Ruling ruling_on(TypeRule rule, std::span<const TensorOperand> operands) {
  Typing typings[3] = {};
  int count = 0;
  for (const TensorOperand& operand : operands)
    typings[count++] = {type_of(operand), operand.is_weak()};
  return rule_on_tensors(rule, typings, count);
}

DType promoted_type(std::span<const TensorOperand> operands) {
  return ruling_on(TypeRule::common, operands).type;
}

DType type_for(Function function, const Operands& operands) {
  const auto [name, rule] = function_info(function);
  const auto [type, refusal] = ruling_on(rule, operands);
  if (refusal != Refusal::none) {
    throw TypeError(fmt::format("{} does not take {}.", name, to_string(type)),
                    "convert the operands with lw::astype.");
  }
  if (function == Function::pow && is_integer(type) && operands[1].is_number &&
      to_double(operands[1].number) < 0) {
    throw ValueError(fmt::format("pow: integers are raised to the power {}, which gives fractions.",
                                 to_string(operands[1].number)),
                     "make the base or the exponent a float.");
  }
  return type;
}

void convert_numbers(std::span<TensorOperand> operands, DType type, const char* action) {
  for (TensorOperand& operand : operands) {
    if (!operand.is_number) continue;
    operand.number = tensor::stored_as(operand, type, action);
    operand.kind = NumberKind::weak;
  }
}

/// Broadcasts the tensors among the operands together, and returns the first.
const Tensor& align(Operands& operands, const char* action) {
  const Tensor& first = std::ranges::find(operands, false, &TensorOperand::is_number)->tensor;
  Shape shape = first.shape();
  for (const TensorOperand& operand : operands) {
    if (operand.is_number) continue;
    const Tensor& x = operand.tensor;
    if (x.device() != first.device()) {
      throw ValueError(fmt::format("{}: one tensor is on {}, and another on {}.", action,
                                   first.device().name(), x.device().name()),
                       "move one with to(device).");
    }
    if (x.shape() != shape) shape = tensor::broadcast_together(shape, x.shape(), action);
  }
  for (TensorOperand& operand : operands) {
    if (!operand.is_number && operand.tensor.shape() != shape)
      operand.tensor = broadcast_to(operand.tensor, shape);
  }
  return first;
}

tensor::Operation map_for(Function function, DType type, Operands& operands) {
  if (function == Function::pow && operands[1].is_number) {
    function = short_power(to_double(operands[1].number), type).value_or(function);
    if (function != Function::pow) operands.pop_back();
  }
  return {tensor::Kind::map, function, type};
}

Tensor defer(Function function, DType operand_type, DType result_type, Operands operands,
             const char* action) {
  const Tensor& first = align(operands, action);
  require_supported(first.device(), operand_type, action);
  const tensor::Operation map = map_for(function, operand_type, operands);
  return tensor::defer(first.storage()->device, map, result_type, first.shape(), operands);
}

/// Integers compare by value even where no type holds both sides: a number out of the tensor's
/// range, or a signed tensor beside an unsigned one of 64 bits.
std::optional<Tensor> compare_apart(Function function, Operands& operands) {
  if (operands.size() != 2 || is_float(type_of(operands[0])) || is_float(type_of(operands[1])))
    return std::nullopt;
  const auto outcome = [&](bool first_is_less) {
    const bool asks_less = function == Function::less || function == Function::less_equal;
    return function == Function::not_equal ||
           (function != Function::equal && asks_less == first_is_less);
  };
  for (const int side : {0, 1}) {
    TensorOperand& one = operands[side];
    const TensorOperand& other = operands[1 - side];
    if (other.is_number) continue;
    if (one.is_number && is_beyond(one, type_of(other) == bool_ ? int64 : type_of(other))) {
      return full(other.tensor.shape(), outcome((side == 0) == (to_double(one.number) < 0)), bool_,
                  other.tensor.device());
    }
    one.kind = NumberKind::weak;
    if (one.is_number || !is_signed(type_of(one)) || type_of(other) != uint64) continue;
    const Tensor wrapped = astype(one.tensor, uint64);
    return where(one.tensor < 0, outcome(side == 0),
                 side == 0 ? apply_function(function, wrapped, other)
                           : apply_function(function, other, wrapped));
  }
  return std::nullopt;
}

Tensor apply_to(Function function, Operands operands) {
  if (has_complex(operands)) return tensor::complex_map(function, std::move(operands));
  const auto [name, rule] = function_info(function);
  if (rule == TypeRule::test) {
    if (std::optional<Tensor> result = compare_apart(function, operands)) return *std::move(result);
  }
  const DType type = type_for(function, operands);
  convert_numbers(operands, type, name);
  return defer(function, type, rule == TypeRule::test ? bool_ : type, std::move(operands), name);
}

/// The target is the first operand, unless the function is `convert`.
void write_in_place(const Tensor& target, Function function, DType type, Operands operands,
                    const char* action) {
  tensor::require_writable(target, action);
  TensorOperand& source = operands.back();
  if (!source.is_number) {
    source.tensor = tensor::stretched_to(std::move(source.tensor), target.shape(), action);
    TensorOperand model = target;
    Operands both = gather(model, source);
    align(both, action);
    source = std::move(both[1]);
  }
  require_supported(target.device(), type, action);
  if (target.size() == 0) return;
  const tensor::Operation map = map_for(function, type, operands);
  tensor::write(target, map, std::move(operands));
}

}  // namespace

Tensor detail::apply_function(Function function, TensorOperand a) {
  return apply_to(function, gather(a));
}

Tensor detail::apply_function(Function function, TensorOperand a, TensorOperand b) {
  return apply_to(function, gather(a, b));
}

void detail::update_in_place(const Tensor& target, Function function, TensorOperand source) {
  const char* name = function_info(function).name;
  if (!source.is_number && source.tensor.rank() > target.rank()) {
    throw ValueError(
        fmt::format("{}: a source of shape {} cannot be broadcast to a target of shape {}.", name,
                    to_string(source.tensor.shape()), to_string(target.shape())),
        "remove the source's extra axes, or rebind the name.");
  }
  TensorOperand old = target;
  Operands operands = gather(old, source);
  if (has_complex(operands)) {
    tensor::require_kept_parts(complex64, target.dtype() == bool_ ? int8 : target.dtype(), name);
    Tensor result;
    {
      const tensor::Together together;
      result = tensor::complex_map(function, std::move(operands));
    }
    return tensor::complex_assign(target, std::move(result), name);
  }
  const DType type = type_for(function, operands);
  const auto kind = [](DType of) {
    return is_float(of) ? 3 : is_signed(of) ? 2 : is_unsigned(of) ? 1 : 0;
  };
  if (kind(type) > kind(target.dtype())) {
    throw TypeError(fmt::format("{} gives {}, which cannot be stored in place in {}.", name,
                                to_string(type), to_string(target.dtype())),
                    "use assign to convert the result, or rebind the name.");
  }
  convert_numbers(operands, type, name);
  write_in_place(target, function, type, std::move(operands), name);
}

void detail::require_lasting(const Tensor& temporary) {
  const std::shared_ptr<Storage>& storage = temporary.storage();
  if (storage.use_count() > 1) return;
  const auto lock = storage->graph.lock();
  const std::shared_ptr<Allocation>& memory = storage->node->allocation;
  if (memory != nullptr && (memory.use_count() > 1 || memory->is_shared)) return;
  throw ValueError(
      "a temporary copy is written, such as gather or reshape may give, so the write would be "
      "lost.",
      "write to a view or a named tensor; scatter writes through a mask or positions.");
}

void Tensor::assign(TensorOperand source) const&& {
  assign(std::move(source));
  require_lasting(*this);
}

void Tensor::assign(TensorOperand source) const& {
  if (is_complex_ || is_complex(type_of(source)))
    return tensor::complex_assign(*this, std::move(source), "assign");
  // A copied element is checked as the number that it stands for. A graph cannot wait for it.
  if (!source.is_number && tensor::is_element(source.tensor) && source.tensor.size() == 1 &&
      !tensor::always_fits(source.tensor.dtype(), dtype()) &&
      active_recording(source.tensor.device().state()) == nullptr) {
    const Unobserved unobserved;
    tensor::stored_as(tensor::read_element(source.tensor), dtype(), "assign");
  }
  Operands operands = gather(source);
  convert_numbers(operands, dtype(), "assign");
  write_in_place(*this, Function::convert, dtype(), std::move(operands), "assign");
}

Tensor where(Tensor condition, TensorOperand if_true, TensorOperand if_false) {
  if (is_complex(condition.dtype())) condition = astype(std::move(condition), bool_);
  if (is_complex(type_of(if_true)) || is_complex(type_of(if_false)))
    return tensor::complex_where(condition, if_true, if_false);
  TensorOperand test = std::move(condition);
  Operands operands = gather(test, if_true, if_false);
  const std::span<TensorOperand> choices = std::span(operands).subspan(1);
  const DType type = promoted_type(choices);
  convert_numbers(choices, type, "where");
  return defer(Function::where, type, type, std::move(operands), "where");
}

Tensor clip(Tensor x, std::optional<TensorOperand> low, std::optional<TensorOperand> high) {
  Operands all;
  all.reserve(3);
  all.emplace_back(x);
  if (low) all.push_back(*low);
  if (high) all.push_back(*high);
  for (const TensorOperand& operand : all) tensor::require_real(type_of(operand), "clip");
  const DType type = promoted_type(all);
  all.clear();
  x = astype(std::move(x), type);
  const auto limit = [&](Function function, TensorOperand& bound) {
    // A limit beyond the type's range on its own side limits nothing.
    if (bound.is_number && is_integer(type) && is_beyond(bound, type) &&
        (to_double(bound.number) < 0) == (function == Function::maximum)) {
      return;
    }
    convert_numbers({&bound, 1}, type, "clip");
    x = apply_function(function, std::move(x), std::move(bound));
  };
  if (low) limit(Function::maximum, *low);
  if (high) limit(Function::minimum, *high);
  return x;
}

Tensor round(const Tensor& x, int decimals) {
  if (decimals == 0 || (decimals > 0 && !is_inexact(x.dtype()))) return round(x);
  if (is_complex(x.dtype()))
    return tensor::by_parts(x, [&](const Tensor& part) { return round(part, decimals); });
  const double scale = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  return tensor::as_one_operation([&] {
    const Tensor wide = astype(x, is_float(x.dtype()) ? promote(x.dtype(), float32) : float64);
    const Tensor whole = round(decimals > 0 ? wide * scale : wide / scale);
    const Tensor result = where(whole == 0, whole, decimals > 0 ? whole / scale : whole * scale);
    // A number that overflows on the way has no such digits.
    return astype(where(isfinite(whole), result, wide), x.dtype());
  });
}

Tensor astype(Tensor x, DType type) {
  if (is_complex(x.dtype()) || is_complex(type)) return tensor::complex_astype(x, type);
  TensorOperand source = std::move(x);
  return defer(Function::convert, type, type, gather(source), "astype");
}

}  // namespace lanewise
