#include "parsers/expectations.hpp"

namespace parsers {
namespace {

std::string read_wgsl(const std::string& source) { return outcome(Language::wgsl, source); }

std::string main_with(const std::string& body) {
  return "@compute @workgroup_size(1) fn main() { " + body + " }";
}

/// A shader that uses one buffer, `x`.
std::string with_type(const std::string& type) {
  return "@group(0) @binding(0) var<storage> x: " + type + ";" + main_with("_ = x;");
}

TEST(Wgsl, SeedsDeclareWhatTheySay) {
  const std::vector<std::string> seeds = wgsl.seeds();
  EXPECT_EQ(read_wgsl(seeds[0]), "main: 0.0 x read 4; 0.1 y write 4; shared 0");
  EXPECT_EQ(read_wgsl(seeds[1]), "second: shared 480");
  EXPECT_EQ(
      read_wgsl(seeds[2]),
      "main: 1.2 data write 448; unused 0.2 u uniform 0; unused 3.0 picture read 0; shared 0");
  EXPECT_EQ(read_wgsl(seeds[3]),
            "main: 0.-1 k pushed 4; 0.0 d sampled 0; 0.1 t write 0; shared 32");
}

TEST(Wgsl, ANullCharacterIsShown) {
  EXPECT_EQ(read_wgsl(std::string(1, '\0')),
            "WGSL shader, line 1: \"\\0\" does not start a declaration.");
}

TEST(Wgsl, OnlyCommentsMayHoldOtherEncodings) {
  EXPECT_EQ(read_wgsl("// caf\xe9\n" + main_with("")), "main: shared 0");
  EXPECT_EQ(read_wgsl("\nconst caf\xe9 = 1;"), "WGSL shader, line 2: this is not UTF-8 text.");
}

TEST(Wgsl, NumbersThatAreNotFiniteAreRefused) {
  for (const std::string size : {"0xnan", "0xinf", "u32(0xnan)", "min(0xnan, 1)",
                                 "u32(f32(1e300)) & 1", "min(u32(f32(1e300)), 1)"}) {
    EXPECT_EQ(read_wgsl(with_type("array<u32, " + size + ">")),
              "WGSL shader \"main\", line 1: a size or a binding's number here is not a constant "
              "from 0 to 2^31 - 1.")
        << size;
  }
}

TEST(Wgsl, SizesSaturateInsteadOfWrapping) {
  for (const std::string& type : {repeated("array<", 40) + "f32" + repeated(", 4>", 40),
                                  std::string("array<array<mat4x4f, 1 << 30>, 1 << 30>")})
    EXPECT_EQ(read_wgsl(with_type(type)), "main: 0.0 x read 4294967296; shared 0") << type;
}

TEST(Wgsl, DeepOrCircularDefinitionsAreRefused) {
  const int depth = 20000;
  for (const std::string& source :
       {with_type("array<u32, " + repeated("(", depth) + "1" + repeated(")", depth) + ">"),
        with_type("array<u32, " + repeated("- ", depth) + "1>"),
        with_type(repeated("array<", depth) + "u32" + repeated(", 1>", depth)),
        "alias A = B; alias B = A;" + with_type("A"), "struct S { s: S }" + with_type("S"),
        "const N = N;" + with_type("array<u32, N>")}) {
    EXPECT_TRUE(
        read_wgsl(source).ends_with("line 1: this is defined by itself, or nested too deeply."));
  }
}

TEST(Wgsl, ALocalHidesAGlobalOnlyInItsScope) {
  const auto uses_x = [](const std::string& body) {
    return read_wgsl("@group(0) @binding(0) var<storage> x: u32;" + main_with(body)) ==
           "main: 0.0 x read 4; shared 0";
  };
  EXPECT_FALSE(uses_x("var<function> x = 1; _ = x;"));
  EXPECT_FALSE(uses_x("let x = 1; { let x = 2; } _ = x;"));
  EXPECT_FALSE(uses_x("for (var x = 0; x < 2; x++) { _ = x; }"));
  EXPECT_TRUE(uses_x("for (var x = 0; x < 2; x++) {} _ = x;"));
  EXPECT_TRUE(uses_x("{ let x = 1; } _ = x;"));
  EXPECT_TRUE(uses_x("let x = x;"));
}

TEST(Wgsl, ManyLocalsTakeLinearTime) {
  EXPECT_TRUE(takes_linear_time(Language::wgsl, 32000, [](int n) {
    return main_with(repeated("let v{0} = v{1}; {{}}", n));
  }));
}

TEST(Wgsl, ManyOverridesTakeLinearTime) {
  EXPECT_TRUE(takes_linear_time(Language::wgsl, 8000, [](int n) {
    return "//!" + repeated(" {0}=1", n) + "\n" + repeated("@id({0}) override c{0}: u32;", n) +
           with_type("array<u32, " + repeated("c{0} + ", n) + "1>");
  }));
}

TEST(Wgsl, AnAliasIsMeasuredOnce) {
  EXPECT_TRUE(takes_linear_time(Language::wgsl, 4800, [](int n) {
    return "alias A = array<u32, " + repeated("1 + ", n) + "1>; struct S {" +
           repeated("m{0}: A,", n) + "}" + with_type("S");
  }));
}

}  // namespace
}  // namespace parsers
