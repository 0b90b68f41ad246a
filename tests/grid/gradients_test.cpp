// The adjoint's fused steps under every schedule, against single steps on `reference`.
#include <random>

#include "core/process.hpp"
#include "grid/derivative/reversal.hpp"
#include "support/devices.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(GridGradients);

struct Tuned {
  explicit Tuned(const detail::grid::Tuning& choices) { detail::grid::tuning() = choices; }
  ~Tuned() { detail::grid::tuning() = {}; }
};

/// By the padded cells of three grids, and by the value.
std::vector<std::vector<float>> slopes_of(const Stencil& stencil, const GridOptions& options,
                                          int steps, const Device& device) {
  const auto loss = [&](const std::vector<Tensor>& given) {
    std::vector<Grid> grids;
    for (int k = 0; k < 3; ++k) grids.emplace_back(device, options).padded().assign(given[k]);
    stencil.advance(steps, grids[0], grids[1], grids[2], given[3]);
    return sum(grids[0].interior() * grids[1].interior());
  };
  random::Generator numbers(1);
  std::vector<Tensor> arguments(3);
  for (Tensor& cells : arguments)
    cells = numbers.uniform(Grid(device, options).padded().shape(), float32, device);
  arguments.push_back(full({}, 0.125f, float32, device));
  std::vector<std::vector<float>> slopes;
  for (const Tensor& slope : grad(loss)(arguments)) slopes.push_back(slope.to_vector<float>());
  return slopes;
}

/// Returns the steps in the adjoint's last pass.
int check(const Stencil& stencil, const GridOptions& options, int steps) {
  const auto expected = slopes_of(stencil, options, steps, Device("reference"));
  const auto found = slopes_of(stencil, options, steps, default_device());
  for (std::size_t k = 0; k < found.size(); ++k) {
    float largest = 0, error = 0;
    for (std::size_t cell = 0; cell < found[k].size(); ++cell) {
      largest = std::max(largest, std::abs(expected[k][cell]));
      const float apart = std::abs(found[k][cell] - expected[k][cell]);
      error = std::isnan(apart) ? apart : std::max(error, apart);
    }
    EXPECT_LT(error, 1e-4f * largest) << k << ", " << stencil.state().latest()->describe();
  }
  return stencil.state().latest()->steps;
}

/// Its adjoint reads the history beyond a cell's own, and that of the wave does not.
const Stencil& advection() {
  static const Stencil stencil = [](Near<float> u, Near<float> v, Near<float> c, F32 k) {
    return std::tuple{u(0, 0) + k * v(0, 0) * (u(-1, 1) - u(0, 0)), v(0, -1) * c(1, 0) + k};
  };
  return stencil;
}

const Stencil& wave() {
  static const Stencil stencil = [](Near<float> u, Near<float> before, Near<float> c, F32 k) {
    const F32 around = u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1) - 4.0f * u(0, 0);
    return std::tuple{2.0f * u(0, 0) - before(0, 0) + k * c(0, 0) * around, u(0, 0)};
  };
  return stencil;
}

TEST_P(GridGradients, FuseTheStepsOfAWave) {
  const Tuned tuned({.steps = 3, .prefetch = 1, .unroll = 1, .chunk = 7});
  const int deepest = check(wave(), {{14, 67}, 1, float32, Boundary::periodic()}, 9);
  EXPECT_EQ(deepest, GetParam() == "reference" ? 1 : 3);
}

TEST_P(GridGradients, FuseStepsBetweenAnyBoundaries) {
  const std::int64_t cases = detail::environment_integer("LANEWISE_GRID_CASES", 1);
  const std::array kinds = {Boundary::stored(),   Boundary::clamp(),       Boundary::mirror(),
                            Boundary::mirror(-1), Boundary::constant(0.5), Boundary::periodic()};
  for (unsigned seed = 0; seed < cases && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937 random(seed);
    const auto up_to = [&](int most) { return static_cast<int>(random() % (most + 1)); };
    const auto sides = [&] {
      return up_to(3) == 1 ? Boundaries::Sides{Boundary::periodic()}
                           : Boundaries::Sides{kinds[up_to(5)], kinds[up_to(5)]};
    };
    const GridOptions options{{16 + up_to(9), 80 + up_to(99)}, 1, float32, {sides(), sides()}};
    const Tuned tuned({.steps = 2 + up_to(1),
                       .shuffles = -up_to(1),
                       .width = 1 << up_to(2),
                       .prefetch = 1,
                       .unroll = 1,
                       .chunk = 4 + up_to(4),
                       .batch = 1 + up_to(2),
                       .row = 160});
    check(seed % 2 == 0 ? advection() : wave(), options, 4 + up_to(3));
  }
}

TEST(GridSegments, ShortenAsCheckpointsAddUp) {
  using detail::grid::cut_into_segments;
  EXPECT_EQ(cut_into_segments(10, 1, 4, 4), (std::vector<std::int64_t>{4, 3, 2, 1}));
  EXPECT_EQ(cut_into_segments(30, 4, 8, 4), (std::vector<std::int64_t>{12, 12, 6}));
  EXPECT_EQ(cut_into_segments(3, 4, 8, 4), (std::vector<std::int64_t>{3}));
}

}  // namespace
}  // namespace lanewise::tests
