"""Kernels give what their reader expects, or are refused."""

import dataclasses
import enum
import importlib
import math
import sys
import types

import numpy as np
import pytest

import lanewise as lw
from lanewise._compiler.constants import state_of

vec3 = lw.Vec[lw.float32, 3]
mat2 = lw.Mat[lw.float32, 2, 2]


def needs_64_bits(device):
    if device.info.missing_types:
        pytest.skip("this device lacks 64-bit types")


def test_a_float64_kernel_has_no_float32_in_it(device):
    needs_64_bits(device)

    @lw.kernel
    def digits(dt: float, x: lw.In[lw.float64], image: lw.In[lw.float64, 2], y: lw.Out[lw.float64]):
        i = lw.index()
        scratch = lw.Local[float](1)
        scratch[0] = 0.1
        declared: float = 0.1
        y[0] = x[0] * (0.1 if x[0] > 0 else 0.2)
        y[1] = (1 / 3, 1 / 18)[i]
        y[2] = dt
        y[3] = scratch[0] + declared
        y[4] = float(i + 16777217) + math.sqrt(i + 2)
        y[5] = lw.sample(image, (0, 0.1), lw.Boundary.clamp())
        y[6] = lw.length((i + 1, 1))

    result = digits.run(1, 0.1, [3.0], [[0.0, 1.0]], out=[7])
    expected = [3 * 0.1, 1 / 3, 0.1, 0.2, 16777217 + math.sqrt(2), 0.1, math.sqrt(2)]
    np.testing.assert_allclose(result, expected, rtol=1e-15)


def test_a_float32_kernel_has_no_float64_in_it(reference):
    @lw.kernel
    def plain(x: lw.InOut[float]):
        i = lw.index()
        total = 0
        for k in range(i):
            total += x[k] * (0.1 if k > 2 else 0.2)
        x[i] = total + i / lw.lane_count() + math.sqrt(i) + (0.5, 0.25)[i % 2]

    assert "float64" not in plain.source()


def test_integers_from_integer_math_are_exact(device):
    needs_64_bits(device)

    @lw.kernel
    def whole(n: lw.In[int], out: lw.Out[int]):
        out[0], out[1] = math.ceil(n[0] / 2), int(math.sqrt(n[1]))

    assert whole.run(1, [2**26 + 1, 46340**2 - 1], out=[2]).tolist() == [2**25 + 1, 46339]


def test_small_integers_are_summed_in_int32(device):
    @lw.kernel(group=4)
    def luma(rgb: lw.In[lw.Vec[lw.uint8, 3]], grey: lw.Out[lw.uint8], sums: lw.Out[int]):
        i = lw.index()
        r, g, b = rgb[i]
        grey[i] = (77 * r + 150 * g + 29 * b) >> 8
        sums[i] = lw.group_sum(r) + lw.dot(rgb[i], rgb[i]) + sum(rgb[i] + rgb[i]) - (r << 4)

    grey, sums = luma.run(4, np.full((4, 3), 200, np.uint8))
    assert grey.tolist() == [200] * 4
    assert sums.tolist() == [800 + 3 * 200**2 + 1200 - 3200] * 4


def test_a_host_integer_keeps_its_value(device):
    needs_64_bits(device)

    @lw.kernel
    def wide(u: lw.In[lw.uint32], h: lw.In[lw.float16], out: lw.Out[lw.int64], y: lw.Out[float]):
        i = lw.index() + 3
        out[0], out[1], out[2] = i * 5_000_000_000, u[0] * -1, -i & 0xFFFFFFFF
        out[3] = u[0] * 0x9E3779B1  # It fits, so the product wraps.
        y[0] = h[0] / 100_000

    out, y = wide.run(1, [4_000_000_000], [2.0], out=[4, 1])
    assert out.tolist() == [15 * 10**9, -4 * 10**9, 2**32 - 3, 4 * 10**9 * 0x9E3779B1 % 2**32]
    assert y[0] == pytest.approx(2e-5, rel=1e-6)


@pytest.mark.parametrize(
    "statements",
    [
        "y[i] = x[i * stride % len(x)]",
        "y[i * stride % len(x)] = 1",
        "y[i] = x[lw.uint32(i * stride) % 7]",
        "y[i] = x.at(i * stride, lw.Boundary.periodic())",
        "y[i] = (1, 2, 3)[i * stride % 3]",
        "j = 0\n for k in range(i % 2 * 2): j = j + k + (2**31 - 2)\n y[i] = x[j % 7]",
        "j = 0\n while j < 30000 and i == 0: j += 10000\n y[i] = x[j * stride % 7]",
        "j = i * stride if i > 5 else 0\n lw.atomic_add(y[abs(j) % 7], 1)",
        "y[i] = x[(len(x) * len(x)) % 7]",
    ],
)
def test_an_index_that_overflowed_is_a_fault(device, statements):
    head = "def k(stride: int, x: lw.In[int], y: lw.Out[int]):\n i = lw.index()\n "
    with pytest.raises(lw.KernelFault, match="index64"):
        lw.kernel(head + statements).run(50_000, 100_003, np.arange(50_000, dtype=np.int32))


def test_other_arithmetic_still_wraps(device):
    @lw.kernel
    def hashes(x: lw.In[int], y: lw.Out[lw.Vec[int, 4]]):
        i = lw.index()
        far = i * 2_000_000_000
        guarded = x[far % 7] if i < 2 else -1
        y[i] = (x[lw.uint32(i) * 2654435761 % 7], x[x[i] * 2_000_000_000 % 7], far, guarded)

    def wrapped(value):
        return (value + 2**31) % 2**32 - 2**31

    products = [wrapped(i * 2 * 10**9) for i in range(7)]
    assert hashes.run(7, range(7)).tolist() == [
        [i * 2654435761 % 2**32 % 7, far % 7, far, far % 7 if i < 2 else -1]
        for i, far in enumerate(products)
    ]


def test_equal_products_cancel(device):
    @lw.kernel
    def differences(v: lw.In[vec3], w: lw.In[vec3], out: lw.Out[vec3]):
        a, b = v[0], w[0]
        out[0] = lw.cross(a, b)
        out[1] = (-a.x * a.y + b.x * b.y, lw.dot(a.xy, (-b.y, b.x)), lw.determinant((a.xy, b.xy)))
        out[2] = (lw.float32(a.x * a.y) - b.z, float(a.x * a.y) - b.z, 0)

    v = np.array([[0.1, 0.7, np.float32(0.1) * np.float32(0.7)]], np.float32)
    assert not differences.run(1, v, v.copy(), out=[3]).any()


def test_a_lane_chooses_the_component_that_it_writes(device):
    @lw.kernel
    def units(vectors: lw.Out[vec3], matrices: lw.Out[mat2], shared: lw.InOut[vec3]):
        k = lw.index()
        v, m = vec3(), mat2()
        v[k] = 1.0
        v[k] += k
        m[k // 2, k % 2] = 5
        m[1 - k // 2][k % 2] = 7
        vectors[k], matrices[k] = v, m
        shared[0][k] = k + 1  # Each lane writes only its own component.
        lw.atomic_add(shared[1][k // 2], 1)

    vectors, matrices, shared = units.run(3, np.zeros((2, 3), np.float32))
    np.testing.assert_array_equal(vectors, np.diag([1, 2, 3]))
    assert matrices.tolist() == [[[5, 0], [7, 0]], [[0, 5], [0, 7]], [[7, 0], [5, 0]]]
    assert shared.tolist() == [[1, 2, 3], [2, 1, 0]]
    with pytest.raises(lw.KernelFault, match="outside a sequence of 3"):
        units.run(4, np.zeros((2, 3), np.float32))


def test_every_component_of_a_strided_out_starts_as_zero(device):
    @lw.kernel
    def nothing(out: lw.Out[vec3]):
        pass

    nines = lw.full((4, 3), 9.0)
    nothing.launch(1, nines[::2])
    assert nines.numpy().tolist() == [[0] * 3, [9] * 3] * 2


PROGRAM = """
@lw.struct
class Body:
    x: float
    unread: float

def bump(v, dv):
    v += dv

def bumped(v, dv):
    v += dv
    return v

def first(points):
    return points[0]

def k(points: lw.InOut[vec3], bodies: lw.InOut[Body], y: lw.InOut[float], total: float):
    i = lw.index()
"""


def kernel_of(statements):
    return lw.kernel(PROGRAM + "".join(f"    {line}\n" for line in statements.split("; ")))


@pytest.mark.parametrize(
    ("statements", "line", "words"),
    [
        ("bump(points[0], points[1])", 8, "v is a copy of an argument"),
        ("v = vec3(1); bump(v, v); points[0] = v", 8, "v is a copy of an argument"),
        ("p = points[0]; p.x = 5", 20, "p is a copy of an array's element"),
        ("p = first(points); p[i] += 1; p.y += 1", 20, "never used"),
        ("b = bodies[i]; if b.x > 1: b.x = 1", 20, "never used"),
        ("for p in points:;  if p.x < 0: p.x = 0", 20, "never used"),
        ("p = points[0] if i else points[1]; for n in range(3): p *= 2", 20, "never used"),
        ("t = y[i]; t += 1; t = 3; y[i] = t", 20, "never used"),
        ("total += y[i]", 19, "never used"),
        ("y[i] = lw.select(i > 0, lw.atomic_add(y[0], 1), 0)", 19, "side effect"),
        ("y[i] = any(lw.atomic_add(y[n], 1) > 0 for n in (0, 1))", 19, "side effect"),
        ("while True: y[i] += 1", 19, "never end"),
        ("n = 0; while n < i: y[n] += 1", 20, "never end"),
        ("n = lw.uint32(i); while n >= 0: n -= 1", 20, "never end"),
        ("while True:;  if i > 3: break;  y[i] += 1", 19, "never end"),
    ],
)
def test_a_statement_that_would_vanish_is_refused(statements, line, words):
    with pytest.raises(lw.CompileError, match=rf"(?s):{line}\).*{words}.*Fix: "):
        kernel_of(statements)


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ("b = bodies[0]; b.unread = 5; y[0] = b.x", 2),
        ("y[0] = bumped(points[0], points[0]).x", 2),
        ("t = y[0]; for n in (0, 1):;  y[0] = t;  t += 1", 4),
        ("t = y[0]; for n in range(2):;  y[0] = t;  t += 1", 4),
        ("t = y[0]; get = lambda: t; t += 1; y[0] = get()", 4),
        ("t = y[0]; t += 1; if False: y[0] = t", 3),
        ("count = 0; count += 1; v = vec3(); v.x = 1", 3),
        ("y[0] = lw.select(lw.atomic_add(y[0], 1) > 0, 7, 8)", 7),
        ("while y[0] < 5: y[0] += 1", 5),
        ("while i == 0:;  y[0] += 1;  break", 4),
        ("while True:;  y[0] += 1;  if y[0] > 5: return", 6),
    ],
)
def test_a_sound_program_is_not_refused(reference, statements, expected):
    bodies = np.array([(2, 0)], [("x", "f4"), ("unread", "f4")])
    assert kernel_of(statements).run(1, [[1, 1, 1]], bodies, [3], 0)[2][0] == expected


class Plain:
    gain = 2


class Slotted:
    __slots__ = ("gain",)


@dataclasses.dataclass(unsafe_hash=True)
class Hashed:
    gain: int = 2


class Nested:
    def __init__(self):
        self.table, self.inner, self.cycle = np.array([2]), [types.SimpleNamespace(by=1)], self

    @property
    def gain(self):
        return self.table[0] * self.inner[0].by


@pytest.mark.parametrize(
    ("make", "change"),
    [
        (Plain, lambda given, gain: setattr(given, "gain", gain)),
        (Slotted, lambda given, gain: setattr(given, "gain", gain)),
        (Hashed, lambda given, gain: setattr(given, "gain", gain)),
        (lambda: type("Class", (), {}), lambda given, gain: setattr(given, "gain", gain)),
        (lambda: type("Class", (), {})(), lambda given, gain: setattr(type(given), "gain", gain)),
        (lambda: types.ModuleType("module"), lambda given, gain: setattr(given, "gain", gain)),
        (Nested, lambda given, gain: given.table.fill(gain)),
        (Nested, lambda given, gain: setattr(given.inner[0], "by", gain / 2)),
    ],
)
def test_a_const_that_has_changed_is_read_again(reference, make, change):
    @lw.kernel
    def scale(settings: lw.Const[object], out: lw.Out[float]):
        out[0] = settings.gain

    given = make()
    for gain in (2, 6, 2):
        change(given, gain)
        assert scale.run(1, given)[0] == gain


def test_a_const_function_is_read_again_and_an_unchanged_const_is_not(reference):
    class Mode(enum.Enum):
        ONE = 1

    @lw.kernel
    def call(function: lw.Const[object], other: lw.Const[object], out: lw.Out[int]):
        out[0] = function()

    def current():
        return gain

    for gain in (2, 6):
        assert call.run(1, current, None)[0] == gain

    others = (Mode.ONE, lw.float32, 0.5, math.sin, vec3, range(3), current)
    assert state_of((Hashed(), *others)) == state_of((Hashed(), *others))
    assert len({state_of(value) for value in (0.0, -0.0, 0, False, (0,), ((0,),))}) == 6


FACTORY = """
import lanewise as lw

def make():
    @lw.kernel
    def k(out: lw.Out[int]):
        out[0] = {}
    return k
"""


@pytest.mark.parametrize("is_used_first", [False, True])
def test_an_edited_file_is_not_run(reference, tmp_path, monkeypatch, is_used_first):
    path = tmp_path / "edited_factory.py"
    path.write_text(FACTORY.format(1))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    module = importlib.import_module("edited_factory")
    del sys.modules["edited_factory"]
    if is_used_first:
        module.make()
    path.write_text(FACTORY.format(22))
    if is_used_first:
        assert module.make().run(1)[0] == 1
    else:
        with pytest.raises(lw.CompileError, match="has changed since k was imported"):
            module.make()
    assert importlib.import_module("edited_factory").make().run(1)[0] == 22
    del sys.modules["edited_factory"]


STEPS = np.array([[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1]])


def test_a_row_of_a_numpy_table_has_numpys_operators(device):
    turns = np.arange(20).reshape(5, 2, 2) / 4

    def moved(q):
        step = 2 * STEPS[q] + STEPS[1 + q % 4]
        return (step * 0.5 - turns[q][1] + (turns[q] + turns[0])[0])[1] + sum(-STEPS[q])

    @lw.kernel
    def each(out: lw.Out[float]):
        out[lw.index()] = moved(lw.index())

    assert each.run(5).tolist() == [moved(q) for q in range(5)]


@pytest.mark.parametrize("limit", [200000000.0, 200000002.5, -0.5, 2.0**31, -1e30, math.nan])
def test_an_integer_is_compared_with_a_host_float_by_value(device, limit):
    def tests(n):
        return n < limit, n <= limit, n > limit, n >= limit, n == limit, n != limit, limit < n

    @lw.kernel
    def compare(x: lw.In[int], out: lw.Out[lw.bool, 2]):
        for k, result in enumerate(tests(x[lw.index()])):
            out[lw.index(), k] = result

    x = [-(2**31), -1, 0, 199999999, 200000000, 200000002, 200000003, 2**31 - 1]
    assert compare.run(len(x), x, out=[(len(x), 7)]).tolist() == [list(tests(n)) for n in x]


@pytest.mark.parametrize(
    ("statement", "problem"),
    [
        ("x[0] == 5", "not used"),
        ("-x[0]", "not used"),
        ("x[0] *= 1e-50", "becomes 0"),
        ("x[0] = 1e40 / x[0]", "becomes inf"),
        ("lw.atomic_max(n[0], lw.index64())", "64-bit"),
    ],
)
def test_a_statement_that_would_lose_its_meaning_is_refused(reference, statement, problem):
    with pytest.raises(lw.CompileError, match=problem):
        lw.kernel(f"def f(x: lw.InOut[float], n: lw.InOut[int]): {statement}").run(1, [1], [1])


def test_an_argument_is_not_made_infinite(reference):
    fill = lw.kernel("\N{BYTE ORDER MARK}def f(x: float, y: lw.Out[float]): y[0] = x")
    assert fill.run(1, math.inf)[0] == math.inf
    with pytest.raises(ValueError, match="cannot hold"):
        fill.run(1, 1e300)
