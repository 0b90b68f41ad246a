// Solves the shallow-water or the Euler equations by finite volumes, on any number of ranks.
#include <charconv>
#include <cstdio>
#include <map>
#include <optional>

#include "netcdf_file.hpp"
#include "progress_bar.hpp"

#ifdef HAVE_MPI
#include <lanewise/grid/mpi.hpp>
#endif

namespace finite_volume {
namespace {

constexpr const char* usage = R"(usage: finite_volume [OPTION VALUE]...

  --problem    Water: circular-dam (the default) or stoker. Gas: sod or kelvin-helmholtz.
  --scheme     Water: kp (the default), kp-split, lax-friedrichs, force, hll, hll2 or waf.
               Gas: central-upwind.
  --columns    Cells along x. The default is 512.
  --rows       Cells along y. The default is as many as along x.
  --time       When to stop, in seconds. Each problem has its default.
  --output     A netCDF file for the fields.
  --snapshots  How many times to write them after the start. The default is 1.

LANEWISE_DEVICE chooses the device. Start it with mpirun to use several ranks.
)";

class Options {
 public:
  explicit Options(const std::vector<std::string>& words) {
    for (std::size_t k = 0; k < words.size(); k += 2) {
      const bool known = words[k].starts_with("--") &&
                         std::string_view(usage).find("  " + words[k] + " ") != std::string::npos;
      if (!known || k + 1 == words.size()) {
        throw lw::ValueError(
            "\"" + words[k] + (known ? "\" has no value." : "\" is not an option."), "see --help.");
      }
      values_[words[k]] = words[k + 1];
    }
  }

  std::string text(const std::string& name, const std::string& otherwise) const {
    return values_.contains(name) ? values_.at(name) : otherwise;
  }
  template <class T>
  T positive(const std::string& name, T value) const {
    if (!values_.contains(name)) return value;
    const std::string& word = values_.at(name);
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    if (error == std::errc() && *end == '\0' && value > 0 && std::isfinite(value)) return value;
    throw lw::ValueError(name + " is given \"" + word + "\".", "give a positive number.");
  }

 private:
  std::map<std::string, std::string> values_;
};

void run(const Options& options, const lw::Communicator& comm) {
  const Problem& problem = problem_named(options.text("--problem", "circular-dam"));
  const std::string scheme = options.text("--scheme", scheme_names(problem.is_gas)[0]);
  const int columns = options.positive("--columns", 512);
  const int rows = options.positive("--rows", columns);
  const double end = options.positive("--time", problem.end_time);
  const int snapshots = options.positive("--snapshots", 1);

  Simulation simulation(problem, scheme, {rows, columns}, comm);
  std::optional<NetcdfFile> file;
  if (const std::string path = options.text("--output", ""); !path.empty())
    file.emplace(path, simulation, comm).append();
  const double mass = simulation.mass();
  examples::ProgressBar bar;
  for (int snapshot = 1; snapshot <= snapshots; ++snapshot) {
    simulation.run_until(end * (1.0 * snapshot / snapshots), [&] {
      if (comm.rank() == 0) bar.show(simulation.time() / end);
    });
    if (file) file->append();
  }
  const double change = simulation.mass() / mass - 1;
  const std::size_t hash = simulation.hash();
  if (comm.rank() != 0) return;
  std::printf("%s on %s, %d rank(s): %ld steps of %d x %d cells in %.2f s; mass changed by %.1e\n",
              scheme.c_str(), lw::default_device().name().c_str(), comm.size(), simulation.steps(),
              rows, columns, bar.seconds(), change);
  std::printf("The state's hash is %016zx.\n", hash);
}

int run_and_report(const std::vector<std::string>& words, const lw::Communicator& comm) try {
  if (words == std::vector<std::string>{"--help"}) {
    if (comm.rank() == 0) std::fputs(usage, stdout);
  } else {
    run(Options(words), comm);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

}  // namespace
}  // namespace finite_volume

int main(int argc, char** argv) {
#ifdef HAVE_MPI
  int threads = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threads);
  const int status = finite_volume::run_and_report({argv + 1, argv + argc}, MPI_COMM_WORLD);
  MPI_Finalize();
  return status;
#else
  return finite_volume::run_and_report({argv + 1, argv + argc}, {});
#endif
}
