"""Usage: peer.py PEER. Times the workloads of bench_cuda that one array library has."""

import sys
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
from libraries import Peer
from measure import end_turn, measure, report, wait_for_turn

N = 2**28


def time_torch(torch: Any, a: Any, b: Any) -> None:
    def time(workload: str, work: Any, calls: int) -> None:
        report(workload, "torch", measure(work, torch.cuda.synchronize, calls))

    time("add", lambda: a.add_(b), 10)
    time("add, misaligned", lambda: a[1:].add_(b[:-1]), 10)
    host, part = torch.rand(N // 4), a[: N // 4]
    time("upload", lambda: part.copy_(host), 2)
    time("download", lambda: host.copy_(part), 2)


def time_raw_kernels(cupy: Any, u: Any) -> None:
    source = Path(__file__).with_name("foreign.cu").read_text()
    heat, series = (cupy.RawKernel(source, name) for name in ("heat", "series"))
    n, count, out = 16384, 2**24, cupy.zeros_like(u)

    def time(workload: str, work: Any) -> None:
        report(workload, "cupy", measure(work, cupy.cuda.Device().synchronize, 20))

    arguments = (np.float32(0.25), u, out, np.int32(n))
    time("foreign heat", lambda: heat((n // 32, n // 8), (32, 8), arguments))
    rows = u[: 3 * n].get().reshape(3, n)
    around = rows[0, 1:-1] + rows[2, 1:-1] + rows[1, :-2] + rows[1, 2:]
    np.testing.assert_allclose(out[n + 1 : 2 * n - 1].get(), around / 4, atol=1e-5)
    time("foreign series", lambda: series((count // 256,), (256,), (u, out, np.int32(2048))))
    np.testing.assert_allclose(out[:n].get(), 2 * rows[0], atol=1e-5)


def main() -> None:
    peer = Peer(sys.argv[1], "float32")
    xp = peer.xp
    chain = peer.compile("tanh chain", lambda a, b, c: xp.tanh(a * b + c) * 0.5 + xp.sqrt(a))
    arrays = [peer.random(N) for _ in range(3)]
    peer.warm("tanh chain", chain, arrays)
    wait_for_turn()
    peer.report("tanh chain", chain, arrays, 10)
    if peer.name == "torch":
        time_torch(xp, *arrays[:2])
    if peer.name == "cupy.fuse":
        time_raw_kernels(xp, arrays[0])
    if peer.name in ("torch", "cupy.fuse"):
        ints = np.arange(100, dtype=np.int32)
        time = measure(lambda: peer.download(peer.upload(ints) + 1), lambda: None, 500)
        report("round trip", peer.name.removesuffix(".fuse"), time)
    end_turn()


if __name__ == "__main__":
    main()
