"""The workloads: a matrix, and what is done with it."""

from dataclasses import dataclass

STEPS = 100


@dataclass(frozen=True)
class Case:
    """`size` is the side of a 7-point matrix's cube, or else the number of rows."""

    work: str  # "product", "cg" or "bicgstab".
    matrix: str  # "7-point", "power-law" or "uniform".
    size: int
    dtype: str = "float64"
    right_columns: int = 0  # Of a dense right side. 0 is a vector.

    @property
    def title(self) -> str:
        work = "Product" if self.work == "product" else f"{STEPS} steps of `{self.work}`"
        size = f"{self.size}³" if self.matrix == "7-point" else f"{self.size:,} rows"
        side = f", by {self.right_columns} columns" * (self.right_columns != 0)
        return f"{work}, {self.matrix}, {size}{side}" + ", float32" * (self.dtype == "float32")


# Each with its target, if it has one.
ON_CUDA: dict[Case, float | None] = {
    Case("product", "7-point", 200): 1.1,
    Case("product", "power-law", 4_000_000): 1.1,
    Case("cg", "7-point", 200): 1 / 1.8,
    Case("product", "7-point", 157, "float32"): None,
    Case("product", "power-law", 1_234_567, "float32"): None,
    Case("product", "uniform", 300_007): None,
    Case("product", "7-point", 157, "float32", 3): None,
    Case("product", "power-law", 1_234_567, "float32", 32): None,
    Case("cg", "7-point", 157, "float32"): None,
    Case("cg", "7-point", 41): None,
}
ON_CPU: dict[Case, float | None] = {
    Case("cg", "7-point", 100): 1.0,
    Case("bicgstab", "7-point", 100): None,
    Case("cg", "7-point", 41, "float32"): None,
    Case("product", "7-point", 100): None,
    Case("product", "power-law", 400_000): None,
    Case("product", "power-law", 123_457, "float32", 32): None,
}
# A case, and one with ten times its entries.
GROWTH = {
    "cuda": [
        (Case("product", "7-point", 200), Case("product", "7-point", 431)),
        (Case("product", "power-law", 400_000), Case("product", "power-law", 4_000_000)),
        (Case("cg", "7-point", 200), Case("cg", "7-point", 431)),
    ],
    "cpu": [(Case("cg", "7-point", 100), Case("cg", "7-point", 215))],
}
