"""The results of the decompositions, `polar`, and what they mean for a `Mat` in a kernel."""

from __future__ import annotations

from typing import Any, NamedTuple

from lanewise._compiler import builtins
from lanewise._compiler.position import here
from lanewise._compiler.records import Grid, as_grid
from lanewise._compiler.scalars import Var
from lanewise._core import Decomposition, Linalg, Tensor
from lanewise._errors import refusal, wrong_value


class EigResult(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


class QRResult(NamedTuple):
    Q: Tensor
    R: Tensor


class SVDResult(NamedTuple):
    U: Tensor
    S: Tensor
    Vh: Tensor


class PolarResult(NamedTuple):
    rotation: Tensor
    stretch: Tensor


class SlogdetResult(NamedTuple):
    sign: Tensor
    logabsdet: Tensor


class LstsqResult(NamedTuple):
    solution: Tensor
    residuals: Tensor
    rank: Tensor
    singular_values: Tensor


def is_complete(mode: str) -> bool:
    if mode not in ("reduced", "complete"):
        raise wrong_value(f"qr is given the mode {mode!r}.", "use 'reduced' or 'complete'.")
    return mode == "complete"


def _decompose(kind: Decomposition, *operands: Any) -> list[Any]:
    grids = [as_grid(operand) for operand in operands]
    first, largest = grids[0], Linalg.largest_in_kernels()
    is_square = kind.name in ("cholesky", "eigh", "polar", "solve")
    if (
        len(first.shape) != 2
        or (is_square and first.shape[0] != first.shape[1])
        or any(max(grid.shape) > largest or len(grid) != len(first) for grid in grids)
    ):
        described = " and ".join(grid._description() for grid in grids)
        more = ", and a Vec or a Mat with as many rows" if len(grids) > 1 else ""
        raise refusal(
            f"{kind.name.split('_')[-1]} is given {described}.",
            f"give a {'square ' if is_square else ''}Mat with sides of at most {largest}{more}.",
        )
    given = [(grid.terms(), (*grid.shape, 1)[1]) for grid in grids]
    return [
        Grid(Grid(map(Var, entries[k : k + columns])) for k in range(0, len(entries), columns))
        for entries, columns in Linalg.decompose(kind, given, here())
    ]


def cholesky(x: Any, /, *, upper: bool = False) -> Any:
    if upper:
        return cholesky(as_grid(x).T).T
    return _decompose(Decomposition.cholesky, x)[0]


def qr(x: Any, /, *, mode: str = "reduced") -> Any:
    return QRResult(
        *_decompose(Decomposition.complete_qr if is_complete(mode) else Decomposition.qr, x)
    )


def eigh(x: Any, /) -> Any:
    values, vectors = _decompose(Decomposition.eigh, x)
    return EigResult(values.parts[0], vectors)


def svd(x: Any, /, *, full_matrices: bool = True) -> Any:
    u, s, vh = _decompose(Decomposition.svd if full_matrices else Decomposition.reduced_svd, x)
    return SVDResult(u, s.parts[0], vh)


def solve(x1: Any, x2: Any, /) -> Any:
    (x,) = _decompose(Decomposition.solve, x1, x2)
    return x if len(as_grid(x2).shape) == 2 else x.T.parts[0]


def polar(x: Tensor, /, *, portable: bool = False) -> PolarResult:
    """`x` = rotation @ stretch: the nearest rotation, with determinant 1, and a symmetric factor.

    It takes real square matrices: a batch of them, or in a kernel a `Mat`.
    """
    return PolarResult(*Linalg.polar(x, portable))


builtins.define(polar, lambda x, /: PolarResult(*_decompose(Decomposition.polar, x)))
