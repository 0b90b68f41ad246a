"""Complex numbers in kernels and grids, beside Python's own and NumPy."""

import cmath

import numpy as np
import pytest

# ruff: noqa: F401, F811
from test_complex import assert_same, normal
from test_grids import mpirun

import lanewise as lw

c64 = lw.complex64


def escape(c, turns):
    z, count = 0j, 0
    while count < turns and abs(z) < 2:
        z = z**2 + c
        count += 1
    return count if z != 0 else -1


def mixture(z, x):
    w = cmath.exp(1j * x) * z.conjugate() / (z - 2) if z.real > 0 else 3
    total = complex(x, -z.imag)
    for k in range(3):
        total += (1, 1j, w)[k] * cmath.sqrt(z) ** x
    return -total + cmath.phase(z) - 2 / z


def test_a_kernel_computes_as_python_does(device):
    @lw.kernel
    def both(z: lw.In[c64], shift: complex, y: lw.Out[c64], turns: lw.Out[lw.int32]):
        i = lw.index()
        y[i] = mixture(z[i] + shift, 0.25 * i)
        y[i].imag += 1
        turns[i] = escape(z[i] * 0.5, 9)

    z = normal(20)
    y, turns = both.run(20, z, 0.5j)
    expected = [mixture(complex(w) + 0.5j, 0.25 * i) + 1j for i, w in enumerate(z)]
    assert_same(y, np.array(expected, np.complex64), 3e-4)
    assert turns.tolist() == [escape(complex(w) * 0.5, 9) for w in z]


@lw.struct
class Wave:
    number: lw.int32
    amplitude: c64


def test_structs_shared_memory_atomics_and_boundaries(device):
    @lw.kernel(group=4)
    def gather(waves: lw.In[Wave], z: lw.In[c64], total: lw.InOut[c64]):
        i, shared = lw.index(), lw.Shared[c64](4)
        shared[i] = waves[i].amplitude * waves[i].number
        lw.barrier()
        lw.atomic_add(total[0], shared[3 - i] + z.at(i - 1, lw.Boundary.constant(5)))

    waves = np.array([(k, k + 1j) for k in range(4)], Wave.dtype)
    total = lw.zeros(1, c64)
    gather.launch(4, lw.Buffer(waves), lw.asarray([1j, 1j, 1j, 7]), total)
    assert total.item() == (14 + 6j) + (5 + 3j)


def test_a_literal_keeps_its_digits_beside_complex128(reference):
    @lw.kernel
    def scale(z: lw.InOut[lw.complex128]):
        z[0] *= 0.1j

    z = lw.ones(1, lw.complex128)
    scale.launch(1, z)
    assert z.item() == 0.1j


@pytest.mark.parametrize(
    "line",
    [
        *("x[0] = z[0]", "x[0] = z[0] < 1", "z[0] = lw.floor(z[0])", "x[0] = float(z[0])"),
        *("x[0] = lw.float32(z[0])", "z[0] = lw.Vec[lw.float32, 2](1, 2)", "z[0].other = 1"),
        "t = 0\n    for k in range(len(z)): t += z[k]\n    z[0] = t",
    ],
)
def test_a_kernel_drops_no_imaginary_part(reference, line):
    with pytest.raises(lw.CompileError, match="Fix:"):
        lw.kernel(f"def f(z: lw.InOut[lw.complex64], x: lw.InOut[lw.float32]):\n    {line}")


@pytest.mark.parametrize(
    "name",
    [
        "sqrt",
        "exp",
        "expm1",
        "log",
        "log1p",
        "sin",
        "cosh",
        "tan",
        "tanh",
        "asin",
        "acos",
        "atan",
        "asinh",
        "acosh",
        "atanh",
    ],
)
def test_kernels_have_gradients_on_the_axes_too(reference, name):
    function = getattr(lw, name)

    @lw.kernel
    def apply(z: lw.In[lw.complex128], y: lw.Out[lw.complex128]):
        y[lw.index()] = function(z[lw.index()]) / (z[0] + 2) + z[lw.index()] ** z[1]

    def launch(z):
        y = lw.empty_like(z)
        apply.launch(len(z), z, y)
        return y

    real = 1.5 if name == "acosh" else 0.5
    lw.check_gradient(launch, lw.asarray([real, 0.5j, -1.5 + 0.2j, 1 + 1j], dtype=lw.complex128))


def test_grad_in_a_kernel_has_the_convention_of_tensors(reference):
    @lw.kernel
    def slope(z: lw.InOut[c64]):
        z[0] = lw.grad(lambda w: (w * w.conjugate()).real)(z[0])

    z = lw.asarray([3 + 4j])
    slope.launch(1, z)
    assert z.item() == 6 - 8j


@lw.stencil
def schroedinger(psi: lw.Near[c64], potential: lw.Near[lw.float32], step: c64):
    return psi[0, 0] + step * (psi[-1, 0] + psi[0, 1] - potential[0, 0] * psi[0, 0])


def steps_of(psi, potential, count, **padding):
    for _ in range(count):
        wide = np.pad(psi, 1, **padding)
        psi = psi + 0.1j * (wide[:-2, 1:-1] + wide[1:-1, 2:] - potential * psi)
    return psi


def grids(psi, potential, boundary):
    made = lw.Grid(psi.shape, halo=1, dtype=c64, boundary=boundary), lw.Grid(psi.shape)
    made[0].interior()[...], made[1].interior()[...] = psi, potential
    return made


@pytest.mark.parametrize("keeps_view", [False, True])
def test_a_complex_grid_steps_as_numpy_does(device, keeps_view):
    start, potential = normal(9, 12), normal(9, 12, seed=1).real
    psi, v = grids(lw.asarray(start), lw.asarray(potential), lw.Boundary.constant(2))
    view = psi.interior() if keeps_view else None
    schroedinger.advance(3, psi, v, 0.1j)
    (view if keeps_view else psi.interior())[4] = 1j
    schroedinger.apply(psi, v, 0.1j, out=psi)
    expected = steps_of(start, potential, 3, constant_values=2)
    expected[4] = 1j
    expected = steps_of(expected, potential, 1, constant_values=2)
    assert_same(view if keeps_view else psi.gather(), expected)
    psi.exchange()
    assert_same(psi.padded(), np.pad(expected, 1, constant_values=2))


def test_a_view_sees_a_graph_that_was_recorded_before_it(host_device):
    start, potential = normal(4, 5), np.ones((4, 5), np.float32)
    psi, v = grids(lw.asarray(start), lw.asarray(potential), lw.Boundary.periodic())
    schroedinger.advance(1, psi, v, 0.1j)
    graph = lw.Graph.record(host_device, lambda: schroedinger.advance(1, psi, v, 0.1j))
    view = psi.interior()
    graph.launch()
    graph.launch()
    assert_same(view, steps_of(start, potential, 3, mode="wrap"))


def test_complex_grids_have_gradients(reference):
    def solve(start, potential):
        psi, v = grids(start, potential, lw.Boundary.periodic())
        schroedinger.advance(3, psi, v, 0.1j)
        return psi.interior()

    lw.check_gradient(solve, lw.asarray(normal(4, 5)), lw.asarray(normal(4, 5, seed=1).real))


def test_real_and_complex_grids_are_told_apart(reference):
    psi, v = grids(lw.zeros((4, 5), c64), lw.zeros((4, 5)), lw.Boundary.periodic())
    with pytest.raises(TypeError, match="argument 2 is a grid of complex64"):
        schroedinger.advance(1, psi, psi, 0.1j)
    with pytest.raises(TypeError, match="target 1 is a grid of float32"):
        schroedinger.apply(psi, v, 0.1j, out=v)


def test_ranks_share_a_complex_grid(mpirun):
    done = mpirun(
        2,
        """
        @lw.stencil
        def turn(z: lw.Near[lw.complex64]):
            return 1j * z[-1, 0]

        start = (np.arange(48).reshape(12, 4) * (1 + 2j)).astype(np.complex64)
        z = lw.Grid((12, 4), halo=1, dtype=lw.complex64, boundary=lw.Boundary.periodic(), comm=comm)
        z.scatter(start)
        turn.advance(3, z)
        whole, total = z.gather(), lw.all_reduce(lw.sum(z.interior()), "sum", comm)
        assert total.item() == -1j * start.sum()
        assert whole is None or np.array_equal(whole, -1j * np.roll(start, 3, 0))
        """,
    )
    assert done.returncode == 0, done.stderr
