// What the parsers' tests share.
#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <ctime>

#include "lanewise/core/error.hpp"
#include "parsers/shader_harness.hpp"

namespace parsers {

/// The shader's summary, or the problem that refuses it. The input passes its harness too.
inline std::string outcome(Language language, const std::string& input) {
  for (const Harness* harness : harnesses) {
    constexpr std::string_view names[] = {"wgsl", "spirv", "glsl"};
    if (harness->name == names[static_cast<int>(language)]) harness->check(input);
  }
  try {
    return summary(reflect(unread_shader(language, input)));
  } catch (const lanewise::Error& error) {
    const std::string message = error.what();
    return message.substr(0, message.rfind("\nFix: "));
  }
}

/// Copies of `pattern`, in which {0} is each number from 1 on, and {1} is the one before.
inline std::string repeated(std::string_view pattern, int count) {
  std::string text;
  for (int k = 1; k <= count; ++k) text += fmt::format(fmt::runtime(pattern), k, k - 1);
  return text;
}

/// Whether 16 times the input takes nearer 16 than 256 times as long. It counts the processor's
/// time, which other processes do not add to.
inline testing::AssertionResult takes_linear_time(Language language, int count,
                                                  const std::function<std::string(int)>& make) {
  const auto seconds = [&](int size) {
    const ForeignShader shader = unread_shader(language, make(size));
    const std::clock_t start = std::clock();
    accepts([&] { reflect(shader); });
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  };
  const double small = seconds(count / 16);
  const double large = seconds(count);
  if (large < 64 * small + 0.05) return testing::AssertionSuccess();
  return testing::AssertionFailure() << small << " s grows to " << large << " s";
}

}  // namespace parsers
