"""Usage: peers.py PEER SIDE WORKLOAD... Times the workloads of workloads.cpp in another library.

Where there are several ways to write a workload, it times each.
"""

import math
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
from measure import end_turn, report, wait_for_turn

formulas = import_module("formulas")
Fields = tuple[Any, ...]
Advance = Callable[[Fields], Fields]


@dataclass(frozen=True)
class Workload:
    formula: Any
    shape: tuple[int, ...]
    steps: int = 64
    boundary: str = "wrap"
    lows: tuple[float, ...] = (0,)


def make_workload(name: str, side: int) -> Workload:
    square = (side, side)
    return {
        "one-step": Workload(formulas.heat, square, 1),
        "heat": Workload(formulas.heat, square),
        "odd": Workload(formulas.heat, (side * 10001 // 16384, side * 12003 // 16384)),
        "walls": Workload(formulas.heat, square, boundary="edge"),
        "fixed": Workload(formulas.heat, square, boundary="constant"),
        "nine-point": Workload(formulas.nine_point, square),
        "wave": Workload(formulas.wave, square, lows=(0, 0)),
        "seven-point": Workload(formulas.seven_point, (side // 32,) * 3, 24),
        "kurganov-petrova": Workload(None, (side // 4,) * 2, 4, lows=(1, -0.5, -0.5)),
    }[name]


def random_period(seed: int, low: float) -> Any:
    """One period of the cells that fields.hpp makes."""
    bits = (np.arange(65537, dtype=np.uint32) + np.uint32(seed * 65537)) * np.uint32(0x9E3779B1)
    bits = (bits ^ bits >> 15) * np.uint32(0x85EBCA6B)
    bits = (bits ^ bits >> 13) * np.uint32(0xC2B2AE35)
    return ((bits ^ bits >> 16) >> 8).astype(np.float32) * np.float32(2**-24) + np.float32(low)


def repeat(step: Advance, steps: int, fields: Fields) -> Fields:
    for _ in range(steps):
        fields = step(fields)
    return fields


class Peer:
    """NumPy's arrays, with parallel Numba loops."""

    xp: Any = np

    def upload(self, values: Any) -> Any:
        return values

    def wait(self, fields: Fields) -> None:
        pass

    def release(self) -> None:
        pass

    def ways(self, workload: Workload) -> list[Advance]:
        return [partial(import_module("numba_heat").advance, workload.steps)]

    def start(self, workload: Workload) -> Fields:
        cells = math.prod(workload.shape)
        periods = (self.upload(random_period(k + 1, low)) for k, low in enumerate(workload.lows))
        copies = (cells // 65537 + 1,)
        return tuple(self.xp.tile(p, copies)[:cells].reshape(workload.shape) for p in periods)


class ArrayPeer(Peer):
    def pad(self, u: Any, radius: int, boundary: str) -> Any:
        return self.xp.pad(u, radius, boundary)

    def steps(self, workload: Workload) -> list[Advance]:
        """One step, by slicing a padded array, and if it is periodic by rolling too."""

        def sliced(u: Any, radius: int) -> Any:
            padded = self.pad(u, radius, workload.boundary)
            return lambda *at: padded[
                tuple([slice(radius + d, radius + d + u.shape[k]) for k, d in enumerate(at)])
            ]

        def rolled(u: Any, radius: int) -> Any:
            return lambda *at: self.xp.roll(u, tuple([-d for d in at]), tuple(range(len(at))))

        def shallow_water(fields: Fields) -> Any:
            padded = tuple([self.pad(u, 2, workload.boundary) for u in fields])
            return formulas.kurganov_petrova(self.xp, fields, padded)

        if workload.formula is None:
            return [shallow_water]
        nears = [sliced, rolled] if workload.boundary == "wrap" else [sliced]
        return [partial(workload.formula, near=near) for near in nears]


class Jax(ArrayPeer):
    def __init__(self) -> None:
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        self.jax = import_module("jax")
        self.xp = self.jax.numpy

    def upload(self, values: Any) -> Any:
        return self.xp.asarray(values)

    def wait(self, fields: Fields) -> None:
        self.jax.block_until_ready(fields)

    def ways(self, workload: Workload) -> list[Advance]:
        def looped(step: Advance, fields: Fields) -> Any:
            return self.jax.lax.fori_loop(0, workload.steps, lambda _, f: step(f), fields, unroll=2)

        steps = self.steps(workload)
        ways: list[Advance] = [
            partial(repeat, self.jax.jit(step), workload.steps) for step in steps
        ]
        if workload.steps > 1:
            ways += [self.jax.jit(partial(looped, step)) for step in steps]
        return ways


class Torch(ArrayPeer):
    def __init__(self) -> None:
        self.xp = import_module("torch")

    def upload(self, values: Any) -> Any:
        return self.xp.from_numpy(values).cuda()

    def wait(self, fields: Fields) -> None:
        self.xp.cuda.synchronize()

    def release(self) -> None:
        self.xp.cuda.empty_cache()

    def pad(self, u: Any, radius: int, boundary: str) -> Any:
        mode = {"wrap": "circular", "edge": "replicate", "constant": "constant"}[boundary]
        return self.xp.nn.functional.pad(u[None], (radius,) * 2 * u.ndim, mode)[0]

    def ways(self, workload: Workload) -> list[Advance]:
        compiled = (
            self.xp.compile(step, dynamic=False, fullgraph=True) for step in self.steps(workload)
        )
        return [partial(repeat, step, workload.steps) for step in compiled]


def measure(peer: Peer, label: str, name: str, workload: Workload, advance: Advance) -> None:
    fields = advance(peer.start(workload))
    places = (tuple((n - 1) * third // 3 for n in workload.shape) for third in range(4))
    cells = (float(fields[0][place]) for place in places)
    print("sample", f"{name} {workload.shape[0]}", *cells, sep="\t")
    calls, times = max(16 // workload.steps, 1), []
    for _ in range(3):
        start = time.perf_counter()
        fields = repeat(advance, calls, fields)
        peer.wait(fields)
        times.append((time.perf_counter() - start) * 1e6 / (calls * workload.steps))
    report(name, label, statistics.median(times))


def main() -> None:
    label, side, *names = sys.argv[1:]
    peer = {"jax": Jax, "torch.compile": Torch, "numba": Peer}[label]()
    workloads = {name: make_workload(name, int(side)) for name in names}
    ways = [(name, way) for name in names for way in peer.ways(workloads[name])]
    for name, way in ways:
        peer.wait(way(peer.start(workloads[name])))
    peer.release()
    wait_for_turn()
    for name, way in ways:
        measure(peer, label, name, workloads[name], way)
    end_turn()


if __name__ == "__main__":
    main()
