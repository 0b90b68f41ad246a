// Derivatives in C++. tests/python/test_gradient_rules.py checks each function's rule.
#include <map>

#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Gradients);

using Floats = std::vector<float>;

Tensor numbers() { return asarray(Floats{0.5, -1, 2}); }
Floats values(const Tensor& x) { return x.to_vector<float>(); }
Tensor cubes(const Tensor& x) { return sum(x * x * x); }

TEST_P(Gradients, PositionsTreesAndPairs) {
  using Model = std::map<std::string, std::vector<Tensor>>;
  const auto loss = [](int shift, const Model& model, const Tensor& x) {
    return std::pair(sum(model.at("weights")[1] * x * x) + shift, std::string("note"));
  };
  const Model model{{"weights", {ones(2), full(3, 3.0f)}}};
  const auto [result, slopes] = value_and_grad<2, 1>(loss)(4, model, numbers());
  EXPECT_EQ(result.first.item<float>(), 19.75f);
  EXPECT_EQ(result.second, "note");
  EXPECT_EQ(values(std::get<0>(slopes)), (Floats{3, -6, 12}));
  EXPECT_EQ(values(std::get<1>(slopes).at("weights")[0]), (Floats{0, 0}));
  EXPECT_EQ(values(std::get<1>(slopes).at("weights")[1]), (Floats{0.25, 1, 4}));
  EXPECT_EQ(grad<2>(loss)(4, model, numbers()).second, "note");
}

TEST_P(Gradients, BothModesNest) {
  const Tensor x = numbers(), direction = asarray(Floats{1, 0, 2});
  const auto [slope, pullback] = vjp(grad(cubes), x);
  EXPECT_EQ(values(slope), (Floats{0.75, 3, 12}));
  EXPECT_EQ(values(std::get<0>(pullback(direction))), (Floats{3, 0, 24}));
  EXPECT_EQ(values(jvp(grad(checkpoint(cubes)), std::tuple(x), std::tuple(direction)).second),
            (Floats{3, 0, 24}));
  check_gradient([](const Tensor& a, float power) { return pow(abs(a), power); }, x, 1.5f);
}

TEST_P(Gradients, FollowMemoryThroughBuffers) {
  const auto function = [&](const Buffer<float>& x) {
    const Buffer<float> copy(device(), 3);
    copy.write(x);
    copy.slice(0, 1).write(Floats{7});
    return cubes(asarray(copy));
  };
  EXPECT_EQ(grad(function)(numbers().buffer<float>()).read(), (Floats{0, 3, 12}));
}

TEST_P(Gradients, ARuleOfOnesOwnReplacesTheDerivative) {
  const auto rounded = custom_vjp(
      [](const Tensor& x, float /*limit*/) { return round(x); },
      [](const Tensor& x, float limit) { return std::pair(round(x), std::tuple(x, limit)); },
      [](const std::tuple<Tensor, float>& saved, const Tensor& change) {
        return std::tuple(where(std::get<0>(saved) < std::get<1>(saved), change, 0));
      });
  const auto total = [&](const Tensor& x) { return sum(rounded(x, 1.0f) * 5); };
  EXPECT_EQ(values(grad(total)(numbers())), (Floats{5, 5, 0}));
  LANEWISE_EXPECT_ERROR(ValueError, check_gradient(total, numbers() + 0.2), "finite differences");
}

TEST_P(Gradients, TheHostReadsOnlyWhatHasNoDerivative) {
  const auto reading = [](auto read) {
    return values(grad([&](const Tensor& x) { return sum(x) * read(sum(x)); })(numbers()));
  };
  EXPECT_EQ(reading([](const Tensor& t) { return stop_gradient(t).item<float>(); }),
            Floats(3, 1.5));
  EXPECT_EQ(reading([](const Tensor& t) { return t.item<int>(); }), Floats(3, 1));
  EXPECT_EQ(reading([](const Tensor& t) { return to_string(t).size(); }), Floats(3, 3));
  LANEWISE_EXPECT_ERROR(NotDifferentiable, reading([](const Tensor& t) { return t.item<float>(); }),
                        "stop_gradient");
  LANEWISE_EXPECT_ERROR(NotDifferentiable, reading([&](const Tensor& t) {
                          const PinnedBuffer<float> host(device(), 1);
                          t.buffer<float>().read_into(host);
                          return host.span()[0];
                        }),
                        "stop_gradient");
}

}  // namespace
}  // namespace lanewise::tests
