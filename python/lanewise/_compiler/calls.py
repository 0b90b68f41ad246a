"""Compiles calls."""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
from collections.abc import Sequence
from types import FunctionType, MethodType
from typing import Any

from lanewise import _core
from lanewise._compiler import builtins, position
from lanewise._compiler.arrays import declare
from lanewise._compiler.control import Control, Jumped
from lanewise._compiler.frame import RESULT, RETURNED, Closure, Frame
from lanewise._compiler.gradients import Gradient, called_for
from lanewise._compiler.helpers import Helpers
from lanewise._compiler.liveness import unused_changes
from lanewise._compiler.merging import ANYTHING, Unusable, detached
from lanewise._compiler.records import construct
from lanewise._compiler.scalars import KernelValue, cast
from lanewise._compiler.source import (
    Source,
    Sources,
    body_of,
    bound_names,
    frozen,
    is_own,
    is_users,
    walk_scope,
)
from lanewise._compiler.text import FunctionNode
from lanewise._compiler.tiles import Tile
from lanewise._errors import refusal
from lanewise._limits import DEEPEST_CALL
from lanewise._public import unwrapped
from lanewise._types import ArrayType, RecordType, TileType
from lanewise._wrong_calls import complaint, mismatch


class Compiler(Control):
    """Compiles one function into the kernel that this thread is recording."""

    def __init__(self, sources: Sources) -> None:
        super().__init__()
        self._sources = sources
        self._helpers = Helpers()
        self._depth = 0

    def trace(
        self,
        subject: str,
        function: FunctionType,
        arguments: Sequence[Any],
        *,
        is_kernel: bool = False,
    ) -> Any:
        """Gives the function's result. Errors start with `subject`, such as `kernel "blur"`.

        Arguments are host objects or `KernelValue`s. With `is_kernel`, `return` ends the lane.
        """
        code = function.__code__
        start = position.Position(code.co_filename, code.co_firstlineno)
        with position.tracking(subject, start), contextlib.suppress(Jumped):
            source = self._sources.of(function)
            frame = _frame_for(source, source.node, source.signature, tuple(arguments), {})
            frame.is_kernel = is_kernel
            return self._run(frame, source.node)
        return None

    def call(self, function: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
        function = called_for(function)
        if isinstance(function, Gradient):
            return function.record(self.call, arguments, named)
        if isinstance(function, functools.partial):
            arguments, named = frozen(function.args) + arguments, frozen(function.keywords) | named
            return self.call(function.func, arguments, named)
        if isinstance(function, MethodType) and is_users(function.__func__):
            return self.call(function.__func__, (function.__self__, *arguments), named)
        if callable(function) and is_users(type(function).__call__):
            return self.call(type(function).__call__, (function, *arguments), named)
        if isinstance(function, Closure):
            return self._inline(function, arguments, named)
        if is_users(function):
            return self._helpers.call(
                function,
                detached((arguments, tuple(named.items()))),
                lambda given: self._inline(function, given[0], dict(given[1])),
            )
        if isinstance(function, RecordType):
            return construct(function, arguments, named)
        if isinstance(function, ArrayType):
            name = function.role.name.title()
            return _call_checked(name, functools.partial(declare, function), arguments, named)
        if isinstance(function, TileType):
            filled = functools.partial(Tile.filled, function.dtype)
            return _call_checked("Tile", filled, arguments, named)
        if isinstance(function, _core.DType):
            return _call_checked(
                function.name, lambda value: cast(value, function), arguments, named
            )
        if builtins.is_pure(function) and not _holds_kernel_value((*arguments, *named.values())):
            return builtins.call_on_host(function, arguments, named)
        if (native := builtins.native(function)) is not None:
            return _call_checked(function.__name__, native, arguments, named)
        owner = getattr(function, "__self__", None)
        if is_own(function) and isinstance(owner, KernelValue | RecordType):
            method = MethodType(unwrapped(function.__func__), owner)
            return _call_checked(function.__name__, method, arguments, named)
        raise refusal(
            f"a kernel cannot call {getattr(function, '__name__', type(function).__name__)}.",
            "compute it beforehand, or from elementwise functions and reductions; "
            "lw.Tile[T](m, n) makes a tile."
            if is_own(function)
            else "call a plain Python function or one of Lanewise's, or compute it beforehand.",
        )

    def certain_arguments(self, function: Any, node: ast.Call) -> int | None:
        if function is any or function is all:
            return 0 if node.args and isinstance(node.args[0], ast.GeneratorExp) else None
        return 1 if builtins.native(function) is builtins.select and node.args else None

    def _inline(self, function: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
        if self._depth == DEEPEST_CALL:
            raise refusal(
                f"calls nest {self._depth + 1} deep, and the limit is {DEEPEST_CALL}.",
                "a recursive function must stop at a depth that the host knows; else use a loop.",
            )
        if isinstance(function, Closure):
            node = function.node
            frame = _frame_for(function.frame.source, node, function.signature, arguments, named)
            frame.outer = function.frame
        else:
            source = self._sources.of(function)
            node = source.node
            frame = _frame_for(source, node, source.signature, arguments, named)
        caller, place = self.frame, position.current()
        file, line = place.file, place.line
        self._depth += 1
        result = self._run(frame, node)
        self._depth -= 1
        self.frame, place.file, place.line = caller, file, line
        return result

    def _run(self, frame: Frame, node: FunctionNode) -> Any:
        self.frame = frame
        self.execute(body_of(node))
        result, name = frame.names[RESULT], getattr(node, "name", "a lambda")
        if result is ANYTHING or result is None:
            return None
        self.reach(node)
        if isinstance(result, Unusable):
            raise refusal(f"the result of {name} {result.problem}", result.fix)
        if frame.names[RETURNED] is not True:
            raise refusal(f"{name} may end without a result.", "end it with a return.")
        return result


def _frame_for(
    source: Source,
    node: FunctionNode,
    signature: inspect.Signature,
    arguments: tuple[Any, ...],
    named: dict[str, Any],
) -> Frame:
    _require_signature(getattr(node, "name", "a lambda"), signature, arguments, named)
    bound = signature.bind(*arguments, **named)
    bound.apply_defaults()
    frame = Frame(source, {*bound.arguments, *bound_names(walk_scope(body_of(node)))})
    frame.arguments = {name: detached(value) for name, value in bound.arguments.items()}
    frame.names |= frame.arguments
    frame.unused_changes = unused_changes(node)
    return frame


def _require_signature(
    name: str, form: inspect.Signature, arguments: tuple[Any, ...], named: dict[str, Any]
) -> None:
    if found := mismatch(form, len(arguments), named):
        problem, fix = found
        raise refusal(complaint(f"in a kernel, {name}", problem, [form]), fix)


def _call_checked(
    name: str, function: Any, arguments: tuple[Any, ...], named: dict[str, Any]
) -> Any:
    _require_signature(name, inspect.signature(function), arguments, named)
    return function(*arguments, **named)


def _holds_kernel_value(value: Any) -> bool:
    if isinstance(value, tuple):
        return any(map(_holds_kernel_value, value))
    return isinstance(value, KernelValue | Closure)
