// Types and records the operations on a kernel's complex numbers.
#include "lanewise/lang/complex.hpp"

#include <array>

#include "core/report.hpp"
#include "lang/complex_math.hpp"
#include "lang/complex_rules.hpp"
#include "lang/elementwise.hpp"
#include "lang/refusal.hpp"

namespace lanewise::detail {

ComplexValue apply_complex(Function function, const ComplexOperand& a, const ComplexOperand& b) {
  if (!takes_complex(function)) {
    refuse(fmt::format("{} does not take complex numbers.", function_info(function).name),
           "apply it to the real part, the imaginary part or abs.");
  }
  const DType type = promote(type_under(TypeRule::real, {a.re, b.re}), float32);
  Recorder& recorder = Recorder::current();
  const auto read = [&](const ComplexOperand& z) {
    PartsOf<ir::Expr> parts{recorder.read(z.re.operand, type)};
    if (z.im) parts.im = recorder.read(z.im->operand, type);
    return parts;
  };
  const PartsOf<ir::Expr> x = read(a), y = read(b);
  const ir::Expr zero = x.re.like(0);
  std::optional<PartsOf<ir::Expr>> result =
      apply_by_parts(function, x, y, zero, [](Function real, const auto&... parts) {
        return emit_function(real, std::array{parts...});
      });
  if (!result) {
    const ComplexExpr left{x.re, x.im.value_or(zero)}, right{y.re, y.im.value_or(zero)};
    // A kernel's product is as plain as its others.
    const ComplexExpr z =
        function == Function::multiply ? left * right : emit_complex(function, left, right);
    result = {z.re, z.im};
  }
  return {{recorder.hold(result->re), result->re.type()},
          {recorder.hold(result->im.value_or(zero)), type}};
}

}  // namespace lanewise::detail
