"""Times the value and gradient of each plain kernel, beside its launch alone.

The gradient is by every array of floats that the kernel reads. It is checked against forward mode.
"""

import argparse
import statistics
import sys
from pathlib import Path
from typing import Any

import numpy as np

import lanewise as lw

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from gradients.run import WITHOUT_SLOPES
from measure import report
from plain import applications, classics, held_out
from plain.problem import SCALES, Data, Workload, upload
from plain.workloads import usual_scale, warm_and_measure

ALL = [*applications.WORKLOADS, *classics.WORKLOADS, *held_out.WORKLOADS]
WORKLOADS = {w.name: w for w in ALL if w.name not in WITHOUT_SLOPES}


def dot(left: Any, right: Any) -> tuple[float, float]:
    """Their product, and the length of the vector of its terms."""
    terms = [a * b for a, b in zip(left, right, strict=True)]
    size = float(np.linalg.norm([float(lw.vector_norm(each)) for each in terms]))
    return sum(float(lw.sum(each)) for each in terms), size


def compare(
    workload: Workload, device: lw.Device, data: Data, warm_up: float
) -> tuple[float, float]:
    """Microseconds for the launch, and for its value and gradient."""
    problem = workload.problem(data)
    arguments, size = upload(problem, device), workload.launch_size(problem)
    outputs = problem.outputs()
    names = [
        name
        for name, x in arguments.items()
        if isinstance(x, lw.Tensor) and x.dtype == lw.float32 and name not in outputs
    ]
    annotations = workload.function.__annotations__

    def function(*inputs: lw.Tensor) -> list[lw.Tensor]:
        results = {}
        for name in outputs:
            make = lw.empty_like if annotations[name].role.name == "out" else lw.zeros_like
            results[name] = make(arguments[name])
        given = arguments | dict(zip(names, inputs, strict=True)) | results
        workload.kernel.launch(size, *given.values())
        return list(results.values())

    def random_like(name: str) -> lw.Tensor:
        return lw.asarray(data.uniform(*arguments[name].shape, low=-1), device=device)

    inputs = [arguments[name] for name in names]
    weights, directions = list(map(random_like, outputs)), list(map(random_like, names))

    def both() -> Any:
        slopes = lw.vjp(function, *inputs)[1](weights)
        lw.eval(*slopes)
        return slopes

    forward, scale = dot(weights, lw.jvp(function, inputs, directions)[1])
    reverse, other_scale = dot(directions, both())
    if not abs(forward - reverse) <= 1e-2 * max(scale, other_scale):
        raise ValueError(f"{workload.name}: forward mode gives {forward}, and reverse {reverse}.")

    def launch() -> None:
        workload.kernel.launch(size, *arguments.values())

    return warm_and_measure(launch, device, warm_up), warm_and_measure(both, device, warm_up)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("device")
    add("names", nargs="*", metavar="NAME", help=f"of {', '.join(WORKLOADS)}; by default all")
    add("--warm-up", type=float, default=1, metavar="SECONDS", help="for each measurement")
    add("--scale", choices=SCALES, help="the sizes; by default those that suit the device")
    add("--report", action="store_true", help="print the lines that results.py reads")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in WORKLOADS]:
        parser.error(
            f"there is no workload {unknown[0]}.\nFix: choose from {', '.join(WORKLOADS)}."
        )
    device, ratios = lw.Device(options.device), []
    for name in options.names or WORKLOADS:
        data = Data(options.scale or usual_scale(device))
        alone, both = compare(WORKLOADS[name], device, data, options.warm_up)
        ratios.append(both / alone)
        if options.report:
            report(name, "launch", alone)
            report(name, "value and gradient", both)
        else:
            print(f"{name:15}{alone:12,.1f} µs{both:12,.1f} µs{ratios[-1]:7.2f}", flush=True)
    if not options.report:
        print(f"Geometric mean of the ratios: {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
