"""Usage: workloads.py DEVICE. Times and checks Lanewise from Python, with PyTorch and wgpu-py."""

import array
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
from machine import BUILD
from measure import Call, compare, measure, report, wait_for_turn
from webgpu.kept_pipeline import kept_pipeline

sys.path.append(str(BUILD / "python"))
import lanewise as lw
from lanewise.compat import Array, i32, python2shader

SMALL = 1757
INTS = Array(i32)
WGSL = """
@group(0) @binding(0) var<storage, read> x: array<i32>;
@group(0) @binding(1) var<storage, read_write> y: array<i32>;
@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) at: vec3<u32>) { y[at.x] = x[at.x] + 1; }
"""


@lw.kernel
def add(a: lw.In[lw.float32], b: lw.In[lw.float32], out: lw.Out[lw.float32]) -> None:
    i = lw.index()
    out[i] = a[i] + b[i]


@lw.kernel
def increment(x: lw.In[lw.int32], y: lw.Out[lw.int32]) -> None:
    y[lw.index()] = x[lw.index()] + 1


@python2shader
def increment_shader(
    i: Any = ("input", "GlobalInvocationId", i32),
    x: Any = ("buffer", 0, INTS),
    y: Any = ("buffer", 1, INTS),
) -> None:
    y[i] = x[i] + 1


@lw.kernel
def scramble(out: lw.Out[lw.float32], seed: lw.uint32) -> None:
    bits = (lw.uint32(lw.index()) + seed * 0x3779B1) * 0x9E3779B1
    bits = (bits ^ bits >> 15) * 0x85EBCA6B
    bits = (bits ^ bits >> 13) * 0xC2B2AE35
    out[lw.index()] = float((bits ^ bits >> 16) >> 8) * 2**-24


def random(seed: int, *shape: int) -> lw.Tensor:
    x = lw.empty(shape)
    scramble.launch(x.size, lw.reshape(x, -1), seed)
    return x


def time_calls(device: lw.Device) -> None:
    a, b, out = random(1, SMALL), random(2, SMALL), lw.empty(SMALL)
    ints = np.arange(100, dtype=np.int32)
    add.launch(SMALL, a, b, out)
    assert np.array_equal(out, a.numpy() + b.numpy()) and np.array_equal(a + b, out)
    assert np.array_equal(increment.run(100, ints), ints + 1)
    works: dict[tuple[str, str], Call] = {
        ("a + b, small", "lanewise"): lambda: lw.eval(a + b),
        ("launch", "lanewise"): lambda: add.launch(SMALL, a, b, out),
        ("round trip", "lanewise"): lambda: (lw.asarray(ints) + 1).numpy(),
        ("run", "lanewise"): lambda: increment.run(100, ints),
    }
    if not find_spec("torch") or not device.info.is_gpu:
        return compare(works, device.synchronize, 1000)
    torch, place = import_module("torch"), device.name
    p, q, r = (torch.rand(SMALL, device=place) for _ in range(3))
    add.launch(SMALL, p, q, r)
    assert torch.equal(r, p + q)
    works["a + b, small", "torch"] = lambda: p + q
    works["round trip", "torch"] = lambda: (torch.from_numpy(ints).to(place) + 1).cpu().numpy()
    compare(works, torch.cuda.synchronize, 1000)
    for name, stream in (("PyTorch's tensors", None), ("a side stream", torch.cuda.Stream())):
        works = {
            (f"launch on {name}", "lanewise"): lambda: add.launch(SMALL, p, q, r),
            (f"launch on {name}", "torch"): lambda: p.add_(q),
        }
        with torch.cuda.stream(stream):
            compare(works, torch.cuda.synchronize, 1000)


def tensor_workloads(xp: Any, a: Any, b: Any, c: Any, x: Any) -> dict[str, Callable[[], Any]]:
    """Those of bench/tensor/workloads.cpp, for Lanewise or NumPy. `x` is changed."""
    flat_x, flat_b = xp.reshape(x, -1), xp.reshape(b, -1)

    def update(target: Any, key: Any, source: Any) -> Any:
        target[key] += source
        return target

    def softmax(m: Any) -> Any:
        return lw.softmax(m) if xp is lw else np.exp(m) / np.exp(m).sum(axis=1, keepdims=True)

    def heat_step() -> Any:
        centre = a[1:-1, 1:-1]
        return centre + 0.1 * (a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] - 4 * centre)

    return {
        "a += b": lambda: update(x, ..., b),
        "a[1:] += b[:-1]": lambda: update(flat_x, slice(1, None), flat_b[:-1]),
        "a += row": lambda: update(x, ..., b[0]),
        "a += b.T": lambda: update(x, ..., b.T),
        "a + b": lambda: a + b,
        "a + b.T": lambda: a + b.T,
        "tanh chain": lambda: xp.tanh(a * b + c) * 0.5 + xp.sqrt(a),
        "sum": lambda: xp.sum(a),
        "row sums": lambda: xp.sum(a, axis=1),
        "column sums": lambda: xp.sum(a, axis=0),
        "short row sums": lambda: xp.sum(xp.reshape(a, (-1, 8)), axis=1),
        "sum((a - b)**2)": lambda: xp.sum((a - b) ** 2),
        "softmax": lambda: softmax(xp.reshape(a, (-1, 4096))),
        "heat step": heat_step,
    }


def time_tensors(device: lw.Device) -> None:
    small = [random(seed, 128, 128) for seed in range(4)]
    expected = tensor_workloads(np, *(x.numpy() for x in small))
    for name, work in tensor_workloads(lw, *small).items():
        np.testing.assert_allclose(work(), expected[name](), rtol=1e-4, atol=1e-6, err_msg=name)

    side, calls = (16384, 10) if device.info.is_gpu else (4096, 2)
    workloads = tensor_workloads(lw, *(random(seed, side, side) for seed in range(4)))
    for name, work in workloads.items():
        time = measure(lambda work=work: lw.eval(work()), device.synchronize, calls)
        report(name, "lanewise", time)


def time_drop_in(device: lw.Device) -> None:
    ints = array.array("i", range(100))

    def time(name: str, subject: str, compute: Any, shader: Any, calls: int) -> None:
        def call() -> None:
            assert compute({0: ints}, {1: "100xi"}, shader)[1][99] == 100

        report(name, subject, measure(call, lambda: None, calls))

    time("compute_with_buffers, kernel", "lanewise", lw.compute_with_buffers, increment, 500)
    time(
        "compute_with_buffers, pyshader", "lanewise", lw.compute_with_buffers, increment_shader, 500
    )
    adapters = [info for info in lw.devices() if info.available and info.name.startswith("webgpu")]
    if not any(info.is_gpu == device.info.is_gpu for info in adapters):
        return  # An emulated adapter is no fair peer for a GPU.
    time("WGSL", "lanewise", lw.compute_with_buffers, WGSL, 50)
    if find_spec("wgpu"):
        theirs = import_module("wgpu.utils.compute").compute_with_buffers
        their_device = import_module("wgpu.utils").get_default_device()
        print("wgpu-py:", their_device.adapter.summary)
        time("one call", "wgpu-py", theirs, WGSL, 20)
        kept = kept_pipeline(their_device, WGSL, 100)
        time("WGSL", "wgpu-py", lambda inputs, *_: {1: kept(inputs[0])}, WGSL, 200)


def main() -> None:
    device = lw.Device(sys.argv[1])
    if find_spec("torch"):
        import_module("torch")
    wait_for_turn()
    with device.use():
        for part in (time_calls, time_drop_in, time_tensors):
            part(device)
            device.release_cached_memory()


if __name__ == "__main__":
    main()
