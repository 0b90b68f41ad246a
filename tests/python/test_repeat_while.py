"""`repeat_while`, by itself and inside graphs and other loops."""

import contextlib
import time

import numpy as np
import pytest

import lanewise as lw


def directly(work):
    work()


def in_a_graph(work):
    lw.Graph.record(None, work).launch()


both_ways = pytest.mark.parametrize("run", [directly, in_a_graph])


@lw.kernel
def collatz(n: lw.InOut[lw.int32], steps: lw.InOut[lw.int32], flag: lw.InOut[lw.int32]):
    n[0] = n[0] // 2 if n[0] % 2 == 0 else 3 * n[0] + 1
    steps[0] += 1
    flag[0] = (n[0] - 1) << 8


@both_ways
def test_a_kernel_ends_the_loop(device, run):
    state = lw.asarray([27, 0, 1], dtype=lw.int32)
    n, steps, flag = state[0:1], state[1:2], state[2:3]
    run(lambda: lw.repeat_while(flag, lambda: collatz.launch(1, n, steps, flag)))
    assert state.tolist() == [1, 111, 0]


@both_ways
def test_tensors_in_the_body_are_computed_anew_in_each_turn(device, run):
    x, flag, calls = lw.asarray([1.0, 2.0]), lw.asarray(True), []
    before = x * 10

    def body():
        calls.append(1)
        x[...] = x * 2
        flag[...] = lw.sum(x) < 100

    run(lambda: lw.repeat_while(flag, body))
    assert (x.tolist(), before.tolist(), calls) == ([64, 128], [10, 20], [1])


@both_ways
def test_a_false_flag_runs_no_turn(device, run):
    x, flag, made = lw.ones(3), lw.asarray([False]), []

    def body():
        made.append(x + 5)
        x[...] += 1
        flag[...] = False

    run(lambda: lw.repeat_while(flag, body))
    assert (x.tolist(), made[0].tolist()) == ([1, 1, 1], [0, 0, 0])


def test_loops_nest_in_a_graph_that_is_launched_again(device):
    size, total = lw.asarray(4, dtype=lw.int32), lw.asarray(0, dtype=lw.int32)

    def count(limit, each):
        k = lw.zeros((), dtype=lw.int32)
        flag = k < limit

        def body():
            each(k)
            k[...] += 1
            flag[...] = k < limit

        lw.repeat_while(flag, body)

    def work():
        count(size, lambda i: count(i, lambda j: total.__iadd__(i * j)))
        total[...] += 1000

    graph = lw.Graph.record(device, work)
    expected = 0
    for n in (4, 0, 7):
        size[...] = n
        graph.launch()
        expected += 1000 + sum(i * j for i in range(n) for j in range(i))
        assert int(total) == expected


@lw.kernel
def walk(x: lw.In[lw.int32], at: lw.InOut[lw.int32], flag: lw.InOut[lw.int32]):
    flag[0] = x[at[0]] + 1
    at[0] += 1


@both_ways
def test_a_fault_ends_an_endless_loop(device, run):
    x, at, flag = lw.ones(5, lw.int32), lw.zeros(1, lw.int32), lw.ones(1, lw.int32)

    def work():
        run(lambda: lw.repeat_while(flag, lambda: walk.launch(1, x, at, flag)))
        device.synchronize()

    with pytest.raises(lw.KernelFault) as caught:
        work()
    assert caught.value.index == (5,)
    with contextlib.suppress(
        lw.KernelFault
    ):  # Unless `synchronize` threw it, the array has it too.
        at.numpy()
    assert at.tolist() == [6]


@both_ways
def test_loops_that_cannot_work_are_refused(device, run):
    flag, state = lw.asarray(True), {}

    def rebinds():
        state["x"] = state["x"] + 1
        flag[...] = state["x"] < 5

    def with_rebinding():
        state["x"] = lw.eval(lw.zeros(()))
        lw.repeat_while(flag, rebinds)

    with pytest.raises(ValueError, match=r"x \+= 1"):
        run(with_rebinding)
    with pytest.raises(ValueError, match="never writes its flag"):
        run(lambda: lw.repeat_while(flag, lambda: None))
    with pytest.raises(ValueError, match="cannot wait"):
        run(lambda: lw.repeat_while(flag, lambda: bool(flag)))
    with pytest.raises(ValueError, match="one element"):
        run(lambda: lw.repeat_while(lw.zeros(2, lw.bool), lambda: None))
    with pytest.raises(TypeError, match="bool or integer"):
        run(lambda: lw.repeat_while(lw.zeros(1), lambda: None))


def test_a_derivative_through_the_loop_is_refused(reference):
    def halved(x):
        flag = lw.asarray(True)

        def body():
            x[...] /= 2
            flag[...] = x > 1

        lw.repeat_while(flag, body)
        return x

    with pytest.raises(lw.NotDifferentiable):
        lw.grad(halved)(lw.asarray(9.0))


def test_a_signal_ends_an_endless_loop_on_the_host(run_script):
    printed = run_script("""
        import signal
        import lanewise as lw

        signal.signal(signal.SIGALRM, signal.default_int_handler)
        flag = lw.asarray(True, device="reference")
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        try:
            lw.repeat_while(flag, lambda: flag.fill(True))
        except KeyboardInterrupt:
            print(bool(flag))
    """)
    assert printed == "True\n"


def test_the_host_does_not_wait_on_cuda(cuda):
    x, flag = lw.zeros(1 << 26), lw.asarray(True)

    def body():
        x[...] += 1
        flag[...] = x[0] < 1000

    for _ in range(2):  # The first time compiles.
        start = time.perf_counter()
        for _ in range(3):
            x[...], flag[...] = 0, True
            lw.repeat_while(flag, body)
        queued = time.perf_counter() - start
        cuda.synchronize()
    assert queued < (time.perf_counter() - start) / 4
    np.testing.assert_array_equal(x[-3:].numpy(), 1000)
