// Expectations about errors, and small makers of test data.
#pragma once

#include <gtest/gtest.h>

#include <lanewise/lanewise.hpp>
#include <string>
#include <vector>

namespace lanewise::tests {

/// Whether `action` throws a `Kind` whose message has a fix, and each of `parts`.
template <class Kind, class Action>
testing::AssertionResult throws(const Action& action, std::vector<std::string> parts) {
  try {
    action();
  } catch (const Kind& error) {
    const std::string message = error.what();
    parts.emplace_back("\nFix: ");
    for (const std::string& part : parts) {
      if (message.find(part) == std::string::npos)
        return testing::AssertionFailure() << "\"" << part << "\" is not in: " << message;
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

/// `item(0)` to `item(count - 1)`.
template <class T, class Item>
std::vector<T> tabulate(std::int64_t count, const Item& item) {
  std::vector<T> values;
  values.reserve(count);
  for (int k = 0; k < count; ++k) values.push_back(static_cast<T>(item(k)));
  return values;
}

template <class T>
std::vector<T> iota(std::int64_t count) {
  return tabulate<T>(count, [](int k) { return k; });
}

}  // namespace lanewise::tests

/// `LANEWISE_EXPECT_ERROR(lw::TypeError, (statement), "words", ...)`
#define LANEWISE_EXPECT_ERROR(Kind, statement, ...) \
  EXPECT_TRUE(::lanewise::tests::throws<Kind>([&] { static_cast<void>(statement); }, {__VA_ARGS__}))
