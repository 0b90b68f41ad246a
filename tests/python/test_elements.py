"""An index that leaves no axes gives a value; and copies between views of one host array."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lanewise as lw

# Each is valid for NumPy and for Lanewise, and may set `s`.
PROGRAMS = [
    "x[0], x[2] = x[2], x[0]",
    "m[0, 1], m[1][0] = m[1][0], m[0, 1]",
    "x[0], x[1], x[2] = reversed(x)",
    "x[0] += 1; m[1, 1] *= x[0]",
    "s = x[0]; s += 1",
    "s = x[0]; x[0] = 9",
    "s = x[0]; x += 1; s *= 2",
    "u = x[0]; u += 1; s = u; u += 1",
    "s = x[0]; s += x; s[0] = 5",
    "s = x[0, ...]; s += 1; x[0] += 1",
    "s = x[..., 1]; s[...] = 7",
    "s = list(x)[1]; x[:] = 0",
    "s = x[1, ...][()]; x[1] = 0",
    "s = x[x[0]]; u = s; u += 5",
    "for s in x: s += 1",
    "for row in m: row += 1",
    "x -= x[0]",
]


@pytest.mark.parametrize("shared", [False, True])
def test_elements_behave_as_numpys_scalars(device, shared):
    if shared and device != "cpu":
        pytest.skip("only cpu shares NumPy's memory")
    for program in PROGRAMS:
        theirs = {"x": np.int32([1, 2, 3]), "m": np.int32([[1, 2], [3, 4]]), "s": np.int32([])}
        make = lw.from_dlpack if shared else lw.asarray
        ours = {name: make(array.copy()) for name, array in theirs.items()}
        exec(program, theirs)
        exec(program, ours)
        for name in "xms":
            assert_array_equal(ours[name].numpy(), theirs[name], program, strict=True)


def test_an_element_is_a_snapshot(device):
    x = lw.asarray([1.0, 2.0, 3.0])
    first, last, later = x[0], x[2], (x * 2)[1]
    assert first.item() == 1
    x.write(np.float32([7, 8, 9]))
    assert [first.item(), last.item(), later.item()] == [1, 3, 4]
    for view in lw.unstack(x):
        view += 1
    assert x.numpy().tolist() == [8, 9, 10]


def test_a_snapshot_outlasts_writes_by_another_library():
    host = np.float32([1, 2])
    shared = lw.from_dlpack(host)
    own = lw.asarray([3.0, 4.0], device=shared.device)
    borrowed, lent = shared[0], own[0]
    host[0] = np.from_dlpack(own)[0] = 9
    assert [borrowed.item(), lent.item(), own[0].item()] == [1, 3, 9]


@pytest.mark.parametrize(
    "source",
    ["s[...] = 5", "s[()] += 1", "s.write(np.ones((), 'f4'))", "lw.scatter_add(s, (), 1)"],
)
def test_writing_to_an_element_names_the_view(reference, source):
    with pytest.raises(ValueError, match=r"Fix: .*x\[i, \.\.\.\]"):
        exec(source, {"lw": lw, "np": np, "s": lw.zeros(3)[0]})


@lw.kernel
def add_to(amount: lw.float32, y: lw.InOut[lw.float32]):
    y[lw.index()] += amount


def test_elements_work_in_graphs_and_as_a_kernels_values(device):
    def step(x, add):
        x[0], x[2] = x[2], x[0]
        x[1] += x[0]
        add(x[1], x)

    x, host = lw.asarray([1.0, 2.0, 3.0]), np.float32([1, 2, 3])
    graph = lw.Graph.record(device, lambda: step(x, lambda *given: add_to.launch(3, *given)))
    for _ in range(3):
        graph.launch()
        step(host, lambda amount, y: np.add(y, amount, out=y))
    assert_array_equal(x, host)


def test_an_element_keeps_its_value_when_a_graph_or_a_kernel_writes(device):
    x = lw.asarray([1.0, 2.0])
    graph = lw.Graph.record(device, lambda: add_to.launch(2, 10, x))
    first = x[0]
    graph.launch()
    second = x[0]
    add_to.launch(2, second, x)
    assert [first.item(), second.item(), x[0].item()] == [1, 11, 22]


PARTS = [
    (np.s_[1:], np.s_[:-1]),
    (np.s_[:-1], np.s_[1:]),
    (np.s_[2::2], np.s_[:-2:2]),
    (np.s_[:], np.s_[::-1]),
    (np.s_[::-1], np.s_[:]),
]
COPIES = [
    "lw.from_dlpack(target).write(source)",
    "lw.from_dlpack(source).read_into(target)",
    "lw.from_dlpack(source).read_async(target).get()",
    "lw.from_dlpack(target)[...] = lw.from_dlpack(source)",
    "lw.from_dlpack(target)[...] = source",
    "t = lw.from_dlpack(target); t += lw.from_dlpack(source); t -= lw.from_dlpack(before)",
]


@pytest.mark.parametrize("copy", COPIES)
def test_overlapping_host_memory_acts_as_if_copied_first(copy):
    for k, (to, origin) in enumerate(PARTS):
        host = np.arange(2**23 if k < 2 else 2**17, dtype=np.int32)
        expected, before = host.copy(), host[to].copy()
        expected[to] = host[origin]
        exec(copy, {"lw": lw, "target": host[to], "source": host[origin], "before": before})
        assert np.array_equal(host, expected), (to, origin)


def test_a_write_through_a_position_on_the_device_is_never_lost(device):
    a, k = lw.zeros((2, 2)), lw.argmax(lw.asarray([0, 1]))
    a[k] += 1
    a[k, ...] *= 3
    a[k, k, ...] += 1
    a[0, k] = 2
    for part in (a[k], a[k, ...], a[k, k, ...]):
        with pytest.raises(ValueError, match="read-only"):
            part += 1
    with pytest.raises(ValueError, match="read-only"):
        a[k][0] = 9
    with pytest.raises(ValueError, match="read-only"):
        a[k][1:] += 9
    assert a.numpy().tolist() == [[0, 2], [3, 4]]
