// The sizes, inputs and timing that the C++ programs share. numba_peer.py repeats them.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <span>
#include <vector>

namespace workloads {

/// Whose times these are. Each program defines it.
extern const char* const subject;

inline constexpr int side = 4096;
inline constexpr int cells = side * side;
inline constexpr int bodies = 8192;
inline constexpr float softening = 0.01f;
inline constexpr int pixels = 1024;
inline constexpr int iterations = 256;
inline constexpr int matrix = 1024;
inline constexpr int tile = 16;

/// Scattered values from 0 up to 1.
inline std::vector<float> input(int count, std::uint32_t seed) {
  std::vector<float> values(count);
  for (std::uint32_t k = 0; k < values.size(); ++k) {
    const std::uint32_t mixed = (k + seed) * 2654435761U;
    values[k] = static_cast<float>((mixed ^ mixed >> 15) * 2246822519U >> 8) * 0x1p-24f;
  }
  return values;
}

/// Prints the line that bench/results.py reads.
inline void report_time(const char* name, double time) {
  std::printf("result\t%s\t%s\t%.9g\n", name, subject, 1e6 * time);
}

template <class Work>
double seconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Prints the best time for one of the `calls` that `work` makes, and a checksum of what `result()`
/// gives after the first run.
template <class Work, class Result>
void report(const char* name, const Work& work, const Result& result, int calls = 1) {
  work();
  double checksum = 0;
  for (const auto value : result()) checksum += std::abs(value);
  double best = seconds(work);
  double total = best;
  for (int runs = 1; runs < 3 || total < 0.3; ++runs) {
    const double time = seconds(work);
    best = std::min(best, time);
    total += time;
  }
  report_time(name, best / calls);
  std::printf("sample\t%s\t%.9g\n", name, checksum);
}

}  // namespace workloads
