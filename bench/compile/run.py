"""How a kernel's compile time grows with its size, and how long the README's program takes."""

import os
import subprocess
import time
from functools import partial
from pathlib import Path

from machine import BUILD, COMPILER, ROOT, first_line
from results import Results
from suite import Suite
from table import Matrix, Ratio, Table

ROUNDS = 3
HEADERS = ["vector", "string", "functional", "memory"]
KERNELS = ["arithmetic", "checked loads", "branches", "loops", "math functions"]


def measure_growth(device: str, results: Results) -> None:
    for _ in range(ROUNDS):
        results.run([BUILD / "bench" / "compile" / "bench_growth", device])


def on_cpu(results: Results) -> None:
    measure_growth("cpu", results)
    if not (version := first_line(COMPILER, "-dumpversion")):
        print(f"There is no {COMPILER}, so nothing is compiled.")
        return
    results.versions[Path(COMPILER).name] = version
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    sources = {
        "lanewise": readme.split("```cpp\n")[1].split("```")[0],
        "four standard headers": "".join(f"#include <{header}>\n" for header in HEADERS),
    }
    command = [COMPILER, "-std=c++20", "-O2", f"-I{ROOT}/include", "-c", "-xc++", "-"]
    for subject, source in [*sources.items()] * ROUNDS:
        start = time.perf_counter()
        subprocess.run([*command, "-o", os.devnull], input=source, text=True, check=True)
        results.add("compile", subject, (time.perf_counter() - start) * 1e6)


def growth(name: str, devices: list[str]) -> Matrix:
    def row(device: str) -> dict[str, Ratio]:
        return {
            kernel.capitalize(): Ratio(f"{kernel} on {device}", ["usual"], 12, "ten times")
            for kernel in KERNELS
        }

    return Matrix(name, devices, {f"On `{device}`": row(device) for device in devices})


GPUS = ["cuda", "webgpu"]
ROWS = {"Compiling the README's program": Ratio("compile", ["four standard headers"], 3)}
SUITE = Suite(
    {**{device: partial(measure_growth, device) for device in GPUS}, "cpu": on_cpu},
    [
        growth("growth on a GPU", GPUS),
        growth("growth on cpu", ["cpu"]),
        Table("cpu", ["cpu"], ROWS),
    ],
)
