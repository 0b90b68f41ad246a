// Tiles. On the lowered devices this also checks the layouts of each maker's matrix units, and the
// barriers and waits around them. tests/python/test_tiles.py has more programs.
#include <cmath>
#include <map>

#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Tiles);

struct Sides {
  int rows, columns, depth;
};

Kernel product_kernel(DType factor, Sides tile, bool tf32) {
  const DType sums = factor == int8 ? int32 : float32;
  return Kernel({}, {Parameter::in(factor, 2), Parameter::in(factor, 2), Parameter::out(sums, 2)},
                [=](KernelArguments given) {
                  const AnyArray a = given.array(0), b = given.array(1), c = given.array(2);
                  auto [i, j] = group_index<2>();
                  AnyTile total(sums, {tile.rows, tile.columns});
                  for (const Value& k : range((a.shape(1) + (tile.depth - 1)) / tile.depth)) {
                    total = mma(a.tile({i, k}, {tile.rows, tile.depth}),
                                b.tile({k, j}, {tile.depth, tile.columns}), total, {.tf32 = tf32});
                  }
                  c.store({i, j}, total);
                });
}

int element(int row, int column) { return (row * 7 + column * column + row * column) % 7 - 3; }

Tensor matrix(int rows, int columns, DType type, bool by_columns) {
  const auto at = [&](int k) {
    return by_columns ? element(k % rows, k / rows) : element(k / columns, k % columns);
  };
  const Tensor flat = astype(asarray(tabulate<int>(std::int64_t{rows} * columns, at)), type);
  return by_columns ? matrix_transpose(reshape(flat, {columns, rows}))
                    : reshape(flat, {rows, columns});
}

void expect_product(const Kernel& kernel, DType factor, Sides tile, Sides size, bool by_columns) {
  const Tensor c = empty({size.rows, size.columns}, factor == int8 ? int32 : float32);
  kernel.launch(Groups{(size.rows - 1) / tile.rows + 1, (size.columns - 1) / tile.columns + 1},
                matrix(size.rows, size.depth, factor, by_columns),
                matrix(size.depth, size.columns, factor, by_columns), c);
  EXPECT_EQ(astype(c, int32).to_vector<int>(),
            tabulate<int>(c.size(),
                          [&](int at) {
                            int sum = 0;
                            for (int k = 0; k < size.depth; ++k)
                              sum += element(at / size.columns, k) * element(k, at % size.columns);
                            return sum;
                          }))
      << to_string(factor) << " " << size.rows << " " << by_columns;
}

void expect_products_of_every_type() {
  constexpr Sides tile{64, 32, 32};
  for (const DType factor : {float16, bfloat16, int8, float32}) {
    const Kernel kernel = product_kernel(factor, tile, true);
    expect_product(kernel, factor, tile, {80, 48, 144}, factor == bfloat16);
    if (factor == float16) expect_product(kernel, factor, tile, {67, 35, 41}, true);
  }
}

void expect_attention() {
  constexpr int length = 72, width = 16;
  const Kernel attend = [](In<f16, 3> qkv, Out<float, 2> out) {
    const I32 i = group_index();
    const Tile<f16> queries = qkv.tile({0, i, 0}, {64, width});
    auto peak = Tile<float>::full({64, 1}, -INFINITY);
    Tile<float> weight = expand_dims(Tile<float>({64}), 1), total({64, width});
    for (const I32& j : range(3)) {
      const auto is_seen = j * 32 + tile_arange(32) <= expand_dims(i * 64 + tile_arange(64), 1);
      const Tile<float> scores =
          where(is_seen, mma(queries, qkv.tile({1, j, 0}, {32, width}).T()) / 16, -INFINITY);
      const Tile<float> higher = max(peak, max(scores, {.axis = 1, .keepdims = true}));
      const Tile<float> p = exp(scores - higher), fade = exp(peak - higher);
      weight = weight * fade + sum(p, {.axis = -1, .keepdims = true});
      total = mma(cast<f16>(p), qkv.tile({2, j, 0}, {32, width}), total * fade);
      peak = higher;
    }
    out.store({i, 0}, total / weight);
  };
  const Tensor out = empty({length, width}, float32);
  attend.launch(Groups{2}, reshape(matrix(3 * length, width, float16, false), {3, length, width}),
                out);
  const std::vector<float> got = out.to_vector<float>();
  for (int at = 0; at < length * width; ++at) {
    double weight = 0, total = 0;
    for (int key = 0; key <= at / width; ++key) {
      int score = 0;
      for (int k = 0; k < width; ++k) score += element(at / width, k) * element(length + key, k);
      weight += std::exp(score / 16.0);
      total += std::exp(score / 16.0) * element(2 * length + key, at % width);
    }
    ASSERT_NEAR(got[at], total / weight, 3e-3) << at;
  }
}

TEST_P(Tiles, ProductsOfEveryTypeAreRight) { expect_products_of_every_type(); }

TEST_P(Tiles, AProductFeedsAnother) { expect_attention(); }

TEST_P(Tiles, EarlierNvidiaGpusGiveTheSame) {
  if (GetParam() != "lowered") GTEST_SKIP() << "it lowers for sm_80, once";
  const Scope scope = open_device("lowered_sm80").use();
  expect_products_of_every_type();
  expect_attention();
}

TEST_P(Tiles, ProductsReachTheMatrixUnits) {
  const std::map<std::string, std::vector<std::string>> expected = {
      {"lowered", {"wgmma.mma_async", "cp.async.bulk.tensor", "wait_group.sync.aligned 1"}},
      {"lowered_gfx90a", {"mfma_f32_16x16x16f16"}},
      {"lowered_gfx1100", {"wmma_f32_16x16x16_f16"}}};
  if (!expected.contains(GetParam()))
    GTEST_SKIP() << "its code depends on the hardware, or has none";
  const Kernel kernel = product_kernel(float16, {64, 32, 32}, false);
  expect_product(kernel, float16, {64, 32, 32}, {8, 8, 8}, false);
  for (const std::string& word : expected.at(GetParam()))
    EXPECT_NE(kernel.source(device()).find(word), std::string::npos) << word;
}

TEST_P(Tiles, ASumFoldsItsAxisInHalf) {
  const Kernel sums = [](In<float, 2> x, Out<float> across, Out<float> down) {
    const Tile<float> tile = x.tile({0, 0}, {4, 512});
    across.store(0, sum(tile, {.axis = 1}));
    down.store(0, sum(tile, {.axis = 0}));
  };
  auto x = tabulate<float>(2048, [](int k) { return std::exp(std::sin(k) * 9); });
  const Buffer<float> across(device(), 4), down(device(), 512);
  sums.launch(1, buffer(x).reshape({4, 512}), across, down);
  EXPECT_EQ(down.read(), tabulate<float>(512, [&](int k) {
              return (x[k] + x[k + 1024]) + (x[k + 512] + x[k + 1536]);
            }));
  for (int half = 256; half > 0; half /= 2) {
    for (int k = 0; k < 2048; ++k) x[k] += k % 512 < half ? x[k + half] : 0;
  }
  EXPECT_EQ(across.read(), (std::vector{x[0], x[512], x[1024], x[1536]}));
}

TEST_P(Tiles, AFunctionGivesEachElementWhatItGivesALane) {
  const auto function = [](const auto& x) {
    return cbrt(x) + erfc(x) + exp10(x) + rsqrt(abs(x)) + fmod(x, 0.3f) + sin(x * 1e6f) +
           lerp(x, 2.0f, x) + fmin(x, 0.5f) + pow(abs(x), x) + fast::divide(x, 2.0f);
  };
  const Kernel by_lanes = [&](In<float> x, Out<float> y) {
    y[lw::index()] = function(x[lw::index()]);
  };
  const Kernel by_tiles = [&](In<float> x, Out<float> y) { y.store(0, function(x.tile(0, 64))); };
  const auto x = tabulate<float>(64, [](int k) { return std::sin(k + 1) * 2; });
  const Buffer<float> y(device(), 64);
  by_tiles.launch(1, buffer(x), y);
  EXPECT_EQ(y.read(), by_lanes.run<float>(64, x));
}

TEST_P(Tiles, AnElementCannotSteerTheGroup) {
  const auto gather = [](In<float> x, Out<float> y) {
    y.store(0, map([&](const I32& k) { return F32(x[k]); }, tile_arange(8)));
  };
  LANEWISE_EXPECT_ERROR(CompileError, Kernel(gather), "an element of a tile decides");
}

TEST_P(Tiles, AGroupSeesItsOwnWritesAndActsOnce) {
  const Kernel turn = [](InOut<int, 2> x, InOut<int> count) {
    x.store({0, 0}, x.tile({0, 0}, {32, 32}, -1).T() + atomic_add(count[0], 1));
    x(0, 1) += x(30, 2);
    count[1] = max(x.tile({0, 0}, {32, 32}));
  };
  const Buffer<int> x = buffer(iota<int>(31 * 32)).reshape({31, 32}),
                    count = buffer(std::vector{5, 0});
  turn.launch(1, x, count);
  auto expected =
      tabulate<int>(31 * 32, [](int k) { return k % 32 < 31 ? k % 32 * 32 + k / 32 + 5 : 4; });
  expected[1] += expected[30 * 32 + 2];
  EXPECT_EQ(x.read(), expected);
  EXPECT_EQ(count.read(), (std::vector{6, 30 * 32 + 30 + 5}));
}

TEST_P(Tiles, OneThatIsWhollyOutsideIsAFault) {
  const Kernel copy = [](In<float> x, Out<float> y) {
    y.store(group_index(), x.tile(group_index(), 8, 3.0f));
  };
  const Buffer<float> y(device(), 24);
  LANEWISE_EXPECT_ERROR(
      KernelFault,
      (copy.launch(Groups{3}, buffer(std::vector(9, 1.0f)), y), device().synchronize()),
      "tiles_test.cpp", "the tile (2), of shape (8), is wholly outside", "group (2)");
  EXPECT_EQ(y.read(), tabulate<float>(24, [](int k) { return k < 9 ? 1 : 3; }));
}

TEST_P(Tiles, OneThatIsTooLargeIsRefusedWithSizesThatFit) {
  if (GetParam() == "reference" || GetParam() == "cpu" || GetParam() == "lowered_aarch64" ||
      GetParam() == "lowered_avx512")
    GTEST_SKIP() << "a processor holds any tile";
  const int line = __LINE__ + 2;
  const Kernel large = [](InOut<float, 2> x) {
    const Tile<float> tile = x.tile({0, 0}, {512, 256});
    x.store({0, 0}, tile + 1);
  };
  LANEWISE_EXPECT_ERROR(Unsupported, large.launch(1, Buffer<float>(device(), {4, 4})),
                        "tiles_test.cpp:" + std::to_string(line), "512 by 256", "use 256 by 256");
}

TEST_P(Tiles, ShapesThatDoNotMatchAreRefusedAtTheirLine) {
  const auto at = [](int line) { return "tiles_test.cpp:" + std::to_string(line); };
  const auto add = [](In<float, 2> x) {
    const Tile<float> wide = x.tile({0, 0}, {8, 16}), narrow = x.tile({0, 0}, {8, 4});
    return void(wide + narrow);
  };
  LANEWISE_EXPECT_ERROR(CompileError, Kernel(add), at(__LINE__ - 2), "(8, 16) and (8, 4)");
  const auto multiply = [] { (void)mma(Tile<float>({8, 16}), Tile<float>({4, 2})); };
  LANEWISE_EXPECT_ERROR(CompileError, Kernel(multiply), at(__LINE__ - 1), "(8, 16) and (16, 2)");
  const auto odd = [] { const Tile<int> tile({100, 8}); };
  LANEWISE_EXPECT_ERROR(CompileError, Kernel(odd), at(__LINE__ - 1), "use (128, 8)");
  const auto grow = [] {
    Tile<int> tile({8, 1});
    tile += tile_arange(4);
  };
  LANEWISE_EXPECT_ERROR(CompileError, Kernel(grow), "(8, 1) is assigned one of shape (8, 4)");
  const auto any_tile = [] { tile_arange(4); };
  LANEWISE_EXPECT_ERROR(CompileError, Kernel({.group = {32}}, any_tile), "states a group size");
}

}  // namespace
}  // namespace lanewise::tests
