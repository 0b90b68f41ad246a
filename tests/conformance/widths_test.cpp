// No value is narrowed, wrapped or pushed out of range on its way to a result that could hold it.
#include <cmath>
#include <numeric>
#include <random>

#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Widths);

using Exact = long double;

TEST_P(Widths, SmallIntegersAreComputedInInt32AndWrapWhenStored) {
  using Pixel = Vec<std::uint8_t, 3>;
  const Kernel kernel({.group = {2}}, [](InOut<Pixel> pixels, Out<Vec<int, 6>> out) {
    Vec<U8, 3> p = pixels[lw::index()];
    out[lw::index()] = {(77 * p.x + 150 * p.y + 29 * p.z) >> 8,
                        p.x << 4,
                        ~p.x,
                        dot(p, p),
                        group_sum(p.x),
                        select(p.x > 0, 300, p.y)};
    p += p;
    pixels[lw::index()] = p;
  });
  const auto [pixels, out] =
      kernel.run<Pixel, Vec<int, 6>>(2, std::vector<Pixel>(2, {200, 200, 200}));
  EXPECT_EQ(out[1], (Vec<int, 6>{200, 3200, -201, 120000, 400, 300}));
  EXPECT_EQ(pixels[1], (Pixel{144, 144, 144}));
  EXPECT_EQ((pixels[1] + pixels[1]).x, 288);
}

TEST_P(Widths, AHostIntegerKeepsItsValue) {
  LANEWISE_NEEDS(int64);
  LANEWISE_NEEDS(float64);
  const Kernel kernel = [](In<int> x, In<f16> h, Out<std::int64_t> out, Out<double> real) {
    const std::size_t big = 2'000'000'000;
    out[0] = x[0] * big;
    out[1] = -x[0] * big;
    out[2] = cast<unsigned>(x[0]) - std::int64_t{5};
    out[3] = cast<int>(x[0] < big * 10);
    for (auto k : range(big, big + 2)) out[4] += k * 3;
    real[0] = (x[0] * big + 1) * 0.5f;
    real[1] = h[0] / 131072;
    real[2] = sqrt(cast<std::uint8_t>(x[0]));
  };
  const auto [out, real] = kernel.run<std::int64_t, double>(
      {.lanes = 1, .out = {{5}, {3}}}, std::vector{3}, std::vector<f16>{1024.0});
  EXPECT_EQ(out, (std::vector<std::int64_t>{6'000'000'000, -6'000'000'000, -2, 1, 12'000'000'003}));
  EXPECT_EQ(real, (std::vector{3'000'000'000.5, 1.0 / 128, std::sqrt(3.0)}));
}

TEST_P(Widths, AKernelsTypesHaveTheirLimits) {
  const Kernel kernel = [](Out<int> whole, Out<float> real) {
    whole[0] = std::numeric_limits<I32>::max();
    whole[1] = std::numeric_limits<I8>::lowest();
    real[0] = std::numeric_limits<F32>::epsilon();
    real[1] = std::numeric_limits<F16>::max();
    real[2] = std::numeric_limits<BF16>::epsilon();
  };
  const auto [whole, real] = kernel.run<int, float>({.lanes = 1, .out = {{2}, {3}}});
  EXPECT_EQ(whole, (std::vector{2147483647, -128}));
  EXPECT_EQ(real, (std::vector{0x1p-23f, 65504.0f, 0x1p-7f}));
  EXPECT_EQ(std::numeric_limits<f16>::min(), 0x1p-14f);
  EXPECT_EQ(std::numeric_limits<bf16>::lowest(), -0x1.fep127f);
  EXPECT_TRUE(std::isinf(std::numeric_limits<f16>::infinity()));
}

TEST_P(Widths, AnIndexThatOverflowedIsAFaultWhereverItLands) {
  const Kernel kernel = [](I32 stride, In<int> x, Out<int> y) {
    y[lw::index()] = x[lw::index() * stride % x.shape()];
  };
  const auto x = buffer(iota<int>(1000));
  EXPECT_EQ(kernel.run<int>(3, 1'000'000'007, x), (std::vector{0, 7, 14}));
  LANEWISE_EXPECT_ERROR(KernelFault, kernel.run<int>(4, 1'000'000'007, x), "lane (3)", "index64");
  LANEWISE_NEEDS(int64);
  const Kernel narrowed = [](In<int> values, Out<int> y) {
    I32 j = lw::index();
    j *= std::int64_t{1} << 32;
    y[lw::index()] = values[j];
  };
  LANEWISE_EXPECT_ERROR(KernelFault, narrowed.run<int>(2, x), "lane (1)", "index64");
}

TEST_P(Widths, EqualProductsCancel) {
  using Vec3 = Vec<float, 3>;
  const Kernel kernel = [](In<Vec3> v, Out<Vec3> out) {
    const Vec<F32, 3> a = v[0];
    const Vec<F32, 3> b = v[1];
    out[0] = cross(a, b);
    out[1] = {-a.x * a.y + b.x * b.y, cast<float>(a.x * a.y) - b.z,
              determinant(Mat<F32, 2, 2>{{{a.x, a.y}, {b.x, b.y}}})};
  };
  EXPECT_EQ(
      kernel.run<Vec3>({.lanes = 1, .out = {{2}}}, std::vector<Vec3>(2, {0.1f, 0.7f, 0.1f * 0.7f})),
      std::vector<Vec3>(2));
}

/// The exponents of the type's least and greatest numbers. WebGPU may flush subnormal ones.
template <class T>
std::pair<int, int> exponents(bool has_subnormals) {
  using Limits = std::numeric_limits<T>;
  return {has_subnormals ? Limits::min_exponent - Limits::digits : Limits::min_exponent,
          Limits::max_exponent - 1};
}

template <class T>
void expect_near(T got, Exact exact, Exact tolerance, bool has_subnormals) {
  using Limits = std::numeric_limits<T>;
  const Exact slack = tolerance * Exact(Limits::epsilon()) * std::abs(exact);
  const Exact floor = has_subnormals ? Limits::denorm_min() : Limits::min();
  if (std::abs(exact) + slack < Exact(Limits::max())) {
    ASSERT_LE(std::abs(Exact(got) - exact), slack + floor) << Exact(got) << " for " << exact;
  } else {
    ASSERT_GE(Exact(got) * std::copysign(1.0L, exact),
              std::min(std::abs(exact) - slack, Exact(Limits::max())));
  }
}

template <class T, int N>
void expect_lengths(bool has_subnormals) {
  const auto [least, most] = exponents<T>(has_subnormals);
  std::mt19937 random(N);
  std::vector<Vec<T, N>> vectors(300);
  for (int k = 0; k < std::ssize(vectors); ++k) {
    const int exponent = k < 20   ? most
                         : k < 40 ? least + k % 3
                                  : least + static_cast<int>(random() % (most - least));
    for (int c = 0; c < N; ++c) {
      const int below = c == 0 ? 0 : static_cast<int>(random() % (k % 2 == 0 ? 2 : 40));
      vectors[k][c] = T(std::ldexp((random() % 2 == 0 ? 1 : -1) * (1 + random() % 1000 / 1024.0),
                                   std::max(exponent - below, least)));
    }
  }
  const Kernel kernel = [](In<Vec<T, N>> v, Out<T> lengths, Out<Vec<T, N>> units) {
    lengths[lw::index()] = length(v[lw::index()]);
    units[lw::index()] = normalize(v[lw::index()]);
  };
  const auto [lengths, units] = kernel.run<T, Vec<T, N>>(vectors.size(), vectors);
  for (std::size_t k = 0; k < vectors.size(); ++k) {
    Exact exact = 0;
    for (int c = 0; c < N; ++c) exact = std::hypot(exact, Exact(vectors[k][c]));
    for (const T got : {lengths[k], length(vectors[k])}) expect_near(got, exact, 3, has_subnormals);
    for (const Vec<T, N>& unit : {units[k], normalize(vectors[k])}) {
      for (int c = 0; c < N; ++c)
        expect_near(unit[c], Exact(vectors[k][c]) / exact, 4, has_subnormals);
    }
  }
}

TEST_P(Widths, LengthsAndDirectionsAreRightAtTheEndsOfTheRange) {
  expect_lengths<float, 3>(has_exact_floats());
  expect_lengths<float, 9>(has_exact_floats());
  expect_lengths<f16, 2>(has_exact_floats());
  expect_lengths<bf16, 3>(has_exact_floats());
  LANEWISE_NEEDS(float64);
  expect_lengths<double, 4>(has_exact_floats());
  const Kernel whole = [](In<Vec<int, 2>> v, Out<double> out) { out[0] = length(v[0]); };
  EXPECT_EQ(whole.run<double>(1, std::vector<Vec<int, 2>>{{300'000'000, 400'000'000}})[0], 5e8);
}

/// The matrices are `rows * (1 + N I) * columns`, where 1 is all ones and the outer two are
/// diagonal. The middle one has the determinant `2 N^N`, and the inverse `(I - 1 / 2 N) / N`.
template <class T, int N>
void expect_inverses(bool has_subnormals) {
  const int most = std::numeric_limits<T>::max_exponent - 5;
  std::mt19937 random(N);
  std::vector<Mat<T, N, N>> matrices(200);
  std::vector<std::array<int, 2 * std::size_t{N}>> scales(matrices.size());
  for (std::size_t k = 0; k < matrices.size(); ++k) {
    const int reach = k % 4 == 0 ? 3 : most / 2;
    for (int& scale : scales[k])
      scale = k % 4 == 1 ? reach * (k % 8 == 1 ? 1 : -1)
                         : static_cast<int>(random() % (2 * reach)) - reach;
    for (int e = 0; e < N * N; ++e)
      matrices[k](e / N, e % N) =
          std::ldexp(T(e / N == e % N ? N + 1 : 1), scales[k][e / N] + scales[k][N + e % N]);
  }
  const Kernel kernel = [](In<Mat<T, N, N>> m, Out<T> determinants, Out<Mat<T, N, N>> inverses) {
    determinants[lw::index()] = determinant(m[lw::index()]);
    inverses[lw::index()] = inverse(m[lw::index()]);
  };
  const auto [determinants, inverses] = kernel.run<T, Mat<T, N, N>>(matrices.size(), matrices);
  for (std::size_t k = 0; k < matrices.size(); ++k) {
    const Exact exact = std::ldexp(2 * std::pow(Exact(N), N),
                                   std::accumulate(scales[k].begin(), scales[k].end(), 0));
    for (const T got : {determinants[k], determinant(matrices[k])})
      expect_near(got, exact, 2, has_subnormals);
    for (const Mat<T, N, N>& got : {inverses[k], inverse(matrices[k])}) {
      for (int e = 0; e < N * N; ++e) {
        const Exact middle = ((e / N == e % N ? 1 : 0) - 0.5L / N) / N;
        expect_near(got(e / N, e % N), std::ldexp(middle, -scales[k][N + e / N] - scales[k][e % N]),
                    3, has_subnormals);
      }
    }
  }
}

TEST_P(Widths, InversesAndDeterminantsAreRightAtTheEndsOfTheRange) {
  expect_inverses<float, 2>(has_exact_floats());
  expect_inverses<float, 4>(has_exact_floats());
  LANEWISE_NEEDS(float64);
  expect_inverses<double, 3>(has_exact_floats());
}

TEST_P(Widths, WhatATypeWouldSpoilIsRefused) {
  LANEWISE_EXPECT_ERROR(CompileError, Kernel([](InOut<float> x) { x[0] *= 1e-50; }), "becomes 0");
  LANEWISE_EXPECT_ERROR(CompileError, Kernel([](InOut<float> x) { x[0] = x[0] / 1e40; }), "inf");
  LANEWISE_EXPECT_ERROR(CompileError, Kernel([](InOut<int> x) { atomic_min(x[0], index64()); }),
                        "64-bit");
  const Kernel fill = [](F32 value, Out<float> x) { x[0] = value; };
  LANEWISE_EXPECT_ERROR(ValueError, fill.run<float>(1, 1e300), "cannot hold");
}

TEST_P(Widths, AFloat64ImageIsSampledInFloat64) {
  LANEWISE_NEEDS(float64);
  const Kernel kernel = [](In<double, 2> image, Out<double> out) {
    out[0] = sample(image, {0, 0.1}, Boundary::clamp());
  };
  EXPECT_EQ(kernel.run<double>(1, buffer<double>({0, 1}).reshape({1, 2}))[0], 0.1);
}

}  // namespace
}  // namespace lanewise::tests
