"""Attention as one kernel with tiles, which never stores the scores.

Each group has some queries, and passes over the keys with a running softmax.
"""

import math
from typing import Any

import numpy as np

import lanewise as lw

Heads = lw.In[lw.float16, 3]
Sides = lw.Const[tuple]


@lw.kernel
def attend(
    q: Heads, k: Heads, v: Heads, out: lw.Out[lw.float16, 3], causal: lw.Const[bool], sides: Sides
) -> None:
    queries, keys, width = sides
    h, i = lw.group_index(2)
    i = lw.group_count(2)[1] - 1 - i  # The groups with the most keys start first.
    scale = math.log2(math.e) / lw.sqrt(q.shape[2])
    mine = q[h].tile((i, 0), (queries, width))
    peak = lw.Tile[lw.float32](queries, 1, fill=-lw.inf)
    weight = lw.Tile[lw.float32](queries, 1)
    total = lw.Tile[lw.float32](queries, width)
    end = min((i + 1) * queries, k.shape[1]) if causal else k.shape[1]
    for j in range((end + keys - 1) // keys):
        scores = mine @ k[h].tile((j, 0), (keys, width)).T
        if (j + 1) * keys > (min(i * queries, end) if causal else end):
            rows, columns = i * queries + lw.arange(queries), j * keys + lw.arange(keys)
            last = lw.minimum(rows[:, None], end - 1) if causal else end - 1
            scores = lw.where(columns <= last, scores, -lw.inf)
        higher = lw.maximum(peak, lw.max(scores, axis=1, keepdims=True) * scale)
        p, fade, peak = lw.fast.exp2(scores * scale - higher), lw.fast.exp2(peak - higher), higher
        weight = weight * fade + lw.sum(p, axis=1, keepdims=True)
        total = lw.mma(lw.float16(p), v[h].tile((j, 0), (keys, width)), total * fade)
    out[h].store((i, 0), lw.float16(total * (1 / weight)))


def attention(q: Any, k: Any, v: Any, causal: bool, queries: int = 64, keys: int = 64) -> lw.Tensor:
    """Each is (heads, length, width)."""
    heads, length, width = q.shape
    out = lw.empty(q.shape, dtype=lw.float16)
    sides = queries, keys, 1 << (width - 1).bit_length()
    attend.launch(lw.Groups(heads, math.ceil(length / queries)), q, k, v, out, causal, sides)
    return out


def main() -> None:
    q, k, v = np.random.default_rng(0).normal(size=(3, 2, 150, 24)).astype(np.float16)
    for causal in (False, True):
        got = attention(lw.asarray(q), lw.asarray(k), lw.asarray(v), causal).numpy()
        scores = q.astype(np.float64) @ k.mT / math.sqrt(24)
        p = np.exp(scores) * (np.tri(150) if causal else 1)
        error = abs(got - p / p.sum(-1, keepdims=True) @ v).max()
        if not error < 3e-3:
            raise SystemExit(f"The result is {error:.1e} from NumPy's.")
        print(f"{'Causal' if causal else 'Plain'} attention is within {error:.1e} of NumPy's.")


if __name__ == "__main__":
    main()
