"""Attention by hand, with one source for every library."""

import math
from dataclasses import replace
from typing import Any

from programs.program import Array, Program


def attention(xp: Any, q: Any, k: Any, v: Any) -> Any:
    scores = q @ k.mT / math.sqrt(q.shape[-1])
    powers = xp.exp(scores - xp.max(scores, axis=-1, keepdims=True))
    return powers / xp.sum(powers, axis=-1, keepdims=True) @ v


def long_attention(xp: Any, q: Any, k: Any, v: Any) -> Any:
    return attention(xp, q, k, v)


ATTENTION = Program(
    "Attention by hand in tensors, float16, 64 × 2,048 × 64",
    attention,
    lambda n: [Array((n(64), n(2048), n(64)), -2, 2, "float16")] * 3,
    tolerance=5e-3,
)
LONG_ATTENTION = replace(
    ATTENTION,
    title="The same at ten times the length",
    function=long_attention,
    arrays=lambda n: [Array((n(64), n(20480), n(64)), -2, 2, "float16")] * 3,
    # The scores of all heads would not fit a GPU.
    reference=lambda xp, *arrays: xp.stack(
        [attention(xp, *head) for head in zip(*arrays, strict=True)]
    ),
)
