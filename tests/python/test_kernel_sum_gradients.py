"""Derivatives of launches whose lanes read the same elements: gathers, products and atomics."""

import os

import numpy as np
import pytest
from gradient_support import close, uniform

import lanewise as lw
from lanewise import In, InOut, Out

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
