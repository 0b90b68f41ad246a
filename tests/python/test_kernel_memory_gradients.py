"""Derivatives of launches: overwritten and shared memory, and lanes that work together."""

import os

import numpy as np
import pytest
from gradient_support import close, jacobian, uniform

import lanewise as lw
from lanewise import In, InOut, Out


def test_overwritten_elements_and_the_zeros_of_out(real):
    @lw.kernel
    def churn(x: InOut[real], y: Out[real]):
        i = lw.index()
        x[i] = x[i] * x[i]
        y[2 * i] = lw.sqrt(x[i] - x[i])
        y[2 * i] = x[i] * x[i]
        if i == 1:
            x[i] = 7

    def f(x):
        y = lw.concat([x, x[:1]]) * 5
        churn.launch(2, x, y)
        return lw.concat([x, y])

    slopes = np.zeros((7, 3))
    slopes[0, 0], slopes[2, 2], slopes[3, 0], slopes[5, 1] = 4, 1, 32, 108
    close(jacobian(lambda x: f(x * 1), [2, 3, 4], real), slopes, real)


def test_many_lanes_store_one_element(real):
    @lw.kernel
    def announce(x: In[real], y: Out[real]):
        y[lw.index() // 50] = x[0] * x[1]

    def f(x):
        y = lw.empty_like(x)
        announce.launch(100, x, y)
        return y

    close(jacobian(f, [2, 3], real), [[3, 2], [3, 2]], real)


def test_aliased_and_broadcast_arguments(real):
    @lw.kernel
    def multiply(a: In[real], b: In[real], c: InOut[real]):
        i = lw.index()
        c[i] = a[i] * b[i] + c[i]
        c[i] *= a[i]

    def f(x, s):
        x, y = x * 1, lw.zeros_like(x)
        multiply.launch(6, x, x, y)
        multiply.launch(6, x, lw.broadcast_to(s, (6,)), x)
        multiply.launch(3, x[::2], x[::-2], x[::2])
        multiply.launch(2, x[1:], x[:-1], y[2:])
        return x, y

    lw.check_gradient(f, uniform(real, 6), uniform(real))


def test_a_loop_that_reads_what_it_wrote(real):
    @lw.kernel
    def march(counts: In[int], rate: In[real], u: InOut[real, 2]):
        i = lw.index()
        for t in range(counts[i]):
            u[(t + 1) % len(u), i] = lw.sin(u[t % len(u), i]) + rate[i]

    @lw.kernel
    def scan(u: InOut[real, 2]):
        i = lw.index()
        for t in range(1, len(u)):
            u[t, i] *= u[t - 1, i]

    def f(rate, u):
        u = u * 1
        march.launch(3, lw.asarray([0, 2, 11], dtype=lw.int32), rate, u)
        scan.launch(3, u)
        return u

    lw.check_gradient(f, uniform(real, 3), uniform(real, 4, 3))


def test_a_long_history_is_taken_in_parts():
    lanes, steps = 3000, 12_000

    @lw.kernel
    def decay(n: int, x: InOut[lw.float64]):
        i = lw.index()
        for _ in range(n):
            x[i] = x[i] / (1 + x[i])
        x[i] *= lw.lane_count() - i

    def f(x):
        decay.launch(lanes, steps, x)
        return lw.sum(x)

    x = np.linspace(1e-5, 1e-4, lanes)
    with lw.Device("cpu").use():
        slopes = lw.grad(f)(lw.asarray(x))
    close(slopes, (lanes - np.arange(lanes)) / (1 + steps * x) ** 2, lw.float64)


def test_a_tiled_product(real):
    @lw.kernel(group=(4, 4))
    def product(a: In[real, 2], b: In[real, 2], c: Out[real, 2]):
        (i, j), (row, column) = lw.index(2), lw.local_index(2)
        left, right = lw.Shared[real](4, 4), lw.Shared[real](4, 4)
        total = 0.0
        for start in range(0, a.shape[1], 4):
            left[row, column], right[row, column] = a[i, start + column], b[start + row, j]
            lw.barrier()
            for k in range(4):
                total += left[row, k] * right[k, column]
            lw.barrier()
        c[i, j] = total

    def f(a, b):
        c = lw.empty((8, 4), dtype=real)
        product.launch((8, 4), a, b, c)
        return c

    a, b, g = (uniform(real, *shape) + 2 for shape in [(8, 12), (12, 4), (8, 4)])
    da, db = lw.vjp(f, a, b)[1](g)
    close(da, g.numpy() @ b.numpy().T, real)
    close(db, a.numpy().T @ g.numpy(), real)


def test_a_tree_in_shared_memory(real):
    @lw.kernel(group=8)
    def product(x: In[real], out: Out[real]):
        me, tile = lw.local_index(), lw.Shared[real](8)
        tile[me] = x[lw.index()]
        half = 4
        while half > 0:
            lw.barrier()
            if me < half:
                tile[me] *= tile[me + half]
            half //= 2
        if me == 0:
            out[lw.group_index()] = tile[0]

    def f(x):
        out = lw.empty(2, dtype=real)
        product.launch(16, x, out)
        return lw.sum(out)

    x = np.linspace(0.5, 2, 16).reshape(2, 8)
    close(lw.grad(f)(lw.asarray(x.ravel(), dtype=real)), (x.prod(1)[:, None] / x).ravel(), real)


LOWER = np.tril(np.ones((4, 4)))
TOGETHER = {
    "sum": np.ones((4, 4)),
    "prod": np.tile([0, 0, 18, 0], (4, 1)),
    "max": np.tile([0, 0.5, 0, 0.5], (4, 1)),
    "min": np.tile([0, 0, 1, 0], (4, 1)),
    "inclusive_sum": LOWER,
    "exclusive_sum": LOWER - np.eye(4),
    "inclusive_prod": [[1, 0, 0, 0], [3, 2, 0, 0], [0, 0, 6, 0], [0, 0, 18, 0]],
    "inclusive_min": np.eye(4)[[0, 0, 2, 2]],
}


@pytest.mark.parametrize("family", ["group", "subgroup"])
def test_operations_across_lanes(real, family):
    functions = [getattr(lw, f"{family}_{name}") for name in TOGETHER]

    @lw.kernel(group=4)
    def combine(x: In[real], out: Out[real, 2]):
        i = lw.index()
        for k, function in enumerate(functions):
            out[k, i] = function(x[i])
        out[len(functions), i] = lw.subgroup_shuffle(x[i], i // 2 + 1)

    def f(x):
        out = lw.empty((len(functions) + 1, 4), dtype=real)
        combine.launch(4, x, out)
        return lw.reshape(out, (-1,))

    expected = np.vstack([*TOGETHER.values(), np.eye(4)[[1, 1, 2, 2]]])
    close(jacobian(f, [2, 3, 0, 3], real), expected, real)


def test_accesses_out_of_range_in_a_quiet_kernel(real):
    @lw.kernel(bounds="quiet")
    def shift(x: In[real], y: Out[real]):
        i = lw.index()
        y[i - 1] = lw.sqrt(x[i]) + x[i + 1]

    def f(x):
        y = lw.empty(2, dtype=real)
        shift.launch(3, x, y)
        return y

    x = lw.asarray([0, 1, 4], dtype=real)
    close(lw.grad(lambda p: lw.sum(f(p)))(x), [0, 0.5, 1.25], real)


def test_lanes_that_the_device_counts(real):
    @lw.kernel
    def cube(n: int, x: InOut[real]):
        i = lw.index()
        first = x[i]
        for _ in range(n):
            x[i] *= first

    @lw.kernel
    def square(x: InOut[real]):
        x[lw.index()] **= 2

    def f(x):
        x, count = x * 1, lw.asarray([2], dtype=lw.int32)
        cube.launch(lw.Indirect(count), 2, x)
        count -= 1
        square.launch(lw.Indirect(count), x)
        count[0] = 0
        square.launch(0, x)
        return x

    close(jacobian(f, [1, 2, 3], real), np.diag([6, 12, 1]), real)


NEIGHBOURS = {
    "clamped": "x[min(max(i + a, 0), 5), min(max(j + b, 0), 6)]",
    "periodic": "x[(i + a) % 6, (j + b + 7) % 7]",
    "mirrored": "x.at((i + a, j + b), lw.Boundary.mirror(-1))",
    "guarded": "x[i + a, j + b] if 0 <= i + a < 6 and 0 <= j + b < 7 else 0",
    "transposed": "x[min(j + b + 1, 5), i + a + 1]",
}


@pytest.mark.parametrize("read", NEIGHBOURS)
def test_fixed_offsets(device, real, read):
    if read != "clamped" and device != "reference":
        pytest.skip("the other devices compile slowly, and run the same IR")
    kernel = lw.kernel(f"""
def blur(x: lw.In[lw.{real}, 2], w: lw.In[lw.{real}, 2], y: lw.Out[lw.{real}, 2]):
    i, j = lw.index(2)
    total = 0.0
    for a in range(-1, 2):
        for b in range(-1, 2):
            total += w[a + 1, b + 1] * lw.sin({NEIGHBOURS[read]})
    y[i, j] = total
""")

    def f(x, w):
        y = lw.empty((5, 7), dtype=real)
        kernel.launch((5, 7), x, w, y)
        return y

    lw.check_gradient(f, uniform(real, 6, 7), uniform(real, 3, 3))


def test_a_product_by_hand_with_a_long_sum_for_few_elements(real):
    @lw.kernel
    def multiply(a: In[real, 2], b: In[real, 2], c: InOut[real, 2]):
        i, j = lw.index(2)
        total = 2 * c[i, j]
        for k in range(a.shape[1]):
            total += a[i, k] * b[k, j]
        c[i, j] = total

    def f(a, b, c):
        c = c * 1
        multiply.launch(c.shape, a, b, c)
        return c

    whole = np.random.default_rng(3).integers
    a, b, c, g = (whole(-4, 5, shape) for shape in [(701, 5), (5, 3), (701, 3), (701, 3)])
    pullback = lw.vjp(f, *(lw.asarray(x, dtype=real) for x in (a, b, c)))[1]
    expected = g @ b.T, a.T @ g, 2 * g
    for got, wanted in zip(pullback(lw.asarray(g, dtype=real)), expected, strict=True):
        close(got, wanted, real)


def test_pairs_get_their_slopes_from_both_sides(real):
    @lw.kernel
    def potential(points: In[lw.Vec[real, 2]], out: Out[real]):
        i = lw.index()
        total = 0.0
        for j in range(len(points)):
            if i != j:
                total += lw.length(points[i] - points[j])
        out[i] = total

    def f(points):
        out = lw.empty(len(points), dtype=real)
        potential.launch(len(points), points, out)
        return out

    points, weights = uniform(real, 41, 2), np.arange(41.0)
    apart = points.numpy().astype(float)[:, None] - points.numpy()
    away = apart / (np.linalg.norm(apart, axis=2) + np.eye(41))[..., None]
    expected = ((weights[:, None] + weights)[..., None] * away).sum(1)
    close(lw.vjp(f, points)[1](lw.asarray(weights, dtype=real))[0], expected, real)


def random_product(seed):
    """The source of a kernel that sums over loops what several of its lanes read."""
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    def read(array):
        u, v = pick("i", "j", "h"), pick("k", "q")
        forms = [f"{u}, {v}", f"{v}, {u}", f"{u} + 1, 4 - {v}", f"({u} * {v}) % 5, n"]
        return f"{array}[{pick(*forms, f'{u}, j', f'{u} + {v}, 0', f'{v} // 2, {u}')}]"

    def counts():
        return pick("n", "1, n + 1", "n, 0, -1", "0, 4, 2", "len(a) - 6", "j", "n - 9", "2")

    term = pick("{} * {}", "lw.sin({}) * {}", "{} * {} * a[i, j]").format(read("a"), read("b"))
    start, end = pick(
        ("0.0", "y[h, i, j] = total"),
        ("y[h, i, j]", "y[h, i, j] = total"),
        ("b[i, j]", "y[h, i, j] += total"),
        ("0.0", "lw.atomic_add(y[0, i, j], total)"),
    )
    return f"""
def product(a: lw.In[lw.float64, 2], b: lw.In[lw.float64, 2], n: int, y: lw.InOut[lw.float64, 3]):
    h, i, j = lw.index(3)
    total = {start}
    if {pick("True", "i != j", "a[h, j] > -0.5")}:
        for k in range({counts()}):
            for q in range({counts()}):
                if {pick("True", "q != k", "b[k, i] < 0.5", "q <= i")}:
                    total = {pick(*["total"] * 6, "total * 0.5", "lw.sin(total)")} + {term}
    {end}
"""


def test_random_products(reference):
    for seed in range(int(os.environ.get("LANEWISE_GRADIENT_KERNELS", "120"))):
        source = random_product(seed)
        kernel = lw.kernel(source)

        def f(a, b, y, kernel=kernel):
            y = y * 1
            kernel.launch(y.shape, a, b, 3, y)
            return y

        shapes = (9, 6), (9, 7), (2, 3, 4)
        try:
            lw.check_gradient(f, *(uniform(lw.float64, *shape) for shape in shapes))
        except Exception as error:
            error.add_note(source)
            raise


def test_a_small_array_that_each_lane_reads_many_times(real):
    @lw.kernel(bounds="quiet")
    def fit(terms: In[lw.Vec[real, 2]], y: Out[real]):
        p = lw.index() / 9
        for _ in range(6):
            for k in range(len(terms) + 1):
                p += terms[k].x * lw.sin(p + terms[k].y)
        y[lw.index()] = p

    def f(terms):
        y = lw.empty(9, dtype=real)
        fit.launch(9, terms, y)
        return y

    lw.check_gradient(f, uniform(real, 3, 2) / 4)


def test_a_shared_weight_gets_nothing_from_an_infinity_that_is_not_used(real):
    @lw.kernel
    def weigh(x: In[real], w: In[real], y: Out[real]):
        i = lw.index()
        y[i] = w[0] * x[i] + w[1] * x[i + 1]

    values, seeds = np.arange(301.0), np.arange(300.0) % 13
    expected = [seeds @ values[:-1], seeds @ values[1:]]
    values[0], values[-1] = np.inf, np.nan  # Their seeds are 0.
    x = lw.asarray(values, dtype=real)

    def f(w):
        y = lw.empty(300, dtype=real)
        weigh.launch(300, x, w, y)
        return y

    got = lw.vjp(f, lw.ones(2, dtype=real))[1](lw.asarray(seeds, dtype=real))[0]
    close(got, expected, real)


PROGRAM = """
import lanewise as lw

@lw.kernel
def subject(table: lw.In[int], x: lw.In[float], y: lw.Out[float]):
    i = lw.index()
    y[i] = {}

def f(x):
    y = lw.empty(30)
    subject.launch(30, lw.zeros(30, dtype=lw.int32), x, y)
    return y

with lw.Device("cpu").use():
    lw.vjp(f, lw.ones(60))[1](lw.ones(30))[0].numpy()
"""


@pytest.mark.parametrize(
    ("value", "atomics"),
    [
        ("x[2 * i] * x[2 * i + 1]", 0),
        ("x[(i - 1) % 30] ** 2 + x[30 + i]", 0),
        ("x[i] * x[i + 1] + x[i + 2]", 0),
        ("x[i] + x[table[i]]", 1),
    ],
)
def test_an_adjoint_has_atomics_only_where_it_must(run_script, value, atomics):
    redirect = "import os\nos.dup2(1, 2)\n"
    dumps = run_script(redirect + PROGRAM.format(value), LANEWISE_DUMP_IR="1").split("--- ")
    first = [text for text in dumps if "backwards" in text and "after bind_parameters" in text]
    assert first
    assert sum(text.count(" atomic ") for text in first) == atomics


def test_only_the_old_values_that_are_needed_are_kept(host_device):
    @lw.kernel
    def step(v: In[float], x: InOut[float]):
        x[lw.index()] += 0.5 * v[lw.index()]

    def f(v):
        x = lw.zeros_like(v)
        for _ in range(20):
            step.launch(len(v), v, x)
        return x

    v = lw.eval(lw.ones(10_000))
    before = host_device.memory_stats().in_use
    x, pullback = lw.vjp(f, v)
    host_device.synchronize()
    assert host_device.memory_stats().in_use - before <= 3 * 4 * len(v)
    assert set(pullback(x * 0 + 1)[0].numpy()) == {10}


def test_a_step_keeps_only_the_row_that_it_reads(device, real):
    @lw.kernel
    def step(t: int, u: InOut[real, 2]):
        i = lw.index()
        u[t, i] = lw.sin(u[t - 1, i]) * u[t - 1, (i + 1) % u.shape[1]] / 2 + 0.5

    def f(x):
        u = lw.zeros((60, len(x)), dtype=real)
        u[0] = x
        for t in range(1, len(u)):
            step.launch(len(x), t, u)
        return u

    x = uniform(real, 256)
    before = device.memory_stats().in_use
    u, pullback = lw.vjp(f, x)
    device.synchronize()
    assert device.memory_stats().in_use - before <= 3 * u.size * real.itemsize
    assert pullback(u)[0].numpy().all()
    lw.check_gradient(f, x[:3])


def test_an_array_that_is_not_full_yet_may_be_kept(reference):
    @lw.kernel
    def square(u: InOut[float]):
        for t in range(1, len(u)):
            u[t] = u[t - 1] * u[t - 1]

    def f(x):
        u = lw.empty(3)
        u[0] = x
        square.launch(1, u)
        return u[2]

    assert lw.grad(f)(2.0).item() == lw.grad(lw.checkpoint(f))(2.0).item() == 32
    with pytest.raises(lw.KernelFault, match="uninitialised"):
        square.launch(1, lw.eval(lw.astype(lw.empty(3), lw.float32)))
        reference.synchronize()


def test_a_gradient_in_a_graph(device):
    @lw.kernel
    def scan(u: InOut[float, 2]):
        i = lw.index()
        for t in range(1, len(u)):
            u[t, i] *= u[t - 1, i]

    def f(u):
        scan.launch(1, u)
        return u[-1, 0]

    u, found = lw.eval(lw.ones((3, 1)), lw.zeros((3, 1)))

    def work():
        found[...] = lw.grad(f)(u)

    graph = lw.Graph.record(device, work)
    u[:, 0] = [2, 3, 4]
    graph.launch()
    assert found.numpy().ravel().tolist() == [12, 8, 6]
