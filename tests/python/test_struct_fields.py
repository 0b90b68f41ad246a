"""Structs whose numbers match, but whose names may not."""

import numpy as np
import pytest

import lanewise as lw

f32 = lw.float32


@lw.struct
class Body:
    x: f32
    m: f32


@lw.struct
class Turned:
    m: f32
    x: f32


@lw.struct
class Outer:
    body: Body


@lw.kernel
def push(p: lw.InOut[Body]):
    p[lw.index()].x += p[lw.index()].m


def refused():
    return pytest.raises(TypeError, match=r'field "x" at byte 0, but is given .* at byte 4')


def test_a_name_in_another_place_is_refused(host_device):
    @lw.kernel
    def push_inner(p: lw.InOut[Outer]):
        p[lw.index()].body.x += 1

    turned = np.array([(1, 10)], Turned.dtype)
    with refused():
        push.run(1, turned)
    with refused():
        push.launch(1, lw.Buffer(turned))
    with refused():
        push_inner.run(1, np.zeros(1, [("body", Turned.dtype)]))
    with refused():
        lw.Buffer(np.zeros(1, Body.dtype)).write(turned)


@pytest.mark.parametrize("from_file", [False, True])
def test_grids_refuse_it_too(host_device, tmp_path, from_file):
    @lw.stencil
    def pushed(u: lw.Near[Body]):
        return Body(u[0].x + u[0].m, u[0].m)

    if from_file:
        lw.export(tmp_path / "pushed.lwk", {"pushed": pushed})
        pushed = lw.Library.load(tmp_path / "pushed.lwk").stencil("pushed")
    bodies, turned = lw.Grid(1, dtype=Body), lw.Grid(1, dtype=Turned)
    with refused():
        bodies.scatter(np.zeros(1, Turned.dtype))
    with refused():
        pushed.advance(1, turned)
    with refused():
        pushed.apply(bodies, out=turned)
    bodies.scatter(np.array([(10, 1)], Body.dtype))
    pushed.advance(2, bodies)
    assert bodies.gather().tolist() == [(12, 1)]


@pytest.mark.parametrize("names", [("x", "m"), ("f0", "f1"), ("x", "mass")])
def test_other_names_go_by_place(host_device, names):
    records = np.array([(10, 1)], [(name, "f4") for name in names])
    assert push.run(1, records).tolist() == [(11, 1)]


def test_a_struct_of_one_number_is_a_value_too(device):
    @lw.struct
    class Gain:
        factor: lw.float32

    @lw.kernel
    def amplify(gain: Gain, x: lw.InOut[lw.float32]):
        x[lw.index()] *= gain.factor

    assert amplify.run(2, Gain(1.5), [2, 4]).tolist() == [3, 6]


def test_unpacking_one_index_says_how_to_get_two():
    with pytest.raises(lw.CompileError, match=r"Fix: write i, j = lw\.index\(2\)"):
        lw.kernel("def f(x: lw.Out[int, 2]): i, j = lw.index()")
