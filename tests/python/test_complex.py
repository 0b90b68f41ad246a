"""Complex tensors, beside NumPy and mpmath."""

import itertools

import mpmath
import numpy as np
import pytest

import lanewise as lw

FUNCTIONS = [
    "sqrt",
    "exp",
    "expm1",
    "log",
    "log1p",
    "log2",
    "log10",
    "sin",
    "cos",
    "tan",
    "sinh",
    "cosh",
    "tanh",
    "asin",
    "acos",
    "atan",
    "asinh",
    "acosh",
    "atanh",
    "reciprocal",
]


def normal(*shape, dtype=np.complex64, seed=0):
    parts = np.random.default_rng([seed, *shape]).normal(size=(2, *shape))
    return (parts[0] + 1j * parts[1]).astype(dtype)


def assert_same(got, expected, tolerance=3e-5):
    got, expected = np.asarray(got), np.asarray(expected)
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(got, expected, rtol=tolerance, atol=tolerance)


EXPRESSIONS = [
    "a * b + 1 - a / b + 2j / a",
    "xp.real(a) * b - xp.conj(b.T[::-1].T) / xp.imag(a)",
    "a**2 + a**-1 + b**0.5 + a**3 + a**b + 2**b",
    "xp.sign(a) + xp.round(3 * a) + xp.square(-a) * xp.angle(b) * abs(a)",
    "(a == a[0]) | (xp.isnan(a) != xp.isfinite(b)) & xp.logical_and(a, xp.round(b))",
    "xp.where(xp.real(a) > 0, a, 1j)[xp.imag(b) > 0]",
    "xp.concat([xp.roll(a, 2, axis=1), xp.real(b), xp.tril(b)])",
    "xp.pad(a, 1, constant_values=2j)",
    "xp.sum(a * b, axis=0) + xp.mean(a) + xp.var(a, axis=0) + xp.std(b)",
    "xp.prod(a, axis=1) + xp.prod(b[:2])",
    "xp.cumulative_prod(a, axis=0, include_initial=True)[1:] + xp.cumulative_sum(b, axis=1)",
    "a @ b.T + xp.real(a) @ b.T + a @ xp.imag(b).T + a @ b[0] + xp.vecdot(a, b)",
    "xp.tile(a, (1, 9)).T @ b[:, 0] + b[:, 1] @ xp.tile(a.T, (9, 1)).T + xp.tile(a[0], 9)",
    "a[:1] @ xp.tile(b.T, (1, 3)) + a[:2].sum()",
    "xp.linalg.vector_norm(a, axis=0) + xp.linalg.vector_norm(b, ord=1)",
    "xp.linspace(1, 2j, 4, dtype=xp.complex64) + xp.full(4, 1j, dtype=xp.complex64)",
    "xp.convolve(a[0], b[1, :3]) + xp.correlate(xp.real(a[0]), b[1, :3], 'full')",
]


@pytest.mark.parametrize("text", EXPRESSIONS)
def test_expressions_match_numpy(device, text):
    a, b = normal(5, 6), normal(5, 6, seed=1)
    got = eval(text, {"xp": lw, "a": lw.asarray(a), "b": lw.asarray(b)})
    assert_same(got, eval(text, {"xp": np, "a": a, "b": b}), 2e-4)


def test_long_vectors_times_matrices(device):
    a, v, w = normal(2, 70, 90), normal(90), normal(70)
    x, y, z = map(lw.asarray, (a, v, w))
    for got, expected in (
        (x @ y, a @ v),
        (z @ x, w @ a),
        (x.mT @ z, a.mT @ w),
        (y @ x.mT, v @ a.mT),
    ):
        assert_same(got, expected, 2e-4)


def test_writes_reach_every_view(device):
    def change(xp, z, other):
        z[1] = other[2]
        z *= other
        z[::2, 1:] += z[::2, :-1]
        z[xp.asarray([0, 2])] = 1j
        xp.real(z)[3] = 7
        z.imag[4] -= 1
        return z

    z, other = normal(5, 6), normal(5, 6, seed=1)
    assert_same(change(lw, lw.asarray(z), lw.asarray(other)), change(np, z, other))
    totals = lw.zeros(2, dtype=lw.complex64)
    lw.scatter_add(totals, lw.asarray([1, 1, 0]), lw.asarray([1j, 2, 3 - 1j]))
    assert totals.tolist() == [3 - 1j, 2 + 1j]


def test_eight_axes(host_device):
    z = normal(2, 1, 2, 1, 2, 1, 2, 2)
    x = lw.asarray(z).T * 2
    x[0] = x[1] * 1j
    assert_same(x, np.stack([z.T[1] * 2j, z.T[1] * 2]))


def exactly(name, z):
    special = {"reciprocal": lambda w: 1 / w, "log2": lambda w: mpmath.log(w, 2)}
    with mpmath.workprec(2400 if name[0] == "a" or name == "log1p" else 120):
        return (special.get(name) or getattr(mpmath, name))(mpmath.mpc(complex(z)))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_are_accurate_over_the_whole_range(device, name):
    on_webgpu = device.name.startswith("webgpu")
    for dtype in [np.complex64] if on_webgpu else [np.complex64, np.complex128]:
        limits = np.finfo(dtype)
        sizes = [1e-5, 0.6, 1, 20] + ([] if on_webgpu else [limits.tiny * 8, limits.max / 1.5])
        sizes += [] if on_webgpu else [np.log(limits.max) + 0.2]
        points = np.array([complex(-x, y) for x, y in itertools.product(sizes, sizes)], dtype)
        points = np.concatenate([points, -points, normal(10, dtype=dtype)])
        if name[:3] in ("sin", "cos", "tan", "exp"):
            points = points[abs(points / 4) < 1e4]
        for z, got in zip(points, getattr(lw, name)(lw.asarray(points)).numpy(), strict=True):
            expected = exactly(name, z)
            if max(abs(expected.real), abs(expected.imag)) < float(limits.max):
                allowed = (400 if on_webgpu else 6) * float(limits.eps) * abs(expected)
                assert abs(complex(got) - expected) <= allowed + float(limits.tiny), z


@pytest.mark.parametrize(
    "name", [name for name in FUNCTIONS if name not in ("expm1", "reciprocal")]
)
def test_special_cases_and_both_sides_of_the_cuts(device, name):
    if device.name.startswith("webgpu"):
        pytest.skip("WebGPU need not keep infinities, NaN or the sign of zero")
    sizes = [0.0, -0.0, 0.5, -0.5, 2.0, -2.0, np.inf, -np.inf, np.nan]
    points = np.array([complex(x, y) for x in sizes for y in sizes], np.complex64)
    got = getattr(lw, name)(lw.asarray(points)).numpy()
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(points)
    has_sign = np.isfinite(points)  # C leaves some of the others open.
    for part in (np.real, np.imag):
        np.testing.assert_allclose(abs(part(got)), abs(part(expected)), rtol=1e-6, atol=1e-7)
        np.testing.assert_allclose(part(got)[has_sign], part(expected)[has_sign], atol=1e-6)


def test_nothing_overflows_on_the_way(host_device):
    z = lw.asarray([2e38 + 2e38j, 3e-44 + 1e-44j, 1.86e19 + 5e18j])
    assert (z / z).tolist() == pytest.approx([1, 1, 1], abs=1e-6)
    assert (z * z)[2].item() == pytest.approx((1.86e19 + 5e18j) ** 2, rel=1e-6)
    assert abs(z)[0].item() == pytest.approx(2e38 * 2**0.5, rel=1e-6)
    factors = lw.asarray([2.0**100 * 1j] * 9 + [2.0**-100] * 9)
    assert lw.prod(factors).item() == 1j == lw.cumulative_prod(factors)[-1].item()
    assert (lw.asarray([1j, 0]) ** lw.asarray([2, 0], dtype=lw.complex64)).tolist() == [-1, 1]


def test_they_fuse_like_real_ones(device):
    if device.name == "reference":
        pytest.skip("too slow at this size")
    a, b = normal(300, 301), normal(301)
    x, y = lw.asarray(a), lw.asarray(b)
    result = lw.exp(x * y * 0.1 + 1) * lw.conj(x) - abs(x)
    assert lw.explain(result).count("\n") == 0
    assert lw.explain(lw.sum(abs(x * y) ** 2, axis=1)).count("\n") == 0
    assert_same(result, np.exp(a * b * 0.1 + 1) * np.conj(a) - abs(a), 2e-4)


def test_types_promote_as_in_numpy(reference):
    names = ["bool", "int8", "int32", "uint64", "float16", "float32", "float64", "complex64"]
    for name, other in itertools.product(names, ["complex64", "complex128"]):
        assert (lw.ones(1, name) + lw.ones(1, other)).dtype == np.result_type(name, other)
        assert (lw.ones(1, name) * 1j).dtype == (np.ones(1, name) * 1j).dtype
    assert lw.asarray([1j]).dtype == lw.full(1, 1j).dtype == lw.complex64
    assert (lw.ones(1) * np.complex128(1j)).dtype == lw.complex128


@pytest.mark.parametrize(
    "text",
    [
        *("z < z", "lw.max(z)", "lw.sort(z)", "lw.floor(z)", "lw.clip(z, 0, 1)", "float(z[0])"),
        *("lw.astype(z, lw.float32)", "x.__iadd__(z)", "x.__setitem__(0, 1j)", "lw.median(z)"),
        *("lw.full(1, 1j, dtype=lw.float32)", "lw.asarray([1j], dtype=lw.float32)", "z // 2"),
        *("lw.sum(z, dtype=lw.float32)", "lw.histogram(z)", "lw.grad(lw.sum)(z)"),
    ],
)
def test_an_imaginary_part_is_never_dropped(reference, text):
    with pytest.raises(TypeError, match="Fix:"):
        eval(text, {"lw": lw, "z": lw.asarray([1j, 2]), "x": lw.zeros(2)})


def test_text_files_and_sharing(host_device, tmp_path):
    z = normal(2, 3)
    z[0, 0] = complex(np.inf, np.nan)
    assert [str(lw.asarray(each)) for each in (z, z[1, 1], lw.asarray([1e9j, -2.5]).numpy())] == [
        *map(str, (z, z[1, 1], np.array([1e9j, -2.5], z.dtype)))
    ]
    lw.save(tmp_path / "ours.npy", lw.asarray(z).T)
    np.testing.assert_array_equal(np.load(tmp_path / "ours.npy"), z.T)
    np.save(tmp_path / "theirs.npy", z.astype(">c16"))
    np.testing.assert_array_equal(lw.load(tmp_path / "theirs.npy").numpy(), z)
    lw.from_dlpack(z[:, ::2])[1] = 5j
    assert z[1, 0] == z[1, 2] == 5j
    np.testing.assert_array_equal(np.from_dlpack(lw.asarray(z)[::-1]), z[::-1])


def test_a_graph_reads_complex_tensors_at_each_launch(device):
    z = lw.asarray([1 + 0j]) * 1
    graph = lw.Graph.record(device, lambda: z.__imul__(1j))
    for _ in range(3):
        graph.launch()
    assert z.tolist() == [-1j]


@pytest.mark.parametrize("name", [*FUNCTIONS, "square", "sign", "abs", "angle", "conj"])
def test_each_function_has_its_gradient(reference, name):
    points = [0.3 + 0.4j, -1.5 + 0.2j, 1.5 if name == "acosh" else 0.5, 0.5j]
    lw.check_gradient(getattr(lw, name), lw.asarray(points, dtype=lw.complex128))


def test_gradients_of_programs(reference):
    def program(a, b):
        c = a**b / (b * a + 3)
        c[1:] *= b[:-1]
        return lw.prod(c) * lw.cumulative_prod(b), lw.stack([a, c]) @ lw.stack([b, c], axis=1)

    a, b = (lw.asarray(normal(4, dtype=np.complex128, seed=k)) for k in (0, 1))
    lw.check_gradient(program, a, b)
    lw.check_gradient(lw.grad(lambda z: lw.sum(abs(lw.sin(z) * z) ** 2)), a)


def test_gradients_have_the_convention_of_jax(reference):
    z = lw.asarray(3 + 4j)
    assert lw.grad(lambda w: abs(w) ** 2)(z).item() == pytest.approx(6 - 8j)
    assert lw.vjp(lw.square, z)[1](lw.asarray(1j))[0].item() == pytest.approx(2j * (3 + 4j))
    assert lw.jvp(lw.square, (z,), (lw.asarray(1j),))[1].item() == pytest.approx(2j * (3 + 4j))
    cube = lw.custom_vjp(lambda w: w**3)
    cube.defvjp(lambda w: (w**3, w), lambda w, seed: (3 * w * w * seed,))
    lw.check_gradient(cube, lw.astype(z, lw.complex128))
