// In a reproducible scope, every device gives the bits that `cpu` gives, however the work is fused
// and however its operands lie. The other suites say whether those bits are right, and run in such
// a scope too. tests/python/test_reproducible_sums.py has the atomics.
#include <random>

#include "algorithms/data.hpp"
#include "core/process.hpp"

namespace lanewise::tests {
namespace {

/// Makes one run's tensors. Their values follow from one seed, and their strides and the moments at
/// which they are stored from another.
class Maker {
 public:
  Maker(std::uint64_t seed, std::uint64_t manner) : choices_(seed), manners_(manner) {}

  int below(std::int64_t count) { return static_cast<int>(choices_() % count); }
  template <class T>
  T pick(const std::vector<T>& list) {
    return list[below(std::ssize(list))];
  }

  /// Of many magnitudes, so that any other order of a sum shows.
  Tensor fresh(const Shape& shape, DType type = float32) {
    const auto values = tabulate<float>(shape.size(), [&](int) {
      return std::ldexp(static_cast<float>(below(1 << 24) - (1 << 23)), below(6) - 26);
    });
    return varied(astype(reshape(asarray(values), shape), type));
  }

  Tensor varied(const Tensor& x) {
    switch (manners_() % 5) {
      case 0: return eval(x);
      case 1: return x.rank() < 2 ? x : moveaxis(eval(contiguous(moveaxis(x, 0, -1))), -1, 0);
      case 2: return x.rank() < 1 ? x : flip(eval(contiguous(flip(x, -1))), -1);
      default: return x;
    }
  }

 private:
  std::mt19937_64 choices_, manners_;
};

std::string bytes_of(const Tensor& x) {
  if (detail::is_complex(x.dtype())) return bytes_of(view_as_real(x));
  std::vector<double> values = astype(x, float64).to_vector<double>();
  for (double& value : values) value = std::isnan(value) ? std::nan("") : value;
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double)};
}

class Reproducible : public DeviceTest {
 protected:
  using Program = std::function<std::vector<Tensor>(Maker&)>;

  void expect_same(const Program& program, std::uint64_t seed = 1) const {
    const Scope scope = reproducible();
    const auto results = [&](const Device& on, std::uint64_t manner) {
      const Scope chosen = on.use();
      Maker run(seed, manner);
      std::vector<std::string> all;
      for (const Tensor& x : program(run)) all.push_back(bytes_of(x));
      return all;
    };
    const auto expected = results(Device("cpu"), seed);
    const auto found = results(device(), seed + 1000);
    for (std::size_t k = 0; k < expected.size(); ++k)
      EXPECT_TRUE(found[k] == expected[k]) << "result " << k << " of seed " << seed;
  }

  /// Only a GPU gets the greater.
  std::int64_t sized(std::int64_t lesser, std::int64_t greater) const {
    return device().info().is_gpu ? greater : lesser;
  }
};

// `lowered` has a GPU's plans. `reference` has those of `cpu`, and `webgpu` has loose floats.
INSTANTIATE_TEST_SUITE_P(, Reproducible, testing::Values("lowered", "cpu", "cuda", "hip"),
                         [](const auto& each) { return each.param; });

TEST_P(Reproducible, SumsOfEveryLength) {
  for (const std::int64_t n : {std::int64_t{16}, std::int64_t{17}, std::int64_t{1000},
                               std::int64_t{9001}, sized(40'000, 5'000'000)}) {
    expect_same(
        [n](Maker& run) {
          const Tensor x = run.fresh(n);
          return std::vector{sum(x), var(x), max(x * 0)};
        },
        n);
  }
}

TEST_P(Reproducible, SumsOfRowsAndColumns) {
  for (const Shape& shape : std::vector<Shape>{
           {70, 100}, {sized(5000, 300'000), 3}, {sized(300, 1030), sized(20, 2052)}}) {
    expect_same(
        [&](Maker& run) {
          const Tensor x = run.fresh(shape);
          return std::vector{sum(x, {.axis = 0}), mean(x, {.axis = 1}), lw::std(x, {.axis = 0}),
                             softmax(x, 1)};
        },
        shape[0]);
  }
}

// One lane does what a team does for the stored distances.
TEST_P(Reproducible, SumsInsideOtherReductions) {
  for (const bool is_stored : {false, true}) {
    expect_same([&, runs = 0](Maker& run) mutable {
      const Tensor a = run.fresh({200, 1, 40}), b = run.fresh({1, 170, 40});
      const Tensor distances =
          is_stored ? vector_norm(a - b, {.axis = 2}) : sum(a * b, {.axis = 2});
      return std::vector{min(runs++ == 0 ? eval(distances) : distances, {.axis = 1})};
    });
  }
}

TEST_P(Reproducible, SumsOverSeveralAxes) {
  expect_same([shape = Shape{2, sized(260, 2000), 513}](Maker& run) {
    const Tensor x = run.fresh(shape);
    return std::vector{var(x), sum(x, {.axis = {0, 1}})};
  });
}

// The first has more tiles than one level of a chain takes.
TEST_P(Reproducible, Scans) {
  for (const Shape& shape :
       std::vector<Shape>{{1, sized(275'000, 9'000'001)}, {700, 5}, {sized(2100, 50'000), 2}}) {
    expect_same(
        [&](Maker& run) {
          const int axis = shape[0] > shape[1] ? 0 : 1;
          const Tensor x = run.fresh(shape);
          return std::vector{cumulative_sum(abs(x) - 0.01f, {axis}),
                             cumulative_prod(1 + x / 64, {axis})};
        },
        shape[0]);
  }
}

TEST_P(Reproducible, Products) {
  struct Case {
    std::int64_t m, k, n;
    DType type;
  };
  for (const auto [m, k, n, type] : {Case{40, 50, 33, float16},
                                     {20, 530, 18, float32},
                                     {1, 300, 70, float32},
                                     {sized(3, 300), 9, sized(5, 260), complex64}}) {
    expect_same(
        [=](Maker& run) {
          const Tensor a = run.fresh({m, k}, type), b = run.fresh({k, n}, type);
          return std::vector{run.varied(matmul(run.varied(a + 1), b, {.tf32 = true})) * 3};
        },
        k);
  }
}

TEST_P(Reproducible, Transforms) {
  for (const Shape& shape : std::vector<Shape>{{12, 64}, {2, 67}, {1, sized(30, 1 << 15)}}) {
    expect_same(
        [&](Maker& run) {
          const Tensor spectrum = run.varied(fft::rfft2(run.varied(run.fresh(shape) * 3)));
          return std::vector{spectrum, fft::irfft2(run.varied(spectrum * spectrum))};
        },
        shape[1]);
  }
}

TEST_P(Reproducible, Decompositions) {
  expect_same([n = sized(12, 140)](Maker& run) {
    const Tensor a = run.fresh({n, n}), small = run.fresh({2, 9, 9});
    return std::vector{linalg::solve(a, run.fresh({n, 2})), linalg::qr(a).R,
                       linalg::svdvals(small)};
  });
}

Tensor take_step(Maker& run, const Tensor& a, const Tensor& b) {
  const int axis = run.below(a.rank());
  const ReduceOptions along{run.below(3) == 0 ? Axes({0, a.rank() - 1}) : Axes(axis), true};
  switch (run.below(10)) {
    case 0: return a * b + sum(a, {along.axis, true});
    case 1: return a - mean(a * b, along);
    case 2: return a / (1 + var(b, {along.axis, true}));
    case 3: return softmax(a, axis) + b;
    case 4: return a / (1 + vector_norm(a, {along.axis, true}));
    case 5: return b * prod(1 + tanh(a) / 64, {along.axis, true});
    case 6: return cumulative_sum(a, {axis}) / 8;
    case 7: return roll(a, 1, axis) - min(b, along);
    case 8:
      return a.shape()[a.rank() - 1] > 300
                 ? a
                 : matmul(a,
                          run.fresh({a.shape()[a.rank() - 1], a.shape()[a.rank() - 1]}, a.dtype()));
    default: return sin(a) + b;
  }
}

// LANEWISE_FUZZ_PROGRAMS sets how many run, and LANEWISE_FUZZ_SEED the first seed.
TEST_P(Reproducible, RandomPrograms) {
  const std::int64_t first = detail::environment_integer("LANEWISE_FUZZ_SEED", 1);
  const std::int64_t count = detail::environment_integer("LANEWISE_FUZZ_PROGRAMS", sized(2, 8), 1);
  for (std::int64_t seed = first; seed < first + count && !HasFailure(); ++seed) {
    expect_same(
        [&](Maker& run) {
          Shape shape;
          for (const int rank = 2 + run.below(2); shape.rank() < rank;) {
            const auto size =
                run.pick<std::int64_t>({2, 3, 8, 17, 32, 50, 129, 256, 1000, 4100, 10'000, 70'001});
            if (shape.size() * size * (shape.rank() + 1 < rank ? 4 : 1) <= sized(80'000, 3'000'000))
              shape.push_back(size);
          }
          const DType type = run.pick<DType>({float32, float32, float32, float64, float16});
          std::vector<Tensor> live{run.fresh(shape, type), run.fresh(shape, type)};
          while (live.size() < 6)
            live.push_back(run.varied(take_step(run, live.back(), run.pick(live))));
          return std::vector{live.back(), sum(live[3])};
        },
        seed);
  }
}

TEST_P(Reproducible, ScopesNestAndEnd) {
  const bool outside = is_reproducible();
  {
    const Scope on = reproducible();
    {
      const Scope off = reproducible(false);
      EXPECT_FALSE(is_reproducible());
      EXPECT_EQ(default_device(), device());
    }
    EXPECT_TRUE(is_reproducible());
  }
  EXPECT_EQ(is_reproducible(), outside);
}

}  // namespace
}  // namespace lanewise::tests
