"""Tells the values of `Const` parameters apart, by all that a kernel could read from them."""

from __future__ import annotations

import array
import collections
import copyreg
import enum
import functools
from collections.abc import Hashable, Iterator, Mapping
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from lanewise._compiler.source import is_own, is_users, outer_values

_IMMUTABLE_TYPE = 1 << 8  # The flag that classes written in C have.
_PLAIN = (type(None), bool, int, str, bytes, range)


def state_of(value: Any) -> Hashable:
    """A key that changes whenever the value does, or anything that it leads to."""
    # It is flat, and made without recursion, because objects may form long chains and cycles.
    key: list[object] = []
    pending, seen = [value], dict[int, tuple[int, Any]]()
    while pending:
        item = pending.pop()
        if type(item) in _PLAIN:
            key.append((type(item), item))
        elif isinstance(item, float | complex | np.number):
            key.append((type(item), repr(item)))  # 0.0 and -0.0 are equal, and NaN is not.
        elif id(item) in seen:
            key.append(seen[id(item)][0])
        else:
            if not isinstance(item, tuple):
                seen[id(item)] = (len(key), item)
            parts = list(_parts(item))
            key.append((_outline(item), len(parts)))
            pending += parts
    return tuple(key)


def _outline(value: Any) -> object:
    """What its parts do not tell."""
    kind = type(value)
    if isinstance(value, np.ndarray | np.void):
        return (value.dtype, value.shape, value.tobytes())
    if isinstance(value, tuple | frozenset | MethodType):
        return kind
    try:
        hash(value)
    except TypeError:
        return (kind, bytes(value)) if isinstance(value, bytearray | array.array) else kind
    return (kind, value)


def _parts(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping):
        yield from (part for pair in value.items() for part in pair)
    elif isinstance(value, tuple | list | set | frozenset | collections.deque):
        yield from value
    elif isinstance(value, functools.partial):
        yield from (value.func, value.args, value.keywords)
    elif isinstance(value, MethodType):
        yield from (value.__func__, value.__self__)
    elif isinstance(value, property | staticmethod | classmethod):
        yield value.fget if isinstance(value, property) else value.__func__
    elif is_users(value):
        yield from _named_by(value)
    elif isinstance(value, ModuleType):
        yield {k: v for k, v in vars(value).items() if k[0] != "_" and not _is_code(v)}
    elif isinstance(value, type):
        users = [base for base in value.__mro__ if _is_users_class(base)]
        yield from (
            v for base in users for k, v in vars(base).items() if k[0] != "_" or k[-1] != "_"
        )
    elif _is_users_class(type(value)) or isinstance(value, SimpleNamespace):
        slots = copyreg._slotnames(type(value))  # type: ignore[attr-defined]
        yield from (getattr(value, name, None) for name in slots)
        yield from (getattr(value, "__dict__", None), type(value))


def _is_code(value: Any) -> bool:
    return callable(value) or isinstance(value, ModuleType)


def _is_users_class(kind: type) -> bool:
    is_mutable = not kind.__flags__ & _IMMUTABLE_TYPE
    return is_mutable and not is_own(kind) and not issubclass(kind, enum.Enum)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names + code.co_freevars
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _named_by(function: FunctionType) -> Iterator[Any]:
    """Its defaults, and its globals and closure variables. Of a module, what it may name there."""
    yield from (function.__defaults__, function.__kwdefaults__)
    names = dict.fromkeys(_names_in(function.__code__))
    outer = outer_values(function)
    for value in (outer[name] for name in names if name in outer):
        if isinstance(value, ModuleType):
            inner = (vars(value).get(name) for name in names)
            yield from (each for each in inner if not isinstance(each, ModuleType))
        else:
            yield value
