"""Usage: peers.py PEER SIDE VARIANT. Times the workloads of workloads.cpp in one other library.

With --warm it only compiles, so that several peers can do so at once before any is timed.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1]))
from libraries import Peer

Workloads = dict[str, tuple[Callable[..., Any], tuple[Any, ...]]]


def add_in_place(a: Any, b: Any) -> Any:
    a += b
    return a


def add_shifted(a: Any, b: Any) -> Any:
    if hasattr(a, "at"):
        return a.at[1:].add(b[:-1])
    a[1:] += b[:-1]
    return a


def heat_step(u: Any) -> Any:
    centre = u[1:-1, 1:-1]
    return centre + 0.1 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * centre)


def make_workloads(xp: Any, random: Any, softmax: Any, side: int, variant: str) -> Workloads:
    odd = int(variant == "odd")
    rows, columns = side - odd, side + odd
    n = rows * columns
    a, b, c = (random(rows, columns) for _ in range(3))
    tall, flat = random(columns, rows), random(n)
    short, long = (random(n // length, length) for length in (8 - odd, 4096 + odd))
    return {
        "a += b": (add_in_place, (random(rows, columns), b)),
        "a[1:] += b[:-1]": (add_shifted, (random(n), flat)),
        "a += row": (add_in_place, (random(rows, columns), random(columns))),
        "a += b.T": (lambda a, b: add_in_place(a, b.T), (random(rows, columns), tall)),
        "a + b": (lambda a, b: a + b, (a, b)),
        "a + b.T": (lambda a, b: a + b.T, (a, tall)),
        "tanh chain": (lambda a, b, c: xp.tanh(a * b + c) * 0.5 + xp.sqrt(a), (a, b, c)),
        "sum": (lambda a: a.sum(dtype=xp.float32), (a,)),
        "row sums": (lambda a: a.sum(axis=1), (a,)),
        "column sums": (lambda a: a.sum(axis=0), (a,)),
        "short row sums": (lambda a: a.sum(axis=1), (short,)),
        "sum((a - b)**2)": (lambda a, b: ((a - b) ** 2).sum(dtype=xp.float32), (a, b)),
        "softmax": (softmax, (long,)),
    } | ({"heat step": (heat_step, (a,))} if variant == "f32" else {})


def run(peer: Peer, workload: str, function: Any, arguments: list[Any]) -> None:
    if "--warm" not in sys.argv:
        peer.report(workload, function, arguments, 1 if peer.name in ("numpy", "numba") else 5)
        return
    start = time.perf_counter()
    peer.wait(peer.call(workload, function, arguments))
    if workload == "tanh chain":
        print("result", "first call", peer.name, (time.perf_counter() - start) * 1e6, sep="\t")


def main() -> None:
    name, side, *variants = (word for word in sys.argv[1:] if word != "--warm")
    for variant in variants:
        peer = Peer(name, "float16" if variant == "f16" else "float32")
        workloads = make_workloads(peer.xp, peer.random, peer.softmax, int(side), variant)
        for workload, (function, arguments) in workloads.items():
            if (compiled := peer.compile(workload, function)) is not None:
                label = workload + ("" if variant == "f32" else f", {variant}")
                run(peer, label, compiled, list(arguments))
        del workloads


if __name__ == "__main__":
    main()
