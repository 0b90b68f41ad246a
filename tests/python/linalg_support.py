"""Awkward matrices, and what each decomposition of them must satisfy."""

import numpy as np

import lanewise as lw


def normal(dtype, *shape, seed=0):
    random = np.random.default_rng([seed, *shape])
    values = random.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * random.standard_normal(shape)
    return values.astype(dtype)


def wide(x):
    """On the host, in double precision."""
    x = np.asarray(x)
    return x.astype(np.result_type(x, np.float64))


def adjoint(x):
    return x.conj().swapaxes(-1, -2)


def awkward(dtype, m, n):
    """A batch of matrices, most of which have broken some decomposition."""
    k, a = min(m, n), wide(normal(dtype, m, n))
    u, _, vh = np.linalg.svd(a, full_matrices=False)
    extreme = 1e30 if np.finfo(dtype).bits == 32 else 1e300
    spectra = [np.ones(k), np.arange(k) // 2 + 1.0, np.arange(k) % 2, np.logspace(0, -18, k)]
    matrices = [
        *(
            a,
            a * extreme,
            a / extreme,
            a * np.logspace(0, -20, n),
            (a.T * np.logspace(-20, 0, m)).T,
        ),
        *((u * values) @ vh for values in spectra),
        *(np.zeros((m, n)), np.ones((m, n)), -np.eye(m, n), np.eye(m, n, 1), np.triu(a)),
        np.roll(np.eye(m, n), 1, axis=0),
    ]
    return np.array(matrices).astype(dtype)


def awkward_hermitian(dtype, n):
    a = wide(awkward(dtype, n, n))
    q = np.linalg.qr(a[0])[0]
    repeated = [(q * values) @ adjoint(q) for values in (np.ones(n), (-1.0) ** np.arange(n))]
    both = np.concatenate([a, repeated])
    return (both / 2 + adjoint(both) / 2).astype(dtype)


def regular(dtype, n):
    """Those that can be inverted, one of them only with pivoting."""
    return awkward(dtype, n, n)[[0, 1, 2, 5, 6, 11, 14]]


def definite(dtype, n):
    a = wide(normal(dtype, n, n + 3))
    gram, extreme = a @ adjoint(a), 1e30 if np.finfo(dtype).bits == 32 else 1e300
    graded = np.logspace(0, -12, n)
    matrices = [gram, gram * extreme, gram / extreme, gram * np.outer(graded, graded), np.eye(n)]
    return np.array(matrices).astype(dtype)


def size_of(a):
    """The largest entry of each matrix, or 1 for zeros."""
    largest = np.abs(a).max(axis=(-2, -1), keepdims=True)
    return np.where(largest > 0, largest, 1)


def assert_small(error, a, beside=1):
    """Within a few rounding errors for each row of `a`."""
    worst = np.abs(error / beside).reshape(len(a), -1).max(axis=1) / np.finfo(a.dtype).eps
    assert (worst < 12 * (max(a.shape[1:]) + 2)).all(), f"errors, in epsilons: {worst.round(1)}"


def assert_orthonormal(q, a):
    assert_small(adjoint(q) @ q - np.eye(q.shape[-1]), a)


def assert_cholesky(a, lower):
    assert (np.triu(lower, 1) == 0).all()
    roots = np.sqrt(wide(a).diagonal(0, 1, 2).real)[:, None]
    assert_small(lower @ adjoint(lower) - a, a, roots * adjoint(roots))


def assert_solves(a, x, b):
    assert_small((a / size_of(wide(a))) @ x - b / size_of(wide(a)), a, size_of(x))


def assert_qr(a, q, r):
    assert (np.tril(r, -1) == 0).all()
    assert (r.diagonal(0, 1, 2) == abs(r.diagonal(0, 1, 2))).all()
    assert_orthonormal(q, a)
    assert_small(q @ r - a, a, size_of(a))


def assert_eigh(a, values, vectors):
    assert (np.diff(values) >= 0).all()
    assert_orthonormal(vectors, a)
    assert_small(a @ vectors - vectors * values[:, None], a, size_of(values[:, None]))


def assert_svd(a, u, s, vh):
    k = s.shape[-1]
    assert (np.diff(s) <= 0).all()
    assert (s >= 0).all()
    assert_orthonormal(u, a)
    assert_orthonormal(adjoint(vh), a)
    assert_small((u[..., :k] * s[:, None]) @ vh[:, :k] - a, a, size_of(s[:, None]))


def apply(name, a, *others, portable, **options):
    """Gives a list of results on the host. A library gets only two matrices at a time: a GPU's
    is not used for more, and one that fails takes the others with it to our own kernels.
    """
    step = len(a) if portable else 2
    parts = []
    for first in range(0, len(a), step):
        operands = map(lw.asarray, [a[first : first + step], *others])
        found = getattr(lw.linalg, name)(*operands, portable=portable, **options)
        parts.append(map(wide, found if isinstance(found, tuple) else [found]))
    return [np.concatenate(each) for each in zip(*parts, strict=True)]


def check_cholesky(dtype, n, portable):
    a = definite(dtype, n)
    unread = np.triu(np.full((n, n), np.nan, dtype), 1)
    assert_cholesky(a, *apply("cholesky", a + unread, portable=portable))


def check_solve(dtype, n, portable):
    a, b = regular(dtype, n), normal(dtype, n, 3)
    assert_solves(a, *apply("solve", a, b, portable=portable), b)
    assert_solves(a, *apply("inv", a, portable=portable), np.eye(n))


def check_slogdet(dtype, n, portable):
    a = np.concatenate([regular(dtype, n), np.zeros((1, n, n), dtype)])
    found = apply("slogdet", a, portable=portable)
    tolerance = 30 * n * np.linalg.cond(a[0]) * np.finfo(dtype).eps
    for got, expected in zip(found, np.linalg.slogdet(wide(a)), strict=True):
        np.testing.assert_allclose(got, expected, rtol=tolerance / 10, atol=tolerance)


def check_qr(dtype, n, portable):
    for shape, mode in [((n, n - 1), "complete"), ((n - 1, n), "reduced")]:
        a = awkward(dtype, *shape)
        q, r = apply("qr", a, mode=mode, portable=portable)
        assert q.shape == np.linalg.qr(a, mode)[0].shape
        assert_qr(a, q, r)


def check_eigh(dtype, n, portable):
    a = awkward_hermitian(dtype, n)
    x = a + np.triu(np.full((n, n), np.nan, dtype), 1)
    values, vectors = apply("eigh", x, portable=portable)
    assert_eigh(a, values, vectors)
    (alone,) = apply("eigvalsh", x, portable=portable)
    assert_small((alone - values)[:, None], a, size_of(values[:, None]))


def check_svd(dtype, n, portable):
    for shape, is_full in [((n, n), False), ((n - 1, n), True)]:
        a = awkward(dtype, *shape)
        u, s, vh = apply("svd", a, full_matrices=is_full, portable=portable)
        assert vh.shape == (len(a), n, n)
        assert_svd(a, u, s, vh)
    (alone,) = apply("svdvals", a, portable=portable)
    assert_small((alone - s)[:, None], a, size_of(s[:, None]))


def check_eig(dtype, n, portable):
    a = awkward(dtype, n, n)
    values, vectors = apply("eig", a, portable=portable)
    assert_small(np.linalg.norm(vectors, axis=1) - 1, a)
    assert_small(a @ vectors - vectors * values[:, None], a, size_of(a) * np.sqrt(n))
    # Small residuals do not show that each eigenvalue is there. These are well conditioned.
    for found in (values, *apply("eigvals", a, portable=portable)):
        for k in (0, 1, 2, -1):
            expected, size = np.linalg.eigvals(wide(a[k]) / size_of(a[k])), size_of(a[k])[0]
            distances = abs(found[k] / size - expected[:, None]).min(axis=1)
            assert distances.max() < 300 * n * np.finfo(dtype).eps
    if np.dtype(dtype).kind == "f":
        np.testing.assert_array_equal(np.sort(values), np.sort(values.conj()))


CHECKS = {
    check.__name__.removeprefix("check_"): check
    for check in (
        check_cholesky,
        check_solve,
        check_slogdet,
        check_qr,
        check_eigh,
        check_svd,
        check_eig,
    )
}
