"""What each kernel of tests/exported/version_1.py must give, by NumPy and plain Python."""

import math

import numpy as np
import pytest

import lanewise as lw

F32 = np.float32


def random(*shape):
    return np.random.default_rng(1).uniform(0.1, 0.9, shape).astype(F32)


def whole(count):
    values = np.random.default_rng(count).integers(1, 2**31, count) * (-1) ** np.arange(count)
    return (values >> np.arange(count) % 30).astype(np.int32) | 1


def saxpy(library):
    x, y = random(1000), random(1001)[1:]
    fused = (np.float64(F32(0.3)) * x + y).astype(F32)
    assert np.array_equal(library.kernel("saxpy").run(1000, 0.3, x, y), fused)
    with pytest.raises(lw.KernelFault, match=r'\(version_1\.py:\d+\): index \(3\) is outside "x"'):
        library.kernel("saxpy").run(4, 0.3, x[:3], y)


def integers(library):
    a, b = whole(40), whole(41)[1:]
    wide, bits = a.astype(np.int64), [f"{x:032b}" for x in a.view(np.uint32)]
    expected = [a + b, a - b, a * b, a // b, a % b, wide * b >> 32, -a, abs(a)]
    expected += [np.minimum(a, b), np.maximum(a, b), a & b, a | b, a ^ b, ~a, a << 3, a >> 3]
    expected += [[text.count("1") for text in bits], [text.index("1") for text in bits]]
    expected += [[text[::-1].index("1") for text in bits], [int(text[::-1], 2) for text in bits]]
    expected += [a == b, a != b, a < b, a <= b, (a > 0) & (b > 0), (a > 0) | (b > 0)]
    expected += [a.astype(np.int8), a.astype(np.uint16), [40] * 40, [40] * 40]
    got = library.kernel("integers").run(40, a, b, out=[(40, len(expected))])
    assert np.array_equal(got.T, np.array(expected, np.int64).astype(np.int32))


def floats(library):
    a, b = random(2, 20)
    expected = [a / b, a * b + a, np.sqrt(a), *(f(9 * a) for f in (np.floor, np.ceil, np.trunc))]
    expected += [np.rint(9 * a), *(f(a) for f in (np.exp, np.exp2, np.expm1, np.log, np.log2))]
    expected += [f(a) for f in (np.log10, np.log1p, np.sin, np.cos, np.tan, np.arcsin, np.arccos)]
    expected += [f(a) for f in (np.arctan, np.sinh, np.cosh, np.tanh, np.arcsinh)]
    expected += [np.arccosh(1 + a), np.arctanh(a), [*map(math.erf, a)], a**b, np.arctan2(a, b)]
    expected += [np.hypot(a, b), -a, np.fmod(a, b), 0 * a, a, a.astype(np.float16)]
    expected += [((a.view(np.int32) + 0x8000) & -0x10000).view(F32), np.exp2(a), np.log2(a)]
    expected += [np.sin(a), np.cos(a), np.sqrt(a), 1 / np.sqrt(a), a / b]
    got = library.kernel("floats").run(20, a, b, out=[(20, len(expected))])
    np.testing.assert_allclose(got.T, expected, rtol=1e-4)


def control(library):
    def steps(n):
        return 0 if n == 1 else 1 + steps(3 * n + 1 if n % 2 else n // 2)

    def scrambled(x):
        for k in [*range(60)] * 24:
            x = ((x ^ k) * 2654435761 + (x >> 7)) % 2**32
        return x

    numbers = [1, 6, 27, 97]
    counts, hashes = library.kernel("control").run(4, numbers)
    evens = [sum(k % 2 == 0 for k in range(n, 0, -3)) for n in numbers]
    assert counts.tolist() == [steps(n) + 1000 * k for n, k in zip(numbers, evens, strict=True)]
    assert hashes.tolist() == [*map(scrambled, numbers)]
    with pytest.raises(lw.KernelFault, match="a number is not positive"):
        library.kernel("control").run(1, [0])


def groups(library):
    x = whole(128) >> 8
    start = np.array([0, 0, 0, -1, 0, 0, 0, 0, 9], np.int32)
    out, totals = library.kernel("groups").run(128, x, start, out=[(128, 5)])
    rows = x.reshape(2, 64)
    expected = [rows[:, ::-1] + rows * (np.arange(64) % 3 == 0), rows.cumsum(1)]
    expected += [rows.cumsum(1) - rows, rows.max(1).repeat(64), np.repeat([2, 12], 64)]
    assert np.array_equal(out.T, [np.ravel(each) for each in expected])
    bitwise = [np.bitwise_and.reduce(x | 6), np.bitwise_or.reduce(x), np.bitwise_xor.reduce(x)]
    assert totals.tolist() == [x.sum(), x.min(), x.max(), *bitwise, 9, 5, 9]


def subgroups(library):
    x = whole(128) >> 8
    out = library.kernel("subgroups").run(128, x, out=[(128, 7)])
    size = out[0, 0]
    rows = x.reshape(-1, size)
    expected = [np.arange(128) % size, rows.sum(1).repeat(size), np.maximum.accumulate(rows, 1)]
    expected += [rows[:, 1].repeat(size), (rows > 0).sum(1).repeat(size), np.ones(128)]
    assert np.array_equal(out.T[1:], [np.ravel(each) for each in expected])


def particles(library):
    fields = [("x", F32, 3), ("alive", "u1"), ("phase", "c8"), ("mass", "f8")]
    given = np.array([((1, 2, 3), 1, 1j, 5), ((4, 5, 6), 0, 2, 7)], np.dtype(fields, align=True))
    got = library.kernel("particles").run(2, (1, 0, -1), ((0, 0, 0), 0, 1j, 0.5), given)
    assert got["x"].tolist() == [[2, 2, 2], [4, 5, 6]]
    assert (got["phase"].tolist(), got["mass"].tolist()) == ([-1, 2j], [5.5, 7.5])


def product(library):
    a, b = random(20, 40) - 1, random(30, 40)
    c, peaks = library.kernel("product").run(lw.Groups(2, 2), a, b, out=[(20, 30), (20, 1)])
    np.testing.assert_allclose(c, a @ b.T + np.arange(30) % 16, atol=1e-4)
    assert np.array_equal(peaks[:, 0], a.max(1))


def norms(library):
    def total(x):
        y = lw.empty(5)
        library.kernel("norms").launch(5, x, y)
        return lw.sum(y)

    x = random(5, 3)
    expected = x / np.linalg.norm(x, axis=1, keepdims=True) * x[:, :1]
    np.testing.assert_allclose(lw.grad(total)(lw.asarray(x)).numpy(), expected, rtol=1e-5)


def searches(library):
    x, out = random(50, 3), lw.empty((50, 2))
    floor = lw.Mesh([[-9.0, -9, 0], [9, -9, 0], [0, 9, 0], [0, 0, -9]], [[0, 1, 2], [0, 1, 3]])
    library.kernel("searches").launch(50, lw.PointGrid(x, 0.3), floor, lw.asarray(x), out)
    near = (np.linalg.norm(x[:, None] - x, axis=2) <= 0.3).sum(1)
    np.testing.assert_allclose(out.numpy().T, [near, x[:, 2]], rtol=1e-5)


def from_cpp(library):
    samples = np.zeros(32, np.dtype([("count", "i2"), ("value", "f4")], align=True))
    count, value = samples["count"], samples["value"] = np.arange(-16, 16), np.arange(32) - 9.5
    expected = [np.fmod(count, 3), value + np.sign(value) / 2]
    expected += [(count > 0) & (value > 0) | (count == -5), value.cumsum(), [32] * 32]
    assert np.array_equal(library.kernel("from_cpp").run(32, samples, out=[(32, 5)]).T, expected)


def heat_steps(u, steps, mode="wrap", sign=1, **options):
    for _ in range(steps):
        p = np.pad(u, 1, mode, **options)
        p[[0, -1]] *= sign
        p[:, [0, -1]] *= sign
        u = u + F32(0.2) * (p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * u)
    return u


def heat(library):
    u, weights = random(2, 9, 11)

    def advanced(start):
        grid = lw.Grid(u.shape, halo=1, boundary=lw.Boundary.periodic())
        grid.interior()[...] = start
        library.stencil("heat").advance(3, grid, 0.2)
        return grid.interior()

    np.testing.assert_allclose(advanced(lw.asarray(u)).numpy(), heat_steps(u, 3), rtol=1e-5)
    # The step is symmetric, and so its own transpose.
    slope = lw.grad(lambda start: lw.sum(advanced(start) * lw.asarray(weights)))(lw.asarray(u))
    np.testing.assert_allclose(slope.numpy(), heat_steps(weights, 3), rtol=1e-5)


def swirl(library):
    v, count = random(10, 2), np.arange(10, dtype=np.int32) // 3
    cells = lw.Grid(10, halo=2, dtype=lw.Vec[lw.float32, 2], boundary=lw.Boundary.periodic())
    counts = lw.Grid(10, dtype=lw.int32)
    cells.scatter(v)
    counts.scatter(count)
    library.stencil("swirl").advance(1, cells, counts)
    first = np.roll(v[:, 1], 1) + np.roll(v[:, 0], -2) * (count % 2 == 0)
    assert np.array_equal(cells.gather().T, [first, np.arange(10)])
    assert np.array_equal(counts.gather(), count + 1)


CHECKS = [saxpy, integers, floats, control, groups, subgroups, particles, product, norms, searches]
CHECKS += [from_cpp, heat, swirl]
