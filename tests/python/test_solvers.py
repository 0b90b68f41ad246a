"""`cg` and `bicgstab`, against NumPy's direct solutions and SciPy's iterations."""

import contextlib

import numpy as np
import pytest
from gradient_support import uniform

import lanewise as lw

scipy_sparse = pytest.importorskip("scipy.sparse")
scipy_linalg = pytest.importorskip("scipy.sparse.linalg")

both_solvers = pytest.mark.parametrize("name", ["cg", "bicgstab"])


def banded(name, n, middle=3.0):
    """It is symmetric only for `cg`."""
    bands = [-1.0, middle + np.arange(n) % 3, -1.0 if name == "cg" else -0.4]
    return scipy_sparse.diags_array(bands, offsets=[-1, 0, 1], shape=(n, n)).tocsr()


def residual_of(matrix, x, b):
    x, b = (np.asarray(v, dtype=np.longdouble) for v in (x, b))
    return np.linalg.norm(b - matrix.toarray() @ x) / np.linalg.norm(b)


@both_solvers
def test_each_kind_of_matrix_and_preconditioner(device, real, name):
    matrix, b = banded(name, 30), uniform(real, 30)
    a, dense = lw.sparse.asarray(matrix, real), lw.asarray(matrix.toarray(), dtype=real)
    rtol, diagonal = 1e-11 if real == lw.float64 else 1e-5, a.diagonal()
    for left, preconditioner in [
        (a, None),
        (a, "jacobi"),
        (dense, "jacobi"),
        (lambda v: a @ v, lambda r: r / diagonal),
    ]:
        x = getattr(lw.linalg, name)(left, b, rtol=rtol, preconditioner=preconditioner)
        assert x.dtype == real
        assert residual_of(matrix, x, b) <= rtol


@both_solvers
@pytest.mark.parametrize("jacobi", [False, True])
def test_the_last_iterate_is_scipys(device, real, name, jacobi):
    n = 600 if device.name == "reference" else 5001
    matrix, b = banded(name, n, 1.5), uniform(real, n)
    with pytest.raises(lw.NotConverged, match="maxiter after 3 steps") as caught:
        getattr(lw.linalg, name)(
            lw.sparse.asarray(matrix, real),
            b,
            maxiter=3,
            preconditioner="jacobi" if jacobi else None,
        )
    inverse = scipy_sparse.diags_array(1 / matrix.diagonal()) if jacobi else None
    expected = getattr(scipy_linalg, name)(matrix, b.numpy().astype(float), maxiter=3, M=inverse)[0]
    atol = 1e-12 if real == lw.float64 else 1e-4
    np.testing.assert_allclose(caught.value.iterate, expected, atol=atol)
    np.testing.assert_allclose(caught.value.residual, b.numpy() - matrix @ expected, atol=atol)
    assert caught.value.steps == 3


@both_solvers
def test_b_of_any_size_in_float32(device, name):
    solve, matrix = getattr(lw.linalg, name), banded(name, 9)
    a, b = lw.sparse.asarray(matrix, lw.float32), uniform(lw.float32, 9)
    for scale in (1e-30, 1e37):
        assert residual_of(matrix, solve(a, b * scale), b * scale) <= 1e-5
    assert solve(a, b * 0, x0=b).tolist() == [0] * 9


@both_solvers
def test_small_and_easy_systems(host_device, name):
    solve = getattr(lw.linalg, name)
    assert solve(lw.zeros((0, 0)), lw.zeros(0)).shape == (0,)
    assert solve(lw.asarray([[-4]]), lw.asarray([2])).tolist() == [-0.5]
    b = uniform(lw.float32, 2, 3).T
    np.testing.assert_allclose(solve(lambda v: v, b), b, rtol=1e-6)
    np.testing.assert_array_equal(solve(lambda v: 2 * v, b, x0=b / 2, maxiter=0), b / 2)


@both_solvers
def test_a_function_may_return_its_own_memory_each_time(reference, name):
    matrix, b, out = banded(name, 9), uniform(lw.float64, 9), lw.empty(9, lw.float64)
    a = lw.sparse.asarray(matrix)

    def product(v):
        out[...] = a @ v
        return out

    assert residual_of(matrix, getattr(lw.linalg, name)(product, b, maxiter=12), b) <= 1e-5


@both_solvers
def test_a_tolerance_that_only_the_kept_residual_meets_is_an_error(name):
    n = 200
    matrix = scipy_sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(n, n))
    b = np.random.default_rng(0).random(n, np.float32)
    a = lw.sparse.asarray(matrix, lw.float32)
    with pytest.raises(lw.NotConverged, match="stopped gaining") as caught:
        getattr(lw.linalg, name)(a, lw.asarray(b), rtol=1e-6, maxiter=10**6)
    assert 1e-6 < residual_of(matrix, caught.value.iterate, b) < 1e-3


@both_solvers
def test_breakdowns_and_nan_are_errors(device, name):
    solve, b = getattr(lw.linalg, name), lw.asarray([1.0, 0.0])
    swap = lw.asarray([[0.0, 1.0], [1.0, 0.0]])
    for a, preconditioner in [
        (swap, None),
        (swap * 0, "jacobi"),
        (lw.eye(2), lambda r: r * np.nan),
    ]:
        with pytest.raises(lw.NotConverged, match="broke down after 0 steps") as caught:
            solve(a, b, preconditioner=preconditioner)
        assert (caught.value.iterate.tolist(), caught.value.residual.tolist()) == ([0, 0], [1, 0])
    for a, right in [(lw.eye(2), b * np.nan), (lw.eye(2), b + np.inf), (swap * np.nan, b)]:
        with pytest.raises(lw.NotConverged, match="NaN or an infinity"):
            solve(a, right)


@both_solvers
def test_a_solve_in_a_graph_reads_its_arrays_anew(device, name):
    matrix, b, found = banded(name, 9), lw.zeros(9), []
    a = lw.sparse.asarray(matrix, lw.float32)
    solve = getattr(lw.linalg, name)
    graph = lw.Graph.record(device, lambda: found.append(solve(a, b, preconditioner="jacobi")))
    for factor in (1, 3):
        b[...] = uniform(lw.float32, 9) + factor
        a.values[...] = lw.asarray(factor * matrix.data, dtype=lw.float32)
        graph.launch()
        assert residual_of(factor * matrix, found[0], b) <= 1e-5
    b[0] = np.nan
    graph.launch()
    with pytest.raises(lw.KernelFault, match=f"{name} did not converge"):
        device.synchronize()


@both_solvers
def test_gradients_are_those_of_the_solution(device, real, name):
    matrix, b, weights = banded(name, 8), uniform(real, 8), lw.arange(8, dtype=real)
    a, solve = lw.sparse.asarray(matrix, real), getattr(lw.linalg, name)
    rtol = 1e-12 if real == lw.float64 else 1e-5
    x = np.linalg.solve(matrix.toarray(), b.numpy())
    by_b = np.linalg.solve(matrix.toarray().T, weights.numpy())

    def with_matrix(values, b):
        return lw.sum(solve(a.with_values(values), b, rtol=rtol, preconditioner="jacobi") * weights)

    def with_function(values, b):
        return lw.sum(solve(lambda v: a.with_values(values * 1) @ v, b, rtol=rtol) * weights)

    def recorded(*point):
        found = []
        lw.Graph.record(
            device, lambda: found.extend(lw.grad(with_function, (0, 1))(*point))
        ).launch()
        return found

    for gradient in (lw.grad(with_matrix, (0, 1)), lw.grad(with_function, (0, 1)), recorded):
        slopes = gradient(a.values, b)
        np.testing.assert_allclose(slopes[0], -np.outer(by_b, x)[matrix.nonzero()], atol=50 * rtol)
        np.testing.assert_allclose(slopes[1], by_b, atol=50 * rtol)


@pytest.mark.parametrize("as_function", [False, True])
def test_second_derivatives_match_those_of_a_direct_solve(as_function):
    base = lw.asarray(banded("bicgstab", 4).toarray())
    point, change = uniform(lw.float64, 4), lw.arange(4, dtype=lw.float64)

    def iterative(a, b):
        return lw.linalg.bicgstab((lambda v: a @ v) if as_function else a, b, rtol=1e-12)

    def derivatives(solve):
        def loss(p):
            return lw.sum(solve(base + p[:, None] * lw.sin(p) / 2, p * p) ** 3)

        def along(p):
            return lw.jvp(loss, (p,), (change,))[1]

        return [
            lw.jvp(lw.grad(loss), (point,), (change,))[1],
            lw.grad(lambda p: lw.sum(lw.grad(loss)(p) * change))(point),
            lw.grad(lw.checkpoint(along))(point),
        ]

    np.testing.assert_allclose(derivatives(iterative), derivatives(lw.linalg.solve), atol=1e-10)


def test_a_gradient_uses_what_a_function_captured_at_the_time(reference):
    def twice(k):
        x, scale = lw.ones(2, lw.float64), k * 1
        for _ in range(2):
            x = lw.linalg.cg(lambda v: (scale + 0) * scale * v, x, rtol=1e-12)  # noqa: B023
            scale *= 2
        return lw.sum(x)

    k = np.array([1.0, 2.0])
    np.testing.assert_allclose(lw.grad(twice)(lw.asarray(k)), -(k**-5), rtol=1e-10)


def test_a_function_may_take_derivatives_itself(reference):
    def newton_step(p):
        slope = lw.grad(lambda q: lw.sum(q**4))
        return lw.sum(lw.linalg.cg(lambda v: lw.jvp(slope, (p,), (v,))[1], slope(p), rtol=1e-12))

    value, slope = lw.value_and_grad(newton_step)(lw.asarray([1.0, 2.0], dtype=lw.float64))
    np.testing.assert_allclose([float(value), *slope.numpy()], [1, 1 / 3, 1 / 3], rtol=1e-10)


def test_mistakes_are_refused_with_advice(reference):
    cg, a, b = lw.linalg.cg, lw.eye(3), lw.ones(3)
    for error, words, call in [
        (ValueError, "square", lambda: cg(lw.ones((3, 2)), b)),
        (ValueError, "one vector", lambda: cg(a, a)),
        (ValueError, "square", lambda: cg(a, b, preconditioner=lw.eye(2))),
        (ValueError, "not negative", lambda: cg(a, b, rtol=np.nan)),
        (ValueError, "not negative", lambda: cg(a, b, maxiter=-1)),
        (ValueError, "shape of b", lambda: cg(a, b, x0=b[:2])),
        (ValueError, "jacobi", lambda: cg(a, b, preconditioner="ilu")),
        (ValueError, "keep the type", lambda: cg(lambda v: v[:2], b)),
        (TypeError, "as a tensor", lambda: cg(lambda v: None, b)),
        (TypeError, "by the diagonal", lambda: cg(lambda v: v, b, preconditioner="jacobi")),
        (TypeError, "imaginary", lambda: cg(a, b * 1j)),
        (TypeError, "real part", lambda: cg(a, b, x0=b * 1j)),
        (TypeError, "sparse.asarray", lambda: cg(scipy_sparse.eye_array(3), b)),
    ]:
        with pytest.raises(error, match=f"Fix: .*{words}"):
            call()
    with pytest.raises(ValueError, match="read-only"):
        cg(lambda v: v.__imul__(2), b)


@pytest.mark.parametrize("extra", [lambda x: x**3 / 9, lambda x: lw.maximum(x, 0), lambda x: 1e-6])
def test_a_function_that_is_not_linear_gives_no_gradient(reference, extra):
    def total(k):
        return lw.sum(lw.linalg.cg(lambda x: k * x + extra(x), lw.ones(2), rtol=1e-4, maxiter=500))

    with pytest.raises(lw.KernelFault, match="not linear"):
        lw.grad(total)(lw.full(2, 4.0)).numpy()
    with contextlib.suppress(lw.KernelFault):
        reference.synchronize()


def test_equations_without_a_solution_fail_early(host_device):
    def laplacian(u):
        return sum(u - lw.roll(u, step, axis=axis) for step in (-1, 1) for axis in (0, 1))

    b = lw.asarray(np.random.default_rng(0).random((24, 24)))
    with pytest.raises(lw.NotConverged, match="diverged") as caught:
        lw.linalg.cg(laplacian, b)
    assert caught.value.steps < 300
