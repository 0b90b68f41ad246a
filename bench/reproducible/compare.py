"""Usage: compare.py DEVICE. Times work inside a reproducible scope and outside it."""

import contextlib
import io
import os
import re
import runpy
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
from machine import BUILD, ROOT
from measure import Call, end_turn, report, time_call
from reproducible.cases import EXAMPLES, OTHERS, PRODUCTS, REDUCTIONS

sys.path.append(str(BUILD / "python"))
from plain import workloads
from plain.problem import Data, Problem, Workload, upload

import lanewise as lw

DEVICE = lw.Device(sys.argv[1])
SIDE = 8192 if DEVICE.info.is_gpu else 2048
PARTICLES = workloads.WORKLOADS["particles"]
RANDOM = lw.random.Generator(1)
SUBJECTS = {"outside": False, "lanewise": True}


def require_close(title: str, outside: lw.Tensor, inside: lw.Tensor) -> None:
    if not lw.max(abs(inside - outside)) <= 1e-4 * lw.max(abs(outside)):
        raise SystemExit(f"wrong result in {title}")


def time_expression(text: str) -> None:
    arrays: list[lw.Tensor] = []

    def draw(dtype: lw.DType, *shape: int) -> lw.Tensor:
        arrays.append(lw.eval(RANDOM.uniform(shape, dtype=dtype)))
        return arrays[-1]

    names = vars(lw) | {"N": SIDE * SIDE, "S": SIDE}
    eval(text, names | {"x": partial(draw, lw.float32), "d": partial(draw, lw.float64)})
    numbers = iter(range(len(arrays)))
    code = compile(re.sub(r"\b[xd]\(.*?\)", lambda _: f"a[{next(numbers)}]", text), "case", "eval")
    names["a"] = arrays
    results = []
    for subject, is_on in SUBJECTS.items():
        with lw.reproducible(is_on):
            results.append(lw.eval(eval(code, names)))
            taken = time_call(lambda: lw.eval(eval(code, names)), lambda _: DEVICE.synchronize())
        report(text, subject, taken)
    require_close(text, *results)


def time_atomics(title: str, work: Call, totals: lw.Tensor) -> None:
    results = []
    for subject, is_on in SUBJECTS.items():
        with lw.reproducible(is_on):
            totals[...] = 0
            work()
            results.append(lw.eval(totals + 0))
            report(title, subject, workloads.warm_and_measure(work, DEVICE, 0.5))
    require_close(title, *results)


def shuffled(data: Data) -> Problem:
    problem = PARTICLES.problem(data)
    position = np.asarray(problem.arguments["position"])
    position[...] = position[data.random.permutation(len(position))]
    return problem


def time_particles(title: str, workload: Workload) -> None:
    data = Data(workloads.usual_scale(DEVICE))
    times = workloads.compare(workload, DEVICE, data, 0.2)
    report(title, "plain", min(times[peer] for peer in times if peer != "lanewise"))
    problem = workload.problem(data)
    arguments = upload(problem, DEVICE)
    work = partial(workload.kernel.launch, problem.lanes, *arguments.values())
    time_atomics(title, work, arguments["grid"])


def time_scatter() -> None:
    count, size = SIDE * SIDE // 4, SIDE * SIDE // 64
    places = lw.asarray(np.random.default_rng(1).integers(0, size, count, np.int32))
    terms, totals = lw.eval(RANDOM.uniform(count), lw.zeros(size))
    time_atomics("scatter_add", partial(lw.scatter_add, totals, places, terms), totals)


def run_example(name: str, is_on: bool) -> tuple[float, str]:
    """Gives the seconds and the hash."""
    start = time.perf_counter()
    if name == "finite_volume":
        settings = {"LANEWISE_REPRODUCIBLE": str(int(is_on)), "LANEWISE_DEVICE": DEVICE.name}
        command = [str(BUILD / "examples" / name / name), "--columns", str(SIDE // 4)]
        text = subprocess.check_output(
            command, env=os.environ | settings, stderr=subprocess.DEVNULL, text=True
        )
        seconds = float(re.findall(r"in ([\d.]+) s;", text)[0])
    else:
        with lw.reproducible(is_on), contextlib.redirect_stdout(io.StringIO()) as output:
            runpy.run_path(str(ROOT / "examples" / f"{name}.py"))["main"](not DEVICE.info.is_gpu)
        seconds, text = time.perf_counter() - start, output.getvalue()
    return seconds, re.findall(r"hash is (\w+)", text)[0]


def time_example(name: str) -> None:
    for subject, is_on in SUBJECTS.items():
        seconds, hashes = zip(*(run_example(name, is_on) for _ in range(3)), strict=True)
        if is_on and len(set(hashes)) != 1:
            raise SystemExit(f"{name} has the hashes {hashes}")
        report(name, subject, min(seconds) * 1e6)


def main() -> None:
    with DEVICE.use(), tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for text in REDUCTIONS + PRODUCTS + OTHERS:
            time_expression(text)
        time_particles("particles", PARTICLES)
        time_particles("shuffled", replace(PARTICLES, problem=shuffled))
        time_scatter()
        for name in EXAMPLES:
            time_example(name)
    end_turn()


if __name__ == "__main__":
    main()
