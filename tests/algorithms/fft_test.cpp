// Fourier transforms, against their definition. tests/python/test_fft.py has the rest.
#include <complex>
#include <numbers>

#include "algorithms/data.hpp"
#include "core/recent.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Fft);

// A length with several stages, and one that needs a convolution.
TEST_P(Fft, FollowsTheDefinitionAndComesBack) {
  for (const int n : {96, 131}) {
    const auto signal =
        tabulate<float>(n, [](int j) { return static_cast<float>(j * j % 17 - 8); });
    const Tensor spectrum = fft::rfft(asarray(signal), {.portable = true});
    const auto terms = spectrum.to_vector<std::complex<float>>();
    ASSERT_EQ(std::ssize(terms), n / 2 + 1);
    for (int k = 0; k <= n / 2; ++k) {
      std::complex<double> expected = 0;
      for (int j = 0; j < n; ++j)
        expected += double{signal[j]} * std::polar(1.0, -2 * std::numbers::pi * j * k / n);
      EXPECT_LT(std::abs(std::complex<double>(terms[k]) - expected), 1e-4) << n << " " << k;
    }
    const auto halved = (fft::irfft(spectrum * 2, {.n = n}) / 4).to_vector<float>();
    for (int j = 0; j < n; ++j) EXPECT_NEAR(halved[j], signal[j] / 2, 1e-5) << n << " " << j;
  }
}

TEST_P(Fft, FindsAPlaneWave) {
  const Tensor phase =
      reshape(arange(0.0F, 24.0F), {24, 1}) * (2.0 / 24) + arange(0.0F, 20.0F) * (3.0 / 20);
  const Tensor wave =
      make_complex(cos(phase * (2 * std::numbers::pi)), sin(phase * (2 * std::numbers::pi)));
  const Tensor size = abs(fft::fft2(wave, {.norm = fft::Norm::forward, .portable = true}));
  EXPECT_NEAR(size(2, 3).item<float>(), 1, 1e-5);
  EXPECT_NEAR(sum(size).item<float>(), 1, 1e-3);
}

// Tables and cuFFT's plans are kept in one of these.
TEST_P(Fft, ItsCachesForgetWhatWasUsedLongestAgo) {
  detail::Recent<int, int> cache(3, 100);
  for (const int key : {1, 2, 3}) cache.add(key, -key, 10);
  EXPECT_EQ(*cache.find(1), -1);
  cache.add(4, -4, 10);
  EXPECT_EQ(cache.find(2), nullptr);
  cache.add(5, -5, 90);
  EXPECT_EQ(cache.find(1), nullptr);
  EXPECT_NE(cache.find(4), nullptr);
  cache.add(6, -6, 1000);
  EXPECT_EQ(cache.find(5), nullptr);
  EXPECT_EQ(*cache.find(6), -6);
}

}  // namespace
}  // namespace lanewise::tests
