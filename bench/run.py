"""Runs the benchmarks, checks their results, and rewrites the tables of docs/performance.md.

The README's table follows that page, and only the terminal says which targets were met.
Each suite is a folder here, whose run.py defines a `SUITE`. See suite.py.
"""

import argparse
import runpy
import signal
import sys
import time
import traceback
import uuid
from collections.abc import Callable
from pathlib import Path

import chart
import headline
import machine
import page
import record
from results import Results
from suite import Suite
from table import TITLES

# In the order of their rows, where they share a table.
SUITES = ["cuda", "webgpu", "cpu", "tensor", "algorithms", "grid", "python", "sweep", "compile"]
SUITES += ["plain", "programs", "operations", "gradients", "tiles", "fft", "linalg", "habits"]
SUITES += ["sparse", "spatial", "reproducible", "exported"]
DEVICES = ["cuda", "webgpu", "cpu"]
PACKAGES = ["torch", "cupy", "jax", "wgpu-py", "numpy", "numba"]
PAGE, README = machine.ROOT / "docs" / "performance.md", machine.ROOT / "README.md"


def load_suites() -> dict[str, Suite]:
    here = Path(__file__).resolve().parent
    return {name: runpy.run_path(str(here / name / "run.py"))["SUITE"] for name in SUITES}


def run_part(part: Callable[[Results], None], results: Results, seconds: int) -> None:
    """Whatever goes wrong becomes a failure of this part alone."""

    def give_up(*_: object) -> None:
        raise TimeoutError(f"it was not done in {seconds} s")

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(seconds)
    try:
        part(results)
    except Exception as error:
        traceback.print_exc()
        results.fail(f"{type(error).__name__}: {error}")
    finally:
        signal.alarm(0)
    used = {machine.package_of(subject) for row in results.times.values() for subject in row}
    results.versions |= {
        TITLES.get(peer, peer): machine.version(package)
        for peer in PACKAGES
        if (package := machine.package_of(peer)) in used
    }


def measure(suites: dict[str, Suite], options: argparse.Namespace) -> record.Record:
    measured: record.Record = {}
    run_id = uuid.uuid4().hex
    for name in options.suites or suites:
        samples: dict[str, list[float]] = {}  # The devices must agree with each other too.
        for device, part in suites[name].parts.items():
            hardware = machine.hardware(device) if device in options.on else None
            if hardware is None or (hardware.emulated and not suites[name].runs_emulated):
                continue
            print(f"== {name} on {device}: {hardware.description}", flush=True)
            results = measured[name, device] = Results(hardware, run_id, samples=samples)
            start = time.perf_counter()
            run_part(part, results, options.limit)
            outcome = "FAILED" if results.failures else "passed"
            seconds = time.perf_counter() - start
            print(f"== {name} on {device}: {outcome} in {seconds:.0f} s", flush=True)
            if options.save:
                record.save(measured, options.save)
    return measured


def publish(suites: dict[str, Suite], measured: record.Record, path: Path, show: bool) -> None:
    text = before = path.read_text(encoding="utf-8")
    plain, judged = (page.blocks(suites, measured, judged) for judged in (False, True))
    for block, with_targets in zip(plain, judged, strict=True):
        text, outcome = page.rewrite(text, block)
        if show:
            print(f"\n{with_targets.text}\n")
        print(f'The table "{block.marker}" was {outcome}.')
    if text != before:
        path.write_text(text, encoding="utf-8")
    chart.draw(path)
    if path == PAGE:
        readme, outcome = page.rewrite(README.read_text(encoding="utf-8"), headline.block(text))
        README.write_text(readme, encoding="utf-8")
        print(f"The README's table was {outcome}.")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)}; by default all")
    add("--on", nargs="+", choices=DEVICES, default=DEVICES, help="only on these devices")
    add("--save", type=Path, metavar="JSON", help="keep every time here, as the run proceeds")
    add("--load", type=Path, metavar="JSON", nargs="+", help="use saved times, and run nothing")
    add("--page", type=Path, default=PAGE, help="to rewrite")
    add("--limit", type=int, default=0, metavar="SECONDS", help="for one suite on one device")
    add("--quiet", action="store_true", help="do not print the tables")
    options = parser.parse_args()
    if unknown := [name for name in options.suites if name not in SUITES]:
        parser.error(f"there is no suite {unknown[0]}.\nFix: choose from {', '.join(SUITES)}.")
    if options.load and (options.suites or options.save or options.on != DEVICES):
        parser.error("--load runs nothing.\nFix: leave out the suites, --on and --save.")
    folders = [options.save.parent] if options.save else []
    for path in [options.page, *(options.load or []), *folders]:
        if not path.exists():
            parser.error(f"{path} does not exist.\nFix: check the path.")
    if not options.load and not machine.PROBE.exists():
        parser.error(f"{machine.PROBE} does not exist.\nFix: build, or set LANEWISE_BUILD.")
    return options


def main() -> int:
    options = parse_arguments()
    suites = load_suites()
    measured = record.load(options.load) if options.load else measure(suites, options)
    if not measured:
        print("Nothing was measured: those suites need devices that are not here.")
    publish(suites, measured, options.page, not options.quiet)
    for (name, device), results in measured.items():
        for reason in results.failures:
            print(f"FAILED: {name} on {device}: {reason}")
    return 1 if any(results.failures for results in measured.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
