"""Devices, streams, events, graphs, threads and processes."""

import gc
import pickle
import threading
import weakref

import numpy as np
import pytest

import lanewise as lw

# Source for scripts: `spin(seconds)` starts about that much work, and does not wait.
SPIN = """
import os, signal, threading, time
import lanewise as lw

@lw.kernel
def churn(out: lw.InOut[lw.uint32], rounds: int):
    x = out[lw.index()] + lw.uint32(lw.index())
    for _ in range(rounds):
        x = x * x + 12345
    out[lw.index()] = x

out = lw.zeros(1 << (22 if lw.default_device().info.is_gpu else 14), dtype=lw.uint32)

def timed(rounds, wait=out.device.synchronize):
    start = time.perf_counter()
    churn.launch(out.size, out, rounds)
    wait()
    return time.perf_counter() - start

def spin(seconds):
    global out
    timed(1)
    each = min(timed(10_000), timed(10_000))
    out = lw.zeros(min(int(out.size * seconds / each / 6), 1 << 29), dtype=lw.uint32)
    return timed(60_000, lambda: None)
"""


def test_devices_are_listed_with_reasons():
    listed = lw.devices()
    assert {info.name.split(":")[0] for info in listed} == {
        "cuda",
        "hip",
        "webgpu",
        "cpu",
        "reference",
    }
    for info in listed:
        if info.available:
            assert lw.Device(info.name).info.limits.group_lanes > 0
        else:
            assert info.reason in repr(info)
            with pytest.raises(lw.DeviceError, match="\nFix: ") as caught:
                lw.Device(info.name)
            assert pickle.loads(pickle.dumps(caught.value)).args == caught.value.args


def test_use_nests_and_stays_on_its_thread(reference):
    seen = []
    with lw.Device("cpu").use():
        assert lw.zeros(1).device == lw.Device("cpu")
        with reference.use():
            thread = threading.Thread(target=lambda: seen.append(lw.default_device()))
            thread.start()
            thread.join()
    assert lw.default_device() == reference
    assert seen[0] != reference


def test_streams_that_share_memory_wait_for_each_other(device):
    first, second, x = lw.Stream(), lw.Stream(device), lw.zeros(1000, dtype=lw.int32)
    start = lw.Event.record()
    for stream in (first, second) * 5:
        with stream.use():
            x *= 2
            x += 1
    first.wait(second.record())
    with first.use(unordered=True):
        x += 1
    end = first.record()
    end.synchronize()
    assert end.done()
    assert 0 <= end.seconds_since(start) < 60
    assert (x.numpy() == 1024).all()
    assert first.device == device


def test_a_graph_replays_and_refuses_waits(device):
    x = lw.eval(lw.zeros(4))

    def step():
        x[...] = x * 2 + 1

    graph = lw.Graph.record(device, step)
    for _ in range(3):
        graph.launch()
    assert x.numpy().tolist() == [7] * 4
    with pytest.raises(ValueError, match="cannot wait"):
        lw.Graph.record(device, x.numpy)
    with pytest.raises(ZeroDivisionError):
        lw.Graph.record(device, lambda: 1 / 0)
    assert x[0].item() == 7


def test_memory_returns_to_the_pool(device):
    held = device.memory_stats().in_use
    x = lw.eval(lw.ones(1 << 12))
    assert device.memory_stats().in_use == held + 4 * x.size
    del x
    device.release_cached_memory()
    assert (device.memory_stats().in_use, device.memory_stats().cached) == (held, 0)


def test_threads_define_and_launch_at_once(device):
    results = {}

    def work(k):
        @lw.kernel
        def scale(x: lw.InOut[int]):
            x[lw.index()] *= k

        with device.use():
            x = lw.asarray(np.arange(50, dtype=np.int32))
            for _ in range(5):
                scale.launch(50, x)
                x = x + 1 - lw.from_dlpack(np.ones(50, np.int32), device=device)
            results[k] = x.numpy().tolist()

    threads = [threading.Thread(target=work, args=(k,)) for k in range(1, 4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {k: [n * k**5 for n in range(50)] for k in range(1, 4)}


def test_threads_parse_kernels_at_once(run_script):
    # A collection that lets another thread run comes in the middle of building a syntax tree.
    script = """
import gc, time
from concurrent.futures import ThreadPoolExecutor
import lanewise as lw

def define(depth):
    if depth:
        return define(depth - 1)
    return lw.kernel("def f(x: lw.Out[int]):\\n" + "    x[0] = 1 + 2\\n" * 200)

gc.callbacks.append(lambda *_: time.sleep(1e-4))
with ThreadPoolExecutor(4) as pool:
    print(len(list(pool.map(define, range(8)))))
"""
    assert run_script(script).split() == ["8"]


def test_importing_touches_no_driver(run_script):
    loaded = run_script("""
        import lanewise, lanewise.compat
        lanewise.kernel("def f(x: lw.Out[int]): x[0] = 1")
        print(open("/proc/self/maps").read())
    """)
    assert "liblanewise" in loaded
    assert not [name for name in ("libcuda", "LLVM", "wgpu_native", "vulkan") if name in loaded]


@pytest.mark.parametrize("name", ["webgpu", "cuda"])
def test_ctrl_c_interrupts_each_wait(run_script, request, name):
    request.getfixturevalue(name)
    # The timer's thread also shows that a wait lets go of the GIL.
    script = """
spin(3)
event = lw.Event.record()
for wait in (out.device.synchronize, out[:1].numpy, event.synchronize):
    threading.Timer(0.03, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        wait()
    except KeyboardInterrupt:
        print("done" if event.done() else "interrupted", flush=True)
os._exit(0)
"""
    # NVIDIA's driver answers nobody while it waits to load a hot variant.
    printed = run_script(SPIN + script, LANEWISE_DEVICE=name, LANEWISE_HOT="0")
    assert printed.split() == ["interrupted"] * 3


def test_a_launch_on_the_cpu_lets_other_threads_run(run_script):
    script = """
ticks = []
def tick():
    while True:
        time.sleep(0.001)
        ticks.append(time.perf_counter())
threading.Thread(target=tick, daemon=True).start()
seconds = spin(1)
end = time.perf_counter()
print(any(0.1 < (end - each) / seconds < 0.9 for each in ticks))
"""
    assert run_script(SPIN + script, LANEWISE_DEVICE="cpu") == "True\n"


def test_a_forked_child_is_refused_and_daemon_threads_end_quietly(run_script):
    printed = run_script(
        """
        import os, threading, time
        import lanewise as lw

        x = lw.eval(lw.ones(100))
        if os.fork() == 0:
            try:
                x.numpy()
            except lw.DeviceError as error:
                print(error, flush=True)
            os._exit(0)
        os.wait()

        def work():
            while True:
                lw.eval(x + 1)

        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.3)
        """,
        LANEWISE_DEVICE="cpu",
    )
    assert "fork" in printed


@pytest.mark.parametrize(
    "work", ["scale.run(3, [1, 2, 3])", "lw.grad(lambda x: lw.sum(x * x))(lw.ones(3))"]
)
def test_daemon_threads_end_quietly_inside_calls_back_to_python(run_script, work):
    for _ in range(4):
        printed = run_script(
            f"""
            import threading, time, lanewise as lw

            scale = lw.kernel("def f(x: lw.InOut[int]): x[lw.index()] *= 2")

            def loop():
                while True:
                    {work}

            {work}
            for _ in range(3):
                threading.Thread(target=loop, daemon=True).start()
            time.sleep(0.05)
            print("done")
            """,
            LANEWISE_DEVICE="reference",
        )
        assert printed == "done\n"


def test_kernels_and_stencils_are_pickled_by_name(run_script):
    printed = run_script(
        """
        import copy, pickle, weakref, lanewise as lw

        @lw.kernel
        def fill(x: lw.Out[int]):
            x[lw.index()] = 7

        @lw.stencil
        def shift(u: lw.Near[float]):
            return u[1]

        for each in (fill, shift):
            copies = pickle.loads(pickle.dumps(each)), copy.deepcopy(each), weakref.ref(each)()
            print(all(other is each for other in copies))
        """
    )
    assert printed == "True\nTrue\n"


def test_a_custom_rule_may_refer_to_the_owner_of_its_pullback(host_device):
    class Model:
        def __init__(self):
            self.gain = 3
            square = lw.custom_vjp(lambda x: x * x)
            square.defvjp(lambda x: (x * x, x), lambda x, g: (self.gain * x * g,))
            self.pullback = lw.vjp(square, lw.asarray(2.0))[1]

    model = Model()
    gc.collect()
    assert float(model.pullback(1.0)[0]) == 6
    model = weakref.ref(model)
    gc.collect()
    assert model() is None

    def drops_the_pullback(x):
        square = lw.custom_vjp(lambda x: x * x)
        square.defvjp(lambda x: (x * x, x), lambda x, g: (2 * x * g,))
        return lw.vjp(square, x)[0]

    assert float(lw.grad(drops_the_pullback)(4.0)) == 8
