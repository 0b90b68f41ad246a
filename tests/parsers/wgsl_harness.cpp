#include "compute/foreign/reflect.hpp"
#include "parsers/shader_harness.hpp"

namespace parsers {
namespace {

bool check_wgsl(std::string_view input) {
  const std::optional<ForeignShader> shader = reflect_and_check(Language::wgsl, input);
  if (!shader) return false;
  ForeignShader padded = unread_shader(Language::wgsl, input);
  padded.source.insert(0, "/* a /* nested */ comment */ enable f16; // and another\r");
  require(summary(reflect(padded)) == summary(*shader), "comments and directives change nothing");

  ForeignShader adapted = *shader;
  if (!accepts([&] { lanewise::detail::foreign::adapt_wgsl(adapted, {.watch_loops = true}); }))
    return false;
  require(adapted.slots.size() == shader->slots.size(), "rewriting keeps the slots");
  return true;
}

std::vector<std::string> wgsl_seeds() {
  return {R"(@group(0) @binding(0) var<storage, read> x: array<i32>;
@group(0) @binding(1) var<storage, read_write> y: array<i32>;
@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) at: vec3<u32>) { y[at.x] = x[at.x] + 1; })",
          R"(//! second N=6 7=2.5
@id(7) override GAIN: f32; override N = 4u; const M = (1 << 3) | 0x10 ^ 3 & 5 % 2;
const K: i32 = max(M / 2, -min(1, 2)) * i32(ceil(6 * 1.5e-1f)) - i32(floor(0x1p1)) >> 1;
var<workgroup> tile: array<vec3<f32>, N * u32(K)>; var<private> p: f32;
@compute @workgroup_size(N) fn first() {}
@compute @workgroup_size(1) fn second() { tile[0].x = GAIN + p; })",
          R"(diagnostic(off, derivative_uniformity); const_assert 1 < 2; /* a /* b */ c */
alias Row = array<vec4h, 3,>; alias Rows = array<Row, 2>;
struct Inner { @size(32) a: atomic<u32>, @align(64) m: mat3x2<f16>, b: mat4x4f }
struct Outer { inner: Inner, rows: Rows, rest: array<Inner>, };
@group(1) @binding(2,) var<storage, read_write> data: Outer;
@group(0) @binding(2) var<uniform> u: vec2<u64>; // Hidden below.
@group(3) @binding(0) var picture: texture_2d<f32>;
fn helper(u: f32) -> f32 { for (var i = 0; i < 2; i++) { let data = data.inner; } return u; }
@compute @workgroup_size(8, 8) fn main() { var<function> v = helper(1.0); { const u = 1; } })",
          R"(enable subgroups; struct S { a: array<vec2f, 2>, n: atomic<u32> } var<workgroup> w: S;
const M = transpose(mat2x3(1, 2, 3, 4, 5, 6)) * vec3(1); const B = pack4x8snorm(M.xyxy / 9) << 1;
const Q = refract(normalize(M), unpack2x16float(B), frexp(3.0).fract)[extractBits(4, 2, 2)];
var<push_constant> k: u32; @group(0) @binding(0) var d: texture_depth_2d;
@group(0) @binding(1) var t: texture_storage_3d<r32float, read_write>;
fn f(p: ptr<workgroup, vec2f>, q: ptr<function, f32>) -> f32 { loop { var z: f32; return *q + p.x; } }
@compute @workgroup_size(2) fn main() { var l = array(textureLoad(d, vec2(0), 0), Q); let n = 1;
  for (let p = &w.a[k >> k]; subgroupElect(); l[0] = f(p, &l[n])) {
    switch k { case 1, default: { return; } } if true {} else if false { continue; } else { _ = t; } } })"};
}

}  // namespace

const Harness wgsl = {"wgsl", check_wgsl, wgsl_seeds};

}  // namespace parsers
