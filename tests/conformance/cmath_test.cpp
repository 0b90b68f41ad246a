// The names of <cmath> and the functions of vectors, against the C library.
#include <climits>

#include "conformance/math_oracle.hpp"
#include "core/process.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"

/// It is outside the library's namespace, as a user's is, so one text finds both sets of names.
static auto call_names_with_f(const auto& x, const auto& n) {
  return std::array{sqrtf(n),         fabsf(-x),      floorf(x),    roundf(x),    expf(x),
                    logf(n),          sinf(x),        tanhf(x),     erfcf(x),     powf(x, 2),
                    fminf(x, 0.5),    fmaxf(n, x),    fmodf(n, x),  atan2f(x, n), ldexpf(x, n),
                    copysignf(x, -1), fmaf(x, n, 1.), hypotf(x, n), fdimf(n, x),  nearbyintf(x)};
}

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(CMath);

/// Runs functions of two arguments over the whole range of `T`.
template <class T>
class Sweep {
 public:
  /// Where floats are loose, it keeps to ordinary numbers and doubles the bounds.
  Sweep(bool is_interpreted, bool is_exact)
      : asked_(static_cast<int>(detail::environment_integer("LANEWISE_MATH_SAMPLES", 0))),
        arguments_(asked_ != 0      ? asked_
                   : is_interpreted ? 2000
                                    : 30000,
                   1),
        is_exact_(is_exact) {}

  void expect(const char* name, double bound, Var<T> (*record)(const Var<T>&, const Var<T>&),
              long double (*exact)(T, T)) const {
    const Kernel kernel = [&](In<T> x, In<T> y, Out<T> result) {
      result[lw::index()] = record(x[lw::index()], y[lw::index()]);
    };
    const std::vector<T>& x = arguments_.x;
    const std::vector<T>& y = arguments_.y;
    const std::vector<T> got = kernel.run<T>(x.size(), x, y);
    double worst = 0;
    std::size_t at = 0;
    for (std::size_t k = 0; k < x.size(); ++k) {
      const long double wanted = exact(x[k], y[k]);
      if (!is_exact_ && !(is_ordinary(x[k]) && is_ordinary(y[k]) && is_ordinary(wanted))) continue;
      const double error = ulp_error(got[k], wanted);
      if (error > worst) at = k;
      worst = std::max(worst, error);
    }
    if (asked_ != 0) std::printf("%s %s: %.2f ULP\n", to_string(dtype_of<T>), name, worst);
    EXPECT_LE(worst, is_exact_ ? bound : 2 * bound)
        << name << std::hexfloat << " of " << x[at] << ", " << y[at] << " gives " << got[at];
  }

 private:
  static bool is_ordinary(long double value) {
    return std::fabs(value) > 1e-3 && std::fabs(value) < 1e3;
  }

  int asked_;
  MathArguments<T> arguments_;
  bool is_exact_;
};

/// An exponent from a float, in the same way in a kernel and on the host.
template <class T>
int exponent_from(T y) {
  return std::isnan(y) ? 0 : static_cast<int>(std::clamp<long double>(y, INT_MIN, INT_MAX));
}

#define EXPECT_WITHIN(name, bound, in_kernel, on_host)                                       \
  sweep.expect(                                                                              \
      name, bound,                                                                           \
      [](const Var<T>& x, [[maybe_unused]] const Var<T>& y) -> Var<T> { return in_kernel; }, \
      [](T x, [[maybe_unused]] T y) -> long double { return on_host; })

template <class T>
void expect_c_meanings(const Sweep<T>& sweep) {
  using Long = long double;
  EXPECT_WITHIN("rsqrt", 4, rsqrt(x), 1 / std::sqrt(Long{x}));
  EXPECT_WITHIN("cbrt", 4, cbrt(x), std::cbrt(Long{x}));
  EXPECT_WITHIN("erfc", 4, erfc(x), std::erfc(Long{x}));
  EXPECT_WITHIN("exp10", 4, exp10(x), std::pow(10.0L, Long{x}));
  EXPECT_WITHIN("fabs", 0, fabs(x), std::fabs(x));
  EXPECT_WITHIN("nearbyint", 0, nearbyint(x), std::nearbyint(x));
  EXPECT_WITHIN("fdim", 0, fdim(x, y), std::fdim(x, y));
  // C lets these give either of two zeros.
  EXPECT_WITHIN("fmin", 0, fmin(x, y), x == y ? x : std::fmin(Long{x}, Long{y}));
  EXPECT_WITHIN("fmax", 0, fmax(x, y), x == y ? x : std::fmax(Long{x}, Long{y}));
  EXPECT_WITHIN("ldexp", 0, ldexp(x, cast<int>(y)), std::ldexp(x, exponent_from(y)));
}
#undef EXPECT_WITHIN

template <class T>
void expect_parts(const Sweep<T>& sweep) {
  sweep.expect(
      "frexp", 0,
      [](const Var<T>& x, const Var<T>& y) -> Var<T> {
        I32 exponent;
        const Var<T> fraction = frexp(x, &exponent);
        return select(y > 0, fraction, cast<T>(exponent));
      },
      [](T x, T y) -> long double {
        int exponent = 0;
        const T fraction = std::frexp(x, &exponent);
        return y > 0 ? fraction : std::isfinite(x) ? static_cast<T>(exponent) : 0;
      });
  sweep.expect(
      "modf", 0,
      [](const Var<T>& x, const Var<T>& y) -> Var<T> {
        Var<T> whole = x;
        const Var<T> rest = modf(whole, &whole);
        return select(y > 0, rest, whole);
      },
      [](T x, T y) -> long double {
        T whole = 0;
        const T rest = std::modf(x, &whole);
        return y > 0 ? rest : whole;
      });
  sweep.expect(
      "sincos", 4,
      [](const Var<T>& x, const Var<T>& y) -> Var<T> {
        Var<T> sine = x;
        Var<T> cosine;
        sincos(sine, &sine, &cosine);
        return select(y > 0, sine, cosine);
      },
      [](T x, T y) { return y > 0 ? sinl(x) : cosl(x); });
}

TEST_P(CMath, Float32HasTheMeaningsOfC) {
  const Sweep<float> sweep(is_interpreted(), has_exact_floats());
  expect_c_meanings(sweep);
  expect_parts(sweep);
}

TEST_P(CMath, Float64HasTheMeaningsOfC) {
  LANEWISE_NEEDS(float64);
  if (!has_exact_floats()) GTEST_SKIP() << "WebGPU bounds no operation of float64";
  const Sweep<double> sweep(is_interpreted(), true);
  expect_c_meanings(sweep);
  expect_parts(sweep);
}

TEST_P(CMath, WholeCubesHaveWholeRoots) {
  if (!has_exact_floats()) GTEST_SKIP() << "floats are loose here";
  const Kernel kernel = [](Out<float> out) {
    const auto k = lw::index() - 250;
    out[lw::index()] = cbrtf(k * k * k);
  };
  EXPECT_EQ(kernel.run<float>(500), tabulate<float>(500, [](int k) { return k - 250; }));
}

TEST_P(CMath, LerpIsExactAtItsEndsAndMonotonic) {
  if (!has_exact_floats()) GTEST_SKIP() << "floats are loose here";
  const Kernel kernel = [](F32 a, F32 b, In<float> t, Out<float> out) {
    out[lw::index()] = lerp(a, b, t[lw::index()]);
  };
  const std::vector t{
      -0.125f, 0.0f, 0.3f, std::nextafter(1.0f, 0.0f), 1.0f, std::nextafter(1.0f, 2.0f), 1.0625f};
  for (const auto& [a, b] : {std::pair{0.1f, 0.7f}, {1e8f, 3.0f}, {-2e38f, 2e38f}, {5.0f, 5.0f}}) {
    const std::vector<float> got = kernel.run<float>(t.size(), a, b, t);
    EXPECT_EQ(got[1], a);
    EXPECT_EQ(got[4], b);
    EXPECT_TRUE(std::is_sorted(got.begin(), got.end(),
                               [&](float x, float y) { return a < b ? x < y : x > y; }));
    for (std::size_t k = 0; k < t.size(); ++k)
      EXPECT_NEAR(got[k], std::lerp(a, b, t[k]), 3e-7 * std::max(std::fabs(a), std::fabs(b)));
  }
}

TEST_P(CMath, NamesThatEndInFWorkInFloat32) {
  const auto expected = call_names_with_f(2.5f, 7);
  const Kernel kernel = [&](F32 x, I32 n, Out<float> out) {
    const std::array<F32, expected.size()> results = call_names_with_f(x, n);
    for (std::size_t k = 0; k < results.size(); ++k) out[k] = results[k];
  };
  const auto got = kernel.run<float>({.lanes = 1, .out = {{expected.size()}}}, 2.5f, 7);
  for (std::size_t k = 0; k < expected.size(); ++k)
    EXPECT_NEAR(got[k], expected[k], 1e-5 * std::fabs(expected[k])) << k;
}

TEST_P(CMath, ResultsHaveTheTypesOfC) {
  LANEWISE_NEEDS(int64);
  static_assert(std::is_same_v<decltype(fabs(I32())), F64>);
  static_assert(std::is_same_v<decltype(fmin(F32(), 1.0)), F32>);
  static_assert(std::is_same_v<decltype(sqrtf(F64())), F32>);
  const Kernel kernel = [](In<float> x, Out<std::int64_t> away, Out<std::int64_t> even,
                           Out<f16> root) {
    const auto i = lw::index();
    away[i] = lroundf(x[i]);
    even[i] = lrint(x[i]);
    root[i] = rsqrt(cast<f16>(cast<float>(1 << 2 * i)));
  };
  const auto [away, even, root] =
      kernel.run<std::int64_t, std::int64_t, f16>(3, std::vector{2.5f, -0.5f, 1e10f});
  EXPECT_EQ(away, (std::vector<std::int64_t>{3, -1, 10'000'000'000}));
  EXPECT_EQ(even, (std::vector<std::int64_t>{2, 0, 10'000'000'000}));
  EXPECT_EQ(root, (std::vector<f16>{1, 0.5, 0.25}));
}

using Vec3 = Vec<float, 3>;

TEST_P(CMath, FunctionsOfVectorsWorkOnEachComponentInKernelsAndOnTheHost) {
  const Vec3 a{-1.5f, 0.25f, 4};
  const Vec3 b{2, 0.5f, 3};
  // These take scalars as well, where the names are the standard library's.
  const auto compute = [](const auto& x, const auto& y) {
    using std::abs, std::floor, std::sqrt, std::exp, std::pow, std::fmin, std::fma, std::lerp,
        std::atan2;
    return std::array{
        abs(x),        floor(x),        sqrt(y),           exp(x),     pow(y, x), pow(2.0f, x),
        fmin(x, 0.0f), fma(x, y, 1.0f), lerp(x, y, 0.25f), atan2(x, y)};
  };
  const auto on_host = compute(a, b);
  const Kernel kernel = [&](Var<Vec3> x, Var<Vec3> y, Out<Vec3> out) {
    const auto results = compute(x, y);
    for (std::size_t k = 0; k < results.size(); ++k) out[k] = results[k];
  };
  const auto got = kernel.run<Vec3>({.lanes = 1, .out = {{on_host.size()}}}, a, b);
  for (int axis = 0; axis < 3; ++axis) {
    const auto expected = compute(a[axis], b[axis]);
    for (std::size_t k = 0; k < expected.size(); ++k) {
      EXPECT_NEAR(got[k][axis], expected[k], 1e-5 * std::fabs(expected[k])) << k;
      EXPECT_FLOAT_EQ(on_host[k][axis], expected[k]) << k;
    }
  }
}

TEST_P(CMath, VectorsAreOrderedAndChosenByComponent) {
  using Int3 = Vec<int, 3>;
  const auto compute = [](const auto& a, const auto& b) {
    const Int3 limits{0, 6, 2};
    return std::array{min(a, b),
                      max(a, 0),
                      clamp(a, -1, limits),
                      abs(a),
                      select(a < b, a, 9),
                      select(0 >= a, limits, b),
                      (a & 6) << 1 | b % 2};
  };
  const std::vector<Int3> expected{{-4, 2, 3}, {0, 5, 3}, {-1, 5, 2}, {4, 5, 3},
                                   {-4, 9, 9}, {0, 2, 3}, {9, 8, 5}};
  const Kernel kernel = [&](Var<Int3> a, Var<Int3> b, Out<Int3> out, Out<Int3> tests) {
    const auto results = compute(a, b);
    for (std::size_t k = 0; k < results.size(); ++k) out[k] = results[k];
    tests[0] = cast<int>(Vec{any_of(a > b), all_of(a >= b), all_of(a <= 5)});
    tests[1] = select(a.x < 0, 7, b);
  };
  const Int3 a{-4, 5, 3};
  const Int3 b{1, 2, 3};
  const auto [got, tests] =
      kernel.run<Int3, Int3>({.lanes = 1, .out = {{expected.size()}, {2}}}, a, b);
  for (std::size_t k = 0; k < expected.size(); ++k) {
    EXPECT_TRUE(got[k] == expected[k]) << k;
    EXPECT_TRUE(compute(a, b)[k] == expected[k]) << k;
  }
  EXPECT_TRUE(tests[0] == (Int3{1, 0, 1}));
  EXPECT_TRUE(tests[1] == (Int3{7, 7, 7}));
  EXPECT_TRUE(fminf(a, floorf(2.5f * b)) == (Vec3{-4, 5, 3}));
  EXPECT_TRUE(any_of(a > b) && !all_of(a >= b));
  EXPECT_TRUE(all_of(isnan(min(Vec{NAN, 1.0f}, Vec{0.0f, NAN}))));
}

}  // namespace
}  // namespace lanewise::tests
