"""Recorded graphs, beside NumPy running the same statements again and again."""

import os
import random

import numpy as np
import pytest

import lanewise as lw

SEEDS = range(int(os.environ.get("LANEWISE_TEST_EXAMPLES", "10")))
SHAPE = (6, 3)
vec3 = lw.Vec[lw.int32, 3]


@lw.kernel
def turn_some(x: lw.In[vec3], out: lw.Out[vec3]):
    i = lw.index()
    if x[i].x % 3 != 0:
        out[i] = x[i].yzx + 1


def turn(xp, x, out):
    if xp is lw:
        turn_some.launch(len(x), x, out)
    else:
        out[...] = np.where(x[:, :1] % 3 != 0, np.roll(x, -1, axis=1) + 1, 0)


FIRST_VALUES = [
    "xp.zeros(SHAPE, dtype=xp.int32)",
    "xp.full(SHAPE, 5, dtype=xp.int32)",
    "xp.ones(SHAPE, dtype=xp.int32) * 3 + 1",
    "xp.reshape(xp.arange(18, dtype=xp.int32), SHAPE)",
    "xp.asarray(HOST, copy=True) - 2",
    "xp.zeros_like(xp.asarray(HOST))",
    "xp.astype(xp.eye(*SHAPE), xp.int32)",
]
VALUES = [
    "{x} * 2 + {y}",
    "{x}[::-1] - 1",
    "{x} + {y}[1]",
    "{x} + {y}[2, 1]",
    "{x} + xp.ones(SHAPE, dtype=xp.int32)",
    "xp.where({x} > {y}, {x}, 7)",
    "xp.roll({x}, 1, axis=0)",
    "{x} + xp.sum({y}, axis=0, dtype=xp.int32)",
    "xp.cumulative_sum({x}, axis=1, dtype=xp.int32)",
    "xp.sort({x}, axis=0)",
    "{x} @ {y}[:3]",
    "xp.asarray(HOST) + {x}",
]
STATEMENTS = [
    "{x} += {value}",
    "{x}[...] = ({value}) % 101",
    "{x}[1::2] -= ({value})[::2]",
    "{x}[:, 1] = {y}[:, 0]",
    "{x}[0] = 4",
    "t = {value}; {y} += 1; {x} ^= t",
    "turn(xp, ({value})[:3], {x}[::2])",
    "turn(xp, {value}, t := xp.empty(SHAPE, dtype=xp.int32)); {x} += t",
]


def random_program(seed):
    pick = random.Random(seed).choice

    def filled(template):
        value = pick(VALUES).format(x=pick("abc"), y=pick("abc"))
        return template.format(x=pick("abc"), y=pick("abc"), value=value)

    start = [f"{name} = {pick(FIRST_VALUES)}" for name in "abc"] + [filled("before = {value}")]
    step = [filled(pick(STATEMENTS)) for _ in range(4)] + [filled("result = {value}")]
    return ["\n".join(lines) for lines in (start, step, [filled(pick(STATEMENTS[:5]))])]


def test_a_graph_replayed_is_its_statements_repeated(device):
    host = np.random.default_rng(0).integers(-9, 9, SHAPE, np.int32)
    for seed in SEEDS:
        start, step, between = random_program(seed)
        ours, numpys = ({"xp": xp, "SHAPE": SHAPE, "HOST": host, "turn": turn} for xp in (lw, np))
        exec(start, ours)
        exec(start, numpys)
        graph = lw.Graph.record(device, lambda step=step, scope=ours: exec(step, scope))
        for _ in range(1 + seed % 4):
            graph.launch()
            exec(between, ours)
            exec(f"{step}\n{between}", numpys)
        for name in ("a", "b", "c", "before", "result"):
            message = f"{name} after\n{start}\n\n{step}\n\n{between}"
            np.testing.assert_array_equal(ours[name].numpy(), numpys[name], message)


def test_a_graph_reads_a_constant_tensor_at_each_replay(device):
    x, v = lw.zeros(1), lw.zeros(1)

    def step():
        x[...] += v * 0.5
        v[...] += 1

    graph = lw.Graph.record(device, step)
    for _ in range(4):
        graph.launch()
    assert x.item() == 3


@pytest.mark.parametrize("new", ["x + 1", "lw.sort(x)", "x * lw.sum(x)", "lw.roll(x, 1) @ m"])
@pytest.mark.parametrize("first", ["lw.zeros(2)", "lw.asarray([1.0, 2.0])"])
def test_rebinding_in_a_recording_is_refused(device, first, new):
    scope = {"lw": lw, "m": lw.eye(2)}
    exec(f"x = {first}; pending = x * 2", scope)
    with pytest.raises(ValueError, match=r"x \+= 1"):
        lw.Graph.record(device, lambda: exec(f"x = {new}", scope))


def test_a_result_cannot_be_read_before_its_graph_has_run(device):
    x, results = lw.ones(3), []
    first = lw.Graph.record(device, lambda: results.append(x + 1))
    second = lw.Graph.record(device, lambda: results.append(results[0] * 2))
    y, z = results
    for read in (y.numpy, y[1:].read_async, lambda: y + 1, lambda: lw.sum(y), second.launch):
        with pytest.raises(ValueError, match="has not run yet"):
            read()
    first.launch()
    second.launch()
    assert z.numpy().tolist() == [4, 4, 4]


def test_a_recording_that_fails_leaves_nothing_to_read(device):
    x, results = lw.ones(3), []

    def fail():
        results.append(lw.sum(x) + 1)
        raise KeyError

    with pytest.raises(KeyError):
        lw.Graph.record(device, fail)
    with pytest.raises(ValueError, match="has not run yet"):
        results[0].item()
