// Usage: bench_grid DEVICE SIDE [WORKLOAD | CHOICE=VALUE,...]... Times one step of each workload.
//
// Fused steps are checked against single ones here, and results.py checks the cells that are
// printed against the peers'. A list of choices overrides the planner for the workloads after it,
// as in `steps=4,chunk=128`; `source=1` prints their code instead of running them.
#include <map>
#include <sstream>

#include "finite_volume/steps.hpp"
#include "grid/fields.hpp"
#include "grid/planner.hpp"

namespace lanewise::bench {
namespace {

struct Workload {
  Stencil stencil;
  GridOptions options;
  int steps;
  std::vector<float> lows = {0};  // Of each field's values.
};

Workload make_workload(const std::string& name, std::int64_t side) {
  const Boundary periodic = Boundary::periodic();
  const GridOptions square = {.shape = {side, side}, .halo = 1, .boundary = periodic};
  if (name == "one-step") return {heat_stencil(), square, 1};
  if (name == "heat") return {heat_stencil(), square, 64};
  if (name == "odd")
    return {
        heat_stencil(), {{side * 10001 / 16384, side * 12003 / 16384}, 1, float32, periodic}, 64};
  if (name == "walls") return {heat_stencil(), {square.shape, 1, float32, Boundary::mirror()}, 64};
  if (name == "fixed") return {heat_stencil(), {square.shape, 1}, 64};
  if (name == "nine-point") {
    const Stencil nine = [](Near<float> u, F32 k) {
      const F32 sides = u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1);
      const F32 corners = u(-1, -1) + u(-1, 1) + u(1, -1) + u(1, 1);
      return u(0, 0) + k * (sides + 0.25f * corners - 5.0f * u(0, 0));
    };
    return {nine, square, 64};
  }
  if (name == "wave") {
    const Stencil wave = [](Near<float> u, Near<float> before, F32 k) {
      const F32 around = u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1) - 4.0f * u(0, 0);
      return std::tuple{2.0f * u(0, 0) - before(0, 0) + k * around, u(0, 0)};
    };
    return {wave, square, 64, {0, 0}};
  }
  if (name == "seven-point") {
    const Stencil seven = [](Near<float> u, F32 k) {
      const F32 around =
          u(-1, 0, 0) + u(1, 0, 0) + u(0, -1, 0) + u(0, 1, 0) + u(0, 0, -1) + u(0, 0, 1);
      return u(0, 0, 0) + k * (around - 6.0f * u(0, 0, 0));
    };
    return {seven, {{side / 32, side / 32, side / 32}, 1, float32, periodic}, 24};
  }
  if (name == "kurganov-petrova") {
    using namespace finite_volume;
    return {Steps<ShallowWater>::forward(kurganov_petrova, {0, 1}),
            {{side / 4, side / 4}, 2, float32, periodic},
            4,
            {1, -0.5f, -0.5f}};
  }
  throw std::runtime_error("there is no workload " + name);
}

class Run {
 public:
  explicit Run(const Workload& workload) : stencil_(workload.stencil) {
    for (const float low : workload.lows)
      fields.push_back(random_grid(workload.options, fields.size() + 1, low));
  }

  void advance(int steps) const {
    if (fields.size() == 1) stencil_.advance(steps, fields[0], 0.1f);
    if (fields.size() == 2) stencil_.advance(steps, fields[0], fields[1], 0.1f);
    if (fields.size() == 3)
      stencil_.advance(steps, fields[0], fields[1], fields[2], 0.02f, 1.0f, 1.0f);
  }

  std::vector<Grid> fields;

 private:
  Stencil stencil_;
};

void check(const std::string& name, const Workload& workload, const Run& run) {
  const detail::grid::Tuning chosen = std::exchange(detail::grid::tuning(), {.marches = -1});
  const Run plain(workload);
  for (int step = 0; step < workload.steps; ++step) plain.advance(1);
  detail::grid::tuning() = chosen;
  for (std::size_t k = 0; k < run.fields.size(); ++k) {
    const Tensor difference = abs(run.fields[k].interior() - plain.fields[k].interior());
    const float worst = max(difference).item<float>();
    if (worst != 0) std::printf("%s\tdiffers from single steps by %g\n", name.c_str(), worst);
    // WebGPU drivers may round two kernels differently.
    require(worst <= (default_device().name().starts_with("webgpu") ? 1e-4f : 0), name);
  }
  const Tensor cells = run.fields[0].interior();
  std::printf("sample\t%s %s", name.c_str(), std::to_string(cells.shape()[0]).c_str());
  for (int third = 0; third <= 3; ++third) {
    Tensor cell = cells;
    while (cell.rank() > 0) cell = cell((cell.shape()[0] - 1) * third / 3);
    std::printf("\t%.7f", cell.item<float>());
  }
  std::printf("\n");
}

struct Choices {
  explicit Choices(const std::string& list = "") {
    detail::grid::Tuning& tuning = detail::grid::tuning() = {};
    const std::map<std::string, int*> names = {
        {"steps", &tuning.steps},   {"marches", &tuning.marches}, {"shuffles", &tuning.shuffles},
        {"width", &tuning.width},   {"height", &tuning.height},   {"teams", &tuning.teams},
        {"unroll", &tuning.unroll}, {"chunk", &tuning.chunk},     {"prefetch", &tuning.prefetch},
        {"batch", &tuning.batch},   {"row", &tuning.row},         {"source", &source}};
    std::istringstream stream(list);
    for (std::string name, value;
         std::getline(stream, name, '=') && std::getline(stream, value, ',');)
      *names.at(name) = std::stoi(value);
    if (!list.empty()) suffix = " " + list;
  }

  std::string suffix;
  int source = 0;
};

void measure(const std::string& name, std::int64_t side, const Choices& choices) {
  const Device device = default_device();
  Workload workload = make_workload(name, side);
  if (const int depth = detail::grid::tuning().steps; depth > 0 && workload.steps > depth)
    workload.steps -= workload.steps % depth;
  const Run run(workload);
  run.advance(workload.steps);
  const auto schedule = workload.stencil.state().latest();
  if (choices.source != 0)
    return static_cast<void>(std::puts(schedule->source(device.state()).c_str()));
  std::printf("%s\t%s\n", name.c_str(), schedule->describe().c_str());
  check(name, workload, run);
  const int calls = std::max(16 / workload.steps, 1);
  raise_clock(device, [&] { run.advance(workload.steps); });
  std::vector<double> times(5);
  for (double& time : times) {
    time = microseconds_of([&] {
      for (int call = 0; call < calls; ++call) run.advance(workload.steps);
      device.synchronize();
    });
  }
  report(name, backend_of(device) + choices.suffix, median(times) / (calls * workload.steps));
}

}  // namespace
}  // namespace lanewise::bench

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const lanewise::Device device(arguments.at(0));
  const lanewise::Scope scope = device.use();
  lanewise::bench::Choices choices;
  for (std::size_t k = 2; k < arguments.size(); ++k) {
    if (arguments[k].find('=') != std::string::npos) {
      choices = lanewise::bench::Choices(arguments[k]);
    } else {
      lanewise::bench::measure(arguments[k], std::stoll(arguments[1]), choices);
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
