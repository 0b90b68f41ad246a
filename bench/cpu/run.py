"""Kernels on `cpu`, beside Numba, OpenMP and PoCL.

The programs take turns for several rounds, and each keeps its best time. Their results must agree.
"""

import subprocess
import tempfile
from pathlib import Path

from machine import BUILD, COMPILER, VECTOR_WIDTHS, first_line, installed
from results import Command, Results, python
from suite import Suite
from table import Mean, Ratio, Table

HERE = Path(__file__).parent
ROUNDS = 3
PEERS = ["numba", "openmp"]


def build_peer(name: str, folder: str, *flags: str) -> str | None:
    """A C++ peer, built for this processor; None if it does not build."""
    program = f"{folder}/{name}{len(flags)}"
    command = [COMPILER, "-std=c++20", "-O3", "-march=native", f"{HERE}/{name}.cpp", "-o", program]
    done = subprocess.run([*command, *flags], capture_output=True, text=True, check=False)
    if done.returncode == 0:
        return program
    print(f"{name} is left out, as it does not build: {done.stderr.splitlines()[0]}")
    return None


def on_cpu(results: Results) -> None:
    with tempfile.TemporaryDirectory() as folder:
        commands: list[Command] = [[BUILD / "bench" / "cpu" / "bench_cpu"]]
        if installed("numba"):
            commands.append(["env", f"NUMBA_CACHE_DIR={folder}", *python(HERE / "numba_peer.py")])
        if compiler := first_line(COMPILER, "-dumpversion"):
            results.versions[Path(COMPILER).name] = compiler
            for width in VECTOR_WIDTHS:
                if openmp := build_peer("openmp_peer", folder, "-fopenmp", "-ffast-math", *width):
                    commands.append([openmp])
            pocl = build_peer("pocl_peer", folder, "-lOpenCL")
            if pocl and (version := first_line(pocl, "--version")):
                results.versions["PoCL"] = version.partition("+")[0]
                commands.append([pocl])
        for command in commands * ROUNDS:
            results.run(command)


LOOPS = {
    "`a[i] += b[i]`, 4,096²": Ratio("add", PEERS, 1.05),
    "Heat kernel, 4,096²": Ratio("heat", PEERS, 1.05),
    "N-body on `cpu`, 8,192 bodies": Ratio("nbody", PEERS, 1.05),
    "Mandelbrot on `cpu`, 1,024²": Ratio("mandelbrot", PEERS, 1.05),
    "The `tanh` chain, 4,096²": Ratio("tanh", PEERS, 1.05),
}
MEAN = {"Geometric mean": Mean([*LOOPS.values()], 1 / 1.5)}
ROWS = {
    "Matmul in 16 × 16 shared tiles, 1,024³": Ratio("tiled", ["pocl"], 1),
    "A launch of 64 lanes": Ratio("launch", ["openmp"], peer_title="a function call", margin=1),
    "A first launch": Ratio("compile", ["numba"], 1 / 20),
    "Opening the device": Ratio("open", []),
}
SUITE = Suite(
    {"cpu": on_cpu},
    [Table("kernels on cpu", ["cpu"], {**LOOPS, **MEAN}), Table("cpu", ["cpu"], ROWS)],
)
