"""How a suite declares its tables, and their Markdown.

A table that is `judged` also says which targets were met. The terminal gets that form.
"""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

Times = Mapping[str, Mapping[str, float]]
TITLES = {"torch": "PyTorch", "cupy": "CuPy", "jax": "JAX", "numpy": "NumPy", "numba": "Numba"}
TITLES |= {"openmp": "OpenMP", "pocl": "PoCL", "cuda": "`cuda`"}


@dataclass(frozen=True)
class Figure:
    """What one row or cell shows. Whatever was not measured is None."""

    ours: float | None = None
    peer: str = ""
    theirs: float | None = None
    ratio: float | None = None
    target: str = ""
    missed: bool = False


def judge(ratio: float, target: float | None) -> tuple[str, bool]:
    return ("", False) if target is None else (f"{target:.2f}", ratio > target)


@dataclass(frozen=True)
class Ratio:
    """The time of `subject` over that of the fastest of `peers`. It should be at most `target`."""

    workload: str
    peers: Sequence[str]
    target: float | None = None
    subject: str = "lanewise"
    peer_workload: str | None = None  # If it is another.
    peer_title: str = "{}"  # Around the peer's name, or in its place.
    margin: float | None = None  # In place of a target: the microseconds that it may take longer.
    limit: float | None = None  # In place of a target: the microseconds that it may take in all.

    def find(self, times: Times) -> Figure | None:
        ours = times.get(self.workload, {}).get(self.subject)
        if ours is None:
            return None
        row = times.get(self.peer_workload or self.workload, {})
        known = [(row[peer], peer) for peer in self.peers if peer in row]
        if not known:
            return Figure(ours)
        theirs, peer = min(known)
        verdict = judge(ours / theirs, self.target)
        if self.margin is not None:
            verdict = f"+{self.margin:g} µs", ours > theirs + self.margin
        if self.limit is not None:
            verdict = f"{self.limit / 1e6:g} s", ours > self.limit
        title = self.peer_title.format(TITLES.get(peer, peer))
        return Figure(ours, title, theirs, ours / theirs, *verdict)


@dataclass(frozen=True)
class Mean:
    """The geometric mean of ratios, if all of them were measured."""

    ratios: Sequence[Ratio]
    target: float | None = None

    def find(self, times: Times) -> Figure | None:
        found = [figure.ratio for r in self.ratios if (figure := r.find(times)) and figure.ratio]
        if len(found) < len(self.ratios):
            return None
        mean = statistics.geometric_mean(found)
        return Figure(None, "", None, mean, *judge(mean, self.target))


@dataclass(frozen=True)
class Worst:
    """The largest of several ratios."""

    ratios: Sequence[Ratio]

    def find(self, times: Times) -> Figure | None:
        found = [figure for ratio in self.ratios if (figure := ratio.find(times))]
        return max(found, key=lambda figure: figure.ratio or 0, default=None)


Cells = Mapping[str, Ratio | Mean | Worst]


def format_time(microseconds: float | None) -> str:
    if microseconds is None:
        return ""
    return f"{microseconds:,.0f}" if microseconds >= 99.95 else f"{microseconds:#.3g}"


def format_ratio(ratio: float | None) -> str:
    if ratio is None:
        return ""
    return f"{ratio:.2f}" if ratio >= 0.5 else f"{ratio:#.3g}"


def ratio_cell(cells: Cells, title: str, times: Times, judged: bool) -> str:
    figure = cells[title].find(times) if title in cells else None
    if figure is None:
        return ""
    return format_ratio(figure.ratio) + ", **missed**" * (judged and figure.missed)


def line(cells: Iterable[str]) -> str:
    return "|" + "".join(f" {cell} |" if cell else " |" for cell in cells)


@dataclass(frozen=True)
class Table:
    """Times, peers and ratios.

    The tables of several suites that have one name are joined.
    """

    name: str
    devices: Sequence[str]  # The one that it is about, then any whose times it compares with.
    rows: Cells  # By title.
    columns: Mapping[str, Cells] = field(default_factory=dict)  # More ratios, by both titles.

    def header(self, judged: bool) -> list[str]:
        more = [*["Target"] * judged, *self.columns]
        titles = ["Workload", "Lanewise", "Peer", "Peer's time", "Ratio", *more]
        return [line(titles), line(["---", "---:", "---", "---:", "---:", *["---:"] * len(more)])]

    def body(self, times: Times, judged: bool) -> list[str]:
        lines = []
        for title, row in self.rows.items():
            if (figure := row.find(times)) is None:
                continue
            verdict = "**missed**" if figure.missed else "met"
            cells = [title, format_time(figure.ours), figure.peer, format_time(figure.theirs)]
            cells += [format_ratio(figure.ratio)]
            cells += [figure.target and f"{figure.target}, {verdict}"] * judged
            cells += [ratio_cell(column, title, times, judged) for column in self.columns.values()]
            lines.append(line(cells))
        return lines


@dataclass(frozen=True)
class Matrix:
    """Ratios only."""

    name: str
    devices: Sequence[str]
    rows: Mapping[str, Cells]  # By the row's title, then the column's.

    def columns(self) -> list[str]:
        return list(dict.fromkeys(title for row in self.rows.values() for title in row))

    def header(self, judged: bool) -> list[str]:
        return [line(["Workload", *self.columns()]), line(["---", *["---:"] * len(self.columns())])]

    def body(self, times: Times, judged: bool) -> list[str]:
        rows = (
            [title, *(ratio_cell(row, column, times, judged) for column in self.columns())]
            for title, row in self.rows.items()
        )
        return [line(cells) for cells in rows if any(cells[1:])]
