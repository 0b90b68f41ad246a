// Neighbours, boxes and meshes from C++, against results known in closed form. tests/python has the
// awkward cases.
#include <algorithm>
#include <cmath>

#include "algorithms/data.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Spatial);

using Vec2 = Vec<float, 2>;
using Vec3 = Vec<float, 3>;

struct Crowd {
  PointGrid::In<float, 2> grid;
  In<Vec2> positions;
};
LANEWISE_ARRAYS(Crowd, grid, positions);

TEST_P(Spatial, SortKeysIsStable) {
  const auto keys = tabulate<std::uint32_t>(10007, [](int k) { return k * 7919 % 1000; });
  std::vector<int> order = iota<int>(10007);
  std::ranges::stable_sort(order, {}, [&](int k) { return keys[k]; });
  const SortedKeys sorted = sort_keys(asarray(keys), 10);
  EXPECT_EQ(sorted.order.to_vector<int>(), order);
  EXPECT_EQ(sorted.keys.to_vector<std::uint32_t>(),
            tabulate<std::uint32_t>(10007, [&](int k) { return keys[order[k]]; }));
  LANEWISE_EXPECT_ERROR(
      KernelFault, sort_keys(asarray(std::vector{2, 256}), 8).order.to_vector<int>(), "lane (1)");
  LANEWISE_EXPECT_ERROR(TypeError, sort_keys(ones(3)), "float32");
}

TEST_P(Spatial, ALatticeHasFourNeighboursInAPeriodicBox) {
  const Buffer<Vec2> lattice(device(), tabulate<Vec2>(100, [](int k) {
                               return Vec2{static_cast<float>(k % 10),
                                           std::floor(static_cast<float>(k) / 10)};
                             }));
  const Kernel survey = [](const Crowd& crowd, Out<int> counts, Out<Vec2> pulls) {
    const I32 i = crowd.grid.order[lw::index()];
    for (auto j : crowd.grid.near(crowd.positions[i])) {
      if_(j == i, [] { continue_(); });
      counts[i] += 1;
    }
    for (const auto& [j, offset] : crowd.grid.offsets(crowd.positions[i])) pulls[i] += offset;
  };
  const auto [counts, pulls] =
      survey.run<int, Vec2>(100, std::tuple(PointGrid(lattice, 1), lattice));
  EXPECT_EQ((std::vector{counts[0], counts[5], counts[55]}), (std::vector{2, 3, 4}));
  EXPECT_EQ(pulls[9], (Vec2{-1, 1}));
  const PointGrid periodic(lattice, 1, PeriodicBox{{0, 0}, {10, 10}});
  EXPECT_EQ((survey.run<int, Vec2>(100, std::tuple(periodic, lattice))),
            std::tuple(std::vector(100, 4), std::vector(100, Vec2{})));
  LANEWISE_EXPECT_ERROR(TypeError,
                        (survey.run<int, Vec2>(1, std::tuple(PointGrid(ones({1, 3}), 1), lattice))),
                        "argument 1.grid", "Vec<float32, 3>");
}

TEST_P(Spatial, LoopsOverBoxesNestAndBreak) {
  const Tensor lows = broadcast_to(astype(arange(10), float32)(all, newaxis), {10, 3});
  const Kernel count = [](Bvh::In<> tree, Out<int> totals) {
    for (auto j : tree.overlapping(Var<Vec3>(Vec3{2, 2, 2}), Var<Vec3>(Vec3{4.5f, 9, 9}))) {
      totals[0] += j;
      for ([[maybe_unused]] auto k : tree.along({0.5f, 0.5f, 0.5f}, {1.0f, 1.0f, 1.0f}, 5.0f))
        totals[1] += 1;
    }
    for ([[maybe_unused]] auto j : tree.along({0.5f, 0.5f, 0.5f}, {1.0f, 1.0f, 1.0f})) {
      totals[2] += 1;
      if_(totals[2] == 6, [] { break_(); });
    }
  };
  EXPECT_EQ(count.run<int>({.lanes = 1, .out = {{3}}}, Bvh(lows, lows + 1)),
            (std::vector{10, 16, 6}));
  const auto leaves = [](Bvh::In<> tree) {
    for ([[maybe_unused]] auto j : tree.along({}, {1.0f, 0.0f, 0.0f})) break;
  };
  LANEWISE_EXPECT_ERROR(CompileError, Kernel(leaves), "native break");
}

TEST_P(Spatial, ATetrahedronIsHitMeasuredAndDifferentiated) {
  const Tensor vertices = asarray(std::vector<float>{0, 0, 0, 3, 0, 0, 0, 3, 0, 0, 0, 3}, {4, 3});
  const Tensor triangles = asarray(std::vector{0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3}, {4, 3});
  const Kernel probe = [](Mesh::In<> mesh, Out<float> out) {
    const auto hit = mesh.ray({0.5f, 0.5f, 9.0f}, {0.0f, 0.0f, -2.0f});
    const auto nearest = mesh.closest({2.0f, 2.0f, 2.0f});
    const F32 results[] = {hit.distance,
                           cast<float>(hit.face),
                           hit.normal.x,
                           nearest.point.y,
                           cast<float>(mesh.inside({0.5f, 0.5f, 0.5f})),
                           cast<float>(mesh.inside({2.0f, 2.0f, -1.0f}))};
    for (int k = 0; k < 6; ++k) out[k] = results[k];
  };
  const std::vector<float> found =
      probe.run<float>({.lanes = 1, .out = {{6}}}, Mesh(vertices, triangles));
  const float expected[] = {7, 3, 1 / std::sqrt(3.0f), 1, 1, 0};
  for (int k = 0; k < 6; ++k) EXPECT_NEAR(found[k], expected[k], 1e-5) << k;

  // The slanted face is at the height 3 s - 1 above the ray's foot.
  const auto distance = [&](const Tensor& scale) {
    const Tensor out = empty(6);
    probe.launch(1, Mesh(vertices * scale, triangles), out);
    return out(0);
  };
  EXPECT_NEAR(grad(distance)(ones({})).item<float>(), -3, 1e-5);
}

}  // namespace
}  // namespace lanewise::tests
