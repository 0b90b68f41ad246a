"""Usage: workloads.py DEVICE WAY FOLDER. Each way has a process of its own, because a loaded file's
code also serves the same kernels when they are made on the spot."""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import lanewise as lw

sys.path.insert(0, str(Path(__file__).parents[1]))
from measure import report, time_call

f32 = lw.float32
DEVICE, WAY, FOLDER = sys.argv[1:]
ON_GPU = DEVICE == "cuda"
COUNT, SIDE, BODIES, MATRIX = (
    (1 << 26, 8192, 1 << 15, 4096) if ON_GPU else (1 << 22, 2048, 4096, 512)
)
FACTOR, TILE = (lw.float16, (128, 256)) if ON_GPU else (f32, (64, 64))
vec4 = lw.Vec[f32, 4]


@lw.kernel
def saxpy(a: f32, x: lw.In[f32], y: lw.InOut[f32]) -> None:
    i = lw.index()
    y[i] += a * x[i]


@lw.kernel
def blur(x: lw.In[f32, 2], y: lw.Out[f32, 2]) -> None:
    i, j = lw.index(2)
    total = 0.0
    for di in (-1, 0, 1):
        for dj in (-1, 0, 1):
            total += x[lw.clamp(i + di, 0, x.shape[0] - 1), lw.clamp(j + dj, 0, x.shape[1] - 1)]
    y[i, j] = total / 9


@lw.kernel
def bodies(x: lw.In[vec4], pull: lw.Out[vec4]) -> None:
    i = lw.index()
    total = vec4(0, 0, 0, 0)
    for j in range(x.shape[0]):
        offset = x[j] - x[i]
        total += offset * lw.fast.rsqrt(lw.dot(offset, offset) + 0.01) ** 3
    pull[i] = total


@lw.kernel
def histogram(x: lw.In[f32], bins: lw.Out[lw.int32]) -> None:
    lw.atomic_add(bins[int(x[lw.index()] * 256)], 1)


@lw.kernel
def product(a: lw.In[FACTOR, 2], b: lw.In[FACTOR, 2], c: lw.Out[FACTOR, 2]) -> None:
    i, j = lw.group_index(2)
    total = lw.Tile[f32](*TILE)
    for k in range((a.shape[1] + 63) // 64):
        total = lw.mma(a.tile((i, k), (TILE[0], 64)), b.tile((k, j), (64, TILE[1])), total)
    c.store((i, j), lw.astype(total, FACTOR))


@lw.stencil
def heat(u: lw.Near[f32]) -> Any:
    return u[0, 0] + 0.2 * (u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1] - 4 * u[0, 0])


Work = tuple[Callable[[Any], None], Callable[[], Any]]  # A launch, and what it has computed.


def random(*shape: int, dtype: Any = f32) -> lw.Tensor:
    return lw.asarray(np.random.default_rng(0).random(shape, np.float32).astype(dtype.dtype))


def launcher(lanes: Any, *arguments: Any) -> Work:
    return lambda kernel: kernel.launch(lanes, *arguments), arguments[-1].numpy


def heat_work(boundary: lw.Boundary) -> Work:
    grid = lw.Grid((SIDE, SIDE), halo=1, boundary=boundary)
    grid.scatter(np.random.default_rng(0).random((SIDE, SIDE), np.float32))
    lw.Grid((SIDE, SIDE), halo=1)  # The first step takes this memory, whose pages are then mapped.
    return lambda stencil: stencil.advance(96, grid), grid.gather


def product_work() -> Work:
    a, c = (random(MATRIX, MATRIX, dtype=FACTOR) for _ in range(2))
    return launcher(lw.Groups(MATRIX // TILE[0], MATRIX // TILE[1]), a, a, c)


CASES: dict[str, tuple[Any, Callable[[], Work]]] = {
    "saxpy": (saxpy, lambda: launcher(COUNT, 0.5, random(COUNT), random(COUNT))),
    "blur": (blur, lambda: launcher((SIDE, SIDE), random(SIDE, SIDE), random(SIDE, SIDE))),
    "n-body": (bodies, lambda: launcher(BODIES, random(BODIES, 4), random(BODIES, 4))),
    "histogram": (histogram, lambda: launcher(COUNT, random(COUNT), random(256, dtype=lw.int32))),
    "product of tiles": (product, product_work),
    "heat stencil": (heat, lambda: heat_work(lw.Boundary.periodic())),
    "heat with hot walls": (heat, lambda: heat_work(lw.Boundary.constant(1))),
}


def load(name: str, has_example: bool) -> lw.Library:
    return lw.Library.load(f"{FOLDER}/{name} {has_example}.lwk")


def taken_from(library: lw.Library) -> Any:
    return library.kernel("it") if library.kernels() else library.stencil("it")


def export(name: str, subject: Any, prepare: Callable[[], Work]) -> None:
    is_hopper = any(word in lw.Device(DEVICE).info.description for word in ("H100", "H200"))
    targets = ["cpu:x86-64-v3"] if not ON_GPU else ["cuda:sm_90" if is_hopper else "cuda:sm_80"]
    lw.export(f"{FOLDER}/{name} False.lwk", {"it": subject}, targets)
    lw.export(
        f"{FOLDER}/{name} True.lwk",
        {"it": subject},
        targets,
        example=lambda library: prepare()[0](taken_from(library)),
    )


def time_case(device: lw.Device, name: str, subject: Any, prepare: Callable[[], Work]) -> None:
    launch, result = prepare()
    device.synchronize()
    start = time.perf_counter()
    if WAY != "on the spot":
        subject = taken_from(load(name, WAY == "example"))
    launch(subject)
    device.synchronize()
    first = 1e6 * (time.perf_counter() - start)
    print("sample", name, *result().ravel()[:: 997 if name != "histogram" else 1][:16], sep="\t")

    # Long enough for what is compiled in the background.
    end = time.perf_counter() + 1
    while time.perf_counter() < end:
        launch(subject)
        device.synchronize()
    later = min(
        time_call(lambda: launch(subject), lambda _: device.synchronize()) for _ in range(3)
    )
    report(f"{name}, first", WAY, max(first - later, 1))
    report(name, WAY, later)


def main() -> None:
    if WAY == "export":
        for name, case in CASES.items():
            export(name, *case)
        return
    os.environ["LANEWISE_CACHE_MB"] = "0"
    os.environ["LANEWISE_THREADS"] = "1"  # Times from several processes then vary less.
    if WAY in ("bare", "example"):
        os.environ["LANEWISE_NVRTC"] = os.environ["LANEWISE_LLVM"] = "libnone.so"
    opener = load("saxpy", False) if WAY != "on the spot" else None
    device = lw.Device(DEVICE)
    del opener
    with device.use():
        for name, case in CASES.items():
            time_case(device, name, *case)


main()
