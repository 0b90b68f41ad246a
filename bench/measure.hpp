// Timing, test data and output for the benchmark programs. bench/results.py reads the output.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <lanewise/lanewise.hpp>
#include <stdexcept>
#include <string>
#include <vector>

namespace lanewise::bench {

template <class Work>
double microseconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

inline double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

/// Such as "cuda" for "cuda:0".
inline std::string backend_of(const Device& device) {
  return device.name().substr(0, device.name().find(':'));
}

inline void report(const std::string& workload, const std::string& subject, double value) {
  std::printf("result\t%s\t%s\t%.4f\n", workload.c_str(), subject.c_str(), value);
  std::fflush(stdout);
}

inline void require(bool right, const std::string& workload) {
  if (!right) throw std::runtime_error("wrong result in " + workload);
}

/// Without a CUDA context, NVIDIA's driver lowers an idle GPU's clock to a quarter, and raises it
/// only after some tenths of a second of work.
inline void raise_clock(const Device& device, const std::function<void()>& work) {
  if (backend_of(device) != "webgpu" || !device.info().is_gpu) return;
  for (double busy = 0; busy < 600'000;) {
    busy += microseconds_of([&] {
      work();
      device.synchronize();
    });
  }
}

struct Subject {
  std::string name;
  std::function<void()> work;
};

/// Reports the microseconds of one call of each subject: the median of several batches, timed on
/// the host around a synchronise. The subjects take turns, so that drift affects all alike.
inline void compare(const Device& device, const std::string& workload, int calls,
                    const std::vector<Subject>& subjects) {
  constexpr int batches = 7;
  std::vector<std::vector<double>> times(subjects.size());
  const auto run_batch = [&](std::size_t k) {
    for (int call = 0; call < calls; ++call) subjects[k].work();
  };
  for (int batch = -1; batch < batches; ++batch) {
    if (batch == 0) raise_clock(device, [&] { run_batch(0); });
    for (std::size_t k = 0; k < subjects.size(); ++k) {
      const double time = microseconds_of([&] {
        run_batch(k);
        device.synchronize();
      });
      if (batch >= 0) times[k].push_back(time / calls);
    }
  }
  for (std::size_t k = 0; k < subjects.size(); ++k)
    report(workload, subjects[k].name, median(times[k]));
}

/// Scrambles a position into 32 random bits, alike on the host and in a kernel.
template <class Word>
Word scramble(Word position, unsigned seed) {
  Word bits = (position + seed * 0x3779b1U) * 0x9e3779b1U;
  bits = (bits ^ bits >> 15) * 0x85ebca6bU;
  bits = (bits ^ bits >> 13) * 0xc2b2ae35U;
  return bits ^ bits >> 16;
}

/// Element `position` of `random_floats`, in [0, 1).
inline float random_float(std::int64_t position, unsigned seed) {
  return static_cast<float>(scramble(static_cast<unsigned>(position), seed) >> 8) * 0x1p-24f;
}

inline Buffer<float> random_floats(const Device& device, std::int64_t count, unsigned seed) {
  const Buffer<float> values(device, count, uninitialized);
  Kernel([&](Out<float> out) {
    out[index()] = cast<float>(scramble(cast<unsigned>(index()), seed) >> 8) * 0x1p-24f;
  }).launch(count, values);
  return values;
}

/// Calls `test(position, value)` on the start, the middle and the end of a buffer.
template <class T, class Test>
bool holds_in_samples(const Buffer<T>& buffer, const Test& test) {
  const auto size = static_cast<std::int64_t>(buffer.size());
  const std::int64_t length = std::min<std::int64_t>(size, 50000);
  for (const std::int64_t start : {std::int64_t{0}, (size - length) / 2, size - length}) {
    const std::vector<T> values = buffer.reshape(size).slice(start, start + length).read();
    for (std::int64_t k = 0; k < length; ++k) {
      if (!test(start + k, values[k])) return false;
    }
  }
  return true;
}

}  // namespace lanewise::bench
