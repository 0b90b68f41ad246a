"""Single operations on `cpu` in many types and layouts, beside NumPy, to find cliffs."""

from pathlib import Path

from operations.cases import EXPONENTS, cases
from results import Results, python
from suite import Suite
from table import Cells, Matrix, Mean, Ratio, Worst

COMPARE = Path(__file__).with_name("compare.py")
SUPERSCRIPTS = str.maketrans("56", "⁵⁶")


def measure(results: Results) -> None:
    results.run(python(COMPARE))


def row(kind: str) -> Cells:
    cells: dict[str, Mean | Worst] = {}
    for exponent in EXPONENTS:
        names = [f"{case.name}, 10^{exponent}" for case in cases() if case.kind == kind]
        ratios = [Ratio(name, ["numpy"], 1.2) for name in names]
        size = f"10{exponent}".translate(SUPERSCRIPTS)
        cells |= {f"Mean at {size}": Mean(ratios), f"Worst at {size}": Worst(ratios)}
    return cells


KINDS = dict.fromkeys(case.kind for case in cases())
SUITE = Suite({"cpu": measure}, [Matrix("operations on cpu", ["cpu"], {k: row(k) for k in KINDS})])
