// Processes that are killed while they write the disk cache.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <random>
#include <thread>

#include "core/process.hpp"
#include "runtime/device/disk_cache.hpp"
#include "support/devices.hpp"

namespace lanewise::tests {
namespace {

namespace fs = std::filesystem;
using namespace detail;

constexpr int entries = 5;

Hash key_of(int entry) { return hash_of(std::to_string(entry)); }
std::string contents_of(int entry) { return std::string(700000, static_cast<char>('a' + entry)); }

[[noreturn]] void write_for_ever() {
  for (int entry = 0;; entry = (entry + 1) % entries)
    write_cache_entry(key_of(entry), contents_of(entry));
}

void kill_writers(const fs::path& folder) {
  setenv("LANEWISE_CACHE_DIR", folder.c_str(), 1);
  setenv("LANEWISE_CACHE_MB", "16", 1);
  std::mt19937 engine(1);
  int whole = 0;
  const std::int64_t rounds = environment_integer("LANEWISE_STRESS_ROUNDS", 20);
  for (std::int64_t round = 0; round < rounds; ++round) {
    pid_t writers[3];
    for (pid_t& writer : writers) {
      writer = fork();
      if (writer < 0) std::exit(4);
      if (writer == 0) write_for_ever();
    }
    for (const pid_t writer : writers) {
      std::this_thread::sleep_for(std::chrono::microseconds(engine() % 10000));
      kill(writer, SIGKILL);
      waitpid(writer, nullptr, 0);
    }
    // A damaged entry would be rebuilt, but there must not even be one.
    for (int entry = 0; entry < entries; ++entry) {
      if (!fs::exists(folder / (key_of(entry).hex() + ".lwcode"))) continue;
      if (read_cache_entry(key_of(entry)) != contents_of(entry)) std::exit(1);
      ++whole;
    }
  }
  // What they left half written counts towards the cap.
  write_cache_entry(key_of(0), contents_of(0));
  std::uintmax_t bytes = 0;
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) bytes += file.file_size();
  std::exit(whole == 0 ? 2 : bytes > 16 << 20 ? 3 : 0);
}

TEST(Killed, WritersLeaveOnlyWholeEntriesAndNoGrowingLitter) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const fs::path folder = fs::path(environment("LANEWISE_CACHE_DIR")) / "killed writers";
  fs::remove_all(folder);
  EXPECT_EXIT(kill_writers(folder), testing::ExitedWithCode(0), "");
  fs::remove_all(folder);
}

}  // namespace
}  // namespace lanewise::tests
