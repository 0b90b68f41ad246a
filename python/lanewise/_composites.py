"""The array API standard's functions that are a few calls of others."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lanewise import _core
from lanewise._core import Tensor
from lanewise._errors import wrong_type, wrong_value


def _tensor(x: Any, function: str) -> Tensor:
    if not isinstance(x, Tensor):
        raise wrong_type(f"{function} is given a {type(x).__name__}.", "make it with lw.asarray.")
    return x


def _axes(x: Tensor, given: Any, function: str) -> list[int]:
    return _core.resolve_axes(_tensor(x, function).ndim, given, function)


def broadcast_arrays(*arrays: Tensor) -> list[Tensor]:
    """Views of the tensors, stretched to one shape."""
    rank = max((_tensor(x, "broadcast_arrays").ndim for x in arrays), default=0)
    sizes = zip(*((1,) * (rank - x.ndim) + x.shape for x in arrays), strict=True)
    shape = [next((size for size in axis if size != 1), 1) for axis in sizes]
    return [_core.broadcast_to(x, shape) for x in arrays]


def meshgrid(*arrays: Tensor, indexing: str = "xy") -> list[Tensor]:
    """Read-only coordinate tensors from vectors. "xy" swaps the first two axes, and "ij" not."""
    if indexing not in ("xy", "ij"):
        raise wrong_value(f"meshgrid is given the indexing {indexing!r}.", 'use "xy" or "ij".')
    axes = list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    shapes = ([-1 if k == axis else 1 for k in range(len(arrays))] for axis in axes)
    return broadcast_arrays(*map(_core.reshape, arrays, shapes))


def moveaxis(x: Tensor, source: int | Sequence[int], destination: int | Sequence[int], /) -> Tensor:
    """A view with some axes in other places, and the rest in their order."""
    moved, places = _axes(x, source, "moveaxis"), _axes(x, destination, "moveaxis")
    if len(moved) != len(places):
        raise wrong_value(
            f"moveaxis is given {len(moved)} axes and {len(places)} places.", "give one for each."
        )
    order = [axis for axis in range(x.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return _core.permute_dims(x, order)


def unstack(x: Tensor, /, *, axis: int = 0) -> tuple[Tensor, ...]:
    """A view for each position on an axis."""
    rows = moveaxis(x, axis, 0)
    return tuple(rows[k, ...] for k in range(len(rows)))


def _diagonals(x: Tensor, function: str) -> Tensor:
    if _tensor(x, function).ndim < 2:
        raise wrong_value(f"{function} is given the shape {x.shape}.", "give it a matrix.")
    rows, columns = (_core.arange(n, dtype=_core.int32, device=x.device) for n in x.shape[-2:])
    return columns - rows[:, None]


def tril(x: Tensor, /, *, k: int = 0) -> Tensor:
    """A copy with zeros above the diagonal `k` of the last two axes."""
    return _core.where(_diagonals(x, "tril") <= k, x, False)


def triu(x: Tensor, /, *, k: int = 0) -> Tensor:
    """A copy with zeros below the diagonal `k` of the last two axes."""
    return _core.where(_diagonals(x, "triu") >= k, x, False)


def count_nonzero(
    x: Tensor, /, *, axis: int | Sequence[int] | None = None, keepdims: bool = False
) -> Tensor:
    """The number of elements that are not zero."""
    return _core.sum(_core.astype(x, _core.bool_), axis=axis, keepdims=keepdims)


def diff(
    x: Tensor,
    /,
    *,
    axis: int = -1,
    n: int = 1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
) -> Tensor:
    """The differences between neighbours along an axis, taken `n` times."""
    before = (slice(None),) * _axes(x, axis, "diff")[0]
    if type(n) is not int or n < 0:
        raise wrong_value(f"diff is given n = {n!r}.", "give a whole number of at least 0.")
    if prepend is not None or append is not None:
        x = _core.concat([part for part in (prepend, x, append) if part is not None], axis=axis)
    for _ in range(min(n, x.shape[axis])):
        x = x[(*before, slice(1, None))] - x[(*before, slice(-1))]
    return x
