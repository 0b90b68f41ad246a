// Runs tests with a cache folder of their own, so that they leave nothing in the user's, and
// with bounds checks in the library's own kernels.
#include <gtest/gtest.h>

#include <cstdlib>

// lavapipe and its LLVM keep a little for each shader. stress/failures_test.cpp counts our handles.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): LeakSanitizer's name.
extern "C" const char* __lsan_default_suppressions() {
  return "leak:libvulkan_lvp.so\nleak:lavapipe/lib/libLLVM";
}

// The sanitizer cannot see the locks inside these two, which are not built with it.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): its name.
extern "C" const char* __tsan_default_suppressions() {
  return "race:libvulkan_lvp.so\nrace:libwgpu_native.so";
}

int main(int argc, char** argv) {
  setenv("LANEWISE_CACHE_DIR", LANEWISE_TEST_CACHE, 0);
  setenv("LANEWISE_CHECK_LIBRARY", "1", 0);
  testing::InitGoogleTest(&argc, argv);
  if (RUN_ALL_TESTS() != 0) return 1;
  constexpr int skipped = 77;  // As tests/CMakeLists.txt tells CTest.
  const bool ran_nothing = testing::UnitTest::GetInstance()->successful_test_count() == 0;
  return ran_nothing && !GTEST_FLAG_GET(list_tests) ? skipped : 0;
}
