"""GLSL's operations, control flow and subgroups, against NumPy and Python."""

import numpy as np
import pytest
from glsl_support import TYPES, each

pytestmark = pytest.mark.usefixtures("webgpu")
A = np.int32([2**31 - 1, 2**24 + 1, -7, 7, -(2**31), 0, -1, 123456789])
B = np.int32([10, 3, 3, -3, 7, 5, -1, -987654321])
UA, UB = A.view(np.uint32), B.view(np.uint32)
X = np.float32([0.5, 1.5, -2.5, -0.0, 1e30, 3e-30, -6.75, 8])
WIDE, UWIDE = A.astype(np.int64) * B, UA.astype(np.uint64) * UB

INTEGERS = {
    "r = a % b": A % B,
    "r = (ivec3(a) % b).z": A % B,
    "r = (a > 0 ? ivec2(a) : ivec2(b)).y": np.where(A > 0, A, B),
    "r = a / b": np.trunc(A / B),
    "r = int(uint(a) % uint(b))": UA % UB,
    "r = a >> 3u": A >> 3,
    "r = int(uint(a) >> (b & 7))": UA >> (UB & 7),
    "r = findMSB(a)": [(n if n >= 0 else ~n).bit_length() - 1 for n in A.tolist()],
    "r = findMSB(uint(a))": [n.bit_length() - 1 for n in UA.tolist()],
    "r = findLSB(uint(a))": [(n & -n).bit_length() - 1 for n in UA.tolist()],
    "r = bitCount(uint(a))": [n.bit_count() for n in UA.tolist()],
    "r = bitfieldExtract(a, 28, 4)": A >> 28,
    "uint c; uint s = uaddCarry(a, b, c); r = int(s ^ c)": (UA + UB) ^ (UA + UB < UA),
    "uint c; uint s = usubBorrow(a, b, c); r = int(s ^ c)": (UA - UB) ^ (UA < UB),
    "uint h, l; umulExtended(a, b, h, l); r = int(h + l)": (UWIDE >> np.uint64(32)) + UWIDE,
    "ivec2 h, l; imulExtended(ivec2(a), ivec2(b), h, l); r = h.y + l.x": (WIDE >> 32) + WIDE,
    "r = unpack32(int64_t(a) * b).y": WIDE >> 32,
    "r = pack32(unpack8(a).wzyx)": A.byteswap(),
    "r = int(pack64(uvec2(a, b)) >> uint64_t(16))": (UA >> 16) | (UB << 16),
}


@pytest.mark.parametrize("statement", INTEGERS)
def test_integers(statement):
    expected = np.asarray(INTEGERS[statement]).astype(np.int64).astype(np.int32)
    assert each(statement, np.int32, a=A, b=B).tolist() == expected.tolist()


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.uint16])
def test_narrow_integers_wrap(dtype):
    a, b = A.astype(dtype), B.astype(dtype)
    name = TYPES[a.dtype.name]
    statement = (
        f"{name} c = a * b + a; r = (c >> 1) + int(max(~c, b)) * int(c < a) + int(int8_t(c))"
    )
    c = a * b + a
    expected = (c >> 1) + np.maximum(~c, b).astype(np.int32) * (c < a) + c.astype(np.int8)
    assert each(statement, np.int32, a=a, b=b).tolist() == expected.tolist()


FLOATS = {
    "r = roundEven(x)": np.rint(X),
    "r = mod(min(x, 9), 2)": np.minimum(X, 9) - 2 * np.floor(np.minimum(X, 9) / 2),
    "float w; r = modf(x, w)": np.modf(X)[0],
    "modf(x, r)": np.modf(X)[1],
    "int e; r = frexp(x, e)": np.frexp(X)[0],
    "ivec2 e; frexp(vec2(1, x), e); r = e.y": np.frexp(X)[1],
    "int e; r = float(frexp(double(x), e)) + e": np.add(*np.frexp(X)),
    "r = ldexp(x, 3)": X * 8,
    "r = inverse(mat2(2, 0, x, 4))[1][0]": -X / 8,
    "r = outerProduct(vec2(1, x), vec3(2, 3, 4))[2][1]": X * 4,
    "r = reflect(x, 1.0)": -X,
    "r = float(packDouble2x32(unpackDouble2x32(x) ^ uvec2(0, 1u << 31)))": -X,
    "r = float16BitsToUint16(float16_t(min(x, 9)))": np.float16(np.minimum(X, 9)).view(np.uint16),
    "r = unpackHalf2x16(packHalf2x16(vec2(0, min(x, 9)))).y": np.float16(np.minimum(X, 9)),
    "r = min(x, 1.0 / 0.0) > 2 ? -1.0 / 0.0 : 1": np.where(X > 2, -np.inf, 1),
    "const float a[] = {1, 1.0 / 0.0}; r = a[int(x > 2)]": np.where(X > 2, np.inf, 1),
}


@pytest.mark.parametrize("statement", FLOATS)
def test_floats(statement):
    expected = FLOATS[statement].astype(np.float32)
    assert each(statement, np.float32, x=X).tolist() == expected.tolist()


def test_nan_differs_from_everything():
    x = np.float32([np.nan, 1, 2])
    assert each("r = int(x != 1) + 2 * int(x >= 1)", np.int32, x=x).tolist() == [1, 2, 3]


def test_precise_operations_are_not_fused():
    x = np.float32([1 + 2**-12, 1 + 3 * 2**-12])
    assert each("precise float p = x * x - y; r = p", np.float32, x=x, y=x * x).tolist() == [0, 0]


@pytest.mark.parametrize(
    ("cases", "expected"),
    [
        ("case 0: r += 1; case 1: r += 2; break; case 2: r += 4; default: r += 8;", [3, 2, 12, 8]),
        ("case 0: r += 1; default: r += 2; case 1: r += 4; break; case 2: r += 8;", [7, 4, 8, 6]),
        ("case 0: default: r += 1; break; case 1: r += 2; case 2: r += 4;", [1, 6, 4, 1]),
        ("default: r += 1; case 2: if (a == 2) break; r += 2; case 0: r += 4;", [4, 7, 0, 7]),
        ("case 0: continue; case 1: case 3: r += 1; break; default: r += 2;", [0, 1, 2, 1]),
    ],
)
def test_cases_fall_through(cases, expected):
    statement = f"for (int k = 0; k < 1; ++k) switch (a) {{ {cases} }}"
    assert each(statement, np.int32, a=np.int32(range(4))).tolist() == expected


def test_a_function_may_return_only_from_inside_a_loop():
    function = "int root(int a) { for (int k = 0; ; ++k) if (k * k >= a) return k; }"
    assert each("r = root(a)", np.int32, function, a=np.int32([0, 9, 10])).tolist() == [0, 3, 4]


SUBGROUPS = {  # Each gets the values of the lane's subgroup, and its place there.
    "subgroupAdd(a)": lambda v, k: v.sum(),
    "subgroupExclusiveAdd(a)": lambda v, k: v[:k].sum(),
    "subgroupInclusiveMax(a)": lambda v, k: v[: k + 1].max(),
    "subgroupExclusiveMin(a)": lambda v, k: v[:k].min(initial=2**31 - 1),
    "int(subgroupInclusiveMin(float(a)))": lambda v, k: v[: k + 1].min(),
    "subgroupClusteredAdd(a, 4)": lambda v, k: v[k & ~3 :][:4].sum(),
    "int(subgroupXor(a > 0))": lambda v, k: (v > 0).sum() % 2,
    "int(subgroupElect())": lambda v, k: k == 0,
    "int(subgroupAllEqual(a)) + 2 * int(subgroupAllEqual(a < 99))": lambda v, k: 2,
    "subgroupShuffleXor(a, 1) + subgroupBroadcast(a, 2)": lambda v, k: v[k ^ 1] + v[2],
    "int(subgroupShuffle(a > 0, 1))": lambda v, k: v[1] > 0,
    "subgroupQuadSwapVertical(a) + subgroupQuadBroadcast(a, 3)": lambda v, k: v[k ^ 2] + v[k | 3],
    "int(subgroupBallotExclusiveBitCount(subgroupBallot(a > 0)))": lambda v, k: (v[:k] > 0).sum(),
    "int(subgroupBallotFindMSB(gl_SubgroupLeMask))": lambda v, k: k,
    "int(subgroupBallotBitCount(gl_SubgroupGtMask))": lambda v, k: len(v) - k - 1,
    "int(subgroupBallotFindLSB(gl_SubgroupGeMask))": lambda v, k: k,
    "int(subgroupInverseBallot(uvec4(5, 0, 0, 0)))": lambda v, k: k in (0, 2),
}
LANES = (np.arange(64, dtype=np.int32) * 37 + 11) % 23 - 11


@pytest.mark.parametrize("expression", SUBGROUPS)
def test_subgroups(expression):
    size = each("r = int(gl_SubgroupSize)", np.int32, a=LANES)[0]
    expected = [SUBGROUPS[expression](v, k) for v in LANES.reshape(-1, size) for k in range(size)]
    assert each("r = " + expression, np.int32, a=LANES).tolist() == expected


def test_lanes_may_pass_different_numbers_of_memory_and_subgroup_barriers():
    statement = """for (uint k = 0; k < i; ++k) { memoryBarrier(); ++r; }
                   if (gl_SubgroupID == 1) subgroupBarrier()"""
    assert each(statement, np.int32, a=LANES).tolist() == list(range(64))


def test_subgroups_in_a_workgroup_of_two_axes_with_their_barrier():
    statement = """
        uint place = gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID;
        tile[place] = int(gl_GlobalInvocationID.y * 100 + gl_LocalInvocationID.x);
        subgroupBarrier();
        r = tile[place ^ 1]"""
    lanes = "local_size_x = 16, local_size_y = 4"
    result = each(statement, np.int32, "shared int tile[64];", lanes, a=LANES)
    assert result.tolist() == [100 * y + (x ^ 1) for y in range(4) for x in range(16)]
