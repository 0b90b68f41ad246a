"""The derivatives of linear algebra, against finite differences and known formulas."""

import numpy as np
import pytest
from linalg_support import adjoint, normal

import lanewise as lw
from lanewise import linalg


def definite_of(x):
    return x + 6 * lw.eye(x.shape[-1], dtype=x.dtype)


FUNCTIONS = {
    "cholesky": (lambda x: linalg.cholesky(definite_of(x)), (2, 3, 3)),
    "upper cholesky": (lambda x: linalg.cholesky(definite_of(x), upper=True), (3, 3)),
    "solve": (lambda x: linalg.solve(x[..., :3], x[0, :, 3:]), (2, 3, 5)),
    "inv": (linalg.inv, (2, 3, 3)),
    **{f"det of {n}": (linalg.det, (2, n, n)) for n in (1, 2, 3, 4)},
    "slogdet": (linalg.slogdet, (2, 3, 3)),
    "tall qr": (linalg.qr, (2, 3, 2)),
    "wide qr": (linalg.qr, (2, 3)),
    "complete R": (lambda x: linalg.qr(x, mode="complete").R, (3, 2)),
    "eigh": (linalg.eigh, (2, 3, 3)),
    "eigvalsh": (linalg.eigvalsh, (3, 3)),
    "eig": (linalg.eig, (3, 3)),
    "svd": (linalg.svd, (2, 3, 3)),
    "tall svd": (lambda x: linalg.svd(x, full_matrices=False), (3, 2)),
    "wide svd": (lambda x: linalg.svd(x, full_matrices=False), (2, 3)),
    "svdvals": (linalg.svdvals, (2, 3)),
    "tall pinv": (linalg.pinv, (3, 2)),
    "deficient pinv": (lambda x: linalg.pinv(x[:2, :1] @ x[2:], rtol=1e-9), (3, 3)),
    "lstsq": (lambda x: linalg.lstsq(x[:, :2], x[:, 2])[:2], (3, 3)),
    "cond": (lambda x: linalg.cond(x, 1), (3, 3)),
    "cross and trace": (lambda x: linalg.cross(x[0], x) * linalg.trace(x), (3, 3)),
}


def as_one_number(function, is_complex):
    """Of real numbers, and with weights that see every part of every result."""

    def loss(x):
        results = function(x[0] + 1j * x[1] if is_complex else x[0])
        total = 0
        for y in results if isinstance(results, tuple) else [results]:
            for seed, part in enumerate([lw.real(y), lw.imag(y)]):
                weights = np.random.default_rng(seed).standard_normal(y.shape)
                total = total + lw.sum(part * lw.asarray(weights))
        return total

    return loss


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_first_and_second_derivatives(reference, name, is_complex):
    function, shape = FUNCTIONS[name]
    loss, x = as_one_number(function, is_complex), lw.asarray(normal(np.float64, 2, *shape))
    lw.check_gradient(loss, x)
    lw.check_gradient(lw.grad(loss), x)


def test_lapacks_complex_vectors_have_the_phases_that_the_rules_assume():
    with lw.Device("cpu").use():
        loss = as_one_number(lambda x: linalg.svd(x, full_matrices=False), is_complex=True)
        lw.check_gradient(loss, lw.asarray(normal(np.float64, 2, 5, 6)))


def test_the_gradient_of_a_log_determinant_is_the_inverse(device):
    a = normal(np.float32, 2, 3, 3) + 3 * np.eye(3, dtype=np.float32)
    slope = lw.grad(lambda x: lw.sum(linalg.slogdet(x).logabsdet))(lw.asarray(a))
    np.testing.assert_allclose(slope.numpy(), np.linalg.inv(a).mT, atol=1e-5)


@pytest.mark.parametrize("n", [3, 5])
def test_a_singular_determinant_has_its_cofactors(reference, n):
    for a in (np.eye(n, k=1), normal(float, n, n - 1) @ normal(float, n - 1, n), np.ones((n, n))):
        minors = [[np.delete(np.delete(a, i, 0), j, 1) for j in range(n)] for i in range(n)]
        cofactors = np.linalg.det(minors) * (-1) ** np.add.outer(range(n), range(n))
        np.testing.assert_allclose(
            lw.grad(linalg.det)(lw.asarray(a)).numpy(), cofactors, atol=1e-11
        )
    lw.check_gradient(lw.grad(linalg.det), lw.eye(n, dtype=lw.float64))


def test_repeated_values_spoil_only_their_own_vectors(reference):
    q = np.linalg.qr(normal(float, 3, 3))[0]
    a = (q * [2, 2, 5]) @ adjoint(q)
    x = lw.asarray(a)
    for values in (linalg.svdvals, lambda x: linalg.eigvalsh((x + x.T) / 2)):
        slope = lw.grad(lambda x, values=values: lw.sum(values(x) ** 2))(x)
        np.testing.assert_allclose(slope.numpy(), 2 * a, atol=1e-12)
    lw.check_gradient(lambda x: linalg.eigh(x).eigenvectors[:, 2] ** 2, x)
    lw.check_gradient(linalg.pinv, x)
    tangent = lw.jvp(lambda x: linalg.eigh(x).eigenvectors, (x,), (lw.ones_like(x),))[1]
    assert np.isnan(tangent.numpy()).all(axis=0).tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("function", "a", "reason"),
    [
        (lambda x: linalg.eigh(x).eigenvectors, np.eye(3), "not unique"),
        (lambda x: linalg.svd(x).U, np.eye(3, 2) * [1, 2], "not unique"),
        (lambda x: linalg.qr(x, mode="complete").Q, np.eye(3, 2), "not unique"),
        (lambda x: linalg.qr(x).Q, np.eye(3, 2) * [1, 0], "dependent columns"),
        (lambda x: linalg.slogdet(x).logabsdet, np.ones((2, 2)), "dependent columns"),
        (lambda x: lw.real(linalg.eigvals(x)) ** 2, np.eye(2) + np.eye(2, k=1), "repeated"),
        (lambda x: linalg.pinv(x, rtol=0.5), np.diag([1.0, 0.1]), "tolerance"),
    ],
)
def test_a_gradient_that_does_not_exist_is_refused(reference, function, a, reason):
    with pytest.raises(lw.KernelFault, match=f"{reason}.*\nFix: "):
        lw.grad(lambda x: lw.sum(function(x)))(lw.asarray(a)).numpy()
        reference.synchronize()
