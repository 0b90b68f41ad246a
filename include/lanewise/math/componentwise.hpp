// The functions of scalars, applied to each component of vectors. A scalar beside a vector stands
// for all its components. Like the operators, they serve the host's vectors too.
#pragma once

#include "lanewise/lang/atomic.hpp"
#include "lanewise/lang/record.hpp"
#include "lanewise/math/cmath.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {

template <class T, int N>
std::integral_constant<int, N> size_if_vec(const Vec<T, N>*);
std::integral_constant<int, 0> size_if_vec(const void*);

/// The components of a `Vec`, or of a `Var` of one. It is 0 for any other type.
template <class T>
inline constexpr int vec_size = decltype(size_if_vec(static_cast<const T*>(nullptr)))::value;

/// Vectors and scalars, of which at least one is a vector.
template <class... Ts>
concept WithVec = ((vec_size<Ts> > 0) || ...) && ((vec_size<Ts> > 0 || AnyScalar<Ts>) && ...);

template <class T>
const auto& component(const T& value, int k) {
  if constexpr (vec_size<T> > 0) {
    return value[k];
  } else {
    return value;
  }
}

/// The vector of what `in_kernel` gives for each component, or `on_host` if all are the host's.
template <class InKernel, class OnHost, class... Ts>
auto componentwise(const InKernel& in_kernel, const OnHost& on_host, const Ts&... values) {
  constexpr int size = [] {
    int first = 0;
    return ((first = first > 0 ? first : vec_size<Ts>), ...);
  }();
  require_one_size<((vec_size<Ts> == 0 || vec_size<Ts> == size) && ...)>();
  return make_vec<size>([&](int k) {
    if constexpr (KernelScalars<std::remove_cvref_t<decltype(component(values, k))>...>) {
      return in_kernel(component(values, k)...);
    } else {
      return on_host(component(values, k)...);
    }
  });
}

/// An operand as typing sees it. As in a kernel, the components of the host's vectors count as
/// values, so that a scalar takes their type where it can.
template <class T, class Component = std::remove_cvref_t<decltype(component(std::declval<T>(), 0))>>
using Counted =
    std::conditional_t<(vec_size<T> > 0) && Scalar<Component>, Var<Component>, Component>;
template <class... Ts>
using HostOrdered = HostType<ordered_type<Counted<Ts>...>()>;
template <class... Ts>
using HostReal = HostType<real_type<Counted<Ts>...>()>;

/// Joins the components of a vector of bools.
template <class T, int N, class Join>
T join_tests(const Vec<T, N>& holds, const Join& join) {
  static_assert(
      typing_of<T>.type == bool_,
      "lanewise: any_of and all_of take a vector of bools. Fix: compare it, as in v > 0.");
  T result = holds[0];
  if constexpr (typing_of<T>.type == bool_) {
    for (int k = 1; k < N; ++k) result = join(result, holds[k]);
  }
  return result;
}

// The host's forms of the functions that the compiler has no built-in for.
template <class T>
T host_min(T a, T b) {
  return a < b || a != a ? a : b;
}
template <class T>
T host_max(T a, T b) {
  return a > b || a != a ? a : b;
}
template <class T>
T host_clamp(T value, T low, T high) {
  return host_min(host_max(value, low), high);
}
template <class T>
auto host_abs(T a) {
  return keep_type<T>(a <= 0 ? 0 - a : +a);
}
double host_rsqrt(double x);
double host_exp10(double x);
double host_lerp(double a, double b, double t);

}  // namespace detail

#define LANEWISE_COMPARISON(symbol)                                            \
  template <class A, class B>                                                  \
    requires detail::WithVec<A, B>                                             \
  auto operator symbol(const A& a, const B& b) {                               \
    const auto test = [](const auto& x, const auto& y) { return x symbol y; }; \
    return detail::componentwise(test, test, a, b);                            \
  }
/// Each gives a vector of bools. `==` and `!=` compare whole vectors.
LANEWISE_COMPARISON(<)
LANEWISE_COMPARISON(<=)
LANEWISE_COMPARISON(>)
LANEWISE_COMPARISON(>=)
#undef LANEWISE_COMPARISON

/// Whether any component holds, and whether all do.
template <class T, int N>
T any_of(const Vec<T, N>& holds) {
  return detail::join_tests(holds, [](const T& a, const T& b) { return a || b; });
}
template <class T, int N>
T all_of(const Vec<T, N>& holds) {
  return detail::join_tests(holds, [](const T& a, const T& b) { return a && b; });
}

#define LANEWISE_ATOMIC(name)                                                         \
  template <class T, int N, class V>                                                  \
    requires detail::WithVec<Vec<T, N>, V>                                            \
  auto name(Var<Vec<T, N>>&& element, const V& value) {                               \
    detail::require_one_size<detail::vec_size<V> == 0 || detail::vec_size<V> == N>(); \
    return detail::make_vec<N>([&](int k) {                                           \
      return name(static_cast<Var<T>&&>(element[k]), detail::component(value, k));    \
    });                                                                               \
  }
/// Each component has an atomic of its own.
LANEWISE_ATOMIC(atomic_add)
LANEWISE_ATOMIC(atomic_sub)
LANEWISE_ATOMIC(atomic_min)
LANEWISE_ATOMIC(atomic_max)
#undef LANEWISE_ATOMIC

/// Chooses for each component. Both arms are evaluated, with any side effects that they have.
template <class T, int N, class A, class B>
  requires detail::WithVec<Vec<T, N>, A, B>
auto select(const Vec<T, N>& condition, const A& if_true, const B& if_false) {
  return detail::componentwise(
      [](const auto& holds, const auto& a, const auto& b) {
        return detail::choose_between(detail::operand_as<bool_>(holds), a, b);
      },
      []<class X, class Y>(bool holds, X a, Y b) {
        using Result = detail::HostType<detail::common_type<X, Y>()>;
        return holds ? static_cast<Result>(a) : static_cast<Result>(b);
      },
      condition, if_true, if_false);
}

/// Chooses between a vector and a scalar.
template <class A, class B>
  requires(detail::WithVec<A, B> && (detail::AnyScalar<A> || detail::AnyScalar<B>))
auto select(const detail::Condition& condition, const A& if_true, const B& if_false,
            detail::Moment last = {}) {
  const auto choose = [holds = condition.between_pure_arms(last)](const auto& a, const auto& b) {
    return detail::choose_between(holds, a, b);
  };
  return detail::componentwise(choose, choose, if_true, if_false);
}

// `__VA_ARGS__` is the host's result for the components `c`.
#define LANEWISE_COMPONENTWISE(name, ...)                                           \
  template <class... Ts>                                                            \
    requires detail::WithVec<Ts...>                                                 \
  auto name(const Ts&... values) {                                                  \
    return detail::componentwise([](const auto&... c) { return name(c...); },       \
                                 [](auto... c) { return __VA_ARGS__; }, values...); \
  }
#define LANEWISE_ORDERED(name) \
  LANEWISE_COMPONENTWISE(name, detail::host_##name(static_cast<detail::HostOrdered<Ts...>>(c)...))
#define LANEWISE_REAL_BY(name, host) \
  LANEWISE_COMPONENTWISE(name,       \
                         static_cast<detail::HostReal<Ts...>>(host(static_cast<double>(c)...)))
#define LANEWISE_REAL(name) LANEWISE_REAL_BY(name, __builtin_##name)
#define LANEWISE_FLOAT(name) \
  LANEWISE_COMPONENTWISE(name, __builtin_##name(static_cast<float>(c)...))
#define LANEWISE_TEST(name) \
  LANEWISE_COMPONENTWISE(name, (static_cast<bool>(__builtin_##name(static_cast<double>(c))) && ...))

// clang-format off
/// Each is the function of scalars with this name, for each component.
LANEWISE_ORDERED(min) LANEWISE_ORDERED(max) LANEWISE_ORDERED(clamp) LANEWISE_ORDERED(abs)
LANEWISE_REAL(fabs) LANEWISE_REAL(fmin) LANEWISE_REAL(fmax) LANEWISE_REAL(fdim) LANEWISE_REAL(fma)
LANEWISE_REAL(floor) LANEWISE_REAL(ceil) LANEWISE_REAL(trunc) LANEWISE_REAL(round)
LANEWISE_REAL(rint) LANEWISE_REAL(nearbyint) LANEWISE_REAL(copysign) LANEWISE_REAL(fmod)
LANEWISE_REAL(sqrt) LANEWISE_REAL(cbrt) LANEWISE_REAL(pow) LANEWISE_REAL(hypot)
LANEWISE_REAL(exp) LANEWISE_REAL(exp2) LANEWISE_REAL(expm1) LANEWISE_REAL(erf) LANEWISE_REAL(erfc)
LANEWISE_REAL(log) LANEWISE_REAL(log2) LANEWISE_REAL(log10) LANEWISE_REAL(log1p)
LANEWISE_REAL(sin) LANEWISE_REAL(cos) LANEWISE_REAL(tan)
LANEWISE_REAL(asin) LANEWISE_REAL(acos) LANEWISE_REAL(atan) LANEWISE_REAL(atan2)
LANEWISE_REAL(sinh) LANEWISE_REAL(cosh) LANEWISE_REAL(tanh)
LANEWISE_REAL(asinh) LANEWISE_REAL(acosh) LANEWISE_REAL(atanh)
LANEWISE_REAL_BY(rsqrt, detail::host_rsqrt)
LANEWISE_REAL_BY(exp10, detail::host_exp10)
LANEWISE_REAL_BY(lerp, detail::host_lerp)
/// CUDA's samples give these four names to vectors.
LANEWISE_FLOAT(fminf) LANEWISE_FLOAT(fmaxf) LANEWISE_FLOAT(floorf) LANEWISE_FLOAT(fmodf)
/// Each gives a vector of bools.
LANEWISE_TEST(isnan) LANEWISE_TEST(isinf) LANEWISE_TEST(isfinite) LANEWISE_TEST(signbit)
// clang-format on
#undef LANEWISE_TEST
#undef LANEWISE_FLOAT
#undef LANEWISE_REAL
#undef LANEWISE_REAL_BY
#undef LANEWISE_ORDERED
#undef LANEWISE_COMPONENTWISE

}  // namespace lanewise
LANEWISE_EXPORT_END
