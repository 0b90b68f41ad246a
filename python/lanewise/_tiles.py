"""The product of tiles, and what the tensors' functions of whole arrays mean for a tile."""

from __future__ import annotations

import functools
from typing import Any

from lanewise import _core
from lanewise._compiler.builtins import define, extreme, in_kernels
from lanewise._compiler.position import here
from lanewise._compiler.scalars import cast
from lanewise._compiler.tiles import Tile
from lanewise._core import DType, TileReduction, Tiles
from lanewise._errors import refusal


@in_kernels
def mma(a: Any, b: Any, total: Any = None, *, tf32: bool = False) -> Any:
    """`total + a @ b` for tiles, on tensor cores if the device has them for this type.

    The sums are float32 for 16-bit floats, and int32 for small integers. With `tf32`, tensor
    cores may take float32 factors with 10 bits of mantissa.
    """
    where = here()
    left, right = (Tile.required(each, "mma").handle() for each in (a, b))
    start = None if total is None else Tile.required(total, "mma").handle()
    return Tile.of(Tiles.multiply(left, right, start, bool(tf32), where))


def _reduce(kind: TileReduction, x: Any, /, axis: Any = None, *, keepdims: bool = False) -> Any:
    tile = Tile.required(x, kind.name).handle()
    if isinstance(axis, tuple):
        raise refusal(f"{kind.name} of a tile takes one axis.", "leave it out to reduce both.")
    return Tile.of(Tiles.reduce(kind, tile, axis, bool(keepdims), here()))


def _extreme(kind: TileReduction, *values: Any, **options: Any) -> Any:
    """`lw.max` and `lw.min` also take several values, as Python's do."""
    if options or (values and isinstance(values[0], Tile)):
        return _reduce(kind, *values, **options)
    return extreme(f"{kind.name}imum", *values)


def _arange(stop: Any, /, *others: Any, dtype: DType = _core.int32) -> Any:
    if others:
        raise refusal("arange takes only a length in a kernel.", "write start + lw.arange(n).")
    return cast(Tile.of(Tiles.count(stop, here())), dtype)


def _expand_dims(x: Any, /, axis: int = 0) -> Any:
    return Tile.of(Tiles.expand(Tile.required(x, "expand_dims").handle(), axis, here()))


def _define_all() -> None:
    for kind in TileReduction:
        meaning = _extreme if kind in (TileReduction.min, TileReduction.max) else _reduce
        define(getattr(_core, kind.name), functools.partial(meaning, kind))
    define(_core.arange, _arange)
    define(_core.expand_dims, _expand_dims)
    define(_core.matmul, lambda a, b, /, *, tf32=False: mma(a, b, tf32=tf32))
    define(_core.matrix_transpose, lambda x, /: Tile.required(x, "matrix_transpose").T)


_define_all()
