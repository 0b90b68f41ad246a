"""Times kernels from their Python source to the end of their first launch, with empty caches.

Usage: first_launch.py DEVICE [NAME...]
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import lanewise as lw

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from measure import Call, report
from plain import path_tracer, peers
from plain.problem import Data, Workload, upload
from plain.workloads import WORKLOADS, usual_scale
from results import empty_caches

TEN_TIMES = "ten_path_tracers"
NAMES = ["lattice", "particles", "path_tracer", TEN_TIMES]


def microseconds(work: Call, device: lw.Device) -> float:
    device.synchronize()
    start = time.perf_counter()
    work()
    device.synchronize()
    return (time.perf_counter() - start) * 1e6


def first_launches(
    workload: Workload, device: lw.Device, define: Callable[[], lw.Kernel] | None = None
) -> dict[str, float]:
    """By subject. `define` makes another kernel with the same parameters, which has no peer."""
    # The sizes are small enough for the kernel's own time not to count.
    problem = workload.problem(Data("cpu" if usual_scale(device) == "gpu" else "tiny"))
    arguments = upload(problem, device)
    lw.eval(*(arguments[name] for name in problem.outputs()))
    size, make = workload.launch_size(problem), define or workload.define
    times = {"lanewise": microseconds(lambda: make().launch(size, *arguments.values()), device)}
    if device.name.startswith("cuda") and define is None:
        block = peers.cuda_blocks(workload, problem)[0]
        build = partial(peers.cuda_peer, workload, problem, arguments, block)
        times["CUDA C++"] = microseconds(lambda: build()(), device)
    return times


def main(device: lw.Device, names: list[str]) -> None:
    first_launches(WORKLOADS["histogram"], device)  # This loads the compilers.
    for name in names:
        if name == TEN_TIMES:
            define = partial(lw.kernel, path_tracer.enlarged_source(10))
            times = first_launches(path_tracer.WORKLOAD, device, define)
        else:
            times = first_launches(WORKLOADS[name], device)
        for subject, taken in times.items():
            report(f"first launch of {name}", subject, taken)


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= {*WORKLOADS, TEN_TIMES}:
        sys.exit(f"{__doc__}\nThe names are {', '.join([*WORKLOADS, TEN_TIMES])}.")
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(empty_caches(folder))
        os.environ.update(__GL_SHADER_DISK_CACHE="0", MESA_SHADER_CACHE_DISABLE="true")
        main(lw.Device(sys.argv[1]), sys.argv[2:] or NAMES)
