"""The workloads: a function, its operands, and what its results must satisfy."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Case:
    function: str
    shape: tuple[int, ...]
    dtype: str = "float32"

    @property
    def title(self) -> str:
        *batch, rows, columns = self.shape
        sides = f"{rows:,}²" if rows == columns else f"{rows:,} × {columns:,}"
        count = f"{batch[0]:,} of " if batch else ""
        return f"`{self.function}`, {count}{sides}" + f", {self.dtype}" * (self.dtype != "float32")

    def operands(self) -> list[Any]:
        random = np.random.default_rng(0)
        a: Any = random.standard_normal(self.shape, np.float32)
        if "complex" in self.dtype:
            a = a + 1j * random.standard_normal(self.shape, np.float32)
        if self.function in ("cholesky", "eigh"):
            a = a + a.conj().mT
        if self.function == "cholesky":
            a += (4 * self.shape[-1] ** 0.5 + 20) * np.eye(self.shape[-1], dtype=np.float32)
        sides = [random.standard_normal((*self.shape[:-1], 1))] * (self.function == "solve")
        return [x.astype(self.dtype) for x in (a, *sides)]

    def check(self, operands: list[Any], results: list[Any]) -> None:
        """Residuals, on a few random vectors, for the first matrices of a batch."""
        some = slice(1000 if len(self.shape) == 3 else None)
        a, *sides = (x[some] for x in operands)
        first, *rest = (x[some] if x.ndim else x for x in results)
        probe = np.random.default_rng(1).standard_normal((self.shape[-1], 4))
        got = expected = a @ probe
        match self.function:
            case "cholesky":
                got = first @ (first.conj().mT @ probe)
            case "qr":
                got = first @ (rest[0] @ probe)
            case "svd":
                got = first @ (rest[0][..., None] * (rest[1] @ probe))
            case "eigh" | "eig":
                got, expected = rest[0] @ (first[..., None] * probe), a @ (rest[0] @ probe)
            case "solve" | "inv":
                size = abs(first).max(axis=(-2, -1), keepdims=True)
                x, b = (first, sides[0]) if sides else (first @ probe, probe)
                got, expected = a @ x / size + 1, b / size + 1
            case "slogdet":
                got, expected = np.median(rest[0]), np.median(np.linalg.slogdet(a)[1])
            case other:
                raise ValueError(f"{other} has no check")
        limit = 30 * (max(self.shape[-2:]) + 10) * np.finfo(self.dtype).eps
        np.testing.assert_allclose(got, expected, rtol=0, atol=limit * abs(expected).max())


SMALL_SVDS = Case("svd", (1 << 20, 3, 3))
DIRECT = ["cholesky", "solve", "inv", "slogdet", "qr"]
ON_CUDA = [
    *(Case(name, (4096, 4096)) for name in DIRECT),
    *(Case(name, (2048, 2048)) for name in ("eigh", "svd")),
    Case("eig", (512, 512)),
    Case("qr", (100_000, 64)),
    Case("svd", (100_000, 64)),
    *(Case(name, (1001, 1001), "float64") for name in ("cholesky", "solve", "eigh", "svd")),
    *(Case(name, (1001, 1001), "complex64") for name in ("solve", "eigh")),
    *(Case(name, (1 << 18, 4, 4)) for name in ("inv", "eigh")),
    *(Case(name, (1 << 14, 16, 16)) for name in ("cholesky", "solve", "eigh", "svd")),
    *(Case(name, (1 << 12, 32, 32)) for name in ("cholesky", "inv", "qr", "eigh", "svd")),
    *(Case(name, (256, 100, 100)) for name in ("cholesky", "solve", "eigh", "svd")),
    *(Case(name, (32, 512, 512)) for name in ("cholesky", "solve")),
]
ON_CPU = [
    *(Case(name, (1500, 1500), "float64") for name in DIRECT),
    *(Case(name, (700, 700), "float64") for name in ("eigh", "svd")),
    Case("eig", (300, 300), "float64"),
    *(Case(name, (501, 501), "complex64") for name in ("solve", "eigh")),
    *(Case(name, (1000, 16, 16)) for name in ("solve", "eigh")),
    Case("svd", (1 << 14, 3, 3)),
]
PORTABLE = [Case(name, (1024, 1024)) for name in ("cholesky", "solve", "qr", "eigh", "svd")]
PORTABLE += [Case("eig", (512, 512))]
