"""`PointGrid` against all pairs in NumPy."""

import functools
import runpy
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw

vec3 = lw.Vec[lw.float32, 3]


@functools.cache
def pair_finder(dtype, axes):
    vector = lw.Vec[dtype, axes]

    @lw.kernel
    def find(grid: lw.PointGrid, at: lw.In[vector], met: lw.Out[int, 2], gaps: lw.Out[vector, 2]):
        i = lw.index()
        for j, offset in grid.offsets(at[i]):
            met[i, j] += 1
            gaps[i, j] = offset

    return find


def check_pairs(points, radius, asked=None, box=None, grid=None):
    asked = points[:150] if asked is None else asked
    grid = lw.PointGrid(points, radius, box) if grid is None else grid
    find = pair_finder(grid.dtype, grid.axes)
    met, gaps = find.run(len(asked), grid, asked, out=[(len(asked), len(points))] * 2)
    expected = points[None].astype(float) - asked[:, None]
    slack = 4 * np.finfo(points.dtype).eps * radius
    if box is not None:
        period = np.subtract(box[1], box[0]) * np.ones(grid.axes)
        size = np.abs(points).max() + period[np.isfinite(period)].max()
        period[np.isinf(period)] = 1e300
        expected -= period * np.round(expected / period)
        slack = 8 * np.finfo(points.dtype).eps * size
    distance = np.linalg.norm(expected, axis=-1)
    assert np.all((distance <= radius - slack) <= met)
    assert np.all(met <= (distance <= radius + slack))
    np.testing.assert_allclose(gaps[met > 0], expected[met > 0], rtol=0, atol=slack)
    assert sorted(grid.order.tolist()) == list(range(len(points)))
    return met


def cloud(count, axes=3, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (count, axes))


AWKWARD = {
    "none": (cloud(0), 1.0),
    "one": (cloud(1), 1.0),
    "a cube": (cloud(700), 0.3),
    "a square": (cloud(700, 2), 0.1),
    "all in one cell": (cloud(400), 5.0),
    "all at one place": (np.ones((100, 3)), 1e-3),
    "a line": (cloud(300) * [0, 0, 50], 1.0),
    "far from the origin": (cloud(500) * 4 + [3e6, -2e7, 1e3], 1.5),
    "beyond the integers": (np.round(cloud(300) * 2) * [1e30, 1, 1e12], 1.2),
    "far apart": (np.vstack([[[1e38, -1e38, 0]], cloud(300), cloud(300, seed=1) + 1e5]), 0.4),
    "sparse": (np.repeat(cloud(200) * 300, 3, axis=0) + cloud(600, seed=1), 1.0),
    "tiny": (cloud(300) * 1e-16, 4e-17),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_each_neighbour_comes_once(device, name):
    points, radius = AWKWARD[name]
    around = np.vstack([points[:100], cloud(40, points.shape[1], seed=2) * 3])
    check_pairs(points.astype(np.float32), radius, around.astype(np.float32))


def test_float64(device, real):
    if real is not lw.float64:
        pytest.skip("this device has no float64")
    check_pairs(np.vstack([cloud(300) + 1e12, [[1e150, 0, -1e150]] * 2, cloud(200)])[200:], 0.5)


def test_a_point_at_the_radius_counts(device):
    lattice = np.indices((5, 5, 5), np.float32).reshape(3, -1).T.copy()
    assert check_pairs(lattice, 1.0).sum(axis=1)[62] == 7


@pytest.mark.parametrize(
    ("box", "radius", "spread"),
    [
        ((-1, 1), 0.3, 1),
        ((-1, 1), 0.5, 7),
        ((-1, 1), 0.9, 1),
        ((-1, 1), 30.0, 1),
        (((0, -np.inf, 2), (1, np.inf, 2.5)), 0.2, 1),
        ((0, 3000), 0.4, 1),
        ((-1e5, 1e5), 0.4, 1),
        (((0, 0), (1, 2)), 0.1, 2),
    ],
)
def test_a_periodic_box_gives_the_nearest_image(device, box, radius, spread):
    points = cloud(500, np.size(box[0]) if np.ndim(box[0]) else 3) * spread
    assert check_pairs(points.astype(np.float32), radius, box=box).sum() > 300


def test_rows_at_opposite_walls_may_share_buckets(host_device):
    for cells in range(30, 330, 3):
        check_pairs(cloud(150).astype(np.float32), 1.0, cloud(8).astype("f"), (0, cells * 1.002))


@lw.kernel
def count_near(grid: lw.PointGrid, at: lw.In[vec3], counts: lw.Out[int]):
    i = grid.order[lw.index()]
    for _ in grid.near(at[i]):
        counts[i] += 1


def adjacency(points, radius):
    return np.linalg.norm(points[:, None].astype(float) - points, axis=-1) <= radius


def test_update_takes_other_points_and_keeps_a_copy(device):
    x = lw.asarray(cloud(50), dtype=lw.float32)
    grid = lw.PointGrid(x, 0.5)
    for count in (50, 9000, 0, 20):
        points = cloud(count, seed=count).astype(np.float32)
        wide = lw.asarray(np.repeat(points, 2, axis=1))
        grid.update(wide[:, ::2])
        wide += 100
        check_pairs(points, 0.5, cloud(5).astype(np.float32), grid=grid)
        assert len(grid) == count


def test_a_whole_step_fits_in_a_graph(device):
    points = cloud(200).astype(np.float32)
    x, counts = lw.asarray(points), lw.zeros(200, dtype=lw.int32)
    grid = lw.PointGrid(x, 0.5)

    def step():
        count_near.launch(200, grid, x, counts)
        x[...] *= 0.5
        grid.update(x)

    graph = lw.Graph.record(device, step)
    for scale in (1, 0.5, 0.25):
        graph.launch()
        np.testing.assert_array_equal(counts.numpy(), adjacency(points * scale, 0.5).sum(axis=1))


def first_above(grid, p, least):
    for j in grid.near(p):
        if j > least:
            return j
    return -1


@lw.struct
class Scene:
    grid: lw.PointGrid
    x: lw.In[vec3]


@lw.kernel
def wander(scene: Scene, out: lw.Out[int, 2]):
    i = lw.index()
    paths, seen = 0, 0
    for j in scene.grid.near(scene.x[i]):
        if j % 8 != 1:
            continue
        for k in scene.grid.near(scene.x[j]):
            paths += k
    for j in scene.grid.near(scene.x[i]):
        seen += 1
        out[i, 3] = out[i, 3] * 31 % 1000003 + j
        if seen == 3:
            break
    out[i, 0], out[i, 1], out[i, 2] = paths, seen, first_above(scene.grid, scene.x[i], 380)


@pytest.mark.parametrize("radius", [0.25, 3.0])
def test_queries_nest_and_jump_and_have_one_order_everywhere(device, radius):
    points = cloud(400).astype(np.float32)
    near = adjacency(points, radius)

    def run():
        return wander.run(6, Scene(lw.PointGrid(points, radius), points), out=[(6, 4)])

    out = run()
    np.testing.assert_array_equal(out[:, 0], near[:6, 1::8] @ (near[1::8] @ np.arange(400)))
    np.testing.assert_array_equal(out[:, 1], np.minimum(near[:6].sum(axis=1), 3))
    for i, j in enumerate(out[:, 2]):
        assert near[i, j] and j > 380 if near[i, 381:].any() else j == -1
    with lw.Device("cpu").use():
        np.testing.assert_array_equal(out, run())


@lw.kernel
def by_offsets(grid: lw.PointGrid, x: lw.In[vec3], out: lw.Out[lw.float32]):
    i = lw.index()
    total = 0.0
    for _, offset in grid.offsets(x[i]):
        total += (0.25 - lw.dot(offset, offset)) ** 2
    out[i] = total


@lw.kernel
def by_positions(grid: lw.PointGrid, x: lw.In[vec3], out: lw.Out[lw.float32]):
    i = lw.index()
    for j in grid.near(x[i]):
        out[i] += (0.25 - lw.length(x[i] - x[j]) ** 2) ** 2


@pytest.mark.parametrize(
    ("kernel", "box"), [(by_offsets, None), (by_offsets, (0, 1.5)), (by_positions, None)]
)
def test_gradients(device, kernel, box):
    points = cloud(60).astype(np.float32)
    points[0] = 1.5
    weights = np.linspace(1, 2, 60, dtype=np.float32)

    def energy(x):
        out = lw.empty(60)
        kernel.launch(60, lw.PointGrid(x, 0.5, box), x, out)
        return lw.sum(out * lw.asarray(weights))

    gaps = points[None].astype(float) - points[:, None]
    gaps -= 1.5 * np.round(gaps / 1.5) if box else 0
    pull = 4 * np.maximum(0.25 - (gaps**2).sum(axis=-1), 0) * (weights + weights[:, None])
    expected = (pull[..., None] * gaps).sum(axis=1)
    x = lw.asarray(points)
    np.testing.assert_allclose(lw.grad(energy)(x).numpy(), expected, atol=1e-5)
    assert lw.jvp(energy, (x,), (x * x,))[1].item() == pytest.approx(
        (expected * points**2).sum(), abs=1e-4
    )


def test_lanes_keep_their_positions_when_the_grid_deals_them_out(device):
    @lw.kernel
    def total(grid: lw.PointGrid, x: lw.In[vec3], table: lw.In[int], out: lw.Out[int]):
        i = lw.index()
        for j in grid.near(x[i]):
            out[i] += j * table[i]

    points = cloud(301).astype(np.float32)
    x, out = lw.asarray(points), lw.empty(301, dtype=lw.int32)
    grid, table = lw.PointGrid(x, 0.4), lw.arange(301, dtype=lw.int32)
    expected = adjacency(points, 0.4) @ np.arange(301) * np.arange(301)
    sources = set()
    for lanes in (301, 200):
        total.launch(lanes, grid, x, table, out)
        np.testing.assert_array_equal(out.numpy(), expected * (np.arange(301) < lanes))
    for given in (x, lw.asarray(points)):
        total.launch(301, grid, given, table, out)
        sources.add(total.source())
    assert len(sources) == (1 if device.name == "reference" else 2)
    with pytest.raises(lw.KernelFault) as caught:
        finished(lambda: total.launch(301, grid, x, table[:300], out))
    assert caught.value.lane == (300,)


def finished(action):
    try:
        action()
    finally:
        lw.default_device().synchronize()


def test_a_grid_is_refused_after_a_bad_update(device):
    points = cloud(30).astype(np.float32)
    grid = lw.PointGrid(points, 0.5)
    with pytest.raises(lw.KernelFault):
        finished(lambda: grid.update(points * np.nan))
    with pytest.raises(lw.Error, match=r"update has failed|built from bad data"):
        count_near.run(30, grid, points)
    grid.update(points)
    np.testing.assert_array_equal(
        count_near.run(30, grid, points), adjacency(points, 0.5).sum(axis=1)
    )


def test_a_graph_does_not_go_on_with_a_grid_that_has_grown(device):
    x, counts = lw.zeros((4, 3)), lw.empty(4, dtype=lw.int32)
    grid = lw.PointGrid(x, 1)
    graph = lw.Graph.record(device, lambda: count_near.launch(4, grid, x, counts))
    grid.update(lw.zeros((5, 3)))
    with pytest.raises(lw.KernelFault, match="size has changed"):
        finished(graph.launch)


def test_a_sum_may_widen_within_a_query(reference):
    @lw.kernel
    def total(grid: lw.PointGrid, out: lw.Out[lw.float64]):
        gaps = 0
        for _, offset in grid.offsets((0, 0)):
            gaps += offset.x / grid.radius
        out[0] = gaps

    assert total.run(1, lw.PointGrid(np.array([[0.5, 0], [1.0, 1], [3, 0]]), 2)) == [0.75]


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_point_that_is_not_finite_is_a_fault_with_its_position(device, bad):
    points = cloud(30).astype(np.float32)
    grid = lw.PointGrid(points, 0.5)
    points[17, 1] = bad

    def build():
        lw.PointGrid(points, 0.5)

    def ask():
        by_offsets.launch(30, grid, lw.asarray(points), lw.empty(30))

    for action in (build, ask):
        with pytest.raises(lw.KernelFault, match="NaN or an infinity") as caught:
            finished(action)
        assert caught.value.lane == (17,)


def test_bad_arguments(reference):
    x = lw.zeros((4, 3))
    grid = lw.PointGrid(x, 1)
    for words, action in [
        ("coordinates of int64", lambda: lw.PointGrid([[1, 2]], 1)),
        (r"shape \(4, 4\)", lambda: lw.PointGrid(lw.zeros((4, 4)), 1)),
        ("needs 20 or more", lambda: lw.PointGrid(x, 1, (-1e7, 1e7))),
        (
            "would freeze",
            lambda: lw.Graph.record(reference, lambda: grid.update(np.ones((4, 3), "f"))),
        ),
        ("radius 0", lambda: lw.PointGrid(x, 0)),
        ("radius nan", lambda: lw.PointGrid(x, np.nan)),
        ("radius", lambda: lw.PointGrid(x, None)),
        ("from 1 to 1 on axis 0", lambda: lw.PointGrid(x, 1, (1, 1))),
        ("corners have 2 and 3", lambda: lw.PointGrid(x, 1, ((0, 0), 1))),
        ("the box 5", lambda: lw.PointGrid(x, 1, 5)),
        ("is given 2 axes", lambda: grid.update(x[:, :2])),
        ("outside a kernel", lambda: grid.near((0, 0, 0))),
        ("is a PointGrid, but is given Tensor", lambda: count_near.run(4, x, x)),
        (r"shape \(2,\)", lambda: count_near.run(4, lw.PointGrid(x[:, :2], 1), x)),
        (
            "no fixed length",
            lambda: lw.kernel("def f(g: lw.PointGrid):\n a = sum(g.near((0, 0, 0)))").source(),
        ),
    ]:
        with pytest.raises(lw.Error, match=f"(?s){words}.*Fix: "):
            action()


def test_the_dam_break_follows_the_experiment(tmp_path, monkeypatch):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "sph_dam_break.py"))
    monkeypatch.chdir(tmp_path)
    with lw.Device("cpu").use():
        history = example["main"](quick=True)
        assert lw.read_png("sph_dam_break.png").shape[2] == 3
    front, energy, density = np.transpose(list(history.values()))
    # The front in figure 3 of Martin and Moyce (1952), as PySPH has digitised it. The unit of time
    # is sqrt(width / 2 g).
    for time, measured in [(1.219, 1.474), (1.997, 2.292), (2.547, 2.995)]:
        assert np.interp(time / 2**0.5, list(history), front) == pytest.approx(measured, rel=0.1)
    assert energy[0] == pytest.approx(1, abs=1e-3)
    assert np.all(energy <= np.minimum.accumulate(energy) + 0.01)
    assert density.max() < 1.15  # An impact at a tenth of the speed of sound.
