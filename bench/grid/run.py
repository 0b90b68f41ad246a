"""Stencils beside the best of the libraries that are installed, in one run. Times are for one step.

Arguments choose among the parts cuda, webgpu, cpu and ranks.
"""

import math
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from results import BUILD, Results, Target

PROGRAM = BUILD / "bench" / "grid" / "bench_grid"
RANKS = PROGRAM.with_name("bench_grid_ranks")
PEERS = Path(__file__).with_name("peers.py")
GPU_SIDE, CPU_SIDE = "16384", "4096"
SPEED_UPS = {"one-step": 1, "heat": 5, "odd": 5, "walls": 5, "fixed": 5, "nine-point": 3, "wave": 3}
GPU_TARGETS = SPEED_UPS | {"seven-point": 1.5, "kurganov-petrova": 1.5}
# The workloads that one process compiles.
SHARES = {
    "jax": [[*SPEED_UPS][:5], ["nine-point", "wave", "seven-point"], ["kurganov-petrova"]],
    "torch.compile": [["one-step", "heat"], ["walls", "fixed"]]
    + [[name] for name in ("odd", "nine-point", "wave", "seven-point", "kurganov-petrova")],
}


class CheckedResults(Results):
    """Also requires that all subjects print the same cells for a workload."""

    def __init__(self) -> None:
        super().__init__()
        self.cells: dict[str, list[float]] = {}
        self.passed = True

    def read(self, lines: Iterable[str], until: str | None = None) -> None:
        for line in lines:
            kind, *fields = line.rstrip("\n").split("\t")
            if kind == until:
                return
            if kind == "result":
                self.add(fields[0], fields[1], float(fields[2]))
            elif kind == "cells":
                self.check(fields[0], [float(field) for field in fields[1:]])
            else:
                print(kind, *fields, sep=": ", flush=True)
        self.passed &= until is None

    def check(self, workload: str, cells: list[float]) -> None:
        first = self.cells.setdefault(workload, cells)
        pairs = zip(first, cells, strict=True)
        if not all(math.isclose(a, b, rel_tol=1e-3, abs_tol=1e-4) for a, b in pairs):
            print(f"{workload}: one subject has the cells {first}, and another {cells}")
            self.passed = False

    def run_program(self, *command: str | Path) -> None:
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        self.read(done.stdout.splitlines())
        self.passed &= done.returncode == 0

    def run_peers(self, side: str, shares: Sequence[tuple[str, Sequence[str]]]) -> None:
        """They compile at the same time, and are timed one after another."""
        pipe = subprocess.PIPE
        peers = [
            subprocess.Popen(
                [sys.executable, PEERS, peer, side, *names], stdin=pipe, stdout=pipe, text=True
            )
            for peer, names in shares
            if find_spec(peer.split(".")[0]) is not None
        ]
        for peer in peers:
            self.read(peer.stdout or [], until="ready")
        for peer in peers:
            if peer.stdin is not None:
                peer.stdin.close()
            self.read(peer.stdout or [], until="done")
        for peer in peers:
            peer.wait()


def has(device: str) -> bool:
    return subprocess.run([PROGRAM, device], capture_output=True, check=False).returncode == 0


def run_cuda(results: CheckedResults) -> None:
    results.run_program(PROGRAM, "cuda", GPU_SIDE, *GPU_TARGETS)
    results.run_peers(GPU_SIDE, [(peer, share) for peer in SHARES for share in SHARES[peer]])
    results.print_table([Target(name, [*SHARES], 1 / n, "cuda") for name, n in GPU_TARGETS.items()])


def run_webgpu(results: CheckedResults) -> None:
    names = ["heat", "seven-point", "kurganov-petrova"]
    if has("cuda") and ("heat", "cuda") not in results.times:
        results.run_program(PROGRAM, "cuda", GPU_SIDE, *names)
    results.run_program(PROGRAM, "webgpu", GPU_SIDE, *names)
    limits = {"heat": 2}
    results.print_table([Target(name, ["cuda"], limits.get(name), "webgpu") for name in names])


def run_cpu(results: CheckedResults) -> None:
    results.run_program(PROGRAM, "cpu", CPU_SIDE, "heat")
    results.run_peers(CPU_SIDE, [("numba", ["heat"])])
    results.print_table([Target("heat", ["numba"], 1 / 3, "cpu")])


def run_ranks(results: CheckedResults) -> None:
    settings = ["LANEWISE_THREADS=1", "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader"]
    settings += ["OMPI_MCA_oob_tcp_if_include=lo", "OMPI_MCA_rmaps_base_oversubscribe=1"]
    settings += ["OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"]
    for count in ("1", "2"):
        command = ["mpirun", "-n", count, "--bind-to", "none", str(RANKS), "cpu", CPU_SIDE]
        results.run_program("env", *settings, *command)
    results.print_table([Target("heat", ["ranks: 1"], 1 / 1.7, "ranks: 2")])


def main() -> int:
    on_gpu, on_cpu = CheckedResults(), CheckedResults()
    parts = {"cuda": run_cuda, "webgpu": run_webgpu, "cpu": run_cpu, "ranks": run_ranks}
    if unknown := [part for part in sys.argv[1:] if part not in parts]:
        sys.exit(f"There is no part {unknown[0]}.\nFix: choose from {', '.join(parts)}.")
    with tempfile.TemporaryDirectory() as cache:
        os.environ |= {"TORCHINDUCTOR_CACHE_DIR": cache, "TRITON_CACHE_DIR": cache}
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
        for part in sys.argv[1:] or parts:
            if (RANKS.exists() and shutil.which("mpirun")) if part == "ranks" else has(part):
                parts[part](on_gpu if part in ("cuda", "webgpu") else on_cpu)
            else:
                print(f"{part}: not available")
    return 0 if on_gpu.passed and on_cpu.passed else 1


if __name__ == "__main__":
    sys.exit(main())
