"""Kernels from a file beside the same ones compiled on the spot, with and without a compiler."""

import tempfile
from functools import partial
from pathlib import Path

from results import Results, python
from suite import Suite
from table import Ratio, Table

WORKLOADS = Path(__file__).parent / "workloads.py"
NAMES = ["saxpy", "blur", "n-body", "histogram", "product of tiles", "heat stencil"]
NAMES += ["heat with hot walls"]
WAYS = {
    "file": "with a compiler",
    "bare": "without a compiler",
    "example": "without a compiler, from an example",
}


def measure(device: str, results: Results) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for way in ["export", "on the spot", *WAYS]:
            results.run(python(WORKLOADS, device, way, folder))


def rows() -> dict[str, Ratio]:
    peers, title = ["on the spot"], "Compiled on the spot"
    found = {}
    for name in NAMES:
        found[f"{name}: the first launch"] = Ratio(
            f"{name}, first", peers, subject="file", peer_title=title, limit=20_000
        )
    found[f"{NAMES[-1]}: the first launch, from an example"] = Ratio(
        f"{NAMES[-1]}, first", peers, subject="example", peer_title=title, limit=20_000
    )
    for name in NAMES:
        for way, words in WAYS.items():
            found[f"{name}: {words}"] = Ratio(name, peers, 1.05, way, peer_title=title)
    return found


DEVICES = ["cuda", "cpu"]
SUITE = Suite(
    {device: partial(measure, device) for device in DEVICES},
    [Table("exported on cuda", ["cuda"], rows()), Table("exported on cpu", ["cpu"], rows())],
)
