// Grids, and what a user sees of stencils.
#include <future>

#include "grid/host_grid.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Grids);
LANEWISE_DEVICE_SUITE(Stencils);

using Ints = std::vector<int>;

Grid ring_of(const Ints& cells) {
  const Grid grid({cells.size(), 1, int32, Boundary::periodic()});
  grid.interior().write(cells);
  return grid;
}

Stencil shift_right() {
  return [](Near<int> u) { return u(-1); };
}

TEST_P(Grids, StartAsZerosWithAlignedRows) {
  const Grid u(device(), {.shape = {3, 301}, .halo = {1, 2}});
  EXPECT_EQ(u.shape(), Shape({3, 301}));
  EXPECT_EQ(u.halo(), Shape({1, 2}));
  EXPECT_EQ(u.origin(), Shape({0, 0}));
  EXPECT_EQ(u.padded().shape(), Shape({5, 305}));
  EXPECT_EQ(u.interior().strides()[0] % 32, 0);
  EXPECT_EQ(u.interior().layout().offset % 32, 0);
  EXPECT_EQ(u.padded().to_vector<float>(), std::vector<float>(std::size_t{5} * 305));
}

TEST_P(Grids, MoveAnyRegionToAndFromTheHost) {
  const Grid u({.shape = {2, 3}, .halo = 1, .dtype = int32});
  u.interior().write(Ints{1, 2, 3, 4, 5, 6});
  u.padded()(Slice{0, 2}, Slice{0, 2}).write(Ints{-1, -2, -3, -4});
  Ints given(4);
  const PendingCopy later = u.padded()(Slice{1, 3}, Slice{3, 5}).read_async(given);
  EXPECT_EQ(u.padded().to_vector<int>(),
            (Ints{-1, -2, 0, 0, 0, -3, -4, 2, 3, 0, 0, 4, 5, 6, 0, 0, 0, 0, 0, 0}));
  u.interior().assign(9);
  later.get();
  EXPECT_EQ(given, (Ints{3, 0, 6, 0}));
}

TEST_P(Grids, PadLikeNumPy) {
  const auto padded = [](const Boundary& boundary) {
    const Grid u({3, 4, int32, boundary});
    u.scatter(Ints{1, 2, 3});
    u.exchange();
    return u.padded().to_vector<int>();
  };
  EXPECT_EQ(padded(Boundary::periodic()), (Ints{3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1}));
  EXPECT_EQ(padded(Boundary::clamp()), (Ints{1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3}));
  EXPECT_EQ(padded(Boundary::constant(8)), (Ints{8, 8, 8, 8, 1, 2, 3, 8, 8, 8, 8}));
  EXPECT_EQ(padded(Boundary::mirror()), (Ints{3, 3, 2, 1, 1, 2, 3, 3, 2, 1, 1}));
  EXPECT_EQ(padded(Boundary::mirror(-1)), (Ints{3, -3, -2, -1, 1, 2, 3, -3, -2, -1, 1}));
}

TEST_P(Grids, FillEverySideAndCorner) {
  // Each boundary meets others on each side. The first axis is narrower than its halo.
  const std::string letters = "spckmnspckmn";
  for (unsigned k = 0; k < 6; ++k) {
    const HostGrid host(3, {2, 5, 7}, {5, 1, 2}, letters.substr(k, 6), k);
    const Grid grid = host.on_device();
    grid.exchange();
    const auto [begin, end] = host.part_of(grid);
    EXPECT_TRUE(same_bits(grid.padded().to_vector<unsigned>(), host.box(begin, end))) << host.sides;
  }
}

TEST_P(Grids, MayBeEmpty) {
  const Grid u({{10, 0}, 1, float32, Boundary::periodic()});
  u.exchange();
  Stencil([](Near<float> v) { return v(1, 1); }).advance(3, u);
  EXPECT_TRUE(u.gather().empty());
  EXPECT_EQ(u.padded().to_vector<float>(), std::vector<float>(24));
}

TEST_P(Grids, RefuseBadOptions) {
  LANEWISE_EXPECT_ERROR(ValueError, Grid({.shape = {2, 2, 2, 2}}), "(2, 2, 2, 2)");
  LANEWISE_EXPECT_ERROR(ValueError, Grid({.shape = {2, -2}}), "(2, -2)");
  LANEWISE_EXPECT_ERROR(ValueError, Grid({.shape = 4, .halo = {1, 1}}), "halo (1, 1)");
  LANEWISE_EXPECT_ERROR(ValueError, Grid({.shape = 4, .halo = -1}), "halo (-1");
  LANEWISE_EXPECT_ERROR(ValueError, Grid({.shape = 1L << 40}), "2000000000");
  LANEWISE_EXPECT_ERROR(Error, Grid({.shape = {1 << 30, 1 << 30, 1 << 30}}));
  LANEWISE_EXPECT_ERROR(ValueError, Grid({4, 1, int32, Boundary::constant(0.5)}), "0.5");
  LANEWISE_EXPECT_ERROR(ValueError, Grid({4, 1, int32, {{Boundary::clamp()}, {Boundary::clamp()}}}),
                        "2 axes");
  const Grid u({.shape = 4});
  LANEWISE_EXPECT_ERROR(ValueError, u.scatter(std::vector<float>(5)), "5");
  LANEWISE_EXPECT_ERROR(TypeError, u.gather<int>(), "float32", "int32");
  LANEWISE_EXPECT_ERROR(ValueError, u.gather(1), "root is 1");
}

TEST_P(Stencils, ApplyToSeveralTargetsThatMayBeInputs) {
  const Stencil rule = [](Near<int> a, Near<int> b, I32 k) {
    return std::tuple{b(1) * k, a(-1) + b(0), cast<float>(index() * 10 + lane_count())};
  };
  const Grid a = ring_of({1, 2, 3}), b = ring_of({10, 20, 30}), c({.shape = 3});
  rule.apply({a, b, c}, a, b, full({}, 1) + 1);
  EXPECT_EQ(a.gather<int>(), (Ints{40, 60, 20}));
  EXPECT_EQ(b.gather<int>(), (Ints{13, 21, 32}));
  EXPECT_EQ(c.gather(), (std::vector<float>{3, 13, 23}));
}

TEST_P(Stencils, KeepViewsAndPendingWorkRight) {
  const Grid u = ring_of({1, 2, 3, 4, 5});
  const Stencil shift = shift_right();
  const Tensor before = u.interior() * 10;
  shift.advance(1, u);
  const Tensor view = u.interior();
  shift.advance(0, u);
  shift.apply(u, u);
  EXPECT_EQ(view.to_vector<int>(), (Ints{4, 5, 1, 2, 3}));
  shift.advance(2, u);
  view(0).assign(9);
  EXPECT_EQ(u.gather<int>(), (Ints{9, 3, 4, 5, 1}));
  EXPECT_EQ(before.to_vector<int>(), (Ints{10, 20, 30, 40, 50}));
}

TEST_P(Stencils, SeeEachStepThroughAnAlias) {
  const Grid u = ring_of({1, 2, 3});
  Stencil([](Near<int> v, Near<int> same) { return v(0) + same(0); }).advance(3, u, u);
  Stencil([](Near<int> v, I32 first) { return v(0) + first; }).advance(2, u, u.interior()(0));
  EXPECT_EQ(u.gather<int>(), (Ints{32, 40, 48}));
}

TEST_P(Stencils, ReplayInAGraph) {
  const Grid u = ring_of({1, 2, 3, 4, 5});
  const Stencil shift = shift_right();
  const Graph graph = Graph::record(device(), [&] { shift.advance(1, u); });
  graph.launch();
  shift.advance(1, u);
  graph.launch();
  EXPECT_EQ(u.gather<int>(), (Ints{3, 4, 5, 1, 2}));
}

TEST_P(Stencils, RunOnSeveralThreadsAndStreams) {
  const Stencil shift = shift_right();
  const Grid u = ring_of({1, 2, 3}), v = ring_of({4, 5, 6});
  const auto turn = [&](const Grid& ring) {
    const Stream stream(ring.device());
    const Scope on = stream.use();
    for (int step = 0; step < 10; ++step) shift.advance(1, ring);
  };
  std::future<void> other = std::async(std::launch::async, turn, u);
  turn(v);
  other.get();
  EXPECT_EQ(u.gather<int>(), (Ints{3, 1, 2}));
  EXPECT_EQ(v.gather<int>(), (Ints{6, 4, 5}));
}

TEST_P(Stencils, MayReachFar) {
  const Grid u({{210, 205}, 200, int32, Boundary::clamp()});
  u.interior()(-1, 0).assign(7);
  Stencil([](Near<int> v) { return v(200, -200); }).advance(2, u);
  EXPECT_EQ(u.gather<int>(), Ints(u.shape().size(), 7));
}

TEST_P(Stencils, MayLoopAndCheck) {
  const Stencil collatz = [](Near<int> u) {
    Local<int> seen(4);
    I32 n = u(1), steps = 0;
    check(n > 0, "the start must be positive");
    while_([&] { return n > 1; },
           [&] {
             n = select(n % 2 == 0, n / 2, 3 * n + 1);
             steps += 1;
           });
    seen[index()] = steps;
    return I32(seen[index()]);
  };
  const Grid u = ring_of({6, 27, 7});
  collatz.advance(2, u);  // First 111, 16 and 8.
  EXPECT_EQ(u.gather<int>(), (Ints{4, 3, 69}));
  LANEWISE_EXPECT_ERROR(KernelFault, (collatz.advance(1, ring_of({1, 0})), device().synchronize()),
                        "must be positive");
  LANEWISE_EXPECT_ERROR(KernelFault,
                        (collatz.advance(1, ring_of({1, 1, 1, 1, 1})), device().synchronize()),
                        "grid_test.cpp", "index (4");
}

TEST_P(Stencils, RefuseGridsThatDoNotSuit) {
  const Stencil wide = [](Near<float> u, F32 k) { return k * u(-1, 2); };
  const Grid u({.shape = {4, 5}, .halo = 2}), thin({.shape = {4, 5}, .halo = 1});
  LANEWISE_EXPECT_ERROR(ValueError, wide.advance(1, thin, 1.0f), "grid_test.cpp", "(1, 2)",
                        "(1, 1)");
  LANEWISE_EXPECT_ERROR(ValueError, wide.advance(-1, u, 1.0f), "-1 steps");
  LANEWISE_EXPECT_ERROR(TypeError, wide.advance(1, u), "takes 2 arguments");
  LANEWISE_EXPECT_ERROR(TypeError, wide.advance(1, u, u), "argument 2");
  LANEWISE_EXPECT_ERROR(TypeError, wide.advance(1, u.interior(), 1.0f), "argument 1");
  LANEWISE_EXPECT_ERROR(TypeError, wide.advance(0, u, u.interior()), "argument 2", "(4, 5)");
  LANEWISE_EXPECT_ERROR(TypeError, wide.advance(1, Grid({{4, 5}, 2, int32}), 1.0f), "int32");
  LANEWISE_EXPECT_ERROR(TypeError, wide.advance(1, Grid({4, 2}), 1.0f), "2 axes");
  LANEWISE_EXPECT_ERROR(TypeError, wide.apply({u, thin}, u, 1.0f), "2 targets");
  LANEWISE_EXPECT_ERROR(ValueError, wide.apply(Grid({.shape = {4, 6}}), u, 1.0f), "(4, 5)",
                        "(4, 6)");
  const Stencil two = [](Near<float> v) { return std::array{v(0, 0), v(0, 0)}; };
  LANEWISE_EXPECT_ERROR(TypeError, two.advance(1, u), "2 results");
  LANEWISE_EXPECT_ERROR(ValueError, two.apply({u, u}, thin), "more than one result");
  if (GetParam() == "reference") return;
  const Grid elsewhere(Device("reference"), {.shape = {4, 5}});
  LANEWISE_EXPECT_ERROR(ValueError, wide.apply(elsewhere, u, 1.0f), "reference");
}

TEST_P(Stencils, RefuseWhatOnlyKernelsCanDo) {
  LANEWISE_EXPECT_ERROR(CompileError, Stencil([](Near<int> u) { return u(0) + u(0, 0); }),
                        "offsets");
  LANEWISE_EXPECT_ERROR(CompileError, Stencil([](Near<int> u) { return u(0) + local_index(); }),
                        "local_index");
  LANEWISE_EXPECT_ERROR(CompileError, Stencil([](Near<int> u) { return return_(), u(0); }),
                        "return_");
}

}  // namespace
}  // namespace lanewise::tests
