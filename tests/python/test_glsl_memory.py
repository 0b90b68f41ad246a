"""A GLSL block's bytes lie where its layout says, and atomic operations work wherever they may."""

import numpy as np
import pytest
from glsl_support import each, run

pytestmark = pytest.mark.usefixtures("webgpu")


def floats(count):
    return np.arange(count, dtype=np.float32)


def test_a_row_major_matrix_is_stored_by_rows():
    source = """
        layout(binding = 0, row_major) buffer B { mat2 whole; mat2 column; mat2 element; };
        void main() { whole = mat2(1, 2, 3, 4); column[1] = vec2(5, 6); element[0][1] = 7; }"""
    assert run(source, {0: floats(12) * 0})[0].tolist() == [1, 3, 2, 4, 0, 5, 0, 6, 0, 0, 7, 0]


@pytest.mark.parametrize("space", ["uniform", "buffer"])
@pytest.mark.parametrize(
    ("layout", "start", "element", "column", "row"),
    [  # In floats: where the first matrix is, and the steps to the next struct, column and row.
        ("std140", 8, 16, 4, 1),
        ("std140, row_major", 8, 12, 1, 4),
        ("std430", 4, 8, 2, 1),
        ("std430, row_major", 8, 12, 1, 4),
        ("scalar", 2, 7, 2, 1),
        ("scalar, row_major", 2, 7, 1, 3),
    ],
)
def test_matrices_in_arrays_of_structs(space, layout, start, element, column, row):
    source = f"""
        struct S {{ float lead; mat3x2 m; }};
        layout(binding = 0, {layout}) {space} B {{ float first; S all[2]; }};
        layout(binding = 1) buffer Out {{ float y[]; }};
        void main() {{
          ivec3 at = ivec3(gl_WorkGroupID);
          S copy = all[at.z];
          int k = 3 * (at.x + 2 * at.y + 6 * at.z);
          y[k] = all[at.z].m[at.y][at.x];
          y[k + 1] = (all[at.z].m * mat3(1)[at.y])[at.x];
          y[k + 2] = copy.m[at.y][at.x];
        }}"""
    places = [start + s * element + c * column + r * row for s, c, r in np.ndindex(2, 3, 2)]
    y = run(source, {0: floats(40), 1: floats(36)}, (2, 3, 2))[1]
    assert y.tolist() == np.repeat(places, 3).tolist()


def test_std140_scalars_and_packed_vectors_keep_their_strides_and_lengths():
    source = """
        layout(binding = 0, std140) buffer A { float wide[]; };
        layout(binding = 1, scalar) buffer B { float count; vec3 tight[]; };
        void main() { wide[1] = tight[1].z; tight[0] = vec3(wide[2]); count = tight.length()
                      + 10 * wide.length(); }"""
    result = run(source, {0: floats(12), 1: floats(7)})
    assert result[0].tolist() == [0, 1, 2, 3, 6, *range(5, 12)]
    assert result[1].tolist() == [32, 8, 8, 8, 4, 5, 6]


def test_views_of_one_binding_see_each_others_stores():
    source = """
        layout(binding = 0) buffer A { float one[]; };
        layout(binding = 0) readonly buffer B { vec4 four[]; };
        layout(binding = 0) writeonly buffer C { double wide[]; };
        void main() { one[5] = 50; one[0] = dot(four[1], vec4(1)); wide[1] = 1.5lf; }"""
    result = run(source, {0: floats(8)})[0]
    assert result[0] == 4 + 50 + 6 + 7
    assert result.view(np.float64)[1] == 1.5


def test_blocks_of_one_shape_keep_their_own_access():
    source = """
        layout(binding = 0) readonly buffer A { vec4 x; } a;
        layout(binding = 1) writeonly buffer B { vec4 x; } b;
        layout(binding = 2) uniform C { vec4 x; } c;
        layout(binding = 3) coherent volatile restrict buffer D { vec4 x; } d;
        void main() { b.x = a.x + c.x; memoryBarrierBuffer(); d.x *= 2; }"""
    result = run(source, dict.fromkeys(range(4), floats(4)))
    assert result[1].tolist() == result[3].tolist() == [0, 2, 4, 6]


def test_lanes_store_neighbouring_bytes_and_halves():
    source = """
        struct Q { float16_t scale; int8_t q[4]; };
        layout(local_size_x = 12) in;
        layout(binding = 0) buffer A { Q blocks[]; };
        layout(binding = 1) buffer B { u8vec4 quads[]; };
        layout(push_constant) uniform P { int16_t step; };
        void main() {
          uint i = gl_LocalInvocationIndex;
          blocks[i / 4].q[i % 4] = int8_t(blocks[i / 4].q[i % 4] * blocks[i / 4].scale);
          quads[i] = quads[i].wzyx + uint8_t(step);
        }"""
    blocks = np.zeros(3, [("scale", "f2"), ("q", "i1", 4)])
    blocks["scale"], blocks["q"] = [2, -1, 0.5], np.arange(-12, 12, 2).reshape(3, 4)
    quads = np.arange(208, 256, dtype=np.uint8)
    result = run(source, {0: blocks.view(np.uint8), 1: quads, "step": 7})
    blocks["q"] = blocks["q"] * blocks["scale"][:, None]
    assert result[0].tobytes() == blocks.tobytes()
    assert result[1].tolist() == (quads.reshape(12, 4)[:, ::-1] + np.uint8(7)).ravel().tolist()


@pytest.mark.parametrize("shared", [False, True])
def test_atomics_on_members_and_components(shared):
    body = """
        atomicAdd(s.count, 1); atomicMin(s.box.x, i - 9); atomicMax(s.box.y, i - 99);
        atomicOr(s.bins[i % 2], 1u << (i % 8)); atomicAdd(s.sum, 0.5);
        atomicCompSwap(s.bins[2], 0u, 5u);"""
    source = f"""
        layout(local_size_x = 32) in;
        struct S {{ ivec2 box; uint count; float sum; uint bins[4]; }};
        layout(binding = 0) buffer B {{ S result; }};
        {"shared S s;" if shared else "#define s result"}
        void main() {{
          int i = int(gl_LocalInvocationIndex);
          if (i == 0) s = S(ivec2(0, -200), 0, 0, uint[](0, 0, 0, 0));
          memoryBarrier(); barrier();
          {body}
          memoryBarrier(); barrier();
          if (i == 0) result = s;
        }}"""
    result = run(source, {0: np.zeros(8, np.int32)})[0]
    assert result.tolist() == [-9, -68, 32, np.float32(16).view(np.int32), 0x55, 0xAA, 5, 0]


def test_atomics_beside_plain_members_and_with_an_order():
    source = """
        layout(local_size_x = 16) in;
        layout(binding = 0) buffer B { uint count; uint flag; uint list[]; };
        shared uint bins[2] = {};
        void main() {
          uint i = gl_LocalInvocationIndex;
          atomicAdd(bins[i % 2], i);
          barrier();
          list[atomicAdd(count, 1)] = bins[i % 2];
          atomicStore(flag, 3u, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsRelease);
        }"""
    result = run(source, {0: np.zeros(18, np.uint32)})[0].tolist()
    assert result[:2] + sorted(result[2:]) == [16, 3] + [56] * 8 + [64] * 8


def test_one_lane_wins_each_compare_and_swap():
    source = """
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer B { uint owners[8]; uint wins[8]; uint total; };
        void main() {
          uint me = gl_GlobalInvocationID.x + 1;
          if (atomicCompSwap(owners[me % 8], 0, me) == 0) atomicAdd(wins[me % 8], me);
          for (uint seen = 0, old; (old = atomicCompSwap(total, seen, seen + me)) != seen;)
            seen = old;
        }"""
    owners, wins, total = np.split(run(source, {0: np.zeros(17, np.uint32)})[0], [8, 16])
    assert (owners % 8).tolist() == list(range(8))
    assert wins.tolist() == owners.tolist()
    assert total[0] == 64 * 65 // 2


def test_members_go_in_and_out_of_functions():
    declarations = """
        struct S { int a; ivec2 b; }; S outer = S(1, ivec2(2, 3));
        void bump(inout int x, out int old) { old = x; int step = 1; x += step++; }"""
    statements = (
        "S s = outer; for (int k = 0; k < a; ++k) { bump(s.b.y, outer.a); } r = s.b.y * outer.a"
    )
    a = np.int32([0, 1, 4])
    assert each(statements, np.int32, declarations, a=a).tolist() == [3, 12, 42]
