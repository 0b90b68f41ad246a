// Small vectors. `Vec<float, 3>` is a packed host type and an element type; `Vec<F32, 3>` is the
// same in a kernel. The operators and functions serve both.
#pragma once

#include <utility>

#include "lanewise/lang/functions.hpp"

namespace lanewise {
namespace detail {

[[noreturn]] void throw_bad_component(int position, int count);

constexpr int checked_component(int position, int count) {
  if (position < 0 || position >= count) throw_bad_component(position, count);
  return position;
}

}  // namespace detail

// The `&&` form keeps `points[i][0] = v` a store.
#define LANEWISE_SUBSCRIPT(Item, count, ...)       \
  constexpr Item& operator[](int k)& {             \
    k = detail::checked_component(k, count);       \
    return __VA_ARGS__;                            \
  }                                                \
  constexpr const Item& operator[](int k) const& { \
    k = detail::checked_component(k, count);       \
    return __VA_ARGS__;                            \
  }                                                \
  constexpr Item&& operator[](int k)&& { return static_cast<Item&&>((*this)[k]); }

/// `N` values, reached by `v[k]` with a host integer, and for 2 to 4 also as `x`, `y`, `z`, `w`.
template <class T, int N>
struct Vec {
  T items[N];
  LANEWISE_SUBSCRIPT(T, N, items[k])
};
template <class T>
struct Vec<T, 2> {
  T x, y;
  LANEWISE_SUBSCRIPT(T, 2, k == 0 ? x : y)
};
template <class T>
struct Vec<T, 3> {
  T x, y, z;
  LANEWISE_SUBSCRIPT(T, 3, k == 0 ? x : k == 1 ? y : z)
};
template <class T>
struct Vec<T, 4> {
  T x, y, z, w;
  LANEWISE_SUBSCRIPT(T, 4, k == 0 ? x : k == 1 ? y : k == 2 ? z : w)
};

template <class T, class... Rest>
Vec(T, Rest...) -> Vec<T, 1 + sizeof...(Rest)>;

namespace detail {

template <class T, int N>
inline constexpr bool is_assignable_value<Vec<T, N>> = true;
template <class T, int N>
inline constexpr bool is_assignable_value<Var<Vec<T, N>>> = true;

/// The vector of `item(0)` to `item(N - 1)`.
template <int N, class Item>
auto make_vec(const Item& item) {
  return [&]<int... K>(std::integer_sequence<int, K...>) {
    return Vec<std::remove_cvref_t<decltype(item(0))>, N>{item(K)...};
  }(std::make_integer_sequence<int, N>());
}

/// The type of a host result: as in a kernel, a vector keeps its type unless a float joins
/// integers.
template <class T, class Value>
auto keep_type(const Value& value) {
  if constexpr (Scalar<T> && Scalar<Value>) {
    return static_cast<
        std::conditional_t<converts_implicitly(dtype_of<Value>, dtype_of<T>), T, Value>>(value);
  } else {
    return value;
  }
}

}  // namespace detail

#define LANEWISE_VEC_OPERATOR(symbol)                                                       \
  template <class A, class B, int N>                                                        \
  auto operator symbol(const Vec<A, N>& a, const Vec<B, N>& b) {                            \
    return detail::make_vec<N>([&](int k) {                                                 \
      return detail::keep_type<std::conditional_t<std::is_same_v<A, B>, A, void*>>(         \
          a[k] symbol b[k]);                                                                \
    });                                                                                     \
  }                                                                                         \
  template <class A, detail::AnyScalar B, int N>                                            \
  auto operator symbol(const Vec<A, N>& a, const B& b) {                                    \
    return detail::make_vec<N>([&](int k) { return detail::keep_type<A>(a[k] symbol b); }); \
  }                                                                                         \
  template <detail::AnyScalar A, class B, int N>                                            \
  auto operator symbol(const A& a, const Vec<B, N>& b) {                                    \
    return detail::make_vec<N>([&](int k) { return detail::keep_type<B>(a symbol b[k]); }); \
  }
LANEWISE_VEC_OPERATOR(+)
LANEWISE_VEC_OPERATOR(-)
LANEWISE_VEC_OPERATOR(*)
LANEWISE_VEC_OPERATOR(/)
#undef LANEWISE_VEC_OPERATOR

template <class T, int N>
Vec<T, N> operator-(const Vec<T, N>& a) {
  return detail::make_vec<N>([&](int k) { return T(-a[k]); });
}

/// Whether all components are equal.
template <class A, class B, int N>
auto operator==(const Vec<A, N>& a, const Vec<B, N>& b) {
  auto equal = a[0] == b[0];
  for (int k = 1; k < N; ++k) equal = equal && a[k] == b[k];
  return equal;
}
template <class A, class B, int N>
auto operator!=(const Vec<A, N>& a, const Vec<B, N>& b) {
  return !(a == b);
}

template <detail::Scalar To, class T, int N>
Vec<Var<To>, N> cast(const Vec<T, N>& a) {
  return detail::make_vec<N>([&](int k) { return cast<To>(a[k]); });
}

template <class A, class B, int N>
auto dot(const Vec<A, N>& a, const Vec<B, N>& b) {
  auto sum = a[0] * b[0];
  for (int k = 1; k < N; ++k) sum = a[k] * b[k] + sum;
  return sum;
}

template <class A, class B>
auto cross(const Vec<A, 3>& a, const Vec<B, 3>& b) {
  return Vec{a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

template <class T, int N>
auto length(const Vec<T, N>& a) {
  if constexpr (std::is_same_v<T, float>) {
    return __builtin_sqrtf(dot(a, a));
  } else if constexpr (detail::Scalar<T>) {
    return __builtin_sqrt(dot(a, a));
  } else {
    return sqrt(dot(a, a));
  }
}

/// `a / length(a)`, which is NaN for the zero vector.
template <class T, int N>
auto normalize(const Vec<T, N>& a) {
  return a / length(a);
}

}  // namespace lanewise
