#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "parsers/harness.hpp"
#include "runtime/device/disk_cache.hpp"

namespace parsers {
namespace {

using namespace lanewise::detail;

class CacheEntry : public testing::Test {
 protected:
  void SetUp() override { setenv("LANEWISE_CACHE_DIR", scratch_folder().c_str(), 1); }
  void TearDown() override { std::filesystem::remove(path); }

  const Hash key = hash_of("entry");
  const std::filesystem::path path = scratch_folder() / (key.hex() + ".lwcode");
};

TEST_F(CacheEntry, AHugeFileIsAMissThatTakesNoMemory) {
  const auto peak_kilobytes = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
  };
  write_cache_entry(key, "code");
  ASSERT_EQ(read_cache_entry(key), "code");
  std::filesystem::resize_file(path, 900 << 20);
  const auto before = peak_kilobytes();
  EXPECT_EQ(read_cache_entry(key), std::nullopt);
  EXPECT_LT(peak_kilobytes() - before, 50 << 10);
}

TEST_F(CacheEntry, APipeIsAMissThatDoesNotWait) {
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  EXPECT_EQ(read_cache_entry(key), std::nullopt);
  write_cache_entry(key, "code");
  EXPECT_EQ(read_cache_entry(key), "code");
}

}  // namespace
}  // namespace parsers
