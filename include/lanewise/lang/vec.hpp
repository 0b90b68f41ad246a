// Small vectors. `Vec<float, 3>` is a packed host type and an element type; `Vec<F32, 3>` is the
// same in a kernel. The operators and functions serve both.
#pragma once

#include <utility>

#include "lanewise/lang/functions.hpp"
#include "lanewise/lang/products.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

template <class T, int N>
struct Vec;

namespace detail {

[[noreturn]] void throw_bad_component(int position, int count);

constexpr int checked_component(int position, int count) {
  if (position < 0 || position >= count) throw_bad_component(position, count);
  return position;
}

/// The vector of `item(0)` to `item(N - 1)`.
template <int N, class Item>
auto make_vec(const Item& item) {
  return [&]<int... K>(std::integer_sequence<int, K...>) {
    return Vec<std::remove_cvref_t<decltype(item(0))>, N>{item(K)...};
  }(std::make_integer_sequence<int, N>());
}

template <bool Agree>
void require_one_size() {
  static_assert(Agree,
                "lanewise: the sizes of these vectors or matrices do not agree. Fix: build one of "
                "the right size, as in lw::Vec{v.x, v.y}.");
}

/// Writes the variable behind each field of `value`.
template <class T>
void copy_handles(const Var<T>& value, Handle* fields);

/// One of a few items that are not in memory, at a position that only a lane knows.
template <class Item, int Count, class Items>
Item&& lane_component(const Items& items, const Index& index) {
  if constexpr (requires(const Item& item) { copy_handles(item, nullptr); }) {
    constexpr int fields = sizeof(Item) / sizeof(Handle);
    Handle all[Count * fields];
    for (int k = 0; k < Count; ++k) copy_handles(items[k], all + k * fields);
    Handle chosen[fields];
    pick(all, Count, fields, index.position, index.where, chosen);
    return element_from<Item>(chosen);
  } else {
    static_assert(never<Item>,
                  "lanewise: a lane cannot index a host's vector or matrix. Fix: copy it into an "
                  "lw::Var<lw::Vec<T, N>> first.");
    return const_cast<Item&&>(items[0]);
  }
}

/// A kernel's components convert as its scalars do. On the host, only the `int` that arithmetic has
/// made of a small integer goes back.
template <class From, class To>
inline constexpr bool converts_component = std::is_same_v<From, int> && std::is_integral_v<To> &&
                                           sizeof(To) < 4 && !std::is_same_v<To, bool>;
template <Scalar From, Scalar To>
inline constexpr bool converts_component<Var<From>, Var<To>> =
    !std::is_same_v<From, To> && converts_implicitly(dtype_of<From>, dtype_of<To>);

}  // namespace detail

// The `&&` form keeps `points[i][0] = v` a store.
#define LANEWISE_DETAIL_SUBSCRIPT(Item, count, ...)                                \
  constexpr Item& operator[](int k)& {                                             \
    k = detail::checked_component(k, count);                                       \
    return __VA_ARGS__;                                                            \
  }                                                                                \
  constexpr const Item& operator[](int k) const& {                                 \
    k = detail::checked_component(k, count);                                       \
    return __VA_ARGS__;                                                            \
  }                                                                                \
  constexpr Item&& operator[](int k)&& { return static_cast<Item&&>((*this)[k]); } \
  Item&& operator[](const detail::Index& k)& {                                     \
    return detail::lane_component<Item, count>(*this, k);                          \
  }                                                                                \
  Item&& operator[](const detail::Index& k)&& {                                    \
    return detail::lane_component<Item, count>(*this, k);                          \
  }                                                                                \
  const Item&& operator[](const detail::Index& k) const& {                         \
    return detail::lane_component<Item, count>(*this, k);                          \
  }
#define LANEWISE_VEC_MEMBERS(count, ...)                                               \
  LANEWISE_DETAIL_SUBSCRIPT(T, count, __VA_ARGS__)                                     \
  template <class U>                                                                   \
    requires detail::converts_component<T, U>                                          \
  operator Vec<U, count>() const {                                                     \
    return detail::make_vec<count>([&](int k) { return static_cast<U>((*this)[k]); }); \
  }

/// `N` values, reached by `v[k]`, and for 2 to 4 also as `x`, `y`, `z`, `w`. In a kernel, `k` may
/// be a lane's own.
template <class T, int N>
struct Vec {
  T items[N];
  LANEWISE_VEC_MEMBERS(N, items[k])
};
template <class T>
struct Vec<T, 2> {
  T x, y;
  LANEWISE_VEC_MEMBERS(2, k == 0 ? x : y)
};
template <class T>
struct Vec<T, 3> {
  T x, y, z;
  LANEWISE_VEC_MEMBERS(3, k == 0 ? x : k == 1 ? y : z)
};
template <class T>
struct Vec<T, 4> {
  T x, y, z, w;
  LANEWISE_VEC_MEMBERS(4, k == 0 ? x : k == 1 ? y : k == 2 ? z : w)
};
#undef LANEWISE_VEC_MEMBERS

template <class T, class... Rest>
Vec(T, Rest...) -> Vec<T, 1 + sizeof...(Rest)>;

namespace detail {

template <class T, int N>
inline constexpr bool is_assignable_value<Vec<T, N>> = true;
template <class T, int N>
inline constexpr bool is_assignable_value<Var<Vec<T, N>>> = true;

template <class T, int N>
inline constexpr bool is_compound<Vec<T, N>> = true;

/// The type of a host result: as in a kernel, floats keep their type beside a number, and so do
/// integers of 32 bits or more beside an integer that is no wider.
template <class T, class Value>
auto keep_type(const Value& value) {
  if constexpr (Scalar<T> && Scalar<Value>) {
    return static_cast<
        HostType<arithmetic_type(type_beside_literal(dtype_of<T>, dtype_of<Value>))>>(value);
  } else {
    return value;
  }
}

/// Applies a function to the components that `component(k)` gives, and puts its results in
/// `results`.
template <class Result, int Count, class Component>
void record_linear(Linear function, const Component& component, Handle* results) {
  Operand components[Count];
  for (int k = 0; k < Count; ++k) components[k] = operand(component(k));
  apply_linear(function, typing_of<Result>.type, components, Count, results);
}

/// The host's vectors and matrices stay clear of overflow by the range of `long double`.
template <class T, int N>
long double host_length(const Vec<T, N>& a) {
  long double sum = 0;
  for (int k = 0; k < N; ++k)
    sum += static_cast<long double>(a[k]) * static_cast<long double>(a[k]);
  return __builtin_sqrtl(sum);
}

/// The type of a length, on the host or in a kernel.
template <class T>
using RealOf = std::conditional_t<Scalar<T>, HostType<real_type<T>()>, VarOf<real_type<T>()>>;

}  // namespace detail

#define LANEWISE_VEC_OPERATOR(symbol)                                                       \
  template <class A, class B, int N, int M>                                                 \
  auto operator symbol(const Vec<A, N>& a, const Vec<B, M>& b) {                            \
    detail::require_one_size<N == M>();                                                     \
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
LANEWISE_VEC_OPERATOR(%)
LANEWISE_VEC_OPERATOR(&)
LANEWISE_VEC_OPERATOR(|)
LANEWISE_VEC_OPERATOR(^)
LANEWISE_VEC_OPERATOR(<<)
LANEWISE_VEC_OPERATOR(>>)
#undef LANEWISE_VEC_OPERATOR

template <class T, int N>
auto operator-(const Vec<T, N>& a) {
  return detail::make_vec<N>([&](int k) { return detail::keep_type<T>(-a[k]); });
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

/// Converts each component.
template <detail::Scalar To, class T, int N>
Vec<Var<To>, N> cast(const Vec<T, N>& a) {
  return detail::make_vec<N>([&](int k) { return cast<To>(a[k]); });
}

/// The sum of the products of the components.
template <class A, class B, int N, int M>
auto dot(const Vec<A, N>& a, const Vec<B, M>& b) {
  detail::require_one_size<N == M>();
  return detail::sum_of_products(
      N, [&](int k) -> const A& { return a[k]; }, [&](int k) -> const B& { return b[k]; });
}

/// The cross product of two vectors of three components.
template <class A, class B, int N, int M>
auto cross(const Vec<A, N>& a, const Vec<B, M>& b) {
  static_assert(N == 3 && M == 3,
                "lanewise: cross takes vectors of three components. Fix: build them, as in "
                "lw::Vec{v.x, v.y, v.z}.");
  return detail::make_vec<3>([&](int k) { return detail::cross_component(k, a, b); });
}

/// The Euclidean length. It neither overflows nor underflows, unless the result does.
template <class T, int N>
detail::RealOf<T> length(const Vec<T, N>& a) {
  using Real = detail::RealOf<T>;
  if constexpr (detail::Scalar<T>) {
    return static_cast<Real>(static_cast<double>(detail::host_length(a)));
  } else {
    detail::Handle result;
    detail::record_linear<Real, N>(
        detail::Linear::length, [&](int k) -> const T& { return a[k]; }, &result);
    return Real(result);
  }
}

/// `a / length(a)`, even where that length is too large or too small to hold. It is NaN for the
/// zero vector.
template <class T, int N>
Vec<detail::RealOf<T>, N> normalize(const Vec<T, N>& a) {
  using Real = detail::RealOf<T>;
  if constexpr (detail::Scalar<T>) {
    const long double whole = detail::host_length(a);
    return detail::make_vec<N>([&](int k) {
      return static_cast<Real>(static_cast<double>(static_cast<long double>(a[k]) / whole));
    });
  } else {
    detail::Handle results[N];
    detail::record_linear<Real, N>(
        detail::Linear::normalize, [&](int k) -> const T& { return a[k]; }, results);
    return detail::make_vec<N>([&](int k) { return Real(results[k]); });
  }
}

}  // namespace lanewise
LANEWISE_EXPORT_END
