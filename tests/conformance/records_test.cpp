// Vectors, matrices, structs, and reads beyond an edge.
#include <cmath>

#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Records);

using Vec3 = Vec<float, 3>;

struct Particle {
  Vec3 position;
  float mass;
  int id;
};
LANEWISE_STRUCT(Particle, position, mass, id);

struct Mixed {
  bool flag;
  std::int16_t small;
  Particle particle;
  std::uint8_t last;
};
LANEWISE_STRUCT(Mixed, flag, small, particle, last);

struct Motion {
  In<Vec3> velocity;
  F32 step;
};
LANEWISE_ARRAYS(Motion, velocity, step);

struct Cloud {
  InOut<Vec3> position;
  Motion motion;
  Out<float> height;
};
LANEWISE_ARRAYS(Cloud, position, motion, height);

TEST_P(Records, AStructOfArraysIsOneParameter) {
  const Kernel kernel({.name = "move", .parameters = {"shift", "cloud", "scale"}},
                      [](I32 shift, const Cloud& cloud, F32 scale) {
                        const auto i = lw::index();
                        cloud.position[i] += cloud.motion.velocity[i + shift] * cloud.motion.step;
                        cloud.height[i] = cloud.position[i].z * scale;
                      });
  const std::vector<Vec3> positions{{1, 2, 3}}, velocities{{2, 4, 6}};
  const Buffer<Vec3> x(device(), positions), v(device(), velocities);
  const Buffer<float> heights(device(), 1);
  kernel.launch(1, 0, std::tuple(x, std::tuple(v, 0.5f), heights), 10.0f);
  EXPECT_EQ(asarray(x).to_vector<float>(), (std::vector<float>{2, 4, 6}));
  EXPECT_EQ(heights.read()[0], 60);
  const auto run = [&](int shift) {
    return kernel.run<Vec3, float>(1, shift, std::tuple(positions, std::tuple(velocities, 1.0f)),
                                   1.0f);
  };
  EXPECT_EQ(std::get<1>(run(0))[0], 9);
  LANEWISE_EXPECT_ERROR(KernelFault, run(1), "\"cloud.motion.velocity\"");
}

TEST_P(Records, TwentyRecordsOfTwentyBytesKeepTheHostsLayout) {
  static_assert(sizeof(Particle) == 20);
  const Kernel kernel = [](Var<Vec3> step, InOut<Particle> p) {
    auto i = lw::index();
    auto copy = p[i];
    copy.id = -1;
    p[i].position += step * copy.mass;
    p[i].position[2] = 7.0f;
    p[i].mass = cast<float>(p[i].id + copy.id);
  };
  const auto in = tabulate<Particle>(
      20, [](int k) { return Particle{{1, 2, 3}, static_cast<float>(k), 100 + k}; });
  const std::vector<Particle> out = kernel.run<Particle>(20, Vec3{1, 10, 100}, in);
  for (int k = 0; k < 20; ++k) {
    EXPECT_TRUE(out[k].position == (Vec{1 + k, 2 + 10 * k, 7}) &&
                out[k].mass == static_cast<float>(99 + k) && out[k].id == 100 + k)
        << k;
  }
}

TEST_P(Records, NestedAndPaddedStructsPassThroughEveryKindOfMemory) {
  const Kernel kernel({.group = {4}},
                      [](Var<Mixed> extra, In<Mixed> in, Out<Mixed> out, InOut<Particle> total) {
                        Shared<Mixed> tile(4);
                        Local<Mixed> own(2);
                        auto i = lw::index();
                        tile[i] = in[i];
                        barrier();
                        own[i % 2] = select(i == 0, extra, tile[i - 1]);
                        out[i] = own[i % 2];
                        atomic_add(total[0].id, own[i % 2].particle.id);
                      });
  const auto make = [](int k) {
    return Mixed{k % 2 == 1,
                 static_cast<std::int16_t>(-k),
                 {{}, 0.5f, k},
                 static_cast<std::uint8_t>(200 + k)};
  };
  const auto [out, total] =
      kernel.run<Mixed, Particle>(4, make(9), tabulate<Mixed>(4, make), std::vector<Particle>(1));
  for (int k = 0; k < 4; ++k) {
    const Mixed wanted = make(k == 0 ? 9 : k - 1);
    EXPECT_TRUE(out[k].flag == wanted.flag && out[k].small == wanted.small &&
                out[k].particle.id == wanted.particle.id && out[k].particle.mass == 0.5f &&
                out[k].last == wanted.last)
        << k;
  }
  EXPECT_EQ(total[0].id, 12);
}

TEST_P(Records, FieldsThatAnOutDoesNotStoreAreZeros) {
  const auto p = buffer(std::vector<Particle>(3, {{1, 1, 1}, 1, 1}));
  Kernel([](Out<Particle> out) { out[lw::index()].id = 5; }).launch(3, p);
  for (const Particle& each : p.read())
    EXPECT_TRUE(each.id == 5 && each.mass == 0 && each.position == Vec3{});
}

TEST_P(Records, VectorAlgebraGivesTheKnownValues) {
  const Kernel kernel = [](In<Vec3> v, Out<Vec3> out) {
    out[0] = cross(v[0], v[1]);
    out[1] = {dot(v[0], v[1]), length(v[0]), 0};
    out[2] = normalize(v[0]) * 7;
    out[3] = -(v[0] * v[1] - 1) / 2;
  };
  const auto out =
      kernel.run<Vec3>({.lanes = 1, .out = {{4}}}, std::vector<Vec3>{{2, 3, 6}, {1, 0, -1}});
  const Vec3 expected[] = {{-3, 8, -3}, {-4, 7, 0}, {2, 3, 6}, {-0.5, 0.5, 3.5}};
  for (int k = 0; k < 4; ++k) EXPECT_LT(length(out[k] - expected[k]), 1e-5) << k;
}

template <int N>
void expect_matrix_algebra(const Mat<float, N, N>& m, float known_determinant) {
  using M = Mat<float, N, N>;
  const Kernel kernel = [](In<M> in, Out<M> out, Out<float> determinants) {
    out[0] = in[0] * inverse(in[0]);
    out[1] = transpose(in[0]) * 2 - in[0];
    out[2][0] = in[0] * in[0][0];
    out[2](1, 0) = (in[0][0] * in[0])[1];
    determinants[0] = determinant(in[0]);
  };
  const auto [out, determinants] =
      kernel.run<M, float>({.lanes = 1, .out = {{3}, {1}}}, std::vector{m});
  EXPECT_EQ(determinants[0], known_determinant);
  float row_times_column = 0;
  for (int r = 0; r < N; ++r) {
    float row_times_row = 0;
    for (int c = 0; c < N; ++c) {
      EXPECT_NEAR(out[0](r, c), r == c ? 1 : 0, 1e-5);
      EXPECT_EQ(out[1](r, c), 2 * m(c, r) - m(r, c));
      row_times_row += m(r, c) * m(0, c);
    }
    EXPECT_EQ(out[2](0, r), row_times_row);
    row_times_column += m(0, r) * m(r, 1);
  }
  EXPECT_EQ(out[2](1, 0), row_times_column);
}

TEST_P(Records, MatrixAlgebraGivesTheKnownValues) {
  expect_matrix_algebra<2>({{{1, 2}, {3, 4}}}, -2);
  expect_matrix_algebra<3>({{{6, 1, 1}, {4, -2, 5}, {2, 8, 7}}}, -306);
  expect_matrix_algebra<4>({{{1, 0, 2, -1}, {3, 0, 0, 5}, {2, 1, 4, -3}, {1, 0, 5, 0}}}, 30);
}

TEST_P(Records, AtExtendsAnArrayAsPaddingWould) {
  const auto extended = [](const Boundaries& boundaries) {
    const Kernel kernel = [&](In<int> x, Out<int> out) {
      out[lw::index()] = x.at(lw::index() - 5, boundaries);
    };
    return kernel.run<int>(13, std::vector{1, 2, 3});
  };
  EXPECT_EQ(extended(Boundary::clamp()), (std::vector{1, 1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3, 3}));
  EXPECT_EQ(extended(Boundary::periodic()), (std::vector{2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2}));
  EXPECT_EQ(extended(Boundary::constant(9)), (std::vector{9, 9, 9, 9, 9, 1, 2, 3, 9, 9, 9, 9, 9}));
  EXPECT_EQ(extended(Boundary::mirror()), (std::vector{2, 3, 3, 2, 1, 1, 2, 3, 3, 2, 1, 1, 2}));
  EXPECT_EQ(extended(Boundary::mirror(-1)),
            (std::vector{2, 3, -3, -2, -1, 1, 2, 3, -3, -2, -1, 1, 2}));
  EXPECT_EQ(extended({{Boundary::constant(0), Boundary::clamp()}}),
            (std::vector{0, 0, 0, 0, 0, 1, 2, 3, 3, 3, 3, 3, 3}));
  LANEWISE_EXPECT_ERROR(KernelFault, extended(Boundary::stored()), "outside");
}

TEST_P(Records, AtAppliesTheAxesInOrderAtCorners) {
  const Kernel kernel = [](In<int, 2> m, Out<int, 2> out) {
    auto [i, j] = lw::index<2>();
    out(i, j) = m.at({i - 1, j - 1}, {{Boundary::constant(7), Boundary::periodic()},
                                      {Boundary::mirror(-1), Boundary::constant(8)}});
  };
  const std::vector m{1, 2, 3, 4};
  EXPECT_EQ(kernel.run<int>({4, 4}, HostView(m, {2, 2})),
            (std::vector{-7, 7, 7, 8, -1, 1, 2, 8, -3, 3, 4, 8, -1, 1, 2, 8}));
}

TEST_P(Records, AtOnAnEmptyArrayGivesTheConstantOrFaults) {
  const auto first = [](Boundary boundary) {
    return Kernel([&](In<int> x, Out<int> out) { out[0] = x.at(0, boundary); })
        .run<int>(1, std::vector<int>());
  };
  EXPECT_EQ(first(Boundary::constant(4)), std::vector{4});
  LANEWISE_EXPECT_ERROR(KernelFault, first(Boundary::periodic()), "shape (0)");
}

TEST_P(Records, SampleInterpolatesBetweenElements) {
  const auto sampled = [](Boundary boundary, const std::vector<Vec<float, 2>>& points) {
    const Kernel kernel = [&](In<std::uint8_t, 2> image, In<Vec<float, 2>> at, Out<float> out) {
      out[lw::index()] = sample(image, at[lw::index()], boundary);
    };
    const std::vector<std::uint8_t> image{0, 100, 200, 40};
    return kernel.run<float>(points.size(), HostView(image, {2, 2}), points);
  };
  EXPECT_EQ(sampled(Boundary::stored(), {{0, 0.25}, {0.5, 0}, {0.5, 0.5}, {1, 1}}),
            (std::vector<float>{25, 100, 85, 40}));
  EXPECT_EQ(sampled(Boundary::clamp(), {{-3.5, 1e20f}}), std::vector<float>{100});
  EXPECT_EQ(sampled(Boundary::periodic(), {{0, 1.75}}), std::vector<float>{25});
  EXPECT_EQ(sampled(Boundary::constant(0), {{1.5, 0}}), std::vector<float>{100});
  EXPECT_EQ(sampled(Boundary::mirror(), {{-1.5, 0}}), std::vector<float>{100});
}

TEST_P(Records, SampleInterpolatesEachComponent) {
  using Pixel = Vec<std::uint8_t, 2>;
  const Kernel kernel = [](In<Pixel, 2> image, Out<Vec<float, 2>> out) {
    out[0] = sample(image, {0.5f, 1.25f}, Boundary::periodic());
  };
  const std::vector<Pixel> image{{0, 8}, {100, 16}, {200, 24}, {40, 32}};
  const auto out = kernel.run<Vec<float, 2>>(1, HostView(image, {2, 2}));
  EXPECT_TRUE(out[0] == (Vec{77.5f, 22.0f}));
}

}  // namespace
}  // namespace lanewise::tests
