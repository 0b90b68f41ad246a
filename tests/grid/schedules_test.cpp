// Every schedule, against host loops and against single steps.
#include <cmath>

#include "core/process.hpp"
#include "grid/host_grid.hpp"
#include "grid/planner.hpp"
#include "support/devices.hpp"

namespace lanewise::tests {
namespace {

using detail::grid::Tuning;

LANEWISE_DEVICE_SUITE(Schedules);

struct Tuned {
  explicit Tuned(const Tuning& choices) { detail::grid::tuning() = choices; }
  ~Tuned() { detail::grid::tuning() = {}; }
};

int steps_in_a_pass(const Stencil& stencil) { return stencil.state().latest()->steps; }
std::string schedule_of(const Stencil& stencil) { return stencil.state().latest()->describe(); }

/// Returns the steps in its first pass.
int check(Problem problem, int steps) {
  const Stencil stencil = problem.stencil();
  std::vector<Grid> grids;
  for (const HostGrid& field : problem.fields) grids.push_back(field.on_device());
  stencil.advance(steps, grids[0], 11U, grids[1], grids[2]);
  for (int step = 0; step < steps; ++step) problem.step(11);
  for (int k = 0; k < 3; ++k) {
    const HostGrid& field = problem.fields[k];
    SCOPED_TRACE(schedule_of(stencil) + "; field " + std::to_string(k) + ", " + field.sides);
    EXPECT_TRUE(same_bits(grids[k].interior().to_vector<unsigned>(), field.interior()));
    grids[k].exchange();
    const auto [begin, end] = field.part_of(grids[k]);
    EXPECT_TRUE(same_bits(grids[k].padded().to_vector<unsigned>(), field.box(begin, end)));
  }
  return steps_in_a_pass(stencil);
}

// Small tiles, so that small grids have several, with and without a boundary in reach.
constexpr Tuning small_tiles = {.steps = 2,
                                .width = 1,
                                .height = 2,
                                .teams = 8,
                                .prefetch = 1,
                                .unroll = 1,
                                .chunk = 7,
                                .row = 160};

TEST_P(Schedules, FuseStepsOnTwoAxes) {
  const Tuned tuned(small_tiles);
  const int expected = GetParam() == "reference" ? 1 : 2;
  EXPECT_EQ(check({2, {1, 23, 271}, {0, 1, 1}, "sspppp", 2}, 4), expected);
  EXPECT_EQ(check({2, {1, 23, 271}, {0, 2, 2}, "ss????", 3}, 4), expected);
}

TEST_P(Schedules, FuseStepsOnThreeAxes) {
  Tuning fewer_teams = small_tiles;  // So that they fit the shared memory of every device.
  fewer_teams.teams = 4;
  const Tuned tuned(fewer_teams);
  EXPECT_EQ(check({3, {9, 27, 67}, {1, 1, 1}, "??pp??", 4}, 2), GetParam() == "reference" ? 1 : 2);
}

TEST_P(Schedules, MarchASingleStep) {
  const Tuned tuned({.marches = 1, .chunk = 5});
  check({2, {1, 11, 262}, {0, 2, 3}, "ss?pp?", 5}, 1);
}

TEST_P(Schedules, MatchHostLoopsOnRandomProblems) {
  const std::int64_t cases = detail::environment_integer("LANEWISE_GRID_CASES", 4);
  for (unsigned seed = 0; seed < cases && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937 random(seed);
    const auto up_to = [&](int most) { return static_cast<int>(random() % (most + 1)); };
    const int rank = 1 + static_cast<int>(seed % 3);
    Point size = {1, 1, 1}, radius{};
    std::string sides = "ssssss";
    for (int axis = 3 - rank; axis < 3; ++axis) {
      const int longest = axis < 2 ? (rank == 2 ? 40 : 18) : rank == 3 ? 70 : 300;
      size[axis] = 1 + up_to(up_to(5) == 0 ? 3 : longest);
      radius[axis] = up_to(5) == 0 ? 0 : 1 + up_to(rank == 3 ? 3 : 1) / (rank == 3 ? 3 : 1);
      sides.replace(2 * axis, 2,
                    std::array{"pp", "pp", "pp", "??", "??", "??", "??", "p?"}[up_to(7)]);
    }
    const int steps = 2 + up_to(rank == 3 ? 0 : 2);
    const Tuned tuned({.steps = steps,
                       .marches = up_to(1),
                       .shuffles = -up_to(1),
                       .width = 1 << up_to(rank == 3 ? 1 : 2),
                       .height = 1 + up_to(1),
                       .teams = 8,
                       .prefetch = 1 + up_to(1),
                       .unroll = 1 + up_to(1),
                       .chunk = 3 + up_to(12),
                       .batch = 1 + up_to(3),
                       .row = 224});
    check({rank, size, radius, sides, seed / 3}, steps + up_to(steps));
  }
}

template <class T>
std::vector<T> random_cells(std::int64_t count, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(random() % 4096) / 4099;
  return values;
}

/// Runs `advance(steps)` on some grids and single steps on others, and returns the first's cells.
template <class T, int Fields>
std::vector<T> expect_single_steps(const Stencil& stencil, const GridOptions& options, int steps) {
  std::vector<Grid> grids;
  for (int k = 0; k < 2 * Fields; ++k) {
    grids.emplace_back(options);
    grids[k].padded().write(random_cells<T>(grids[k].padded().size(), k % Fields));
  }
  const auto advance = [&](int count, int first) {
    if constexpr (Fields == 1) stencil.advance(count, grids[first], T(0.1));
    if constexpr (Fields == 2) stencil.advance(count, grids[first], grids[first + 1], T(0.1));
  };
  for (int step = 0; step < steps; ++step) advance(1, Fields);
  advance(steps, 0);
  for (int k = 0; k < Fields; ++k)
    EXPECT_TRUE(same_bits(grids[k].gather<T>(), grids[Fields + k].gather<T>()))
        << schedule_of(stencil);
  return grids[0].gather<T>();
}

TEST_P(Schedules, AdvanceHeatLikeAHostLoop) {
  const Stencil heat = [](Near<float> u, F32 k) {
    return u(0, 0) + k * (u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1) - 4.0f * u(0, 0));
  };
  const int rows = is_interpreted() ? 33 : 301, columns = is_interpreted() ? 131 : 1103, steps = 35;
  const std::vector<float> got = expect_single_steps<float, 1>(
      heat, {.shape = {rows, columns}, .halo = 1, .boundary = Boundary::periodic()}, steps);
  if (GetParam() != "reference") {
    EXPECT_GE(steps_in_a_pass(heat), 4) << schedule_of(heat);
  }

  const std::vector<float> padded = random_cells<float>((rows + 2L) * (columns + 2), 0);
  std::vector<float> u;
  for_each_point({0, 1, 1}, {1, rows + 1, columns + 1},
                 [&](const Point& at) { u.push_back(padded[at[1] * (columns + 2) + at[2]]); });
  for (int step = 0; step < steps; ++step) {
    const std::vector<float> old = u;
    for_each_point({}, {1, rows, columns}, [&](const Point& cell) {
      const auto at = [&](int i, int j) {
        return old[(cell[1] + i + rows) % rows * columns + (cell[2] + j + columns) % columns];
      };
      const float around = at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1);
      u[cell[1] * columns + cell[2]] = std::fma(0.1f, std::fma(-4.0f, at(0, 0), around), at(0, 0));
    });
  }
  if (has_exact_floats()) {
    EXPECT_TRUE(same_bits(got, u));
  }
  for (std::size_t k = 0; k < u.size(); k += 97) ASSERT_NEAR(got[k], u[k], 1e-5) << k;
}

TEST_P(Schedules, AdvanceAWaveBetweenWalls) {
  LANEWISE_NEEDS(float64);
  const Stencil wave = [](Near<double> u, Near<double> before, F64 k) {
    const F64 around = u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1) - 4.0 * u(0, 0);
    return std::tuple{2.0 * u(0, 0) - before(0, 0) + k * around, u(0, 0)};
  };
  const Boundaries walls = {{Boundary::mirror(-1), Boundary::stored()},
                            {Boundary::constant(0.5), Boundary::clamp()}};
  const Shape shape = is_interpreted() ? Shape{21, 70} : Shape{203, 601};
  expect_single_steps<double, 2>(wave, {shape, 1, float64, walls}, 8);
}

TEST_P(Schedules, AdvanceHeatOnThreeAxes) {
  const Stencil heat = [](Near<float> u, F32 k) {
    const F32 around =
        u(-1, 0, 0) + u(1, 0, 0) + u(0, -1, 0) + u(0, 1, 0) + u(0, 0, -1) + u(0, 0, 1);
    return u(0, 0, 0) + k * (around - 6.0f * u(0, 0, 0));
  };
  const Shape shape = is_interpreted() ? Shape{12, 13, 14} : Shape{50, 91, 263};
  expect_single_steps<float, 1>(heat, {shape, 1, float32, Boundary::periodic()}, 6);
}

TEST_P(Schedules, AdvanceBranchesAndSharedFluxes) {
  const Stencil burgers = [](Near<float> u, F32 k) {
    const auto flux = [](const F32& left, const F32& right) {
      F32 upwind = right;
      if_(left + right > 1.0f, [&] { upwind = left; });
      return upwind * upwind / (1.0f + sqrt(abs(left * right)));
    };
    return u(0, 0) - k * (flux(u(0, 0), u(0, 1)) - flux(u(0, -1), u(0, 0)) +
                          flux(u(0, 0), u(1, 0)) - flux(u(-1, 0), u(0, 0)));
  };
  const GridOptions options = {{19, 140}, 1, float32, Boundary::mirror()};
  std::vector<float> direct;
  {
    const Tuned tuned({.steps = 1, .marches = -1});
    direct = expect_single_steps<float, 1>(burgers, options, 4);
  }
  const Tuned tuned({.steps = 2, .marches = 1, .prefetch = 1});
  EXPECT_TRUE(same_bits(expect_single_steps<float, 1>(burgers, options, 4), direct));
}

TEST_P(Schedules, AdvanceFieldsOfMixedTypes) {
  const Stencil fire = [](Near<f16> heat, Near<bool> burning) {
    const Bool lit = (burning(0, -1) || burning(1, 0)) && heat(0, 0) < 7;
    return std::tuple{heat(0, 0) + cast<f16>(lit), lit};
  };
  const Grid heat({.shape = {9, 13}, .dtype = float16});
  const Grid burning({{9, 13}, 1, bool_, {{Boundary::constant(false)}, {Boundary::stored()}}});
  burning.padded()(9, 0).assign(true);  // Beside the first cell of the last row.
  const Tuned tuned({.steps = 3, .prefetch = 1, .unroll = 1});
  fire.advance(9, heat, burning);
  // A cell catches fire after as many steps as it is away, and burns for seven.
  std::vector<float> expected;
  for_each_point({}, {1, 9, 13}, [&](const Point& at) {
    expected.push_back(static_cast<float>(std::clamp(9 - (8 - at[1]) - at[2], 0, 7)));
  });
  EXPECT_EQ(astype(heat.interior(), float32).to_vector<float>(), expected);
}

TEST_P(Schedules, MoveAGliderOfBytes) {
  const Stencil life = [](Near<std::uint8_t> u) {
    U8 around = 0;
    for (int k = 0; k < 9; ++k) around += k == 4 ? U8(0) : u(k / 3 - 1, k % 3 - 1);
    return cast<std::uint8_t>(around == 3 || (around == 2 && u(0, 0) == 1));
  };
  const auto glider_at = [](int row, int column) {
    std::vector<std::uint8_t> cells(std::size_t{16} * 18);
    for (const auto& [i, j] : {std::pair{0, 1}, {1, 2}, {2, 0}, {2, 1}, {2, 2}})
      cells[(row + i) % 16 * 18 + (column + j) % 18] = 1;
    return cells;
  };
  const Grid board({{16, 18}, 1, uint8, Boundary::periodic()});
  board.scatter(glider_at(12, 13));
  life.advance(24, board);  // It moves one cell down and right in four steps.
  EXPECT_EQ(board.gather<std::uint8_t>(), glider_at(18, 19));
}

}  // namespace
}  // namespace lanewise::tests
