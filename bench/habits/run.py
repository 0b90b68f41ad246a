"""Complex tensors and NumPy's other habits, beside CuPy on a GPU and NumPy on the host."""

from functools import partial
from pathlib import Path

from habits.cases import EXPRESSIONS, PRODUCT
from results import Results, python
from suite import Suite
from table import Ratio, Table

PEERS = {"cuda": ("cupy", 1.05), "cpu": ("numpy", 1.1)}


def measure(device: str, results: Results) -> None:
    results.run(python(Path(__file__).with_name("compare.py"), device))


def table(device: str) -> Table:
    peer, target = PEERS[device]
    rows = {
        f"`{text}`": Ratio(f"{text} {device}", [peer], target if text == PRODUCT else None)
        for text in EXPRESSIONS
    }
    return Table(f"habits on {device}", [device], rows)


SUITE = Suite({d: partial(measure, d) for d in PEERS}, [table(d) for d in PEERS])
