"""Usage: peer.py PEER. Times the small calls of workloads.py in CuPy or JAX."""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
from libraries import Peer
from measure import end_turn, measure, report, wait_for_turn

SMALL = 1757


def main() -> None:
    peer = Peer(sys.argv[1], "float32")
    add = peer.compile("a + b", lambda a, b: a + b)
    arguments = [peer.random(SMALL), peer.random(SMALL)]
    peer.warm("a + b", add, arguments)
    wait_for_turn()
    peer.report("a + b, small", add, arguments, 1000)
    ints = np.arange(100, dtype=np.int32)
    time = measure(lambda: peer.download(peer.upload(ints) + 1), lambda: None, 200)
    report("round trip", peer.name, time)
    end_turn()


if __name__ == "__main__":
    main()
