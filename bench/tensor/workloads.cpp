// Usage: bench_tensor DEVICE SIDE VARIANT... Times tensor expressions on square matrices, and
// checks samples of each result against a host loop. A variant is "f32", "odd" or "f16".
#include <cmath>

#include "measure.hpp"

namespace lanewise::bench {
namespace {

class Suite {
 public:
  Suite(const Device& device, std::int64_t side, const std::string& variant)
      : device_(device),
        suffix_(variant == "f32" ? "" : ", " + variant),
        type_(variant == "f16" ? float16 : float32),
        rows_(variant == "odd" ? side - 1 : side),
        columns_(variant == "odd" ? side + 1 : side),
        n_(rows_ * columns_) {}

  void run() {
    const Tensor a = random(1, {rows_, columns_});
    const Tensor b = random(2, {rows_, columns_});
    const Tensor c = random(3, {rows_, columns_});
    const Tensor turned = reshape(b, {columns_, rows_}).T();
    const auto at_turned = [&](std::int64_t k) {
      return at(k % columns_ * rows_ + k / columns_, 2);
    };
    update(
        "copy", [&](const Tensor& x) { x.assign(b); },
        [&](std::int64_t k) { return at(k, 2) - at(k, 1); });
    update("a += b", [&](const Tensor& x) { x += b; }, [&](std::int64_t k) { return at(k, 2); });
    update(
        "a[1:] += b[:-1]",
        [&](const Tensor& x) { reshape(x, n_)(Slice{1}) += reshape(b, n_)(Slice{{}, -1}); },
        [&](std::int64_t k) { return k > 0 ? at(k - 1, 2) : 0; });
    update(
        "a += row", [&](const Tensor& x) { x += b(0); },
        [&](std::int64_t k) { return at(k % columns_, 2); });
    update("a += b.T", [&](const Tensor& x) { x += turned; }, at_turned);
    measure("a + b", [&] { return a + b; }, [&](std::int64_t k) { return at(k, 1) + at(k, 2); });
    measure(
        "a + b.T", [&] { return a + turned; },
        [&](std::int64_t k) { return at(k, 1) + at_turned(k); });
    measure(
        "tanh chain", [&] { return tanh(a * b + c) * 0.5 + sqrt(a); },
        [&](std::int64_t k) {
          return std::tanh(at(k, 1) * at(k, 2) + at(k, 3)) * 0.5 + std::sqrt(at(k, 1));
        });

    // Totals of the whole would overflow 16 bits.
    const SumOptions whole{.dtype = float32};
    const auto first = [&](std::int64_t k) { return at(k, 1); };
    measure(
        "sum", [&] { return sum(a, whole); }, [&](std::int64_t) { return total(0, n_, 1, first); });
    measure(
        "row sums", [&] { return sum(a, {.axis = 1}); },
        [&](std::int64_t k) { return total(k * columns_, columns_, 1, first); });
    measure(
        "column sums", [&] { return sum(a, {.axis = 0}); },
        [&](std::int64_t k) { return total(k, rows_, columns_, first); });
    const auto in_rows = [&](std::int64_t length) {
      return reshape(reshape(a, n_)(Slice{{}, n_ / length * length}), {-1, length});
    };
    const std::int64_t short_row = rows_ == columns_ ? 8 : 7;
    measure(
        "short row sums", [&] { return sum(in_rows(short_row), {.axis = 1}); },
        [&](std::int64_t k) { return total(k * short_row, short_row, 1, first); });
    measure(
        "sum((a - b)**2)", [&] { return sum(square(a - b), whole); },
        [&](std::int64_t) {
          return total(0, n_, 1, [&](std::int64_t k) {
            return (at(k, 1) - at(k, 2)) * (at(k, 1) - at(k, 2));
          });
        });
    const std::int64_t length = rows_ == columns_ ? 4096 : 4097;
    const auto power = [&](std::int64_t k) { return std::exp(at(k, 1)); };
    measure(
        "softmax", [&] { return softmax(in_rows(length)); },
        [&](std::int64_t k) { return power(k) / total(k / length * length, length, 1, power); });
    if (!suffix_.empty()) return;
    const auto shifted = [&](int down, int right) {
      return a(Slice{1 + down, rows_ - 1 + down}, Slice{1 + right, columns_ - 1 + right});
    };
    measure(
        "heat step",
        [&] {
          return shifted(0, 0) + 0.1 * (shifted(-1, 0) + shifted(1, 0) + shifted(0, -1) +
                                        shifted(0, 1) - 4 * shifted(0, 0));
        },
        [&](std::int64_t k) {
          const std::int64_t p = (k / (columns_ - 2) + 1) * columns_ + k % (columns_ - 2) + 1;
          return 0.6 * first(p) +
                 0.1 * (first(p - columns_) + first(p + columns_) + first(p - 1) + first(p + 1));
        });
  }

 private:
  using Expected = std::function<double(std::int64_t)>;

  static double at(std::int64_t position, unsigned seed) { return random_float(position, seed); }
  Tensor random(unsigned seed, const Shape& shape) const {
    return eval(astype(asarray(random_floats(device_, n_, seed), shape), type_));
  }

  template <class Term>
  static double total(std::int64_t start, std::int64_t count, std::int64_t step, const Term& term) {
    double sum = 0;
    for (std::int64_t k = 0; k < count; ++k) sum += term(start + k * step);
    return sum;
  }

  void check(const std::string& workload, const Tensor& result, const Expected& expected) const {
    const std::int64_t samples = std::min<std::int64_t>(result.size(), 12);
    for (std::int64_t k = 0; k < samples; ++k) {
      const std::int64_t position =
          (result.size() - 1) * k / std::max<std::int64_t>(samples - 1, 1);
      const double ratio = reshape(result, -1)(position).item<double>() / expected(position);
      require(std::abs(ratio - 1) < (type_ == float16 ? 4e-3 : 2e-6), workload + suffix_);
    }
  }

  void time(const std::string& workload, const std::function<void()>& work) const {
    compare(device_, workload + suffix_, device_.info().is_gpu ? 10 : 2,
            {{backend_of(device_), work}});
  }

  void measure(const std::string& workload, const std::function<Tensor()>& make,
               const Expected& expected) const {
    Tensor result;
    const double first_call = microseconds_of([&] {
      result = make();
      device_.synchronize();
    });
    if (workload == "tanh chain" && suffix_.empty())
      report("first call", backend_of(device_), first_call);
    check(workload, result, expected);
    result = Tensor();
    time(workload, [&] { eval(make()); });
  }

  void update(const std::string& workload, const std::function<void(const Tensor&)>& apply,
              const Expected& added) const {
    const Tensor x = random(1, {rows_, columns_});
    apply(x);
    check(workload, x, [&](std::int64_t k) { return at(k, 1) + added(k); });
    time(workload, [&] {
      apply(x);
      eval(x);
    });
  }

  Device device_;
  std::string suffix_;
  DType type_;
  std::int64_t rows_, columns_, n_;
};

}  // namespace
}  // namespace lanewise::bench

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const lanewise::Device device(arguments.at(0));
  const lanewise::Scope scope = device.use();
  for (std::size_t k = 2; k < arguments.size(); ++k)
    lanewise::bench::Suite(device, std::stoll(arguments[1]), arguments[k]).run();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
