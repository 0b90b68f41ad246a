"""Grids whose cells are vectors, matrices and structs, against NumPy."""

import numpy as np
import pytest
from test_grids import mpirun  # noqa: F401

import lanewise as lw
from lanewise import Boundary

vec2, vec3, vec9 = (lw.Vec[lw.float32, n] for n in (2, 3, 9))
mat23 = lw.Mat[lw.int32, 2, 3]


def uniform(*shape, seed=0):
    return np.random.default_rng(seed).uniform(1, 2, shape).astype(np.float32)


def grid_of(cells, dtype, boundary=None):
    grid = lw.Grid(cells.shape[:2], halo=1, dtype=dtype, boundary=boundary)
    grid.scatter(cells)
    return grid


WAYS = [(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1)]
WEIGHTS = [4 / 9 / 4 ** (y * y + x * x) for y, x in WAYS]


def collided(f):
    """Of a tuple of nine numbers in a kernel, or of nine arrays."""
    density = sum(f)
    v, u = [sum([f[k] * WAYS[k][axis] for k in range(9)]) / density for axis in (0, 1)]
    along = [y * v + x * u for y, x in WAYS]
    rest = [1 + 3 * a + 4.5 * a * a - 1.5 * (u * u + v * v) for a in along]
    return [f[k] + 1.25 * (WEIGHTS[k] * density * rest[k] - f[k]) for k in range(9)]


@lw.stencil
def boltzmann(f: lw.Near[vec9]):
    return vec9(collided([f[-y, -x][k] for k, (y, x) in enumerate(WAYS)]))


def test_lattice_boltzmann(device):
    expected = uniform(20, 70, 9)
    f = grid_of(expected, vec9, Boundary.periodic())
    boltzmann.advance(5, f)
    for _ in range(5):
        arrived = [np.roll(expected[..., k], way, (0, 1)) for k, way in enumerate(WAYS)]
        expected = np.stack(collided(arrived), axis=-1)
    assert f.dtype == vec9
    assert f.shape == (20, 70)
    np.testing.assert_allclose(f.gather(), expected, atol=1e-5)


def acoustics(here, south, north, west, east):
    """Pressure, and the velocities along y and x."""
    spread = north[1] - south[1] + east[2] - west[2]
    change = (spread, north[0] - south[0], east[0] - west[0])
    return [here[k] * 0.5 + (south[k] + east[k]) * 0.25 - 0.125 * change[k] for k in range(3)]


@lw.stencil
def sound(q: lw.Near[vec3]):
    return vec3(acoustics(q[0, 0], q[-1, 0], q[1, 0], q[0, -1], q[0, 1]))


INFLOW = (2.0, 0.0, 0.5)
CHANNEL = [Boundary.mirror((1, -1, 1)), (Boundary.constant(INFLOW), Boundary.mirror([1, 1, -1]))]


def in_channel(q):
    q = np.concatenate([q[:1] * [1, -1, 1], q, q[-1:] * [1, -1, 1]])
    return np.concatenate([0 * q[:, :1] + INFLOW, q, q[:, -1:] * [1, 1, -1]], axis=1)


def sound_steps(q, count):
    for _ in range(count):
        p = np.moveaxis(in_channel(q), -1, 0)
        around = p[:, :-2, 1:-1], p[:, 2:, 1:-1], p[:, 1:-1, :-2], p[:, 1:-1, 2:]
        q = np.stack(acoustics(p[:, 1:-1, 1:-1], *around), axis=-1)
    return q


def test_each_component_has_its_own_boundary(device):
    start = uniform(24, 70, 3)
    fused, single = (grid_of(start, vec3, CHANNEL) for _ in range(2))
    sound.advance(6, fused)
    for _ in range(6):
        sound.apply(single, out=single)
    np.testing.assert_allclose(fused.gather(), sound_steps(start, 6), atol=1e-5)
    if not device.name.startswith("webgpu"):
        np.testing.assert_array_equal(fused.gather(), single.gather())
    fused.exchange()
    np.testing.assert_array_equal(fused.padded().numpy(), in_channel(fused.gather()))


@lw.kernel
def reverse(q: lw.InOut[vec3, 2]):
    q[lw.index(2)] = q[lw.index(2)].zyx


@pytest.mark.parametrize("keeps_view", [False, True])
def test_views_stay_current(device, keeps_view):
    start = uniform(5, 6, 3)
    q = lw.Grid((5, 6), halo=1, dtype=vec3, boundary=CHANNEL)
    kept = q.interior() if keeps_view else None

    def view():
        return kept if keeps_view else q.interior()

    q.scatter(start[..., ::-1])
    reverse.launch((5, 6), view())
    sound.advance(2, q)
    view()[2, :, 0] = 7
    expected = sound_steps(start, 2)
    expected[2, :, 0] = 7
    np.testing.assert_allclose(q.gather(), expected, atol=1e-5)
    sound.advance(1, q)
    np.testing.assert_allclose(view().numpy(), sound_steps(expected, 1), atol=1e-5)


def test_a_graph_steps_a_grid_of_vectors(device):
    start = uniform(5, 6, 3)
    q = grid_of(start, vec3, CHANNEL)
    graph = lw.Graph.record(device, lambda: sound.advance(2, q))
    graph.launch()
    q.scatter(start)
    graph.launch()
    graph.launch()
    np.testing.assert_allclose(q.gather(), sound_steps(start, 4), atol=1e-5)


@lw.struct
class History:
    age: lw.int16
    phase: lw.complex64


@lw.struct
class Cell:
    is_wall: lw.bool
    velocity: vec2
    history: History
    counts: mat23


@lw.stencil
def drift(gain: lw.float32, cells: lw.Near[Cell], heat: lw.Near[lw.float32]):
    cell = cells[0, -1]
    if not cell.is_wall:
        cell.velocity *= gain
    cell.history = History(cell.history.age + 1, cells[1, 0].history.phase * 1j)
    cell.counts += cells[0, 0].counts
    return cell, heat[0, 0] + cell.velocity.y


def some_cells():
    cells, numbers = np.zeros((4, 7), Cell.dtype), uniform(4, 7, 6)
    cells["is_wall"], cells["velocity"] = numbers[..., 0] < 1.5, numbers[..., 1:3]
    cells["history"]["age"] = np.arange(7)
    cells["history"]["phase"] = numbers[..., 3] + 1j * numbers[..., 4]
    cells["counts"] = (numbers * 100).reshape(4, 7, 2, 3)
    return cells


def test_a_struct_of_several_types(device):
    expected, warmth = some_cells(), np.zeros((4, 7), np.float32)
    cells, heat = grid_of(expected, Cell, Boundary.periodic()), lw.Grid((4, 7))
    counts = cells.member("counts").interior()
    drift.advance(3, 2.0, cells, heat)
    for _ in range(3):
        old, expected = expected, np.roll(expected, 1, 1)
        expected["velocity"][~expected["is_wall"]] *= 2
        expected["history"]["age"] += 1
        expected["history"]["phase"] = np.roll(old["history"]["phase"], -1, 0) * 1j
        expected["counts"] += old["counts"]
        warmth += expected["velocity"][..., 1]
    np.testing.assert_array_equal(cells.gather(), expected)
    np.testing.assert_array_equal(heat.gather(), warmth)
    np.testing.assert_array_equal(counts.numpy(), expected["counts"])
    phase = cells.member("history").member("phase")
    assert (cells.dtype, cells.member("velocity").dtype, phase.dtype) == (Cell, vec2, lw.complex64)
    np.testing.assert_array_equal(phase.interior().numpy(), expected["history"]["phase"])


def test_a_member_is_a_grid_for_other_stencils(reference):
    @lw.stencil
    def swap(v: lw.Near[vec2]):
        return v[0, 1].yx

    outside = Cell(True, (3, 4), History(5, 6 + 7j))
    start = some_cells()
    cells = grid_of(start, Cell, Boundary.constant(outside))
    swap.advance(1, cells.member("velocity"))
    start["velocity"] = np.roll(start["velocity"], -1, 1)[..., ::-1]
    start["velocity"][:, -1] = 4, 3
    np.testing.assert_array_equal(cells.gather(), start)
    cells.exchange()
    assert cells.member("history").member("phase").padded()[0, 0].item() == 6 + 7j


@pytest.mark.parametrize("shape", [(0,), (1,), (2, 0), (2, 3, 4)])
@pytest.mark.parametrize("dtype", [lw.Vec[lw.uint8, 1], mat23, lw.Quat[lw.float32]], ids=repr)
def test_cells_cross_unchanged(host_device, shape, dtype):
    whole = shape + dtype.shape
    cells = np.arange(np.prod(whole)).reshape(whole[::-1]).astype(dtype.component.dtype).T
    grid = lw.Grid(shape, halo=2, dtype=dtype)
    grid.scatter(cells)
    np.testing.assert_array_equal(grid.interior().numpy(), cells, strict=True)
    assert grid.padded().shape == tuple(n + 4 for n in shape) + dtype.shape
    grid.interior()[...] += 1
    np.testing.assert_array_equal(grid.gather(), cells + 1, strict=True)


def test_gradients(device):
    def solve(start):
        q = lw.Grid((4, 5), halo=1, dtype=vec3, boundary=CHANNEL)
        q.interior()[...] = start
        sound.advance(3, q)
        return q.interior()

    start, weights = uniform(4, 5, 3), uniform(4, 5, 3, seed=1)
    found = lw.grad(lambda x: lw.sum(solve(x) * lw.asarray(weights)))(lw.asarray(start))
    # The steps are affine, so each slope is a difference.
    units, base = np.eye(start.size).reshape(-1, 4, 5, 3), sound_steps(0.0 * start, 3)
    expected = [np.sum((sound_steps(unit, 3) - base) * weights) for unit in units]
    np.testing.assert_allclose(found.numpy().ravel(), expected, atol=1e-5)
    _, tangent = lw.jvp(solve, (lw.asarray(start),), (lw.asarray(weights),))
    np.testing.assert_allclose(tangent.numpy(), sound_steps(weights, 3) - base, atol=1e-5)


def test_gradients_pass_through_a_struct(reference):
    def solve(velocity, gain):
        cells, heat = grid_of(some_cells(), Cell, Boundary.periodic()), lw.Grid((4, 7))
        cells.member("velocity").interior()[...] = velocity
        drift.advance(2, gain, cells, heat)
        return heat.interior(), cells.member("velocity").interior()

    lw.check_gradient(solve, lw.asarray(uniform(4, 7, 2)), lw.asarray(1.5))


def test_ranks_share_vectors_and_structs(mpirun):  # noqa: F811
    done = mpirun(
        3,
        """
        @lw.struct
        class State:
            count: lw.int8
            flow: lw.Vec[lw.float32, 2]

        @lw.stencil
        def move(s: lw.Near[State]):
            return State(s[1, 0].count, s[-1, 0].flow)

        def stepped(flow, **where):
            walls = lw.Boundary.mirror((1, -1, 1))
            s = lw.Grid((13, 4), halo=1, dtype=State, boundary=walls, **where)
            s.scatter(cells)
            s.member("flow").interior()[...] *= flow
            move.advance(3, s)
            return s

        cells = np.zeros((13, 4), State.dtype)
        cells["count"], cells["flow"] = np.arange(13)[:, None], np.arange(104).reshape(13, 4, 2)
        wide = cells["flow"][[0, 0, 0, *range(10)]]
        wide[[0, 2], :, 0] *= -1
        whole = stepped(1, comm=comm).gather(root=1)
        if comm.rank == 1:
            assert np.array_equal(whole["flow"], wide)
            assert whole["count"][:, 0].tolist() == [*range(3, 13), 12, 12, 12]
        total = lambda gain: lw.sum(stepped(gain, comm=comm).member("flow").interior())
        slope = lw.all_reduce(lw.grad(total)(lw.ones(2)), "sum", comm)
        assert slope.numpy().tolist() == wide.sum(axis=(0, 1)).tolist()
        """,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_misuse_is_refused(reference):
    flow, cells = lw.Grid((4, 7), halo=1, dtype=vec2), lw.Grid((4, 7), halo=1, dtype=Cell)
    narrow = lw.Grid((4, 7), dtype=vec3)
    for misuse, message in [
        (lambda: sound.advance(1, flow), r"argument 1 is a grid of Vec\[float32, 2\], where"),
        (lambda: sound.apply(narrow, out=flow), "target 1 .* has 3 numbers of float32"),
        (lambda: sound.advance(1, narrow), "reads argument 1 up to"),
        (lambda: drift.advance(1, 1.0, cells, lw.Grid((4, 8))), "argument 3 has the shape"),
        (lambda: lw.Grid(4, dtype=vec2, boundary=CHANNEL[0]), "a boundary has 3 components"),
        (lambda: lw.Grid(4, dtype=vec3, boundary=CHANNEL), "given for 2 axes"),
        (lambda: Boundary.mirror((1, 0)), "has the sign 0"),
        (lambda: Boundary.constant([1, "2"]), "Boundary.constant"),
        (lambda: flow.scatter(np.zeros((4, 7), np.float32)), r"for the shape \(4, 7, 2\)"),
        (lambda: flow.scatter(np.zeros((4, 7, 2))), "float64"),
        (lambda: cells.scatter(np.zeros((4, 7), History.dtype)), "the grid holds Cell"),
        (cells.interior, "take one member's grid"),
        (lambda: cells.member("speed"), "use one of is_wall, velocity"),
        (lambda: flow.member("x"), "index the last axes"),
    ]:
        with pytest.raises(lw.Error, match=message):
            misuse()
    with pytest.raises(lw.CompileError, match="only a grid takes more"):
        lw.kernel("def f(x: lw.In[vec3]):\n y = x.at(-1, CHANNEL[0])")
    with pytest.raises(lw.CompileError, match="once for each number in its cells"):

        @lw.stencil
        def large(f: lw.Near[lw.Vec[lw.float32, 60]]):
            return f[0]
