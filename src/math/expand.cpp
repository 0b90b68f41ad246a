#include "math/expand.hpp"

#include "core/report.hpp"
#include "lang/recorder.hpp"
#include "math/algebraic.hpp"
#include "math/exponential.hpp"
#include "math/logarithm.hpp"
#include "math/power.hpp"
#include "math/trigonometry.hpp"

namespace lanewise::detail::math {
namespace {

template <class T>
Var<T> call(Op op, const Var<T>& x, const Var<T>& y) {
  switch (op) {
    case Op::exp: return exp_of(x);
    case Op::exp2: return exp2_of(x);
    case Op::expm1: return expm1_of(x);
    case Op::log: return log_of(x);
    case Op::log2: return log2_of(x);
    case Op::log10: return log10_of(x);
    case Op::log1p: return log1p_of(x);
    case Op::sin: return sin_of(x);
    case Op::cos: return cos_of(x);
    case Op::tan: return tan_of(x);
    case Op::asin: return asin_of(x);
    case Op::acos: return acos_of(x);
    case Op::atan: return atan_of(x);
    case Op::sinh: return sinh_of(x);
    case Op::cosh: return cosh_of(x);
    case Op::tanh: return tanh_of(x);
    case Op::asinh: return asinh_of(x);
    case Op::acosh: return acosh_of(x);
    case Op::atanh: return atanh_of(x);
    case Op::erf: return erf_of(x);
    case Op::round: return round_of(x);
    case Op::pow: return pow_of(x, y);
    case Op::atan2: return atan2_of(x, y);
    case Op::hypot: return hypot_of(x, y);
    case Op::copysign: return copysign_of(x, y);
    case Op::fmod: return fmod_of(x, y);
    default: internal_error(fmt::format("{} is not a math function", ir::info(op).name));
  }
}

template <class T>
ir::Value record(ir::Builder& builder, Op op, std::span<const ir::Value> operands) {
  Recorder recorder(builder);
  const Var<T> x(recorder.hold(operands.front()));
  const Var<T> y(recorder.hold(operands.back()));
  return recorder.read(call(op, x, y).handle());
}

}  // namespace

ir::Value expand(ir::Builder& builder, Op op, std::span<const ir::Value> operands) {
  return builder.at(operands.front()).type() == float32 ? record<float>(builder, op, operands)
                                                        : record<double>(builder, op, operands);
}

}  // namespace lanewise::detail::math
