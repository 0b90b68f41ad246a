"""The scheduler's results: whole programs beside NumPy, and the same bits however they fuse."""

import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lanewise as lw

sys.path.insert(0, str(Path(__file__).parents[2] / "bench"))
from programs.held_out import HELD_OUT
from programs.subjects import namespace
from programs.tuned import FIRST, MORE

RANDOM = np.random.default_rng(5)


class TinySizes:
    """Just large enough for specialised kernels."""

    is_small = True

    def __init__(self, is_odd):
        self.extra = 3 * is_odd

    def __call__(self, size, shrink=1):
        most = max(size >> 10, 4) if shrink >= 16 else 200 if size > 128 else 20
        return min(size, most) + self.extra


def skip_if_interpreted(device):
    if device.name.startswith("reference"):
        pytest.skip("the interpreter takes too long")


@pytest.mark.parametrize("program", [*FIRST, *MORE, *HELD_OUT], ids=lambda program: program.name)
def test_whole_programs_match_numpy(device, program):
    skip_if_interpreted(device)
    arrays = program.arrays(TinySizes(len(program.name) % 2))
    values = [RANDOM.uniform(a.low, a.high, a.shape).astype(a.dtype) for a in arrays]
    if program.name == "cross_entropy":
        values[1] %= values[0].shape[1]
    values = [each.astype("int32") if each.dtype == "int64" else each for each in values]
    got = program.function(namespace(lw), *map(lw.asarray, values))
    wide = [each.astype("float64") if each.dtype == "float32" else each for each in values]
    expected = program.function(namespace(np), *wide)
    if not isinstance(got, tuple):
        got, expected = (got,), (expected,)
    for ours, right in zip(lw.eval(*got, *got), 2 * expected, strict=True):
        assert_allclose(ours.numpy(), right, atol=1e-4 * np.abs(right).max())


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_fusion_changes_no_bit(device, dtype):
    skip_if_interpreted(device)
    if device.name.startswith("webgpu"):
        pytest.skip("its drivers may fuse products into sums")

    def program(keep):
        y = keep(keep(x * x) + keep(lw.roll(x, 1, axis=1)))
        z = keep(lw.pad(keep(lw.exp(y)), 1, "edge"))
        top = keep(lw.max(y, axis=1, keepdims=True))
        return keep(keep(keep(z[2:, 2:] - z[:-2, :-2]) / top) ** 3)

    x = lw.asarray(RANDOM.uniform(-1, 1, (130, 260)), dtype=dtype)
    fused, stepwise = (lw.astype(program(keep), "float32") for keep in (lambda y: y, lw.eval))
    assert_array_equal(fused.numpy(), stepwise.numpy())


def test_a_pairwise_reduction_needs_no_memory_for_its_pairs(device):
    skip_if_interpreted(device)
    points = RANDOM.integers(0, 100, (300_000 if device.info.is_gpu else 6000, 3), "int32")
    x = lw.asarray(points)
    device.release_cached_memory()
    before = device.memory_stats().in_use
    apart = x[:, None] - x[None]
    nearby = lw.sum(lw.sum(apart * apart, axis=2, dtype="int32") < 50, axis=1, dtype="int32")
    expected = (((points[:20, None] - points) ** 2).sum(axis=2) < 50).sum(axis=1)
    assert_array_equal(nearby.numpy()[:20], expected)
    device.synchronize()
    after = device.memory_stats()
    assert after.in_use + after.cached - before < 100 * len(points)


def test_explain_runs_nothing_and_eval_gives_its_arguments_back(reference):
    x = lw.asarray([1.0, 2.0])
    a, b = x + 1, x * 3
    plan = "map 2, 2 operations, 2 results: reads 8 bytes, writes 16"
    assert lw.explain(a, b) == lw.explain(a, b) == plan
    first, second = lw.eval(a, b)
    assert first is a and second is b and lw.explain(a, b) == "" and lw.eval(a) is a
    assert (a + b).numpy().tolist() == [5, 9]
    with pytest.raises(TypeError, match="Fix:"):
        lw.eval(a, [b])


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("exponent", [-1, 0.5, 1, 3, 4])
def test_short_powers_round_well_and_keep_the_special_cases(host_device, dtype, exponent):
    limits = np.finfo(dtype)
    special = [0, np.inf, np.nan, limits.max, limits.smallest_subnormal, 1]
    values = np.array([*special, *np.exp(RANDOM.uniform(-3, 3, 500))], dtype)
    values = np.concatenate([values, -values])
    with np.errstate(all="ignore"):
        wide = values.astype(np.longdouble)
        expected = np.power(wide, np.full_like(wide, exponent)).astype(dtype)
    got = (lw.asarray(values) ** exponent).numpy()
    assert_allclose(got, expected, rtol=float(limits.eps))
    assert_array_equal(np.signbit(got[got == 0]), np.signbit(expected[got == 0]))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16"])
def test_short_integers_divide_exactly(device, dtype):
    skip_if_interpreted(device)
    limits = np.iinfo(dtype)
    every = np.arange(limits.min, limits.max + 1).astype(dtype)
    ends = np.array([0, 1, 2, 3, 7, -1, -2, -3, limits.min, limits.max]).astype(dtype)
    divisors = np.concatenate([ends, RANDOM.choice(every, 20)]) if every.size > 256 else every
    a, b = lw.asarray(every), lw.asarray(divisors)[:, None]
    with np.errstate(all="ignore"):
        assert_array_equal((a // b).numpy(), every // divisors[:, None])
        assert_array_equal((a % b).numpy(), every % divisors[:, None])


@pytest.mark.parametrize("written", ["source", "indices"])
def test_a_dropped_gather_survives_a_write_to_its_operands(device, written):
    given = {"source": lw.asarray([0, 1, 2, 3]), "indices": lw.asarray([2, 0, 1, 3])}
    given["source"][given["indices"]]
    given[written][:2] = 1
    assert (given[written] + 1).numpy().tolist() == [2, 2, 3 if written == "source" else 2, 4]
    device.synchronize()


@pytest.mark.parametrize("side", [40, 200])
def test_a_loop_that_logs_its_residual(device, side):
    skip_if_interpreted(device)

    def residuals(xp, u):
        log = []
        for _ in range(100):
            new = 0.5 * (u + xp.roll(u, 1, axis=0))
            log.append(xp.max(xp.abs(new - u)))
            u = new
        return xp.stack(log)

    start = RANDOM.random((side, side), dtype="float32")
    assert_array_equal(residuals(lw, lw.asarray(start)).numpy(), residuals(np, start))


@pytest.mark.parametrize("rows", [1, 16])
def test_long_narrow_rows_are_written_off_a_vector_boundary(device, rows):
    skip_if_interpreted(device)
    a, b = RANDOM.integers(0, 999, (2, rows, (17 << 20) // rows), dtype="int16")
    x = lw.asarray(a, copy=True)
    x[:, 3:] += lw.asarray(b)[:, :-3]
    a[:, 3:] += b[:, :-3]
    assert np.array_equal(x.numpy(), a)


def test_pad_takes_widths_by_axis_and_refuses_an_unused_constant(reference):
    x = lw.asarray([[1, 2]])
    assert lw.pad(x, {-1: (1, 2)}).numpy().tolist() == [[0, 1, 2, 0, 0]]
    assert lw.pad(x, np.array([[0, 0], [1, 0]])).numpy().tolist() == [[0, 1, 2]]
    with pytest.raises(ValueError, match="a constant, but a mode"):
        lw.pad(x, 1, "edge", constant_values=7)


@pytest.mark.parametrize("shift", [16, 32, 48])
def test_seams_that_cut_short_rows_into_equal_parts(device, shift):
    skip_if_interpreted(device)

    def results(xp, x):
        turned = xp.concat([-x[..., shift:], x[..., :shift]], axis=-1)
        y = turned * 3 + x
        whole = [y, xp.sum(turned * x, axis=0), turned - xp.max(turned, axis=1, keepdims=True)]
        x[1:] += xp.roll(y, shift, axis=-1)[:-1]
        return [*whole, x]

    start = RANDOM.integers(-99, 99, (37, 20, 64), dtype="int32")
    for got, right in zip(
        results(lw, lw.asarray(start, copy=True)), results(np, start), strict=True
    ):
        assert_array_equal(got.numpy(), right)


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("join", ["stack", "concat"])
def test_long_pieces_are_stored_where_they_are_joined(device, join, axis):
    skip_if_interpreted(device)

    def joined(xp, x):
        pieces = [x * x - 7] * 4
        for k in range(60):
            pieces[k % 4] = pieces[k % 4] * x + k
        return getattr(xp, join)(pieces, axis=axis)

    start = RANDOM.integers(-99, 99, (37, 21, 50), dtype="int32")
    assert_array_equal(joined(lw, lw.asarray(start)).numpy(), joined(np, start))


@pytest.mark.parametrize("length", [2, 3, 7])
def test_very_many_short_rows(device, length):
    skip_if_interpreted(device)

    def results(xp, x):
        return xp.argmax(x, axis=1), x - xp.max(x, axis=1, keepdims=True), xp.sum(x * x, axis=1)

    start = RANDOM.integers(-99, 99, ((1 << 20) + 3, length), dtype="int32")
    for got, right in zip(results(lw, lw.asarray(start)), results(np, start), strict=True):
        assert np.array_equal(got.numpy(), right)


def test_a_running_total_that_every_turn_reads_is_not_computed_again(host_device):
    y = lw.eval(lw.linspace(0, 1, 1000))
    speed, path = y * 0, []
    for _ in range(100):
        speed = speed - 0.01 * lw.sin(y)
        path.append(y := y + 0.01 * speed)
    assert len(set(lw.explain(*path).splitlines())) <= 10


@pytest.mark.parametrize("dtype", ["int32", "float16", "float32"])
@pytest.mark.parametrize(
    "shapes", [((70, 1), (1, 33)), ((6001, 3), (3, 3)), ((4, 4), (4, 5001)), ((9000, 2, 2), (2,))]
)
def test_a_product_with_few_terms_joins_the_work_around_it(device, dtype, shapes):
    a, b = (np.random.default_rng(0).integers(-9, 9, shape).astype(dtype) for shape in shapes)
    moved = (lw.asarray(a) + 1) @ lw.asarray(b) - 2
    assert len(lw.explain(moved).splitlines()) == 1
    assert_array_equal(moved.numpy(), (a + 1) @ b - 2, strict=True)


@pytest.mark.parametrize("shape", [(70, 33, 67), (40, 15, 259), (130, 70, 17)])
def test_reductions_over_axes_that_an_operand_tells_apart(device, shape):
    random = np.random.default_rng(1)
    host, channels = (random.random(each, "float32") for each in (shape, (shape[1], 1)))

    def program(xp, x, scale):
        both = {"axis": (1, 2), "keepdims": True}
        powers = xp.exp(x * scale - xp.max(x * scale, **both))
        return powers / xp.sum(powers, **both), xp.var(x[:, :, 1:], **both)

    got = lw.eval(*program(lw, lw.asarray(host), lw.asarray(channels)))
    for ours, right in zip(got, program(np, np.float64(host), channels), strict=True):
        np.testing.assert_allclose(ours.numpy(), right, rtol=1e-5)


def test_a_product_that_a_slice_leaves_out_may_come_after_its_reader(device):
    a = np.arange(36, dtype=np.float32).reshape(6, 6)
    for _ in range(50):
        x, y = lw.asarray(a), lw.asarray(a)
        first = x + 1
        tail = lw.concat([y @ y, x * 2])[6:] * 3
        lw.eval(first, tail)
        assert_array_equal(tail.numpy(), a * 6)
