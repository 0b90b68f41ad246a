// The finite-volume example, against analytic solutions.
#include <cmath>
#include <numeric>

#include "finite_volume/simulation.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"

namespace finite_volume {
namespace {

class FiniteVolume : public lw::tests::DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    if (GetParam() != "cpu" && !device().info().is_gpu)
      GTEST_SKIP() << "thousands of steps take too long on an interpreted or emulated device";
  }
};
INSTANTIATE_TEST_SUITE_P(, FiniteVolume, testing::ValuesIn(lw::tests::device_names()),
                         [](const auto& each) { return each.param; });

/// The last row of a field, at the problem's end.
struct Profile {
  Profile(const std::string& name, const std::string& scheme, int columns) {
    const Problem& problem = problem_named(name);
    Simulation simulation(problem, scheme, {2, columns});
    simulation.run_until(problem.end_time);
    EXPECT_EQ(simulation.time(), problem.end_time);
    spacing = simulation.spacing();
    for (const lw::Grid& field : simulation.fields())
      fields.push_back(field.interior()(-1).to_vector<float>());
  }

  double at(int field, double x) const { return fields[field][static_cast<int>(x / spacing)]; }
  /// The mean distance of the first field from `exact(x)`.
  template <class Exact>
  double error(const Exact& exact) const {
    double total = 0;
    for (int k = 0; k < std::ssize(fields[0]); ++k)
      total += std::abs(fields[0][k] - exact((k + 0.5) * spacing));
    return total / static_cast<double>(fields[0].size());
  }

  double spacing;
  std::vector<std::vector<float>> fields;
};

constexpr double plateau_depth = 0.00253936, plateau_speed = 0.127279;

/// Still water, a rarefaction, the plateau, and still water beyond the bore.
double stoker_depth(double x) {
  const double g = 9.81, speed = (x - 5) / 6, upstream = std::sqrt(g * 0.005);
  if (speed < -upstream) return 0.005;
  if (speed < plateau_speed - std::sqrt(g * plateau_depth))
    return std::pow(2 * upstream - speed, 2) / (9 * g);
  return speed < plateau_depth * plateau_speed / (plateau_depth - 0.001) ? plateau_depth : 0.001;
}

TEST_P(FiniteVolume, ConvergesToStokersDamBreak) {
  for (const std::string& scheme : scheme_names(false)) {
    SCOPED_TRACE(scheme);
    const bool first_order = scheme == "lax-friedrichs" || scheme == "force" || scheme == "hll";
    const Profile coarse("stoker", scheme, 400), fine("stoker", scheme, 1600);
    // A bore limits every scheme to first order, which would divide the error by 4.
    EXPECT_LT(fine.error(stoker_depth), coarse.error(stoker_depth) / (first_order ? 2.5 : 3.3));
    EXPECT_LT(fine.error(stoker_depth), first_order ? 1.2e-5 : 2e-6);
    const double tolerance = first_order ? 5e-3 : 5e-4;
    EXPECT_NEAR(fine.at(0, 5.6) / plateau_depth, 1, tolerance);
    EXPECT_NEAR(fine.at(1, 5.6) / fine.at(0, 5.6) / plateau_speed, 1, tolerance);
  }
}

// The star region of Sod's problem, from its exact Riemann solution.
constexpr double star_pressure = 0.30313, star_speed = 0.92745;

double sod_density(double x) {
  const double speed = (x - 0.5) / 0.2, sound = std::sqrt(1.4), ratio = star_pressure / 0.1;
  const double left = std::pow(star_pressure, 1 / 1.4),
               right = 0.125 * (6 * ratio + 1) / (ratio + 6);
  if (speed < -sound) return 1;
  if (speed < star_speed - std::sqrt(1.4 * star_pressure / left))
    return std::pow((5 - speed / sound) / 6, 5);
  if (speed < star_speed) return left;
  return speed < right * star_speed / (right - 0.125) ? right : 0.125;
}

TEST_P(FiniteVolume, ConvergesToSodsShockTube) {
  const Profile coarse("sod", "central-upwind", 200), fine("sod", "central-upwind", 800);
  EXPECT_LT(fine.error(sod_density), coarse.error(sod_density) / 2.8);
  EXPECT_LT(fine.error(sod_density), 1e-3);
  for (const double x : {0.6, 0.78}) {  // On each side of the contact.
    const double u = fine.at(1, x) / fine.at(0, x);
    EXPECT_NEAR(u, star_speed, 1e-3);
    EXPECT_NEAR(0.4 * (fine.at(3, x) - 0.5 * fine.at(1, x) * u), star_pressure, 5e-4);
  }
}

double total(const lw::Grid& field) {
  const std::vector<float> cells = field.gather();
  return std::accumulate(cells.begin(), cells.end(), 0.0);
}

TEST_P(FiniteVolume, KeepsMassBetweenWallsAndTreatsBothAxesAlike) {
  for (const std::string& scheme : scheme_names(false)) {
    SCOPED_TRACE(scheme);
    Simulation simulation(problem_named("circular-dam"), scheme, {80, 80});
    const std::vector<lw::Grid>& q = simulation.fields();
    const double mass = total(q[0]);
    simulation.run_until(15);  // The wave has come back from the walls.
    EXPECT_NEAR(total(q[0]) / mass, 1, 2e-6);
    const auto strength = lw::mean(lw::abs(q[1].interior())).item<float>();
    EXPECT_GT(strength, 1e-3);
    EXPECT_LT(lw::mean(lw::abs(q[1].interior() - q[2].interior().T())).item<float>(),
              0.05 * strength);
  }
}

TEST_P(FiniteVolume, KeepsEveryTotalOfAPeriodicGas) {
  Simulation simulation(problem_named("kelvin-helmholtz"), "central-upwind", {48, 48});
  std::vector<double> before;
  for (const lw::Grid& field : simulation.fields()) before.push_back(total(field));
  simulation.run_until(0.5);
  for (int k = 0; k < 4; ++k) EXPECT_NEAR(total(simulation.fields()[k]), before[k], 0.02) << k;
}

TEST_P(FiniteVolume, ReportsABreakdown) {
  Simulation simulation(problem_named("sod"), "central-upwind", {2, 200});
  simulation.fields()[3].interior()(1, 7).assign(-1.0f);
  LANEWISE_EXPECT_ERROR(lw::ValueError, simulation.run_until(0.1), "broke down");
}

}  // namespace
}  // namespace finite_volume
