#!/usr/bin/env python3
"""Times the `cpu` device beside Numba, OpenMP and PoCL, and prints the ratios.

The programs take turns for several rounds, and each keeps its best time. Their results must agree.
"""

import argparse
import math
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
LOOPS = ["add", "heat", "nbody", "mandelbrot", "tanh"]
Times = dict[str, dict[str, float]]


def build_peer(name: str, folder: Path, flags: list[str]) -> list[str]:
    """The command for a C++ peer, built for this processor; empty if it does not build."""
    compiler = [os.environ.get("CXX", "g++"), "-std=c++20", "-O3", "-march=native"]
    command = [*compiler, str(HERE / f"{name}.cpp"), "-o", str(folder / name), *flags]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        return [str(folder / name)]
    print(f"{name} does not build: {result.stderr.splitlines()[0]}", file=sys.stderr)
    return []


def measure(commands: dict[str, list[str]], rounds: int, folder: Path) -> Times:
    """The best seconds for each workload and program."""
    times: Times = {}
    checksums: dict[str, float] = {}
    for turn in range(rounds):
        environment = {**os.environ, "LANEWISE_CACHE_DIR": str(folder / f"cache{turn}")}
        for program, command in commands.items():
            if not command:
                continue
            run = subprocess.run(command, env=environment, capture_output=True, text=True)
            if run.returncode != 0:
                if program == "lanewise":
                    sys.exit(run.stderr)
                print(f"{program} does not run: {run.stderr[-300:]}", file=sys.stderr)
                commands[program] = []
                continue
            for name, seconds, text in map(str.split, run.stdout.splitlines()):
                checksum = float(text)
                if not math.isclose(checksums.setdefault(name, checksum), checksum, rel_tol=1e-3):
                    sys.exit(f"{name}: {program} gives {checksum}, not {checksums[name]}.")
                row = times.setdefault(name, {})
                row[program] = min(row.get(program, math.inf), float(seconds))
    return times


def speedup(row: dict[str, float]) -> float:
    """How many times faster Lanewise is than the best peer that ran."""
    peers = [seconds for program, seconds in row.items() if program != "lanewise"]
    return min(peers, default=math.nan) / row["lanewise"]


def show(times: Times, programs: list[str]) -> None:
    """Prints the table."""
    print(f"{'ms':<11}" + "".join(f"{program:>10}" for program in programs) + "   speedup")
    for name in [*LOOPS, "tiled", "compile"]:
        cells = [f"{1e3 * times[name][p]:.2f}" if p in times[name] else "-" for p in programs]
        ratio = speedup(times[name])
        print(f"{name:<11}" + "".join(f"{cell:>10}" for cell in cells) + f"{ratio:>9.2f}x")
    mean = statistics.geometric_mean(speedup(times[name]) for name in LOOPS)
    print(f"geometric mean of the first five: {mean:.2f}x")
    # Each time is that of a thousand calls.
    launch, call = (1e3 * times["launches"].get(p, math.nan) for p in ("lanewise", "openmp"))
    print(f"64 lanes: a launch takes {launch:.3f} us, a function call {call:.3f} us")
    print(f"opening the device: {1e3 * times['open']['lanewise']:.1f} ms")


def main() -> None:
    """Builds the peers, runs everything, and reports."""
    parser = argparse.ArgumentParser(description=__doc__)
    default = HERE.parent.parent / "build" / "release" / "bench" / "cpu" / "bench_cpu"
    parser.add_argument("--program", type=Path, default=default, help="the built kernels.cpp")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if not options.program.exists():
        sys.exit(f"{options.program} does not exist.\nFix: build the target bench_cpu.")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        commands = {
            "lanewise": [str(options.program.resolve())],
            "numba": [sys.executable, str(HERE / "numba_peer.py")],
            "openmp": build_peer("openmp_peer", folder, ["-fopenmp"]),
            "pocl": build_peer("pocl_peer", folder, ["-lOpenCL"]),
        }
        show(measure(commands, max(options.rounds, 1), folder), list(commands))


if __name__ == "__main__":
    main()
