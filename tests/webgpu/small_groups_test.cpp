// The library's own kernels, at sizes for which they would like more lanes in a group than the
// least of adapters allow. CMake runs these with `large_groups` disabled too.
#include <algorithm>
#include <cmath>

#include "webgpu/on_webgpu.hpp"

namespace {

using lw::tests::tabulate;

LANEWISE_WEBGPU_SUITE(Groups);

std::vector<int> scattered(int count) {
  return tabulate<int>(count, [](int k) { return k * 7919 % 1009; });
}

TEST_P(Groups, ReduceAndScan) {
  constexpr int rows = 100, columns = 300;
  const std::vector<int> values = scattered(rows * columns);
  std::vector<int> running(values.size()), down = values;
  std::partial_sum(values.begin(), values.end(), running.begin());
  for (std::size_t k = columns; k < down.size(); ++k) down[k] += down[k - columns];
  const lw::Tensor flat = lw::asarray(values), table = lw::reshape(flat, {rows, columns});
  EXPECT_EQ(lw::sum(flat, {.dtype = lw::int32}).item<int>(), running.back());
  EXPECT_EQ(lw::sum(table, {.axis = 0, .dtype = lw::int32}).to_vector<int>(),
            std::vector(down.end() - columns, down.end()));
  EXPECT_EQ(lw::cumulative_sum(flat, {.dtype = lw::int32}).to_vector<int>(), running);
  EXPECT_EQ(lw::cumulative_sum(table, {.axis = 0, .dtype = lw::int32}).to_vector<int>(), down);
  for (const float share : lw::softmax(lw::zeros({rows, 64}, lw::float32), 1).to_vector<float>())
    ASSERT_NEAR(share, 1.0 / 64, 1e-8);
}

TEST_P(Groups, SortAndCount) {
  LANEWISE_NEEDS(lw::int64);
  std::vector<int> values = scattered(5000);
  const lw::Tensor given = lw::asarray(values);
  std::vector<std::int64_t> counts(1009);
  for (const int value : values) ++counts[value];
  std::ranges::sort(values);
  EXPECT_EQ(lw::sort(given).to_vector<int>(), values);
  EXPECT_EQ(lw::bincount(given).to_vector<std::int64_t>(), counts);
}

TEST_P(Groups, MultiplyAndTranspose) {
  constexpr int side = 1500;  // Enough for the large tiles.
  const lw::Tensor row = lw::reshape(lw::asarray(counting(side)), {1, side});
  const lw::Tensor product =
      lw::matmul(lw::broadcast_to(row.T(), {side, 2}), lw::ones({2, side}, lw::int32));
  const std::vector<int> turned = lw::eval(product.T() + 1).to_vector<int>();
  EXPECT_TRUE(turned == tabulate<int>(side * side, [](int k) { return 2 * (k % side) + 1; }));
}

TEST_P(Groups, AdvanceAStencilOnThreeAxes) {
  const lw::Grid u(
      {.shape = {6, 40, 70}, .halo = 1, .dtype = lw::int32, .boundary = lw::Boundary::periodic()});
  u.interior()(3, 3, 3).assign(1);
  const lw::Stencil spread = [](lw::Near<int> v) {
    return v(-1, 0, 0) + v(0, -1, 0) + v(0, 0, -1);
  };
  spread.advance(3, u);
  EXPECT_EQ(u.interior()(4, 4, 4).item<int>(), 6);  // The orders of three steps.
  EXPECT_EQ(lw::sum(u.interior(), {.dtype = lw::int32}).item<int>(), 27);
}

}  // namespace
