// Quaternions. `Quat<float>` is a packed host type and an element type; `Quat<F32>` is the same in
// a kernel. The operators and functions serve both.
#pragma once

#include "lanewise/lang/record.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

template <class T>
struct Quat;

/// A rotation about a unit vector, by an angle in radians from 0 to pi.
template <class T>
struct AxisAngle {
  Vec<T, 3> axis;
  T angle;
};

namespace detail {

/// Each comment has the numbers that go in, and then those that come out.
enum class QuatFunction : std::uint8_t {
  product,               // Two quaternions; one.
  conjugate,             // A quaternion; one.
  length,                // A quaternion; a number.
  normalize,             // A quaternion; one.
  inverse,               // A quaternion; one.
  rotate,                // A quaternion and a vector; a vector.
  slerp,                 // Two quaternions and a number; a quaternion.
  to_matrix,             // A quaternion; a matrix by rows.
  from_matrix,           // The reverse.
  to_axis_angle,         // A quaternion; a vector and a number.
  from_axis_angle,       // The reverse.
  to_rotation_vector,    // A quaternion; a vector.
  from_rotation_vector,  // The reverse.
};

std::vector<double> compute_quat(QuatFunction function, const std::vector<double>& numbers);
/// The operands are converted to `type`, which the results have.
std::vector<Handle> record_quat(QuatFunction function, DType type,
                                const std::vector<Operand>& numbers, Location where);

/// The float in which these meet, on the host or in a kernel.
template <class... Ts>
using RealAmong = std::conditional_t<(Scalar<Ts> && ...), HostType<real_type<Ts...>()>,
                                     VarOf<real_type<Ts...>()>>;
/// A plain number beside a quaternion of the host's does not widen it.
template <class T, class Other>
using RealBeside = std::conditional_t<Scalar<Other>, T, RealAmong<T, Other>>;

/// Gives `item(k)` for the results of a function of these numbers.
template <class Real, class... Ts>
auto apply_quat(QuatFunction function, Location where, const Ts&... numbers) {
  if constexpr (Scalar<Real>) {
    constexpr bool are_hosts = (Scalar<Ts> && ...);
    static_assert(are_hosts,
                  "lanewise: a host's Quat is made from a kernel's values. Fix: name "
                  "lw::Quat<lw::F32>.");
    std::vector<double> results;
    if constexpr (are_hosts) results = compute_quat(function, {static_cast<double>(numbers)...});
    return [results](int k) { return static_cast<Real>(results[k]); };
  } else {
    return [results = record_quat(function, typing_of<Real>.type, {operand(numbers)...}, where)](
               int k) { return Real(results[k]); };
  }
}

template <class Item>
auto make_quat(const Item& item) {
  return Quat<decltype(item(0))>{item(0), item(1), item(2), item(3)};
}

}  // namespace detail

/// `x i + y j + z k + w`. As a rotation, any multiple of it that is not zero means the same, and
/// `a * b` turns by `b` first. Zero is no rotation at all, and gives NaN.
template <class T>
struct Quat {
  static_assert(
      requires { requires detail::is_float(detail::typing_of<T>.type); },
      "lanewise: a Quat holds floats. Fix: use lw::Quat<float>, or in a kernel lw::Quat<lw::F32>.");

  T x, y, z, w;

  /// The rotation that changes nothing.
  static Quat identity() { return {T(0.0f), T(0.0f), T(0.0f), T(1.0f)}; }

  /// A turn by radians about an axis, which may have any length but zero.
  template <class U, detail::AnyScalar Angle>
  static Quat from_axis_angle(const Vec<U, 3>& axis, const Angle& angle) {
    return detail::make_quat(
        detail::apply_quat<T>(Function::from_axis_angle, {}, axis.x, axis.y, axis.z, angle));
  }
  /// From the axis times the angle. Unlike those two, it is smooth at the identity.
  template <class U>
  static Quat from_rotation_vector(const Vec<U, 3>& v) {
    return detail::make_quat(
        detail::apply_quat<T>(Function::from_rotation_vector, {}, v.x, v.y, v.z));
  }
  /// From a rotation's matrix, with a `w` that is not negative. A matrix that is far from any
  /// rotation is a fault, or on the host a `ValueError`.
  template <class U>
  static Quat from_matrix(const Mat<U, 3, 3>& m,
                          detail::Location where = detail::Location::here()) {
    return detail::make_quat(detail::apply_quat<T>(Function::from_matrix, where, m(0, 0), m(0, 1),
                                                   m(0, 2), m(1, 0), m(1, 1), m(1, 2), m(2, 0),
                                                   m(2, 1), m(2, 2)));
  }

  /// A unit vector and an angle. The identity has the axis (1, 0, 0).
  AxisAngle<T> to_axis_angle() const {
    const auto item = apply<T>(Function::to_axis_angle);
    return {detail::make_vec<3>(item), item(3)};
  }
  /// The axis times the angle.
  Vec<T, 3> to_rotation_vector() const {
    return detail::make_vec<3>(apply<T>(Function::to_rotation_vector));
  }
  /// The rotation's matrix, for columns on its right.
  Mat<T, 3, 3> to_matrix() const {
    const auto item = apply<T>(Function::to_matrix);
    return detail::make_mat<3, 3>([&](int r, int c) { return item(3 * r + c); });
  }

  /// With `x`, `y` and `z` negated, which is the opposite rotation.
  Quat conjugate() const { return detail::make_quat(apply<T>(Function::conjugate)); }

  /// The vector of three components, turned.
  template <class U, int N>
  auto rotate(const Vec<U, N>& v) const {
    detail::require_one_size<N == 3>();
    return detail::make_vec<3>(apply<detail::RealAmong<T, U>>(Function::rotate, v[0], v[1], v[2]));
  }

  /// Turns at a steady rate and by the shorter way, from this at `t` = 0 to `other` at 1.
  template <class U, detail::AnyScalar Fraction>
  auto slerp(const Quat<U>& other, const Fraction& t) const {
    using Real = detail::RealBeside<detail::RealAmong<T, U>, Fraction>;
    return detail::make_quat(apply<Real>(Function::slerp, other.x, other.y, other.z, other.w, t));
  }

  // Internal.
  using Function = detail::QuatFunction;
  template <class Real, class... Rest>
  auto apply(Function function, const Rest&... rest) const {
    return detail::apply_quat<Real>(function, {}, x, y, z, w, rest...);
  }
};

template <class T>
Quat(T, T, T, T) -> Quat<T>;

namespace detail {

template <class T>
struct Parts<Quat<T>> {
  using Members = Quat<Var<T>>;
  static std::string name() { return "Quat<" + element_of<T>().name + ">"; }
  static void each(const auto& visit, auto&... objects) {
    visit(objects.x...);
    visit(objects.y...);
    visit(objects.z...);
    visit(objects.w...);
  }
};

template <class T>
void takes_quat(const Quat<T>&);
template <class T, class Source>
inline constexpr bool has_members_of<Quat<T>, Source> =
    requires(Source source) { takes_quat(source); };
template <class T>
inline constexpr bool is_assignable_value<Quat<T>> = true;
template <class T>
inline constexpr bool is_assignable_value<Var<Quat<T>>> = true;
template <class T>
inline constexpr bool is_compound<Quat<T>> = true;

template <class T>
Vec<T, 4> as_vec(const Quat<T>& q) {
  return {q.x, q.y, q.z, q.w};
}
template <class T>
Quat<T> as_quat(const Vec<T, 4>& v) {
  return {v.x, v.y, v.z, v.w};
}

}  // namespace detail

/// Hamilton's product.
template <class A, class B>
auto operator*(const Quat<A>& a, const Quat<B>& b) {
  return detail::make_quat(
      a.template apply<detail::RealAmong<A, B>>(detail::QuatFunction::product, b.x, b.y, b.z, b.w));
}
template <class A, class B, int N>
Vec<B, N> operator*(const Quat<A>& /*q*/, const Vec<B, N>& v) {
  static_assert(detail::never<A>,
                "lanewise: a Quat is multiplied by a Vec. Fix: write q.rotate(v).");
  return v;
}
/// The Euclidean length; the same rotation with length 1; and the inverse under `*`.
template <class T>
T length(const Quat<T>& q) {
  return q.template apply<T>(detail::QuatFunction::length)(0);
}
template <class T>
Quat<T> normalize(const Quat<T>& q) {
  return detail::make_quat(q.template apply<T>(detail::QuatFunction::normalize));
}
template <class T>
Quat<T> inverse(const Quat<T>& q) {
  return detail::make_quat(q.template apply<T>(detail::QuatFunction::inverse));
}

// These are those of its four components as a vector.

/// These treat a quaternion as a vector of four components.
template <class A, class B>
auto operator+(const Quat<A>& a, const Quat<B>& b) {
  return detail::as_quat(detail::as_vec(a) + detail::as_vec(b));
}
template <class A, class B>
auto operator-(const Quat<A>& a, const Quat<B>& b) {
  return detail::as_quat(detail::as_vec(a) - detail::as_vec(b));
}
template <class T>
auto operator-(const Quat<T>& q) {
  return detail::as_quat(-detail::as_vec(q));
}
template <class A, detail::AnyScalar B>
auto operator*(const Quat<A>& q, const B& factor) {
  return detail::as_quat(detail::as_vec(q) * factor);
}
template <detail::AnyScalar A, class B>
auto operator*(const A& factor, const Quat<B>& q) {
  return q * factor;
}
template <class A, detail::AnyScalar B>
auto operator/(const Quat<A>& q, const B& divisor) {
  return detail::as_quat(detail::as_vec(q) / divisor);
}
template <class A, class B>
auto operator==(const Quat<A>& a, const Quat<B>& b) {
  return detail::as_vec(a) == detail::as_vec(b);
}
template <class A, class B>
auto operator!=(const Quat<A>& a, const Quat<B>& b) {
  return !(a == b);
}
template <class A, class B>
auto dot(const Quat<A>& a, const Quat<B>& b) {
  return dot(detail::as_vec(a), detail::as_vec(b));
}
template <class A, class B>
auto select(const detail::Condition& condition, const Quat<A>& if_true, const Quat<B>& if_false,
            detail::Moment last = {}) {
  return detail::as_quat(
      select(condition, detail::as_vec(if_true), detail::as_vec(if_false), last));
}

}  // namespace lanewise
LANEWISE_EXPORT_END
