"""Sparse products and solvers, beside CuPy on a GPU, and SciPy on the host."""

from pathlib import Path

from results import python
from sparse.cases import GROWTH, ON_CPU, ON_CUDA, Case
from suite import Suite
from table import Ratio, Table

PROGRAM = Path(__file__).parent / "measure_cases.py"


def table(device: str, cases: dict[Case, float | None], peer: str) -> Table:
    rows = {case.title: Ratio(case.title, [peer], target) for case, target in cases.items()}
    for _, large in GROWTH[device]:
        rows[f"{large.title}, for each entry"] = Ratio(
            large.title, ["scaled"], 1.3, peer_title="A tenth of the size, × 10"
        )
    return Table(f"sparse on {device}", [device], rows)


SUITE = Suite(
    {
        "cuda": lambda results: results.run(python(PROGRAM, "cuda")),
        "cpu": lambda results: results.run(python(PROGRAM, "cpu")),
    },
    [table("cuda", ON_CUDA, "cupy"), table("cpu", ON_CPU, "SciPy")],
)
