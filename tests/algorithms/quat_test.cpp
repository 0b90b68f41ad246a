// Quaternions from C++, against turns that are known exactly. tests/python compares with SciPy.
#include <numbers>

#include "algorithms/data.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Quats);

using Vec3 = Vec<float, 3>;
constexpr float pi = std::numbers::pi_v<float>;

struct Body {
  int turns;
  Quat<float> orientation;
};
LANEWISE_STRUCT(Body, turns, orientation);

void expect_near(const Vec3& found, const Vec3& expected) {
  for (int k = 0; k < 3; ++k) EXPECT_NEAR(found[k], expected[k], 1e-6) << k;
}

/// A third of a turn about the diagonal sends x to y, y to z and z to x.
template <class Real>
std::array<Vec<Real, 3>, 6> known_turns(const Vec<Real, 3>& diagonal) {
  using Q = Quat<Real>;
  const Q third = Q::from_axis_angle(diagonal, 2 * pi / 3);
  const Q quarter = Q::from_rotation_vector(Vec3{0, 0, pi / 2});
  const auto [axis, angle] = Q::from_matrix(quarter.to_matrix()).to_axis_angle();
  return {third.rotate(Vec3{1, 2, 3}),
          (quarter * third).rotate(Vec3{1, 0, 0}),
          inverse(third * 2.0f).to_matrix() * Vec3{1, 2, 3},
          axis * angle,
          Q::identity().slerp(-quarter, 0.5f).to_rotation_vector(),
          {length(third + third), dot(third, third.conjugate()), normalize(third / 8.0f).w}};
}

TEST_P(Quats, TurnAlikeOnTheHostAndInKernels) {
  const Kernel kernel = [](Var<Vec3> diagonal, Out<Vec3> out) {
    int k = 0;
    for (const auto& found : known_turns<F32>(diagonal)) out[k++] = found;
  };
  const std::vector<Vec3> found = kernel.run<Vec3>({.lanes = 1, .out = {{6}}}, Vec3{2, 2, 2});
  const Vec3 expected[] = {{3, 1, 2},      {-1, 0, 0},     {2, 3, 1},
                           {0, 0, pi / 2}, {0, 0, pi / 4}, {2, -0.5f, 0.5f}};
  for (int k = 0; k < 6; ++k) {
    expect_near(found[k], expected[k]);
    expect_near(known_turns<float>({2, 2, 2})[k], expected[k]);
  }
  LANEWISE_EXPECT_ERROR(ValueError, Quat<float>::from_matrix(Mat<float, 3, 3>{}), "not a rotation");
}

TEST_P(Quats, AreMembersParametersAndVariables) {
  const Quat<float> flip{1, 0, 0, 0};
  const Kernel spin = [&](InOut<Body> bodies, Var<Quat<float>> step) {
    auto i = lw::index();
    auto total = Quat<F32>::identity();
    for ([[maybe_unused]] auto k : range(bodies[i].turns)) total *= step;
    bodies[i].orientation *= select(i == 0, flip * total, total);
  };
  const std::vector<Body> start = {{0, Quat<float>::identity()}, {2, Quat<float>::identity()}};
  const std::vector<Body> found = spin.run<Body>(2, start, Quat{0.5f, 0.5f, 0.5f, 0.5f});
  EXPECT_TRUE(found[0].orientation == flip);
  EXPECT_TRUE(found[1].orientation == (Quat{0.5f, 0.5f, 0.5f, -0.5f}));
}

TEST_P(Quats, HaveGradients) {
  const Kernel torque = [](Out<Vec3> out) {
    const auto height = [](const Var<Vec3>& turn) {
      return Quat<F32>::from_rotation_vector(turn).rotate(Vec3{1, 2, 3}).z;
    };
    out[0] = grad(height)(Var<Vec3>());
  };
  expect_near(torque.run<Vec3>(1)[0], {2, -1, 0});
}

}  // namespace
}  // namespace lanewise::tests
