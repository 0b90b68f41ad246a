"""A function's syntax tree, with the globals and closure variables that it names, frozen."""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import functools
import inspect
from collections.abc import Iterable, Iterator, Mapping
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from lanewise._bundles import is_bundle
from lanewise._compiler.text import FunctionNode, find_node
from lanewise._types import StructType

_SCOPES = (ast.FunctionDef, ast.Lambda, ast.ListComp, ast.GeneratorExp, ast.DictComp, ast.SetComp)


@dataclasses.dataclass(frozen=True)
class Source:
    """A function as it was when a kernel first named it."""

    node: FunctionNode
    file: str
    signature: inspect.Signature
    values: Mapping[str, Any]
    attributes: Mapping[ast.AST, Any]  # Of dotted names, such as `config.SIZE`.


def walk_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Like `ast.walk`, but it does not enter nested functions and comprehensions."""
    pending = list(nodes)[::-1]
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, _SCOPES):
            pending += list(ast.iter_child_nodes(node))[::-1]


def bound_names(nodes: Iterable[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.FunctionDef):
            yield node.name
        elif isinstance(node, ast.arg):
            yield node.arg


def root_of(node: ast.AST) -> ast.Name | None:
    """The `p` of `p.position[0]`."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node if isinstance(node, ast.Name) else None


def body_of(node: FunctionNode) -> list[ast.stmt]:
    if isinstance(node, ast.Lambda):
        return [ast.copy_location(ast.Return(node.body), node.body)]
    return node.body


def is_users(value: Any) -> bool:
    """Whether it is a Python function that is not Lanewise's own."""
    return isinstance(value, FunctionType) and not is_own(value)


def is_own(value: Any) -> bool:
    return str(getattr(value, "__module__", "")).partition(".")[0] == "lanewise"


def frozen(value: Any) -> Any:
    """A copy that cannot change. NumPy's numbers become Python's, and so count as literals."""
    if isinstance(value, np.number | np.bool_):
        return value.item()
    if type(value) in (list, tuple):
        return tuple(map(frozen, value))
    if type(value) is dict:
        return {key: frozen(item) for key, item in value.items()}
    return value.copy() if isinstance(value, np.ndarray | np.void | set) else value


def outer_values(function: FunctionType) -> dict[str, Any]:
    """Its globals, and over them its closure's variables."""
    values = dict(function.__globals__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        values.pop(name, None)
        with contextlib.suppress(ValueError):  # It has not been assigned yet.
            values[name] = cell.cell_contents
    return values


def _read(function: FunctionType) -> Source:
    node = find_node(function)
    nodes = [inner for statement in body_of(node) for inner in ast.walk(statement)]
    outer = outer_values(function)
    used = {inner.id for inner in nodes if isinstance(inner, ast.Name)}
    values = {name: frozen(outer[name]) for name in used & outer.keys()}
    bound = set(bound_names(ast.walk(node)))
    known: dict[ast.AST, Any] = {}
    for inner in reversed(nodes):  # So `a.b` comes before `a.b.c`.
        if isinstance(inner, ast.Name) and inner.id in values and inner.id not in bound:
            known[inner] = values[inner.id]
        elif isinstance(inner, ast.Attribute) and inner.value in known:
            with contextlib.suppress(Exception):  # It is reported if that line is compiled.
                known[inner] = frozen(getattr(known[inner.value], inner.attr))
    signature = inspect.signature(function, follow_wrapped=False)
    parameters = [
        each.replace(default=frozen(each.default)) for each in signature.parameters.values()
    ]
    signature = signature.replace(parameters=parameters)
    return Source(node, function.__code__.co_filename, signature, values, known)


class Sources:
    """The functions of one kernel."""

    def __init__(self) -> None:
        self._known: dict[FunctionType, Source] = {}

    def copy(self) -> Sources:
        other = Sources()
        other._known = dict(self._known)
        return other

    def of(self, function: FunctionType) -> Source:
        if function not in self._known:
            self._known[function] = _read(function)
        return self._known[function]

    def freeze(self, *values: Any) -> None:
        """Reads now all the functions that values lead to, for a kernel that is compiled later."""
        for value in values:
            if type(value) in (tuple, dict):
                self.freeze(*(value.values() if isinstance(value, dict) else value))
            elif isinstance(value, StructType):
                self.freeze(
                    *value.namespace.values(), *(kind for kind, _ in value.members.values())
                )
            elif is_bundle(value):
                self.freeze(*vars(value).values())
            elif isinstance(value, functools.partial | MethodType | property):
                self.freeze(*(getattr(value, part, None) for part in ("func", "__func__", "fget")))
            elif is_users(value) and value not in self._known:
                with contextlib.suppress(ValueError):  # Its source is needed only if it is called.
                    source = self.of(value)
                    self.freeze(*source.values.values(), *source.attributes.values())
