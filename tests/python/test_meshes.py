"""`Bvh` and `Mesh` against every box or triangle in NumPy."""

import functools
import itertools

import numpy as np
import pytest

import lanewise as lw

vec3 = lw.Vec[lw.float32, 3]


def uniform(*shape, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)


@functools.cache
def box_finder(axes):
    vector = lw.Vec[lw.float32, axes]

    @lw.kernel
    def find(tree: lw.Bvh, a: lw.In[vector], b: lw.In[vector], met: lw.Out[int, 2]):
        i = lw.index()
        for j in tree.overlapping(lw.minimum(a[i], b[i]), lw.maximum(a[i], b[i])):
            met[i, j] += 1
        for j in tree.along(a[i], b[i] - a[i], limit=1.5):
            met[i, j] += 10

    return find


def ray_meets(lows, highs, origin, direction, slack):
    way = (direction / np.linalg.norm(direction, axis=1, keepdims=True))[:, None]
    low, high = lows - origin[:, None], highs - origin[:, None]
    with np.errstate(all="ignore"):
        first, second = np.where(way, low / way, -np.inf), np.where(way, high / way, np.inf)
    enters, leaves = np.minimum(first, second).max(axis=2), np.maximum(first, second).min(axis=2)
    is_level = ((way != 0) | (low <= 0) & (high >= 0)).all(axis=2)
    return is_level & (np.maximum(enters, 0) <= np.minimum(leaves, 1.5) + slack)


def boxes(centres, size=0.2):
    half = np.abs(uniform(*centres.shape, seed=5)) * np.float32(size)
    return centres - half, centres + half


BOXES = {
    "none": boxes(uniform(0, 3)),
    "one": boxes(uniform(1, 3), 2),
    "two": boxes(uniform(2, 3), 1),
    "many": boxes(uniform(777, 3)),
    "flat": boxes(uniform(300, 2)),
    "equal": (np.zeros((100, 3), "f"), np.ones((100, 3), "f")),
    "far apart": boxes(np.vstack([uniform(200, 3), uniform(20, 3) * np.float32(1e37)])),
    "ever closer": boxes(
        np.float32(0.5) ** np.arange(120, dtype="f")[:, None] * np.ones(3, "f"), 0
    ),
    "infinite": (
        np.float32([[-np.inf] * 3, [0, 0, 0]]),
        np.float32([[np.inf, np.inf, 0], [1, 1, 1]]),
    ),
}


@pytest.mark.parametrize("name", BOXES)
def test_each_box_comes_once(device, name):
    lows, highs = BOXES[name]
    axes = lows.shape[1]
    a, b = uniform(60, axes, seed=1), uniform(60, axes, seed=2)
    a[:20], b[:20] = np.round(a[:20]), np.round(a[:20])  # Along the sides of boxes.
    b[:20, 0] += 0.5
    met = box_finder(axes).run(60, lw.Bvh(lows, highs), a, b, out=[(60, len(lows))])
    overlaps = (lows <= np.maximum(a, b)[:, None]) & (highs >= np.minimum(a, b)[:, None])
    np.testing.assert_array_equal(met % 10, overlaps.all(axis=2))
    ray = (lows, highs, a.astype(float), (b - a).astype(float))
    assert np.all(ray_meets(*ray, 0) <= met // 10)
    assert np.all(met // 10 <= ray_meets(*ray, 1e-5))


@functools.cache
def prober(dtype):
    vector = lw.Vec[dtype, 3]

    @lw.kernel
    def probe(mesh: lw.Mesh, at: lw.In[vector], way: lw.In[vector], out: lw.Out[dtype, 3]):
        i = lw.index()
        for row, hit in enumerate((mesh.ray(at[i], way[i]), mesh.closest(at[i]))):
            fields = (hit.found, hit.distance, hit.face, *hit.point, *hit.normal, *hit.weights)
            for k, value in enumerate(fields):
                out[row, k, i] = dtype(value)
        out[2, 0, i] = dtype(mesh.inside(at[i]))

    return probe


def probe(mesh, at, way):
    return prober(mesh.dtype).run(len(at), mesh, at, way, out=[(3, 12, len(at))])


def dot(a, b):
    return (a * b).sum(axis=-1)


def ray_distances(corners, origin, direction):
    a, b, c = corners.astype(float).transpose(1, 0, 2)
    way = (direction / np.linalg.norm(direction.astype(float), axis=1, keepdims=True))[:, None]
    normal, start = np.cross(b - a, c - a), origin[:, None] - a
    with np.errstate(all="ignore"):
        t = -dot(start, normal) / dot(way, normal)
        u = dot(np.cross(start, c - a), way) / dot(way, normal)
        v = dot(np.cross(b - a, start), way) / dot(way, normal)
        return np.where((t >= 0) & (u >= 0) & (v >= 0) & (u + v <= 1), t, np.inf)


def point_distances(corners, at):
    corners, p = corners.astype(float), at[:, None].astype(float)
    normal = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    best, is_over = np.inf, dot(normal, normal) > 0
    with np.errstate(all="ignore"):
        for k in range(3):
            start, edge = p - corners[:, k], corners[:, (k + 1) % 3] - corners[:, k]
            share = np.clip(np.nan_to_num(dot(start, edge) / dot(edge, edge)), 0, 1)
            best = np.minimum(best, np.linalg.norm(start - share[..., None] * edge, axis=-1))
            is_over = is_over & (dot(np.cross(edge, start), normal) >= 0)
        return np.where(is_over, np.abs(dot(start, normal)) / np.sqrt(dot(normal, normal)), best)


def soup(count):
    corners = uniform(count, 1, 3) + uniform(count, 3, 3, seed=3) * np.float32(0.4)
    corners[3::10, 1] = corners[3::10, 0]  # Lines and points.
    corners[4::10] = corners[4::10, :1]
    return corners


@pytest.mark.parametrize(("count", "scale"), [(0, 1), (1, 1), (300, 1), (99, 1e-25), (99, 1e25)])
def test_hits_are_the_nearest(device, count, scale):
    corners, at, way = (
        soup(count) * np.float32(scale),
        uniform(80, 3, seed=1) * np.float32(scale),
        uniform(80, 3, seed=2),
    )
    way[:20, 1:] = 0
    mesh = lw.Mesh(corners.reshape(-1, 3), np.arange(3 * count, dtype=np.int32).reshape(-1, 3))
    out = probe(mesh, at, way * 7)
    for hit, distances in zip(
        out, (ray_distances(corners, at, way), point_distances(corners, at)), strict=False
    ):
        expected = distances.min(axis=1, initial=np.inf)
        np.testing.assert_allclose(hit[1] / scale, expected / scale, atol=2e-5)
        found = np.isfinite(expected)
        np.testing.assert_array_equal(hit[0], found)
        assert np.all(hit[2, ~found] == -1)
        own = corners[hit[2, found].astype(int)].astype(float) / scale
        point, normal, weights = hit[3:, found].T.astype(float).reshape(-1, 3, 3).transpose(1, 0, 2)
        np.testing.assert_allclose(dot(own.mT, weights[:, None]), point / scale, atol=1e-6)
        np.testing.assert_allclose(
            np.linalg.norm(point - at[found], axis=1) / scale, expected[found] / scale, atol=2e-5
        )
        area = np.cross(own[:, 1] - own[:, 0], own[:, 2] - own[:, 0])
        np.testing.assert_allclose(normal * np.linalg.norm(area, axis=1)[:, None], area, atol=1e-6)


def cube(cuts):
    """Its sides are lattices of triangles, some turned one way and some the other."""
    side = cuts + 1
    vertices = np.indices((side,) * 3).reshape(3, -1).T * 2 / cuts - 1
    number, triangles = np.arange(side**3).reshape((side,) * 3), []
    for axis, wall in itertools.product(range(3), (0, -1)):
        k = number.take(wall, axis)
        for third in (k[1:, :-1], k[:-1, 1:]):
            triangles.append(np.stack([k[:-1, :-1], k[1:, 1:], third], -1).reshape(-1, 3))
    return vertices, np.concatenate(triangles).astype(np.int32)


@pytest.mark.parametrize("centre", [0, 1000])
def test_no_ray_slips_through_a_corner_or_an_edge(device, real, centre):
    vertices, triangles = cube(3)
    shape = vertices @ np.linalg.qr(uniform(3, 3))[0] * [1, 30, 0.1] + centre
    for dtype in {np.dtype("f"), real.dtype}:
        corners = shape.astype(dtype)[triangles]
        targets = np.vstack([corners[:, 0], *((corners[:, 0] + corners[:, k]) / 2 for k in (1, 2))])
        at = (centre + uniform(len(targets), 3) * 0.03).astype(dtype)
        out = probe(lw.Mesh(shape.astype(dtype), triangles), at, targets - at)
        np.testing.assert_allclose(out[0, 1], np.linalg.norm(targets - at, axis=1), rtol=0.02)
        assert out[2, 0].all()


def test_inside_counts_a_corner_or_an_edge_once(device):
    vertices, triangles = cube(4)
    at = (np.indices((13, 13, 4)).reshape(3, -1).T * [0.25, 0.25, 0.9] - [1.5, 1.5, 1.4]).astype(
        "f"
    )
    out = probe(lw.Mesh(vertices.astype("f"), triangles), at, at * 0 + np.float32([0, 0, -1]))
    size = np.abs(at).max(axis=1)
    np.testing.assert_array_equal(out[2, 0, size != 1], size[size != 1] < 1)
    np.testing.assert_array_equal(out[0, 0], (np.abs(at[:, :2]).max(axis=1) <= 1) & (at[:, 2] > -1))
    with lw.Device("cpu").use():
        again = probe(lw.Mesh(vertices.astype("f"), triangles), at, at * 0 + np.float32([0, 0, -1]))
    if not device.name.startswith("webgpu"):
        np.testing.assert_array_equal(out, again)


@lw.kernel
def within(mesh: lw.Mesh, tree: lw.Bvh, limit: lw.float32, out: lw.Out[int]):
    for j in tree.overlapping((0, 0, 0), (0, 0, 0)):
        for _ in tree.along((0, 0, 0), (1, 0, 0)):
            out[0] += int(mesh.ray((0, 0, j / 8), (0.01, 0, 0), limit).found)
        out[1] += int(mesh.closest((0, 0, 0), limit=limit).found)


def test_queries_nest_have_limits_and_follow_updates_in_a_graph(device):
    vertices, triangles = cube(1)
    x, out = lw.asarray(vertices, dtype=lw.float32), lw.zeros(2, dtype=lw.int32)
    mesh, tree = lw.Mesh(x, triangles), lw.Bvh(-lw.ones((3, 3)), lw.ones((3, 3)))

    def step():
        within.launch(1, mesh, tree, 2.0, out)
        x[...] *= 2
        mesh.update(x)
        tree.update(x[:3], x[:3] * 0 + x[7])

    graph = lw.Graph.record(device, step)
    for expected in ([9, 3], [1, 1], [0, 0]):
        graph.launch()
        assert out.tolist() == expected


@lw.kernel
def measure(mesh: lw.Mesh, at: lw.In[vec3], way: lw.In[vec3], out: lw.Out[lw.float32]):
    i = lw.index()
    hit, nearest = mesh.ray(at[i], way[i]), mesh.closest(at[i])
    out[i] = nearest.distance + nearest.point.x + (hit.distance + hit.point.y if hit.found else 0)


def test_gradients_match_differences_of_the_oracle(device):
    corners, at, way = soup(12) * 2, uniform(20, 3, seed=1), uniform(20, 3, seed=2)
    way = (corners[np.arange(20) % 3].mean(axis=1) - at) + way / 20
    triangles = np.arange(36, dtype=np.int32).reshape(-1, 3)
    keeps = np.arange(12) % 10 < 3
    corners[~keeps] += 50  # Lines and points have no derivative, and must spoil none.

    def total(vertices, origins, directions):
        out = lw.empty(20)
        measure.launch(20, lw.Mesh(vertices, triangles), origins, directions, out)
        return lw.sum(out)

    def oracle(vertices, origins, directions):
        own = vertices.reshape(-1, 3, 3)
        t = ray_distances(own, origins, directions).min(axis=1)
        y = origins[:, 1] + t * directions[:, 1] / np.linalg.norm(directions, axis=1)
        near, ahead, behind = (
            point_distances(own, origins + np.array([h, 0, 0])).min(axis=1)
            for h in (0, 1e-4, -1e-4)
        )
        x = origins[:, 0] - (ahead**2 - behind**2) / 4e-4
        assert np.isfinite(t).sum() > 2
        return (near + x).sum() + (t + y)[np.isfinite(t)].sum()

    given = [corners.reshape(-1, 3), at, way]
    slopes = lw.grad(total, argnums=(0, 1, 2))(*map(lw.asarray, given))
    for k, slope in enumerate(slopes):
        step = uniform(*slope.shape, seed=9).astype(float) * 1e-5
        ahead, behind = (
            oracle(*(x + (sign * step if j == k else np.zeros(3)) for j, x in enumerate(given)))
            for sign in (1, -1)
        )
        assert (slope.numpy() * step).sum() == pytest.approx((ahead - behind) / 2, rel=2e-3)


def test_grad_in_a_kernel_gives_the_way_out(device):
    @lw.kernel
    def away(mesh: lw.Mesh, out: lw.Out[vec3]):
        out[0] = lw.grad(lambda p: mesh.closest(p).distance)(vec3(4, 5, 0.3))

    vertices, triangles = cube(2)
    np.testing.assert_allclose(
        away.run(1, lw.Mesh(vertices.astype("f"), triangles)), [[0.6, 0.8, 0]], atol=1e-6
    )


def test_the_slope_of_a_distance_is_the_normal_even_on_the_surface(device):
    @lw.kernel
    def slopes(mesh: lw.Mesh, at: lw.In[vec3], out: lw.Out[vec3]):
        out[lw.index()] = lw.grad(lambda p: mesh.closest(p).distance)(at[lw.index()])

    corners = uniform(3, 3)
    at = (np.random.default_rng(0).dirichlet([3] * 3, 50) @ corners).astype("f")
    found = slopes.run(50, lw.Mesh(corners, [[0, 1, 2]]), at)
    np.testing.assert_allclose(found @ (corners - corners[0]).T, 0, atol=1e-5)
    assert np.median(np.linalg.norm(found, axis=1)) == pytest.approx(1)


def test_the_closest_point_of_a_sliver(device):
    turn = np.linalg.qr(uniform(3, 3))[0]
    corners = (np.array([[0, 0, 0], [1, 0, 0], [0.6, 3e-4, 0]]) @ turn).astype("f")
    at = (np.random.default_rng(0).dirichlet([3] * 3, 50) @ corners).astype("f")
    assert probe(lw.Mesh(corners, [[0, 1, 2]]), at, at)[1, 1].max() < 1e-6


def test_bad_data_is_a_fault_with_its_position(device):
    vertices, triangles = cube(1)
    vertices = vertices.astype("f")
    mesh = lw.Mesh(vertices, triangles)

    def changed(array, value):
        copy = array.copy()
        copy[5] = value
        return copy

    def finished(action):
        try:
            action()
        finally:
            device.synchronize()

    for words, action in [
        ("the vertices", lambda: lw.Mesh(vertices, changed(triangles, [0, 8, 1]))),
        ("the vertices", lambda: lw.Mesh(vertices, changed(triangles, [0, -1, 1]))),
        ("NaN", lambda: lw.Mesh(changed(vertices, np.nan), triangles)),
        ("NaN", lambda: lw.Bvh(vertices, changed(vertices, np.nan))),
        ("above its high", lambda: lw.Bvh(changed(vertices, 2), vertices)),
        ("no direction", lambda: probe(mesh, vertices, changed(vertices, 0))),
        ("NaN", lambda: probe(mesh, changed(vertices, np.nan), vertices)),
    ]:
        with pytest.raises(lw.KernelFault, match=words) as caught:
            finished(action)
        assert caught.value.lane == (5,)


def test_bad_arguments(reference):
    x = lw.zeros((4, 3))
    for words, action in [
        ("triangles of float32", lambda: lw.Mesh(x, x)),
        (r"triangles of the shape \(3\)", lambda: lw.Mesh(x, [0, 1, 2])),
        (r"shape \(4, 2\)", lambda: lw.Mesh(x[:, :2], [[0, 1, 2]])),
        (
            "whole result",
            lambda: lw.kernel("def f(m: lw.Mesh):\n assert m.closest((0, 0, 0))").source(),
        ),
        ("4 lows and 2 highs", lambda: lw.Bvh(x, x[:2])),
        ("3 axes of float64", lambda: lw.Bvh(x, np.zeros((4, 3)))),
    ]:
        with pytest.raises(lw.Error, match=f"(?s){words}.*Fix: "):
            action()
