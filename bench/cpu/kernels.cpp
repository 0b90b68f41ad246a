// The workloads as Lanewise kernels on `cpu`, with bounds checks on.
#include <lanewise/lanewise.hpp>
#include <optional>

#include "workloads.hpp"

namespace lw = lanewise;
using namespace workloads;

const char* const workloads::subject = "lanewise";

namespace {

void time_latencies(const lw::Device& device) {
  lw::Buffer<float> x(device, input(64, 1));
  lw::Buffer<float> y(device, 64);
  lw::Buffer<float> spare(device, 64);
  std::optional<lw::Kernel> add;
  report_time(
      "compile", seconds([&] {
        add.emplace([](lw::InOut<float> a, lw::In<float> b) { a[lw::index()] += b[lw::index()]; });
        add->launch(64, spare, x);
      }));
  constexpr int calls = 1000;
  report(
      "launch",
      [&] {
        for (int k = 0; k < calls; ++k) add->launch(64, y, x);
      },
      [&] { return y.read(); }, calls);
}

void time_streams(const lw::Device& device) {
  lw::Buffer<float> a(device, input(cells, 1));
  lw::Buffer<float> b(device, input(cells, 2));
  lw::Buffer<float> c(device, input(cells, 3));
  lw::Buffer<float> out(device, cells);
  const auto result = [&] { return out.read(); };

  const lw::Kernel heat = [](lw::In<float> u, lw::InOut<float> next, lw::I32 n) {
    const auto [row, column] = lw::index<2>();
    const auto i = (row + 1) * n + column + 1;
    next[i] = u[i] + 0.1f * (u[i - n] + u[i + n] + u[i - 1] + u[i + 1] - 4.0f * u[i]);
  };
  report("heat", [&] { heat.launch({side - 2, side - 2}, a, out, side); }, result);

  const lw::Kernel chain = [](lw::In<float> x, lw::In<float> y, lw::In<float> z, lw::Out<float> r) {
    const auto i = lw::index();
    r[i] = lw::tanh(x[i] * y[i] + z[i]) * 0.5f + lw::sqrt(x[i]);
  };
  report("tanh", [&] { chain.launch(cells, a, b, c, out); }, result);

  const lw::Kernel add = [](lw::InOut<float> x, lw::In<float> y) {
    x[lw::index()] += y[lw::index()];
  };
  report("add", [&] { add.launch(cells, a, b); }, [&] { return a.read(); });
}

void time_nbody(const lw::Device& device) {
  lw::Buffer<float> points(device, input(4 * bodies, 4));
  lw::Buffer<float> out(device, 3 * bodies);
  const lw::Kernel nbody = [](lw::In<float> p, lw::InOut<float> pull) {
    const auto i = lw::index();
    const lw::F32 x = p[i], y = p[bodies + i], z = p[2 * bodies + i];
    lw::F32 ax, ay, az;
    for (auto j : lw::range(bodies)) {
      const auto dx = p[j] - x, dy = p[bodies + j] - y, dz = p[2 * bodies + j] - z;
      const auto square = dx * dx + dy * dy + dz * dz + softening;
      const auto strength = p[3 * bodies + j] / (square * lw::sqrt(square));
      ax += dx * strength;
      ay += dy * strength;
      az += dz * strength;
    }
    pull[i] = ax;
    pull[bodies + i] = ay;
    pull[2 * bodies + i] = az;
  };
  report("nbody", [&] { nbody.launch(bodies, points, out); }, [&] { return out.read(); });
}

void time_mandelbrot(const lw::Device& device) {
  lw::Buffer<int> out(device, pixels * pixels);
  const lw::Kernel mandelbrot = [](lw::InOut<int> counts) {
    const auto [row, column] = lw::index<2>();
    const auto cx = lw::cast<float>(column) * (3.0f / pixels) - 2.0f;
    const auto cy = lw::cast<float>(row) * (3.0f / pixels) - 1.5f;
    lw::F32 x, y;
    lw::I32 count;
    lw::while_([&] { return count < iterations && x * x + y * y <= 4.0f; },
               [&] {
                 const auto next = x * x - y * y + cx;
                 y = 2.0f * x * y + cy;
                 x = next;
                 ++count;
               });
    counts[row * pixels + column] = count;
  };
  report(
      "mandelbrot", [&] { mandelbrot.launch({pixels, pixels}, out); }, [&] { return out.read(); });
}

void time_tiled(const lw::Device& device) {
  lw::Buffer<float> left(device, input(matrix * matrix, 5));
  lw::Buffer<float> right(device, input(matrix * matrix, 6));
  lw::Buffer<float> out(device, matrix * matrix);
  const lw::Kernel matmul({.group = {tile, tile}},
                          [](lw::In<float> a, lw::In<float> b, lw::InOut<float> c, lw::I32 n) {
                            lw::Shared<float, 2> a_tile({tile, tile}, lw::uninitialized);
                            lw::Shared<float, 2> b_tile({tile, tile}, lw::uninitialized);
                            const auto [row, column] = lw::index<2>();
                            const auto [y, x] = lw::local_index<2>();
                            lw::F32 sum;
                            for (auto step : lw::range(n / tile)) {
                              a_tile(y, x) = a[row * n + step * tile + x];
                              b_tile(y, x) = b[(step * tile + y) * n + column];
                              lw::barrier();
                              for (auto k : lw::range(tile)) sum += a_tile(y, k) * b_tile(k, x);
                              lw::barrier();
                            }
                            c[row * n + column] = sum;
                          });
  report(
      "tiled", [&] { matmul.launch({matrix, matrix}, left, right, out, matrix); },
      [&] { return out.read(); });
}

}  // namespace

int main() try {
  std::optional<lw::Device> device;
  report_time("open", seconds([&] { lw::Buffer<float> first(device.emplace("cpu"), 1); }));
  time_latencies(*device);
  time_streams(*device);
  time_nbody(*device);
  time_mandelbrot(*device);
  time_tiled(*device);
} catch (const lw::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
