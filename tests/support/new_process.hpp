// For what a process reads or starts only once.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace lanewise::tests {

/// Runs the test again up to here in a new process, and then `work`. That must meet its
/// expectations within a minute, and print what matches `pattern` on standard error.
template <class Work>
void in_new_process(const Work& work, const char* pattern = "") {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto work_and_exit = [&] {
    alarm(60);
    work();
    const testing::TestResult& result =
        *testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int k = 0; k < result.total_part_count(); ++k) {
      const testing::TestPartResult& part = result.GetTestPartResult(k);
      std::fprintf(stderr, "line %d: %s\n", part.line_number(), part.message());
    }
    std::exit(result.Failed() ? 1 : 0);
  };
  EXPECT_EXIT(work_and_exit(), testing::ExitedWithCode(0), pattern);
}

}  // namespace lanewise::tests
