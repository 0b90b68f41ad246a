// Every harness, on its seeds and on slightly damaged copies of them.
#include <gtest/gtest.h>

#include "parsers/harness.hpp"

namespace parsers {
namespace {

class Seeds : public testing::TestWithParam<const Harness*> {};
INSTANTIATE_TEST_SUITE_P(Of, Seeds, testing::ValuesIn(harnesses),
                         [](const auto& test) { return std::string(test.param->name); });

TEST_P(Seeds, AreAccepted) {
  for (const std::string& seed : GetParam()->seeds()) EXPECT_TRUE(GetParam()->check(seed)) << seed;
}

TEST_P(Seeds, AreRefusedOrSaneWhenDamaged) {
  const auto check = GetParam()->check;
  for (const std::string& seed : GetParam()->seeds()) {
    for (std::size_t k = 0; k < seed.size(); k += GetParam()->step) {
      SCOPED_TRACE(testing::Message() << "byte " << k << " of " << seed);
      ASSERT_NO_THROW(check(seed.substr(0, k)));
      ASSERT_NO_THROW(check(std::string(seed).erase(k, 1)));
      for (const char byte : {'\0', '\xff', '('})
        ASSERT_NO_THROW(check(std::string(seed).replace(k, 1, 1, byte)));
    }
  }
}

}  // namespace
}  // namespace parsers
