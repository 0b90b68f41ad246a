#include "backends/cpu/thread_pool.hpp"

#include <chrono>
#include <system_error>

#include "core/float_mode.hpp"
#include "core/host_memory.hpp"
#include "core/report.hpp"

namespace lanewise::detail::cpu {
namespace {

/// Waking a thread takes tens of microseconds, so a gap between launches is worth spinning for.
constexpr std::chrono::microseconds spin_time{200};

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Waits until `word` holds a value that passes `test`, and returns it.
template <class Test>
std::uint32_t await(const std::atomic<std::uint32_t>& word, const Test& test) {
  std::chrono::steady_clock::time_point deadline;
  for (int spins = 1;; ++spins) {
    const std::uint32_t value = word.load();
    if (test(value)) return value;
    relax();
    if (spins % 64 != 0) continue;
    const auto now = std::chrono::steady_clock::now();
    if (spins == 64) deadline = now + spin_time;
    if (now < deadline) continue;
    word.wait(value);
    spins = 0;
  }
}

}  // namespace

ThreadPool::~ThreadPool() {
  stopping_ = true;
  ++job_;
  job_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::start_workers() {
  try {
    while (std::ssize(workers_) + 1 < threads()) {
      workers_.emplace_back(&ThreadPool::serve, this, static_cast<int>(workers_.size()) + 1,
                            job_.load());
    }
  } catch (const std::system_error& error) {
    constexpr std::size_t usual_stack = std::size_t{8} << 20;
    if (!host_can_map(usual_stack)) refuse_host_memory(usual_stack * threads());
    throw DeviceError(fmt::format("device \"cpu\" could start only {} of its {} threads: {}.",
                                  workers_.size() + 1, threads(), error.what()),
                      "set LANEWISE_THREADS to fewer, or raise the limit on threads.");
  }
}

void ThreadPool::run(std::int64_t begin, std::int64_t end, const Work& work) {
  start_workers();
  for (int thread = 0; thread < threads(); ++thread) {
    runs_[thread].next.store(begin + (end - begin) * thread / threads(), std::memory_order_relaxed);
    runs_[thread].end = begin + (end - begin) * (thread + 1) / threads();
  }
  work_ = &work;
  ++job_;
  job_.notify_all();
  take_pieces(0);
  // Every piece is taken, so a worker that has not woken yet is not waited for.
  ++job_;
  await(helpers_, [](std::uint32_t count) { return count == 0; });
}

void ThreadPool::serve(int thread, std::uint32_t seen) {
  const DefaultFloatMode mode;
  while (true) {
    seen = await(job_, [seen](std::uint32_t job) { return job != seen; });
    if (stopping_) return;
    if (seen % 2 == 0) continue;
    ++helpers_;
    if (job_ == seen) take_pieces(thread);
    if (--helpers_ == 0) helpers_.notify_one();
  }
}

void ThreadPool::take_pieces(int thread) {
  for (int k = 0; k < threads(); ++k) {
    Run& run = runs_[(thread + k) % threads()];
    while (run.next.load(std::memory_order_relaxed) < run.end) {
      const std::int64_t piece = run.next.fetch_add(1, std::memory_order_relaxed);
      if (piece < run.end) (*work_)(piece, thread);
    }
  }
}

}  // namespace lanewise::detail::cpu
