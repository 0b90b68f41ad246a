// Usage: demo [PICTURE.png]. A circular dam breaks in a square basin, on the best device present.
// It checks that no water is lost and that the waves are symmetric, and draws the depth.
#include <cmath>
#include <cstdio>

#include "finite_volume/simulation.hpp"
#include "progress_bar.hpp"

int main(int argc, char** argv) try {
  using namespace finite_volume;
  const char* path = argc > 1 ? argv[1] : "dam_break.png";
  const lw::Device device = lw::default_device();
  std::printf("device: %s (%s)\n", device.name().c_str(), device.info().description.c_str());
  std::fflush(stdout);

  const int side = device.info().is_gpu ? 1024 : device.name() == "cpu" ? 256 : 32;
  const double end = 7;  // Seconds: the wave has come back from the walls.
  Simulation water(problem_named("circular-dam"), scheme_names(false)[0], {side, side});
  const double mass = water.mass();
  examples::ProgressBar bar;
  water.run_until(end, [&] { bar.show(water.time() / end); });

  const lw::Tensor depth = water.fields()[0].interior();
  const double lost = std::abs(water.mass() / mass - 1);
  const auto lopsided = lw::max(lw::abs(depth - lw::flip(depth))).item<double>();
  std::printf("%ld steps of %d x %d cells in %.1f s, compiling included\n", water.steps(), side,
              side, bar.seconds());
  std::printf("water lost: %.1e of it; asymmetry: %.1e m\n", lost, lopsided);
  lw::write_png(path, lw::colormap(depth));
  std::printf("wrote %s\n", path);
  return lost < 1e-4 && lopsided < 1e-2 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
