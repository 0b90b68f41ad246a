"""Linear algebra on the last two axes of tensors. The other axes are a batch.

It is the array API standard's extension, with NumPy's `norm`, `cond` and `lstsq`. A matrix that
cannot be solved or factored is a `KernelFault`. `portable=True` avoids cuSOLVER and LAPACK.
In a kernel, `cholesky`, `eigh`, `eigvalsh`, `qr`, `solve`, `svd` and `svdvals` take a `Mat`.
`cg` and `bicgstab` solve by iteration, also with sparse matrices and functions.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from lanewise import _decompositions, _spellings
from lanewise._compiler import builtins
from lanewise._core import (
    DType,
    Linalg,
    Tensor,
    bicgstab,
    cg,
    matmul,
    matrix_transpose,
    tensordot,
    vecdot,
    vector_norm,
)
from lanewise._decompositions import EigResult, LstsqResult, QRResult, SlogdetResult, SVDResult

# fmt: off
__all__ = [
    "bicgstab", "cg", "cholesky", "cond", "cross", "det", "diagonal", "eig", "eigh", "eigvals",
    "eigvalsh", "inv", "lstsq", "matmul", "matrix_norm", "matrix_power", "matrix_rank",
    "matrix_transpose", "norm", "outer", "pinv", "qr", "slogdet", "solve", "svd", "svdvals",
    "tensordot", "trace", "vecdot", "vector_norm",
]
# fmt: on

Order = float | Literal["fro", "nuc"]


def cholesky(x: Tensor, /, *, upper: bool = False, portable: bool = False) -> Tensor:
    """The lower L with `x` = L Lᴴ, from the lower triangle; or U with Uᴴ U, from the upper."""
    return Linalg.cholesky(x, upper, portable)


def qr(
    x: Tensor, /, *, mode: Literal["reduced", "complete"] = "reduced", portable: bool = False
) -> QRResult:
    """Q with orthonormal columns, and an upper triangle R whose diagonal is not negative."""
    return QRResult(*Linalg.qr(x, _decompositions.is_complete(mode), portable))


def eigh(x: Tensor, /, *, portable: bool = False) -> EigResult:
    """The rising eigenvalues, and eigenvectors as columns, of a Hermitian matrix.

    Only its lower triangle is read.
    """
    return EigResult(*Linalg.eigh(x, portable))


def eigvalsh(x: Tensor, /, *, portable: bool = False) -> Tensor:
    """The values of `eigh`."""
    return Linalg.eigvalsh(x, portable)


def eig(x: Tensor, /, *, portable: bool = False) -> EigResult:
    """A square matrix's complex eigenvalues in any order, and unit vectors as columns."""
    return EigResult(*Linalg.eig(x, portable))


def eigvals(x: Tensor, /, *, portable: bool = False) -> Tensor:
    """The values of `eig`."""
    return Linalg.eigvals(x, portable)


def svd(x: Tensor, /, *, full_matrices: bool = True, portable: bool = False) -> SVDResult:
    """`x` = U diag(S) Vh, where S descends. `full_matrices` makes U and Vh square."""
    return SVDResult(*Linalg.svd(x, full_matrices, portable))


def svdvals(x: Tensor, /, *, portable: bool = False) -> Tensor:
    """The values of `svd`."""
    return Linalg.svdvals(x, portable)


def solve(x1: Tensor, x2: Tensor, /, *, portable: bool = False) -> Tensor:
    """The `x` with `x1 @ x` = `x2`, which is one vector, or matrices whose batch broadcasts."""
    return Linalg.solve(x1, x2, portable)


def inv(x: Tensor, /, *, portable: bool = False) -> Tensor:
    """The inverse."""
    return Linalg.inv(x, portable)


def det(x: Tensor, /, *, portable: bool = False) -> Tensor:
    """The determinant. It neither overflows nor underflows on the way to the result."""
    return Linalg.det(x, portable)


def slogdet(x: Tensor, /, *, portable: bool = False) -> SlogdetResult:
    """The determinant's sign and the logarithm of its size: 0 and -inf for a singular matrix."""
    return SlogdetResult(*Linalg.slogdet(x, portable))


def matrix_power(x: Tensor, n: int, /, *, portable: bool = False) -> Tensor:
    """`x` multiplied by itself `n` times. A negative power is one of the inverse."""
    return Linalg.matrix_power(x, n, portable)


def matrix_rank(
    x: Tensor, /, *, rtol: float | Tensor | None = None, portable: bool = False
) -> Tensor:
    """How many singular values exceed `rtol` times the largest; by default, `max(m, n) * eps`."""
    return Linalg.matrix_rank(x, rtol, portable)


def pinv(x: Tensor, /, *, rtol: float | Tensor | None = None, portable: bool = False) -> Tensor:
    """The pseudoinverse. `rtol` is as for `matrix_rank`."""
    return Linalg.pinv(x, rtol, portable)


def lstsq(
    a: Tensor, b: Tensor, /, rcond: float | Tensor | None = None, *, portable: bool = False
) -> LstsqResult:
    """The shortest `x` among those that make `a @ x - b` shortest. It is computed in float64.

    Singular values up to `rcond` times the largest count as 0.
    Unlike NumPy's, it takes batches, and gives the sums of the squared errors whatever the rank.
    """
    return LstsqResult(*Linalg.lstsq(a, b, rcond, portable))


def matrix_norm(
    x: Tensor, /, *, keepdims: bool = False, ord: Order = "fro", portable: bool = False
) -> Tensor:
    """The norm of each matrix. `ord` is "fro", "nuc", or plus or minus 1, 2 or inf."""
    return Linalg.matrix_norm(x, keepdims, ord, portable)


def norm(
    x: Tensor,
    /,
    ord: Order | None = None,
    axis: int | Sequence[int] | None = None,
    keepdims: bool = False,
) -> Tensor:
    """NumPy's: `vector_norm` over one axis, and `matrix_norm` over two."""
    return Linalg.norm(x, ord, axis, keepdims)


def cond(x: Tensor, /, p: Order | None = None, *, portable: bool = False) -> Tensor:
    """The norm times that of the inverse, by default of order 2. A singular matrix gives inf."""
    return Linalg.cond(x, 2 if p is None else p, portable)


def cross(x1: Tensor, x2: Tensor, /, *, axis: int = -1) -> Tensor:
    """The cross product along an axis of size 3, counted from the end. The others broadcast."""
    return Linalg.cross(x1, x2, axis)


def outer(x1: Tensor, x2: Tensor, /) -> Tensor:
    """The matrix of all the products of two vectors' elements."""
    return Linalg.outer(x1, x2)


def diagonal(x: Tensor, /, *, offset: int = 0) -> Tensor:
    """A view of a diagonal of the last two axes. A positive offset is above the main one."""
    return Linalg.diagonal(x, offset)


def trace(x: Tensor, /, *, offset: int = 0, dtype: DType | None = None) -> Tensor:
    """The sum of a diagonal, with the types of `sum`."""
    return Linalg.trace(x, offset, dtype)


if not TYPE_CHECKING:
    __getattr__ = _spellings.missing_in_linalg

builtins.define(cholesky, _decompositions.cholesky)
builtins.define(qr, _decompositions.qr)
builtins.define(eigh, _decompositions.eigh)
builtins.define(eigvalsh, lambda x, /: _decompositions.eigh(x).eigenvalues)
builtins.define(svd, _decompositions.svd)
builtins.define(svdvals, lambda x, /: _decompositions.svd(x).S)
builtins.define(solve, _decompositions.solve)
