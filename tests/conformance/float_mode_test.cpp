// Results do not depend on the floating-point mode that the host program has chosen. Each case runs
// in a new process, so that drivers, compilers and threads start under that mode too.
#include <bit>
#include <cfenv>
#include <cstring>

#include "support/devices.hpp"

namespace lanewise::tests {
namespace {

using Words = std::vector<std::uint32_t>;

// By IEEE 754, for rounding to nearest.
constexpr std::uint32_t one = 0x3f800000, seven_tenths = 0x3f333333, tenth = 0x3dcccccd;
constexpr std::uint32_t infinity = 0x7f800000, two_to_minus_140 = 0x200;

Words bits_in(const std::vector<float>& values) {
  Words words;
  for (const float value : values) words.push_back(std::bit_cast<std::uint32_t>(value));
  return words;
}

bool all_are(const std::vector<float>& values, std::uint32_t word) {
  return bits_in(values) == Words(values.size(), word);
}

#define EXPECT_ALL(values, word) EXPECT_TRUE(all_are(values, word))

void check_kernels(bool keeps_subnormals) {
  const int n = default_device().name() == "cpu" ? 1 << 19 : 8;  // Enough for the workers.
  const Kernel multiply_add = [](In<float> x, F32 factor, F32 term, Out<float> y) {
    y[lw::index()] = x[lw::index()] * factor + term;
  };
  const auto run = [&](auto factor, float term) {
    return multiply_add.run<float>(n, std::vector(n, 1.0f), factor, term);
  };
  EXPECT_ALL(run(1.0f, 1e-10f), one);
  EXPECT_ALL(run(1.0f, -1e-10f), one);
  EXPECT_ALL(run(0.7, 0.0f), seven_tenths);
  EXPECT_ALL(run(0.1, 0.0f), tenth);
  EXPECT_ALL(run(3e38f, 3e38f), infinity);
  if (keeps_subnormals) {
    EXPECT_ALL(run(0x1p-140, 0.0f), two_to_minus_140);
  }

  const Kernel folded = [](Out<float> y) {
    const F32 unit = 1.0f;
    y[0] = unit + 1e-10f;
    y[1] = unit - 1e-10f;
    y[2] = unit * 0.7;
    y[3] = unit / 0.0f;
    y[4] = lw::select(lw::isnan(lw::sqrt(-unit)), unit, -unit);
  };
  EXPECT_EQ(bits_in(folded.run<float>({.lanes = 1, .out = {{5}}})),
            (Words{one, one, seven_tenths, infinity, one}));
}

void check_tensors() {
  const int n = default_device().name() == "cpu" ? 384 : 4;  // Enough for OpenBLAS's threads.
  const Tensor a = eval(full({n, n}, 1e-10f, float32));
  a(ellipsis, 0).assign(1.0f);
  EXPECT_ALL(matmul(a, ones({n, n}, float32)).to_vector<float>(), one);
  EXPECT_ALL(full(1, 0.7, float32).to_vector<float>(), seven_tenths);
  EXPECT_EQ(arange(0.0, 0.9, 0.3, float32).size(), 3);  // The quotient is 3 only if it is nearest.
  EXPECT_THROW(arange(0.0, 1.0, 0.0), ValueError);
  EXPECT_EQ(f16(1 + 0x1p-20).bits, 0x3c00);
  EXPECT_EQ(f16(1 - 0x1p-20).bits, 0x3c00);
  EXPECT_EQ(std::bit_cast<std::uint32_t>(static_cast<float>(bf16::from_bits(1))), 0x10000U);
}

class FloatMode : public testing::TestWithParam<std::string> {
 protected:
  void expect_usual_results(void (*choose_mode)()) const {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    constexpr int no_device = 77;
    const auto in_that_mode = [&] {
      choose_mode();
      const std::fenv_t before = controls();
      std::optional<Device> device;
      try {
        device = open_device(GetParam());
      } catch (const DeviceError&) {
        std::exit(no_device);
      }
      const Scope scope = device->use();
      check_kernels(GetParam() != "webgpu");
      check_tensors();
      const std::fenv_t after = controls();
      EXPECT_EQ(std::memcmp(&before, &after, sizeof after), 0) << "the mode was not put back";
      std::exit(HasFailure() ? 1 : 0);
    };
    bool is_missing = false;
    const auto has_passed = [&](int status) {
      is_missing = testing::ExitedWithCode(no_device)(status);
      return is_missing || testing::ExitedWithCode(0)(status);
    };
    EXPECT_EXIT(in_that_mode(), has_passed, "");
    if (is_missing) GTEST_SKIP() << "the device is not available";
  }

 private:
  /// The environment without its record of past operations.
  static std::fenv_t controls() {
    std::fenv_t kept{};
#ifdef __x86_64__
    std::fenv_t whole;
    std::fegetenv(&whole);
    kept.__control_word = whole.__control_word;
    kept.__mxcsr = whole.__mxcsr & ~0x3fU;
#else
    std::feclearexcept(FE_ALL_EXCEPT);
    std::fegetenv(&kept);
#endif
    return kept;
  }
};

INSTANTIATE_TEST_SUITE_P(, FloatMode, testing::Values("reference", "cpu", "cuda", "hip", "webgpu"),
                         [](const auto& each) { return each.param; });

TEST_P(FloatMode, RoundingUp) {
  expect_usual_results([] { std::fesetround(FE_UPWARD); });
}

TEST_P(FloatMode, RoundingTowardZero) {
  expect_usual_results([] { std::fesetround(FE_TOWARDZERO); });
}

TEST_P(FloatMode, Trapping) {
  expect_usual_results(
      [] { feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW); });
}

#ifdef __x86_64__
TEST_P(FloatMode, FlushingSubnormals) {
  constexpr unsigned flush_results = 0x8000, flush_operands = 0x40;
  expect_usual_results(
      [] { __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | flush_results | flush_operands); });
}
#endif

}  // namespace
}  // namespace lanewise::tests
