"""Finds a function's syntax tree, and freezes the globals and closure variables that it names."""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import functools
import inspect
import itertools
import linecache
import sys
import textwrap
import threading
from collections.abc import Iterable, Iterator, Mapping
from types import CodeType, FunctionType, MethodType
from typing import Any

import numpy as np

from lanewise._errors import refusal
from lanewise._types import StructType

FunctionNode = ast.FunctionDef | ast.Lambda
_SCOPES = (ast.FunctionDef, ast.Lambda, ast.ListComp, ast.GeneratorExp, ast.DictComp, ast.SetComp)
_source_numbers = itertools.count(1)
# CPython 3.11 raises SystemError when two threads build syntax trees at once.
_parsing = threading.RLock()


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


def root_name(node: ast.AST) -> str | None:
    """The `p` of `p.position[0]`."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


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


@functools.lru_cache(maxsize=16)
def _functions_in(text: str) -> list[FunctionNode]:
    try:
        with _parsing:
            module = ast.parse(text)
    except SyntaxError:
        return []
    return [node for node in ast.walk(module) if isinstance(node, FunctionNode)]


def _is_source_of(node: FunctionNode, code: CodeType) -> bool:
    first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
    names = [argument.arg for argument in node.args.posonlyargs + node.args.args]
    return (
        first == code.co_firstlineno
        and getattr(node, "name", "<lambda>") == code.co_name
        and names == list(code.co_varnames[: code.co_argcount])
    )


def _find_node(function: FunctionType) -> FunctionNode:
    code = function.__code__
    linecache.checkcache(code.co_filename)
    try:
        text = "".join(inspect.findsource(code)[0])
    except OSError:
        text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    if not text and code.co_filename == "<string>" and sys.argv[:1] == ["-c"]:
        text = sys.orig_argv[-len(sys.argv)]
    found = [node for node in _functions_in(text) if _is_source_of(node, code)]
    if len(found) > 1:
        raise refusal(
            f"line {code.co_firstlineno} of {code.co_filename} has lambdas that look alike.",
            "put each on a line of its own.",
        )
    if not found:
        raise refusal(
            f"the source of {function.__name__} cannot be found in {code.co_filename}.",
            "use def in a file or a notebook, or give lw.kernel its source as a string.",
        )
    return found[0]


def outer_values(function: FunctionType) -> dict[str, Any]:
    """Its globals, and over them its closure's variables."""
    values = dict(function.__globals__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        values.pop(name, None)
        with contextlib.suppress(ValueError):  # It has not been assigned yet.
            values[name] = cell.cell_contents
    return values


def _read(function: FunctionType) -> Source:
    node = _find_node(function)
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
            elif isinstance(value, functools.partial | MethodType | property):
                self.freeze(*(getattr(value, part, None) for part in ("func", "__func__", "fget")))
            elif is_users(value) and value not in self._known:
                with contextlib.suppress(ValueError):  # Its source is needed only if it is called.
                    source = self.of(value)
                    self.freeze(*source.values.values(), *source.attributes.values())


def run_source(text: str, scope: Mapping[str, Any]) -> Any:
    """Runs text as a module, and gives the last function that it defines."""
    text = textwrap.dedent(text)
    file = f"<kernel source {next(_source_numbers)}>"
    try:
        with _parsing:
            module = ast.parse(text, file)
            code = compile(text, file, "exec", dont_inherit=True)
    except SyntaxError as error:
        raise refusal(f"{file}:{error.lineno}: {error.msg}.", "correct the syntax.") from None
    except (RecursionError, MemoryError):
        raise refusal(f"{file} nests too deeply for Python.", "split the expression.") from None
    names = [node.name for node in module.body if isinstance(node, ast.FunctionDef)]
    if not names:
        raise refusal("a kernel's source defines no function.", "end it with the kernel's def.")
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    namespace = {**scope, "__name__": file}
    exec(code, namespace)
    return namespace[names[-1]]
