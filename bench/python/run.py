"""The Python package beside PyTorch, CuPy, JAX, wgpu-py and the C++ tensor benchmark."""

from pathlib import Path

from machine import installed
from results import Results, python
from suite import Suite
from table import Mean, Ratio, Table, Worst
from tensor.run import GPU_SIDE, PROGRAM, TITLES

HERE = Path(__file__).parent
# torch.compile is left out: its guards alone take several times as long as any of these calls.
PEERS = ["torch", "cupy", "jax"]


def on_cuda(results: Results) -> None:
    peers = [python(HERE / "peer.py", peer) for peer in installed("cupy", "jax")]
    results.run_in_turn([*peers, python(HERE / "workloads.py", "cuda")])
    results.run([PROGRAM, "cuda", GPU_SIDE, "f32"])


def beside_a_sum(workload: str, target: float | None = None) -> Ratio:
    return Ratio(workload, PEERS, target, peer_workload="a + b, small", peer_title="{}'s `a + b`")


def beside_add(workload: str) -> Ratio:
    return Ratio(workload, ["torch"], 1.2, peer_title="{}'s `add_`")


def beside_wgsl(workload: str, target: float | None = None) -> Ratio:
    return Ratio(workload, ["wgpu-py"], target, peer_workload="one call", peer_title="{} with WGSL")


TENSORS = [
    Ratio(name, ["cuda"], 1.03, peer_title=f"`{name}` from C++")
    for name in TITLES
    if name != "copy"
]
ROWS: dict[str, Ratio | Mean | Worst] = {
    "`lw.eval(a + b)`, 1,757 elements": Ratio("a + b, small", PEERS, 0.7),
    "A launch": beside_a_sum("launch", 0.7),
    "A launch on three of PyTorch's tensors": beside_add("launch on PyTorch's tensors"),
    "The same on a side stream": beside_add("launch on a side stream"),
    "Upload, add to and download 100 ints": Ratio("round trip", PEERS),
    "The same with `kernel.run`": Ratio("run", PEERS, peer_workload="round trip"),
    "`compute_with_buffers` with a Python kernel": beside_wgsl(
        "compute_with_buffers, kernel", 0.01
    ),
    "The same with a pyshader function": beside_wgsl("compute_with_buffers, pyshader", 0.01),
    "The same with WGSL": beside_wgsl("WGSL"),
    "WGSL, beside a pipeline that is kept": Ratio("WGSL", ["wgpu-py"]),
    f"{len(TENSORS)} tensor workloads, to C++: geometric mean": Mean(TENSORS),
    "The worst of them": Worst(TENSORS),
}
SUITE = Suite({"cuda": on_cuda}, [Table("python", ["cuda"], ROWS)])
