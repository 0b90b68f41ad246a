"""Foreign shaders, `compute_with_buffers`, and programs written for pyshader."""

# Shaders are annotated with text, and use names that only their compiler knows.
# ruff: noqa: F722, F821
import array
import ctypes
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import lanewise as lw
from lanewise import compat
from lanewise.compat import (
    Array,
    Struct,
    compute_with_buffers,
    f32,
    i32,
    ivec3,
    mat2,
    python2shader,
    vec2,
    vec4,
)

WGSL = """
override GAIN: i32 = 1;
@group(0) @binding(0) var<storage, read> x: array<i32>;
@group(0) @binding(1) var<storage, read_write> y: array<i32>;
@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) at: vec3<u32>) { y[at.x] = GAIN * x[at.x]; }
"""
HUNDRED = list(range(100))


@python2shader
def count(index: ("input", "GlobalInvocationId", i32), out: ("buffer", 0, Array(i32))):
    out[index] = index


@python2shader
def copy(
    index: ("input", "GlobalInvocationId", ivec3),
    x: ("buffer", 0, Array(i32)),
    y: ("buffer", 1, Array(i32)),
):
    y[index.x] = x[index.x]


@lw.kernel
def copy_kernel(x: lw.In[int], y: lw.Out[int]):
    y[lw.index()] = x[lw.index()]


def test_each_form_of_output(device):
    raw = compute_with_buffers({}, {0: 400}, count)[0]
    assert (raw.format, raw.shape, raw.cast("i").tolist()) == ("B", (400,), HUNDRED)
    for description in ((100, "i"), "100xi"):
        assert compute_with_buffers({}, {0: description}, count)[0].tolist() == HUNDRED
    assert compute_with_buffers({}, {0: (2, 2, "I")}, count, n=3)[0].tolist() == [[0, 1], [2, 0]]
    assert compute_with_buffers({}, {0: (4, "e")}, count)[0].format == "e"
    typed = compute_with_buffers({}, {0: ctypes.c_int32 * 100}, count)[0]
    assert (type(typed), list(typed)) == (ctypes.c_int32 * 100, HUNDRED)


@pytest.mark.parametrize("shader", [copy, copy_kernel])
def test_each_form_of_input(device, shader):
    ints = np.arange(100, dtype=np.int32)
    strided = np.repeat(ints, 2)[::2]
    for given in (
        ints,
        ints.tobytes(),
        array.array("i", HUNDRED),
        strided,
        (ctypes.c_int * 100)(*HUNDRED),
    ):
        assert lw.compute_with_buffers({0: given}, {1: "100xi"}, shader)[1].tolist() == HUNDRED
    large = np.arange(40_000, dtype=np.int32)
    assert compute_with_buffers({0: large}, {1: (40_000, "i")}, shader)[1] == memoryview(large)


def test_a_pyshader_function_is_tolerant(device):
    short = array.array("i", [5, 6])
    assert compute_with_buffers({}, {1: "3xi"}, copy)[1].tolist() == [0, 0, 0]
    assert compute_with_buffers({0: short, 7: short}, {1: "3xi"}, copy)[1].tolist() == [5, 6, 0]
    both = compute_with_buffers({0: short, 1: bytes(8)}, {1: "2xi", 0: "2xi"}, copy, n=1)
    assert [(key, out.tolist()) for key, out in both.items()] == [(1, [5, 0]), (0, [5, 6])]


def test_a_kernel_keeps_its_checks_and_takes_constants(device):
    @lw.kernel
    def turn(m: lw.In[int, 2], by: int, out: lw.Out[int, 2], gain: lw.Const[int]):
        i, j = lw.index(2)
        out[i, j] = gain * m[j, i] + by

    m = np.arange(6, dtype=np.int32).reshape(2, 3)
    out = compute_with_buffers({0: m, 1: np.int32(1)}, {2: "3x2xi"}, turn, {"gain": 2}, (2, 3, 1))
    assert out[2].tolist() == (2 * m.T + 1).tolist()
    with pytest.raises(lw.KernelFault):
        compute_with_buffers({0: m}, {1: "7xi"}, copy_kernel)
    with pytest.raises(TypeError, match="float64"):
        compute_with_buffers({0: np.zeros(2)}, {1: "2xi"}, copy_kernel)


def test_invocations_are_in_x_y_z(device):
    @python2shader
    def where(
        at: ("input", "GlobalInvocationId", ivec3),
        size: ("input", "NumWorkgroups", ivec3),
        local=("input", "LocalInvocationId", "ivec3"),
        out=("buffer", (0, 2), "Array(ivec3)"),
    ):
        out[(at.z * size.y + at.y) * size.x + at.x] = at + local

    out = compute_with_buffers({}, {2: (24, 3, "i")}, where, n=(2, 3, 4))[2]
    assert out.tolist() == [[x, y, z] for z in range(4) for y in range(3) for x in range(2)]


def test_pyshaders_math_and_types(device):
    Settings = Struct(gain=f32, turn=mat2, steps=Array(2, i32))

    # pyshader knows its math by name, without imports.
    @python2shader
    def shader(
        i: ("input", "GlobalInvocationId", i32),
        s: ("uniform", 0, Settings),
        x: ("buffer", 1, Array(f32)),
        out: ("buffer", 2, Array(vec4)),
    ):
        a, v = x[i], vec2(x[i], 1.0)
        table = [1.0, 2.0, 3.0]
        table[i] = Array(2, f32)(8.0, 9.0)[i]
        out[4 * i] = vec4(s.turn * v, v * s.turn) * s.gain
        out[4 * i + 1] = vec4(fract(a), math.floor(a), mix(1.0, 3.0, a), stdlib.step(0.0, a))
        out[4 * i + 2] = vec4(length(v), v @ v, smooth_step(-2.0, 2.0, a), nmax(a, math.nan))
        out[4 * i + 3] = vec4(f32(s.steps[i] // 2), table[0], reflect(v, vec2(0.0, 1.0)).yx)

    settings = compat.shadertype_as_ctype(Settings)(2, (1, 2, 3, 4), (-7, 7))
    x, turn = np.array([-1.25, 0.5], np.float32), np.array([[1, 3], [2, 4]])
    out = compute_with_buffers({0: settings, 1: x}, {2: (2, 4, 4, "f")}, shader)[2]
    for a, result, last in zip(x, out.tolist(), ([-3, 8], [3, 1]), strict=True):
        v, t = np.array([a, 1]), (a + 2) / 4
        expected = [
            2 * np.concatenate([turn @ v, v @ turn]),
            [a % 1, math.floor(a), 1 + 2 * a, a >= 0],
            [math.hypot(*v), v @ v, t * t * (3 - 2 * t), a],
            [*last, -1, a],
        ]
        assert_allclose(result, expected, rtol=1e-6)


def test_wgsl_runs_in_one_call_and_over_tensors(webgpu):
    ints = np.arange(100, dtype=np.int32)
    out = compute_with_buffers({0: ints}, {1: "100xi"}, WGSL, constants={"GAIN": 3})
    assert out[1].tolist() == (3 * ints).tolist()
    shader, y = lw.Shader.wgsl(WGSL, constants={"GAIN": 2}), lw.zeros(4, dtype=lw.int32)
    shader.launch(3, {0: ints[5:], (0, 1): y[1:]})
    z = lw.zeros_like(y)
    shader.launch(lw.asarray([4, 1, 1], dtype=lw.uint32), {0: y + 1, 1: z})
    assert z.numpy().tolist() == [2, 22, 26, 30]
    with pytest.raises(ValueError, match="contiguous"):
        shader.launch(1, {0: y[::2], 1: z})


def test_spirv_runs_from_bytes(webgpu, spirv):
    assert compute_with_buffers({}, {0: "1xi"}, spirv)[0].tolist() == [258]


@pytest.mark.parametrize(
    ("error", "change"),
    [
        *(
            (TypeError, {"input_arrays": v})
            for v in ([bytes(4)], None, {"0": bytes(4)}, {0: [1, 2]})
        ),
        *((TypeError, {"output_arrays": v}) for v in ([4], {}, {"1": 4}, {1: "foobar"}, {1: 4.0})),
        *((TypeError, {"n": v}) for v in ("100", 1.0, (1, 1))),
        *((TypeError, {"shader": v}) for v in (3, None, len, "not a shader", "", "fn f() {}")),
        *((ValueError, {"output_arrays": {1: v}}) for v in ("10xfoo", ("i",), (0, "i"), (-1, "i"))),
        *((ValueError, {"output_arrays": {1: v}}) for v in (0, (), (1, 2), (4, "d"), "x")),
        *((ValueError, {"n": v}) for v in (0, -1, (1, 0, 1))),
        *((ValueError, {"shader": v}) for v in (b"not a shader", bytes(40), b"odd", b"")),
        (ValueError, {"constants": {"GAIN": 1}}),
    ],
)
def test_bad_arguments_are_refused(reference, error, change):
    arguments = {"input_arrays": {0: bytes(4)}, "output_arrays": {1: 4}, "shader": copy}
    with pytest.raises(error, match="\nFix: ") as caught:
        compute_with_buffers(**arguments | change)
    assert isinstance(caught.value, lw.Error)


def test_resources_of_graphics_shaders_are_refused():
    def textured(image: ("texture", 0, "2d f32")):
        pass

    def bare(x):
        pass

    for function in (textured, bare, "text"):
        with pytest.raises(TypeError, match="\nFix: "):
            python2shader(function)


DOUBLING = """
struct Pair { count: u32, weight: f32 }
@group(0) @binding(0) var<storage, read> x: array<vec2f>;
@group(0) @binding(1) var<storage, read_write> y: array<Pair>;
@compute @workgroup_size(1) fn main() { y[0].weight = 2 * x[0].y; }
"""


def test_an_element_type_that_contradicts_the_bindings_is_refused(webgpu, spirv):
    x, shader = np.array([1, 2], np.float32), lw.Shader.wgsl(DOUBLING)
    for given in (x, x.tobytes(), x.view(np.uint8)):
        assert compute_with_buffers({0: given}, {1: "2xf"}, shader)[1][1] == 4
    shader.launch(1, {0: x, 1: lw.zeros(2, dtype=lw.int32)})
    for wrong in (
        lambda: compute_with_buffers({0: x.astype(float)}, {1: "2xf"}, shader),
        lambda: compute_with_buffers({0: x, 1: np.zeros(1)}, {1: "2xf"}, shader),
        lambda: shader.launch(1, {0: x.astype(np.int32), 1: lw.zeros(2)}),
        lambda: shader.launch(1, {0: x, 1: lw.zeros(1, dtype=lw.int64)}),
        lambda: compute_with_buffers({}, {0: "1xf"}, spirv),
    ):
        with pytest.raises(TypeError, match=r"holds \w+32.*, but is given"):
            wrong()
