"""Times neighbour searches and mesh queries. Usage: workloads.py cuda|cpu"""

import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

sys.path.insert(0, str(Path(__file__).parents[1]))
from measure import report, time_batch
from spatial import cases

import lanewise as lw

vec3: Any = lw.Vec[lw.float32, 3]
Points: Any = lw.In[vec3]
Floats: Any = lw.Out[lw.float32]
POINTS_PER_CELL = 2**22 / 80**3
WAVES, HEIGHT = 25.0, 0.04


def timed(work: Callable[[], object]) -> float:
    """Each call is waited for, as Warp's were."""
    times = [time_batch(work, lw.default_device().synchronize, 1) for _ in range(4)]
    if times[-1] < 50_000:
        times = [time_batch(work, lw.default_device().synchronize, 1) for _ in range(31)]
    return statistics.median(times[1:])


@lw.kernel
def by_offsets(grid: lw.PointGrid, x: Points, density: Floats) -> None:
    i = grid.order[lw.index()]
    total = 0.0
    for _, offset in grid.offsets(x[i]):
        total += (1 - lw.dot(offset, offset)) ** 3
    density[i] = total


@lw.kernel
def by_positions(grid: lw.PointGrid, x: Points, density: Floats, in_order: lw.Const[bool]) -> None:
    i = grid.order[lw.index()] if in_order else lw.index()
    for j in grid.near(x[i]):
        offset = x[j] - x[i]
        density[i] += (1 - lw.dot(offset, offset)) ** 3


def check_density(density: lw.Tensor, points: Any, side: float | None = None) -> None:
    """At the points in a corner, from those around it."""
    images = points if side is None else np.where(points > side - 2, points - side, points)
    around = images[(images < 5).all(axis=1)].astype(float)
    asked = np.flatnonzero((points < 4).all(axis=1))
    squares = ((around - points[asked, None]) ** 2).sum(axis=2)
    expected = (np.maximum(1 - squares, 0) ** 3).sum(axis=1)
    np.testing.assert_allclose(density.numpy()[asked], expected, rtol=2e-4)


def random_points(count: int) -> tuple[Any, float]:
    side = float(np.float32((count / POINTS_PER_CELL) ** (1 / 3)))
    return np.random.default_rng(0).random((count, 3), np.float32) * np.float32(side - 1e-4), side


def build_and_sum(points: Any, side: float | None = None) -> float:
    x, density = lw.asarray(points), lw.empty(len(points))
    grid = lw.PointGrid(x, 1, None if side is None else (0, side))

    def work() -> None:
        grid.update(x)
        by_offsets.launch(len(points), grid, x, density)

    time = timed(work)
    check_density(density, points, side)
    return time


def tree_time(points: Any, side: float | None) -> float:
    """SciPy only counts, in the order of its tree, which is the least that it can be asked for."""

    def work() -> None:
        tree = cKDTree(points, boxsize=side, balanced_tree=False)
        tree.query_ball_point(points[tree.indices], 1, workers=-1, return_length=True)

    return time_batch(work, lambda: None, 1)


def whole_searches(count: int, has_peer: bool) -> None:
    points, side = random_points(count)
    with_outlier = np.vstack([points[1:], np.float32([[1e7, 1e7, 1e7]])])
    for title, given, box in [
        (cases.BOTH, points, None),
        (cases.PERIODIC, points, side),
        (cases.OUTLIER, with_outlier, None),
    ]:
        report(title, "lanewise", build_and_sum(given, box))
        if has_peer:
            report(title, "cKDTree", tree_time(given.astype(float), box))


def parts_of_a_search(count: int) -> None:
    points = random_points(count)[0]
    x, density = lw.asarray(points), lw.empty(count)
    grid = lw.PointGrid(x, 1)
    report(cases.GRID, "lanewise", timed(lambda: grid.update(x)))
    for title, work in {
        cases.DENSITY: lambda: by_offsets.launch(count, grid, x, density),
        cases.ORDERED: lambda: by_positions.launch(count, grid, x, density, True),
        cases.UNORDERED: lambda: by_positions.launch(count, grid, x, density, False),
    }.items():
        report(title, "lanewise", timed(work))
        check_density(density, points)
    x = lw.take(x, grid.order, axis=0)
    grid.update(x)
    report(
        cases.SORTED, "lanewise", timed(lambda: by_positions.launch(count, grid, x, density, False))
    )
    check_density(density, x.numpy())


def height(x: Any, y: Any) -> Any:
    return HEIGHT * np.sin(WAVES * x) * np.cos(WAVES * y)


def sheet(cuts: int) -> tuple[Any, Any]:
    x, y = np.indices((cuts + 1,) * 2).reshape(2, -1) / cuts
    k = np.arange(len(x), dtype=np.int32).reshape(cuts + 1, -1)
    halves = [np.stack([k[:-1, :-1], third, k[1:, 1:]], -1) for third in (k[1:, :-1], k[:-1, 1:])]
    return np.stack([x, y, height(x, y)], 1).astype("f"), np.stack(halves, 2).reshape(-1, 3)


def target_of(side: Any) -> Any:
    row, column = lw.index(2)
    return vec3((float(column) + 0.5) / float(side), (float(row) + 0.5) / float(side), 0)


Found: Any = lw.Out[vec3, 2]


@lw.kernel
def from_above(mesh: lw.Mesh, found: Found) -> None:
    eye = vec3(0.5, 0.5, 2)
    way = lw.normalize(target_of(len(found)) * 0.96 + vec3(0.02, 0.02, 0) - eye)
    found[lw.index(2)] = eye + way * mesh.ray(eye, way).distance


@lw.kernel
def scattered(mesh: lw.Mesh, found: Found) -> None:
    row, column = lw.index(2)
    a, b, c, d = (lw.random.uniform(1, row * len(found) + column, draw=k) for k in range(4))
    start = vec3(0.2 + 0.6 * a, 0.2 + 0.6 * b, 0.05)
    found[row, column] = mesh.ray(start, vec3(2 * c - 1, 2 * d - 1, -1)).point


@lw.kernel
def closest(mesh: lw.Mesh, found: Found) -> None:
    found[lw.index(2)] = mesh.closest(target_of(len(found)) + vec3(0, 0, 0.05)).point


def query_time(kernel: lw.Kernel, mesh: lw.Mesh, side: int) -> float:
    found = lw.empty((side, side, 3))
    time = timed(lambda: kernel.launch((side, side), mesh, found))
    x, y, z = found.numpy()[::7, ::7].T
    np.testing.assert_allclose(z, height(x, y), atol=1e-4, equal_nan=False)
    assert np.all(x + y > 0)
    return time


def mesh_times(cuts: int, side: int) -> tuple[lw.Mesh, float, float]:
    vertices, triangles = map(lw.asarray, sheet(cuts))
    mesh = lw.Mesh(vertices, triangles)
    return mesh, timed(lambda: lw.Mesh(vertices, triangles)), query_time(from_above, mesh, side)


def meshes() -> None:
    mesh, building, casting = mesh_times(708, 2048)
    report(cases.TREE, "lanewise", building)
    report(cases.RAYS, "lanewise", casting)
    report(cases.SCATTERED, "lanewise", query_time(scattered, mesh, 2048))
    report(cases.CLOSEST, "lanewise", query_time(closest, mesh, 2048))
    vertices, triangles = sheet(708)
    far = lw.Mesh(
        np.vstack([vertices, 1e9 * (1 + np.eye(3, dtype="f"))]),
        np.vstack([np.random.default_rng(0).permutation(triangles), len(vertices) + np.arange(3)]),
    )
    report(cases.FAR, "lanewise", query_time(from_above, far, 2048))
    _, building, casting = mesh_times(2239, 6476)
    report(cases.TREE, "tenfold", building / 10)
    report(cases.RAYS, "tenfold", casting / 10)


def main(name: str) -> None:
    device = lw.Device(name)
    with device.use():
        if name == "cpu":
            return whole_searches(2**19, has_peer=True)
        whole_searches(2**22, has_peer=False)
        parts_of_a_search(2**22)
        report(cases.BOTH, "tenfold", build_and_sum(random_points(10 * 2**22)[0]) / 10)
        meshes()
    if "H200" in str(device.info):
        for title, time in cases.WARP_ON_H200.items():
            report(title, "Warp", time)
    return None


if __name__ == "__main__":
    main(sys.argv[1])
