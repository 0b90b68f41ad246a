#include "backends/cpu/thread_pool.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <ctime>

#include "backends/cpu/tiling.hpp"

namespace lanewise::detail::cpu {
namespace {

TEST(ThreadPool, DoesEveryPieceOnce) {
  for (const int threads : {1, 2, 7}) {
    ThreadPool pool(threads);
    for (int count = 0; count < 300; ++count) {
      std::vector<int> visits(count + 5);
      pool.run(5, count + 5,
               [&](std::int64_t piece, int thread) { visits[piece] += thread < threads ? 1 : 2; });
      ASSERT_EQ(std::count(visits.begin() + 5, visits.end(), 1), count);
    }
  }
}

TEST(ThreadPool, OthersTakeOverTheWorkOfAHeldUpThread) {
  ThreadPool pool(2);
  std::atomic<int> done = 0;
  int done_meanwhile = 0;
  pool.run(0, 100, [&](std::int64_t piece, int /*thread*/) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
    while (piece == 0 && done < 99 && std::chrono::steady_clock::now() < deadline)
      std::this_thread::yield();
    if (piece == 0) done_meanwhile = done;
    ++done;
  });
  EXPECT_EQ(done_meanwhile, 99);
}

TEST(ThreadPool, SleepsWhenIdle) {
  ThreadPool pool(4);
  pool.run(0, 100, [](std::int64_t /*piece*/, int /*thread*/) {});
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 20);
}

TEST(Tiling, CoversEachLaneOnce) {
  for (const Shape& lanes : {Shape{1, 1, 5000}, Shape{3, 300, 70}, Shape{500, 2, 3}}) {
    for (const int strided : {0, 1}) {
      for (const int wanted : {1, 7, 64, 100000}) {
        const llvm_ir::LaunchInfo launch_info{.rank = 3, .lanes = 16, .strided = strided};
        const llvm_ir::Box whole =
            whole_box(launch_info, {.lanes = lanes, .group = {}, .groups = {}});
        const Tiling tiling(launch_info, whole, wanted);
        std::vector<int> visits(lanes.size());
        for (std::int64_t piece = 0; piece < tiling.count();) {
          const llvm_ir::Box box = piece % 3 == 0
                                       ? tiling[piece++]
                                       : tiling.take(piece, std::min(piece + 5, tiling.count()));
          for (auto i = box.begin[0]; i < box.end[0]; ++i) {
            for (auto j = box.begin[1]; j < box.end[1]; ++j) {
              for (auto k = box.begin[2]; k < box.end[2]; ++k)
                ++visits.at((i * lanes[1] + j) * lanes[2] + k);
            }
          }
        }
        ASSERT_EQ(std::ranges::count(visits, 1), lanes.size());
      }
    }
  }
}

}  // namespace
}  // namespace lanewise::detail::cpu
