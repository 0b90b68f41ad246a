#include "parsers/expectations.hpp"

namespace parsers {
namespace {

std::string read_glsl(const std::string& input) { return outcome(Language::glsl, input); }

TEST(Glsl, SeedsDeclareWhatTheySay) {
  const std::vector<std::string> seeds = glsl.seeds();
  EXPECT_EQ(read_glsl(seeds[0]), "main: 0.1 b write 24; shared 24");
  EXPECT_EQ(read_glsl(seeds[1]),
            "main: 0.-1 uniforms uniform 16; 0.-1 t sampled 0; 0.-1 t sampler 0; 0.2 o write 0; "
            "shared 0");
}

TEST(Glsl, ALongSumDoesNotOverflowTheStack) {
  EXPECT_EQ(read_glsl("shared int s; void main() { s = s" + repeated("+s", 20000) + "; }"),
            "main: shared 4");
}

TEST(Glsl, HostileSizesAreRefused) {
  EXPECT_EQ(read_glsl(std::string(5 << 20, ' ')),
            "GLSL shader has more than 4194304 bytes of source, with what it includes.");
  EXPECT_EQ(read_glsl("struct S0 { int x; };" + repeated("struct S{0} {{ S{1} a; }};", 300) +
                      "shared S300 s; void main() { s = s; }"),
            "GLSL shader nests types more than 256 deep.");
}

}  // namespace
}  // namespace parsers
