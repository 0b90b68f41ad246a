// A progress bar on standard error.
#pragma once

#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <string>

namespace examples {

/// On a terminal it redraws one line. Elsewhere, as under mpirun, it prints a line for each tenth.
class ProgressBar {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  void show(double fraction) {
    constexpr int width = 40;
    const int percent = static_cast<int>(100 * fraction);
    if (percent / (on_terminal_ ? 1 : 10) == shown_ / (on_terminal_ ? 1 : 10)) return;
    shown_ = percent;
    const std::string bar(percent * width / 100, '#');
    std::fprintf(stderr, "[%-*s] %3d%%, %.0f s left %s", width, bar.c_str(), percent,
                 seconds() * (1 - fraction) / fraction,
                 on_terminal_ && percent < 100 ? "  \r" : "\n");
  }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_ = Clock::now();
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  int shown_ = 0;
};

}  // namespace examples
