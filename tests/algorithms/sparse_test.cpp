// Sparse matrices, solvers and `repeat_while` from C++, against results known in closed form.
// tests/python has the awkward cases.
#include "algorithms/data.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Sparse);

/// Assembled from springs between neighbours, and from both ends to a wall.
sparse::Matrix second_difference(int n) {
  std::vector<int> rows{0, n - 1}, columns = rows;
  std::vector<float> values{1, 1};
  for (int k = 0; k + 1 < n; ++k) {
    rows.insert(rows.end(), {k, k, k + 1, k + 1});
    columns.insert(columns.end(), {k, k + 1, k, k + 1});
    values.insert(values.end(), {1, -1, -1, 1});
  }
  return sparse::from_triplets(asarray(rows), asarray(columns), asarray(values), {n, n});
}

TEST_P(Sparse, AFullRowAndItsTransposeMultiply) {
  constexpr int n = 1500;
  const Tensor count = arange(n);
  const sparse::Matrix a = sparse::from_triplets(ones_like(count), count, ones({n}), {3, n});
  EXPECT_EQ(matmul(a, astype(count, float32)).to_vector<float>(),
            (std::vector<float>{0, 0.5f * n * (n - 1), 0}));
  EXPECT_EQ(matmul(a.T(), arange(4.0f, 7.0f)).to_vector<float>(), std::vector<float>(n, 5));
  EXPECT_THROW(sparse::from_triplets(count, count, ones({n}), {n - 1, n}), ValueError);
}

TEST_P(Sparse, AChainUnderLoadHangsAsAParabola) {
  constexpr int n = 8;
  const sparse::Matrix a = second_difference(n);
  const auto product = [&](const Tensor& x) { return matmul(a, x); };
  // The matrix is symmetric, so the slope of the sum by b is the solution again.
  const auto total = [&](const Tensor& b) { return sum(linalg::cg(product, b)); };
  for (const Tensor& x : {linalg::cg(a, ones({n}), {.preconditioner = linalg::Jacobi()}),
                          linalg::bicgstab(a, ones({n})), grad(total)(ones({n}))}) {
    const std::vector<float> found = x.to_vector<float>();
    for (int k = 1; k <= n; ++k) EXPECT_NEAR(found[k - 1], k * (n + 1 - k) / 2.0, 1e-3);
  }
}

TEST_P(Sparse, TooFewStepsLeaveTheirIterateInTheError) {
  try {
    linalg::cg(second_difference(4), ones({4}), {.maxiter = 1});
    FAIL() << "one step is too few";
  } catch (const NotConverged& error) {
    EXPECT_NEAR(error.details().iterate(0).item<float>(), 2, 1e-6);
    EXPECT_NEAR(error.details().residual(0).item<float>(), -1, 1e-6);
  }
}

TEST_P(Sparse, AStreamedArrayChangesOnlyTheLoadsOfCuda) {
  const Kernel pick = [](In<int> places, In<int> x, Out<int> y) {
    AnyArray(places).mark_streamed();
    y[0] = x[places[0]];
  };
  EXPECT_EQ(pick.run<int>(1, std::vector{2}, std::vector{5, 6, 7})[0], 7);
  const std::string source = pick.source(default_device());
  EXPECT_EQ(source.find("__ldcs(") != std::string::npos,
            GetParam() == "cuda" || GetParam() == "lowered");
}

TEST_P(Sparse, ALoopRepeatsWhileABufferIsSet) {
  const Kernel triple = [](InOut<int> x, InOut<int> flag) {
    x[0] *= 3;
    flag[0] = cast<int>(x[0] < 100);
  };
  const Buffer<int> x(default_device(), std::vector{1}), flag(default_device(), std::vector{1});
  repeat_while(flag, [&] { triple.launch(1, x, flag); });
  EXPECT_EQ(x.read()[0], 243);
}

}  // namespace
}  // namespace lanewise::tests
