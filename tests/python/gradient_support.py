"""What the tests of kernels' derivatives share."""

import numpy as np

import lanewise as lw


def uniform(dtype, *shape):
    return lw.asarray(np.random.default_rng(sum(shape)).uniform(-1, 1, shape), dtype=dtype)


def close(got, expected, dtype):
    tolerance = 1e-9 if dtype == lw.float64 else 2e-4
    np.testing.assert_allclose(np.asarray(got), expected, rtol=tolerance, equal_nan=False)


def mapping(function, dtype):
    """A function of a tensor that launches `function` on each of its elements."""

    @lw.kernel
    def apply(x: lw.In[dtype], y: lw.Out[dtype]):
        y[lw.index()] = function(x[lw.index()])

    def launch(x):
        y = lw.empty_like(x)
        apply.launch(len(x), x, y)
        return y

    return launch


def both_modes(f, points, slopes, dtype):
    """For a function whose every result depends on one element."""
    x = lw.asarray(points, dtype=dtype)
    close(lw.jvp(f, (x,), (lw.ones_like(x),))[1], slopes, dtype)
    close(lw.vjp(f, x)[1](lw.ones_like(x))[0], slopes, dtype)


def jacobian(f, point, dtype):
    """Of a function from one vector to another. Both modes must give the same."""
    x = lw.asarray(point, dtype=dtype)
    columns = [lw.jvp(f, (x,), (lw.asarray(e, dtype=dtype),))[1] for e in np.eye(len(x))]
    y, pullback = lw.vjp(f, x)
    rows = np.array([pullback(lw.asarray(e, dtype=dtype))[0].numpy() for e in np.eye(len(y))])
    close(rows, np.array([column.numpy() for column in columns]).T, dtype)
    return rows


def sum_of_tree_products(real):
    """A function of 16 numbers: each group multiplies 8 of them in shared memory."""

    @lw.kernel(group=8)
    def product(x: lw.In[real], out: lw.Out[real]):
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

    return f
