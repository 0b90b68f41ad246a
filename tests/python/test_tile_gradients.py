"""Derivatives of kernels with tiles."""

import math

import numpy as np
import pytest

import lanewise as lw
from lanewise import In, InOut, Out


def random(*shapes):
    rng = np.random.default_rng(len(shapes))
    return [rng.uniform(-1, 1, shape) for shape in shapes]


def host(tensor):
    return lw.astype(tensor, lw.float32).numpy() if tensor.dtype != lw.float64 else tensor.numpy()


def near(got, expected, tolerance):
    """Within a fraction of the largest value."""
    scale = np.max(np.abs(expected))
    np.testing.assert_allclose(host(got), expected, 0, tolerance * scale, equal_nan=False)


def pulled(f, cotangent, dtype, *arrays):
    result, pullback = lw.vjp(f, *(lw.asarray(each, dtype=dtype) for each in arrays))
    return pullback(lw.asarray(cotangent, dtype=result.dtype))


def differences(formula, arrays, step):
    """The gradient of a function of NumPy's arrays."""
    slopes = [np.zeros_like(each) for each in arrays]
    for array, slope in zip(arrays, slopes, strict=True):
        for position in np.ndindex(array.shape):
            middle = array[position]
            for sign in (1, -1):
                array[position] = middle + sign * step
                slope[position] += sign * formula(*arrays) / (2 * step)
            array[position] = middle
    return slopes


def follows(f, formula, dtype, *arrays):
    """Compares both modes, and the second derivatives, with differences of `formula`."""
    tolerance = 1e-5 if dtype == lw.float64 else 1e-3
    arrays = [np.array(each) for each in arrays]
    rng = np.random.default_rng(0)
    directions = [rng.uniform(-1, 1, each.shape) for each in arrays]
    weights = rng.uniform(-1, 1, formula(*arrays).shape)
    x, v = (tuple(lw.asarray(a, dtype=dtype) for a in each) for each in (arrays, directions))
    w = lw.asarray(weights, dtype=dtype)
    everything = tuple(range(len(x)))

    def along(function, step):
        ahead, behind = (
            function(*(a + distance * d for a, d in zip(arrays, directions, strict=True)))
            for distance in (step, -step)
        )
        return (ahead - behind) / (2 * step)

    def plain_gradient(*given):
        slopes = differences(
            lambda *a: np.sum(weights * formula(*a) ** 2), list(map(np.array, given)), 1e-5
        )
        return np.concatenate([each.ravel() for each in slopes])

    def flat(tensors):
        return lw.concat([lw.reshape(each, (-1,)) for each in tensors])

    def loss(*given):
        return lw.sum(w * f(*given) ** 2)

    value, tangent = lw.jvp(f, x, v)
    near(value, formula(*arrays), tolerance)
    near(tangent, along(formula, 1e-6), tolerance)
    gradient = lw.grad(loss, everything)
    near(flat(gradient(*x)), plain_gradient(*arrays), tolerance)
    curvature = along(plain_gradient, 1e-4)
    near(flat(lw.jvp(gradient, x, v)[1]), curvature, 10 * tolerance)
    again = lw.grad(lambda *a: lw.sum(flat(gradient(*a)) * flat(v)), everything)
    near(flat(again(*x)), curvature, 10 * tolerance)


def tiles(size, side):
    return (size + side - 1) // side


def matmul_of(dtype, result=None, side=16):
    total_type = lw.float64 if dtype == lw.float64 else lw.float32
    result = result or dtype

    @lw.kernel
    def matmul(a: In[dtype, 2], b: In[dtype, 2], c: Out[result, 2]):
        i, j = lw.group_index(2)
        total = lw.Tile[total_type](side, 2 * side)
        for k in range(tiles(a.shape[1], side)):
            total = lw.mma(a.tile((i, k), (side, side)), b.tile((k, j), (side, 2 * side)), total)
        c.store((i, j), lw.astype(total, result))

    def f(a, b):
        c = lw.empty((a.shape[0], b.shape[1]), dtype=result)
        matmul.launch(lw.Groups(tiles(c.shape[0], side), tiles(c.shape[1], 2 * side)), a, b, c)
        return c

    return f


@pytest.mark.parametrize(
    ("name", "tolerance"),
    [("float64", 1e-13), ("float32", 1e-5), ("float16", 2e-3), ("bfloat16", 2e-2)],
)
def test_a_product_of_each_type(real, name, tolerance):
    dtype = getattr(lw, name)
    if dtype == lw.float64 and real != dtype:
        pytest.skip("the device has no float64")
    a, b, g, da, db = random((19, 21), (21, 35), (19, 35), (19, 21), (21, 35))
    f = matmul_of(dtype)
    slopes = pulled(f, g, dtype, a, b)
    assert [each.dtype for each in slopes] == [dtype, dtype]
    near(slopes[0], g @ b.T, tolerance)
    near(slopes[1], a.T @ g, tolerance)
    x, v = (tuple(lw.asarray(t, dtype=dtype) for t in each) for each in ((a, b), (da, db)))
    near(lw.jvp(f, x, v)[1], da @ b + a @ db, tolerance)


def test_a_product_of_views(real):
    f = matmul_of(real, side=4)
    arrays = random((6, 5), (6, 19))
    follows(lambda a, b: f(a.T, b[::-1, ::2]), lambda a, b: a.T @ b[::-1, ::2], real, *arrays)
    follows(lambda a: f(a, a.T), lambda a: a @ a.T, real, *random((3, 5)))


@pytest.mark.parametrize("size", [1e-12, 1e12])
def test_cotangents_beyond_the_range_of_float16(device, size):
    @lw.kernel
    def product(a: In[lw.float32, 2], b: In[lw.float32, 2], c: Out[lw.float32, 2]):
        left, right = a.tile((0, 0), (16, 16)), b.tile((0, 0), (16, 16))
        c.store((0, 0), lw.astype(left, lw.float16) @ lw.astype(right, lw.float16))

    def f(a, b):
        c = lw.empty((13, 11))
        product.launch(lw.Groups(1), a, b, c)
        return c

    a, b, g = random((13, 9), (9, 11), (13, 11))
    rows = size * 0.01 ** (np.arange(13) % 6)[:, None]
    da, db = pulled(f, g * rows, lw.float32, a, b)
    near(da / lw.asarray(rows, dtype=lw.float32), g @ b.T, 2e-3)
    near(db, a.T @ (g * rows), 2e-3)


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def test_softmax_in_place(real):
    @lw.kernel
    def normalise(x: InOut[real, 2]):
        i = lw.group_index()
        rows = x.tile((i, 0), (4, 8), fill=-math.inf)
        powers = lw.exp(rows - lw.max(rows, axis=1, keepdims=True))
        x.store((i, 0), powers / lw.sum(powers, axis=1, keepdims=True))

    def f(x):
        y = x * 1
        normalise.launch(lw.Groups(2), y)
        return y

    x, g = random((6, 7), (6, 7))
    p = softmax(x)
    near(pulled(f, g, real, x)[0], p * (g - (g * p).sum(1, keepdims=True)), 1e-5)
    follows(f, softmax, real, x)


def layer_norm(x, gain, shift):
    return (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True) * gain + shift


def test_layer_norm_with_weights_that_all_groups_share(real):
    """The rows beyond the array are 0 / 0."""

    @lw.kernel
    def normalise(x: In[real, 2], gain: In[real], shift: In[real], y: Out[real, 2]):
        i, n = lw.group_index(), x.shape[1]
        rows = x.tile((i, 0), (2, 8))
        centred = lw.where(lw.arange(8) < n, rows - lw.sum(rows, axis=1, keepdims=True) / n, 0)
        spread = lw.sqrt(lw.sum(centred * centred, axis=1, keepdims=True) / n)
        y.store((i, 0), centred / spread * gain.tile(0, (8,)) + shift.tile(0, (8,)))

    def f(x, gain, shift):
        y = lw.empty_like(x)
        normalise.launch(lw.Groups(3), x, gain, shift, y)
        return y

    follows(f, layer_norm, real, *random((5, 6), 6, 6))
    lw.check_gradient(f, *(lw.asarray(each, dtype=real) for each in random((5, 6), 6, 6)))


def attention_of(dtype, causal, side, width):
    wide = lw.float64 if dtype == lw.float64 else lw.float32

    @lw.kernel
    def attend(q: In[dtype, 3], k: In[dtype, 3], v: In[dtype, 3], o: Out[dtype, 3]):
        h, i = lw.group_index(2)
        n = k.shape[1]
        queries = q[h].tile((i, 0), (side, width))
        rows = (i * side + lw.arange(side))[:, None]
        top = lw.Tile[wide](side, 1, fill=-math.inf)
        total = lw.Tile[wide](side, 1)
        mixed = lw.Tile[wide](side, width)
        for j in range(i + 1 if causal else tiles(n, side)):
            columns = j * side + lw.arange(side)
            scores = lw.mma(queries, k[h].tile((j, 0), (side, width)).T) * 0.5
            scores = lw.where(columns < n, scores, -math.inf)
            if causal:
                scores = lw.where(columns <= rows, scores, -math.inf)
            higher = lw.maximum(top, lw.max(scores, axis=1, keepdims=True))
            powers, fading = lw.exp(scores - higher), lw.exp(top - higher)
            total = total * fading + lw.sum(powers, axis=1, keepdims=True)
            values = v[h].tile((j, 0), (side, width))
            mixed = lw.mma(lw.astype(powers, dtype), values, mixed * fading)
            top = higher
        o[h].store((i, 0), lw.astype(mixed / total, dtype))

    def f(q, k, v):
        o = lw.empty_like(q)
        attend.launch(lw.Groups(len(q), tiles(q.shape[1], side)), q, k, v, o)
        return o

    return f


def attention_weights(q, k, causal):
    scores = q @ k.mT * 0.5
    return softmax(np.where(np.tri(*scores.shape[1:]), scores, -np.inf) if causal else scores)


def attention_slopes(q, k, v, g, causal):
    p = attention_weights(q, k, causal)
    dp = g @ v.mT
    ds = p * (dp - (dp * p).sum(-1, keepdims=True)) * 0.5
    return ds @ k, ds.mT @ q, p.mT @ g


@pytest.mark.parametrize("causal", [False, True])
def test_attention(real, causal):
    f = attention_of(real, causal, 4, 4)
    follows(f, lambda q, k, v: attention_weights(q, k, causal) @ v, real, *random(*[(2, 9, 3)] * 3))


@pytest.mark.parametrize(("dtype", "tolerance"), [(lw.float16, 4e-3), (lw.bfloat16, 3e-2)])
def test_attention_in_sixteen_bits(device, dtype, tolerance):
    q, k, v, g = random(*[(1, 37, 16)] * 4)
    slopes = pulled(attention_of(dtype, True, 16, 16), g, dtype, q, k, v)
    for got, expected in zip(slopes, attention_slopes(q, k, v, g, True), strict=True):
        near(got, expected, tolerance)


def test_attention_over_more_blocks_than_checkpoints(real):
    q, k, v, g = random((1, 2, 2), (1, 141, 2), (1, 141, 2), (1, 2, 2))
    slopes = pulled(attention_of(real, False, 2, 2), g, real, q, k, v)
    for got, expected in zip(slopes, attention_slopes(q, k, v, g, False), strict=True):
        near(got, expected, 1e-4)


def on_one_tile(function, dtype, shape):
    """A function of tensors that stores what `function` makes of the first tile of each."""

    @lw.kernel
    def apply(x: In[dtype, 2], y: In[dtype, 2], z: Out[dtype, 2]):
        z.store((0, 0), function(x.tile((0, 0), (4, 4)), y.tile((0, 0), (4, 4))))

    def f(x, y):
        z = lw.empty(shape, dtype=dtype)
        apply.launch(lw.Groups(1), x, y, z)
        return z

    return f


def test_a_product_does_not_spread_the_nan_of_unused_rows_and_columns(real):
    def product(x, y):
        rows = x / lw.sqrt(lw.sum(x * x, axis=1, keepdims=True))
        columns = y / lw.sqrt(lw.sum(y * y, axis=0, keepdims=True))
        return rows @ columns

    def formula(x, y):
        return (x / np.linalg.norm(x, axis=1, keepdims=True)) @ (y / np.linalg.norm(y, axis=0))

    follows(on_one_tile(product, real, (3, 2)), formula, real, *random((3, 3), (3, 2)))


def test_infinite_slopes_beyond_the_edge_do_not_reach_shared_weights(real):
    def lengths(x, y):
        mapped = (x @ y) * lw.sum(y, axis=0)
        return lw.sum(lw.sqrt(lw.sum(mapped * mapped, axis=1, keepdims=True)), keepdims=True)

    def formula(x, y):
        return np.linalg.norm((x @ y) * y.sum(0), axis=1, keepdims=True).sum(keepdims=True)

    follows(on_one_tile(lengths, real, (1, 1)), formula, real, *random((3, 3), (3, 2)))


def test_a_masked_nan_gives_zero_and_a_used_one_gives_nan(real):
    f = on_one_tile(lambda x, y: lw.where(lw.arange(4) < 3, x @ y, 0), real, (4, 4))
    x, y, g = random(*[(4, 4)] * 3)
    y[1, 3] = np.nan
    dx, dy = pulled(f, g, real, x, y)
    near(dx, g[:, :3] @ y[:, :3].T, 1e-5)
    assert dy[:, 3].numpy().tolist() == [0] * 4
    y[1, 2] = np.nan
    assert np.isnan(pulled(f, g, real, x, y)[0].numpy()).tolist() == [[0, 1, 0, 0]] * 4


def test_equal_extremes_share_their_slope(real):
    f = on_one_tile(lambda x, y: lw.max(x, axis=1, keepdims=True) + lw.min(y, axis=0), real, (2, 2))
    dx, dy = pulled(f, np.ones((2, 2)), real, [[3, 1, 3], [1, 2, 1]], [[-1, -2], [-1, -1]])
    assert dx.numpy().tolist() == [[1, 0, 1], [0, 2, 0]]
    assert dy.numpy().tolist() == [[1, 2], [1, 0]]


@pytest.mark.parametrize("zeros", [[], [(0, 1), (1, 0), (1, 3)]])
def test_prod(real, zeros):
    f = on_one_tile(
        lambda x, y: lw.prod(x, axis=1, keepdims=True) + lw.prod(y, axis=0), real, (4, 4)
    )
    x, y = random((4, 4), (4, 4))
    for position in zeros:
        x[position] = y[position] = 0
    follows(f, lambda x, y: x.prod(1, keepdims=True) + y.prod(0), real, x, y)


def test_scalars_among_tiles(real):
    @lw.kernel
    def blend(gain: real, edge: real, x: In[real], scales: In[real], y: Out[real]):
        i = lw.group_index()
        part = x.tile(i, (4,), fill=edge)
        part = part * scales[i] if scales[i] > 0 else part + x[0]
        y[i] = lw.sum(lw.sin(part * gain))

    def f(gain, edge, x, scales):
        y = lw.empty(3, dtype=real)
        blend.launch(lw.Groups(3), gain, edge, x, scales, y)
        return y

    def formula(gain, edge, x, scales):
        parts, by = np.append(x, [edge] * 2).reshape(3, 4), scales[:, None]
        return np.sin(np.where(by > 0, parts * by, parts + x[0]) * gain).sum(1)

    follows(f, formula, real, 0.7, -0.3, *random(10), [0.5, -1, 2])


def test_tiles_that_are_wholly_outside_under_quiet_bounds(real):
    @lw.kernel(bounds="quiet")
    def shift(edge: real, x: In[real], y: Out[real]):
        i = lw.group_index()
        y.store(i, lw.sin(x.tile(i - 1, (4,), fill=edge)))

    def f(edge, x):
        y = lw.empty(14, dtype=real)
        shift.launch(lw.Groups(5), edge, x, y)
        return y

    follows(f, lambda edge, x: np.sin(np.r_[[edge] * 4, x, [edge] * 4]), real, 0.3, *random(6))


def test_a_state_that_starts_smaller_than_it_ends(real):
    def grow(x, y):
        state = lw.Tile[real](4, 4) + lw.sum(y, axis=0)
        for _ in range(3):
            state = lw.sin(state.T * x)
        return state

    def formula(x, y):
        state = np.broadcast_to(y.sum(0), (4, 4))
        for _ in range(3):
            state = np.sin(state.T * x)
        return state

    follows(on_one_tile(grow, real, (4, 4)), formula, real, *random((4, 4), (4, 4)))


def test_a_cotangent_that_is_smaller_than_its_value(real):
    f = on_one_tile(lambda x, y: lw.sum(x, axis=0, keepdims=True) @ y + lw.sin(x), real, (4, 4))
    follows(f, lambda x, y: x.sum(0) @ y + np.sin(x), real, *random((4, 4), (4, 4)))


def test_atomic_add(real):
    @lw.kernel
    def gram(x: In[real, 2], total: InOut[real, 2]):
        rows = x.tile((lw.group_index(), 0), (2, 4))
        total.atomic_add((0, 0), rows.T @ rows)

    def f(x, start):
        total = start * 2
        gram.launch(lw.Groups(4), x, total)
        return total

    follows(f, lambda x, start: x.T @ x + 2 * start, real, *random((7, 3), (3, 3)))


def test_tiles_of_unlike_shapes_from_one_array(real):
    @lw.kernel
    def mix(x: In[real], y: Out[real]):
        i = lw.group_index()
        y.store(i, x.tile(i, (2,)) * lw.sum(x.tile(i // 2, (4,))) * x[i])

    def f(x):
        y = lw.empty_like(x)
        mix.launch(lw.Groups(4), x, y)
        return y

    def formula(x):
        return x * x.reshape(2, 4).sum(1).repeat(4) * x[:4].repeat(2)

    follows(f, formula, real, *random(8))


def test_groups_that_store_the_same_tile(real):
    @lw.kernel
    def square(places: In[lw.int32], x: In[real], y: Out[real]):
        i = places[lw.group_index()]
        y.store(i, lw.sin(x.tile(i, (4,))))

    def f(x):
        y = lw.empty_like(x)
        square.launch(lw.Groups(5), lw.asarray([2, 0, 1, 2, 0], dtype=lw.int32), x, y)
        return y

    follows(f, np.sin, real, *random(10))


def test_one_tensor_as_two_arguments(real):
    @lw.kernel
    def wave(x: In[real], y: InOut[real]):
        i = lw.group_index()
        y.store(i, lw.sin(x.tile(i, (4,))))

    def f(x):
        y = x * 1
        wave.launch(lw.Groups(3), y, y)
        return y

    follows(f, np.sin, real, *random(10))


@pytest.mark.parametrize("rounds", [3, 40])
def test_a_loop_that_loads_what_it_has_stored(real, rounds):
    @lw.kernel
    def relax(rounds: lw.int32, x: InOut[real, 2]):
        i = lw.group_index()
        for _ in range(rounds):
            rows = x.tile((i, 0), (2, 4))
            x.store((i, 0), lw.sin(rows) + 0.01 * lw.sum(rows, axis=1, keepdims=True))

    def f(x):
        y = x * 1
        relax.launch(lw.Groups(2), rounds, y)
        return y

    def formula(x):
        for _ in range(rounds):
            x = np.sin(x) + 0.01 * x.sum(1, keepdims=True)
        return x

    follows(f, formula, real, *random((3, 3)))


def test_unlike_stores_that_groups_might_share_are_refused(reference):
    @lw.kernel
    def scatter(places: In[lw.int32], x: In[lw.float32], y: Out[lw.float32]):
        i = places[lw.group_index()]
        y.store(i, x.tile(i, (4,)))
        y[4 * i] = x[i]

    def f(x):
        y = lw.empty_like(x)
        scatter.launch(lw.Groups(2), lw.asarray([1, 0], dtype=lw.int32), x, y)
        return lw.sum(y)

    with pytest.raises(lw.NotDifferentiable, match=r"gradients.py:\d+\): .y. is stored to in"):
        lw.grad(f)(lw.ones(8))


def test_a_gradient_inside_a_kernel(reference):
    def slope_of(function):
        @lw.kernel
        def apply(x: In[lw.float32], y: Out[lw.float32]):
            tile = x.tile(0, (4,))
            y.store(0, tile * lw.grad(function)(lw.sum(tile), tile))

        y = lw.empty(4)
        apply.launch(lw.Groups(1), lw.ones(4), y)
        return y.numpy().tolist()

    assert slope_of(lambda total, _: total * total) == [8] * 4
    with pytest.raises(lw.CompileError, match=r"gradients.py:\d+\): .* reduces or multiplies"):
        slope_of(lambda total, tile: lw.sum(total * tile))
