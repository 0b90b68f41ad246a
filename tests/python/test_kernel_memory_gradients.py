"""Derivatives of launches: overwritten and shared memory, and lanes that work together."""

import numpy as np
import pytest
from gradient_support import close, jacobian, sum_of_tree_products, uniform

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
    f = sum_of_tree_products(real)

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
