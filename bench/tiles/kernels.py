"""Lanewise's kernels with tiles. Each function gives the ways to fill `out`, one for each tile."""

import math
import runpy
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from machine import ROOT

import lanewise as lw

Ways = list[Callable[[], object]]
attend = runpy.run_path(str(ROOT / "examples" / "attention.py"))["attend"]


@cache
def matmul_kernel(dtype: lw.DType, rows: int, columns: int, depth: int) -> Any:
    @lw.kernel
    def matmul(a: lw.In[dtype, 2], b: lw.In[dtype, 2], c: lw.Out[dtype, 2]) -> None:
        i, j = lw.group_index(2)
        total = lw.Tile[lw.float32](rows, columns)
        for k in range((a.shape[1] + depth - 1) // depth):
            total = lw.mma(a.tile((i, k), (rows, depth)), b.tile((k, j), (depth, columns)), total)
        c.store((i, j), lw.astype(total, dtype))

    return matmul


def matmul(
    a: lw.Tensor, b: lw.Tensor, out: lw.Tensor, *, tiles: list[tuple[int, int, int]]
) -> Ways:
    def way(rows: int, columns: int, depth: int) -> Callable[[], object]:
        groups = lw.Groups(math.ceil(out.shape[0] / rows), math.ceil(out.shape[1] / columns))
        return partial(matmul_kernel(a.dtype, rows, columns, depth).launch, groups, a, b, out)

    return [way(*tile) for tile in tiles]


def attention(q: lw.Tensor, k: lw.Tensor, v: lw.Tensor, out: lw.Tensor, *, causal: bool) -> Ways:
    heads, length, width = q.shape
    return [
        partial(
            attend.launch,
            lw.Groups(heads, math.ceil(length / queries)),
            *(q, k, v, out, causal, (queries, keys, width)),
        )
        for queries, keys in [(128, 128), (128, 64), (64, 64)]
    ]


@cache
def row_kernels(dtype: lw.DType, rows: int, width: int) -> dict[str, Any]:
    @lw.kernel
    def softmax(x: lw.In[dtype, 2], out: lw.Out[dtype, 2]) -> None:
        i = lw.group_index()
        tile = lw.float32(x.tile((i, 0), (rows, width), fill=-lw.inf))
        p = lw.fast.exp(tile - lw.max(tile, axis=1, keepdims=True))
        out.store((i, 0), lw.astype(p * (1 / lw.sum(p, axis=1, keepdims=True)), dtype))

    @lw.kernel
    def layer_norm(
        x: lw.In[dtype, 2], gain: lw.In[dtype], shift: lw.In[dtype], out: lw.Out[dtype, 2]
    ) -> None:
        i, count = lw.group_index(), float(x.shape[1])
        tile = lw.float32(x.tile((i, 0), (rows, width)))
        mean = lw.sum(tile, axis=1, keepdims=True) / count
        centred = lw.where(lw.arange(width) < x.shape[1], tile - mean, 0)
        scale = 1 / lw.sqrt(lw.sum(centred * centred, axis=1, keepdims=True) / count + 1e-5)
        result = centred * scale * gain.tile(0, width) + shift.tile(0, width)
        out.store((i, 0), lw.astype(result, dtype))

    return {"softmax": softmax, "layer norm": layer_norm}


def by_rows(name: str, x: lw.Tensor, *others: lw.Tensor) -> Ways:
    width = 1 << (x.shape[1] - 1).bit_length()
    return [
        partial(row_kernels(x.dtype, rows, width)[name].launch, -(-len(x) // rows), x, *others)
        for rows in (1, 2, 4)
    ]
