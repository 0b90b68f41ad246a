"""WGSL means what its specification says. The expected values are worked out from that."""

import random

import numpy as np
import pytest

import lanewise as lw

OUT = "@group(0) @binding(0) var<storage, read_write> o: array<i32>;\n"
COUNTER = "var<private> n = 0; fn next() -> i32 { n++; return n; }"
SET = "fn put(p: ptr<function, i32>, v: i32) { *p = v; }"
NESTED = (
    "struct Inner { a: i32, row: array<i32, 4> } struct Outer { v: vec2i, inner: array<Inner, 3> }"
)


def launch(source, groups=1, size=16, **options):
    out = lw.zeros(size, dtype=lw.int32)
    lw.Shader.wgsl(source, **options).launch(groups, {0: out})
    return out.numpy().tolist()


def program(declarations, body):
    """In the body, z and zu are zeros that no compiler knows."""
    return (
        f"{OUT}{declarations}\n@compute @workgroup_size(1)\n"
        f"fn main() {{ let z = o[15]; let zu = bitcast<u32>(z);\n{body}\n}}"
    )


MEANINGS = {
    "a variable in a loop": (
        "",
        "for (var i = 0; i < 3; i++) { var s: i32; s += 1; o[0] = s; }",
        [1],
    ),
    "a counter of an inner loop": (
        "",
        "for (var i = 0; i < 3; i++) { for (var j: i32; j < 2; j++) { o[0]++; } }",
        [6],
    ),
    "composites in a loop": (
        NESTED,
        "var i = 0; while i < 3 { i++; if z == 0 { var<function> s: Outer; s.inner[z].a += i;"
        "o[0] = s.inner[0].a; } }"
        "loop { continuing { var t: array<i32, 2>; t[1]++; o[1] = t[1]; i--; break if i == 0; } }",
        [3, 1],
    ),
    "short circuits": (
        COUNTER,
        "let a = z == 1 && next() > 0; let b = z == 0 || next() > 0; let c = false && next() > 0;"
        "o[0] = n; while n < 2 && next() > 0 {} o[1] = n;",
        [0, 2],
    ),
    "the left side first": (
        "var<private> n = 1; fn f() -> i32 { n = 100; return 2; }",
        "n += f(); o[0] = n; n = 1; o[1] = n + f(); n = 1; o[2] = max(n, f());",
        [3, 3, 2],
    ),
    "a target once": (COUNTER, "o[next()] += next(); o[next()]++;", [0, 2, 0, 1]),
    "a pointer to a member": (
        "struct S { a: i32, b: i32 }" + SET,
        "var s = S(1, 2); put(&s.b, 4); o[0] = s.a; o[1] = s.b;",
        [1, 4],
    ),
    "indices of a pointer are evaluated once, in order": (
        NESTED + SET + COUNTER,
        "var s: Outer; put(&s.inner[next()].row[next()], next()); o[0] = s.inner[1].row[2];"
        "var i = 0; let p = &s.inner[i]; i = 2; let q = &p.row[i]; i = 1;"
        "{ let s = 7; put(q, s); } o[1] = s.inner[0].row[2];"
        "for (let r = &s.inner[next() - 2].a; *r < 2; put(r, *r + 1)) { o[2]++; } o[3] = n;",
        [3, 7, 2, 4],
    ),
    "a pointer passed on": (
        NESTED + SET + "fn fill(p: ptr<function, Inner>, k: i32) -> bool {"
        "put(&(*p).row[k], k); put(&p.a, 9); return true; }",
        "var a = Outer(); var b: Inner; let unreached = z == 1 && fill(&a.inner[0], 1);"
        "_ = fill(&a.inner[z + 2], 3); _ = fill(&b, 2);"
        "o[0] = a.inner[0].a; o[1] = a.inner[2].row[3]; o[2] = b.row[2] + b.a;",
        [0, 3, 11],
    ),
    "a pointer into an inferred type": (
        "fn twice(p: ptr<function, vec2f>) { *p *= 2; }",
        "var m = transpose(mat2x3(1, 2, 3, 4, 5, f32(z)));"
        "var a = array(m[0], normalize(vec2(0, 3)));"
        "twice(&m[1]); twice(&a[1]); o[0] = i32(m[1].y); o[1] = i32(a[1].y);",
        [10, 2],
    ),
    "pointers to other address spaces": (
        "var<workgroup> w: array<atomic<i32>, 2>; var<private> q: array<i32, 2>;"
        "fn size(o: ptr<storage, array<i32>, read_write>) { o[0] = i32(arrayLength(o)); }"
        "fn add(a: ptr<workgroup, atomic<i32>>, b: ptr<private, i32>) { *b = atomicAdd(a, 5); }",
        "size(&o); add(&w[1], &q[0]); add(&w[1], &q[1]); o[1] = q[0]; o[2] = q[1];",
        [16, 0, 5],
    ),
    "shifts count modulo the width": (
        "",
        "o[0] = 1 << (zu + 33); o[1] = -8 >> (zu + 33); var v = vec2(1, 8); v <<= vec2(zu + 34);"
        "o[2] = v.y;",
        [2, -4, 32],
    ),
    "division": (
        "",
        "o[0] = 7 / z; o[1] = 7 % z; o[2] = (z - 2147483647 - 1) / (z - 1); o[3] = (z - 7) % 3;",
        [7, 0, -(2**31), -1],
    ),
    "remainders of negative numbers": (
        COUNTER,
        "var v = vec2(z - 7, 7); v %= -3; o[0] = v.x; o[1] = (9 % (v - 3)).x; o[2] = z - 9;"
        "o[next() + 1] %= 4; v[next() - 2] %= z; o[3] = v.x + n;"
        "o[4] = (z - 2147483647 - 1) % (z - 1);"
        "var k = z - 8; for (; k < -3; k %= 5) {} o[5] = k;",
        [-1, 1, -1, 2, 0, -3],
    ),
    "halves are rounded": (
        "",
        "let x = f32(z) + 2049; o[0] = i32(unpack2x16float(pack2x16float(vec2(x))).y);"
        "o[1] = i32(quantizeToF16(x));",
        [2048, 2048],
    ),
    "a let is not a constant": (
        "",
        "let zero = 0; let far = 33u; o[0] = 5 / zero; o[1] = 1 << far;"
        "var a: array<i32, 3>; if z == 1 { a[far] = 1; }",
        [5, 2],
    ),
    "overrides": (
        "override A = 0; override B = mix(2.0, 4.0, 0.5 + f32(A));",
        "o[0] = select(2, 1, A != 0 && 6 / A > 1); o[1] = i32(B);",
        [2, 3],
    ),
    "a function that ends in a loop": (
        "fn f(a: i32) -> i32 { loop { if a == 0 { return 6; } } }"
        "fn g() -> i32 { for (;;) { switch 1 { default { break; } } return 5; } }",
        "o[0] = f(z) + g();",
        [11],
    ),
    "diagnostics": (
        "",
        "@diagnostic(off, derivative_uniformity) if z == 0 @diagnostic(off, a.b) { o[0] = 1; }",
        [1],
    ),
    "names that a rewrite needs": (
        "var<workgroup> lw_lane: i32; fn workgroupBarrier() -> i32 { return 3; }"
        "struct vec2 { x: i32 }",
        "let u32 = vec2(lw_lane + workgroupBarrier()); o[0] = u32.x << zu;",
        [3],
    ),
    "comparisons beside templates": (
        "",
        "let a = z; o[0] = i32(a<1) + array<i32, select(1, 2, 2>1)>(1, 2)[1] + i32(a<1||1>a);"
        "o[1] = a--1; o[2] = i32(0x1.fffffffffffffffp1);",
        [4, 1, 4],
    ),
}


@pytest.mark.parametrize(("declarations", "body", "expected"), MEANINGS.values(), ids=MEANINGS)
def test_a_shader_means_what_the_specification_says(webgpu, declarations, body, expected):
    assert launch(program(declarations, body))[: len(expected)] == expected


@pytest.mark.parametrize("lanes", [1, 7, 64])
@pytest.mark.parametrize(
    "parameters",
    [
        "@builtin(local_invocation_id) id: vec3u",
        "@builtin(local_invocation_index) lane: u32",
        "given: Given",
    ],
)
def test_workgroup_memory_starts_as_zeros(webgpu, lanes, parameters):
    source = f"""{OUT} override N = 1;
        struct Given {{ @builtin(local_invocation_index) lane: u32 }}
        struct Cell {{ count: atomic<i32>, v: vec3i, row: array<i32, 5> }}
        var<workgroup> cells: array<Cell, N * 3>; var<workgroup> flag: bool;
        @compute @workgroup_size(1, {lanes}) fn main({parameters}) {{
          var seen = i32(flag);
          for (var k = 0; k < N * 3; k++) {{
            seen |= atomicLoad(&cells[k].count) | cells[k].v.z | cells[k].row[k % 5];
          }}
          if seen != 0 {{ o[0] = 1; }}
          workgroupBarrier();
          for (var k = 0; k < N * 3; k++) {{
            atomicStore(&cells[k].count, 1); cells[k].v = vec3(1); cells[k].row[k % 5] = 1;
          }}
          flag = true; o[1] = 1;
        }}"""
    assert launch(source, groups=3000, constants={"N": 11})[:2] == [0, 1]


@pytest.mark.parametrize("ending", ["", "if z == 0 { return; }"])
def test_a_long_loop_is_right_or_a_fault(webgpu, ending):
    body = "var s = 0; for (var k = z; k < 90000; k++) { s += k % 3; } o[0] = s;"
    try:
        assert launch(program("", body + ending))[0] == 90000
    except lw.KernelFault as fault:
        assert not webgpu.info.is_gpu
        assert "65,535 turns" in str(fault)
    assert launch(program("", body.replace("90000", "9000") + ending))[0] == 9000


@pytest.mark.parametrize("end", ["\n", "\r", "\r\n", "\v", "\f", "\x85", "\u2028", "\u2029"])
def test_every_line_ending_ends_a_comment(webgpu, end):
    source = (
        f"// one\n{OUT}/* two */ @compute @workgroup_size(1) // three\nfn main() {{\no[0] = X;\n}}"
    )
    assert launch(source.replace("X", "\u200e7").replace("\n", end))[0] == 7
    with pytest.raises(lw.CompileError, match=":5:"):
        launch(source.replace("\n", end))


def test_errors_keep_their_lines_after_a_rewrite(webgpu):
    source = program(
        SET + "\nvar<workgroup> w: i32;", "var a = array(1, w);\nput(\n&a[z],\n1);\no[0] = oops;"
    )
    with pytest.raises(lw.CompileError, match=":10:"):
        launch(source)


@pytest.mark.parametrize(
    ("declarations", "body"),
    [
        ("fn f(a: i32) -> i32 { loop { if a == 0 { break; } return 1; } }", "o[0] = f(z);"),
        ("", "let a = 1; a = 2; o[0] = a;"),
        (SET, "var a: array<i32, 2>; put(a[0], 1);"),
        (SET, "var a: array<f32, 2>; put(&a[0], 1);"),
        (SET, "put(&o[0], 1);"),
        (SET, "var a: array<i32, 2>; put(&a[0], 1, 2);"),
    ],
)
def test_rewriting_hides_no_mistake(webgpu, declarations, body):
    with pytest.raises(lw.CompileError):
        launch(program(declarations, body))


def test_subgroups_are_enabled_as_the_specification_writes_it(webgpu):
    if not webgpu.info.limits.subgroup_size:
        pytest.skip("the adapter has no subgroups")
    source = f"""enable subgroups; requires unrestricted_pointer_parameters; {OUT}
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) lane: u32) {{
          subgroupBarrier();
          o[lane] = 10 * subgroupAdd(i32(lane)) + i32(subgroupElect());
          o[lane + 4] = subgroupShuffle(i32(lane), 3 - i32(lane));
        }}"""
    assert launch(source)[:8] == [61, 60, 60, 60, 3, 2, 1, 0]


def test_subgroups_pass_their_own_barriers(webgpu):
    if not webgpu.info.limits.subgroup_size:
        pytest.skip("the adapter has no subgroups")
    source = f"""{OUT} @compute @workgroup_size(64)
        fn main(@builtin(local_invocation_index) lane: u32, @builtin(subgroup_size) size: u32) {{
          for (var k = 0u; k < lane / size % 3; k++) {{ subgroupBarrier(); }}
          o[lane] = 1;
        }}"""
    assert launch(source, size=64) == [1] * 64


@pytest.mark.parametrize(
    ("size", "count"),
    [
        ("K.b.y + u32(TABLE[1].a)", 8),
        ("select(1, 7, all(K.b > vec2(1)) && !false)", 7),
        ("u32(pow(2.0, 3.0)) + countOneBits(7u) + firstLeadingBit(16u)", 15),
        ("dot(vec2(1, 2), vec2(3, 4)) - clamp(9, 0, 5)", 6),
        ("i32(determinant(mat2x2(3, 1, 1, 2) * mat2x2(1, 0, 0, 2)))", 10),
        ("bitcast<u32>(1.0f) >> 27", 7),
        ("(1 << 40) >> 38", 4),
        ("unpack4xU8(0x00050000).z", 5),
        ("frexp(100.0).exp", 7),
        ("(0u - 1u) / 0x40000000", 3),
    ],
)
def test_a_size_is_any_constant_expression(webgpu, size, count):
    shader = lw.Shader.wgsl(f"""
        struct S {{ a: i32, b: vec2u }} const K = S(1, vec2(2, 3));
        const TABLE = array(K, S(5, K.b.yx));
        @group(0) @binding(0) var<storage, read_write> o: array<i32, ({size})>;
        @compute @workgroup_size(1) fn main() {{ o[({size}) - 1] = 1; }}""")
    out = lw.zeros(count, dtype=lw.int32)
    shader.launch(1, {0: out})
    assert out.numpy().tolist() == [0] * (count - 1) + [1]
    with pytest.raises(ValueError, match=f"at least {4 * count} bytes"):
        shader.launch(1, {0: out[1:]})


# Each gives a vec2f from floats f, vec2f v, vec3f w, signed i and unsigned u, numbered from 0 to 2.
CALLS = """
    abs(v0) acos(v0/9) asinh(v0) atan2(v0,v1) ceil(v0) clamp(v0,vec2(-1),vec2(2)) cos(v0)
    cross(w0,w1).xz degrees(v0) vec2(determinant(mat3x3(w0,w1,w2)))
    vec2(distance(w0,w1),length(v0)) exp2(v0) fma(v0,v1,v2) faceForward(v0,v1,v2) fract(v0)
    frexp(v0).fract vec2f(frexp(v0).exp) inverseSqrt(abs(v0)) ldexp(v0,vec2(i0%4)) max(v0,v1)
    mix(v0,v1,f0) modf(v0).whole normalize(w0).yz pow(abs(v0),v1) quantizeToF16(floor(v0*64))
    radians(v0) reflect(v0,v1) refract(normalize(v0),normalize(v1),abs(f0)/4) round(v0)
    saturate(v0) sign(v0) step(v0,v1) smoothstep(vec2(-9),vec2(9),v0) transpose(mat2x3(w0,w1))[2]
    trunc(v0) abs(v0)%v1 (mat3x2(v0,v1,v2)*abs(w0)) (abs(w0)*mat2x3(w1,w2))
    (mat2x2(abs(v0),v1)*mat2x2(v2,v0))[1] select(v0,v1,v0<v2) vec2f(vec2i(abs(v0)-v1))
    unpack2x16snorm(u0) unpack2x16unorm(u0) unpack4x8snorm(u0).yw unpack4x8unorm(u0).xz
    unpack2x16float(u0&0x83ff83ff|0x40004000)
"""
BITS = """
    abs(i0) min(i0,i1)/7 max(i0,i1)%7 sign(i0) countLeadingZeros(u0>>9) countOneBits(i0)
    countTrailingZeros(u0&0xff00) extractBits(i0,u0%16,u1%16) extractBits(u0,u1%16,u2%16)
    firstLeadingBit(i0>>9) firstLeadingBit(u0) firstTrailingBit(i0) insertBits(u0,u1,u2%16,u0%16)
    reverseBits(i0) dot4I8Packed(u0,u1) dot4U8Packed(u0,u1) pack4xI8(vec4(i0,i1,i2,1))
    pack4xI8Clamp(vec4(i0,i1,-5,1)) pack4xU8Clamp(vec4(u0,u1%9,2,1)) unpack4xI8(u0).y
    pack4x8snorm(vec4(w0/4,1)) pack2x16unorm(v0/4) pack2x16snorm(vec2(-abs(f0),f1)/4)
    pack4x8unorm(w0.xyzx) pack2x16float(floor(v0*64)) bitcast<u32>(f0) min(u0,u1)*u2 max(u0,u1)-u2
    dot(vec2(i0,i1),vec2(i2,3)) (~max(i0,i1)^i2) any(v0>v1)
"""


@pytest.mark.parametrize("seed", range(3))
def test_constants_have_the_values_that_the_device_computes(webgpu, seed):
    draw = random.Random(seed)
    calls, bits = CALLS.split(), BITS.split()

    def real():
        return f"{draw.choice([-1, 1]) * draw.uniform(0.3, 5):.4f}f"

    operands = {}
    for k in range(3):
        operands |= {
            f"f{k}": real(),
            f"v{k}": f"vec2({real()}, {real()})",
            f"w{k}": f"vec3({real()}, {real()}, {real()})",
            f"i{k}": f"i32({draw.randint(-(2**31), 2**31 - 1)})",
            f"u{k}": f"{draw.getrandbits(32)}u",
        }

    def results(keyword):
        body = [f"{keyword} {name} = {value};" for name, value in operands.items()]
        body += [f"reals[{k}] = {call};" for k, call in enumerate(calls)]
        body += [f"o[{k}] = i32({call});" for k, call in enumerate(bits)]
        reals, whole = lw.zeros((len(calls), 2)), lw.zeros(len(bits), dtype=lw.int32)
        lw.Shader.wgsl(
            f"{OUT} @group(0) @binding(1) var<storage, read_write> reals: array<vec2f>;"
            f"@compute @workgroup_size(1) fn main() {{ {' '.join(body)} }}"
        ).launch(1, {0: whole, 1: reals})
        return reals.numpy(), dict(zip(bits, whole.numpy().tolist(), strict=True))

    (folded, folded_bits), (computed, computed_bits) = results("const"), results("var")
    assert folded_bits == computed_bits
    for call, ours, theirs in zip(calls, folded, computed, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-3, err_msg=call)


def test_a_uniform_holds_matrices_of_two_rows(webgpu):
    out = lw.zeros(1, dtype=lw.int32)
    lw.Shader.wgsl(f"""{OUT} struct S {{ m: mat2x2f }}
        @group(0) @binding(1) var<uniform> u: array<S, 2>;
        fn corner(all: array<S, 2>) -> f32 {{ return all[1].m[1][0]; }}
        @compute @workgroup_size(1) fn main() {{ o[0] = i32(corner(u)); }}
    """).launch(1, {0: out, 1: np.arange(8, dtype=np.float32)})
    assert out.item() == 6


PUSHED = """
    struct Step { count: u32, gain: f32, shift: vec2f }
    var<push_constant> step: Step;
    @group(5) @binding(2000) var<storage, read_write> y: array<f32>;
    @group(0) @binding(1) var<uniform> offset: i32;
    @compute @workgroup_size(1)
    fn main() { y[step.count] = step.gain + step.shift.y + f32(offset); }"""


def test_push_constants_go_whole_or_member_by_member(webgpu):
    shader, y = lw.Shader.wgsl(PUSHED), lw.zeros(3)
    shader.launch(1, {"y": y, 1: 100, "count": 0, "gain": 2, "shift": np.float32([0, 10])})
    for count, key in enumerate(["step", "push_constants"], 1):
        whole = np.array([(count, 0.5, (0, 20))], "u4, f4, 2f4")
        shader.launch(1, {(5, 2000): y, "offset": -1, key: whole})
    assert y.numpy().tolist() == [112, 19.5, 19.5]


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"count": -1}, ValueError, '"count" is uint32, and is given -1'),
        ({"count": 1.5}, TypeError, '"count" is uint32, and is given 1.5'),
        ({"gain": 1e39}, ValueError, '"gain" is float32'),
        ({"offset": 2**31}, ValueError, '"offset".* is int32, and is given 2147483648'),
        ({"shift": np.zeros(2)}, TypeError, '"shift" holds float32, but is given float64'),
        ({"shift": np.zeros(3, "f4")}, ValueError, '"shift" has 8 bytes, but is given 12'),
        ({"gain": None}, ValueError, 'nothing is given for "gain"'),
        ({"gian": 1}, ValueError, 'declares no "gian"'),
        ({"step": bytes(16)}, ValueError, "twice"),
        ({1: 1}, ValueError, "twice"),
        ({"y": lw.Sampler()}, TypeError, "is not given a buffer"),
    ],
)
def test_a_wrong_value_is_refused_by_name(webgpu, change, error, words):
    given = {
        "y": lw.zeros(3),
        "offset": 0,
        "count": 0,
        "gain": 2,
        "shift": np.zeros(2, "f4"),
    } | change
    with pytest.raises(error, match=words):
        lw.Shader.wgsl(PUSHED).launch(
            1, {key: value for key, value in given.items() if value is not None}
        )


def test_a_constant_must_fit_its_override():
    for value in (1.5, -1, 2**32):
        with pytest.raises(ValueError, match='"N" is uint32'):
            lw.Shader.wgsl(
                "override N = 1u; @compute @workgroup_size(N) fn main() {}", constants={"N": value}
            )


PRODUCT = {
    "wgsl": """struct P { n: u32, dt: f32 } @group(0) @binding(0) var<storage> p: array<P>;
        @group(0) @binding(1) var<storage, read_write> y: f32;
        @compute @workgroup_size(1) fn main() { y = f32(p[1].n) * p[1].dt; }""",
    "glsl": """struct P { uint n; float dt; }; layout(binding = 0) readonly buffer In { P p[]; };
        layout(binding = 1) buffer Out { float y; }; void main() { y = p[1].n * p[1].dt; }""",
}


@pytest.mark.parametrize("language", PRODUCT)
def test_a_record_is_checked_field_by_field(webgpu, language):
    shader, y = getattr(lw.Shader, language)(PRODUCT[language]), lw.zeros(1)
    for dtype in ("u4, f4", ">i4, >f4"):
        shader.launch(1, {0: np.array([(0, 0), (3, 0.5)], dtype), 1: y})
        assert y.item() == 1.5
    for dtype in ("i8, f8", "f4, u4", "u4, f4, f4", "c16", ">f8", "O", "g"):
        with pytest.raises(TypeError):
            shader.launch(1, {0: np.zeros(4, dtype), 1: y})


def test_a_64_bit_constant_is_exact(webgpu):
    source = """#extension GL_ARB_gpu_shader_int64 : require
        layout(constant_id = 0) const uint64_t K = 0ul;
        layout(binding = 0) buffer Out { uint64_t o; }; void main() { o = K; }"""
    out = lw.zeros(1, dtype=lw.uint64)
    lw.Shader.glsl(source, constants={"K": 0x9E3779B97F4A7C15}).launch(1, {0: out})
    assert out.item() == 0x9E3779B97F4A7C15


def test_a_strided_view_is_refused(webgpu):
    with pytest.raises(ValueError, match="strides"):
        lw.Shader.wgsl(program("", "")).launch(1, {0: lw.zeros(40, dtype=lw.int32)[::2]})


@pytest.mark.parametrize(
    ("declarations", "body"),
    [
        ("", "o[0] = " + "z+" * 9000 + "1;"),
        ("const c0=1;" + "".join(f"const c{k + 1}=c{k};" for k in range(3000)), "o[0] = c3000;"),
        ("fn f(p: ptr<function, array<i32, 1>>) { f(&p[0]); }", "var a: array<i32, 1>; f(&a);"),
        ("var<workgroup> w: array<array<i32, 2000000000>, 2000000000>;", "o[0] = w[0][0];"),
    ],
    ids=["operators", "constants", "recursion", "memory"],
)
def test_an_extreme_shader_runs_or_is_refused(webgpu, declarations, body):
    try:
        assert launch(program(declarations, body))[0] == 1
    except (lw.CompileError, lw.Unsupported) as error:
        assert "Fix: " in str(error)
    assert launch(program("", "o[0] = 2;"))[0] == 2
