"""The time to compile the README's program, beside a file with four standard headers."""

import os
import subprocess
import time
from pathlib import Path

from machine import COMPILER, ROOT, first_line
from results import Results
from suite import Suite
from table import Ratio, Table

ROUNDS = 3
HEADERS = ["vector", "string", "functional", "memory"]


def on_cpu(results: Results) -> None:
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


ROWS = {"Compiling the README's program": Ratio("compile", ["four standard headers"], 3)}
SUITE = Suite({"cpu": on_cpu}, [Table("cpu", ["cpu"], ROWS)])
