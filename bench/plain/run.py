"""Kernels as users first write them, beside the same algorithms in CUDA C++ and OpenMP."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from machine import COMPILER, first_line
from plain.held_out_titles import HELD_OUT
from results import Results, python
from suite import Suite
from table import Mean, Ratio, Table

HERE = Path(__file__).parent
APPLICATIONS = {
    "dot": "Dot product by one `atomic_add` a lane",
    "particles": "Particles to grid",
    "convolution": "7 × 7 convolution with clamped indices",
    "nearest": "Nearest of 64 centres",
    "lattice": "D3Q19 lattice Boltzmann",
    "layer_norm": "Layer norm with two `group_sum`s",
    "ray_marching": "Ray marching",
    "csr": "CSR product",
    "path_tracer": "Path tracer",
}
CLASSICS = {
    "gemm": "Matrix product (PolyBench)",
    "hotspot": "Hotspot (Rodinia)",
    "histogram": "Histogram by atomics (RAJAPerf)",
    "mri_q": "MRI-Q (Parboil)",
    "gesummv": "Two matrix-vector products (PolyBench)",
    "stencil": "7-point stencil (Parboil)",
}
TUNED_ON = APPLICATIONS | CLASSICS
CUDA_TARGETS = {"dot": 0.01, "nearest": 0.1, "particles": 0.35, "convolution": 0.45}
CUDA = ["CUDA C++"]
Rows = dict[str, Ratio | Mean]


def measure(device: str, results: Results) -> None:
    if device == "cpu":
        results.versions[Path(COMPILER).name] = first_line(COMPILER, "-dumpversion")
    results.run(python(HERE / "workloads.py", device, "--report"))
    results.run(python(HERE / "workloads.py", device, "--report", "--held-out"))
    if device == "cuda":
        results.run(python(HERE / "first_launch.py", device))


def on_cuda(name: str) -> Ratio:
    return Ratio(name, CUDA, CUDA_TARGETS.get(name, 1.03))


def over_tuned(name: str) -> Ratio:
    return Ratio(name, ["tuned CUDA"])


def on_webgpu(name: str) -> Ratio:
    return Ratio(name, CUDA, 2)


def over_scalar(name: str) -> Ratio:
    return Ratio(name, ["g++"], 1.05)


def over_better(name: str) -> Ratio:
    return Ratio(name, ["g++", "omp simd"])


def rows(titles: dict[str, str], ratio: Callable[[str], Ratio], target: float | None) -> Rows:
    each: Rows = {title: ratio(name) for name, title in titles.items()}
    return each | {"Geometric mean": mean(titles, ratio, target)}


def mean(names: Iterable[str], ratio: Callable[[str], Ratio], target: float | None) -> Mean:
    return Mean([ratio(name) for name in names], target)


def cuda_table(name: str, titles: dict[str, str], target: float | None, more: Rows) -> Table:
    tuned = {"Over tuned CUDA": rows(titles, over_tuned, None)}
    return Table(name, ["cuda"], rows(titles, on_cuda, target) | more, tuned)


def cpu_table(name: str, titles: dict[str, str]) -> Table:
    better = {"Over vectorised OpenMP": rows(titles, over_better, 0.8)}
    return Table(name, ["cpu"], rows(titles, over_scalar, None), better)


FIRST_LAUNCHES = {
    "Lattice Boltzmann": Ratio("first launch of lattice", CUDA, limit=0.3e6),
    "Particles to grid": Ratio("first launch of particles", CUDA, limit=0.3e6),
    "Path tracer": Ratio("first launch of path_tracer", CUDA, limit=1.5e6),
    "Ten times its source": Ratio(
        "first launch of ten_path_tracers",
        ["lanewise"],
        12,
        peer_workload="first launch of path_tracer",
        peer_title="The path tracer",
    ),
}
SIX: Rows = {"Geometric mean of the last six": mean(CLASSICS, on_cuda, 0.75)}
TWELVE: Rows = {"The same with the six above": mean(CLASSICS | HELD_OUT, on_cuda, 0.75)}
SUITE = Suite(
    {device: partial(measure, device) for device in ("cuda", "webgpu", "cpu")},
    [
        cuda_table("plain on cuda", TUNED_ON, None, SIX),
        cuda_table("held out on cuda", HELD_OUT, 0.75, TWELVE),
        Table("first launches", ["cuda"], FIRST_LAUNCHES),
        Table("plain on webgpu", ["webgpu"], rows(TUNED_ON, on_webgpu, 1.1)),
        Table("held out on webgpu", ["webgpu"], rows(HELD_OUT, on_webgpu, 1.1)),
        cpu_table("plain on cpu", TUNED_ON),
        cpu_table("held out on cpu", HELD_OUT),
    ],
    runs_emulated=True,
)
