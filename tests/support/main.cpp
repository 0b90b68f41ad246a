// Runs tests with a cache folder of their own, so that they leave nothing in the user's.
#include <gtest/gtest.h>

#include <cstdlib>

int main(int argc, char** argv) {
  setenv("LANEWISE_CACHE_DIR", LANEWISE_TEST_CACHE, 0);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
