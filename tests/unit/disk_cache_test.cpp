// The cache of compiled code on disk.
#include "runtime/device/disk_cache.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "backends/cpu/cpu.hpp"
#include "core/process.hpp"
#include "runtime/device/device_state.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

namespace fs = std::filesystem;
using detail::hash_of;
using detail::read_cache_entry;
using detail::write_cache_entry;

class DiskCache : public testing::Test {
 protected:
  void SetUp() override { setenv("LANEWISE_CACHE_DIR", folder.c_str(), 1); }
  void TearDown() override {
    setenv("LANEWISE_CACHE_DIR", usual.c_str(), 1);
    unsetenv("LANEWISE_CACHE_MB");
    fs::remove_all(folder);
  }

  fs::path only_entry() const { return fs::directory_iterator(folder)->path(); }

  std::string usual = detail::environment("LANEWISE_CACHE_DIR");
  fs::path folder = fs::path(testing::TempDir()) / ("lanewise cache " + std::to_string(getpid()));
};

/// How often a device with nothing in memory, as in a new process, compiles to run one kernel.
int compilations_when_fresh() {
  const Device device(detail::DeviceState::open(detail::discover_cpu().front()));
  const auto on = device.use();
  EXPECT_EQ(Kernel([](Out<int> out) { out[lw::index()] = lw::index(); }).run<int>(3), iota<int>(3));
  return device.state().code.compilations();
}

TEST_F(DiskCache, ASecondProcessLoadsWhatTheFirstCompiledAndRebuildsBadEntries) {
  if (!detail::discover_cpu().front().info.available) GTEST_SKIP() << "it needs the cpu device";
  EXPECT_EQ(compilations_when_fresh(), 1);
  EXPECT_EQ(compilations_when_fresh(), 0);
  std::fstream(only_entry(), std::ios::in | std::ios::out | std::ios::binary).seekp(100)
      << "damage";
  EXPECT_EQ(compilations_when_fresh(), 1);
  for (const int size : {200, 5, 0}) {
    fs::resize_file(only_entry(), size);
    EXPECT_EQ(compilations_when_fresh(), 1);
  }
  // Whole, but not something that the backend can load.
  const std::string name = only_entry().filename();
  write_cache_entry(
      {std::stoull(name.substr(0, 16), nullptr, 16), std::stoull(name.substr(16, 16), nullptr, 16)},
      "stale");
  EXPECT_EQ(compilations_when_fresh(), 1);
  EXPECT_EQ(compilations_when_fresh(), 0);
}

TEST_F(DiskCache, ItStaysUnderItsCapKeepsWhatIsUsedAndLeavesOtherFilesAlone) {
  setenv("LANEWISE_CACHE_MB", "1", 1);
  fs::create_directories(folder);
  std::ofstream(folder / "notes.txt") << "mine";
  const std::string contents(100000, 'x');
  for (int k = 0; k < 40; ++k) {
    write_cache_entry(hash_of(std::to_string(k)), contents);
    ASSERT_EQ(read_cache_entry(hash_of("0")), contents);
  }
  std::uintmax_t total = 0;
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) total += file.file_size();
  EXPECT_LE(total, 1U << 20);
  EXPECT_FALSE(read_cache_entry(hash_of("1")));
  EXPECT_TRUE(fs::exists(folder / "notes.txt"));
}

TEST_F(DiskCache, ProcessesThatWriteOneEntryNeverSeeHalfOfIt) {
  write_cache_entry(hash_of("key"), std::string(300000, 'z'));
  const auto work = [](char letter) {
    for (int round = 0; round < 100; ++round) {
      write_cache_entry(hash_of("key"), std::string(300000, letter));
      const std::string got = read_cache_entry(hash_of("key")).value_or("");
      if (got != std::string(300000, got[0])) return false;
    }
    return true;
  };
  const pid_t child = fork();
  if (child == 0) _exit(work('a') ? 0 : 1);
  EXPECT_TRUE(work('b'));
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(DiskCache, ABadSettingIsAnError) {
  setenv("LANEWISE_CACHE_MB", "lots", 1);
  LANEWISE_EXPECT_ERROR(ValueError, read_cache_entry(hash_of("key")), "LANEWISE_CACHE_MB", "lots");
}

}  // namespace
}  // namespace lanewise::tests
