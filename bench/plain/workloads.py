"""Times plain kernels beside their peers, and checks that their results agree.

The peer of a GPU is CUDA C++, and that of `cpu` is built by g++. Without `cuda`, a GPU's results
are checked against g++'s. With CuPy, `cuda` at the usual sizes is also timed beside tuned CUDA.
"""

import argparse
import statistics
import sys
import time
import traceback
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import lanewise as lw

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from machine import installed
from measure import Call, measure, report, time_batch
from plain import applications, classics, path_tracer, peers, tuned
from plain.problem import SCALES, Array, Data, Problem, Workload, upload

WORKLOADS = {
    w.name: w for w in [*applications.WORKLOADS, path_tracer.WORKLOAD, *classics.WORKLOADS]
}
BATCH_MICROSECONDS = 5000
MOST_COMPARED = 2**23


def held_out() -> dict[str, Workload]:
    from plain.held_out import WORKLOADS

    return {workload.name: workload for workload in WORKLOADS}


def usual_scale(device: lw.Device) -> str:
    return "gpu" if device.info.is_gpu else "cpu" if device == "cpu" else "tiny"


def peer_device(device: lw.Device) -> lw.Device:
    if device.name.startswith("cuda"):
        return device
    if device.info.is_gpu and any(d.available and d.name.startswith("cuda") for d in lw.devices()):
        return lw.Device("cuda")
    return lw.Device("cpu")


def spaced(array: Any) -> Any:
    """The elements that are compared. Of a large array, they are evenly spaced."""
    return array.reshape(-1)[:: array.size // MOST_COMPARED | 1]


def results_of(work: Call, problem: Problem, arguments: Mapping[str, Any]) -> dict[str, Array]:
    """What one call writes."""
    outputs = {name: arguments[name] for name in problem.outputs()}
    for output in outputs.values():
        output[...] = 0
        lw.eval(output)
        output.device.synchronize()
    work()
    return {name: spaced(output).numpy() for name, output in outputs.items()}


def check(
    workload: Workload, subject: str, got: Mapping[str, Array], expected: Mapping[str, Array]
) -> None:
    for name, values in expected.items():
        largest = np.abs(values).max()
        wrong = ~(np.abs(got[name] - values) <= workload.tolerance * largest)
        if largest == 0:
            raise ValueError(f"the peer left `{name}` as zeros")
        if wrong.mean() > workload.outliers:
            raise ValueError(
                f"{subject} gives {got[name][wrong][0]} in `{name}`, where the peer gives "
                f"{values[wrong][0]}. {wrong.sum()} of {wrong.size} elements differ."
            )


def warm_and_measure(work: Call, device: Any, seconds: float) -> float:
    end = time.perf_counter() + seconds
    calls = max(1, round(BATCH_MICROSECONDS / time_batch(work, device.synchronize, 1)))
    while time.perf_counter() < end:
        calls = max(1, round(BATCH_MICROSECONDS / time_batch(work, device.synchronize, calls)))
    return measure(work, device.synchronize, calls)


def time_tuned(
    workload: Workload, problem: Problem, expected: Mapping[str, Array], warm_up: float
) -> float:
    """The fastest of the tuned forms, each of which is checked."""
    peer, times = tuned.Peer(problem), []
    for form in tuned.forms(workload, problem):
        work = peer.launcher(form)
        got = {name: spaced(output).get() for name, output in peer.outputs_of(work).items()}
        check(workload, f"Tuned CUDA in {form.grid} blocks", got, expected)
        times.append(warm_and_measure(work, peer.device, warm_up))
    return min(times)


def compare(workload: Workload, device: lw.Device, data: Data, warm_up: float) -> dict[str, float]:
    """Microseconds by subject. Lanewise is checked before its warm-up and after it."""
    problem = workload.problem(data)
    host = peer_device(device)
    theirs = upload(problem, host)
    ours = theirs if host == device else upload(problem, device)
    if host == "cpu":
        rivals = peers.cpu_peers(workload, problem, theirs)
    else:
        blocks = peers.cuda_blocks(workload, problem)
        rivals = [("CUDA C++", peers.cuda_peer(workload, problem, theirs, b)) for b in blocks]

    expected = results_of(rivals[0][1], problem, theirs)
    times: dict[str, float] = {}
    for subject, work in rivals:
        if work is not rivals[0][1]:
            check(workload, subject, results_of(work, problem, theirs), expected)
        microseconds = warm_and_measure(work, host, warm_up / 20)
        times[subject] = min(microseconds, times.get(subject, microseconds))
    if device.name.startswith("cuda") and data.is_full_size() and installed("cupy"):
        times["tuned CUDA"] = time_tuned(workload, problem, expected, warm_up / 20)

    launch = partial(workload.kernel.launch, workload.launch_size(problem), *ours.values())
    check(workload, "Lanewise", results_of(launch, problem, ours), expected)
    times["lanewise"] = warm_and_measure(launch, device, warm_up)
    check(workload, "Lanewise, once warm,", results_of(launch, problem, ours), expected)
    return times


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("device")
    add("names", nargs="*", metavar="NAME", help=f"of {', '.join(WORKLOADS)}; by default all")
    add("--without", nargs="+", default=[], metavar="NAME", help="leave these out")
    add("--held-out", action="store_true", help="take the held-out workloads instead")
    add("--warm-up", type=float, default=1, metavar="SECONDS", help="for each kernel")
    add("--scale", choices=SCALES, help="the sizes; by default those that suit the device")
    add("--odd", action="store_true", help="make the sizes odd, so that no row is aligned")
    add("--source", action="store_true", help="print the generated code, and time nothing")
    add("--report", action="store_true", help="print the lines that results.py reads")
    options = parser.parse_args()
    known = held_out() if options.held_out else WORKLOADS
    if unknown := [name for name in options.names + options.without if name not in known]:
        parser.error(f"there is no workload {unknown[0]}.\nFix: choose from {', '.join(known)}.")
    options.workloads = [known[n] for n in options.names or known if n not in options.without]
    return options


def main() -> int:
    options = parse_arguments()
    device = lw.Device(options.device)
    ratios, failures = [], 0
    for workload in options.workloads:
        data = Data(options.scale or usual_scale(device), options.odd)
        try:
            if options.source:
                print(workload.kernel.source(device))
                continue
            times = compare(workload, device, data, options.warm_up)
        except Exception:
            print(f"{workload.name} failed:\n{traceback.format_exc()}", file=sys.stderr, flush=True)
            failures += 1
            continue
        if options.report:
            for subject, microseconds in times.items():
                report(workload.name, subject, microseconds)
            continue
        ours = times.pop("lanewise")
        ratios.append(ours / min(times.values()))
        others = (f"{name} {theirs:9,.1f} {ours / theirs:6.3f}" for name, theirs in times.items())
        print(f"{workload.name:15}{ours:10,.1f} µs", *others, sep="   ", flush=True)
    if ratios:
        print(f"Geometric mean over the best peer: {statistics.geometric_mean(ratios):.3f}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
