#include "parsers/spirv_harness.hpp"

namespace parsers {
namespace {

bool check_glsl(std::string_view input) {
  const std::optional<ForeignShader> shader = reflect_and_check(Language::glsl, input);
  return shader && adapts(*shader);
}

std::vector<std::string> glsl_seeds() {
  return {R"(//! N=3
layout(constant_id=0) const int N=1;
layout(binding=1,row_major) buffer B{mat2 m;ivec2 c;}b;
shared int s[N*2];
void main(){b.m[s[1]]=vec2(atomicCompSwap(b.c.y,1,2)%N);})",
          R"(uniform vec3 v;uniform sampler2D t;
layout(binding=2) writeonly uniform image2DArray o;
vec4 f(sampler2D a){return texture(a,v.xy);}
void main(){imageStore(o,imageSize(o),f(t));})"};
}

}  // namespace

const Harness glsl = {"glsl", check_glsl, glsl_seeds};

}  // namespace parsers
