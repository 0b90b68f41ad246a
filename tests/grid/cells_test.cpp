// Grids of vectors and structs from C++. tests/python has the schedules, ranks and gradients.
#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(GridCells);

using Pair = Vec<int, 2>;
using Ints = std::vector<int>;

enum class Matter : std::uint8_t { air, rock };
struct Site {
  Matter matter;
  Pair flow;
  float stores[2];
};
LANEWISE_STRUCT(Site, matter, flow, stores);

TEST_P(GridCells, VectorsHaveABoundaryForEachComponent) {
  const GridOf<Pair> u(
      {.shape = 3,
       .halo = 1,
       .boundary = {{CellBoundary::mirror({1, -1}), CellBoundary::constant(Pair{7, 8})}}});
  u.scatter(std::vector<Pair>{{1, 2}, {3, 4}, {5, 6}});
  u.exchange();
  EXPECT_EQ(u.padded().shape(), Shape({5, 2}));
  EXPECT_EQ(u.padded().to_vector<int>(), (Ints{1, -2, 1, 2, 3, 4, 5, 6, 7, 8}));
  const Stencil sum = [](I32 gain, Near<Pair> v) { return v(-1) + gain * v(1); };
  sum.apply(u, 10, u);
  EXPECT_EQ(u.gather<int>(), (Ints{31, 38, 51, 62, 73, 84}));
  EXPECT_TRUE(u.gather()[2] == (Pair{73, 84}));
}

TEST_P(GridCells, MatricesAddTwoAxes) {
  const GridOf<Mat<int, 2, 3>> a({.shape = {1, 2}});
  const GridOf<Mat<int, 3, 2>> b({.shape = {1, 2}});
  a.scatter(iota<int>(12));
  const Stencil turn = [](Near<Mat<int, 2, 3>> m) { return transpose(m(0, 0)); };
  turn.apply(b, a);
  EXPECT_EQ(b.interior().shape(), Shape({1, 2, 3, 2}));
  EXPECT_EQ(b.interior()(0, 1).to_vector<int>(), (Ints{6, 9, 7, 10, 8, 11}));
}

TEST_P(GridCells, StructsAreSteppedWholeAndViewedByMember) {
  const GridOf<Site> sites({.shape = 3, .halo = 1, .boundary = Boundary::periodic()});
  const Grid count({.shape = 3, .dtype = int32});
  sites.scatter(std::vector<Site>{{Matter::air, {1, 2}, {0, 1}},
                                  {Matter::rock, {3, 4}, {0, 2}},
                                  {Matter::air, {5, 6}, {0, 3}}});
  const Stencil step = [](Near<Site> s, Near<int> n) {
    Var<Site> next = s(-1);
    if_(next.matter == Matter::rock, [&] { next.flow = -next.flow; });
    next.stores[0] += s(0).stores[1];
    return std::tuple{next, n(0) + next.flow.x};
  };
  step.advance(3, sites, count);
  EXPECT_EQ(sites.member(&Site::flow).interior().to_vector<int>(), (Ints{1, 2, -3, -4, 5, 6}));
  EXPECT_EQ(sites.member(&Site::stores).gather<float>(), (std::vector<float>{6, 1, 9, 2, 3, 3}));
  EXPECT_EQ(sites.gather()[1].matter, Matter::rock);
  EXPECT_EQ(count.gather<int>(), (Ints{9, 3, 3}));
  LANEWISE_EXPECT_ERROR(TypeError, sites.interior(), "Site", "member");
  LANEWISE_EXPECT_ERROR(TypeError, sites.gather<Pair>(), "holds Site", "Vec<int32, 2>");
  LANEWISE_EXPECT_ERROR(TypeError, step.advance(1, count, count), "argument 1", "Site");
  LANEWISE_EXPECT_ERROR(TypeError, GridOf<Pair>({.shape = 3, .dtype = int8}), "int8");
}

}  // namespace
}  // namespace lanewise::tests
