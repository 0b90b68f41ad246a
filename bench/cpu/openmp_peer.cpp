// The workloads as vectorised OpenMP. run.py builds it with -O3 -march=native -ffast-math, which
// also lets it call glibc's vector functions.
#include <sys/mman.h>

#include <cstdlib>

#include "workloads.hpp"

using namespace workloads;

const char* const workloads::subject = "openmp";

namespace {

/// A copy on huge pages, as Lanewise's and NumPy's arrays are. It is never freed.
template <class T>
T* place(const std::vector<T>& values) {
  constexpr std::size_t page = std::size_t{2} << 20;
  const std::size_t bytes = (values.size() * sizeof(T) / page + 1) * page;
  T* copy = static_cast<T*>(std::aligned_alloc(page, bytes));
  madvise(copy, bytes, MADV_HUGEPAGE);
#pragma omp parallel for
  for (std::size_t k = 0; k < values.size(); ++k) copy[k] = values[k];
  return copy;
}

void add(float* __restrict a, const float* __restrict b) {
#pragma omp parallel for simd
  for (int i = 0; i < cells; ++i) a[i] += b[i];
}

[[gnu::noipa]] void add_few(float* a, const float* b, int count) {
  for (int i = 0; i < count; ++i) a[i] += b[i];
}

void heat(const float* __restrict u, float* __restrict next) {
#pragma omp parallel for
  for (int row = 1; row < side - 1; ++row) {
#pragma omp simd
    for (int i = row * side + 1; i < (row + 1) * side - 1; ++i) {
      next[i] = u[i] + 0.1f * (u[i - side] + u[i + side] + u[i - 1] + u[i + 1] - 4.0f * u[i]);
    }
  }
}

void chain(const float* a, const float* b, const float* c, float* __restrict out) {
#pragma omp parallel for simd
  for (int i = 0; i < cells; ++i) out[i] = std::tanh(a[i] * b[i] + c[i]) * 0.5f + std::sqrt(a[i]);
}

void nbody(const float* __restrict p, float* __restrict pull) {
#pragma omp parallel for
  for (int i = 0; i < bodies; ++i) {
    float ax = 0, ay = 0, az = 0;
#pragma omp simd reduction(+ : ax, ay, az)
    for (int j = 0; j < bodies; ++j) {
      const float dx = p[j] - p[i], dy = p[bodies + j] - p[bodies + i],
                  dz = p[2 * bodies + j] - p[2 * bodies + i];
      const float square = dx * dx + dy * dy + dz * dz + softening;
      const float strength = p[3 * bodies + j] / (square * std::sqrt(square));
      ax += dx * strength;
      ay += dy * strength;
      az += dz * strength;
    }
    pull[i] = ax;
    pull[bodies + i] = ay;
    pull[2 * bodies + i] = az;
  }
}

/// A strip of pixels iterates together, until all of them have escaped.
void mandelbrot(int* counts) {
  constexpr int strip = 32, between_tests = 4;
#pragma omp parallel for schedule(dynamic)
  for (int row = 0; row < pixels; ++row) {
    const float cy = static_cast<float>(row) * (3.0f / pixels) - 1.5f;
    for (int first = 0; first < pixels; first += strip) {
      float xs[strip] = {}, ys[strip] = {};
      int steps[strip] = {};
      for (int done = 0, active = 1; done < iterations && active != 0; done += between_tests) {
        active = 0;
#pragma omp simd reduction(| : active)
        for (int k = 0; k < strip; ++k) {
          const float cx = static_cast<float>(first + k) * (3.0f / pixels) - 2.0f;
          float x = xs[k], y = ys[k];
          int inside = steps[k] == done;
#pragma GCC unroll between_tests
          for (int step = 0; step < between_tests; ++step) {
            inside &= x * x + y * y <= 4.0f;
            steps[k] += inside;
            const float next = x * x - y * y + cx;
            y = 2.0f * x * y + cy;
            x = next;
          }
          // Zeros keep the pixels that have escaped from overflowing.
          xs[k] = inside != 0 ? x : 0.0f;
          ys[k] = inside != 0 ? y : 0.0f;
          active |= inside;
        }
      }
      std::copy_n(steps, strip, counts + row * pixels + first);
    }
  }
}

}  // namespace

int main() {
  const std::vector<float> few = input(64, 1);
  std::vector<float> sums(64);
  report(
      "launch",
      [&] {
        for (int k = 0; k < 1000; ++k) add_few(sums.data(), few.data(), 64);
      },
      [&] { return sums; }, 1000);

  float* a = place(input(cells, 1));
  const float* b = place(input(cells, 2));
  const float* c = place(input(cells, 3));
  const float* points = place(input(4 * bodies, 4));
  float* out = place(std::vector<float>(cells));
  int* counts = place(std::vector<int>(std::size_t{pixels} * pixels));
  report("heat", [&] { heat(a, out); }, [&] { return std::span(out, cells); });
  report("tanh", [&] { chain(a, b, c, out); }, [&] { return std::span(out, cells); });
  report("add", [&] { add(a, b); }, [&] { return std::span(a, cells); });
  report(
      "nbody", [&] { nbody(points, out); },
      [&] { return std::span(out, std::size_t{3} * bodies); });
  report(
      "mandelbrot", [&] { mandelbrot(counts); },
      [&] { return std::span(counts, std::size_t{pixels} * pixels); });
}
