// The math functions against long double. LANEWISE_MATH_SAMPLES sets how many random arguments
// each one gets, and also prints the largest errors.
#include "conformance/math_oracle.hpp"
#include "core/process.hpp"
#include "support/devices.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Math);

template <class T>
struct Function {
  Kernel kernel() const {
    return [this](In<T> x, In<T> y, Out<T> result) {
      const auto i = index();
      result[i] = record(x[i], y[i]);
    };
  }
  std::vector<T> run(const std::vector<T>& x, const std::vector<T>& y) const {
    return kernel().template run<T>(x.size(), x, y);
  }

  std::string name;
  Var<T> (*record)(const Var<T>&, const Var<T>&);
  long double (*exact)(long double, long double);
};

template <class T>
std::vector<Function<T>> functions() {
#define UNARY(name)                                                   \
  {#name, [](const Var<T>& x, const Var<T>&) { return lw::name(x); }, \
   [](long double x, long double) { return std::name(x); }},
#define BINARY(name)                                                       \
  {#name, [](const Var<T>& x, const Var<T>& y) { return lw::name(x, y); }, \
   [](long double x, long double y) { return std::name(x, y); }},
  return {LANEWISE_UNARY_MATH(UNARY) LANEWISE_BINARY_MATH(BINARY)};
}

template <class T>
double expect_within(const Function<T>& function, const std::vector<T>& x, const std::vector<T>& y,
                     double bound) {
  const std::vector<T> got = function.run(x, y);
  double worst = 0;
  std::size_t at = 0;
  for (std::size_t k = 0; k < x.size(); ++k) {
    const double error = ulp_error(got[k], function.exact(x[k], y[k]));
    if (error > worst) at = k;
    worst = std::max(worst, error);
  }
  const bool exact =
      function.name == "round" || function.name == "copysign" || function.name == "fmod";
  EXPECT_LE(worst, exact ? 0 : bound)
      << function.name << std::hexfloat << " of " << x[at] << ", " << y[at] << " gives " << got[at];
  return worst;
}

template <class T>
void expect_accurate(bool interpreted) {
  const std::int64_t asked = detail::environment_integer("LANEWISE_MATH_SAMPLES", 0);
  const MathArguments<T> arguments(asked != 0    ? static_cast<int>(asked)
                                   : interpreted ? 2000
                                                 : 30000,
                                   1);
  for (const Function<T>& function : functions<T>()) {
    const double worst = expect_within(function, arguments.x, arguments.y, 4);
    if (asked != 0)
      std::printf("%s %s: %.2f ULP\n", to_string(dtype_of<T>), function.name.c_str(), worst);
  }
}

/// What holds where floats are loose: a bound for arguments and results away from subnormals.
template <class T>
void expect_close(int samples, bool prints) {
  const MathArguments<T> all(samples, 1);
  std::vector<Function<T>> list = functions<T>();
  list.push_back({"sqrt", [](const Var<T>& x, const Var<T>&) { return lw::sqrt(x); },
                  [](long double x, long double) { return std::sqrt(x); }});
  list.push_back({"divide", [](const Var<T>& x, const Var<T>& y) { return x / y; },
                  [](long double x, long double y) { return x / y; }});
  const auto is_tiny = [](long double value) {
    return value != 0 && std::fabs(value) < 2 * std::numeric_limits<T>::min();
  };
  for (const Function<T>& function : list) {
    std::vector<T> x;
    std::vector<T> y;
    for (std::size_t k = 0; k < all.x.size(); ++k) {
      if (is_tiny(all.x[k]) || is_tiny(all.y[k]) || is_tiny(function.exact(all.x[k], all.y[k])))
        continue;
      x.push_back(all.x[k]);
      y.push_back(all.y[k]);
    }
    const double worst = expect_within(function, x, y, 4);
    if (prints)
      std::printf("%s %s: %.2f ULP\n", to_string(dtype_of<T>), function.name.c_str(), worst);
  }
}

template <class T>
void expect_same_bits() {
  const MathArguments<T> arguments(3000, 2);
  for (const Function<T>& function : functions<T>()) {
    const std::vector<T> got = function.run(arguments.x, arguments.y);
    const Scope on_reference = Device("reference").use();
    const std::vector<T> expected = function.run(arguments.x, arguments.y);
    for (std::size_t k = 0; k < got.size(); ++k) {
      ASSERT_EQ(ulp_error(got[k], expected[k]), 0)
          << function.name << std::hexfloat << " of " << arguments.x[k] << ", " << arguments.y[k];
    }
  }
}

TEST_P(Math, IsWithinFourUlpOverTheWholeRange) {
  if (!has_exact_floats()) GTEST_SKIP() << "this device may round loosely and flush subnormals";
  expect_accurate<float>(is_interpreted());
  expect_accurate<double>(is_interpreted());
}

TEST_P(Math, IsWithinFourUlpOnNormalNumbersWithLooseFloats) {
  if (has_exact_floats()) GTEST_SKIP() << "the test of the whole range covers it";
  const auto asked = static_cast<int>(detail::environment_integer("LANEWISE_MATH_SAMPLES", 0));
  expect_close<float>(asked != 0 ? asked : 10000, asked != 0);
  // A software adapter takes long to compile these.
  if (has(float64) && (asked != 0 || device().info().is_gpu))
    expect_close<double>(asked != 0 ? asked : 10000, asked != 0);
}

TEST_P(Math, HasTheBitsOfTheReference) {
  if (!has_exact_floats() || GetParam() == "reference") GTEST_SKIP();
  expect_same_bits<float>();
  expect_same_bits<double>();
}

TEST_P(Math, IsCloseForOrdinaryArgumentsEvenWithLooseFloats) {
  std::vector<float> x;
  std::vector<float> y;
  for (const Function<float>& function : functions<float>()) {
    x.clear();
    y.clear();
    for (int k = 1; k < 1000; ++k) {
      x.push_back(0.001f * static_cast<float>(k) + (function.name == "acosh" ? 1.0f : 0.0f));
      y.push_back(0.37f * static_cast<float>(k % 7) - 1);
    }
    expect_within(function, x, y, has_exact_floats() ? 4 : 32);
  }
}

TEST_P(Math, GivesExactResultsWhereTheyExist) {
  const Kernel kernel = [](In<float> x, Out<float> result) {
    result[0] = tanh(x[0]);
    result[1] = tanh(-x[0]);
    result[2] = pow(-x[1], x[2]);
    result[3] = pow(-x[2], x[1]);
    result[4] = exp2(x[1]);
    result[5] = log2(x[2]);
    result[6] = log10(x[0]);
    result[7] = cos(x[3]) + exp(x[3]) + cosh(x[3]);
  };
  EXPECT_EQ(kernel.run<float>({.lanes = 1, .out = {{8}}}, std::vector<float>{100, 3, 2, 0}),
            (std::vector<float>{1, -1, 9, -8, 8, 1, 2, 3}));
}

}  // namespace
}  // namespace lanewise::tests
