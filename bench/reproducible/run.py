"""What a reproducible scope costs, beside the same work outside it."""

from functools import partial
from pathlib import Path

from reproducible.cases import EXAMPLES, OTHERS, PRODUCTS, REDUCTIONS
from results import Results, python
from suite import Suite
from table import Ratio, Table

DEVICES = ["cuda", "cpu"]


def measure(device: str, results: Results) -> None:
    results.run(python(Path(__file__).with_name("compare.py"), device))


def table(device: str) -> Table:
    def row(workload: str, target: float | None, peer: str = "outside") -> Ratio:
        title = "Outside" if peer == "outside" else "Plain atomics"
        return Ratio(workload, [peer], target if device == "cuda" else None, peer_title=title)

    rows = {f"`{name}`": row(name, 1.5) for name in EXAMPLES}
    rows["Particles to grid"] = row("particles", 2, "plain")
    rows["The same, beside Lanewise's combined atomics"] = row("particles", None)
    rows["Particles in random order"] = row("shuffled", 2, "plain")
    rows["`scatter_add`, 16 terms for each element"] = row("scatter_add", None)
    for texts, target in ((REDUCTIONS, 1.3), (PRODUCTS, 1.2), (OTHERS, None)):
        rows |= {f"`{text}`": row(text, target) for text in texts}
    return Table(f"reproducible on {device}", [device], rows)


SUITE = Suite({d: partial(measure, d) for d in DEVICES}, [table(d) for d in DEVICES])
