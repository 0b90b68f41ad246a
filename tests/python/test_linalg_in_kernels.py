"""The decompositions of a `Mat` in a kernel, and their derivatives."""

import numpy as np
import pytest
from linalg_support import (
    assert_cholesky,
    assert_eigh,
    assert_qr,
    assert_solves,
    assert_svd,
    awkward,
    awkward_hermitian,
    definite,
    normal,
    regular,
    wide,
)

import lanewise as lw
from lanewise import linalg


def in_kernel(function, shape, sides, dtype=lw.float64):
    """Launches `function` on each matrix of a batch. Its results are joined into one row."""
    rows, columns = shape
    count = sum(map(np.prod, sides)).item()

    @lw.kernel
    def each(x: lw.In[dtype, 3], out: lw.Out[dtype, 2]):
        i = lw.index()
        entries = [x[i, r, c] for r in range(rows) for c in range(columns)]
        results = function(lw.Mat[dtype, rows, columns](entries))
        joined = lw.Vec[dtype, count](results)
        for k in range(count):
            out[i, k] = joined[k]

    def launch(x):
        out = lw.empty((len(x), count), dtype=dtype)
        each.launch(len(x), x, out)
        ends = np.cumsum([np.prod(side) for side in sides]).tolist()
        return tuple(
            lw.reshape(out[:, end - int(np.prod(side)) : end], (len(x), *side))
            for side, end in zip(sides, ends, strict=True)
        )

    return launch


def test_svd_of_awkward_matrices(device):
    a = awkward(np.float32, 3, 3)
    found = in_kernel(linalg.svd, (3, 3), [(3, 3), (3,), (3, 3)], lw.float32)(lw.asarray(a))
    assert_svd(a, *map(wide, found))


def test_the_others_have_the_tensors_conventions(reference):
    def run(function, a, *sides):
        found = in_kernel(function, a.shape[1:], sides)(lw.asarray(a))
        return [wide(part) for part in found]

    a = awkward(np.float64, 2, 4)
    assert_svd(a, *run(linalg.svd, a, (2, 2), (2,), (4, 4)))
    assert_qr(a.mT, *run(linalg.qr, a.mT, (4, 2), (2, 2)))
    a = awkward_hermitian(np.float64, 3)
    assert_eigh(a, *run(linalg.eigh, np.tril(a), (3,), (3, 3)))
    a = definite(np.float64, 3)
    assert_cholesky(a, *run(linalg.cholesky, np.tril(a), (3, 3)))
    a = regular(np.float64, 3)
    (x,) = run(lambda m: linalg.solve(m, (1, 2, 3)), a, (3, 1))
    assert_solves(a, x, np.array([[1], [2], [3]]))


def shifted(m):
    return m + lw.Mat[lw.float64, 2, 2](6, 0, 0, 6)


def first_vector(m):
    result = linalg.eigh(m)
    return result.eigenvectors.T[2]


SMOOTH = {
    "svd": (linalg.svd, (2, 2), [(2, 2), (2,), (2, 2)]),
    "wide svd": (lambda m: linalg.svd(m, full_matrices=False), (2, 3), [(2, 2), (2,), (2, 3)]),
    "eigh": (linalg.eigh, (3, 3), [(3,), (3, 3)]),
    "qr": (linalg.qr, (3, 2), [(3, 2), (2, 2)]),
    "cholesky": (lambda m: linalg.cholesky(shifted(m)), (2, 2), [(2, 2)]),
    "solve": (lambda m: linalg.solve(m, m.T), (2, 2), [(2, 2)]),
}


@pytest.mark.parametrize("name", SMOOTH)
def test_first_and_second_derivatives(reference, name):
    function, shape, sides = SMOOTH[name]
    launch = in_kernel(function, shape, sides)
    # The second is diagonal, so it takes no rotation, and no reflection has anything to clear.
    x = lw.asarray(np.array([normal(float, *shape), np.eye(*shape) * np.arange(1, shape[1] + 1)]))
    lw.check_gradient(launch, x)
    lw.check_gradient(lw.grad(lambda x: sum(lw.sum(lw.sin(y + 1)) for y in launch(x))), x)


def test_repeated_values_have_slopes_and_their_vectors_have_none(reference):
    x = lw.asarray(np.diag([2.0, 2.0, 5.0])[None])
    values = in_kernel(linalg.svdvals, (3, 3), [(3,)])
    slope = lw.grad(lambda x: lw.sum(values(x)[0] ** 2))(x)
    np.testing.assert_allclose(slope.numpy(), 2 * x.numpy(), atol=1e-12)
    lw.check_gradient(lambda x: in_kernel(first_vector, (3, 3), [(3,)])(x)[0][:, :2] + 0, x)
    both = in_kernel(linalg.eigh, (3, 3), [(3,), (3, 3)])
    assert not np.isfinite(lw.grad(lambda x: lw.sum(both(x)[1]))(x).numpy()).all()


def test_grad_inside_a_kernel_gives_the_nearest_rotation(reference):
    def nuclear_norm(m):
        return sum(linalg.svdvals(m))

    a = np.array([normal(float, 3, 3), np.eye(3)])
    (slope,) = in_kernel(lambda m: lw.grad(nuclear_norm)(m), (3, 3), [(3, 3)])(lw.asarray(a))
    u, _, vh = np.linalg.svd(a)
    np.testing.assert_allclose(slope.numpy(), u @ vh, atol=1e-12)


def test_a_singular_matrix_is_a_fault_at_the_kernels_line(reference):
    launch = in_kernel(lambda m: linalg.solve(m, m), (2, 2), [(2, 2)])
    with pytest.raises(lw.KernelFault, match=r"in_kernels.py:\d+.*lane \(1\).*singular.*\nFix: "):
        launch(lw.asarray(np.array([np.eye(2), np.ones((2, 2))])))
        reference.synchronize()


def test_a_matrix_of_the_wrong_shape_is_refused(reference):
    with pytest.raises(lw.CompileError, match=r"eigh is given .*\nFix: give a square Mat"):
        in_kernel(linalg.eigh, (2, 3), [(2,)])(lw.zeros((1, 2, 3), dtype=lw.float64))
