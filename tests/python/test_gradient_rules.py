"""The derivative of every function of tensors, beside NumPy's finite differences and JAX."""

import math

import numpy as np
import pytest

import lanewise as lw

RANDOM = np.random.default_rng(20)
# `a` and `b` are within (-0.9, 0.9), and `p` is positive. No two elements are close.
A, B, P = RANDOM.permutation(np.linspace(0.1, 0.9, 36)).reshape(3, 3, 4)
A, B = A * RANDOM.choice([-1, 1], A.shape), B * RANDOM.choice([-0.99, 0.99], A.shape)
CONSTANTS = {"rows": np.array([2, 0, 2, -1], "int32"), "mask": A > 0}

UNARY = "abs negative positive square acos asin asinh atan atanh cos cosh sin sinh tan tanh exp"
UNARY += " expm1 log1p reciprocal sign floor ceil round trunc"
BINARY = "add subtract multiply divide floor_divide remainder maximum minimum atan2 copysign hypot"
ELEMENTWISE = [
    *(f"xp.{name}(a)" for name in UNARY.split()),
    *(f"xp.{name}(p)" for name in ["log", "log2", "log10", "sqrt"]),
    *(f"xp.{name}(a, b[0])" for name in [*BINARY.split(), "logaddexp"]),
    *(f"p ** {power}" for power in [0, 1, 2, 3, 4, -1, 0.5, 1.7, "a"]),
    *["xp.acosh(p + 1)", "2 ** a", "3 / a - 2 * b", "xp.where(a > b, a * b, 2 - b[:, :1])"],
    *["xp.clip(a, -0.45, p)", "xp.maximum(a, 0)", "xp.logaddexp(a, 0)", "xp.atan2(1, a)"],
]
VIEWS = [
    *["a[1]", "a[1, 2] * b", "a[::-1, 1::2]", "a[::2, ::3]", "a.T[1:3]", "a[None, :, None, 2]"],
    *["xp.reshape(a, -1)[1:9:3]", "xp.reshape(xp.reshape(a, -1)[3:9], (2, 3))", "a[1:] - a[:-1]"],
    *["xp.reshape(a.T, (2, 6))", "xp.broadcast_to(a[:, :1], (2, 3, 5))", "xp.flip(a) * a"],
    *["xp.concat([a, b * b, a[:1]])", "xp.stack([a, b], axis=1)", "xp.roll(a, 5)", "a[:0]"],
    *[
        "xp.tile(a, (2, 3))",
        "xp.repeat(a, 2, axis=1)",
        "xp.diff(a, n=2)",
        "xp.tril(a) + xp.triu(b)",
    ],
    *(f"xp.pad(a, (1, 5), {mode!r})" for mode in ["constant", "edge", "wrap", "reflect"]),
    *["xp.meshgrid(a[0], b[1])[1]", "xp.unstack(a)[1]", "xp.moveaxis(a, 0, 1)"],
]
INDEXING = [
    *["a[rows]", "a[:, rows] * b", "a[rows, rows]", "a[mask]", "xp.take(a, rows)"],
    *[
        "xp.take_along_axis(a, rows[None], axis=0)",
        "xp.take_along_axis(a[:1], rows[:, None], axis=1)",
    ],
    *["xp.sort(a)", "xp.sort(a, axis=0) * b", "xp.repeat(a[0], xp.abs(rows))"],
    "xp.bincount(xp.abs(rows), weights=a[0])",
]
REDUCTIONS = [
    *(
        f"xp.{name}(a{options})"
        for name in ["sum", "prod", "mean", "var", "std", "min", "max"]
        for options in ["", ", axis=0", ", axis=1, keepdims=True"]
    ),
    *(f"norm(a, axis=1, ord={order})" for order in [2, 1, 3, 0.5, -2, "xp.inf", "-xp.inf"]),
    *["xp.var(a, correction=1)", "xp.prod(a * mask, axis=0)", "xp.sum(a[:1], axis=0)"],
    *(
        f"xp.cumulative_{name}({x}, axis={axis}, include_initial={axis == 0})"
        for name in ["sum", "prod"]
        for x, axis in [("a", 0), ("a", 1), ("xp.reshape(a * mask + b * (b > 0), -1)[1:]", -1)]
    ),
]
PRODUCTS = ["a @ b.T", "a.T @ b", "a @ b[0]", "a[0] @ b[1]", "xp.vecdot(a, b[0])"]
PRODUCTS += ["xp.stack([a, b]) @ p.T", "a[None] @ xp.stack([b.T, p.T])"]
EXPRESSIONS = ELEMENTWISE + VIEWS + INDEXING + REDUCTIONS + PRODUCTS
# Each has its own spelling in NumPy. JAX cannot write in place.
OTHERS = {
    "lw.erf(a)": "np.vectorize(math.erf)(a)",
    "lw.softmax(a)": "np.exp(a) / np.exp(a).sum(1, keepdims=True)",
    "lw.cumulative_max(a, axis=1)": "np.maximum.accumulate(a, 1)",
    "lw.cumulative_min(a, axis=0)": "np.minimum.accumulate(a, 0)",
    "lw.scatter_add(a, rows, b[0]) or a": "np.add.at(a, rows, b[0]) or a",
    "lw.nextafter(a, b)": "a",
}
WRITES = ["a[1:] += a[:-1]", "a *= a", "a[0] = b[1] * a[2]", "a[...] = 2", "a[::2, 1] = 0"]
WRITES += ["a[rows] = xp.concat([b, p[:1]])", "a[rows, rows] = b[0, 0]", "a[mask] = b[mask] * 2"]
WRITES += ["a[mask] = 1", "a[rows] *= 3", "a /= p; a[1] **= 2", "a[:, :3] = a[:, :3].T"]
WRITES += ["c = xp.zeros_like(a); c[1] = a[0]; c[2] = c[1] * b[2]; c[1] = 5; a = c * c"]


def function_of(xp, text, convert=np.asarray):
    norm = lw.vector_norm if xp is lw else xp.linalg.vector_norm
    names = {"xp": xp, "lw": lw, "np": np, "math": math, "norm": norm}
    names |= {name: convert(value) for name, value in CONSTANTS.items()}

    def function(a, b, p):
        own = {"a": a * 1, "b": b, "p": p}
        exec(text if text in WRITES else f"a = {text}", names | {}, own)
        return own["a"]

    return function


def jacobians(function, step=1e-6):
    """By central differences, for each argument."""
    found = []
    for k, x in enumerate((A, B, P)):
        columns = []
        for change in np.eye(x.size).reshape(-1, *x.shape) * step:
            ends = [function(*[A, B, P][:k], x + c, *[A, B, P][k + 1 :]) for c in (change, -change)]
            columns.append(np.ravel(ends[0] - ends[1]) / (2 * step))
        found.append(np.array(columns))
    return found


def both_modes(text, dtype):
    """The directions, and what each mode gives for them."""
    function = function_of(lw, text, lw.asarray)
    arguments = [lw.asarray(x, dtype=dtype) for x in (A, B, P)]
    random = np.random.default_rng(1)
    tangents = [random.normal(size=A.shape) for _ in arguments]
    result, pullback = lw.vjp(function, *arguments)
    seed = random.normal(size=result.shape)
    forward = lw.jvp(function, arguments, tangents)[1].numpy()
    return tangents, seed, forward, [x.numpy() for x in pullback(seed)]


def compare_with_numpy(text, dtype):
    tangents, seed, forward, reverse = both_modes(text, dtype)
    wanted = jacobians(function_of(np, OTHERS.get(text, text)))
    tolerance = dict.fromkeys(["rtol", "atol"], 1e-6 if dtype == lw.float64 else 1e-4)
    pushed = sum(np.ravel(t) @ jacobian for t, jacobian in zip(tangents, wanted, strict=True))
    np.testing.assert_allclose(forward.ravel(), pushed, err_msg=text, **tolerance)
    for got, jacobian in zip(reverse, wanted, strict=True):
        np.testing.assert_allclose(got.ravel(), jacobian @ seed.ravel(), err_msg=text, **tolerance)


@pytest.mark.parametrize("text", [*EXPRESSIONS, *OTHERS, *WRITES])
def test_rules_match_finite_differences(reference, text):
    compare_with_numpy(text, lw.float64)


def test_rules_on_every_device(device):
    # A device compiles each, which takes a processor far longer than a GPU's many cores.
    dtype = lw.float32 if device.name.startswith("webgpu") else lw.float64
    for text in [*EXPRESSIONS, *OTHERS, *WRITES][:: 1 if device.info.is_gpu else 9]:
        compare_with_numpy(text, dtype)


@pytest.mark.parametrize("text", [*EXPRESSIONS, *OTHERS, *WRITES])
def test_rules_have_derivatives_themselves(reference, text):
    function = function_of(lw, text, lw.asarray)
    slopes = lw.grad(lambda *x: lw.sum(lw.sin(function(*x))), (0, 1, 2))
    lw.check_gradient(slopes, A, B, P)


@pytest.fixture
def jax():
    jax = pytest.importorskip("jax")
    with jax.enable_x64(), jax.default_device(jax.devices("cpu")[0]):
        yield jax


def test_rules_match_jax(reference, jax):
    for text in EXPRESSIONS:
        tangents, seed, forward, reverse = both_modes(text, lw.float64)
        function = function_of(jax.numpy, text.replace("xp.abs(rows)", "np.abs(rows)"))
        arguments = [jax.numpy.asarray(x) for x in (A, B, P)]
        wanted = [
            jax.jvp(function, arguments, tangents)[1],
            *jax.vjp(function, *arguments)[1](seed),
        ]
        for got, expected in zip([forward, *reverse], wanted, strict=True):
            np.testing.assert_allclose(got, expected, rtol=1e-11, atol=1e-13, err_msg=text)


INF, NAN = math.inf, math.nan
# An expression, some values of x, and the gradient of its sum.
CHOICES = [
    ("xp.maximum(x, 1)", [0, 1, 2], [0, 0.5, 1]),
    ("xp.clip(x, 0, 2)", [0, 1, 2, 3], [0.5, 1, 0.5, 0]),
    ("xp.max(x)", [3, 1, 3], [0.5, 0, 0.5]),
    ("xp.prod(x)", [2, 0, 3], [0, 6, 0]),
    ("xp.prod(x)", [0, 0, 3], [0, 0, 0]),
    ("xp.cumulative_prod(x)", [2, 0, 3], [1, 8, 0]),
    ("xp.sort(x) * xp.arange(3)", [1, 1, 0], [1, 2, 0]),
    ("x ** 0", [0, 2], [0, 0]),
    ("x ** 2.5", [0], [0]),
    ("0 ** x", [2], [0]),
    ("xp.sqrt(x)", [0, 4], [INF, 0.25]),
    ("xp.asin(x)", [1, -1], [INF, INF]),
    ("xp.logaddexp(x, 3)", [3, -INF, 1000], [0.5, 0, 1]),
]
EDGES = [
    ("xp.abs(x)", [0, -2], [0, -1]),
    ("xp.hypot(x, 0 * x)", [0, 1e30], [0, 1]),
    ("xp.vector_norm(x)", [0, 0], [0, 0]),
    ("xp.vector_norm(x)", [3e30, 4e30], [0.6, 0.8]),
    ("xp.vector_norm(x)", [3e-30, 4e-30], [0.6, 0.8]),
    ("xp.std(x)", [0.1, 0.1, 0.1], [0, 0, 0]),
    ("xp.prod(x)", [1e-30, 1e-30, 1e25], [1e-5, 1e-5, 0]),
    ("xp.tanh(x)", [20, -20, 100], [4 * math.exp(-40), 4 * math.exp(-40), 0]),
    ("xp.expm1(x)", [-40], [math.exp(-40)]),
    ("xp.atanh(x)", [1 - 2**-20], [2**20 / (2 - 2**-20)]),
    ("xp.asinh(x) + xp.acosh(x)", [1e30], [2e-30]),
    ("xp.atan2(x, 1e-30)", [1e-30], [5e29]),
    ("xp.logaddexp(x, 1e20)", [1e20], [0.5]),
    ("1 / x", [1e-15], [-1e30]),
    ("xp.where(x > 0, xp.sqrt(x), 0)", [-1, 0, 4], [0, 0, 0.25]),
    ("xp.where(x > 0, x * xp.log(x), x)", [-1, 0, 1], [1, 1, 1]),
    ("xp.where(x != 0, xp.sin(x) / x, 1)", [0], [0]),
    ("xp.where(xp.isnan(x), 0, x * x)", [NAN, 3], [0, 6]),
    ("xp.sqrt(xp.maximum(x, 0))", [-1, 4], [0, 0.25]),
    ("xp.log(x)[1:]", [0, 2], [0, 0.5]),
    ("xp.max(x)", [NAN, 1], [NAN, NAN]),
    ("xp.max(xp.reshape(x, (2, 2)), axis=1)[0]", [1, 2, NAN, 3], [0, 1, 0, 0]),
]


def slopes_in_both_modes(text, values):
    x = lw.asarray(values, dtype=lw.float32)

    def total(x):
        return lw.sum(eval(text, {"xp": lw, "x": x}))

    directions = np.eye(len(values))
    return lw.grad(total)(x).numpy(), [lw.jvp(total, (x,), (v,))[1].item() for v in directions]


@pytest.mark.parametrize(("text", "values", "wanted"), CHOICES + EDGES)
def test_edges_of_domains(reference, text, values, wanted):
    for got in slopes_in_both_modes(text, values):
        np.testing.assert_allclose(got, wanted, rtol=2e-6, atol=1e-37)


def test_choices_are_those_of_jax(jax):
    for text, values, wanted in CHOICES:
        total = jax.grad(lambda x, text=text: eval(text, {"xp": jax.numpy, "x": x}).sum())
        np.testing.assert_allclose(total(np.array(values, float)), wanted, err_msg=text)
