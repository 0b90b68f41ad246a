"""The same kernels in Triton, by pointers and by the copy engine's descriptors."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

Ways = list[Callable[[], object]]


@triton.jit
def _matmul(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    rows: tl.constexpr,
    columns: tl.constexpr,
    depth: tl.constexpr,
    described: tl.constexpr,
) -> None:
    band = 8 * tl.cdiv(n, columns)
    first, within = tl.program_id(0) // band * 8, tl.program_id(0) % band
    height = min(tl.cdiv(m, rows) - first, 8)
    top, left = (first + within % height) * rows, within // height * columns
    total = tl.zeros((rows, columns), tl.float32)
    if described:
        for start in range(0, k, depth):
            total = tl.dot(a.load([top, start]), b.load([start, left]), total)
        c.store([top, left], total.to(c.dtype))
    else:
        i, j, along = top + tl.arange(0, rows), left + tl.arange(0, columns), tl.arange(0, depth)
        from_a = a + (i % m)[:, None] * k + along[None]
        from_b = b + along[:, None] * n + (j % n)[None]
        for start in range(0, k, depth):
            x = tl.load(from_a, along[None] < k - start, 0.0)
            total = tl.dot(x, tl.load(from_b, along[:, None] < k - start, 0.0), total)
            from_a, from_b = from_a + depth, from_b + depth * n
        inside = (i[:, None] < m) & (j[None] < n)
        tl.store(c + i[:, None] * n + j[None], total.to(c.dtype.element_ty), inside)


def matmul(a: Any, b: Any, out: Any) -> Ways:
    (m, k), n = a.shape, b.shape[1]

    def way(rows: int, columns: int, depth: int, stages: int, described: bool) -> Any:
        boxes = [[rows, depth], [depth, columns], [rows, columns]]
        given = map(TensorDescriptor.from_tensor, (a, b, out), boxes) if described else (a, b, out)
        kernel = _matmul[triton.cdiv(m, rows) * triton.cdiv(n, columns),]
        sizes = m, n, k, rows, columns, depth
        return partial(kernel, *given, *sizes, described, num_warps=8, num_stages=stages)

    if k % 8 != 0 or n % 8 != 0:
        return [way(128, 128, 64, 3, False), way(128, 256, 32, 3, False)]
    return [way(128, 256, 64, 3, False), way(128, 256, 64, 3, True), way(128, 256, 64, 4, True)]


@triton.jit
def _pass_keys(
    state: tl.tuple,
    mine: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    base: tl.tensor,
    rows: tl.tensor,
    start: tl.tensor,
    end: tl.tensor,
    scale: tl.tensor,
    keys: tl.constexpr,
    masked: tl.constexpr,
) -> tl.tuple:
    peak, weight, total = state
    for j in range(start, end, keys):
        scores = tl.dot(mine, k.load([base + j, 0]).T)
        if masked:
            scores = tl.where(j + tl.arange(0, keys)[None] <= rows[:, None], scores, -1e30)
        higher = tl.maximum(peak, tl.max(scores, 1) * scale)
        p, fade, peak = tl.exp2(scores * scale - higher[:, None]), tl.exp2(peak - higher), higher
        weight = weight * fade + tl.sum(p, 1)
        total = tl.dot(p.to(tl.float16), v.load([base + j, 0]), total * fade[:, None])
    return peak, weight, total


@triton.jit
def _attend(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    out: tl.tensor,
    length: tl.tensor,
    scale: tl.tensor,
    causal: tl.constexpr,
    queries: tl.constexpr,
    keys: tl.constexpr,
    width: tl.constexpr,
) -> None:
    base, top = tl.program_id(1) * length, (tl.num_programs(0) - 1 - tl.program_id(0)) * queries
    mine, rows = q.load([base + top, 0]), top + tl.arange(0, queries)
    zeros = tl.zeros((queries,), tl.float32)
    state = zeros - float("inf"), zeros, tl.zeros((queries, width), tl.float32)
    end = top if causal else length
    state = _pass_keys(state, mine, k, v, base, rows, 0, end, scale, keys, False)
    if causal:
        state = _pass_keys(state, mine, k, v, base, rows, top, top + queries, scale, keys, True)
    out.store([base + top, 0], (state[2] / state[1][:, None]).to(tl.float16))


def attention(q: Any, k: Any, v: Any, out: Any, causal: bool) -> Ways:
    heads, length, width = q.shape

    def way(queries: int, keys: int, warps: int, stages: int) -> Any:
        given = [
            TensorDescriptor.from_tensor(each.view(-1, width), [side, width])
            for each, side in [(q, queries), (k, keys), (v, keys), (out, queries)]
        ]
        sizes = length, math.log2(math.e) / math.sqrt(width), causal, queries, keys, width
        kernel = _attend[length // queries, heads]
        return partial(kernel, *given, *sizes, num_warps=warps, num_stages=stages)

    return [way(128, 128, 8, 3), way(128, 64, 4, 2), way(128, 64, 8, 3), way(64, 64, 4, 3)]


@triton.jit
def _softmax(x: tl.tensor, out: tl.tensor, count: tl.tensor, width: tl.constexpr) -> None:
    columns = tl.arange(0, width)
    at = tl.program_id(0) * count + columns
    row = tl.load(x + at, columns < count, -float("inf")).to(tl.float32)
    p = tl.exp(row - tl.max(row))
    tl.store(out + at, p * (1 / tl.sum(p)), columns < count)


@triton.jit
def _layer_norm(
    x: tl.tensor,
    gain: tl.tensor,
    shift: tl.tensor,
    out: tl.tensor,
    count: tl.tensor,
    width: tl.constexpr,
) -> None:
    columns = tl.arange(0, width)
    at, inside = tl.program_id(0) * count + columns, columns < count
    row = tl.load(x + at, inside, 0.0).to(tl.float32)
    centred = tl.where(inside, row - tl.sum(row) / count, 0.0)
    scale = 1 / tl.sqrt(tl.sum(centred * centred) / count + 1e-5)
    result = centred * scale * tl.load(gain + columns, inside) + tl.load(shift + columns, inside)
    tl.store(out + at, result, inside)


def by_rows(name: str, x: Any, *others: Any) -> Ways:
    kernel = {"softmax": _softmax, "layer norm": _layer_norm}[name][len(x),]
    sizes = x.shape[1], triton.next_power_of_2(x.shape[1])
    return [partial(kernel, x, *others, *sizes, num_warps=warps) for warps in (2, 4, 8)]
