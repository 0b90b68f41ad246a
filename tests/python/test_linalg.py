"""Linear algebra on tensors, by residuals and against NumPy.

Each size and type is another kernel, so each device takes a part of the cases.
LANEWISE_LINALG_ALL=1 runs them all.
"""

import contextlib
import os

import numpy as np
import pytest
from linalg_support import (
    CHECKS,
    assert_cholesky,
    assert_eigh,
    assert_qr,
    assert_small,
    assert_solves,
    assert_svd,
    awkward,
    awkward_hermitian,
    definite,
    normal,
    size_of,
    wide,
)

import lanewise as lw
from lanewise import linalg

TYPES = [np.float32, np.float64, np.complex64, np.complex128]

# By sizes that a lane takes, a group, and the whole device. Past 32, lavapipe needs the last.
OWN_CASES = {
    "reference": [(np.complex128, 3), (np.complex64, 6)],
    "cpu": [(np.float64, 3)],
    "webgpu": [(np.float32, 33)],
    "cuda": [(np.float32, 3), (np.complex128, 21), (np.float32, 131)],
}


def own_cases(device):
    if os.environ.get("LANEWISE_LINALG_ALL") and device.name != "reference":
        return [(dtype, n) for dtype in TYPES for n in (2, 4, 7, 32, 90, 131)]
    return OWN_CASES.get(device.name.partition(":")[0], OWN_CASES["cuda"])


@pytest.mark.parametrize("name", CHECKS)
def test_own_kernels_take_awkward_matrices(device, name):
    for dtype, n in own_cases(device):
        CHECKS[name](dtype, n, portable=True)


@pytest.mark.parametrize("name", CHECKS)
@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_lapack_takes_awkward_matrices(name, dtype):
    with lw.Device("cpu").use():
        CHECKS[name](dtype, 9, portable=False)


@pytest.mark.parametrize("name", CHECKS)
@pytest.mark.parametrize("dtype", TYPES)
def test_cusolver_takes_awkward_matrices(cuda, name, dtype):
    for n in (131, 300):
        CHECKS[name](dtype, n, portable=False)


def test_cusolver_takes_a_large_batch_in_parts(cuda):
    a = np.tile(awkward_hermitian(np.float32, 33)[:3], (1400, 1, 1))
    assert_eigh(a, *map(wide, linalg.eigh(lw.asarray(a))))
    a = np.tile(definite(np.complex64, 65), (830, 1, 1))
    assert_cholesky(a[-100:], wide(linalg.cholesky(lw.asarray(a))[-100:]))


def test_cusolver_serves_more_streams_than_it_keeps_handles_for(cuda):
    a, found = normal(np.float32, 6, 200, 200), []
    streams = [lw.Stream(cuda) for _ in a]
    for stream, matrix in zip(streams * 2, [*a, *a], strict=True):
        with stream.use():
            found.append(lw.eval(linalg.inv(lw.asarray(matrix))))
    assert_solves(np.tile(a, (2, 1, 1)), np.array([wide(x) for x in found]), np.eye(200))


def test_a_large_batch_gives_each_lane_a_larger_matrix(host_device):
    a = np.tile(awkward(np.float32, 5, 2), (274, 1, 1))
    assert_qr(a, *map(wide, linalg.qr(lw.asarray(a))))


def test_clusters_of_singular_values_end_no_sweep_early():
    u, v = np.linalg.qr(normal(complex, 2, 2000, 8, 8))[0]
    a = (u * (np.arange(8) // 2 + 1)) @ v
    with lw.Device("cpu").use():
        assert_svd(a, *map(wide, linalg.svd(lw.asarray(a), portable=True)))


def test_a_very_tall_matrix_is_cut_into_pieces():
    a = awkward(np.float32, 2051, 5)[[0, 1, 7, 9, 10]]
    with lw.Device("cpu").use():
        assert_qr(a, *map(wide, linalg.qr(lw.asarray(a), portable=True)))


def test_batches_have_any_axes_and_strides(reference):
    a = normal(np.float64, 5, 2, 4, 3, 6)[::-2]
    x = lw.flip(lw.asarray(a[::-1].swapaxes(2, 4).copy()), axis=0)
    u, s, vh = linalg.svd(lw.permute_dims(x, (0, 1, 4, 3, 2)), full_matrices=False)
    assert (u.shape, s.shape, vh.shape) == ((3, 2, 4, 3, 3), (3, 2, 4, 3), (3, 2, 4, 3, 6))
    assert_svd(a.reshape(24, 3, 6), *(wide(y).reshape(24, *y.shape[3:]) for y in (u, s, vh)))


@pytest.mark.parametrize("shape", [(0, 3, 3), (2, 0, 0), (3, 0), (2, 0, 4)])
def test_matrices_without_elements(reference, shape):
    a = np.zeros(shape)
    names = ["qr", "svd", "pinv", "svdvals"]
    names += ["cholesky", "det", "slogdet", "inv", "eigh", "eig"] * (shape[-1] == shape[-2])
    for name in names:
        got, expected = getattr(linalg, name)(lw.asarray(a)), getattr(np.linalg, name)(a)
        pairs = zip(got, expected, strict=True) if isinstance(got, tuple) else [(got, expected)]
        for ours, theirs in pairs:
            np.testing.assert_array_equal(ours.numpy(), theirs)
            assert ours.shape == theirs.shape


def test_other_types_are_computed_in_floats(reference):
    a = np.array([[2, 1], [1, 3]])
    np.testing.assert_allclose(linalg.inv(lw.asarray(a)).numpy(), np.linalg.inv(a), strict=True)
    values = linalg.eigvalsh(lw.asarray(a, dtype=lw.float16)).numpy()
    np.testing.assert_array_equal(values, np.linalg.eigvalsh(a).astype(np.float16), strict=True)
    power = linalg.matrix_power(lw.asarray(a), 13).numpy()
    np.testing.assert_array_equal(power, np.linalg.matrix_power(a, 13), strict=True)


def test_a_determinant_stays_in_range_on_the_way(reference):
    a = np.diag(np.float32([1e30, -1e30, 1e30, 1e-30, 1e-30, 3e-30]))
    assert linalg.det(lw.asarray(a)).item() == pytest.approx(-3, rel=1e-6)
    assert np.isnan(linalg.det(lw.asarray(a * np.float32(np.nan))).item())


def test_balancing_finds_the_eigenvalues_of_a_badly_scaled_matrix(reference):
    a, scales = normal(np.float32, 5, 5), np.logspace(-12, 12, 5)
    scaled = (a * scales / scales[:, None]).astype(np.float32)
    values = np.sort(linalg.eigvals(lw.asarray(scaled)).numpy())
    np.testing.assert_allclose(values, np.sort(np.linalg.eigvals(a)), atol=1e-4)


def test_balancing_is_given_up_where_it_spoils_the_vectors(reference):
    sizes = 10.0 ** np.random.default_rng(0).integers(-15, 15, (300, 3, 3))
    a = (normal(float, 300, 3, 3) * sizes).astype(np.float32)
    values, vectors = map(wide, linalg.eig(lw.asarray(a)))
    assert_small(a @ vectors - vectors * values[:, None], a, size_of(a))


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_functions_that_are_made_of_others(reference, dtype):
    square, tall, v = normal(dtype, 2, 3, 3), normal(dtype, 2, 4, 3), normal(dtype, 3)
    deficient = tall[..., :2] @ square[:, :2]
    calls = [
        *(
            ("matrix_norm", [tall], {"ord": p})
            for p in ("fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf)
        ),
        *(("cond", [square], {"p": p}) for p in (None, -2, 1, "fro")),
        *(("matrix_power", [square], {"n": n}) for n in (0, 1, 5, -3)),
        ("norm", [tall], {}),
        ("norm", [tall], {"ord": 3, "axis": 1}),
        ("norm", [tall], {"ord": 1, "axis": (2, 0), "keepdims": True}),
        ("cond", [np.ones((2, 2), dtype)], {"p": 1}),
        ("cholesky", [definite(dtype, 3)[0]], {"upper": True}),
        ("det", [square], {}),
        ("pinv", [deficient], {}),
        ("pinv", [tall.mT], {"rtol": 0.5}),
        ("matrix_rank", [deficient], {}),
        ("solve", [square, v], {}),
        ("solve", [normal(dtype, 5, 5), normal(dtype, 2, 3, 5, 2)], {}),
        ("cross", [tall, v], {}),
        ("cross", [square, tall.mT[..., :1]], {"axis": -2}),
        ("outer", [v, v[:2]], {}),
        ("diagonal", [tall], {"offset": -2}),
        ("diagonal", [tall], {"offset": 7}),
        ("trace", [tall], {"offset": 1}),
    ]
    for name, operands, options in calls:
        power = [options.pop("n")] if "n" in options else []
        got = getattr(linalg, name)(*map(lw.asarray, operands), *power, **options).numpy()
        expected = getattr(np.linalg, name)(*operands, *power, **options)
        np.testing.assert_allclose(got, expected, atol=1e-11, strict=True, err_msg=name)
    for a in (tall[0], deficient[0], tall[0].T):
        b = normal(dtype, len(a), 2)
        x, _, rank, values = np.linalg.lstsq(a, b)
        residuals = (abs(a @ x - b) ** 2).sum(axis=0)
        found = linalg.lstsq(lw.asarray(a), lw.asarray(b))
        for got, expected in zip(found, (x, residuals, rank, values), strict=True):
            np.testing.assert_allclose(got.numpy(), expected, atol=1e-11)


def faulty_batch(n, spoiled):
    a = np.tile(np.eye(n, dtype=np.float32), (2, 2, 1, 1))
    a[1, 0, n - 1, n - 1] = spoiled
    return lw.asarray(a)


FAULTS = [
    ("inv", 0, "is singular"),
    ("inv", np.nan, "NaN"),
    ("cholesky", -1, "not positive definite"),
    ("cholesky", np.nan, "NaN"),
    ("eigh", np.inf, "infinity"),
    ("svdvals", np.nan, "NaN"),
    ("eig", np.nan, "NaN"),
]


@pytest.mark.parametrize(("name", "spoiled", "problem"), FAULTS)
def test_a_matrix_that_cannot_be_factored_is_a_fault(device, name, spoiled, problem):
    sizes = {"reference": [3, 6], "cpu": [9], "webgpu:0": [33]}.get(device.name, [3, 21, 200])
    for n in sizes:
        with pytest.raises(lw.KernelFault, match=f"matrix 2 of the batch .*{problem}.*\nFix: "):
            results = getattr(linalg, name)(faulty_batch(n, spoiled))
            (results[-1] if isinstance(results, tuple) else results).numpy()
        with contextlib.suppress(lw.KernelFault):
            device.synchronize()


def test_a_graph_decomposes_what_it_finds_at_each_launch(device):
    n = {"reference": 6, "cpu": 9, "webgpu:0": 3}.get(device.name, 131)
    x, found = lw.zeros((1, n, n)), []
    graph = lw.Graph.record(device, lambda: found.extend(linalg.eigh(x)))
    for seed in range(2):
        a = normal(np.float32, 1, n, n, seed=seed)
        a = a + a.mT
        x[...] = lw.asarray(a)
        graph.launch()
        assert_eigh(a, *map(wide, found))


@pytest.mark.parametrize(
    ("name", "shapes", "words"),
    [
        ("inv", [(2, 3)], r"square .*\(2, 3\)"),
        ("svd", [(4,)], r"\(4\)"),
        ("solve", [(5, 3, 3), (5, 3)], r"\(5, 3, 3\) and \(5, 3\)"),
        ("lstsq", [(2, 4, 3), (3, 4, 1)], r"\(2, 4, 3\) and \(3, 4, 1\)"),
        ("cross", [(3,), (4, 2)], r"\(3\) and \(4, 2\)"),
        ("outer", [(3,), (4, 2)], r"\(3\) and \(4, 2\)"),
        ("trace", [(3,)], r"\(3\)"),
    ],
)
def test_shapes_that_do_not_fit_are_named(reference, name, shapes, words):
    with pytest.raises(ValueError, match=f"{name}.*{words}.*\nFix: "):
        getattr(linalg, name)(*map(lw.ones, shapes))


@pytest.mark.parametrize(("start", "stop", "count"), [(1990, 2020, 100), (0, 1000, 20_000)])
def test_a_float32_fit_keeps_its_intercept(device, start, stop, count):
    if device.name == "reference" and count > 100:
        pytest.skip("the interpreter takes too long")
    t = np.linspace(start, stop, count, dtype=np.float32)
    a = np.stack([np.ones_like(t), t], axis=1)
    found = linalg.lstsq(lw.asarray(a), lw.asarray(50 + 2 * t))
    assert [x.dtype for x in found] == [lw.float32, lw.float32, lw.int64, lw.float32]
    np.testing.assert_allclose(found.solution.numpy(), [50, 2], rtol=0.01)
    twice = linalg.lstsq(lw.asarray(np.stack([t, t], axis=1)), lw.asarray(2 * t))
    np.testing.assert_allclose(twice.solution.numpy(), [1, 1], rtol=1e-4)


def test_narrow_types_keep_their_type_and_rank():
    with lw.Device("cpu").use():
        column = normal(np.float32, 8, 1)
        assert linalg.matrix_rank(lw.asarray((column * column.T).astype(np.float16))).item() == 1
        a, b = normal(np.complex64, 9, 3), normal(np.complex64, 9)
        found = linalg.lstsq(lw.asarray(a), lw.asarray(b))
        np.testing.assert_allclose(
            found.solution.numpy(), np.linalg.lstsq(a, b)[0], atol=1e-6, strict=True
        )
