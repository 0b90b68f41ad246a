// Derivatives of kernels in C++, and on the devices that check the GPU's passes.
// tests/python/test_kernel_gradients.py has most of the cases.
#include <cmath>
#include <limits>

#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {

struct Spring {
  float rest;
  std::int32_t turns;
};
LANEWISE_STRUCT(Spring, rest, turns);

namespace {

LANEWISE_DEVICE_SUITE(KernelGradients);

using Floats = std::vector<float>;

void expect_near(const Tensor& got, const Floats& expected) {
  const Floats values = got.to_vector<float>();
  ASSERT_EQ(values.size(), expected.size());
  for (std::size_t k = 0; k < values.size(); ++k)
    EXPECT_NEAR(values[k], expected[k], 1e-4 * std::abs(expected[k])) << k;
}

/// Both modes, for a function of one number.
template <class Function>
void expect_slopes(const Function& function, const Floats& points, const Floats& slopes) {
  const Kernel kernel = [&](In<float> x, Out<float> y) { y[index()] = function(x[index()]); };
  const auto apply = [&](const Tensor& x) {
    Tensor y = empty_like(x);
    kernel.launch(x.size(), x, y);
    return y;
  };
  const Tensor x = asarray(points);
  expect_near(jvp(apply, std::tuple(x), std::tuple(ones_like(x))).second, slopes);
  expect_near(std::get<0>(vjp(apply, x).second(ones_like(x))), slopes);
}

TEST_P(KernelGradients, FunctionsThatTakeFloatsApart) {
  const auto fraction = [](const F32& x) {
    I32 exponent = 0;
    return frexp(x, &exponent);
  };
  expect_slopes(fraction, {3, -0.125}, {0.25, 4});
  expect_slopes([](const F32& x) { return ldexp(x, 3); }, {0, 5}, {8, 8});
  expect_slopes([](const F32& x) { return cbrt(x); }, {8, -1}, {1 / 12.0f, 1 / 3.0f});
  expect_slopes([](const F32& x) { return erfc(x); }, {0, 3}, {-1.1283792f, -1.3925305e-4f});
  expect_slopes([](const F32& t) { return lerp(2.0f, 5.0f, t); }, {0, 1}, {3, 3});
}

TEST_P(KernelGradients, InsideAKernel) {
  using Vec2 = Vec<float, 2>;
  const auto energy = function([](const Var<Vec2>& p, const Var<Spring>& spring) {
    F32 total = 0.0f;
    for ([[maybe_unused]] auto k : range(spring.turns))
      total += (length(p) - spring.rest) * (length(p) - spring.rest);
    return total;
  });
  const Kernel kernel = [&](Var<Spring> spring, In<Vec2> p, Out<float> out) {
    const auto [value, slopes] = value_and_grad<0, 1>(energy)(p[0], spring);
    const F32 x = p[0].x;
    out[0] = value;
    out[1] = std::get<0>(slopes).y;
    out[2] = std::get<1>(slopes).rest;
    out[3] = grad([&](const F32& t) { return t * x * stop_gradient(t); })(x);
    out[4] = grad(grad([](auto t) { return t * t * t; }))(x);
  };
  const Tensor out = empty(5);
  kernel.launch(1, Spring{1, 3}, Buffer<Vec2>(device(), std::vector<Vec2>{{3, 4}}), out);
  expect_near(out, {48, 19.2f, -24, 9, 18});
}

TEST_P(KernelGradients, AConvolutionWithMoreWeightsThanTallies) {
  if (!has_exact_floats()) GTEST_SKIP() << "a software adapter compiles it slowly";
  for (const int side : {7, 9}) {
    const Kernel blur = [&](In<float, 2> image, In<float, 2> weights, Out<float, 2> out) {
      const auto [i, j] = index<2>();
      F32 total = 0.0f;
      for (auto a : range(side)) {
        for (auto b : range(side))
          total += weights(a, b) * image(clamp(i + a - 3, 0, 3), clamp(j + b - 3, 0, 69));
      }
      out(i, j) = total;
    };
    const auto loss = [&](const Tensor& image, const Tensor& weights) {
      const Tensor out = empty_like(image);
      blur.launch({4, 70}, image, weights, out);
      return sum(out);
    };
    const auto [image, weights] = grad<0, 1>(loss)(full({4, 70}, 2.0f), ones({side, side}));
    expect_near(weights, Floats(static_cast<std::size_t>(side) * side, 560));
    EXPECT_EQ(sum(image).item<float>(), static_cast<float>(280 * side * side));
    EXPECT_EQ(image(1, 30).item<float>(), static_cast<float>(4 * side));
  }
}

TEST_P(KernelGradients, ARecurrenceAcrossAGroup) {
  const Kernel relax({.group = {64}}, [](I32 rounds, In<float> x, Out<float> y) {
    F32 value = x[index()];
    for ([[maybe_unused]] auto k : range(rounds)) {
      const F32 mean = group_sum(value) / 64.0f;
      if_(mean < 0.0f, [] { break_(); });
      value = group_scan(ScanBy::sum, {value / (1.0f + mean)})[0].total / 64.0f;
    }
    y[index()] = value;
  });
  const auto loss = [&](const Tensor& x) {
    const Tensor y = empty_like(x);
    relax.launch(64, 40, x, y);
    return sum(y);
  };
  expect_near(grad(loss)(full(64, 0.025f)), Floats(64, 0.25));
}

TEST_P(KernelGradients, AProductOfTiles) {
  for (const DType type : {float32, float16}) {
    const Kernel multiply = [type](In<float, 2> a, In<float, 2> b, Out<float, 2> c) {
      const auto [i, j] = group_index<2>();
      AnyTile total(float32, {16, 16});
      for (auto k : range((a.shape(1) + 15) / 16))
        total =
            mma(cast(a.tile({i, k}, {16, 16}), type), cast(b.tile({k, j}, {16, 16}), type), total);
      c.store({i, j}, total);
    };
    const auto loss = [&](const Tensor& a, const Tensor& b) {
      const Tensor c = empty({19, 17});
      multiply.launch(Groups{2, 2}, a, b, c);
      return sum(c * c);
    };
    const Tensor a = full({19, 20}, 0.5f), b = full({20, 17}, 0.25f);
    const auto [by_a, by_b] = grad<0, 1>(loss)(a, b);
    expect_near(by_a, Floats(380, 5 * 0.25f * 17));
    expect_near(by_b, Floats(340, 5 * 0.5f * 19));
    expect_near(jvp(loss, std::tuple(a, b), std::tuple(a, b)).second, {4 * 2.5f * 2.5f * 19 * 17});
  }
}

TEST_P(KernelGradients, ALogarithmOfASumOverTiles) {
  const Kernel gather = [](In<float, 2> x, Out<float, 2> y) {
    const float lowest = -std::numeric_limits<float>::infinity();
    auto top = Tile<float>::full({4, 1}, lowest);
    Tile<float> total({4, 1});
    for (auto k : range((x.shape(1) + 7) / 8)) {
      const Tile<float> part = x.tile({0, k}, {4, 8}, lowest);
      const Tile<float> higher = max(top, max(part, {.axis = 1, .keepdims = true}));
      total = total * exp(top - higher) + sum(exp(part - higher), {.axis = 1, .keepdims = true});
      top = higher;
    }
    y.store({0, 0}, top + log(total));
  };
  const auto loss = [&](const Tensor& x) {
    const Tensor y = empty({3, 1});
    gather.launch(Groups{1}, x, y);
    return sum(y);
  };
  Floats logs, shares;
  for (int k = 0; k < 3 * 19; ++k) {
    logs.push_back(std::log(static_cast<float>(k % 19 + 1)));
    shares.push_back(static_cast<float>(k % 19 + 1) / 190);
  }
  expect_near(grad(loss)(reshape(asarray(logs), {3, 19})), shares);
}

}  // namespace
}  // namespace lanewise::tests
