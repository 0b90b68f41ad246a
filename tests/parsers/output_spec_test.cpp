#include <gtest/gtest.h>

#include "lanewise/compute/compute_with_buffers.hpp"
#include "lanewise/core/error.hpp"
#include "parsers/harness.hpp"

namespace parsers {
namespace {

TEST(OutputSpec, ANullCharacterDoesNotCutTheMessageShort) {
  try {
    const lanewise::OutputSpec spec(1, std::string_view("4x\0xf", 5));
    ADD_FAILURE() << "it has the shape " << to_string(spec.shape());
  } catch (const lanewise::ValueError& error) {
    const std::string message = error.what();
    EXPECT_TRUE(message.starts_with("output 1 is described as \"4x\\0xf\".\nFix: ")) << message;
  }
}

TEST(OutputSpec, ItsBytesFitIn63Bits) {
  EXPECT_TRUE(output_spec.check("9223372036854775807xB"));
  EXPECT_TRUE(output_spec.check("2305843009213693951xf"));
  for (const char* text : {"2305843009213693952xf", "4294967296x4294967296xB",
                           "4611686018427387904xe", "9223372036854775808xB"})
    EXPECT_THROW(lanewise::OutputSpec(1, text), lanewise::ValueError) << text;
}

}  // namespace
}  // namespace parsers
