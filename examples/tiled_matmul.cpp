// A product of float16 matrices with tiles. On a GPU it runs on the tensor cores.
#include <cmath>
#include <cstdio>
#include <lanewise/lanewise.hpp>
#include <random>

namespace lw = lanewise;

int main() try {
  const lw::Kernel matmul = [](lw::In<lw::f16, 2> a, lw::In<lw::f16, 2> b, lw::Out<lw::f16, 2> c) {
    auto [i, j] = lw::group_index<2>();
    lw::Tile<float> total({128, 256});
    for (auto k : lw::range((a.shape(1) + 63) / 64))
      total = lw::mma(a.tile({i, k}, {128, 64}), b.tile({k, j}, {64, 256}), total);
    c.store({i, j}, lw::cast<lw::f16>(total));
  };

  // The sizes need not be multiples of the tiles'.
  constexpr std::size_t m = 300, n = 520, depth = 200;
  std::mt19937 engine(1);
  const auto random_matrix = [&](std::size_t size) {
    std::vector<lw::f16> values(size);
    for (lw::f16& value : values)
      value = lw::f16(std::uniform_real_distribution(-1.0f, 1.0f)(engine));
    return values;
  };
  const std::vector<lw::f16> a = random_matrix(m * depth), b = random_matrix(depth * n);

  const lw::Device device = lw::default_device();
  const lw::Buffer<lw::f16> c(device, {m, n});
  matmul.launch(lw::Groups{(m + 127) / 128, (n + 255) / 256},
                lw::Buffer<lw::f16>(device, a).reshape({m, depth}),
                lw::Buffer<lw::f16>(device, b).reshape({depth, n}), c);

  const std::vector<lw::f16> got = c.read();
  int wrong = 0;
  for (std::size_t at = 0; at < m * n; ++at) {
    double sum = 0;
    for (std::size_t k = 0; k < depth; ++k)
      sum += static_cast<float>(a[at / n * depth + k]) * static_cast<float>(b[k * n + at % n]);
    wrong += std::abs(static_cast<float>(got[at]) - sum) <= 1e-3 * (1 + std::abs(sum)) ? 0 : 1;
  }
  std::printf("%zu x %zu on %s: %d elements are wrong\n", m, n, device.name().c_str(), wrong);
  return wrong == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
