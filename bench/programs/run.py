"""Whole array programs from Python, beside the best of PyTorch, torch.compile and JAX."""

import os
from functools import partial
from pathlib import Path

from machine import installed
from programs.held_out import HELD_OUT
from programs.program import Program
from programs.tuned import FIRST, MORE
from results import Results, python
from suite import Suite
from table import Cells, Mean, Ratio, Table

LIBRARY = Path(__file__).with_name("library.py")
PEERS = ["torch", "torch.compile", "jax"]
TUNED_ON = [*FIRST, *MORE]


def measure(device: str, results: Results) -> None:
    cases = [program.name + odd for program in [*TUNED_ON, *HELD_OUT] for odd in ("", "+")]
    # Compilers get several processes, so that they work at once.
    spare = max(len(os.sched_getaffinity(0)) // 4, 1)
    shares = {"torch.compile": 2 * spare, "jax": spare}
    results.run_in_turn(
        python(LIBRARY, name, device, *cases[share :: shares.get(name, 1)])
        for name in ["lanewise", *installed(*PEERS)]
        for share in range(shares.get(name, 1))
    )


def table(name: str, device: str, programs: list[Program]) -> Table:
    def times(odd: str) -> dict[str, Ratio | Mean]:
        each = {p.title: Ratio(f"{p.name}{odd} {device}", PEERS, 1.15) for p in programs}
        return {**each, "Geometric mean": Mean([*each.values()], 0.9 if device == "cuda" else None)}

    def beside(measure: str, peer: str, target: float) -> dict[str, Ratio]:
        return {p.title: Ratio(f"{measure} of {p.name} {device}", [peer], target) for p in programs}

    more: dict[str, Cells] = {
        "First call over torch.compile's": beside("first call", "torch.compile", 1 / 3),
        "Memory over JAX's": beside("memory", "jax", 1.005),
    }
    columns: dict[str, Cells] = {"At odd sizes": times("+"), **(more if device == "cuda" else {})}
    return Table(f"{name} on {device}", [device], times(""), columns)


DEVICES = ["cuda", "cpu"]
SUITE = Suite(
    {device: partial(measure, device) for device in DEVICES},
    [
        table(name, device, programs)
        for device in DEVICES
        for name, programs in {"programs": TUNED_ON, "held-out programs": HELD_OUT}.items()
    ],
)
