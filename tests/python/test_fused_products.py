"""Products that share a kernel with the work around them, beside NumPy."""

import math

import numpy as np
import pytest

import lanewise as lw

TOLERANCE = {"float16": 4e-3, "float32": 2e-5}


def normal(*shapes, dtype="float32"):
    numbers = np.random.default_rng(0)
    return [numbers.standard_normal(shape).astype(dtype) for shape in shapes]


def check(program, arrays, *kernels):
    """Compares the results, and the start of each line of the plan."""
    with np.errstate(all="ignore"):
        expected = program(np, *arrays)
    results = program(lw, *[lw.asarray(array) for array in arrays])
    if not isinstance(results, tuple):
        results, expected = (results,), (expected,)
    plan = lw.explain(*results)
    lw.eval(*results)
    for result, wanted in zip(results, expected, strict=True):
        assert result.numpy().dtype == wanted.dtype
        tolerance = TOLERANCE.get(wanted.dtype.name, 0)
        scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
        np.testing.assert_allclose(result.numpy(), wanted, rtol=0, atol=tolerance * scale)
    assert [line.split()[0] for line in plan.splitlines()] == list(kernels), plan
    return plan


def softmax(xp, x):
    powers = xp.exp(x - xp.max(x, axis=-1, keepdims=True))
    return powers / xp.sum(powers, axis=-1, keepdims=True)


def by_hand(xp, q, k, v):
    return softmax(xp, q @ k.mT / math.sqrt(q.shape[-1])) @ v


def dividing_last(xp, q, k, v):
    scores = (q * 0.25) @ k.mT
    powers = xp.exp(scores - xp.max(scores, axis=-1)[..., None])
    return powers @ v / xp.sum(powers, axis=-1)[..., None]


def by_the_library(xp, q, k, v):
    scores = xp.astype(q @ k.mT, xp.float32) * 0.25
    return xp.astype(lw.softmax(scores) if xp is lw else softmax(np, scores), v.dtype) @ v


def causal(xp, q, k, v):
    rows, keys = (xp.arange(x.shape[-2], dtype=xp.int32) for x in (q, k))
    return softmax(xp, xp.where(rows[:, None] >= keys, q @ k.mT * 0.25, -math.inf)) @ v


def with_leading_keys_masked(xp, q, k, v):
    hidden = xp.tril(xp.ones((q.shape[-2], k.shape[-2]), dtype=xp.bool), k=130)
    return softmax(xp, xp.where(hidden, -math.inf, q @ k.mT * 0.25)) @ v


def with_turned_scores(xp, q, k, v):
    return softmax(xp, (k @ q.mT).mT * 0.25) @ v


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize(
    "program",
    [by_hand, dividing_last, by_the_library, causal, with_leading_keys_masked, with_turned_scores],
)
def test_attention_is_one_kernel_and_one_pass(device, program, dtype):
    arrays = normal((2, 37, 24), (2, 150, 24), (2, 150, 9), dtype=dtype)
    assert "passes" not in check(program, arrays, "attention")


def test_heads_are_views(device):
    def program(xp, q, k, v, bias, lengths):
        q, k, v = (xp.permute_dims(x, (0, 2, 1, 3)) for x in (q, k, v))
        seen = xp.arange(40, dtype=xp.int32) < lengths[:, None, None, None]
        out = softmax(xp, xp.where(seen, q @ k.mT + bias, -math.inf)) @ v
        return xp.reshape(xp.permute_dims(out, (0, 2, 1, 3)), (2, 33, 48))

    arrays = normal((2, 33, 3, 16), (2, 40, 1, 16), (2, 40, 1, 16), (3, 33, 40))
    check(program, [*arrays, np.int32([40, 7])], "attention")


@pytest.mark.parametrize("divides_first", [True, False])
def test_scores_that_are_not_finite(device, divides_first):
    if device.name.startswith("webgpu"):
        pytest.skip("WebGPU need not have infinities")

    def biased(xp, q, k, v, bias):
        scores = q @ k.mT + bias
        if divides_first:
            return softmax(xp, scores) @ v
        powers = xp.exp(scores - xp.max(scores, axis=-1, keepdims=True))
        return powers @ v / xp.sum(powers, axis=-1, keepdims=True)

    q, k, v, bias = normal((20, 16), (300, 16), (300, 16), (20, 300))
    bias[0] = bias[1, :299] = bias[2, 1:] = -math.inf
    bias[3, 5] = bias[4, 299] = math.inf
    bias[5, 0] = bias[6, 200] = math.nan
    bias[7] = bias[8, :280] = np.finfo(np.float32).min
    bias[9, 290] = np.finfo(np.float32).max
    v[17, 3] = math.nan
    check(biased, [q, k, v, bias], "attention")


def test_stated_roundings_overflow(device):
    if device.name.startswith("webgpu"):
        pytest.skip("WebGPU need not have infinities")
    q, k, v = normal((32, 16), (64, 16), (64, 16), dtype="float16")
    q[3] = k[5] = 100
    check(by_hand, [q, k, v], "attention")
    assert np.isnan(by_hand(lw, *map(lw.asarray, (q, k, v))).numpy()[3]).all()

    flat = [0 * q, k, np.full_like(v, 2000)]
    check(dividing_last, flat, "attention")
    check(by_hand, flat, "attention")
    check(by_hand, [*normal((32, 16), (64, 16)), np.full((64, 16), 2e38, "float32")], "attention")


def test_other_weights_take_several_passes(device):
    def dropped(xp, q, k, v, kept):
        return xp.where(kept, softmax(xp, q @ k.mT) * 2, 0) @ v

    arrays = normal((40, 16), (70, 16), (70, 16), (40, 70))
    assert "3 passes" in check(dropped, [*arrays[:3], arrays[3] > 0], "attention")


def test_vast_weights_without_a_reduction_are_not_stored(device):
    if device.name == "reference" or device.name.startswith("webgpu"):
        pytest.skip("an interpreted or emulated device would take minutes")

    def sigmoid(xp, q, k, v):
        return 1 / (1 + xp.exp(-(q @ k.mT))) @ v

    q, k, v = normal((8200, 8), (8200, 8), (8200, 8))
    result = sigmoid(lw, *map(lw.asarray, (q, k, v)))
    assert [line.split()[0] for line in lw.explain(result).splitlines()] == ["attention"]
    expected = sigmoid(np, q[::41].astype("float64"), k, v)
    np.testing.assert_allclose(result.numpy()[::41], expected, rtol=0, atol=2e-3)


@pytest.mark.parametrize(("dtype", "divisor"), [("float16", 2**-20), ("bfloat16", 2**-130)])
def test_scores_over_a_tiny_divisor(device, dtype, divisor):
    if device.name.startswith("webgpu"):
        pytest.skip("WebGPU may flush subnormal numbers")
    q, k, v = (np.round(x) for x in normal((32, 16), (64, 16), (64, 16)))
    root = math.sqrt(divisor)
    a, b, c = (lw.astype(lw.asarray(x), dtype) for x in (q * root, k * root, v))
    result = softmax(lw, a @ b.mT / divisor) @ c
    expected = softmax(np, q @ k.mT) @ v
    np.testing.assert_allclose(lw.astype(result, lw.float32).numpy(), expected, rtol=0, atol=0.04)


def test_names_neither_store_the_scores_nor_lose_them(device):
    arrays = normal((128, 128), (128, 128), (128, 128))
    q, k, v = map(lw.asarray, arrays)
    scores = (q + 1) @ k.T / 32
    weights = lw.softmax(scores)
    out = weights @ v
    assert lw.explain(out).count("attention") == 1
    assert "attention" not in lw.explain(out, weights)
    del q
    lw.eval(out, k * 2)
    k[...] = 0
    expected = (arrays[0] + 1) @ arrays[1].T / 32
    np.testing.assert_allclose(scores.numpy(), expected, atol=1e-5)
    np.testing.assert_allclose(out.numpy(), softmax(np, expected) @ arrays[2], atol=1e-5)


def test_scores_may_be_larger_than_any_array(device):
    x = lw.empty((1 << 20, 16))
    plan = lw.explain(causal(lw, x, x, x))
    assert plan.startswith("attention")
    assert plan.endswith(f"1 result: reads {3 * x.size * 4} bytes, writes {x.size * 4}")


def test_a_graph_replays_attention_on_new_values(device):
    arrays = normal((40, 16), (50, 16), (50, 16))
    q, k, v = (lw.eval(lw.asarray(array) * 0) for array in arrays)
    out = lw.empty((40, 16))

    def step():
        out[...] = by_hand(lw, q, k, v)

    graph = lw.Graph.record(device, step)
    q[...], k[...], v[...] = map(lw.asarray, arrays)
    graph.launch()
    np.testing.assert_allclose(out.numpy(), by_hand(np, *arrays), atol=1e-5)


def test_attention_has_gradients(device):
    arrays = normal((40, 16), (50, 16), (50, 16))
    q, k, v = map(lw.asarray, arrays)
    value, slope = lw.value_and_grad(lambda q: lw.sum(by_hand(lw, q, k, v) ** 2))(q)
    weights = softmax(np, arrays[0] @ arrays[1].T / 4)
    out = weights @ arrays[2]
    assert float(value) == pytest.approx(np.sum(out**2), rel=1e-5)
    pulled = 2 * out @ arrays[2].T
    pulled = weights * (pulled - np.sum(pulled * weights, axis=1, keepdims=True))
    np.testing.assert_allclose(slope.numpy(), pulled @ arrays[1] / 4, atol=1e-4)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int32", "int8"])
def test_work_after_a_product(device, dtype):
    def program(xp, x, weights, bias, residual):
        before = x @ weights + bias
        return xp.maximum(before, 0) + residual[:, ::-1], before

    arrays = normal((2, 250, 17), (17, 251), (2, 1, 251), (2, 250, 251))
    plan = check(program, [(3 * array).astype(dtype) for array in arrays], "matmul")
    assert "2 results" in plan


def test_work_before_a_product_is_not_padded(device):
    def program(xp, x, weights):
        return (1 / x) @ weights

    x, weights = normal((8000, 19), (19, 16))
    check(program, [np.abs(x) + 1, weights], "matmul")


def test_a_held_value_does_not_need_the_product_again(device):
    arrays = normal((400, 16), (16, 400))
    before = lw.asarray(arrays[0]) @ lw.asarray(arrays[1]) + 1
    lw.eval(lw.maximum(before, 0))
    assert "matmul" not in lw.explain(before)
    np.testing.assert_allclose(before.numpy(), arrays[0] @ arrays[1] + 1, atol=1e-5)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_portable_product_has_the_same_bits_fused_and_on_any_device(device, dtype):
    if device.name.startswith("webgpu"):
        pytest.skip("WebGPU need not fuse a multiply-add")
    a, b = normal((350, 19), (19, 330), dtype=dtype)
    tiny = np.finfo(dtype).tiny
    a[0], b[:, 0] = -tiny, tiny
    x, y = lw.asarray(a), lw.asarray(b)
    fused = -lw.matmul(x, y, portable=True)
    assert "in tiles" in lw.explain(fused)
    plain = lw.matmul(x, y, portable=True).numpy()
    assert (-fused.numpy()).tobytes() == plain.tobytes()
    assert np.signbit(plain[0, 0])
    corner = [lw.asarray(part, device="reference") for part in (a[:16], b[:, :16])]
    assert lw.matmul(*corner, portable=True).numpy().tobytes() == plain[:16, :16].tobytes()
