"""Neighbours and meshes, beside Warp's times on an H200 and SciPy's `cKDTree` on all cores."""

from pathlib import Path

from machine import installed, version
from results import Results, python
from spatial import cases
from suite import Suite
from table import Ratio, Table

WORKLOADS = Path(__file__).parent / "workloads.py"


def on_cuda(results: Results) -> None:
    if installed("scipy"):
        results.run(python(WORKLOADS, "cuda"))


def on_cpu(results: Results) -> None:
    if installed("scipy"):
        results.versions["SciPy"] = version("scipy")
        results.run(python(WORKLOADS, "cpu"))


TARGETS = {cases.BOTH: 0.5, cases.TREE: 1, cases.RAYS: 1 / 1.5}
TITLES = [cases.BOTH, cases.GRID, cases.DENSITY, cases.SORTED, cases.ORDERED, cases.UNORDERED]
TITLES += [cases.PERIODIC, cases.OUTLIER, cases.TREE, cases.RAYS, cases.FAR, cases.SCATTERED]
ON_GPU = {title: Ratio(title, ["Warp"], TARGETS.get(title)) for title in [*TITLES, cases.CLOSEST]}
ON_GPU |= {
    f"A tenth of the time at ten times the size: {name}": Ratio(
        title, ["lanewise"], 1.3, "tenfold", peer_title="the usual size"
    )
    for title, name in cases.TENFOLD.items()
}
ON_CPU = {
    title.replace("2^22", "2^19"): Ratio(title, ["cKDTree"], 1)
    for title in (cases.BOTH, cases.PERIODIC, cases.OUTLIER)
}

SUITE = Suite(
    {"cuda": on_cuda, "cpu": on_cpu},
    [Table("spatial on cuda", ["cuda"], ON_GPU), Table("spatial on cpu", ["cpu"], ON_CPU)],
)
