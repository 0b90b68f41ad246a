// Usage: mpirun bench_grid_ranks DEVICE SIDE. Times the heat equation on all the ranks, and checks
// it against one process.
#include <lanewise/grid/mpi.hpp>

#include "grid/fields.hpp"

namespace lanewise::bench {
namespace {

void run(std::int64_t side, const Communicator& comm) {
  constexpr int steps = 64;
  GridOptions options = {.shape = {side, side}, .halo = 1, .boundary = Boundary::periodic()};
  const Stencil heat = heat_stencil();
  const Grid alone = random_grid(options, 1);
  options.comm = comm;
  const Grid u = random_grid(options, 1);
  heat.advance(steps, alone, 0.1f);
  heat.advance(steps, u, 0.1f);
  const Shape first = u.origin(), size = u.interior().shape();
  const Tensor own =
      alone.interior()(Slice{first[0], first[0] + size[0]}, Slice{first[1], first[1] + size[1]});
  require(all(own == u.interior()).item<bool>(), "heat on ranks");

  std::vector<double> times(7);
  for (double& time : times) {
    MPI_Barrier(MPI_COMM_WORLD);
    time = microseconds_of([&] {
      heat.advance(steps, u, 0.1f);
      u.device().synchronize();
      MPI_Barrier(MPI_COMM_WORLD);
    });
  }
  if (comm.rank() == 0)
    report("heat", "ranks: " + std::to_string(comm.size()), median(times) / steps);
}

}  // namespace
}  // namespace lanewise::bench

int main(int argc, char** argv) {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  try {
    const lanewise::Communicator world = MPI_COMM_WORLD;
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    const lanewise::Scope scope = lanewise::Device(arguments.at(0)).use();
    lanewise::bench::run(std::stoll(arguments.at(1)), world);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
