// Linear algebra from C++, against results known in closed form. tests/python has the awkward
// cases.
#include <cmath>
#include <numbers>

#include "algorithms/data.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Linalg);

TEST_P(Linalg, ASecondDifferenceHasKnownEigenvaluesAndInverse) {
  constexpr int n = 6;
  const Tensor a = 2 * eye(n) - eye(n, n, {.k = 1}) - eye(n, n, {.k = -1});
  const std::vector<float> values = linalg::eigvalsh(a, {.portable = true}).to_vector<float>();
  const std::vector<float> x = linalg::solve(a, ones({n}), {.portable = true}).to_vector<float>();
  for (int k = 1; k <= n; ++k) {
    EXPECT_NEAR(values[k - 1], 2 - 2 * std::cos(k * std::numbers::pi / (n + 1)), 1e-5);
    EXPECT_NEAR(x[k - 1], k * (n + 1 - k) / 2.0, 1e-4);
  }
}

TEST_P(Linalg, ATallFitKeepsItsIntercept) {
  constexpr int n = 20000;
  const Tensor t = astype(arange(n), float32);
  const linalg::LstsqResult fit = linalg::lstsq(stack({ones({n}), t}, 1), 50 + 2 * t);
  EXPECT_EQ(fit.rank.item<int>(), 2);
  EXPECT_NEAR(fit.solution(0).item<float>(), 50, 0.05);
  EXPECT_NEAR(fit.solution(1).item<float>(), 2, 1e-5);
}

TEST_P(Linalg, RoundingToFloat16AddsNoRank) {
  const Tensor column = reshape(sqrt(astype(arange(2, 8), float32)), {6, 1});
  EXPECT_EQ(linalg::matrix_rank(astype(column * column.T(), float16)).item<int>(), 1);
}

TEST_P(Linalg, AKernelDecomposesItsMatrices) {
  using Mat2 = Mat<float, 2, 2>;
  using Vec2 = Vec<float, 2>;
  const Kernel decompose = [](In<Mat2> given, Out<Vec2> out) {
    const Var<Mat2> m = given[0];
    const auto [u, s, vh] = linalg::svd(m);
    out[0] = s;
    out[1] = u * (s * (vh * Vec2{1, 0}));
    out[2] = linalg::eigh(m).eigenvalues;
    out[3] = linalg::cholesky(m)[1];
    out[4] = linalg::qr(m).R[0];
    out[5] = linalg::solve(m, Var<Vec2>{3.0f, 9.0f});
  };
  const std::vector<Mat2> matrices{{{{4, 0}, {3, 4}}}};
  const std::vector<Vec2> found = decompose.run<Vec2>({.lanes = 1, .out = {{6}}}, matrices);
  const float root = std::sqrt(73.0f);
  const Vec2 expected[] = {{(root + 3) / 2, (root - 3) / 2}, {4, 3},    {1, 7},
                           {1.5f, std::sqrt(1.75f)},         {5, 2.4f}, {0.75f, 1.6875f}};
  for (int k = 0; k < 12; ++k) EXPECT_NEAR(found[k / 2][k % 2], expected[k / 2][k % 2], 1e-5) << k;
}

TEST_P(Linalg, PolarLeavesAReflectionInTheStretch) {
  using Mat2 = Mat<float, 2, 2>;
  // A quarter turn, after a stretch by 3 and -1.
  const std::vector<float> entries{0, 1, 3, 0}, expected{0, -1, 1, 0, 3, 0, 0, -1};
  const auto [rotation, stretch] = polar(reshape(asarray(entries), {2, 2}));
  const std::vector<float> of_tensors = stack({rotation, stretch}).to_vector<float>();
  const Kernel decompose = [](Var<Mat2> m, Out<Mat2> out) {
    const auto found = polar(m);
    out[0] = found.rotation;
    out[1] = found.stretch;
  };
  const auto of_lanes = decompose.run<Mat2>({.lanes = 1, .out = {{2}}}, Mat2{{{0, 1}, {3, 0}}});
  for (int k = 0; k < 8; ++k) {
    EXPECT_NEAR(of_tensors[k], expected[k], 1e-6) << k;
    EXPECT_NEAR(of_lanes[k / 4](k / 2 % 2, k % 2), expected[k], 1e-6) << k;
  }
}

}  // namespace
}  // namespace lanewise::tests
