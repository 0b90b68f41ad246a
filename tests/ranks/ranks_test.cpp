// Grids on several ranks. check.py starts this under mpirun; LANEWISE_DEVICE chooses the device.
#include <lanewise/grid/mpi.hpp>
#include <thread>

#include "core/process.hpp"
#include "grid/host_grid.hpp"
#include "grid/planner.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

Communicator world() { return MPI_COMM_WORLD; }

void expect_cells(const Grid& grid, const HostGrid& host) {
  const int root = world().size() - 1;
  const std::vector<unsigned> all = grid.gather<unsigned>(root);
  EXPECT_TRUE(same_bits(all, world().rank() == root ? host.interior() : std::vector<unsigned>()));
  grid.exchange();
  const auto [begin, end] = host.part_of(grid);
  EXPECT_TRUE(same_bits(grid.padded().to_vector<unsigned>(), host.box(begin, end))) << host.sides;
}

void check(Problem problem, int steps, int in_a_pass) {
  const Stencil stencil = problem.stencil();
  std::vector<Grid> grids;
  for (const HostGrid& field : problem.fields) grids.push_back(field.on_device(MPI_COMM_WORLD));
  detail::grid::tuning() = {
      .steps = in_a_pass, .width = 1, .teams = 4, .prefetch = 1, .unroll = 1, .row = 192};
  stencil.advance(steps, grids[0], 11U, grids[1], grids[2]);
  detail::grid::tuning() = {};
  if (default_device().name() == "cpu") {
    EXPECT_EQ(stencil.state().latest()->steps, in_a_pass);
  }
  for (int step = 0; step < steps; ++step) problem.step(11);
  for (int k = 0; k < 3; ++k) expect_cells(grids[k], problem.fields[k]);
}

TEST(Ranks, MatchHostLoopsOnOneAxis) { check({1, {1, 1, 203}, {0, 0, 2}, "sssspp", 1}, 7, 3); }

// Four ranks cut these on both axes, and two or three on the longer.
TEST(Ranks, MatchHostLoopsOnTwoAxes) {
  check({2, {1, 79, 101}, {0, 1, 2}, "sspppp", 2}, 7, 3);
  check({2, {1, 101, 79}, {0, 2, 1}, "ss????", 3}, 7, 3);
  check({2, {1, 53, 50}, {0, 1, 1}, "ssssss", 5}, 5, 2);
  check({2, {1, 9, 11}, {0, 1, 2}, "ssp??p", 7}, 2, 1);
}

TEST(Ranks, MatchHostLoopsOnThreeAxes) { check({3, {26, 29, 19}, {1, 1, 1}, "pp??pp", 4}, 5, 2); }

TEST(Ranks, MatchHostLoopsOnRandomProblems) {
  const std::int64_t cases = detail::environment_integer("LANEWISE_GRID_CASES", 2);
  for (unsigned seed = 0; seed < cases; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937 random(seed);
    const int rank = 2 + static_cast<int>(seed % 2);
    Point size = {1, 1, 1}, radius{};
    std::string sides = "ssssss";
    for (int axis = 3 - rank; axis < 3; ++axis) {
      size[axis] = 32 + static_cast<int>(random() % (rank == 2 ? 60 : 5));
      radius[axis] = random() % 4 == 0 ? 0 : 1;
      sides.replace(2 * axis, 2, random() % 3 == 0 ? "pp" : "??");
    }
    check({rank, size, radius, sides, seed / 2}, 4, 2);
  }
}

TEST(Ranks, GiveTheFloatsOfOneProcess) {
  const Stencil heat = [](Near<float> u, F32 k) {
    return u(0, 0) + k * (u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1) - 4.0f * u(0, 0));
  };
  GridOptions options = {{263, 331}, 1, float32, {{Boundary::periodic()}, {Boundary::mirror()}}};
  const Grid alone(options);
  options.comm = MPI_COMM_WORLD;
  const Grid split(options);
  const std::vector<float> start =
      tabulate<float>(options.shape.size(), [](int k) { return k * 7919 % 1009; });
  alone.scatter(start);
  split.scatter(world().rank() == 0 ? start : std::vector<float>(), 0);
  heat.advance(40, alone, 0.2f);
  heat.advance(40, split, 0.2f);
  EXPECT_TRUE(
      same_bits(split.gather(0), world().rank() == 0 ? alone.gather() : std::vector<float>()));
}

TEST(Ranks, ReduceTensors) {
  const int rank = world().rank(), size = world().size();
  const Tensor own = asarray(std::vector{1.0f + rank, -1.0f * rank, rank == size - 1 ? NAN : 0.0f});
  const std::vector<float> sums = all_reduce(own, Reduce::sum, MPI_COMM_WORLD).to_vector<float>();
  EXPECT_EQ(2 * sums[0], size * (size + 1));
  EXPECT_EQ(all_reduce(own(1), Reduce::min, MPI_COMM_WORLD).item<float>(), 1 - size);
  const Tensor greatest = all_reduce(own, Reduce::max, MPI_COMM_WORLD);
  EXPECT_EQ(greatest(0).item<float>(), size);
  EXPECT_TRUE(std::isnan(greatest(2).item<float>()));
}

TEST(Ranks, WorkOnPartOfTheWorld) {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, world().rank() % 2, 0, &half);
  const HostGrid host(1, {1, 1, 7}, {0, 0, 2}, "sssspp", world().rank() % 2);
  const Grid grid = host.on_device(half);
  MPI_Comm_free(&half);
  grid.exchange();
  const auto [begin, end] = host.part_of(grid);
  EXPECT_TRUE(same_bits(grid.padded().to_vector<unsigned>(), host.box(begin, end)));
}

TEST(Ranks, FreeTheirDuplicatesOfCommunicators) {
  // MPI copies this attribute to a duplicate, and deletes it with each communicator.
  static int alive = 0;
  const auto copy = [](MPI_Comm, int, void*, void*, void*, int* copies) {
    *copies = 1;
    ++alive;
    return MPI_SUCCESS;
  };
  const auto remove = [](MPI_Comm, int, void*, void*) {
    --alive;
    return MPI_SUCCESS;
  };
  int key = 0;
  MPI_Comm_create_keyval(copy, remove, &key, nullptr);
  for (int round = 0; round < 30; ++round) {
    MPI_Comm own = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &own);
    MPI_Comm_set_attr(own, key, nullptr);
    ++alive;
    const Communicator ranks = own;
    MPI_Comm_free(&own);
    EXPECT_EQ(all_reduce(ones({}, int32), Reduce::max, ranks).item<int>(), 1);
  }
  EXPECT_LE(alive, 5);
}

TEST(Ranks, RefuseAThreadThatMpiWasNotStartedFor) {
  const Communicator ranks = world();
  std::thread([&] {
    LANEWISE_EXPECT_ERROR(ValueError, world(), "MPI_THREAD_SERIALIZED");
    if (ranks.size() == 1) return;
    LANEWISE_EXPECT_ERROR(ValueError, all_reduce(ones(1), Reduce::max, ranks),
                          "MPI_THREAD_SERIALIZED");
  }).join();
  EXPECT_EQ(all_reduce(ones({}, int32), Reduce::max, ranks).item<int>(), 1);
}

TEST(Ranks, AllGetTheSameRefusals) {
  LANEWISE_EXPECT_ERROR(ValueError, Communicator(MPI_COMM_NULL), "MPI_COMM_NULL");
  if (world().size() == 1) GTEST_SKIP() << "the rest need several ranks";
  const int rank = world().rank();
  LANEWISE_EXPECT_ERROR(ValueError, Grid({.shape = 1, .comm = world()}), "cannot be cut");
  LANEWISE_EXPECT_ERROR(ValueError, Grid({.shape = 5, .halo = 3, .comm = world()}), "halo (3");
  LANEWISE_EXPECT_ERROR(ValueError, Grid({.shape = 10 + rank, .comm = world()}), "differ");
  LANEWISE_EXPECT_ERROR(ValueError, all_reduce(zeros(rank + 1), Reduce::sum, world()), "differs");
  const Grid u({.shape = 10, .halo = 1, .comm = world()});
  LANEWISE_EXPECT_ERROR(ValueError, u.scatter(std::vector<float>(9), 1), "9");
  const Stencil shift = [](Near<float> v) { return v(1); };
  LANEWISE_EXPECT_ERROR(ValueError, shift.apply(Grid({.shape = 10}), u), "communicator");
  LANEWISE_EXPECT_ERROR(ValueError, Graph::record(u.device(), [&] { u.exchange(); }), "graph");
}

// check.py runs each of these alone, and expects the job to end with the message.
TEST(DISABLED_OneRank, CatchesAnErrorAndFinalizes) {
  const Grid u({.shape = 100, .halo = 1, .comm = world()});
  if (world().rank() == 1) {
    EXPECT_THROW(u.interior().write(std::vector<int>(3)), Error);
  } else {
    Stencil([](Near<float> v) { return v(1); }).advance(50, u);
    u.gather(0);
  }
}

TEST(DISABLED_OneRank, FaultsInAStencil) {
  const Grid u({.shape = 100, .halo = 1, .comm = world()});
  const Stencil picky = [](Near<float> v) {
    lanewise::check(index() != 99, "the last cell is unwelcome");
    return v(1);
  };
  picky.advance(50, u);
  u.gather(0);
}

}  // namespace
}  // namespace lanewise::tests

int main(int argc, char** argv) {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
