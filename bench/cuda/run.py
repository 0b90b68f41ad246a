"""Kernels, launches and copies on `cuda`, beside hand-written CUDA, PyTorch, CuPy and JAX."""

from pathlib import Path

from machine import BUILD, installed
from results import Results, python
from suite import Suite
from table import Ratio, Table

PEER = Path(__file__).with_name("peer.py")
PEERS = ["torch", "torch.compile", "cupy.fuse", "jax"]


def on_cuda(results: Results) -> None:
    results.run([BUILD / "bench" / "cuda" / "bench_cuda"])
    results.run_in_turn(python(PEER, peer) for peer in installed(*PEERS))


def by_hand(workload: str, target: float, title: str = "plain CUDA") -> Ratio:
    return Ratio(workload, ["cuda"], target, peer_title=title)


ROWS = {
    "`a[i] += b[i]`, 2^28": Ratio("add", ["torch"], 1.03),
    "The same, 2^28 − 3": Ratio(
        "add, odd size", ["lanewise"], 1.05, peer_workload="add", peer_title="Lanewise at 2^28"
    ),
    "The same, misaligned": Ratio("add, misaligned", ["torch"]),
    "`tanh(a*b + c)*0.5 + sqrt(a)`, 2^28": Ratio("tanh chain", PEERS, 1.05),
    "Heat kernel, 16,384²": by_hand("heat", 1),
    "The same, 16,383 × 16,385": by_hand("heat, odd size", 1),
    "Heat, against no checks": Ratio("heat", ["unchecked"], 1.03),
    "Gather of 2^26, against no checks": Ratio("gather", ["unchecked"], 1.1),
    "The same, from 4,096 values": Ratio("gather, cached", ["unchecked"], 1.1),
    "N-body in shared tiles, 135,001 bodies": by_hand("n-body", 1.05, "the same in CUDA"),
    "Histogram of 2^28 bytes": by_hand("histogram", 1.05, "the same in CUDA"),
    "A launch": by_hand("launch", 1.15, "`cuLaunchKernel`"),
    "A launch of CUDA C++ as a `Shader`": by_hand("foreign launch", 1.1, "`cuLaunchKernel`"),
    "CUDA C++ bound by memory": Ratio("foreign heat", ["cupy"], 1.02),
    "CUDA C++ bound by arithmetic": Ratio("foreign series", ["cupy"], 1.02),
    "A graph of 100 launches": by_hand("graph", 1.1, "a raw graph"),
    "A first launch": Ratio("first launch", ["nvrtc"], 1.25, peer_title="NVRTC alone"),
    "The same, against plain CUDA": Ratio(
        "first launch", ["nvrtc, plain source"], peer_title="NVRTC alone"
    ),
    "The same, from the disk cache": Ratio(
        "first launch", ["lanewise"], 0.1, "from disk", peer_title="compiling"
    ),
    "Upload of 256 MiB": Ratio("upload", ["torch"], 1 / 3),
    "Download of 256 MiB": Ratio("download", ["torch"], 0.5),
    "`kernel.run` on 100 ints": Ratio("round trip", ["torch", "cupy"], 0.5),
}
SUITE = Suite({"cuda": on_cuda}, [Table("kernels", ["cuda"], ROWS)])
