"""Reductions and scans at the ends of each type's range, against higher precision."""

import math
import os
import zlib
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lanewise as lw

WIDE = np.longdouble
pytestmark = pytest.mark.skipif(
    np.finfo(WIDE).maxexp <= 1024, reason="long double has no wider range than float64 here"
)

ROUNDS = max(int(os.environ.get("LANEWISE_TEST_EXAMPLES", "25")) // 25, 1)
FLOATS = [lw.float16, lw.bfloat16, lw.float32, lw.float64]
LENGTHS = [2, 3, 7, 33, 100, 256, 777, 4100, 9001]


def limits(dtype):
    info = lw.finfo(dtype)
    return WIDE(info.eps), WIDE(info.smallest_normal), WIDE(info.max)


def rounded(values, dtype):
    with np.errstate(over="ignore"):
        if dtype != lw.bfloat16:
            return values.astype(dtype.dtype)
        return (values.astype(np.float32).view(np.uint32) & 0xFFFF0000).view(np.float32)


def download(tensor):
    return (lw.astype(tensor, lw.float32) if tensor.dtype == lw.bfloat16 else tensor).numpy()


def hard_rows(rng, dtype, n):
    eps, tiny, huge = limits(dtype)
    low, high = np.log2(tiny * eps), np.log2(huge)

    def signs():
        return rng.choice([-1, 1], n)

    def with_some(values, *others):
        values[rng.choice(n, len(others), replace=False)] = others
        return values

    anywhere = np.exp2(rng.uniform(low, high, n).astype(WIDE))
    level = np.exp2(WIDE(rng.uniform(low, high - 1)))
    powers = np.exp2(rng.uniform(0, high - 2, n // 2).astype(WIDE))
    balanced = np.concatenate([powers, 1 / powers[::-1], np.full(n % 2, 3)])
    rows = [
        rng.normal(size=n),
        np.full(n, huge),
        huge * signs(),
        huge * rng.uniform(0.5, 1, n),
        tiny * rng.uniform(1, 4, n) * signs(),
        tiny * rng.uniform(0, 1, n),
        np.full(n, level),
        with_some(np.full(n, level), level * (1 + eps)),
        level * (1 + eps * rng.integers(0, 4, n)),
        with_some(np.linspace(0, 1, n), 1000),
        anywhere * signs(),
        with_some(np.zeros(n, WIDE), level),
        np.full(n, -0.0),
        balanced * signs(),
        balanced[::-1],
        rng.permutation(balanced),
        with_some(balanced.copy(), -0.0),
        with_some(anywhere.copy(), -np.inf),
        with_some(anywhere.copy(), np.inf, 0),
        with_some(anywhere.copy(), np.inf, -np.inf),
        with_some(anywhere.copy(), np.inf, np.nan),
    ]
    return rounded(np.array(rows, WIDE), dtype)


def arranged(rng, host, dtype):
    """A tensor of these rows, and the axes along them, in one of several orders in memory."""
    kind = rng.integers(4)
    if kind == 0:
        return lw.asarray(host, dtype=dtype), lambda result: result, 1
    if kind == 1:
        return lw.asarray(np.ascontiguousarray(host.T), dtype=dtype), np.transpose, 0
    if kind == 2:
        wide = np.ascontiguousarray(np.tile(host, (4, 1)).T)
        return lw.asarray(wide, dtype=dtype), lambda result: result.T[: len(host)], 0
    spaced = lw.asarray(np.repeat(host[:, ::-1], 2, axis=1), dtype=dtype)
    return spaced[:, ::-2], lambda result: result, 1


def running_product(x):
    significands, exponents = np.frexp(x)
    total = np.cumprod(significands, axis=1)
    return np.ldexp(total, np.cumsum(exponents, axis=1).clip(-20000, 20000))


def variance(x, correction=0):
    moved = x - np.median(x, axis=1, keepdims=True)
    return np.var(moved, axis=1, ddof=correction)


def norm_of(order):
    def exact(x):
        sizes = np.abs(x)
        if order in (0, math.inf, -math.inf):
            return np.linalg.norm(x, order, axis=1)
        unit = sizes.max(axis=1) if order > 0 else sizes.min(axis=1)
        unit = np.where(np.isfinite(unit) & (unit > 0), unit, 1)
        return unit * np.sum((sizes / unit[:, None]) ** WIDE(order), axis=1) ** (1 / WIDE(order))

    return lambda x, axis: lw.vector_norm(x, axis=axis, ord=order), exact


CASES = {
    "mean": (lw.mean, lambda x: x.mean(axis=1)),
    "var": (lw.var, variance),
    "std": (lambda x, axis: lw.std(x, axis=axis, correction=1), lambda x: variance(x, 1) ** 0.5),
    "prod": (lw.prod, lambda x: running_product(x)[:, -1]),
    "cumulative_prod": (lw.cumulative_prod, running_product),
    "norm 2": norm_of(2),
}
OTHER_ORDERS = [0, 1, 3, 0.5, 0.0625, 300, -1, -2.5, -0.0625, math.inf, -math.inf]


def compiles_slowly(device):
    """Whether a quick run leaves most cases out. A larger LANEWISE_TEST_EXAMPLES has them all."""
    return ROUNDS == 1 and device == "webgpu" and not device.info.is_gpu


def check(device, name, dtype, ours, exact):
    if dtype in device.info.missing_types:
        pytest.skip(f"{device} lacks {dtype}")
    eps, tiny, huge = limits(dtype)
    inner = min(eps, limits(lw.float32)[0])
    rng = np.random.default_rng(zlib.crc32(f"{name} {dtype}".encode()))
    for _ in range(ROUNDS):
        n = int(rng.choice(LENGTHS[:-2] if device == "reference" and ROUNDS == 1 else LENGTHS))
        host = hard_rows(rng, dtype, n)
        x, restore, axis = arranged(rng, host, dtype)
        result = ours(x, axis=axis)
        assert result.dtype == dtype
        got, wide = restore(download(result)).astype(WIDE), host.astype(WIDE)
        with np.errstate(all="ignore"):
            expected = exact(wide)
            # Each factor rounds, and a small order magnifies the error of its sum.
            roundings = 3 * math.sqrt(n) + 2 if "prod" in name else 64 if "0.06" in name else 8
            size = np.abs(wide).mean(axis=1) if name == "mean" else np.abs(expected)
            allowed = size * (eps + roundings * inner) + tiny * eps
            if name == "mean" and device.name.startswith("webgpu"):
                allowed += tiny  # It may flush the terms of a sum.
            is_near = np.abs(got.clip(-huge, huge) - expected.clip(-huge, huge)) <= allowed
            may_overflow = np.abs(expected) > huge
            good = np.where(
                np.isfinite(expected),
                is_near & (np.isfinite(got) | may_overflow),
                (got == expected) | (np.isnan(got) & np.isnan(expected)),
            )
            good &= np.isinf(got) | ~(np.abs(expected) > 2 * huge)
        if "prod" in name:
            good &= np.isnan(expected) | (np.signbit(got) == np.signbit(expected))
        if name in ("var", "std"):
            good &= (got == 0) | (expected != 0)
        assert good.all(), (n, x.shape, np.argwhere(~good)[:5], got[~good][:5], expected[~good][:5])


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("name", CASES)
def test_nothing_overflows_or_underflows_on_the_way(device, name, dtype):
    if compiles_slowly(device) and dtype != lw.float32:
        pytest.skip("a software adapter compiles too slowly for every type")
    check(device, name, dtype, *CASES[name])


@pytest.mark.parametrize("order", OTHER_ORDERS)
def test_norms_of_every_order(device, order):
    if compiles_slowly(device) and order not in (0, 1, math.inf, -math.inf):
        pytest.skip("a software adapter compiles this many logarithms too slowly")
    turn = OTHER_ORDERS.index(order)
    for dtype in FLOATS if ROUNDS > 1 else [FLOATS[(turn + 2) % 4]]:
        check(device, f"norm {order}", dtype, *norm_of(order))


def test_reported_cases(device):
    def of(*values):
        return lw.asarray(values)

    assert lw.var(lw.asarray([1_000_000.1] * 7)).item() == 0
    assert lw.prod(lw.asarray([2, 0.5] * 5000)).item() == 1
    assert lw.std(of(1e30, -1e30)).item() == pytest.approx(1e30, rel=3e-7)
    assert lw.var(of(1e30, -1e30)).item() == math.inf
    assert lw.vector_norm(of(3e20, 4e20, 0)).item() == pytest.approx(5e20, rel=3e-7)
    assert lw.vector_norm(of(3e-25, 4e-25, 0)).item() == pytest.approx(5e-25, rel=3e-7, abs=0)
    assert lw.vector_norm(of(3e-40, 6e-40), ord=-1).item() == pytest.approx(2e-40, rel=1e-5, abs=0)
    products = lw.cumulative_prod(of(2.0**100, 2.0**100, 2.0**-100, 2.0**-100, 0))
    assert products.numpy().tolist() == [2.0**100, math.inf, 2.0**100, 1, 0]


def test_one_element_or_none(reference):
    one, none = lw.asarray([[-3e38], [math.inf]]), lw.zeros((2, 0))
    assert_array_equal(lw.var(one, axis=1), [0, math.nan])
    assert_array_equal(lw.std(one, axis=1, correction=1), [math.nan] * 2)
    assert_array_equal(lw.var(lw.asarray([1.0, 2.0]), correction=2), math.inf)
    for order in (2, 0.5, -3, math.inf):
        assert_array_equal(lw.vector_norm(one, axis=1, ord=order), np.float32([3e38, math.inf]))
        assert_array_equal(
            lw.vector_norm(none, axis=1, ord=order), [0 if order > 0 else math.inf] * 2
        )
    assert_array_equal(lw.std(none, axis=1), [math.nan] * 2)
    assert lw.std(lw.zeros((0, 2)), axis=1).shape == (0,)
    with pytest.raises(ValueError, match="NaN"):
        lw.vector_norm(one, ord=math.nan)


@pytest.mark.parametrize("name", ["int8", "int64", "uint64"])
def test_integers_keep_their_last_digits(device, name):
    if lw.float64 in device.info.missing_types:
        pytest.skip(f"{device} lacks float64")
    rng, info = np.random.default_rng(5), np.iinfo(name)
    spans = [(info.max - 3, info.max), (info.min, info.min + 1), (info.min, info.max)]
    host = np.array([rng.integers(*span, 300, dtype=name, endpoint=True) for span in spans])
    rows = host.tolist()
    means = [Fraction(sum(row), 300) for row in rows]
    squares = [Fraction(sum(v * v for v in row), 300) for row in rows]
    x = lw.asarray(host)
    exact = [float(square - mean**2) for square, mean in zip(squares, means, strict=True)]
    assert_allclose(lw.var(x, axis=1), exact, rtol=1e-12)
    assert_allclose(lw.mean(x, axis=1), [float(mean) for mean in means], rtol=1e-13)
    assert_allclose(lw.vector_norm(x, axis=1), [math.sqrt(300 * s) for s in squares], rtol=1e-14)


def test_extremes_and_sums_hold_at_the_ends(device):
    host = hard_rows(np.random.default_rng(1), lw.float32, 100)
    host[np.abs(host) < np.finfo(np.float32).tiny] = 0  # WebGPU may flush them.
    x = lw.asarray(host)
    assert_array_equal(lw.max(x, axis=1), host.max(axis=1))
    if lw.int64 not in device.info.missing_types:
        assert_array_equal(lw.argmin(x, axis=1), host.argmin(axis=1))
    assert_array_equal(lw.cumulative_min(x, axis=1), np.minimum.accumulate(host, axis=1))
    with np.errstate(over="ignore"):
        sums = np.cumsum(np.abs(host), axis=1, dtype=WIDE).astype(np.float32)
    assert_allclose(lw.cumulative_sum(abs(x), axis=1), sums, rtol=1e-5)
    assert_allclose(lw.sum(abs(x), axis=1), sums[:, -1], rtol=1e-6)


@pytest.mark.parametrize("name", ["float16", "float32", "float64"])
def test_functions_of_two_numbers_hold_at_the_ends(host_device, name):
    info = np.finfo(name)
    sizes = [info.max, info.max / 3, 7, 1, 0.1, info.tiny, info.smallest_subnormal * 3, 0]
    a, b = np.meshgrid(*[np.array(sizes + [-size for size in sizes], name)] * 2)
    for function in ("hypot", "logaddexp", "remainder", "floor_divide"):
        with np.errstate(all="ignore"):
            expected = getattr(np, function)(a.astype(WIDE), b.astype(WIDE)).astype(name)
        got = getattr(lw, function)(lw.asarray(a), lw.asarray(b))
        assert_allclose(got, expected, 4 * info.eps, info.smallest_subnormal, err_msg=function)
    ends = np.array([[info.max, info.max, -info.max], [-info.max] * 2 + [-np.inf]], name)
    assert_array_equal(lw.softmax(lw.asarray(ends)), [[0.5, 0.5, 0]] * 2)


@pytest.mark.parametrize("dtype", [lw.float32, lw.float64], ids=str)
def test_even_steps_span_the_whole_range(device, dtype):
    if dtype in device.info.missing_types:
        pytest.skip(f"{device} lacks {dtype}")
    top, tiny = 2.0 ** (math.frexp(lw.finfo(dtype).max)[1] - 1), lw.finfo(dtype).smallest_normal
    steps = [-top, -top / 2, 0, top / 2, top]
    assert_array_equal(lw.linspace(-top, top, 5, dtype=dtype), steps)
    assert_array_equal(lw.linspace(tiny, top, 2, dtype=dtype, endpoint=False), [tiny, top / 2])
    assert_array_equal(lw.linspace(tiny, 2 * tiny, 3, dtype=dtype), [tiny, 1.5 * tiny, 2 * tiny])
    assert_array_equal(lw.arange(-top, top, top / 2, dtype=dtype), steps[:-1])
    for step in (top, math.inf):
        assert_array_equal(lw.arange(0, tiny, step, dtype=dtype), [0])
    if lw.int64 not in device.info.missing_types:
        counts, edges = lw.histogram(lw.asarray([-top, -1, 1, 2, top], dtype=dtype), 4)
        assert (counts.numpy().tolist(), edges.numpy().tolist()) == ([1, 1, 2, 1], steps)
