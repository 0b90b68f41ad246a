"""Usage: peer.py PEER. Times the workloads of workloads.cpp in one other library."""

import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1]))
from libraries import Peer
from measure import end_turn, wait_for_turn

Workload = tuple[str, Callable[..., Any], list[Any]]


def histogram(peer: Peer, x: Any) -> Any:
    if peer.name == "torch":
        return peer.xp.histc(x, 256, 0, 1)
    return peer.xp.histogram(x, 256, (0, 1))[0]


def workloads(peer: Peer) -> Iterator[Workload]:
    xp, random = peer.xp, peer.random
    is_gpu = peer.name != "numpy"
    side, wide, many, keys = (4096, 16384, 2**28, 2**26) if is_gpu else (2048, 4096, 2**24, 2**24)
    yield "matmul", xp.matmul, [random(side, side), random(side, side)]
    yield "matmul, odd", xp.matmul, [random(side - 1, side + 1), random(side + 1, side - 3)]
    if is_gpu:
        halves = Peer(peer.name, "float16")
        yield "matmul, f16", xp.matmul, [halves.random(8192, 8192), halves.random(8192, 8192)]
    yield "matrix x vector", xp.matmul, [random(wide, wide), random(wide)]
    yield "8 x 8 products", xp.matmul, [random(10000, 8, 8), random(10000, 8, 8)]
    yield "cumulative sum", lambda x: xp.cumsum(x, 0), [random(many)]
    yield "sort", xp.sort, [random(keys)]
    yield "histogram", lambda x: histogram(peer, x), [random(many)]
    scaled = random(many) * 256
    small = scaled.to(xp.uint8) if peer.name == "torch" else scaled.astype(xp.uint8)
    length = {"length" if peer.name == "jax" else "minlength": 256}
    yield "bincount", lambda x: xp.bincount(x, **length), [small]


def main() -> None:
    peer = Peer(sys.argv[1], "float32")
    if peer.name == "jax":
        import_module("jax").config.update("jax_default_matmul_precision", "highest")
    cases = [(name, peer.compile(name, work), arrays) for name, work, arrays in workloads(peer)]
    if peer.name in ("cupy", "jax"):  # The others compile nothing.
        for case in cases:
            peer.warm(*case)
    peer.release()
    wait_for_turn()
    for name, function, arguments in cases:
        calls = 1 if peer.name == "numpy" else 200 if name.startswith("8") else 5
        peer.report(name, function, arguments, calls)
    end_turn()


if __name__ == "__main__":
    main()
