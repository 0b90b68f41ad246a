"""What NumPy's users reach for beyond the standard, beside NumPy."""

# ruff: noqa: E501
import contextlib
import copy
import inspect
import pickle
import warnings

import numpy as np
import pytest

import lanewise as lw

RANDOM = np.random.default_rng(3)
ARRAYS = {
    "a": RANDOM.normal(size=(4, 5, 6)).astype(np.float32),
    "m": RANDOM.normal(size=(6, 6)).astype(np.float32),
    "v": RANDOM.normal(size=9).astype(np.float32),
    "k": RANDOM.integers(-3, 4, (4, 5)).astype(np.int32),
}
ARRAYS["holes"] = np.where(ARRAYS["a"] > 0.3, np.nan, ARRAYS["a"])
ARRAYS["holes"][1, 2] = np.nan


def matches_numpy(text):
    got = eval(text, {"xp": lw} | {name: lw.asarray(x) for name, x in ARRAYS.items()})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = eval(text, {"xp": np} | copy.deepcopy(ARRAYS))
    pairs = zip(got, expected, strict=True) if isinstance(got, tuple) else [(got, expected)]
    for ours, theirs in pairs:
        assert np.asarray(ours).dtype.kind == np.asarray(theirs).dtype.kind
        assert np.shape(ours) == np.shape(theirs)
        np.testing.assert_allclose(np.asarray(ours), theirs, rtol=2e-5, atol=2e-5)


@pytest.mark.parametrize(
    "text",
    [
        "xp.einsum('abc,cd,abd->ab', a, m, a), xp.einsum('ii->i', m), xp.einsum('...c,c', a, m[0])",
        "xp.tensordot(a, m, 1), xp.tensordot(a, a, axes=([0, 2], [0, 2]))",
        "xp.median(a, 1), xp.quantile(a, [0, 0.3, 1], axis=(0, 2), keepdims=True), xp.median(holes)",
        "xp.nansum(holes, 2), xp.nanmean(holes, 2), xp.nanmin(holes, 2), xp.nanmedian(holes, 2)",
        "xp.nanstd(holes, 2, ddof=1), xp.nanargmax(holes, 0), xp.nan_to_num(holes, nan=2)",
        "xp.interp(a, xp.sort(v), v), xp.interp(xp.sort(v), xp.sort(v)[2:5], v[:3], -7, 7)",
        "xp.convolve(v, m[0]), xp.convolve(m[0, :4], v, 'same'), xp.correlate(v, m[0])",
        "(*xp.unique_all(k), xp.isin(k, k[0]), xp.isclose(a, a.round(1), atol=0.02))",
    ],
)
def test_functions_on_each_device(device, text):
    matches_numpy(text)


@pytest.mark.parametrize(
    "text",
    [
        "a.sum(1), a.mean((0, 1)), a.var(0, ddof=1), a.max(), a.argmin(-1), k.prod(0), k.any(1)",
        "a.reshape(20, -1), a.reshape((6, 20)), a.T.ravel(), a.flatten(), a.astype(xp.int32)",
        "a.transpose(), a.transpose(1, 0, 2), a.swapaxes(0, -1), a.swapaxes(1, -2), a[:1].squeeze()",
        "a.cumsum(), a.cumprod(1), a.argsort(0), a.clip(0, 1), a.round(1), (k * 17).round(-1)",
        "m.dot(m[0]), xp.dot(a, m), xp.dot(2, m), m.trace(1), m.diagonal(-1), m.repeat(2, 0)",
        "(*k.nonzero(), *divmod(k, 2), a.nbytes, a.itemsize, a.real, a.imag, 2 in k, 9 in k)",
        "xp.allclose(a, a * (1 + 1e-6)), xp.array_equal(holes, holes, True), xp.array_equal(a, m)",
        "xp.isclose(holes, holes, equal_nan=True), xp.isclose(xp.inf, a / 0), xp.isclose(k, 1)",
        "xp.einsum('ij,ij', k, k), xp.einsum('Bi,Aj', m[:2], k), xp.einsum('ab,ab->b', m[:1], m)",
        "xp.einsum('a...,...->...', a, m[0]), xp.einsum('aab,b->', a[:, :4], m[0]), xp.einsum('', v[0])",
        "xp.einsum('ij,jk,kl,lm,m', m, m, m, m, m[0]) / 100, xp.einsum('ij,jk', m[:, :0], m[:0])",
        "xp.percentile(k, [[10, 50]], 0), xp.nanquantile(holes, 0.7, 2), xp.median(a[:0], 0)",
        "tuple(xp.quantile(k, 0.375, 1, method=m) for m in ('lower', 'higher', 'nearest', 'midpoint'))",
        "xp.nanprod(holes, 2), xp.nanvar(holes, 0), xp.nanmax(k, 0), xp.nanargmin(holes), xp.nanmean(k)",
        "xp.correlate(m[0, :4], v, 'same'), xp.correlate(v, m[0], 'same'), xp.convolve(k[0], k[1], 'valid')",
        "xp.convolve(v, xp.asarray([1, xp.inf])), xp.interp(holes, xp.sort(v), v), xp.interp(k, k[0, :1], k[1, :1])",
        "(*xp.unique_all(k[:0]), *xp.unique_all(k + 1j * k[::-1]), xp.isin(k * 1j, k[1] * 1j))",
        "xp.isin(holes, holes[0]), xp.isin(k, k[:0]), xp.isin(2, k), xp.isin(k, 2, invert=True)",
    ],
)
def test_spellings_and_edge_cases(reference, text):
    matches_numpy(text)


def test_top_k_and_sums_by_key(device):
    values, places = lw.top_k(lw.asarray([[3, np.nan, 5, 3, 1]]), 3)
    assert (values.tolist(), places.tolist()) == ([[5, 3, 3]], [[2, 0, 3]])
    assert lw.top_k(lw.asarray([[3, 0], [1, 2]]), 1, 0, largest=False).values.tolist() == [[1, 0]]
    keys, sums = lw.sum_by_key(lw.asarray([7, 2, 7]), lw.asarray([[1.0, 2], [3, 4], [5, 6]]))
    assert (keys.tolist(), sums.tolist()) == ([2, 7], [[3, 4], [6, 8]])
    assert lw.sum_by_key(lw.asarray([7, 2, 7]), lw.asarray([1, -2, 4])).sums.tolist() == [-2, 5]


def test_extreme_values_keep_their_range(host_device):
    large = lw.asarray([3e38, np.nan, 3e38, -3e38])
    assert lw.nanmean(large[:3]).item() == pytest.approx(3e38)
    assert lw.median(large[::2]).item() == pytest.approx(3e38)
    assert lw.quantile(large[2:], 0.75).item() == pytest.approx(1.5e38)
    assert lw.nanstd(large[1:]).item() == pytest.approx(3e38)
    assert lw.interp(lw.asarray(0.0), large[:1:-1], lw.asarray([0.0, 1])).item() == 0.5


@pytest.mark.parametrize(
    "text",
    [
        "lw.einsum('ij,jk,k', m, m, v[:3]), lw.einsum('ii', m), lw.tensordot(m, m, 0)",
        "lw.median(m, 0), lw.quantile(v, [0.2, 0.9]), lw.top_k(m, 2).values, lw.unique_values(v)",
        "lw.interp(m, lw.sort(v), v), lw.sum_by_key(lw.asarray([1, 0, 1]), m).sums",
        "lw.convolve(v, m[0]), lw.correlate(m[0], v * 1j, 'same'), lw.convolve(v, m[1], 'valid')",
        "[f(lw.where(m > 0.5, lw.nan, m)) for f in (lw.nanmean, lw.nanstd, lw.nanmax, lw.nanmedian)]",
        "lw.grad(lambda w: lw.sum(lw.convolve(v, w) ** 3))(m[0])",
    ],
)
def test_each_has_its_gradient(reference, text):
    m, v = (lw.asarray(x, dtype=lw.float64) for x in (ARRAYS["m"][:3, :3], ARRAYS["v"][:5]))
    lw.check_gradient(lambda m, v: eval(text, {"lw": lw, "m": m, "v": v}), m, v)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("lw.einsum('ij,jk', m, m)", r"\(2, 3\), \(2, 3\).*sizes of j"),
        ("lw.einsum('ij->k', m)", "no operand has it"),
        ("lw.einsum('i', m)", "number of axes"),
        ("lw.einsum('i1', m)", "no letter"),
        ("lw.einsum('ij,jk', m)", "number of tensors"),
        ("lw.tensordot(m, m, 1)", r"\(2, 3\) and \(2, 3\)"),
        ("lw.top_k(m, 4)", r"\(2, 3\)"),
        ("lw.quantile(m, 1.5)", "1.5"),
        ("lw.convolve(m, m[0])", r"\(2, 3\) and \(3\)"),
        ("lw.interp(m, m[0], m[:, 0])", r"\(3\), and fp \(2\)"),
        ("lw.sum_by_key(m[0], m)", r"\(3\), and the values \(2, 3\)"),
        ("lw.interp(m, -m[0], m[0]).numpy()", "does not ascend"),
        ("lw.nanargmin(m * lw.nan).numpy()", "all NaN"),
    ],
)
def test_what_does_not_fit_is_refused(reference, text, shown):
    with pytest.raises(lw.Error, match=f"(?s){shown}.*Fix:"):
        eval(text, {"lw": lw, "m": lw.arange(6.0).reshape(2, 3)})
    with contextlib.suppress(lw.KernelFault):
        reference.synchronize()


@pytest.mark.parametrize("dtype", [lw.bool, lw.uint8, lw.bfloat16, lw.float16, lw.complex64])
def test_pickles_copies_and_archives_keep_everything(device, tmp_path, dtype):
    x = lw.asarray([[0, 1, 2], [3, 200, 5]], dtype=dtype).T
    lw.savez(tmp_path / "plain.npz", x[0, 0], path=x)
    lw.savez_compressed(tmp_path / "small.npz", x=x)
    plain, small = lw.load(tmp_path / "plain.npz"), lw.load(tmp_path / "small.npz")
    assert list(plain) == ["arr_0", "path"] and plain["arr_0"].shape == ()
    expected = x.tolist()
    twins = [pickle.loads(pickle.dumps(x)), copy.deepcopy(x), x.copy(), plain["path"], small["x"]]
    x.fill(0)
    for twin in twins:
        assert (twin.dtype, twin.device, twin.tolist()) == (dtype, device, expected)


def test_a_stored_pickle_opens_even_without_its_device(reference):
    stored = (
        b"clanewise._methods\nunpickled\n(cnumpy\narray\n((lF1.5\naF-2.0\naVfloat32\ntRVbfloat16\n"
        b"Vcuda:99\ntR."
    )
    with pytest.warns(UserWarning, match="cuda:99.*reference"):
        x = pickle.loads(stored)
    assert (x.dtype, x.tolist()) == (lw.bfloat16, [1.5, -2])


def test_archives_travel_to_and_from_numpy(reference, tmp_path):
    path = tmp_path / "both.npz"
    np.savez_compressed(path, k=np.asfortranarray(ARRAYS["k"]).astype(">i4"))
    lw.savez(path, **lw.load(path))
    np.testing.assert_array_equal(np.load(path)["k"], ARRAYS["k"])
    whole = path.read_bytes()
    with pytest.raises(TypeError, match="Fix:"):
        lw.savez(path, x=[1])
    assert path.read_bytes() == whole and len(list(tmp_path.iterdir())) == 1
    for damaged in (whole[:-30], whole[:200] + b"?" + whole[201:]):
        path.write_bytes(damaged)
        with pytest.raises(lw.FileError, match="Fix:"):
            lw.load(path)
    np.savez(path, objects=np.array([None]))
    with pytest.raises(lw.FileError, match="Fix:"):
        lw.load(path)


def test_numpy_functions_still_give_numpy_results(reference):
    x = lw.asarray(ARRAYS["m"])
    for name in ("sum", "mean", "amax", "argmax", "transpose", "cumsum", "real", "sort", "ravel"):
        result = getattr(np, name)(x)
        assert isinstance(result, np.ndarray | np.generic)
        np.testing.assert_array_equal(result, getattr(np, name)(ARRAYS["m"]))
    assert np.concatenate([x, x]).shape == (12, 6) and np.shape(x) == (6, 6)


def test_tensors_and_huge_floats_serve_as_numbers(reference):
    x = lw.asarray([0.1, 1e300])
    assert (x.dtype, x.tolist()) == (lw.float64, [0.1, 1e300])
    assert lw.full(2, x[0]).tolist() == lw.full_like(x, x[0]).tolist() == [0.1, 0.1]
    assert lw.linspace(x[0], x[1], 2).tolist() == x.tolist()


def test_an_element_takes_a_masked_write_only_if_it_has_a_name(reference):
    x, mask = lw.asarray([1, 2]), lw.asarray(True)
    first = x[0]
    first[mask] = 7
    with pytest.raises(IndexError, match="read-only"):
        x[0][mask] = 7
    kept = x[1].reshape(1, 1)
    kept[kept > 0] = 8
    assert (first.item(), kept.item(), x.tolist()) == (7, 8, [1, 2])


def test_floor_division_with_infinities_follows_the_standard(host_device):
    got = lw.asarray([np.inf, -np.inf, 1, -7]) // lw.asarray([2, 2, -np.inf, 2])
    assert str(got.tolist()) == "[inf, -inf, -0.0, -4.0]"


def test_another_spelling_is_named():
    for owner, name, ours in ((lw, "concatenate", "lw.concat"), (lw.random, "randn", "normal")):
        with pytest.raises(AttributeError, match=f"Fix: write .*{ours}"):
            getattr(owner, name)


def test_signatures_can_be_inspected(reference):
    assert list(inspect.signature(lw.sum).parameters) == ["x", "axis", "dtype", "keepdims"]
    assert inspect.signature(lw.zeros(1).to_device).parameters["stream"].default is None
    for name in lw.__all__:
        if callable(function := getattr(lw, name)) and not inspect.isclass(function):
            inspect.signature(function)


@pytest.mark.parametrize(
    "program",
    [
        "xp.einsum('ii->i', x)[...] += 1",
        "xp.einsum('ij->ji', x)[0] = 7",
        "y = xp.einsum('ij->i', x); y += 1",
        "y = x.ravel(); y += 1",
        "y = x[:, 0].ravel(); y += 1",
        "y = x[0, ::-1].ravel(); y += 1",
        "y = xp.meshgrid(x[0], x[1])[0]; x *= 10; x[...] = y",
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_views_and_copies_are_numpys(host_device, program, dtype):
    expected = ARRAYS["m"].astype(dtype)
    x = lw.asarray(expected)
    exec(program, {"xp": lw, "x": x})
    exec(program, {"xp": np, "x": expected})
    np.testing.assert_array_equal(x.numpy(), expected)


def test_tiny_floats_and_round(reference):
    assert lw.asarray([0.0, -1e-50]).tolist() == [0.0, -1e-50]
    assert lw.asarray([1.0, 1e-50]).dtype == lw.asarray([0.0]).dtype == lw.float32
    for make in (
        lambda: lw.full(3, 1e-50),
        lambda: lw.linspace(0, 1e-50j, 3),
        lambda: lw.arange(0, 3e-50, 1e-50),
        lambda: lw.where(lw.asarray([True]), 1e-50, 0),
    ):
        with pytest.raises(ValueError, match="underflows float32"):
            make()
    assert lw.full(1, 1e-50, dtype=lw.float64).tolist() == [1e-50]
    x = lw.asarray(2.71828, dtype=lw.float64)
    assert (round(x), round(x, 2).item()) == (3, 2.72)


def test_an_archives_errors_name_the_entry(reference, tmp_path):
    path = tmp_path / "state.npz"
    with pytest.raises(TypeError, match="'step'"):
        lw.savez(path, x=lw.ones(2), step=3)
    np.savez(path, x=np.ones(2), title=np.array("text"))
    with pytest.raises(lw.FileError, match="at 'title'"):
        lw.load(path)
