// Matrix products, against host loops.
#include <cmath>

#include "algorithms/data.hpp"
#include "tensor/multiply/product.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Products);

struct Sizes {
  int batch, m, k, n;
};

/// One chain for each result, as the library's own kernels do it.
std::vector<float> multiply(const std::vector<float>& a, const std::vector<float>& b, Sizes sizes) {
  const auto [batch, m, k, n] = sizes;
  std::vector<float> c(static_cast<std::size_t>(batch) * m * n);
  for (int row = 0; row < batch * m; ++row) {
    for (int p = 0; p < k; ++p) {
      for (int j = 0; j < n; ++j)
        c[row * n + j] = std::fma(a[row * k + p], b[(row / m * k + p) * n + j], c[row * n + j]);
    }
  }
  return c;
}

/// The same elements, laid out in one of several ways.
Tensor relaid(const Tensor& x, int way) {
  if (way == 0) return x;
  if (way == 1) return matrix_transpose(contiguous(matrix_transpose(x)));
  const Shape& shape = x.shape();
  const Tensor room = zeros({shape[0], shape[1], 2 * shape[2] + 3}, x.dtype());
  Tensor view = room(ellipsis, way == 2 ? Slice{1, shape[2] + 1} : Slice{2 * shape[2], 0, -2});
  view.assign(x);
  return view;
}

TEST_P(Products, EinsumGivesAViewWhereNothingIsSummed) {
  const Tensor a = zeros({2, 2}, int32), column = zeros({2, 1}, int32);
  einsum("ii->i", {a}).assign(7);
  const Tensor sums = einsum("ij->i", {column});
  sums.assign(7);
  EXPECT_EQ(a.to_vector<int>(), (std::vector{7, 0, 0, 7}));
  EXPECT_EQ(column.to_vector<int>(), (std::vector{0, 0}));
}

TEST_P(Products, AMeshgridKeepsTheValuesThatItWasGiven) {
  const Tensor x = asarray(std::vector{1, 2});
  const std::vector<Tensor> grids = meshgrid({x, x});
  x.assign(0);
  EXPECT_EQ((grids[0] * grids[1]).to_vector<int>(), (std::vector{1, 2, 2, 4}));
}

TEST_P(Products, EverySizeAndLayoutMatchesAHostLoop) {
  int way = 0;
  for (const Sizes sizes : {Sizes{1, 68, 24, 72},
                            {1, 68, 24, 72},
                            {2, 67, 19, 33},
                            {1, 20, 41, 70},
                            {50, 8, 8, 8},
                            {2, 300, 70, 1},
                            {1, 1, 70, 300},
                            {1, 2, 9000, 3},
                            {1, 40, 1, 30}}) {
    const auto [batch, m, k, n] = sizes;
    // Small whole numbers make every order of adding exact.
    const auto a = scattered<float>(Shape{batch, m, k}.size(), -4, 4, 1);
    const auto b = scattered<float>(Shape{batch, k, n}.size(), -4, 4, 2);
    const Tensor left = relaid(asarray(a, {batch, m, k}), way % 4);
    const Tensor right = relaid(asarray(b, {batch, k, n}), way * 5 / 3 % 4);
    ++way;
    for (const bool portable : {false, true}) {
      ASSERT_EQ(matmul(left, right, {.portable = portable}).to_vector<float>(),
                multiply(a, b, sizes))
          << m << " " << k << " " << n << " " << portable;
    }
  }
}

TEST_P(Products, LargeOddProductsArePaddedWithoutATrace) {
  if (!device().info().is_gpu) GTEST_SKIP() << "only a GPU's library gets padded rows";
  const Sizes sizes{2, 515, 517, 513};
  const auto [batch, m, k, n] = sizes;
  const auto a = scattered<float>(Shape{batch, m, k}.size(), -2, 2, 1);
  const auto b = scattered<float>(Shape{batch, k, n}.size(), -1, 1, 2);
  eval(full({batch, 520, 520}, NAN, float16));  // Left in the pool, for the padding to get.
  const Tensor product = matmul(astype(asarray(a, {batch, m, k}), float16),
                                relaid(astype(asarray(b, {batch, k, n}), float16), 1));
  EXPECT_TRUE(astype(product, float32).to_vector<float>() == multiply(a, b, sizes));
}

TEST_P(Products, TilesGiveTheBitsOfOneChain) {
  if (!has_exact_floats() && !device().info().is_gpu) GTEST_SKIP() << "it emulates fma slowly";
  const auto a = tabulate<float>(132L * 20, [](int k) { return std::sin(k); });
  const auto b = tabulate<float>(20L * 131, [](int k) { return std::cos(k); });
  const Tensor c = empty({1, 132, 131});
  detail::tensor::multiply_in_tiles({asarray(a, {1, 132, 20}), asarray(b, {1, 20, 131}), c},
                                    {.portable = true});
  EXPECT_EQ(c.to_vector<float>(), multiply(a, b, {1, 132, 20, 131}));
}

TEST_P(Products, AttentionInOneKernelMatchesSeparateOnes) {
  const auto waves = [](const Shape& shape, float pace) {
    return asarray(tabulate<float>(shape.size(),
                                   [&](int k) { return std::sin(pace * static_cast<float>(k)); }),
                   shape);
  };
  for (const DType type : {float16, bfloat16, float32}) {
    const Tensor q = eval(astype(waves({70, 24}, 1), type)),
                 k = eval(astype(waves({24, 136}, 2), type));
    const Tensor v = eval(astype(waves({136, 16}, 0.01f), type));
    const Tensor is_seen =
        arange(0, 136, 1, int32) >= 2 * expand_dims(arange(0, 70, 1, int32), 1) - 10;
    const Tensor weights = softmax(where(is_seen, matmul(q, k) * 0.25, -INFINITY), -1);
    const Tensor fused = matmul(weights, v);
    ASSERT_TRUE(explain(fused).starts_with("attention")) << explain(fused);
    eval(fused);
    const Tensor errors = astype(fused, float32) - matmul(eval(weights), v);
    EXPECT_LT(max(abs(errors)).item<float>(), type == float32   ? 1e-5
                                              : type == float16 ? 2e-3
                                                                : 2e-2)
        << to_string(type);
  }
}

TEST_P(Products, Float32IsNotRoundedToTensorFloat) {
  const float fine = 1 + 0x1p-20f;
  EXPECT_EQ(matmul(eye(128) * fine, eye(128))(5, 5).item<float>(), fine);
  EXPECT_NEAR(matmul(eye(128) * fine, eye(128), {.tf32 = true})(5, 5).item<float>(), 1, 1e-3);
}

TEST_P(Products, NarrowFloatsAccumulateWidelyAndIntegersWrap) {
  for (const DType type : {float16, bfloat16, float64}) {
    if (!has(type)) continue;
    const int k = is_interpreted() ? 512 : 4096;  // Past where a 16-bit sum of ones stops growing.
    const Tensor c = matmul(ones({17, k}, type), ones({k, 16}, type));
    EXPECT_EQ(c.dtype(), type);
    EXPECT_EQ(as_ints(c), std::vector(c.size(), k)) << to_string(type);
  }
  EXPECT_EQ(matmul(full({20, 3}, 100, int8), ones({3, 20}, int8))(19, 19).item<int>(), 44);
  EXPECT_EQ(matmul(ones({1, 256}, bool_), ones({256, 1}, bool_)).item<int>(), 1);
}

TEST_P(Products, VectorsAndBatchesFollowNumPy) {
  const Tensor m = ints({1, 2, 3, 4, 5, 6}, {2, 3});
  const Tensor v = ints({1, 0, -2});
  EXPECT_EQ(as_ints(matmul(m, v)), (std::vector{-5, -8}));
  EXPECT_EQ(matmul(v, m.T()).shape(), Shape(2));
  EXPECT_EQ(matmul(v, v).shape(), Shape());
  EXPECT_EQ(as_ints(matmul(reshape(m, {2, 1, 3}), m.T())), (std::vector{14, 32, 32, 77}));
  EXPECT_EQ(as_ints(matmul(reshape(m, {2, 1, 1, 3}), reshape(m, {2, 3, 1}))),
            (std::vector{14, 32, 32, 77}));
  EXPECT_EQ(matmul(zeros({2, 0}), zeros({0, 2})).to_vector<float>(), std::vector<float>(4));
  EXPECT_EQ(as_ints(vecdot(m, v)), (std::vector{-5, -8}));
  EXPECT_EQ(as_ints(vecdot(m, m, -2)), (std::vector{17, 29, 45}));
  LANEWISE_EXPECT_ERROR(ValueError, matmul(m, m), "(2, 3) and (2, 3)");
  LANEWISE_EXPECT_ERROR(ValueError, matmul(m, zeros({})), "cannot be multiplied");
  LANEWISE_EXPECT_ERROR(ValueError, vecdot(m, ints({1})), "axis -1");
}

TEST_P(Products, AGraphReplaysAProductOnNewValues) {
  const Tensor a = eval(ones({40, 40}));
  Tensor c;
  const Graph graph = Graph::record(device(), [&] { c = matmul(a, a); });
  a.assign(2);
  graph.launch();
  EXPECT_EQ(c(39, 39).item<float>(), 160);
}

}  // namespace
}  // namespace lanewise::tests
