"""Nested tuples, lists, dicts and records, as flat lists of their leaves. None holds no leaf."""

from __future__ import annotations

import copy
import dataclasses
import operator
from collections.abc import Callable, Iterable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from lanewise import _core
from lanewise._core import Buffer, Tensor
from lanewise._creation import asarray
from lanewise._errors import wrong_type, wrong_value
from lanewise._structs import ArrayStruct

_SLOT = object()
_ARRAYS = (Tensor, Buffer)
_SEQUENCES = (tuple, list)
# A short gradient is bound by the host, and most of its trees are made of these alone.
_PLAIN_LEAVES = frozenset((Tensor, object, float, int))


def _fields(tree: Any) -> dict[Any, Any] | None:
    """Those of a dict, a dataclass or a SimpleNamespace; of a struct of arrays, those of floats."""
    if type(tree) in _PLAIN_LEAVES or type(tree) in _SEQUENCES:
        return None
    if isinstance(tree, dict):
        return tree
    if isinstance(tree, ArrayStruct):
        return tree._float_fields()
    if dataclasses.is_dataclass(tree) and not isinstance(tree, type):
        return {field.name: getattr(tree, field.name) for field in dataclasses.fields(tree)}
    return vars(tree) if isinstance(tree, SimpleNamespace) else None


def mapped(function: Callable[[Any], Any], tree: Any) -> Any:
    kind = type(tree)
    if kind in _PLAIN_LEAVES:
        return function(tree)
    if kind is tuple or kind is list:
        return kind([mapped(function, part) for part in tree])
    if tree is None:
        return None
    if (fields := _fields(tree)) is not None:
        result = copy.copy(tree)
        put = operator.setitem if isinstance(tree, dict) else object.__setattr__
        for key, part in fields.items():
            put(result, key, mapped(function, part))
        return result
    if isinstance(tree, _SEQUENCES):
        parts = [mapped(function, part) for part in tree]
        return kind(*parts) if hasattr(tree, "_fields") else kind(parts)
    return function(tree)


def is_array(leaf: Any) -> bool:
    return isinstance(leaf, _ARRAYS)


def as_array(leaf: Any) -> Tensor | Buffer:
    if isinstance(leaf, _ARRAYS):
        return leaf
    if isinstance(leaf, int | float | complex | np.generic) or hasattr(leaf, "__dlpack_device__"):
        return asarray(leaf)
    raise wrong_type(
        f"a derivative meets an object of type {type(leaf).__name__}.",
        "use tensors, numbers and arrays, inside tuples, lists, dicts and dataclasses.",
    )


def _tensor_of(array: Tensor | Buffer) -> Tensor:
    return _core.scalars_in(array) if isinstance(array, Buffer) else array


class Outline:
    """A tree without its tensors. Its other leaves stay as they are."""

    def __init__(self, tree: Any, tensors: list[Tensor]) -> None:
        """Appends the tree's tensors to the list."""
        self._buffers: list[Buffer | None] = []

        def take(leaf: Any) -> Any:
            if not is_array(leaf):
                return leaf
            tensors.append(_tensor_of(leaf))
            self._buffers.append(leaf if isinstance(leaf, Buffer) else None)
            return _SLOT

        self._tree = mapped(take, tree)

    def filled(self, tensors: Iterable[Tensor]) -> Any:
        arrays = (
            x if model is None else _core.buffer_like(model, x)
            for x, model in zip(tensors, self._buffers, strict=True)
        )
        return mapped(lambda leaf: next(arrays) if leaf is _SLOT else leaf, self._tree)

    def matching(self, tree: Any, what: str) -> list[Any]:
        """What another tree has in the places of the tensors. None stands for a whole branch."""
        return list(_matching(self._tree, tree, what))


def _matching(model: Any, tree: Any, what: str) -> Iterator[Any]:
    wanted, given = _fields(model), _fields(tree)
    if model is _SLOT and given is None and not isinstance(tree, _SEQUENCES):
        yield _tensor_of(tree) if is_array(tree) else tree
    elif wanted is not None and (
        tree is None or (given is not None and given.keys() == wanted.keys())
    ):
        for key, part in wanted.items():
            yield from _matching(part, None if given is None else given[key], what)
    elif isinstance(model, _SEQUENCES) and (tree is None or _has_length(tree, len(model))):
        for k, part in enumerate(model):
            yield from _matching(part, None if tree is None else tree[k], what)
    elif model is _SLOT or wanted is not None or isinstance(model, _SEQUENCES):
        raise wrong_value(
            f"{what} have {_described(tree)} where {_described(model)} belongs.",
            "give them the same nesting, lengths and keys.",
        )


def _has_length(tree: Any, length: int) -> bool:
    return isinstance(tree, _SEQUENCES) and len(tree) == length


def _described(tree: Any) -> str:
    if isinstance(tree, dict):
        return f"a dict with the keys {list(tree)}"
    if isinstance(tree, _SEQUENCES):
        return f"a {type(tree).__name__} of {len(tree)}"
    return "a tensor" if tree is _SLOT or is_array(tree) else f"a {type(tree).__name__}"
