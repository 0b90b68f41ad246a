"""The kernel language's features, and the ways to define and launch a kernel."""

import gc
import math
import subprocess
import sys
import types
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lanewise as lw

f32, i32 = lw.float32, lw.int32
RANDOM = np.random.default_rng(7)
SCALE = 2
CONFIG = types.SimpleNamespace(offsets=[10])


@lw.kernel
def saxpy(a: f32, x: lw.In[f32], y: lw.InOut[f32]):
    """y += a * x."""
    i = lw.index()
    y[i] += a * x[i]


@lw.kernel
def iota(out: lw.Out[i32]):
    out[lw.index()] = lw.index() + 1


def test_launch_works_on_tensors_and_views(device):
    x, y = lw.arange(6.0), lw.ones(6)
    saxpy.launch(6, 5.0, x, y)
    saxpy.launch(3, np.float32(1), x[::-2], y[:3])
    saxpy.launch(1, lw.full((), 100.0), y[1:2], y[5:])
    assert y.numpy().tolist() == [6, 9, 12, 16, 21, 926]
    assert (saxpy.__name__, saxpy.__doc__) == ("saxpy", "y += a * x.")
    assert saxpy.source(device)


def test_run_copies_host_arrays_and_shapes_its_results(device):
    @lw.kernel
    def spread(m: lw.In[f32, 2], turned: lw.Out[f32, 2], total: lw.Out[i32], seen: lw.InOut[i32]):
        i, j = lw.index(2)
        turned[j][i] = m[i, j]
        lw.atomic_add(total[0], m.shape[1])
        lw.atomic_max(seen[i], j)

    m, seen = RANDOM.random((3, 8), np.float32)[:, ::-2], np.zeros(3, ">i4")
    turned, total, most = spread.run(m.shape, m, seen, out=[(4, 3), 1])
    assert_array_equal(turned, m.T, strict=True)
    assert (total.tolist(), most.tolist(), seen.tolist()) == ([48], [3, 3, 3], [0, 0, 0])
    assert iota.run(0).shape == (0,)


def test_groups_share_memory_across_barriers(device):
    @lw.kernel(group=16)
    def sums(x: lw.In[i32], out: lw.Out[i32]):
        tile = lw.Shared[i32](16, uninitialized=True)
        lane, half = lw.local_index(), lw.group_size() // 2
        tile[lane] = x[lw.index()]
        while half > 0:
            lw.barrier()
            if lane < half:
                tile[lane] += tile[lane + half]
            half //= 2
        if lane == 0:
            out[lw.group_index()] = tile[0] + lw.group_count()

    x = RANDOM.integers(100, size=48, dtype=np.int32)
    assert_array_equal(sums.run(lw.Groups(3), x, out=[3]), x.reshape(3, 16).sum(1) + 3)


def test_local_arrays_take_any_index(device):
    @lw.kernel
    def sort_rows(m: lw.InOut[i32, 2]):
        row = m[lw.index()]
        kept = lw.Local[i32](5)
        for k in range(len(kept)):
            value, at = row[k], k
            while at > 0 and kept[at - 1] > value:
                kept[at] = kept[at - 1]
                at -= 1
            kept[at] = value
        for k in range(5):
            row[k] = kept[k]

    m = RANDOM.integers(100, size=(7, 5), dtype=np.int32)
    assert_array_equal(sort_rows.run(7, m), np.sort(m))


def test_the_device_can_hold_the_launch_size(device):
    out = lw.zeros(5, dtype=i32)
    iota.launch(lw.Indirect(lw.asarray([1], dtype=i32) + 2), out)
    assert out.numpy().tolist() == [1, 2, 3, 0, 0]


def test_atomics_give_the_old_value(device):
    @lw.kernel
    def tally(x: lw.In[f32], top: lw.InOut[f32], n: lw.InOut[i32], ticket: lw.Out[i32]):
        i = lw.index()
        lw.atomic_max(top[0], x[i])
        ticket[i] = lw.atomic_add(n[0], 1)
        lw.atomic_sub(n[1], i)
        lw.atomic_min(n[2], -i)
        lw.atomic_or(n[3], 1 << i)
        lw.atomic_and(n[4], ~(1 << i))
        lw.atomic_xor(n[5], i + 4)
        lw.atomic_compare_exchange(n[6], 0, 9)
        lw.atomic_exchange(n[7], lw.atomic_load(n[6]))

    top, n, ticket = tally.run(3, [-5, -3, -9], [-math.inf], [0, 0, 0, 0, 15, 0, 0, 0])
    assert top.tolist() == [-3]
    assert n.tolist() == [3, -3, -2, 7, 8, 4 ^ 5 ^ 6, 9, 9]
    assert sorted(ticket) == [0, 1, 2]


def test_subgroups_combine_their_lanes(device):
    if device.info.limits.subgroup_size == 0:
        pytest.skip(f"{device} has no subgroups")

    @lw.kernel(group=64)
    def combine(x: lw.In[i32], out: lw.Out[lw.Vec[i32, 9]]):
        v = x[lw.index()]
        out[lw.index()] = (
            lw.subgroup_size(),
            lw.subgroup_index() * lw.subgroup_size() + lw.subgroup_lane(),
            lw.subgroup_sum(v),
            lw.subgroup_min(v),
            lw.subgroup_inclusive_max(v),
            lw.subgroup_exclusive_sum(v),
            lw.subgroup_shuffle(v, 1),
            lw.popcount(lw.subgroup_ballot(v > 50)),
            lw.subgroup_any(v > 95) + 2 * lw.subgroup_all(v > 5),
        )

    x = RANDOM.integers(100, size=64, dtype=np.int32)
    size, *results = combine.run(64, x).T
    rows = x.reshape(-1, size[0])
    whole = {"axis": 1, "keepdims": True}
    expected = [
        np.arange(64).reshape(rows.shape),
        rows.sum(**whole),
        rows.min(**whole),
        np.maximum.accumulate(rows, 1),
        rows.cumsum(1) - rows,
        rows[:, 1:2],
        (rows > 50).sum(**whole),
        (rows > 95).any(**whole) + 2 * (rows > 5).all(**whole),
    ]
    for result, wanted in zip(results, expected, strict=True):
        assert_array_equal(result.reshape(rows.shape), np.broadcast_to(wanted, rows.shape))


def test_boundaries_extend_an_array(device):
    B = lw.Boundary

    @lw.kernel
    def pad(x: lw.In[f32], image: lw.In[f32, 2], out: lw.Out[f32, 2]):
        i = lw.index()
        sides = (B.periodic(), B.clamp(), B.mirror(), [(B.constant(9), B.clamp())])
        for k, boundary in enumerate(sides):
            out[k, i] = x.at(i - 2, boundary)
        out[4, i] = lw.sample(image, (0.5, i * 0.25), B.clamp())

    x = np.array([1, 2, 3], np.float32)
    out = pad.run(7, x, [[0, 4], [2, 6]], out=[(5, 7)])
    assert_array_equal(out[:3], [np.pad(x, 2, mode) for mode in ("wrap", "edge", "symmetric")])
    assert out[3:].tolist() == [[9, 9, 1, 2, 3, 3, 3], [1, 2, 3, 4, 5, 5, 5]]


def test_math_has_three_spellings(device):
    @lw.kernel
    def compute(x: lw.In[f32], out: lw.Out[lw.Vec[f32, 8]]):
        v = x[lw.index()]
        out[lw.index()] = (
            math.sin(v) + np.cos(v) + lw.tanh(v),
            math.log(v, 10) + math.pow(v, 1.5) + v**-1,
            math.hypot(v, 2) + math.fmod(-v, 0.75) + math.degrees(v),
            lw.clip(v, 1, 2) + np.maximum(v, 1.5) + lw.clamp(v, 0, 1),
            lw.fma(v, v, 1) + lw.exp2(v) + math.sqrt(2),
            lw.fast.rsqrt(v) + lw.fast.exp(v) + lw.fast.log(v) + lw.fast.divide(1, v),
            lw.fast.sin(v) + lw.fast.cos(v) + lw.fast.sqrt(v) + lw.fast.pow(v, 2),
            lw.bit_cast(lw.bit_cast(v, i32) + (1 << 23), f32),
        )

    v = np.linspace(0.5, 3, 6)
    expected = [
        np.sin(v) + np.cos(v) + np.tanh(v),
        np.log10(v) + v**1.5 + 1 / v,
        np.hypot(v, 2) + np.fmod(-v, 0.75) + np.degrees(v),
        np.clip(v, 1, 2) + np.maximum(v, 1.5) + np.clip(v, 0, 1),
        v * v + 1 + 2**v + 2**0.5,
        v**-0.5 + np.exp(v) + np.log(v) + 1 / v,
        np.sin(v) + np.cos(v) + v**0.5 + v**2,
        2 * v,
    ]
    assert_allclose(compute.run(6, v.tolist()).T, expected, rtol=1e-3)


def test_numbers_follow_the_librarys_rules(device):
    @lw.kernel
    def edges(n: lw.In[i32], x: lw.In[f32], whole: lw.Out[i32], real: lw.Out[f32]):
        wholes = [n[0] // n[3], n[1] // n[4], n[2] // n[3], n[2] % 768, n[1] // (n[2] + 1)]
        wholes += [lw.uint8(x[0]), lw.uint32(x[1]), int(x[2]), lw.cast(x[3], i32)]
        wholes += [lw.countl_zero(n[1]), lw.countr_zero(n[3]), lw.mul_high(n[1], 1 << 30)]
        reals = [lw.tanh(x[4]), lw.tanh(-x[4]), (x[1] * 3) ** (x[1] * -2), pow(x[1] * 2, 3)]
        reals += [lw.select(n[0] > 0, 1, math.nan), math.inf if n[0] < 0 else 0, max(x[3], 1)]
        for k, value in enumerate(wholes):
            whole[k] = value
        for k, value in enumerate(reals):
            real[k] = value

    whole, real = edges.run(1, [-7, 7, -1, 2, -2], [300, -1, 1e20, math.nan, 100], out=[12, 7])
    assert whole.tolist() == [-4, -4, -1, 767, 0, 255, 0, 2**31 - 1, 0, 29, 1, 1]
    assert_allclose(real, [1, -1, 9, -8, math.nan, math.inf, math.nan], rtol=1e-6)


@pytest.mark.parametrize(("shift", "lane", "index"), [(2, 2, 4), (-1, 0, -1)])
def test_a_fault_names_the_python_line(device, shift, lane, index):
    def read(x, i):
        return x[i + shift]

    @lw.kernel
    def shifted(x: lw.In[f32], out: lw.Out[f32]):
        out[lw.index()] = read(x, lw.index())

    with pytest.raises(lw.KernelFault, match=r'outside "x" of shape \(4') as caught:
        shifted.run(3, [1, 2, 3, 4])
    fault = caught.value
    assert (fault.kernel, fault.file) == ("shifted", __file__)
    assert fault.line == read.__code__.co_firstlineno + 1
    assert (fault.lane, fault.index, fault.shape) == ((lane,), (index,), (4,))
    quiet = lw.kernel(shifted.__wrapped__, bounds="quiet")
    assert quiet.run(3, [1, 2, 3, 4]).tolist() == ([3, 4, 0] if shift > 0 else [0, 1, 2])


@pytest.mark.parametrize(
    ("statement", "complaint"),
    [
        ("assert n < 2, '*/ \"{}\" \\\\ é'", '\\*/ "{}" \\\\ é'),
        ("assert n < 2", "n < 2"),
        ("lw.check(n < 2, 'too many')", "too many"),
        ("out[0] = (1, 2)[n]", "outside a sequence of 2"),
        ("out[0] = 2 ** -n", "negative power"),
    ],
)
def test_a_failed_check_is_a_fault(device, statement, complaint):
    checked = lw.kernel(f"def é(n: int, out: lw.Out[int]): {statement}")
    with pytest.raises(lw.KernelFault, match=complaint):
        checked.run(1, 2)


def test_shared_arrays_past_the_limit_are_refused(device):
    limit = device.info.limits.shared_bytes

    @lw.kernel(group=1)
    def greedy(out: lw.Out[f32]):
        out[0] = lw.Shared[f32](limit // 4)[0] + lw.Shared[f32, 2](2, 2)[0, 0]

    with pytest.raises(lw.Unsupported, match=f"needs {limit + 16} bytes.* allows {limit}"):
        greedy.run(1)


def test_print_formats_a_lanes_values(run_script):
    printed = run_script("""
        import lanewise as lw

        @lw.kernel
        def talk(x: float):
            print("{lane}", lw.index(), f"x = {x:.2f}, {1 + 1}", lw.Vec[int, 2](3, 4), sep="|")

        talk.run(1, 0.5)
    """)
    assert printed == "{lane}|0|x = 0.50, 2|(3, 4)\n"


def test_constants_specialise_and_globals_are_frozen(reference, monkeypatch):
    def shift(x):
        return x * SCALE + CONFIG.offsets[0]

    @lw.kernel
    def apply(f: lw.Const[object], out: lw.Out[f32], n: lw.Const[int], by: f32):
        scratch = lw.Local[f32](n)
        out[0] = f(shift(len(scratch))) + by

    monkeypatch.setattr(sys.modules[__name__], "SCALE", 1000)
    monkeypatch.setattr(CONFIG, "offsets", [1000])
    assert [apply.run(1, math.sqrt, 3, 0.5)[0], apply.run(1, abs, 4, 0)[0]] == [4.5, 18]
    out = lw.zeros(1)
    apply.launch(1, lambda x: -x, out, np.int64(3), 1)
    assert out.item() == -15
    assert apply.source(constants={"f": abs, "n": 2})
    for wrong in ((abs, 3.0, 0), ([], 3, 0), (abs, 3)):
        with pytest.raises(TypeError, match="\nFix: "):
            apply.run(1, *wrong)


def test_equal_constants_of_other_types_are_told_apart(reference):
    @lw.kernel
    def signed(k: lw.Const[object], out: lw.Out[f32]):
        out[0] = math.copysign(1 + isinstance(k, int), k)

    assert [signed.run(1, k)[0] for k in (0.0, -0.0, 0)] == [1, -1, 2]


def test_annotations_may_be_text_and_name_local_variables(reference):
    element = lw.int16

    @lw.kernel
    def fill(out: "lw.Out[element]"):
        out[0] = 7

    assert_array_equal(fill.run(1), np.array([7], element), strict=True)


def test_works_on_the_command_line():
    source = "import lanewise as lw\n@lw.kernel\ndef k(x: lw.Out[int]): x[0] = 7\nprint(k.run(1))"
    assert subprocess.check_output([sys.executable, "-c", source, "more"], text=True) == "[7]\n"


def test_works_in_ipython(run_script, tmp_path):
    pytest.importorskip("IPython")
    cells = [
        "import lanewise as lw\n%precision 3\ndef twice(x):\n    return 2 * x",
        "@lw.kernel\ndef k(out: lw.Out[int]):\n    out[lw.index()] = twice(lw.index())",
        "print(k.run(3))",
    ]
    printed = run_script(
        f"""
        from IPython.core.interactiveshell import InteractiveShell
        for cell in {cells!r}:
            InteractiveShell.instance().run_cell(cell, store_history=True).raise_error()
        """,
        IPYTHONDIR=str(tmp_path),
    )
    assert printed == "[0 2 4]\n"


@pytest.mark.parametrize(
    ("call", "error", "complaint"),
    [
        (lambda x: saxpy.launch(3, 1.0, x), TypeError, "takes 3 arguments, but 2"),
        (lambda x: saxpy.launch(1.0, x, x), TypeError, "its size first"),
        (lambda x: saxpy.launch(-1, 1.0, x, x), ValueError, "-1"),
        (lambda x: saxpy.launch(2**70, 1.0, x, x), ValueError, "past 64 bits"),
        (lambda x: saxpy.launch((1, 3), 1.0, x, x), ValueError, "rank 1"),
        (lambda x: saxpy.launch(3, "1", x, x), TypeError, '"a" needs a number'),
        (lambda x: saxpy.launch(3, 1.0, [1.0], x), TypeError, "call run"),
        (lambda x: saxpy.launch(3, 1.0, None, x), TypeError, "given None"),
        (lambda x: saxpy.launch(3, 1.0, x > 0, x), TypeError, "array of bool"),
        (lambda x: saxpy.launch(3, 1.0, x, lw.broadcast_to(x[0], 3)), ValueError, "read-only"),
        (lambda x: saxpy.run(3, 1.0, np.zeros(3), x), TypeError, "array of float64"),
        (lambda x: saxpy.run(3, 1.0, ["a"], x), TypeError, "do not fit float32"),
        (lambda x: saxpy.run(3, 1.0, [[1], [1, 2]], x), TypeError, '"x"'),
        (lambda x: saxpy(3, 1.0, x, x), TypeError, "launch or run"),
        (lambda x: iota.run(3, out=(3,)), TypeError, "a list with a shape"),
        (lambda x: iota.launch(lw.Indirect(x), x), TypeError, "make it int32"),
        (lambda x: lw.kernel(256), TypeError, "group=256"),
        (lambda x: lw.kernel("def f(: pass"), ValueError, "correct the syntax"),
        (lambda x: lw.kernel("def f(): pass", group=0), ValueError, "at least one lane"),
        (lambda x: lw.kernel(bounds="none"), ValueError, "quiet"),
    ],
)
def test_a_bad_call_says_how_to_fix_it(reference, call, error, complaint):
    with pytest.raises(error, match=complaint) as caught:
        call(lw.zeros(3))
    assert isinstance(caught.value, lw.Error)
    assert "\nFix: " in str(caught.value)
    assert "::" not in str(caught.value)


def test_float64_in_a_loop_with_more_values_than_push_constants_hold(device):
    if lw.float64 in device.info.missing_types:
        pytest.skip("the device lacks float64")

    @lw.kernel
    def waves(phases: lw.Vec[lw.float64, 20], x: lw.InOut[lw.float64], count: int):
        i = lw.index()
        total = 0.0
        for k in range(count):
            total += lw.cos(x[i] + k * lw.dot(phases, phases))
        x[i] = total

    x = np.linspace(-1, 1, 8)
    wanted = np.cos(x) + np.cos(x + 5)
    np.testing.assert_allclose(waves.run(8, np.full(20, 0.5), x, 2), wanted, rtol=1e-12)


def test_a_kernel_whose_function_refers_back_to_it_is_collected():
    class Simulation:
        def __init__(self):
            self.step = 2

            @lw.kernel
            def advance(x: lw.InOut[int]):
                x[lw.index()] += self.step

            self.advance = advance

    alive = weakref.ref(Simulation())
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
def test_pairs_of_neighbours_on_cpu(dtype):
    """Its code moves them as whole vectors, forwards or backwards, and under masks."""
    element = lw.asarray(np.zeros(1, dtype), device="cpu").dtype

    @lw.kernel(bounds=lw.Bounds.unchecked)
    def swap(x: lw.In[element], y: lw.InOut[element], z: lw.InOut[element], last: i32):
        i = lw.index()
        a, b = x[2 * i], x[2 * (last - i) + 1]
        y[2 * i], y[2 * i + 1] = b, a
        if a > 10:
            z[2 * (last - i)], z[2 * (last - i) + 1] = a, b

    with lw.Device("cpu").use():
        for count in (1, 15, 32, 77):
            x = np.arange(2 * count).astype(dtype)
            y, z = (lw.full(2 * count + 3, 255, dtype=element) for _ in range(2))
            swap.launch(count, lw.asarray(x), y, z, count - 1)
            pairs = np.stack([x[::2], x[::-2]], axis=1)
            assert_array_equal(y.numpy(), [*pairs[:, ::-1].flat, 255, 255, 255])
            kept = np.where(pairs[:, :1] > 10, pairs, 255)
            assert_array_equal(z.numpy(), [*kept[::-1].flat, 255, 255, 255])


@pytest.mark.parametrize("writes_always", [True, False])
def test_an_inner_loop_sees_what_the_outer_one_has_written(device, writes_always):
    @lw.kernel
    def grow(counts: lw.In[int], y: lw.InOut[int], total: lw.Out[int]):
        i, found = lw.index(), 0
        for turn in range(counts[0]):
            for k in range(counts[i]):
                found = found * 3 + y[i] + k
            if writes_always or turn % 2 == 0:
                y[i] = turn + 5
        total[i] = found

    counts, expected = [3, 0, 1, 2], []
    for count in counts:
        found, held = 0, 1
        for turn in range(3):
            for k in range(count):
                found = found * 3 + held + k
            held = turn + 5 if writes_always or turn % 2 == 0 else held
        expected.append(found)
    y, total = lw.ones(4, dtype=lw.int32), lw.empty(4, dtype=lw.int32)
    grow.launch(4, lw.asarray(counts, dtype=lw.int32), y, total)
    assert total.numpy().tolist() == expected
