"""Vectors, matrices and structs."""

import ctypes

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lanewise as lw

f32 = lw.float32
vec3, mat3 = lw.Vec[f32, 3], lw.Mat[f32, 3, 3]
RANDOM = np.random.default_rng(3)
GRAVITY = vec3(0, -10, 0)


@lw.struct
class Particle:
    position: vec3
    mass: f32 = 1.0
    hits: lw.int32

    @property
    def weight(self):
        return self.mass * GRAVITY

    def moved(self, by):
        return Particle(self.position + by, self.mass, hits=self.hits)


@lw.struct
class Padded:
    flag: bool
    inner: Particle
    small: lw.int16


def test_a_struct_has_cs_layout():
    class Inner(ctypes.Structure):
        _fields_ = (("p", ctypes.c_float * 3), ("m", ctypes.c_float), ("h", ctypes.c_int32))

    class Outer(ctypes.Structure):
        _fields_ = (("flag", ctypes.c_bool), ("inner", Inner), ("small", ctypes.c_int16))

    assert (Particle.dtype.itemsize, Padded.dtype.itemsize) == (20, ctypes.sizeof(Outer))
    assert Padded.dtype.fields["small"][1] == Outer.small.offset
    assert (Particle(hits=2).mass, Particle(hits=2).hits) == (1, 2)


def test_twenty_records_keep_the_hosts_layout(device):
    @lw.kernel
    def fall(p: lw.InOut[Particle], wind: vec3, extra: Padded):
        i = lw.index()
        p[i] = p[i].moved(p[i].weight + wind)
        p[i].position.z += extra.inner.mass
        copy = p[i]
        copy.mass = 0
        if i % 2 and extra.flag:
            copy.hits = extra.small
        p[i].hits += copy.hits

    host = np.zeros(20, Particle.dtype)
    host["position"], host["mass"] = RANDOM.integers(9, size=(20, 3)), np.arange(20)
    expected = host.copy()
    expected["position"] += host["mass"][:, None] * GRAVITY + (1, 2, 3.5)
    expected["hits"][1::2] = 4
    arguments = ((1, 2, 3), Padded(True, Particle(mass=0.5), 4))
    assert_array_equal(fall.run(20, host, *arguments), expected, strict=True)
    buffer = lw.Buffer(np.zeros_like(host))
    buffer.write(host)
    fall.launch(20, buffer, *arguments)
    assert_array_equal(buffer.numpy(), expected, strict=True)
    assert (buffer.shape, buffer.device) == ((20,), device)


def test_storing_a_field_leaves_the_others_alone(reference):
    @lw.kernel
    def share(p: lw.InOut[Particle]):
        if lw.index() == 0:
            p[0].mass = 5
        elif lw.index() == 1:
            p[0].position.xy = (1, 2)
        else:
            lw.atomic_add(p[0].hits, 1)

    # This device would report a race.
    assert share.run(4, [Particle()])[0] == Particle((1, 2, 0), 5, 2)


def test_vectors_and_matrices_match_numpy(device):
    @lw.kernel
    def algebra(m: lw.In[mat3], v: lw.In[vec3], out: lw.Out[vec3, 2]):
        i = lw.index()
        a, b = m[i], v[i]
        total = vec3()
        for k in range(3):
            total += a[k] * b[k]
        results = [a @ b, total, lw.inverse(a) @ b, (a @ a.T)[1], lw.cross(b, a[0])]
        results += [lw.normalize(b), vec3(lw.dot(b, b), lw.length(b), lw.determinant(a))]
        results += [lw.sqrt(b.zyx) / 2, lw.select(b > 0.5, b, -1), vec3(b.xy, b == b)]
        for k, result in enumerate(results):
            out[i, k] = result

    m, v = RANDOM.random((4, 3, 3), np.float32) + np.eye(3, dtype="f4"), RANDOM.random((4, 3), "f4")
    out = lw.zeros((4, 10, 3))
    algebra.launch(4, lw.asarray(m), lw.asarray(v), out)
    for a, b, result in zip(m, v, out.numpy(), strict=True):
        size = np.linalg.norm(b)
        expected = [a @ b, b @ a, np.linalg.solve(a, b), (a @ a.T)[1], np.cross(b, a[0]), b / size]
        expected += [(b @ b, size, np.linalg.det(a)), np.sqrt(b[::-1]) / 2]
        assert_allclose(result, [*expected, np.where(b > 0.5, b, -1), (*b[:2], 1)], atol=1e-4)
    assert_array_equal(algebra.run(4, m, v, out=[(4, 10)]), out.numpy())


def test_arrays_that_do_not_hold_whole_records_are_refused(reference):
    @lw.kernel
    def take(v: lw.In[vec3], p: lw.In[Particle], by: lw.Vec[int, 2]):
        pass

    v, p = lw.zeros((2, 3)), lw.Buffer(np.zeros(2, Particle.dtype))
    for arguments in (
        (lw.zeros((2, 4)), p, (1, 2)),
        (lw.zeros((2, 4))[:, :3], p, (1, 2)),
        (v[:, ::-1], p, (1, 2)),
        (v, lw.zeros((2, 5)), (1, 2)),
        (v, np.zeros(2, Particle.dtype), (1, 2)),
        (v, p, (1.5, 2)),
        (v, p, (1, 2, 3)),
    ):
        with pytest.raises(lw.Error, match="\nFix: "):
            take.launch(1, *arguments)


def test_sample_takes_vectors_and_a_slice_of_a_volume(device):
    vec2 = lw.Vec[lw.float32, 2]

    @lw.kernel
    def blend(volume: lw.In[lw.Vec[lw.uint8, 2], 3], out: lw.Out[vec2]):
        k = lw.index()
        out[k] = lw.sample(volume[k], (0.5, 1.25), lw.Boundary.periodic())

    volume = np.arange(0, 160, 10, dtype=np.uint8).reshape(2, 2, 2, 2)
    expected = np.einsum("kijc,i,j->kc", volume, [0.5, 0.5], [0.25, 0.75])
    assert blend.run(2, volume).tolist() == expected.tolist()


def test_sample_refuses_structs():
    @lw.struct
    class Pair:
        first: lw.float32

    with pytest.raises(lw.CompileError, match=r"sample is given an array of Pair"):

        @lw.kernel
        def blend(image: lw.In[Pair, 2]):
            lw.sample(image, (0, 0), lw.Boundary.clamp())


def test_a_product_of_integers_quotients_keeps_its_digits_beside_64_bits(device):
    @lw.kernel
    def thirds(v: lw.Vec[lw.int32, 2], scale: lw.int64, out: lw.Out[lw.int64]):
        out[0] = int(lw.dot(v / 3, v / 7) * scale)

    if lw.float64 in device.info.missing_types:
        pytest.skip("this device lacks float64")
    assert thirds.run(1, (1, 2), 10**12).tolist() == [int(5 / 21 * 10**12)]


def test_a_vectors_atomics_go_to_its_components(device):
    @lw.kernel
    def gather(points: lw.In[vec3], sums: lw.Out[vec3], highest: lw.Out[vec3]):
        i = lw.index()
        lw.atomic_add(sums[0], points[i])
        lw.atomic_sub(sums[1], 1.0)
        lw.atomic_max(highest[i % 2], points[i])

    points = RANDOM.integers(0, 99, (50, 3)).astype(np.float32)
    sums, highest = gather.run(50, points, out=[2, 2])
    assert_array_equal(sums, [points.sum(0), [-50] * 3])
    assert_array_equal(highest, [points[::2].max(0), points[1::2].max(0)])
