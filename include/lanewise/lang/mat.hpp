// Small matrices, stored by rows. Like `Vec`, they serve the host and kernels alike.
#pragma once

#include "lanewise/lang/vec.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

template <class T, int R, int C>
struct Mat;

namespace detail {

template <class T, int C>
struct RowOf {
  using type = Vec<T, C>;
};
// In a kernel a row is a `Var`, so that `matrices[i][0] = row` is a store.
template <class T, int C>
struct RowOf<Var<T>, C> {
  using type = Var<Vec<T, C>>;
};

/// The matrix of `item(r, c)`.
template <int R, int C, class Item>
auto make_mat(const Item& item) {
  return [&]<int... Row>(std::integer_sequence<int, Row...>) {
    return Mat<std::remove_cvref_t<decltype(item(0, 0))>, R, C>{
        {make_vec<C>([&](int c) { return item(Row, c); })...}};
  }(std::make_integer_sequence<int, R>());
}

}  // namespace detail

/// `R` rows of `C` values, reached by `m(r, c)` or `m[r][c]`. In a kernel, both may be a lane's
/// own.
template <class T, int R, int C>
struct Mat {
  /// A row, which is a vector, and all of them.
  using Row = typename detail::RowOf<T, C>::type;
  Row rows[R];

  LANEWISE_DETAIL_SUBSCRIPT(Row, R, rows[k])
  constexpr T& operator()(int r, int c) & { return (*this)[r][c]; }
  constexpr const T& operator()(int r, int c) const& { return (*this)[r][c]; }
  constexpr T&& operator()(int r, int c) && { return static_cast<T&&>((*this)[r][c]); }
  T&& operator()(const detail::Index& r, const detail::Index& c) & { return (*this)[r][c]; }
  T&& operator()(const detail::Index& r, const detail::Index& c) && { return (*this)[r][c]; }
  const T&& operator()(const detail::Index& r, const detail::Index& c) const& {
    return (*this)[r][c];
  }

  template <class U>
    requires detail::converts_component<T, U>
  operator Mat<U, R, C>() const {
    return detail::make_mat<R, C>([&](int r, int c) { return static_cast<U>((*this)(r, c)); });
  }
};

namespace detail {

template <class T, int R, int C>
inline constexpr bool is_assignable_value<Mat<T, R, C>> = true;
template <class T, int R, int C>
inline constexpr bool is_assignable_value<Var<Mat<T, R, C>>> = true;
template <class T, int R, int C>
inline constexpr bool is_compound<Mat<T, R, C>> = true;

template <class T, int N>
T host_determinant(const Mat<T, N, N>& m);

/// The signed determinant of `m` without one row and one column.
template <class T, int N>
T host_cofactor(const Mat<T, N, N>& m, int row, int column) {
  if constexpr (N == 1) {
    return 1;
  } else {
    const T value = host_determinant(
        make_mat<N - 1, N - 1>([&](int r, int c) { return m(r + (r >= row), c + (c >= column)); }));
    return (row + column) % 2 == 0 ? value : -value;
  }
}

template <class T, int N>
T host_determinant(const Mat<T, N, N>& m) {
  return dot(m[0], make_vec<N>([&](int c) { return host_cofactor(m, 0, c); }));
}

template <class Wide, class T, int N>
Mat<Wide, N, N> widened(const Mat<T, N, N>& m) {
  return make_mat<N, N>([&](int r, int c) { return static_cast<Wide>(m(r, c)); });
}

template <class Result, class T, int N>
void record_square(Linear function, const Mat<T, N, N>& m, Handle* results) {
  static_assert(N <= largest_inverse,
                "lanewise: determinant and inverse serve sizes up to 4. Fix: use elimination.");
  record_linear<Result, N * N>(
      function, [&](int k) -> const T& { return m(k / N, k % N); }, results);
}

}  // namespace detail

template <class A, class B, int R, int C>
auto operator+(const Mat<A, R, C>& a, const Mat<B, R, C>& b) {
  return detail::make_mat<R, C>([&](int r, int c) { return a(r, c) + b(r, c); });
}
template <class A, class B, int R, int C>
auto operator-(const Mat<A, R, C>& a, const Mat<B, R, C>& b) {
  return detail::make_mat<R, C>([&](int r, int c) { return a(r, c) - b(r, c); });
}
template <class T, int R, int C>
auto operator-(const Mat<T, R, C>& a) {
  return detail::make_mat<R, C>([&](int r, int c) { return detail::keep_type<T>(-a(r, c)); });
}
template <class A, detail::AnyScalar B, int R, int C>
auto operator*(const Mat<A, R, C>& a, const B& b) {
  return detail::make_mat<R, C>([&](int r, int c) { return detail::keep_type<A>(a(r, c) * b); });
}
template <detail::AnyScalar A, class B, int R, int C>
auto operator*(const A& a, const Mat<B, R, C>& b) {
  return b * a;
}
template <class A, detail::AnyScalar B, int R, int C>
auto operator/(const Mat<A, R, C>& a, const B& b) {
  return detail::make_mat<R, C>([&](int r, int c) { return detail::keep_type<A>(a(r, c) / b); });
}

/// With rows and columns exchanged.
template <class T, int R, int C>
Mat<T, C, R> transpose(const Mat<T, R, C>& m) {
  return detail::make_mat<C, R>([&](int r, int c) { return m(c, r); });
}

/// Matrix products. A vector is a column on the right, and a row on the left.
template <class A, class B, int R, int K, int Inner>
auto operator*(const Mat<A, R, K>& m, const Vec<B, Inner>& v) {
  detail::require_one_size<K == Inner>();
  const auto column = [&](int k, int /*column*/) -> const B& { return v[k]; };
  return detail::make_vec<R>([&](int r) { return detail::product_entry(r, 0, K, m, column); });
}
template <class A, class B, int K, int Inner, int C>
auto operator*(const Vec<A, K>& v, const Mat<B, Inner, C>& m) {
  detail::require_one_size<K == Inner>();
  const auto row = [&](int /*row*/, int k) -> const A& { return v[k]; };
  return detail::make_vec<C>([&](int c) { return detail::product_entry(0, c, K, row, m); });
}
template <class A, class B, int R, int K, int Inner, int C>
auto operator*(const Mat<A, R, K>& a, const Mat<B, Inner, C>& b) {
  detail::require_one_size<K == Inner>();
  return detail::make_mat<R, C>([&](int r, int c) { return detail::product_entry(r, c, K, a, b); });
}

/// The determinant. Like `inverse`, it neither overflows nor underflows unless the result does.
template <class T, int N>
auto determinant(const Mat<T, N, N>& m) {
  constexpr DType type = detail::number_type<T>();
  if constexpr (!detail::Scalar<T>) {
    detail::Handle result;
    detail::record_square<detail::VarOf<type>>(detail::Linear::determinant, m, &result);
    return detail::VarOf<type>(result);
  } else if constexpr (detail::is_float(type)) {
    return static_cast<T>(
        static_cast<double>(detail::host_determinant(detail::widened<long double>(m))));
  } else {
    return detail::host_determinant(detail::widened<detail::HostType<type>>(m));
  }
}

/// The inverse, by cofactors and without pivoting. A singular matrix gives infinities or NaN.
template <class T, int N>
Mat<T, N, N> inverse(const Mat<T, N, N>& m) {
  static_assert(detail::is_float(detail::typing_of<T>.type),
                "lanewise: inverse takes floats. Fix: convert the matrix.");
  if constexpr (detail::Scalar<T>) {
    const Mat<long double, N, N> wide = detail::widened<long double>(m);
    const long double scale = detail::host_determinant(wide);
    return detail::make_mat<N, N>([&](int r, int c) {
      return static_cast<T>(static_cast<double>(detail::host_cofactor(wide, c, r) / scale));
    });
  } else {
    detail::Handle results[N * N];
    detail::record_square<T>(detail::Linear::inverse, m, results);
    return detail::make_mat<N, N>([&](int r, int c) { return T(results[r * N + c]); });
  }
}

}  // namespace lanewise
LANEWISE_EXPORT_END
