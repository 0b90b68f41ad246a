"""Stencils beside the best of the libraries that are installed. Times are for one step."""

import shutil
from pathlib import Path

from machine import BUILD, installed
from results import Results, python
from suite import Suite
from table import Ratio, Table

PROGRAM = BUILD / "bench" / "grid" / "bench_grid"
RANKS = PROGRAM.with_name("bench_grid_ranks")
PEER = Path(__file__).with_name("peers.py")
GPU_SIDE, CPU_SIDE = "16384", "4096"
# The workloads that one process compiles.
SHARES = {
    "jax": [
        ["one-step", "heat", "odd", "walls", "fixed"],
        ["nine-point", "wave", "seven-point"],
        ["kurganov-petrova"],
    ],
    "torch.compile": [["one-step", "heat"], ["walls", "fixed"]]
    + [[name] for name in ("odd", "nine-point", "wave", "seven-point", "kurganov-petrova")],
}


def faster(workload: str, times: float) -> Ratio:
    return Ratio(workload, [*SHARES], 1 / times, "cuda")


CUDA_ROWS = {
    "Heat, 16,384², a single step": faster("one-step", 1),
    "Heat stencil, 16,384²": faster("heat", 5),
    "The same, 10,001 × 12,003": faster("odd", 5),
    "The same, with mirrors": faster("walls", 5),
    "The same, with a stored halo": faster("fixed", 5),
    "9 points": faster("nine-point", 3),
    "The wave equation": faster("wave", 3),
    "7-point stencil, 512³": faster("seven-point", 1.5),
    "Kurganov–Petrova, 4,096²": faster("kurganov-petrova", 1.5),
}
WEBGPU_ROWS = {
    "Heat stencil, 16,384²": Ratio("heat", ["cuda"], 2, "webgpu"),
    "7-point stencil, 512³": Ratio("seven-point", ["cuda"], 1.4, "webgpu"),
    "Kurganov–Petrova, 4,096²": Ratio("kurganov-petrova", ["cuda"], None, "webgpu"),
}
CPU_ROWS = {
    "Heat stencil, 4,096²": Ratio("heat", ["numba"], 1 / 3, "cpu"),
    "The same on two ranks of one thread": Ratio(
        "heat", ["ranks: 1"], 1 / 1.7, "ranks: 2", peer_title="one rank"
    ),
}


def on_cuda(results: Results) -> None:
    results.run([PROGRAM, "cuda", GPU_SIDE, *(row.workload for row in CUDA_ROWS.values())])
    results.run_in_turn(
        python(PEER, peer, GPU_SIDE, *share)
        for peer in installed(*SHARES)
        for share in SHARES[peer]
    )


def on_webgpu(results: Results) -> None:
    results.run([PROGRAM, "webgpu", GPU_SIDE, *(row.workload for row in WEBGPU_ROWS.values())])


def on_cpu(results: Results) -> None:
    results.run([PROGRAM, "cpu", CPU_SIDE, "heat"])
    results.run_in_turn(python(PEER, peer, CPU_SIDE, "heat") for peer in installed("numba"))
    if not RANKS.exists() or shutil.which("mpirun") is None:
        print("There is no MPI, so the ranks are left out.")
        return
    settings = ["LANEWISE_THREADS=1", "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader"]
    settings += ["OMPI_MCA_oob_tcp_if_include=lo", "OMPI_MCA_rmaps_base_oversubscribe=1"]
    settings += ["OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"]
    for count in ("1", "2"):
        mpirun = ["mpirun", "-n", count, "--bind-to", "none"]
        results.run(["env", *settings, *mpirun, RANKS, "cpu", CPU_SIDE])


SUITE = Suite(
    {"cuda": on_cuda, "webgpu": on_webgpu, "cpu": on_cpu},
    [
        Table("stencils", ["cuda"], CUDA_ROWS),
        Table("webgpu", ["webgpu", "cuda"], WEBGPU_ROWS),
        Table("cpu", ["cpu"], CPU_ROWS),
    ],
)
