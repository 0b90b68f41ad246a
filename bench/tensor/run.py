"""Tensor expressions beside the best of the array libraries that are installed."""

from pathlib import Path

from machine import BUILD, installed
from results import Results, python
from suite import Suite
from table import Cells, Mean, Ratio, Table

PROGRAM = BUILD / "bench" / "tensor" / "bench_tensor"
PEER = Path(__file__).with_name("peers.py")
GPU_SIDE, CPU_SIDE = "16384", "4096"
GPU_PEERS, CPU_PEERS = ["torch", "torch.compile", "cupy", "jax"], ["numpy", "numba"]
TITLES = {
    "copy": "A copy",
    "a += b": "`a += b`",
    "a[1:] += b[:-1]": "`a[1:] += b[:-1]`",
    "a += row": "`a += row`",
    "a += b.T": "`a += b.T`",
    "a + b": "`a + b`",
    "a + b.T": "`a + b.T`",
    "tanh chain": "`tanh(a*b + c)*0.5 + sqrt(a)`",
    "sum": "Sum",
    "row sums": "Sum of each row",
    "column sums": "Sum of each column",
    "short row sums": "Sum of each row of 8",
    "sum((a - b)**2)": "`sum((a - b)**2)`",
    "softmax": "Softmax of rows of 4,096",
    "heat step": "A heat step, by slices",
}
# These have targets, variants and a mean.
CORE = [name for name in TITLES if name not in ("copy", "heat step")]
CPU_ROWS = {
    "Tensors: `a += b`": Ratio("a += b", CPU_PEERS, 1, "cpu"),
    "`a += b.T`": Ratio("a += b.T", CPU_PEERS, 0.2, "cpu"),
    "The `tanh` chain": Ratio("tanh chain", CPU_PEERS, 0.2, "cpu"),
    "A heat step, by slices": Ratio("heat step", CPU_PEERS, 1, "cpu"),
    "`sum((a - b)**2)`": Ratio("sum((a - b)**2)", CPU_PEERS, 1, "cpu"),
}


def on_cuda(results: Results) -> None:
    results.run([PROGRAM, "cuda", GPU_SIDE, "f32", "odd", "f16"])
    variants = [[*TITLES], *([f"{name}, {variant}" for name in CORE] for variant in ("odd", "f16"))]
    every = [label for labels in variants for label in labels]
    commands = [python(PEER, peer, GPU_SIDE, *every) for peer in installed("jax", "cupy", "torch")]
    for peer in installed("torch.compile"):  # The slowest to compile gets six processes.
        commands += [python(PEER, peer, GPU_SIDE, *v[k::2]) for v in variants for k in range(2)]
    results.run_in_turn(commands)


def on_webgpu(results: Results) -> None:
    results.run([PROGRAM, "webgpu", GPU_SIDE, "f32"])


def on_cpu(results: Results) -> None:
    results.run([PROGRAM, "cpu", CPU_SIDE, "f32"])
    names = [ratio.workload for ratio in CPU_ROWS.values()]
    results.run_in_turn(python(PEER, peer, CPU_SIDE, *names) for peer in installed(*CPU_PEERS))


def cuda_column(suffix: str, target: float, mean_target: float | None = None) -> Cells:
    ratios = {TITLES[name]: Ratio(name + suffix, GPU_PEERS, target, "cuda") for name in CORE}
    return {**ratios, "Geometric mean of those": Mean([*ratios.values()], mean_target)}


def cuda_table() -> Table:
    rows = {
        **cuda_column("", 1.03, 1),
        **{TITLES[name]: Ratio(name, GPU_PEERS, None, "cuda") for name in ("copy", "heat step")},
        "`a += b.T`, against eager libraries": Ratio("a += b.T", ["torch", "cupy"], 0.5, "cuda"),
        "The `tanh` chain's first call": Ratio("first call", ["torch.compile"], 1 / 3, "cuda"),
    }
    columns = {"Odd sizes": cuda_column(", odd", 1.1), "float16": cuda_column(", f16", 1.1)}
    return Table("tensors", ["cuda"], rows, columns)


def webgpu_table() -> Table:
    ratios = {TITLES[name]: Ratio(name, ["cuda"], None, "webgpu") for name in CORE}
    mean = {f"Geometric mean of those {len(CORE)}": Mean([*ratios.values()], 1 / 0.8)}
    return Table("webgpu", ["webgpu", "cuda"], {**ratios, **mean})


SUITE = Suite(
    {"cuda": on_cuda, "webgpu": on_webgpu, "cpu": on_cpu},
    [cuda_table(), webgpu_table(), Table("cpu", ["cpu"], CPU_ROWS)],
)
