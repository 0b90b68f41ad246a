"""Sparse matrices, in compressed rows (CSR). `lw.linalg.cg` and `bicgstab` solve with them."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from lanewise import _core, _creation
from lanewise._core import SparseMatrix as Matrix
from lanewise._creation import DeviceLike
from lanewise._errors import wrong_type

__all__ = ["Matrix", "asarray", "from_triplets"]


def from_triplets(rows: Any, columns: Any, values: Any, shape: Sequence[int]) -> Matrix:
    """The matrix with `values[k]` at (`rows[k]`, `columns[k]`). Repeats are summed.

    Host arrays go to the device of the tensors among the three, or to the default one. It waits.
    """
    given = (rows, columns, values)
    device = next((x.device for x in given if isinstance(x, _core.Tensor)), None)
    rows, columns, values = (
        x if isinstance(x, _core.Tensor) else _creation.asarray(x, device=device) for x in given
    )
    return _core.from_triplets(rows, columns, values, shape)


def asarray(obj: Any, /, dtype: Any = None, *, device: DeviceLike = None) -> Matrix:
    """A copy of one of SciPy's sparse matrices or arrays, in any of their formats."""
    if not hasattr(obj, "tocoo") or len(obj.shape) != 2:
        raise wrong_type(
            f"sparse.asarray needs SciPy's sparse matrix, but is given a {type(obj).__name__}.",
            "pass one with two axes, or use lw.sparse.from_triplets.",
        )
    triplets = obj.tocoo()
    values = _creation.asarray(triplets.data, dtype, device=device)
    return from_triplets(triplets.row, triplets.col, values, obj.shape)


def _to_scipy(self: Matrix) -> Any:
    """A copy on the host, as a `scipy.sparse.csr_array`."""
    arrays = (self.values.numpy(), self.columns.numpy(), self.row_offsets.numpy())
    return import_module("scipy.sparse").csr_array(arrays, shape=self.shape)


def _refuse_dense(self: Matrix, *_: Any, **__: Any) -> NoReturn:
    raise wrong_type(
        "a sparse matrix is used as a dense array.",
        "multiply with a @ x, solve with lw.linalg.cg, or convert it with a.to_scipy().toarray().",
    )


Matrix.__array__ = _refuse_dense  # type: ignore[attr-defined]
Matrix.to_scipy = _to_scipy  # type: ignore[method-assign]
