"""What the extension needs to know of the libraries that have a current stream."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Callable
from typing import Any


@dataclasses.dataclass(frozen=True)
class Library:
    array_type: type
    current_stream: Callable[[int], int]  # The driver's handle, on the GPU with this number.
    note_write: Callable[[Any], None] | None = None
    is_negated: Callable[[Any], bool] | None = None  # By a flag, which DLPack does not carry.


def library(name: str) -> Library | None:
    """None unless it has been imported."""
    module = sys.modules.get(name)
    if module is None:
        return None
    if name == "cupy":
        return Library(module.ndarray, lambda gpu: module.cuda.get_current_stream(gpu).ptr)
    return Library(
        module.Tensor,
        lambda gpu: module.cuda.current_stream(gpu).cuda_stream,
        module.autograd.graph.increment_version,
        lambda x: x.is_neg() or x.is_conj(),
    )
