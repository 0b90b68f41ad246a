// Usage: bench_algorithms DEVICE. Times products, scans, sorts and counts, and checks each result
// on the host.
#include <cmath>
#include <numeric>

#include "measure.hpp"

namespace lanewise::bench {
namespace {

class Suite {
 public:
  explicit Suite(const Device& device) : device_(device), subject_(backend_of(device)) {}

  void run() {
    const bool is_gpu = device_.info().is_gpu;
    const int side = is_gpu ? 4096 : 2048;
    const std::int64_t many = is_gpu ? 1 << 28 : 1 << 24;
    const std::int64_t keys = is_gpu ? 1 << 26 : 1 << 24;
    if (subject_ != "webgpu") product("matmul", {1, side, side, side}, float32, false);
    if (subject_ == "cuda") product("matmul, f16", {1, 8192, 8192, 8192}, float16, false);
    product("portable matmul", {1, side, side, side}, float32, true);
    product("portable matmul, odd", {1, side - 1, side + 1, side - 3}, float32, true);
    product("matrix x vector", {1, is_gpu ? 16384 : 4096, is_gpu ? 16384 : 4096, 1}, float32,
            false);
    product("8 x 8 products", {10000, 8, 8, 8}, float32, false);
    for (const int part : {1, 10}) {
      const std::string suffix = part == 1 ? "" : ", a tenth";
      scan("cumulative sum" + suffix, many / part);
      order("sort" + suffix, keys / part);
      count("histogram" + suffix, many / part);
    }
    const Tensor bytes = random::Generator(1).integers(0, 256, many, uint8);
    std::vector<std::int64_t> expected(256);
    for (const std::uint8_t byte : bytes.to_vector<std::uint8_t>()) ++expected[byte];
    require(bincount(bytes).to_vector<std::int64_t>() == expected, "bincount");
    time("bincount", [&] { return bincount(bytes, {.minlength = 256}); });
  }

 private:
  Tensor random(unsigned seed, const Shape& shape) const {
    return asarray(random_floats(device_, shape.size(), seed), shape);
  }

  void time(const std::string& workload, const std::function<Tensor()>& make, int calls = 5) const {
    compare(device_, workload, device_.info().is_gpu ? calls : 1,
            {{subject_, [&] { eval(make()); }}});
  }

  /// `sizes` are the batch, m, k and n.
  void product(const std::string& workload, const Shape& sizes, DType type, bool portable) const {
    const std::int64_t m = sizes[1], k = sizes[2], n = sizes[3];
    const Tensor a = eval(astype(random(1, {sizes[0], m, k}), type));
    const Tensor b = eval(astype(random(2, {sizes[0], k, n}), type));
    const Tensor c = reshape(matmul(a, b, {.portable = portable}), -1);
    for (int sample = 0; sample <= 20; ++sample) {
      const std::int64_t at = (c.size() - 1) * sample / 20;
      double expected = 0;
      for (std::int64_t p = 0; p < k; ++p)
        expected += double{random_float(at / n * k + p, 1)} *
                    random_float((at / n / m * k + p) * n + at % n, 2);
      require(std::abs(c(at).item<double>() / expected - 1) < (type == float16 ? 2e-3 : 1e-5),
              workload);
    }
    time(workload, [&] { return matmul(a, b, {.portable = portable}); }, k < 100 ? 200 : 5);
  }

  void scan(const std::string& workload, std::int64_t n) const {
    const Tensor x = random(1, n);
    const Tensor totals = cumulative_sum(x);
    double expected = 0;
    for (std::int64_t k = 0; k < n; ++k) {
      expected += random_float(k, 1);
      if (k % 1000003 == 7 || k == n - 1)
        require(std::abs(totals(k).item<double>() / expected - 1) < 1e-5, workload);
    }
    time(workload, [&] { return cumulative_sum(x); });
  }

  void order(const std::string& workload, std::int64_t n) const {
    const Tensor x = random(1, n);
    const std::vector<float> sorted = sort(x).to_vector<float>();
    // These are multiples of 2^-24, so the sums are exact.
    double expected = 0;
    for (std::int64_t k = 0; k < n; ++k) expected += random_float(k, 1);
    require(std::ranges::is_sorted(sorted) &&
                std::accumulate(sorted.begin(), sorted.end(), 0.0) == expected,
            workload);
    time(workload, [&] { return sort(x); });
  }

  void count(const std::string& workload, std::int64_t n) const {
    const Tensor x = random(1, n);
    const HistogramOptions options{.bins = 256, .range = {{0, 1}}};
    std::vector<std::int64_t> expected(256);
    for (std::int64_t k = 0; k < n; ++k) ++expected[static_cast<int>(random_float(k, 1) * 256)];
    require(histogram(x, options).counts.to_vector<std::int64_t>() == expected, workload);
    time(workload, [&] { return histogram(x, options).counts; });
  }

  Device device_;
  std::string subject_;
};

}  // namespace
}  // namespace lanewise::bench

int main(int argc, char** argv) try {
  const lanewise::Device device(argc > 1 ? argv[1] : "cpu");
  const lanewise::Scope scope = device.use();
  lanewise::bench::Suite(device).run();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
