// Complex numbers in a kernel. `std::complex<float>` and `std::complex<double>` are element types,
// and their `Var` is a `ComplexOf`. The functions have the special cases and branch cuts of C.
#pragma once

#include <optional>

#include "lanewise/lang/function_list.hpp"
#include "lanewise/lang/record.hpp"
#include "lanewise/lang/value_functions.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// A complex number in a kernel. `T` is `F32`, `F64` or `Value`.
template <class T>
struct ComplexOf {
  T re, im;

  /// The two parts.
  T real() const { return re; }
  T imag() const { return im; }
};
template <class T>
ComplexOf(T, T) -> ComplexOf<T>;

/// One whose precision is chosen while the program runs.
using ComplexValue = ComplexOf<Value>;

namespace detail {

template <HostComplex T>
struct Parts<T> {
  using Members = ComplexOf<Var<typename T::value_type>>;
  static std::string name() { return to_string(dtype_of<T>); }
  static void each(const auto& visit, auto&... objects) {
    visit(part(objects, 0)...);
    visit(part(objects, 1)...);
  }

 private:
  template <class Z>
  static auto& part(Z& z, int k) {
    if constexpr (HostComplex<std::remove_const_t<Z>>) {
      using Part = typename Z::value_type;
      // The standard promises this layout.
      return reinterpret_cast<std::conditional_t<std::is_const_v<Z>, const Part, Part>*>(&z)[k];
    } else {
      return k == 0 ? z.re : z.im;
    }
  }
};

template <class T>
T part_of_complex(const ComplexOf<T>&);
template <HostComplex T>
typename T::value_type part_of_complex(const T&);
template <AnyOperand T>
T part_of_complex(const T&);
template <class T>
using PartOf = decltype(part_of_complex(std::declval<const T&>()));

template <class T>
concept AnyComplex = requires { typename PartOf<T>; } && !AnyOperand<T>;
template <class T>
concept KernelComplex = AnyComplex<T> && !HostComplex<T>;
/// Real or complex operands, of which one is complex, and one is a kernel's.
template <class A, class B>
concept ComplexOperands = (AnyComplex<A> || AnyComplex<B>) && KernelOperands<PartOf<A>, PartOf<B>>;

template <HostComplex T, class Source>
inline constexpr bool has_members_of<T, Source> = AnyComplex<Source>;
template <class T>
inline constexpr bool is_assignable_value<ComplexOf<T>> = true;
template <HostComplex T>
inline constexpr bool is_assignable_value<Var<T>> = true;

/// A complex number, or a real one, which has no imaginary part at all: `2 * z` keeps an infinite
/// part of `z` from the other.
struct ComplexOperand {
  ComplexOperand(const TypedOperand& real, const std::optional<TypedOperand>& imaginary)
      : re(real), im(imaginary) {}
  template <class T>
  ComplexOperand(const ComplexOf<T>& z) : re(z.re), im(z.im) {}
  template <HostComplex T>
  ComplexOperand(const T& z) : re(z.real()), im(z.imag()) {}
  template <AnyOperand T>
  ComplexOperand(const T& x) : re(x) {}

  TypedOperand re;
  std::optional<TypedOperand> im;
};

/// A unary function ignores `b`. A bool or a real result is given as the real part.
ComplexValue apply_complex(Function function, const ComplexOperand& a, const ComplexOperand& b);

template <class A, class B>
auto apply_to_complex(Function function, const A& a, const B& b) {
  if constexpr (IsValue<PartOf<A>> || IsValue<PartOf<B>>) {
    return apply_complex(function, a, b);
  } else {
    using Part = VarOf<promote(real_type<PartOf<A>, PartOf<B>>(), float32)>;
    const ComplexValue result = apply_complex(function, a, b);
    return ComplexOf<Part>{Part(result.re.handle()), Part(result.im.handle())};
  }
}

}  // namespace detail

#define LANEWISE_COMPLEX_UNARY(name, function)                         \
  template <detail::KernelComplex Z>                                   \
  auto name(const Z& z) {                                              \
    return detail::apply_to_complex(detail::Function::function, z, z); \
  }
#define LANEWISE_COMPLEX_BINARY(name, function)                        \
  template <class A, class B>                                          \
    requires detail::ComplexOperands<A, B>                             \
  auto name(const A& a, const B& b) {                                  \
    return detail::apply_to_complex(detail::Function::function, a, b); \
  }
#define LANEWISE_COMPLEX_TEST(name)                                \
  template <detail::KernelComplex Z>                               \
  Bool name(const Z& z) {                                          \
    return detail::apply_complex(detail::Function::name, z, z).re; \
  }
#define LANEWISE_COMPLEX_NAMED(name) LANEWISE_COMPLEX_UNARY(name, name)
/// Arithmetic, the functions of <complex>, and the tests for NaN and infinity.
LANEWISE_COMPLEX_BINARY(operator+, add)
LANEWISE_COMPLEX_BINARY(operator-, subtract)
LANEWISE_COMPLEX_BINARY(operator*, multiply)
LANEWISE_COMPLEX_BINARY(operator/, divide)
LANEWISE_COMPLEX_BINARY(pow, pow)
LANEWISE_COMPLEX_UNARY(operator-, negative)
LANEWISE_DETAIL_EACH(LANEWISE_COMPLEX_NAMED, sqrt, exp, expm1, log, log1p, log2, log10, sin, cos,
                     tan, sinh, cosh, tanh, asin, acos, atan, asinh, acosh, atanh)
LANEWISE_DETAIL_EACH(LANEWISE_COMPLEX_TEST, isnan, isinf, isfinite)
#undef LANEWISE_COMPLEX_NAMED
#undef LANEWISE_COMPLEX_TEST
#undef LANEWISE_COMPLEX_BINARY
#undef LANEWISE_COMPLEX_UNARY

template <class A, class B>
  requires detail::ComplexOperands<A, B>
Bool operator==(const A& a, const B& b) {
  return detail::apply_complex(detail::Function::equal, a, b).re;
}
template <class A, class B>
  requires detail::ComplexOperands<A, B>
Bool operator!=(const A& a, const B& b) {
  return !(a == b);
}

/// The two parts, the conjugate, and the distance from zero.
template <class T>
T real(const ComplexOf<T>& z) {
  return z.re;
}
template <class T>
T imag(const ComplexOf<T>& z) {
  return z.im;
}
template <class T>
ComplexOf<T> conj(const ComplexOf<T>& z) {
  return {z.re, -z.im};
}
template <class T>
T abs(const ComplexOf<T>& z) {
  return hypot(z.re, z.im);
}
/// The angle in radians, from -pi to pi.
template <class T>
T angle(const ComplexOf<T>& z) {
  return atan2(z.im, z.re);
}

template <class T>
ComplexOf<T> select(const detail::Condition& condition, const ComplexOf<T>& if_true,
                    const ComplexOf<T>& if_false, detail::Moment last = {}) {
  const detail::Operand holds = condition.between_pure_arms(last);
  return {detail::choose_value(holds, if_true.re, if_false.re),
          detail::choose_value(holds, if_true.im, if_false.im)};
}

/// Each part is added atomically, on its own.
template <detail::HostComplex T, detail::KernelComplex Z>
void atomic_add(Var<T>&& element, const Z& z) {
  using Part = Var<typename T::value_type>;
  atomic_add(static_cast<Part&&>(element.re), z.re);
  atomic_add(static_cast<Part&&>(element.im), z.im);
}

}  // namespace lanewise
LANEWISE_EXPORT_END
