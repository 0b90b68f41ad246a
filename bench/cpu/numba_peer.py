"""The workloads of workloads.hpp in parallel Numba."""

import math
import time
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
F32 = np.float32
SIDE, BODIES, PIXELS, ITERATIONS = 4096, 8192, 1024, 256
prange: Any = numba.prange
# Later rounds load what the first compiled, except for `add`, whose compilation is timed.
parallel: Any = numba.njit(parallel=True, error_model="numpy", fastmath=True, cache=True)
uncached: Any = numba.njit(parallel=True, error_model="numpy")


@uncached
def add(a: Array, b: Array) -> None:
    for i in prange(a.size):
        a[i] += b[i]


@parallel
def heat(u: Array, out: Array) -> None:
    for i in prange(1, SIDE - 1):
        for j in range(1, SIDE - 1):
            around = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]
            out[i, j] = u[i, j] + F32(0.1) * (around - F32(4) * u[i, j])


@parallel
def chain(a: Array, b: Array, c: Array, out: Array) -> None:
    for i in prange(a.size):
        out[i] = math.tanh(a[i] * b[i] + c[i]) * F32(0.5) + math.sqrt(a[i])


@parallel
def nbody(p: Array, pull: Array) -> None:
    for i in prange(BODIES):
        ax = ay = az = F32(0)
        for j in range(BODIES):
            dx, dy, dz = p[0, j] - p[0, i], p[1, j] - p[1, i], p[2, j] - p[2, i]
            square = dx * dx + dy * dy + dz * dz + F32(0.01)
            strength = p[3, j] / (square * math.sqrt(square))
            ax += dx * strength
            ay += dy * strength
            az += dz * strength
        pull[0, i], pull[1, i], pull[2, i] = ax, ay, az


@parallel
def mandelbrot(counts: Array) -> None:
    for row in prange(PIXELS):
        for column in range(PIXELS):
            cx = F32(column) * F32(3 / PIXELS) - F32(2)
            cy = F32(row) * F32(3 / PIXELS) - F32(1.5)
            x = y = F32(0)
            count = 0
            while count < ITERATIONS and x * x + y * y <= F32(4):
                x, y = x * x - y * y + cx, F32(2) * x * y + cy
                count += 1
            counts[row, column] = count


def make_input(count: int, seed: int) -> Array:
    """Scattered values from 0 up to 1."""
    mixed = np.arange(seed, seed + count, dtype=np.uint32) * np.uint32(2654435761)
    values: Array = ((mixed ^ mixed >> 15) * np.uint32(2246822519) >> 8).astype(F32)
    return values * F32(2**-24)


def seconds(work: Callable[[], None]) -> float:
    """The time that one call takes."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def report(name: str, work: Callable[[], None], result: Array) -> None:
    """Prints the best time, and a checksum of the result of the first run."""
    work()
    checksum = np.abs(result).sum(dtype=np.float64)
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.3:
        times.append(seconds(work))
    print("result", name, "numba", 1e6 * min(times), sep="\t")
    print("sample", name, checksum, sep="\t")


def main() -> None:
    """Runs every workload."""
    few, sums = make_input(64, 1), np.zeros(64, F32)
    print("result", "compile", "numba", 1e6 * seconds(lambda: add(sums, few)), sep="\t")
    a, b, c = (make_input(SIDE * SIDE, seed) for seed in (1, 2, 3))
    out = np.zeros_like(a)
    report("heat", lambda: heat(a.reshape(SIDE, SIDE), out.reshape(SIDE, SIDE)), out)
    report("tanh", lambda: chain(a, b, c, out), out)
    report("add", lambda: add(a, b), a)
    points, pull = make_input(4 * BODIES, 4).reshape(4, BODIES), np.zeros((3, BODIES), F32)
    report("nbody", lambda: nbody(points, pull), pull)
    counts = np.zeros((PIXELS, PIXELS), np.int32)
    report("mandelbrot", lambda: mandelbrot(counts), counts)


if __name__ == "__main__":
    main()
