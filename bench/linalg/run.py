"""Linear algebra, beside PyTorch and CuPy on a GPU, and SciPy on the host."""

from pathlib import Path

from linalg.cases import ON_CPU, ON_CUDA, PORTABLE, SMALL_SVDS
from results import python
from suite import Suite
from table import Ratio, Table

PROGRAM = Path(__file__).parent / "measure_cases.py"

GPU_ROWS = {SMALL_SVDS.title: Ratio(SMALL_SVDS.title, ["torch"], 1 / 200)}
GPU_ROWS |= {case.title: Ratio(case.title, ["torch", "cupy"], 1.05) for case in ON_CUDA}
GPU_ROWS |= {
    f"Portable {case.title}": Ratio(case.title, ["torch", "cupy"], subject="portable")
    for case in PORTABLE
}
CPU_ROWS = {case.title: Ratio(case.title, ["SciPy", "numpy"], 1.1) for case in ON_CPU}

SUITE = Suite(
    {
        "cuda": lambda results: results.run(python(PROGRAM, "cuda")),
        "cpu": lambda results: results.run(python(PROGRAM, "cpu")),
    },
    [Table("linalg on cuda", ["cuda"], GPU_ROWS), Table("linalg on cpu", ["cpu"], CPU_ROWS)],
)
