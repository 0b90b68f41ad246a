"""GLSL as people write it: Vulkan's and OpenGL's declarations, the preprocessor, and errors."""

import numpy as np
import pytest
from glsl_support import glsl, run

import lanewise as lw

pytestmark = pytest.mark.usefixtures("webgpu")
OUT = "layout(binding = 0) buffer Out { int y[]; };\n"


def ints(count):
    return np.zeros(count, np.int32)


def test_constants_set_the_workgroup_and_the_sizes_computed_from_them():
    source = """
        layout(local_size_x_id = 0) in;
        layout(constant_id = 1) const int64_t BIG = 1;
        layout(constant_id = 2) const bool FLIP = false;
        layout(constant_id = 3) const double GAIN = 1;
        const int N = int(BIG >> 32) * 2 + (FLIP ? 1 : 0);
        shared int tile[gl_WorkGroupSize.x * 2];
        void main() {
          int own[N];
          uint i = gl_LocalInvocationID.x;
          own[y[i]] = 0;
          y[i] = int(own.length()) * 100 + int(tile.length()) + int(float(GAIN) * 1000);
        }"""
    constants = {0: 3, "BIG": 2 << 32, "FLIP": True, "GAIN": 2.0}
    assert run(OUT + source, {0: ints(4)}, constants=constants)[0].tolist() == [2506] * 3 + [0]
    for wrong, message in [
        ({"BIG": 0, "FLIP": False}, "with its constants"),
        ({0: 0}, "workgroup"),
    ]:
        with pytest.raises(ValueError, match=message):
            glsl(OUT + source, constants=constants | wrong)
    with pytest.raises(ValueError, match="uint32"):
        glsl(OUT + source, constants={0: -1})


def test_what_a_constant_turns_off_may_be_wrong_and_need_not_be_bound():
    source = """
        layout(constant_id = 0) const int N = 0;
        layout(binding = 1) buffer Spare { int z[]; };
        void main() {
          int a[2] = {1, 2};
          if (N > 0) z[0] = 1;
          if (y[1] > 0) y[0] = y[1] / N + a[N - 1] + (y[1] << (N + 32));
          y[2] = 7;
        }"""
    assert run(OUT + source, {0: ints(3)})[0].tolist() == [0, 0, 7]


def test_push_constants_go_whole_or_by_member():
    source = """
        layout(push_constant) uniform P { int a; layout(offset = 16) ivec3 b; } p;
        void main() { y[0] = p.a + p.b.z; }"""
    whole = np.array([1, 0, 0, 0, 2, 3, 4], np.int32)
    for given in [{"p": whole}, {"push_constants": whole}, {"a": 1, "b": whole[4:]}]:
        y = lw.asarray(ints(1))
        glsl(OUT + source).launch(1, {0: y, **given})
        assert y.numpy()[0] == 5


def test_loose_uniforms_go_by_name_and_have_no_padding():
    shader = glsl("""#version 310 es
        uniform float gain; uniform vec3 shift; uniform float weights[3]; uniform mat3 turn;
        uniform bool negate; uniform int spare;
        layout(std430) buffer Out { vec4 y; };
        void main() {
          vec3 v = turn * shift * gain;
          y = vec4(negate ? -v : v, weights[int(gain)]);
        }""")
    turn, shift = np.arange(9, dtype=np.float32), np.float32([1, 2, 3])
    y = lw.asarray(np.zeros(4, np.float32))
    given = {"gain": 2.0, "shift": shift, "weights": shift * 5, "turn": turn, "negate": True}
    shader.launch(1, {"Out": y, "spare": 0, **given})
    assert y.numpy().tolist() == [*(-2 * turn.reshape(3, 3).T @ shift), 15]


def test_opengl_numbers_each_kind_apart_and_leaves_bindings_out():
    source = """#version 430
        layout(local_size_x = 4) in;
        layout(std430, binding = 0) buffer Out { int y[]; };
        layout(std430) buffer First { int a[]; };
        layout(std430) buffer Second { int b[]; } second;
        layout(binding = 0, r32i) uniform iimage2D picture;
        layout(binding = 0, offset = 4) uniform atomic_uint visits;
        layout(binding = 0, offset = 0) uniform atomic_uint left;
        void main() {
          y[0] = a[0] * 10 + second.b[0] + imageLoad(picture, ivec2(0)).x;
          atomicCounterIncrement(visits);
          if (atomicCounterDecrement(left) == 5u) atomicCounterIncrement(visits);
        }"""
    picture = lw.Texture(np.int32([[300, 0]]), "r32sint")
    counters = {"visits": np.uint32([0]), "left": np.uint32([9])}
    given = {0: ints(1), "First": ints(1) + 2, "second": ints(1) + 1, "picture": picture}
    result = run(source, given | counters)
    assert [result[key][0] for key in (0, "visits", "left")] == [321, 5, 5]


@pytest.mark.parametrize("index", ["2", "y[0]"])
def test_an_array_of_bindings_goes_by_its_elements_names(index):
    source = f"""layout(binding = 1) buffer Part {{ int x; }} parts[3];
                 layout(binding = 2) buffer Next {{ int z; }};
                 void main() {{ atomicAdd(parts[{index}].x, 3); y[0] = parts[{index}].x + z; }}"""
    parts = {f"parts[{k}]": ints(1) + 10 * k for k in range(3)}
    assert run(OUT + source, {0: ints(1) + 2, 2: ints(1) + 1, **parts})[0][0] == 24


def test_includes_and_macros(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/outer.glsl").write_bytes(b'\xef\xbb\xbf#include "inner.glsl"\r\n')
    (tmp_path / "lib/inner.glsl").write_bytes(b"// Twice.\rT twice(T x) { return 2 * x; }")
    (tmp_path / "loop.glsl").write_text('#include "loop.glsl"\n')
    (tmp_path / "bad.glsl").write_text("\nint x = nothing;\n")
    source = "#include <lib/outer.glsl>\n" + OUT + "void main() { y[0] = twice(N); }"
    options = {"include": [tmp_path], "defines": {"T": "int", "N": "21"}}
    assert run(source, {0: ints(1)}, **options)[0][0] == 42
    for name, message in [("absent.h", 'includes "absent.h"'), ("loop.glsl", "more than 64 deep")]:
        with pytest.raises(lw.CompileError, match=message):
            glsl(f'#include "{name}"\n', **options)
    with pytest.raises(lw.CompileError, match=r"bad\.glsl:2: 'nothing'"):
        glsl('#include "bad.glsl"\n', **options)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_every_line_ending_ends_a_comment_and_counts_once(ending):
    lines = ["#version 450", "// Out:", OUT.strip(), "void main() {", "y[0] = N;", "}"]
    assert run(ending.join(lines), {0: ints(1)}, defines={"N": "3"})[0][0] == 3
    with pytest.raises(lw.CompileError, match="line 5: 'N' : undeclared"):
        glsl(ending.join(lines), defines={"M": "3"})


def test_a_long_loop_is_right_or_a_fault():
    source = OUT + "void main() { for (int k = 0; k < y[1]; ++k) y[0] += k % 3; }"
    assert run(source, {0: np.int32([0, 9000])})[0][0] == 9000
    try:
        outcome = run(source, {0: np.int32([0, 90000])})[0][0]
    except lw.KernelFault as fault:
        outcome = "65,535" in str(fault) and 90000
    assert outcome == 90000


REFUSED = {
    "address of a buffer": """#extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Far { int x; };
        layout(push_constant) uniform P { Far far; }; void main() { y[0] = far.x; }""",
    "OpTypeRayQueryKHR": """#extension GL_EXT_ray_query : require
        void main() { rayQueryEXT query; y[0] = int(rayQueryProceedEXT(query)); }""",
    "atomic operation on a texture": """layout(r32i) uniform iimage2D image;
        void main() { y[0] = imageAtomicAdd(image, ivec2(0), 1); }""",
    "compares depths": """uniform sampler2DShadow shadow;
        void main() { y[0] = int(textureLod(shadow, vec3(0), 0)); }""",
    "multisampled": "uniform isampler2DMS many; void main() { y[0] = textureSamples(many); }",
    "cannot be taken apart": """#extension GL_EXT_nonuniform_qualifier : require
        layout(binding = 1) uniform isampler2D all[];
        void main() { y[0] = texelFetch(all[y[1]], ivec2(0), 0).x; }""",
    "smaller than 4 bytes": """layout(binding = 1) buffer Text { uint8_t text[]; };
        void main() { y[0] = text.length(); }""",
    "variables in each lane": "void main() { int a[1 << 20]; a[y[1]] = 1; y[0] = a[y[2]]; }",
    "calls and its copies": "void f0() { ++y[0]; }"
    + "".join(f"void f{k + 1}() {{ f{k}(); f{k}(); }}" for k in range(60))
    + "void main() { f60(); }",
}


@pytest.mark.parametrize("reason", REFUSED)
def test_what_cannot_run_is_refused(reason):
    extension, _, rest = REFUSED[reason].partition("require\n")
    source = extension + "require\n" + OUT + rest if rest else OUT + extension
    spare = {1: np.zeros(4, np.uint8)} if "Text" in source else {}
    with pytest.raises(lw.Unsupported, match=reason):
        run(source, {0: ints(4), **spare})
