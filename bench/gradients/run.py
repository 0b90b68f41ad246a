"""Gradients from Python, beside their peers'."""

from functools import partial
from pathlib import Path

from machine import installed
from results import Results, python
from suite import Suite
from table import Ratio, Table

HERE = Path(__file__).parent
DEVICES = ["cuda", "cpu"]


def measure(device: str, results: Results) -> None:
    names = ["lanewise", *installed("jax")]
    results.run_in_turn(python(HERE / "wave_equation.py", name, device) for name in names)


def wave_table(device: str) -> Table:
    on_gpu = device == "cuda"
    gradient, memory = f"wave gradient {device}", f"memory of wave gradient {device}"
    rows = {
        f"256 steps, {'2,048' if on_gpu else '512'}²": Ratio(f"wave {device}", ["jax"]),
        "The same with the gradient": Ratio(gradient, ["jax"], 1 / 3 if on_gpu else None),
        "Its memory, in MiB": Ratio(memory, ["jax"], 0.25 if on_gpu else None),
        "Its memory at 2,560 steps": Ratio(
            f"memory of long wave gradient {device}",
            ["lanewise"],
            3.5,
            peer_workload=memory,
            peer_title="256 steps",
        ),
    }
    return Table(f"wave gradient on {device}", [device], rows)


SUITE = Suite(
    {device: partial(measure, device) for device in DEVICES},
    [wave_table(device) for device in DEVICES],
)
