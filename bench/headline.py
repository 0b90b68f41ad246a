"""Picks the figures of the README and the chart from the tables of docs/performance.md."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from page import Block
from table import line

ARRAY_LIBRARIES = "Best of PyTorch, torch.compile, JAX"
MEAN = "Geometric mean"


@dataclass(frozen=True)
class Headline:
    """A row of the README, and the cell of the page that has its ratio."""

    title: str
    table: str
    row: str
    peer: str = ""  # By default the row's own.
    column: str = "Ratio"


HEADLINES = [
    Headline(
        "18 whole array programs",
        "programs on cuda",
        MEAN,
        ARRAY_LIBRARIES,
    ),
    Headline(
        "Six more, four of them held out from tuning",
        "held-out programs on cuda",
        MEAN,
        ARRAY_LIBRARIES,
    ),
    Headline(
        "Kernel regression, one of those four", "held-out programs on cuda", "Kernel regression"
    ),
    Headline("A shallow-water solver", "stencils", "Kurganov–Petrova, 4,096²"),
    Headline(
        "The gradient of a wave over 256 steps", "gradients on cuda", "The same with the gradient"
    ),
    Headline(
        "A perceptron's training step",
        "gradients on cuda",
        "A perceptron's training step, with layer norm and Adam",
    ),
    Headline(
        "100 steps of conjugate gradients", "sparse on cuda", "100 steps of `cg`, 7-point, 200³"
    ),
    Headline(
        "Six plain kernels, held out from tuning",
        "held out on cuda",
        MEAN,
        "The same text in CUDA C++",
    ),
    Headline("The same six", "held out on cuda", MEAN, "Tuned CUDA", "Over tuned CUDA"),
    Headline(
        "The same six on 16 CPU cores",
        "held out on cpu, many cores",
        MEAN,
        "Vectorised OpenMP",
        "Over vectorised OpenMP",
    ),
    Headline("A path tracer", "plain on cuda", "Path tracer", "The same text in CUDA C++"),
    Headline(
        "The same path tracer", "plain on cuda", "Path tracer", "Tuned CUDA", "Over tuned CUDA"
    ),
    Headline(
        "Attention, as a kernel with tiles", "tiles on cuda", "Attention, float16, 64 × 4,096 × 128"
    ),
    Headline("The same attention", "tiles on cuda", "The same, beside cuDNN"),
    Headline(
        "Five simple loops on 16 CPU cores",
        "kernels on cpu, many cores",
        MEAN,
        "Best of vectorised OpenMP, Numba",
    ),
    Headline(
        "A small WGSL shader on host arrays",
        "kernels on webgpu",
        "`compute_with_buffers`, 100 ints",
    ),
]


def rows_of(page: str, table: str) -> dict[str, dict[str, str]]:
    """The cells of one table, by the title of their row and then of their column."""
    text = page.partition(f"<!-- table: {table} -->")[2].partition("<!-- end of table -->")[0]
    lines = re.findall(r"^\|(.*)\|$", text, re.MULTILINE)
    cells = [[cell.strip() for cell in each.split("|")] for each in lines]
    return {row[0]: dict(zip(cells[0], row, strict=True)) for row in cells[2:]}


class Gain(NamedTuple):
    title: str
    peer: str
    times_as_fast: float

    def rounded(self) -> str:
        return f"{self.times_as_fast:.{2 if self.times_as_fast < 2 else 1}f}"


def gains(page: str) -> list[Gain]:
    """Without those that the page lacks, as when a peer was not installed."""
    rows = ((each, rows_of(page, each.table).get(each.row, {})) for each in HEADLINES)
    return [
        Gain(each.title, each.peer or row["Peer"], 1 / float(row[each.column]))
        for each, row in rows
        if row.get(each.column)
    ]


def block(page: str) -> Block:
    found = gains(page)
    lines = [line(["Workload", "Peer", "Times as fast"]), line(["---", "---", "---:"])]
    lines += [line([gain.title, gain.peer, gain.rounded()]) for gain in found]
    refusal = None if len(found) == len(HEADLINES) else "the page lacks some of its figures"
    return Block("speed", "\n".join(lines), refusal)
