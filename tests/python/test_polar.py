"""`lw.polar`, and the stresses of elastic solids that are made from it and from `svd`."""

import numpy as np
import pytest
import scipy.linalg
from linalg_support import assert_orthonormal, assert_small, awkward, normal, size_of, wide
from test_linalg_in_kernels import in_kernel

import lanewise as lw
from lanewise import linalg


def polar_in_kernel(n, dtype=lw.float64):
    return in_kernel(lw.polar, (n, n), [(n, n), (n, n)], dtype)


def assert_polar(a, rotation, stretch):
    assert_orthonormal(rotation, a)
    assert_small(np.linalg.det(rotation)[:, None] - 1, a)
    np.testing.assert_array_equal(stretch, stretch.mT)
    size = size_of(wide(a))
    assert_small(rotation @ stretch - a, a, size)
    # The nearest rotation leaves the singular values, with a sign on the least.
    expected = np.linalg.svd(wide(a) / size, compute_uv=False)
    expected[:, -1] *= np.sign(np.linalg.det(wide(a) / size))
    assert_small((np.linalg.eigvalsh(stretch / size) - expected[:, ::-1])[:, None], a)


def with_reflections(dtype, n):
    a = awkward(dtype, n, n)
    return np.concatenate([a, a * np.array([-1] + [1] * (n - 1), dtype)])


@pytest.mark.parametrize("n", [2, 3])
def test_awkward_matrices_in_a_kernel(device, n):
    a = with_reflections(np.float32, n)
    assert_polar(a, *map(wide, polar_in_kernel(n, lw.float32)(lw.asarray(a))))


def test_awkward_tensors(device):
    a = with_reflections(np.float32, 3)
    assert_polar(a, *map(wide, lw.polar(lw.asarray(a))))


@pytest.mark.parametrize("n", [1, 5])
def test_other_sizes(reference, n):
    a = with_reflections(np.float64, n)
    assert_polar(a, *map(wide, lw.polar(lw.asarray(a))))
    assert_polar(a, *map(wide, polar_in_kernel(n)(lw.asarray(a))))


def test_it_is_scipys_where_that_gives_a_rotation(reference):
    a = normal(float, 4, 4) + 3 * np.eye(4)
    found = lw.polar(lw.asarray(a))
    for ours, theirs in zip((found.rotation, found.stretch), scipy.linalg.polar(a), strict=True):
        np.testing.assert_allclose(ours.numpy(), theirs, atol=1e-13)
    assert lw.polar(lw.zeros((0, 2, 2))).rotation.shape == (0, 2, 2)


def smooth_points(n):
    """The identity, a rotation, repeated values, a reflection and a singular matrix."""
    turn = scipy.linalg.expm(normal(float, n, n) - normal(float, n, n).T)
    spectra = [[1, 1, 1], [3, 2, 2], [2, 2, -1], [2, 2, 0]]
    return np.array([np.eye(n), *(turn * values[-n:] for values in spectra), normal(float, n, n)])


def slope_of(function):
    return lw.grad(lambda x: sum(lw.sum(lw.sin(y + 1)) for y in function(x)))


@pytest.mark.parametrize("where", ["tensors", "kernel"])
def test_derivatives_at_repeated_values(reference, where):
    def polar(n):
        return lw.polar if where == "tensors" else polar_in_kernel(n)

    lw.check_gradient(polar(3), lw.asarray(smooth_points(3)))
    second = slope_of(polar(2))
    lw.check_gradient(second, lw.asarray(smooth_points(2)))
    lw.check_gradient(slope_of(lambda x: [second(x)]), lw.asarray(smooth_points(2)))


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_the_slope_at_a_multiple_of_the_identity_is_the_skew_part(device, scale):
    x, weights = lw.eye(3)[None] * scale, normal(np.float32, 1, 3, 3)
    for polar in (lw.polar, polar_in_kernel(3, lw.float32)):
        slope = lw.grad(lambda x, polar=polar: lw.sum(polar(x)[0] * lw.asarray(weights)))(x)
        np.testing.assert_allclose(slope.numpy() * scale, (weights - weights.mT) / 2, atol=1e-6)


@pytest.mark.parametrize("values", [[0.0, 0, 0], [1.0, 0, 0], [2.0, 1, -1]])
def test_a_rotation_that_is_not_unique_has_no_slope(reference, values):
    x = lw.asarray(np.diag(values)[None])
    launch = polar_in_kernel(3)
    for factor in (lambda x: launch(x)[:1], lambda x: launch(x)[1:]):
        assert not np.isfinite(slope_of(factor)(x).numpy()).all()
    with pytest.raises(lw.KernelFault, match="no single nearest rotation"):
        slope_of(lw.polar)(x)
        reference.synchronize()


mat3 = lw.Mat[lw.float32, 3, 3]


def corotated(f):
    return 2 * (f - lw.polar(f).rotation)


def from_energy(f):
    return lw.grad(lambda f: sum((linalg.svdvals(f) - 1) ** 2))(f)


def after_yielding(f):
    u, s, vh = linalg.svd(f)
    kept = lw.clamp(s, 0.9, 1.1)
    if kept != s:
        f = mat3([row * kept for row in u]) @ vh
    return corotated(f)


# A software adapter takes long to compile these.
@pytest.mark.parametrize("device", ["reference", "cpu", "cuda", "hip"], indirect=True)
def test_stresses_at_rest_have_the_stiffness_of_linear_elasticity(device):
    x, weights = lw.eye(3)[None], normal(np.float32, 1, 3, 3)
    for stress in (corotated, after_yielding):
        launch = in_kernel(stress, (3, 3), [(3, 3)], lw.float32)
        slope = lw.grad(lambda x, launch=launch: lw.sum(launch(x)[0] * lw.asarray(weights)))(x)
        np.testing.assert_allclose(slope.numpy(), weights + weights.mT, atol=1e-5)


def test_the_gradient_of_an_energy_is_its_stress(reference):
    x = lw.asarray(smooth_points(3)[:3].astype(np.float32))
    found = [in_kernel(f, (3, 3), [(3, 3)], lw.float32)(x)[0] for f in (corotated, from_energy)]
    np.testing.assert_allclose(*map(np.asarray, found), atol=1e-5)


def test_other_matrices_are_refused(reference):
    with pytest.raises(ValueError, match="polar needs square matrices"):
        lw.polar(lw.zeros((2, 3)))
    with pytest.raises(TypeError, match="a rotation is real"):
        lw.polar(lw.zeros((2, 2), dtype=lw.complex64))
    with pytest.raises(lw.CompileError, match=r"polar is given .*\nFix: give a square Mat"):
        in_kernel(lw.polar, (2, 3), [(2,)])


@pytest.mark.parametrize(
    ("function", "sides", "degrees"),
    [
        (linalg.svd, [(2, 2), (2,), (2, 2)], [0, 1, 0]),
        (linalg.eigh, [(2,), (2, 2)], [1, 0]),
        (linalg.qr, [(2, 2), (2, 2)], [0, 1]),
        (linalg.cholesky, [(2, 2)], [0.5]),
        (lw.polar, [(2, 2), (2, 2)], [0, 1]),
    ],
)
def test_slopes_in_kernels_scale_with_tiny_and_huge_matrices(reference, function, sides, degrees):
    launch = in_kernel(function, (2, 2), sides, lw.float32)
    scales = np.array([1, 1e30, 1e-30])[:, None, None]
    x = lw.asarray((scales * [[3, 1], [0.5, 2]]).astype(np.float32))
    for k, degree in enumerate(degrees):
        weights = lw.asarray(normal(np.float32, *sides[k]))
        slopes = lw.grad(lambda x, k=k, w=weights: lw.sum(launch(x)[k] * w))(x).numpy()
        np.testing.assert_allclose(slopes * scales ** (1 - degree), [slopes[0]] * 3, atol=1e-5)
