"""What a folder of benchmarks gives to run.py, as the `SUITE` of its own run.py."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from results import Results
from table import Matrix, Table


@dataclass(frozen=True)
class Suite:
    parts: Mapping[str, Callable[[Results], None]]  # What measures it, by device.
    tables: Sequence[Table | Matrix]
    runs_emulated: bool = False  # Whether it has sizes small enough for an emulated GPU.
