"""Usage: peers.py PEER SIDE WORKLOAD... Times workloads of workloads.cpp in one other library.

A workload's name may end in a variant, as "sum, f16" does.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1]))
from libraries import Peer
from measure import end_turn, report, wait_for_turn

Shapes = list[tuple[int, ...]]
FIRST_CALL = "tanh chain"


def copy(a: Any, b: Any) -> Any:
    a[...] = b
    return a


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


def make_workload(peer: Peer, name: str, side: int, odd: int) -> tuple[Callable[..., Any], Shapes]:
    xp, softmax = peer.xp, peer.softmax
    rows, columns = side - odd, side + odd
    n = rows * columns
    wide, tall = (rows, columns), (columns, rows)
    short, long = ((n // length, length) for length in (8 - odd, 4096 + odd))
    workloads: dict[str, tuple[Callable[..., Any], Shapes]] = {
        "copy": (copy, [wide, wide]),
        "a += b": (add_in_place, [wide, wide]),
        "a[1:] += b[:-1]": (add_shifted, [(n,), (n,)]),
        "a += row": (add_in_place, [wide, (columns,)]),
        "a += b.T": (lambda a, b: add_in_place(a, b.T), [wide, tall]),
        "a + b": (lambda a, b: a + b, [wide, wide]),
        "a + b.T": (lambda a, b: a + b.T, [wide, tall]),
        "tanh chain": (lambda a, b, c: xp.tanh(a * b + c) * 0.5 + xp.sqrt(a), [wide] * 3),
        "sum": (lambda a: a.sum(dtype=xp.float32), [wide]),
        "row sums": (lambda a: a.sum(axis=1), [wide]),
        "column sums": (lambda a: a.sum(axis=0), [wide]),
        "short row sums": (lambda a: a.sum(axis=1), [short]),
        "sum((a - b)**2)": (lambda a, b: ((a - b) ** 2).sum(dtype=xp.float32), [wide, wide]),
        "softmax": (softmax, [long]),
        "heat step": (heat_step, [wide]),
    }
    return workloads[name]


def main() -> None:
    library, side, *labels = sys.argv[1:]
    cases = []
    for label in labels:
        name, _, variant = label.partition(", ")
        peer = Peer(library, "float16" if variant == "f16" else "float32")
        function, shapes = make_workload(peer, name, int(side), int(variant == "odd"))
        function = peer.compile(name, function)
        if function is None or (library, name) == ("jax", "copy"):  # Its arrays are immutable.
            continue
        cases.append((peer, label, function, shapes))
        if library not in ("torch", "numpy") and label != FIRST_CALL:
            peer.warm(label, function, [peer.random(*shape) for shape in shapes])
            peer.release()
    wait_for_turn()
    for peer, label, function, shapes in cases:
        arguments = [peer.random(*shape) for shape in shapes]
        if label == FIRST_CALL:
            report("first call", library, peer.warm(label, function, arguments))
        peer.report(label, function, arguments, 1 if library in ("numpy", "numba") else 5)
        del arguments
    end_turn()


if __name__ == "__main__":
    main()
