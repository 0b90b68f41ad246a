"""Tiles give NumPy's results on every device, for any sizes and strides."""

import numpy as np
import pytest

import lanewise as lw

rng = np.random.default_rng(21)


def groups(*pairs):
    return lw.Groups(*(-(-size // side) for size, side in pairs))


def host(tensor):
    return (lw.astype(tensor, lw.float32) if tensor.dtype == lw.bfloat16 else tensor).numpy()


def sample(shape, dtype):
    """Small whole numbers, whose sums every type holds exactly."""
    return lw.astype(lw.asarray(rng.integers(-3, 4, shape).astype(np.int32)), dtype)


def matmul_kernel(dtype, rows, columns, depth, tf32=False):
    sums = {lw.float16: lw.float32, lw.bfloat16: lw.float32, lw.int8: lw.int32}.get(dtype, dtype)
    result = lw.int32 if dtype == lw.int8 else dtype

    @lw.kernel
    def matmul(a: lw.In[dtype, 2], b: lw.In[dtype, 2], c: lw.Out[result, 2]):
        i, j = lw.group_index(2)
        total = lw.Tile[sums](rows, columns)
        for k in range((a.shape[1] + depth - 1) // depth):
            left, right = a.tile((i, k), (rows, depth)), b.tile((k, j), (depth, columns))
            total = lw.mma(left, right, total, tf32=tf32)
        c.store((i, j), lw.astype(total, result))

    def run(a, b):
        c = lw.full((a.shape[0], b.shape[1]), 77, dtype=result)
        matmul.launch(groups((c.shape[0], rows), (c.shape[1], columns)), a, b, c)
        np.testing.assert_array_equal(host(c), host(a).astype(np.int64) @ host(b).astype(np.int64))

    return run


@pytest.mark.parametrize("dtype", [lw.float16, lw.bfloat16, lw.int8, lw.float32, lw.int32])
@pytest.mark.parametrize("tile", [(64, 32, 32), (16, 16, 32), (4, 2, 1)])
def test_products_of_any_size(device, dtype, tile):
    run = matmul_kernel(dtype, *tile)
    for m, n, k in [(64, 32, 96), (67, 48, 80), (19, 35, 37)]:
        run(sample((m, k), dtype), sample((k, n), dtype))


def test_the_largest_tiles_of_a_product(device):
    run = matmul_kernel(lw.float16, 128, 256, 64)
    run(sample((100, 72), lw.float16), sample((72, 200), lw.float16))


def test_float64_and_tf32_products(device, real):
    matmul_kernel(real, 32, 16, 8)(sample((33, 20), real), sample((20, 17), real))
    run = matmul_kernel(lw.float32, 32, 32, 16, tf32=True)
    run(sample((33, 20), lw.float32), sample((20, 36), lw.float32))


@pytest.mark.parametrize("dtype", [lw.float16, lw.float32])
def test_products_of_any_strides(device, dtype):
    run = matmul_kernel(dtype, 64, 32, 16)
    a, b = sample((80, 80), dtype), sample((80, 80), dtype)
    run(a.T, b[:, :40])
    run(a[:70, :51], b.T[:51, :33])
    run(a[::2, 1::2], lw.flip(b)[:40, 3:20])
    run(lw.broadcast_to(a[0, ...], (9, 80)), b[:, :1])


def attention_kernel(dtype, queries, keys, width, causal):
    @lw.kernel
    def attend(q: lw.In[dtype, 3], k: lw.In[dtype, 3], v: lw.In[dtype, 3], out: lw.Out[dtype, 3]):
        h, i = lw.group_index(2)
        mine = q[h].tile((i, 0), (queries, width))
        rows = i * queries + lw.arange(queries)
        peak = lw.Tile[lw.float32](queries, fill=-lw.inf)
        weight = lw.Tile[lw.float32](queries)
        total = lw.Tile[lw.float32](queries, width)
        for j in range((k.shape[1] + keys - 1) // keys):
            columns = j * keys + lw.arange(keys)
            seen = columns <= rows[:, None] if causal else columns < k.shape[1]
            scores = lw.where(seen, mine @ k[h].tile((j, 0), (keys, width)).T * 0.25, -lw.inf)
            higher = lw.maximum(peak, lw.max(scores, axis=1))
            p, fade, peak = lw.exp(scores - higher[:, None]), lw.exp(peak - higher), higher
            weight = weight * fade + lw.sum(p, axis=1)
            values = v[h].tile((j, 0), (keys, width))
            total = lw.mma(lw.astype(p, dtype), values, total * fade[:, None])
        out[h].store((i, 0), lw.astype(total / weight[:, None], dtype))

    return attend


@pytest.mark.parametrize(
    ("dtype", "queries", "keys", "causal"),
    [(lw.float16, 64, 32, True), (lw.float16, 16, 16, False), (lw.float32, 32, 16, True)],
)
def test_attention(device, dtype, queries, keys, causal):
    q, k, v = (
        lw.astype(lw.asarray(rng.normal(size=(2, 75, 24)).astype("f")), dtype) for _ in "qkv"
    )
    out = lw.empty_like(q)
    attention_kernel(dtype, queries, keys, 32, causal).launch(
        groups((2, 1), (75, queries)), q, k, v, out
    )
    q, k, v = (host(each).astype(np.float64) for each in (q, k, v))
    scores = q @ k.mT * 0.25 + (np.triu(np.full((75, 75), -np.inf), 1) if causal else 0)
    p = np.exp(scores - scores.max(-1, keepdims=True))
    tolerance = 3e-3 if dtype == lw.float16 else 2e-6
    np.testing.assert_allclose(host(out), p / p.sum(-1, keepdims=True) @ v, atol=tolerance)


def folded(x, axis):
    while x.shape[axis] > 1:
        low, high = np.split(x, 2, axis)
        x = low + high
    return x


@pytest.mark.parametrize("shape", [(1, 4096), (8, 256), (64, 64), (512, 4), (2, 2), (32, 1)])
def test_sums_have_the_same_bits_everywhere(device, shape):
    @lw.kernel
    def sums(x: lw.In[lw.float32, 2], down: lw.Out[lw.float32], across: lw.Out[lw.float32, 2]):
        tile = x.tile((0, 0), shape)
        down.store(0, lw.sum(tile, axis=0))
        across.store((0, 0), lw.sum(tile, axis=-1, keepdims=True))
        across[shape[0], 0] = lw.sum(tile)

    x = rng.normal(size=shape).astype(np.float32)
    for given in (lw.asarray(x), lw.asarray(x.T.copy()).T):
        down, across = lw.empty(shape[1]), lw.empty((shape[0] + 1, 1))
        sums.launch(lw.Groups(1), given, down, across)
        np.testing.assert_array_equal(down.numpy(), folded(x, 0)[0])
        np.testing.assert_array_equal(across.numpy()[:-1], folded(x, 1))
        assert across.numpy()[-1, 0] == folded(folded(x, 0), 1).item()


@pytest.mark.parametrize("axis", [0, 1, None])
@pytest.mark.parametrize("dtype", [lw.float16, lw.int8])
def test_reductions(device, axis, dtype):
    names = ["min", "max", "argmin", "argmax", "any", "all", "mean", "sum"]
    functions = tuple(getattr(lw, name) for name in names)

    @lw.kernel
    def reduce(x: lw.In[dtype, 2], out: lw.Out[lw.float32, 3]):
        tile = x.tile((0, 0), (16, 64))
        for k, function in enumerate(functions):
            out[k].store((0, 0), lw.float32(function(tile, axis=axis, keepdims=True)))

    x = rng.integers(-9, 9, (16, 64)).astype(dtype.name)
    x[3], x[:, 5] = 0, 1
    if dtype == lw.float16:
        x[7, 9] = np.nan
    expected = np.array([getattr(np, name)(x, axis=axis, keepdims=True) for name in names], "f")
    out = lw.empty(expected.shape)
    reduce.launch(1, lw.asarray(x), out)
    np.testing.assert_allclose(out.numpy(), expected, rtol=1e-3)


def test_elementwise_work_broadcasts_and_turns(device):
    @lw.kernel
    def work(x: lw.In[lw.int32, 2], row: lw.In[lw.int32], n: lw.int32, out: lw.Out[lw.int32, 2]):
        tile, line = x.tile((0, 0), (32, 32), fill=5), row.tile(0, 32)
        below = lw.arange(32)[:, None] > lw.arange(32)
        mixed = lw.where(~below & (tile != 2), tile.T * line - line[:, None], tile // n)
        out.store((0, 0), mixed + lw.prod(line % 2 + 1) + abs(tile) ** (line % 3))

    x, row = rng.integers(-9, 9, (30, 27), np.int32), rng.integers(-9, 9, 32, np.int32)
    out = lw.empty((31, 32), dtype=lw.int32)
    work.launch(1, lw.asarray(x), lw.asarray(row), 4, out)
    x = np.pad(x, ((0, 2), (0, 5)), constant_values=5)
    mixed = np.where(~np.tri(32, k=-1, dtype=bool) & (x != 2), x.T * row - row[:, None], x // 4)
    expected = mixed + np.prod(row % 2 + 1) + abs(x) ** (row % 3)
    np.testing.assert_array_equal(out.numpy(), expected[:31])


def test_tiles_pass_through_branches_loops_and_helpers(device):
    def halved(tile):
        return tile * 0.5

    @lw.kernel
    def wander(x: lw.In[lw.float32, 3], out: lw.Out[lw.float32, 3], steps: lw.Out[lw.int32]):
        g = lw.group_index()
        a, b, count = x[g].tile((0, 0), (16, 16)), lw.Tile[lw.float32](16, 16, fill=1), 0
        while lw.max(abs(a)) > 1:
            count += 1
            if count == 2:
                continue
            a, b = (halved(b), a.T) if count % 2 else (halved(a) - 1, halved(b.T))
            if count == 9:
                break
        out[g].store((0, 0), a + b)
        steps[g] = count

    x = (rng.integers(-9, 9, (3, 16, 16)) * np.array([0, 1, 64])[:, None, None]).astype("f")
    out, steps = lw.empty((3, 16, 16)), lw.empty(3, dtype=lw.int32)
    wander.launch(lw.Groups(3), lw.asarray(x), out, steps)
    for g, a in enumerate(x):
        b, count = np.ones((16, 16), "f"), 0
        while abs(a).max() > 1 and count < 9:
            count += 1
            if count != 2:
                a, b = (b * 0.5, a.T) if count % 2 else (a * 0.5 - 1, b.T * 0.5)
        np.testing.assert_array_equal(out.numpy()[g], a + b)
        assert steps.numpy()[g] == count


def test_a_group_acts_once_and_sees_its_own_writes(device):
    @lw.kernel
    def claim(x: lw.InOut[lw.int32, 3], tickets: lw.InOut[lw.int32], sums: lw.Out[lw.int32, 2]):
        g = lw.atomic_add(tickets[0], 1)
        x[g].store((0, 0), x[g].tile((0, 0), (32, 32)).T + g)
        x[g, 1, 2] += x[g, 31, 0]
        sums.atomic_add((0, 0), x[g].tile((0, 0), (32, 32)))

    start = rng.integers(0, 99, (5, 32, 32), np.int32)
    x, tickets = lw.asarray(start), lw.zeros(1, dtype=lw.int32)
    sums = lw.empty((30, 31), dtype=lw.int32)
    claim.launch(5, x, tickets, sums)
    expected = start.mT + np.arange(5)[:, None, None]
    expected[:, 1, 2] += expected[:, 31, 0]
    assert tickets.numpy()[0] == 5
    np.testing.assert_array_equal(x.numpy(), expected)
    np.testing.assert_array_equal(sums.numpy(), expected.sum(0)[:30, :31])


def test_loops_of_products_nest_and_run_either_way(device):
    @lw.kernel
    def bands(a: lw.In[lw.float16, 2], b: lw.In[lw.float16, 2], c: lw.Out[lw.float32, 2]):
        for i in range(lw.group_index(), 5, lw.group_count()):
            total = lw.Tile[lw.float32](64, 16, fill=1)
            for k in range(2 * i - 2, -1, -2):
                total = lw.mma(a.tile((i, k), (64, 16)), b.tile((k, 0), (16, 16)), total)
            c.store((i, 0), total)

    a, b = sample((320, 112), lw.float16), sample((112, 16), lw.float16)
    taken = np.arange(112) // 16
    kept = (taken % 2 == 0) & (taken <= 2 * (np.arange(320)[:, None] // 64) - 2)
    for size in (lw.Groups(2), lw.Indirect(lw.asarray([3], dtype=lw.int32))):
        c = lw.empty((320, 16))
        bands.launch(size, a, b, c)
        np.testing.assert_array_equal(c.numpy(), (host(a) * kept).astype("f") @ host(b) + 1)


def test_an_out_is_zero_where_no_tile_is_stored(device):
    @lw.kernel
    def ones(out: lw.Out[lw.float32, 2]):
        out.store(lw.group_index(2), lw.Tile[lw.float32](4, 8, fill=1))

    for counts in [(3, 3), (2, 3), (3, 2)]:
        out = lw.full((10, 20), 7.0)
        ones.launch(lw.Groups(*counts), out)
        expected = np.zeros((10, 20))
        expected[: 4 * counts[0], : 8 * counts[1]] = 1
        np.testing.assert_array_equal(out.numpy(), expected)


@pytest.mark.parametrize("position", [-1, 2, 2**26, 2**31 - 1])
def test_a_tile_wholly_outside_is_a_fault(device, position):
    @lw.kernel
    def square(x: lw.In[lw.float16, 2], at: lw.int32, out: lw.Out[lw.float32, 2]):
        tile = x.tile((0, at), (64, 64))
        out.store((0, 0), lw.mma(tile, tile) + 1)

    x, out = lw.ones((64, 72), dtype=lw.float16), lw.empty((64, 64))
    with pytest.raises(lw.KernelFault, match=rf"tile \(0, {position}\), of shape \(64, 64\), is"):
        square.launch(1, x, position, out)
        device.synchronize()
    assert (out.numpy() == 1).all()


def test_a_store_wholly_outside_is_dropped(device):
    def stamp(x: lw.InOut[lw.float32, 2]):
        i, j = lw.group_index(2)
        x.store((i, j), lw.Tile[lw.float32](8, 8, fill=1))

    memory = lw.zeros((24, 24))
    with pytest.raises(lw.KernelFault, match=r"tile \(0, 2\).* in group \(0, 2\)"):
        lw.kernel(stamp).launch(lw.Groups(1, 3), memory[:9, :9])
        device.synchronize()
    lw.kernel(stamp, bounds=lw.Bounds.quiet).launch(lw.Groups(3, 3), memory[:9, :9])
    np.testing.assert_array_equal(memory.numpy(), np.pad(np.ones((9, 9)), (0, 15)))


def test_random_numbers_are_those_of_lanes(device):
    @lw.kernel
    def by_tile(out: lw.Out[lw.float32, 2]):
        position = lw.arange(4)[:, None] * 16 + lw.arange(16)
        out.store((0, 0), lw.random.normal(3, position) + 9 * lw.random.uniform(5, position))

    @lw.kernel
    def by_lane(out: lw.Out[lw.float32]):
        out[lw.index()] = lw.random.normal(3, lw.index()) + 9 * lw.random.uniform(5, lw.index())

    out = lw.empty((4, 16))
    by_tile.launch(1, out)
    np.testing.assert_array_equal(out.numpy().ravel(), by_lane.run(64))
