"""Float atomics in a reproducible scope: the same sums, whatever the order of the lanes."""

import math
from fractions import Fraction

import numpy as np
import pytest
from gradient_support import sum_of_tree_products

import lanewise as lw

F32 = lw.float32


@pytest.fixture(autouse=True)
def _scope():
    with lw.reproducible():
        yield


def wide(count, dtype=np.float32, decades=3, seed=0):
    random = np.random.default_rng(seed)
    return (random.normal(size=count) * 10 ** random.uniform(-decades, decades, count)).astype(
        dtype
    )


def exact_sums(places, terms, size, first=None):
    sums = [Fraction(0 if first is None else float(first[k])) for k in range(size)]
    for place, term in zip(places, terms, strict=True):
        sums[place] += Fraction(float(term))
    return np.array([float(each) for each in sums]).astype(terms.dtype)


def scattered(places, terms, first):
    totals = lw.asarray(first, copy=True)
    lw.scatter_add(totals, lw.asarray(np.asarray(places, np.int32)), lw.asarray(terms))
    return totals.numpy()


def assert_same_bits(a, b):
    assert np.asarray(a).tobytes() == np.asarray(b).tobytes()


@pytest.mark.parametrize(("dtype", "decades"), [("f4", 3), ("f4", 30), ("f8", 3), ("f8", 290)])
def test_sums_are_rounded_once_in_any_order(device, dtype, decades):
    if dtype == "f8" and device.name.startswith("webgpu"):
        pytest.skip("WebGPU has no float64 atomics")
    terms, first = wide(3000, dtype, decades), wide(40, dtype, decades, seed=1)
    places = np.random.default_rng(2).integers(0, 40, 3000)
    totals = scattered(places, terms, first)
    assert_same_bits(totals, exact_sums(places, terms, 40, first))
    order = np.random.default_rng(3).permutation(3000)
    assert_same_bits(scattered(places[order], terms[order], first), totals)


def test_small_terms_count_beside_a_large_one(device):
    terms = np.array([1, *[2.0**-37] * (1 << 14)], np.float32)
    assert scattered([0] * len(terms), terms, np.zeros(1, "f4"))[0] == 1 + 2.0**-23
    assert scattered([0, 0, 0], np.array([2.0**50, 1, -(2.0**50)], "f4"), np.zeros(1, "f4")) == 1


def test_special_values_behave_as_usual(device):
    inf, nan, top = math.inf, math.nan, float(np.finfo("f4").max)
    cases = [  # The old value, the terms, and the result.
        (1, [inf, 2], inf),
        (1, [-inf, -inf, top], -inf),
        (1, [inf, -inf], nan),
        (1, [nan, 3], nan),
        (inf, [-inf], nan),
        (nan, [1], nan),
        (-inf, [top, top], -inf),
        (0, [top, top], inf),
        (-0.0, [-0.0], -0.0),
        (-0.0, [], -0.0),
        (-0.0, [0.0], 0.0),
        (0, [-3, 3], 0.0),
    ]
    if not device.name.startswith("webgpu"):  # It may flush subnormals, and need not fuse.
        cases += [(-top, [top, top], top), (2.0**-149, [2.0**-149, 2.0**-140], 514 * 2.0**-149)]
    places = [k for k, case in enumerate(cases) for _ in case[1]]
    terms = np.array([term for case in cases for term in case[1]], "f4")
    totals = scattered(places, terms, np.array([case[0] for case in cases], "f4"))
    expected = np.array([case[2] for case in cases], "f4")
    np.testing.assert_array_equal(totals, expected)
    np.testing.assert_array_equal(np.signbit(totals)[8:], np.signbit(expected)[8:])


@lw.struct
class Cell:
    mass: F32
    count: lw.int32
    flow: lw.Vec[F32, 2]


def test_fields_of_structs_and_other_writes(device):
    @lw.kernel
    def spread(x: lw.InOut[F32], cells: lw.InOut[Cell], total: lw.Out[F32], copy: lw.Out[F32]):
        i = lw.index()
        x[i] = 2 * x[i]  # What is added depends on this store, which must happen once.
        for k in range(i % 3):
            lw.atomic_add(cells[(i + k) % 5].mass, x[i])
            lw.atomic_add(cells[(i + k) % 5].count, 1)
        lw.atomic_add(cells[0].flow.y, x[i])
        lw.atomic_sub(total[0], x[i])
        copy[i] = x[i]

    terms = wide(500)
    whole = lw.asarray(np.repeat(terms, 2))
    cells = lw.Buffer(np.zeros(5, [("mass", "f4"), ("count", "i4"), ("flow", "f4", 2)]))
    total, copy = lw.ones(1), lw.empty(500)
    spread.launch(500, whole[::2], cells, total, copy)
    pairs = [((i + k) % 5, 2 * terms[i]) for i in range(500) for k in range(i % 3)]
    places, found = [place for place, _ in pairs], cells.numpy()
    assert_same_bits(found["mass"], exact_sums(places, np.array([x for _, x in pairs]), 5))
    assert found["count"].tolist() == np.bincount(places).tolist()
    everything = exact_sums([0] * 500, 2 * terms, 1)[0]
    assert found["flow"][0].tolist() == [0, everything]
    assert total.item() == -everything
    assert_same_bits(whole.numpy().reshape(-1, 2), np.stack([2 * terms, terms], 1))
    assert_same_bits(copy.numpy(), 2 * terms)


def test_a_position_that_the_kernel_has_stored(device):
    @lw.kernel
    def move(places: lw.InOut[lw.int32], x: lw.In[F32], y: lw.Out[F32]):
        places[lw.index()] += lw.index()
        lw.atomic_add(y[0], x[places[lw.index()]])

    terms, y = wide(2000), lw.empty(1)
    terms[0] = 0
    move.launch(2000, lw.zeros(2000, dtype=lw.int32), lw.asarray(terms), y)
    assert_same_bits(y.numpy(), exact_sums([0] * 2000, terms, 1))


def test_a_lane_sees_its_own_sums(device):
    @lw.kernel
    def restart(x: lw.In[F32], y: lw.InOut[F32], seen: lw.Out[F32]):
        i = lw.index()
        lw.atomic_add(y[i], 1e30)
        y[i] = 0
        lw.atomic_add(y[i], x[i])
        seen[i] = y[i]
        lw.atomic_add(y[len(y) - 1], y[i])

    terms, y, seen = wide(100), lw.zeros(101), lw.empty(100)
    restart.launch(100, lw.asarray(terms), y, seen)
    assert_same_bits(seen.numpy(), terms)
    assert_same_bits(y.numpy(), np.append(terms, exact_sums([0] * 100, terms, 1)))


def test_arguments_that_overlap(device):
    @lw.kernel
    def both(x: lw.InOut[F32], same: lw.In[F32], a: lw.InOut[F32], b: lw.InOut[F32]):
        i = lw.index()
        x[i] = x[i] * 1024
        lw.atomic_add(a[i % 2], same[i])
        lw.atomic_add(b[0], 1)

    x, y = lw.arange(100, dtype=F32), lw.zeros(2)
    both.launch(100, x, x, y, y[1:])
    assert y.numpy().tolist() == [1024 * 2450, 1024 * 2500 + 100]
    assert x[99] == 99 * 1024


def test_a_sum_is_not_put_off_past_an_overlapping_read(device):
    @lw.kernel
    def peek(y: lw.InOut[F32], same: lw.In[F32], seen: lw.Out[F32]):
        lw.atomic_add(y[lw.index()], 1)
        seen[lw.index()] = same[lw.index()]

    y, seen = lw.zeros(3), lw.empty(2)
    peek.launch(2, y[1:], y[1:], seen)
    assert (y.numpy().tolist(), seen.numpy().tolist()) == ([0, 1, 1], [1, 1])
    peek.launch(1, y[2:], y[::-1], seen)
    assert (y.numpy().tolist(), seen.numpy().tolist()) == ([0, 1, 2], [2, 0])


def test_the_gradient_of_a_tree_in_shared_memory(device):
    x = np.arange(-4.5, 3.5, 0.5).reshape(2, 8) % 3 + 1
    slopes = lw.grad(sum_of_tree_products(F32))(lw.asarray(x.ravel(), dtype=F32))
    np.testing.assert_array_equal(slopes.numpy(), (x.prod(1)[:, None] / x).ravel())


def test_lanes_take_turns_where_nothing_else_will_do(device):
    @lw.kernel(group=8)
    def tangled(x: lw.InOut[F32], y: lw.InOut[F32], seen: lw.Out[F32, 2]):
        i, total, last = lw.index(), lw.Shared[F32](1), 0.0
        for _ in range(i % 3):
            x[i] *= 2
            last = x[i]
            lw.atomic_add(total[0], last)
        lw.atomic_add(y[i // 8], last)
        lw.barrier()
        seen[i, 0], seen[i, 1] = total[0], y[i // 8]

    terms, seen = wide(16), lw.empty((16, 2))
    tangled.launch(16, lw.asarray(terms, copy=True), lw.zeros(2), seen)
    expected = np.zeros((2, 2), "f4")
    for i, term in enumerate(terms):
        for k in range(i % 3):
            expected[i // 8, 0] += term * 2 ** (k + 1)
        expected[i // 8, 1] += term * 2 ** (i % 3) * (i % 3 > 0)
    assert_same_bits(seen.numpy(), expected.repeat(8, axis=0))


def test_a_few_terms_in_a_large_array(device):
    first, places, terms = wide(3 << 15), [7, -1, 7, 7, 5], wide(15, seed=1).reshape(3, 5)
    totals = lw.eval(lw.asarray(first.reshape(3, -1), copy=True))
    lw.scatter_add(totals, (slice(None), lw.asarray(places, dtype=lw.int32)), lw.asarray(terms))
    flat = [row << 15 | place % (1 << 15) for row in range(3) for place in places]
    expected = first.astype("f8")
    np.add.at(expected, flat, terms.ravel())
    assert_same_bits(totals.numpy().ravel(), expected.astype("f4"))


def test_shared_memory(device):
    @lw.kernel(group=64)
    def bin_up(x: lw.In[F32], parts: lw.Out[F32, 2]):
        bins, lane = lw.Shared[F32](7), lw.local_index()
        for half in range(2):
            for k in range(lane % 3):
                lw.atomic_add(bins[(lane + k) % 7], x[lw.index()] * (half + 1))
            lw.barrier()
        if lane < 7:
            parts[lw.group_index(), lane] = bins[lane]

    terms, parts = wide(128, decades=1), lw.empty((2, 7))
    bin_up.launch(128, lw.asarray(terms), parts)
    pairs = [
        (i // 64 * 7 + (i % 64 + k) % 7, terms[i]) for i in range(128) for k in range(i % 64 % 3)
    ]
    places, once = [place for place, _ in pairs], np.array([x for _, x in pairs])
    expected = exact_sums(places, 2 * once, 14, exact_sums(places, once, 14))
    np.testing.assert_array_max_ulp(parts.numpy().ravel(), expected, 1)
    if not device.name.startswith("webgpu"):
        with lw.Device("reference").use():
            others = lw.empty((2, 7))
            bin_up.launch(128, lw.asarray(terms), others)
        assert_same_bits(parts.numpy(), others.numpy())


def test_tiles_are_added_and_multiplied_exactly(device):
    @lw.kernel
    def split(a: lw.In[lw.float16, 2], b: lw.In[lw.float16, 2], c: lw.Out[F32, 2]):
        k = lw.group_index()
        c.atomic_add((0, 0), a.tile((0, k), (16, 16)) @ b.tile((k, 0), (16, 16)))

    a, b = (wide(14 * 64, "f2", 1, seed).reshape(14, 64) for seed in (0, 1))
    c = lw.empty((14, 14))
    if device.name.startswith("webgpu"):
        with pytest.raises(lw.Unsupported, match="atomics of 64 bits"):
            split.launch(4, lw.asarray(a), lw.asarray(b.T), c)
        return
    split.launch(4, lw.asarray(a), lw.asarray(b.T), c)
    products = (a.astype("f4")[:, None] * b.astype("f4")).reshape(196, 4, 16)  # They are exact.
    parts = np.add.accumulate(products, axis=2)[..., -1]
    assert_same_bits(c.numpy().ravel(), exact_sums(np.arange(196).repeat(4), parts.ravel(), 196))


@lw.kernel
def add_at(places: lw.In[lw.int32], x: lw.In[F32], y: lw.InOut[F32]):
    lw.atomic_add(y[places[lw.index()]], x[lw.index()])


def test_a_fault_is_reported_once_and_the_other_terms_count(device):
    places, y = lw.asarray([0, 1, 9, 1], dtype=lw.int32), lw.zeros(2)
    with pytest.raises(lw.KernelFault, match=r'"y".*\(9\)|\(9\).*"y"'):
        add_at.launch(4, places, lw.asarray([1.0, 2.0, 4.0, 8.0], dtype=F32), y)
        device.synchronize()
    device.synchronize()
    assert y.numpy().tolist() == [1, 10]


def test_a_graph_has_one_scratch_array(device):
    places, x, y = lw.eval(lw.zeros(4, dtype=lw.int32), lw.ones(4), lw.zeros(1 << 12))
    before = device.memory_stats().in_use
    graph = lw.Graph.record(device, lambda: [add_at.launch(4, places, x, y) for _ in range(20)])
    assert device.memory_stats().in_use - before <= 5 * y.size * 4 or "reference" in device.name
    graph.launch()
    graph.launch()
    assert y[0] == 160


def test_weights_of_bins(device):
    terms, places = wide(2000), np.arange(2000, dtype=np.int32) % 9
    found = lw.bincount(lw.asarray(places), weights=lw.asarray(terms))
    assert_same_bits(found.numpy().astype("f4"), exact_sums(places, terms, 9))


def test_the_atomics_of_gradients(device):
    @lw.kernel
    def pick(places: lw.In[lw.int32], x: lw.In[F32], scale: F32, y: lw.Out[F32]):
        y[lw.index()] = scale * x[places[lw.index()]]

    places, weights = np.random.default_rng(0).integers(0, 6, 900).astype("i4"), wide(900)

    def loss(x, scale):
        y = lw.empty(900)
        pick.launch(900, lw.asarray(places), x, scale, y)
        return lw.sum((y + x[lw.asarray(places)]) * lw.asarray(weights))

    by_x, by_scale = lw.grad(loss, (0, 1))(lw.ones(6), lw.ones(()))
    once = exact_sums(places, weights, 6)
    np.testing.assert_array_max_ulp(by_x.numpy(), 2 * once, 1)
    assert_same_bits(by_scale.numpy(), exact_sums([0] * 900, weights, 1))
