"""Gradients from Python, beside their peers'."""

from functools import partial
from pathlib import Path

from machine import installed
from plain.held_out_titles import HELD_OUT
from plain.run import APPLICATIONS, CLASSICS
from programs.run import LIBRARY
from programs.training import TRAINING
from results import Results, python
from suite import Suite
from table import Mean, Ratio, Table

HERE = Path(__file__).parent
DEVICES = ["cuda", "cpu"]
WITHOUT_SLOPES = {"nearest", "path_tracer", "histogram", "sad"}


def measure(device: str, results: Results) -> None:
    names = ["lanewise", *installed("jax")]
    results.run_in_turn(python(HERE / "wave_equation.py", name, device) for name in names)
    names = ["lanewise", *installed("torch.compile")]
    results.run_in_turn(python(LIBRARY, name, device, "training", "training+") for name in names)
    results.run(python(HERE / "kernels.py", device, "--report"))


def program_table(device: str) -> Table:
    on_gpu = device == "cuda"
    gradient, memory = f"wave gradient {device}", f"memory of wave gradient {device}"
    rows = {
        f"A wave equation, 256 steps, {'2,048' if on_gpu else '512'}²": Ratio(
            f"wave {device}", ["jax"]
        ),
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
    for title, odd in {TRAINING.title: "", "The same at odd sizes": "+"}.items():
        rows[title] = Ratio(f"training{odd} {device}", ["torch.compile"], 1.15 if on_gpu else None)
    return Table(f"gradients on {device}", [device], rows)


def kernel_table(marker: str, device: str, titles: dict[str, str], has_targets: bool) -> Table:
    rows = {
        title: Ratio(name, ["launch"], 8 if has_targets else None, subject="value and gradient")
        for name, title in titles.items()
        if name not in WITHOUT_SLOPES
    }
    mean = Mean([*rows.values()], 4 if has_targets else None)
    return Table(f"gradients of {marker} on {device}", [device], {**rows, "Geometric mean": mean})


def tables(device: str) -> list[Table]:
    return [
        program_table(device),
        kernel_table("kernels", device, APPLICATIONS, device == "cuda"),
        kernel_table("more kernels", device, CLASSICS | HELD_OUT, False),
    ]


SUITE = Suite(
    {device: partial(measure, device) for device in DEVICES},
    [table for device in DEVICES for table in tables(device)],
)
