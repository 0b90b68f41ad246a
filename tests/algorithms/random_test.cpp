// Random numbers: Philox's published answers, and the distributions built on it.
#include <cmath>
#include <numbers>

#include "algorithms/data.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Random);

// The known answers for philox4x32-10 that are published with Random123.
TEST_P(Random, PhiloxGivesItsPublishedAnswers) {
  const Kernel kernel = [](In<unsigned, 2> given, Out<Vec<unsigned, 4>> out) {
    auto i = lw::index();
    out[i] = random::philox({given(i, 0), given(i, 1), given(i, 2), given(i, 3)},
                            {given(i, 4), given(i, 5)});
  };
  std::vector<unsigned> given(6, 0);
  given.insert(given.end(), 6, ~0U);
  given.insert(given.end(),
               {0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344, 0xa4093822, 0x299f31d0});
  const auto got = kernel.run<Vec<unsigned, 4>>(3, asarray(given, {3, 6}));
  EXPECT_EQ(tabulate<unsigned>(12, [&](int k) { return got[k / 4][k % 4]; }),
            (std::vector<unsigned>{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8, 0x408f276d,
                                   0x41c83b0e, 0xa20bc7c6, 0x6d5451fd, 0xd16cfe09, 0x94fdcceb,
                                   0x5001e420, 0x24126ea1}));
}

// Users keep seeds, so these must never change. They follow from the first published answer.
TEST_P(Random, TheFirstNumbersOfSeedZeroAreFixed) {
  EXPECT_EQ(random::Generator(0).uniform({}).item<float>(), 0x6627e8 * 0x1p-24f);
  EXPECT_EQ(random::Generator(0).uniform({}, float16).item<float>(), 0x331 * 0x1p-11f);
  EXPECT_EQ(random::Generator(0).integers(-500, 500, {}).item<int>(), -101);
  EXPECT_NEAR(random::Generator(0).normal({}).item<double>(),
              std::sqrt(-2 * std::log(0x6627e8d5 * 0x1p-32)) *
                  std::cos(2 * std::numbers::pi * 0xbc57ac4c * 0x1p-32),
              1e-6);
  if (!has(float64) || !has(uint64)) return;
  EXPECT_EQ(random::Generator(0).uniform({}, float64).item<double>(),
            static_cast<double>(0x6627e8d5e169c58d >> 11) * 0x1p-53);
  EXPECT_EQ(
      random::Generator(0).integers(0, std::uint64_t{1} << 63, {}, uint64).item<std::uint64_t>(),
      0x6627e8d5e169c58dU >> 1);
}

TEST_P(Random, KernelsAndTensorsGiveTheSameNumbersAsTheReference) {
  constexpr std::uint64_t seed = 0x123456789abcdef;
  const Kernel kernel = [&](Out<float> flat, Out<float> bell, Out<int> dice) {
    auto i = lw::index();
    flat[i] = random::uniform(seed, i);
    bell[i] = random::normal(seed, i, 1);
    dice[i] = random::integers(1, 7, seed, i, 2);
  };
  const auto [flat, bell, dice] = kernel.run<float, float, int>(600);
  for (const Device& where : {device(), Device("reference")}) {
    random::Generator generator(seed);
    EXPECT_EQ(generator.uniform({20, 30}, float32, where).to_vector<float>(), flat);
    const std::vector<float> normal = generator.normal(600, float32, where).to_vector<float>();
    for (int k = 0; k < 600; ++k) ASSERT_NEAR(normal[k], bell[k], has_exact_floats() ? 0 : 2e-6);
    EXPECT_EQ(generator.integers(1, 7, 600, int32, where).to_vector<int>(), dice);
  }
}

TEST_P(Random, EachDistributionHasItsMomentsAndItsRange) {
  constexpr int n = 20000;
  const double error = 4 / std::sqrt(n);  // Four standard errors, for a deviation of 1.
  random::Generator generator(7);
  const Tensor flat = generator.uniform(n);
  EXPECT_NEAR(mean(flat).item<double>(), 0.5, error * 0.29);
  EXPECT_LT(max(generator.uniform(n, bfloat16)).item<double>(), 1);
  const Tensor bell = generator.normal(n);
  EXPECT_NEAR(mean(bell).item<double>(), 0, error);
  EXPECT_NEAR(mean(square(bell)).item<double>(), 1, error * 1.42);
  EXPECT_NEAR(mean(square(square(bell))).item<double>(), 3, error * 9.8);
  EXPECT_NEAR(mean(bell * (flat - 0.5)).item<double>(), 0, error * 0.29);
  const Tensor bytes = generator.integers(-128, 128, n, int8);
  EXPECT_EQ(unique_values(bytes).size(), 256);
  EXPECT_LT(min(generator.integers(-(1L << 31), 1L << 31, n)).item<int>(), -2100000000);
}

TEST_P(Random, AnEmptyRangeOrAWrongTypeIsRefused) {
  random::Generator generator(1);
  LANEWISE_EXPECT_ERROR(ValueError, generator.integers(3, 3, 1), "from 3 up to 3");
  LANEWISE_EXPECT_ERROR(ValueError, generator.integers(0, 257, 1, uint8), "uint8", "257");
  LANEWISE_EXPECT_ERROR(TypeError, generator.normal(1, int32), "int32");
  const Kernel kernel = [](I32 high, Out<int> out) { out[0] = random::integers(0, high, 1, 0); };
  LANEWISE_EXPECT_ERROR(KernelFault, kernel.run<int>(1, 0), "low < high");
  const Kernel narrow = [](I32 high, Out<int> out) {
    out[0] = random::integers<std::uint8_t>(0, high, 0, 0);
  };
  EXPECT_EQ(narrow.run<int>(1, 256), std::vector{0x66});
  LANEWISE_EXPECT_ERROR(KernelFault, narrow.run<int>(1, 300), "holds");
  LANEWISE_EXPECT_ERROR(ValueError, Graph::record(device(), [&] { generator.uniform(2); }),
                        "same numbers");
}

TEST_P(Random, CopiesOfASequenceAndItsFunctionsShareOneCount) {
  const auto by_value = lw::function([](random::Sequence own) { return own.uniform(); });
  const auto by_reference = lw::function([&](random::Sequence& own) {
    own.normal();
    return by_value(own);
  });
  using Four = Vec<float, 4>;
  const Kernel kernel = [&](Out<Four> counted, Out<Four> by_hand) {
    auto i = lw::index();
    random::Sequence first(7, i), second(8, i);
    const random::Sequence copy = first;
    for ([[maybe_unused]] auto k : range(i)) copy.integers(0, 9);
    if_(i > 1 && by_value(first) < 2, [&] { second.uniform(); });
    counted[i] = Vec{by_value(first), by_reference(first), by_reference(second), copy.uniform()};
    const I32 extra = cast<int>(i > 1), used = i + extra;
    by_hand[i] = Vec{random::uniform(7, i, used), random::uniform(7, i, used + 2),
                     random::uniform(8, i, extra + 1), random::uniform(7, i, used + 3)};
  };
  const auto [counted, by_hand] = kernel.run<Four, Four>(5);
  for (int i = 0; i < 5; ++i) EXPECT_TRUE(counted[i] == by_hand[i]) << i;
}

}  // namespace
}  // namespace lanewise::tests
