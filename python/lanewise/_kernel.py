"""`@lw.kernel`: reads a function's parameters, and records it."""

from __future__ import annotations

import functools
import inspect
import math
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import FunctionType
from typing import Any, overload

import numpy as np

from lanewise import _core
from lanewise._bundles import (
    add_arguments,
    assembled,
    is_bundle,
    is_left_out,
    leaves,
    parameter_type,
)
from lanewise._compiler import arrays
from lanewise._compiler.calls import Compiler
from lanewise._compiler.constants import state_of
from lanewise._compiler.source import Sources, frozen, outer_values
from lanewise._compiler.text import run_source
from lanewise._core import Bounds, DType, Kernel, Role
from lanewise._errors import refusal, wrong_type, wrong_value
from lanewise._types import (
    ArrayType,
    ConstType,
    GridType,
    NearType,
    StructType,
    core_element,
    evaluate_annotation,
    fields_of,
    host_numbers,
    host_value,
)

Parameters = dict[str, Any]  # What `parameter_type` gives.


def _passed(kinds: Iterable[tuple[str, Any]]) -> list[tuple[str, ArrayType]]:
    """Those that are not `Const`. A plain `float` has 64 bits if another parameter's floats do."""
    listed = [(name, kind) for name, kind in kinds if not isinstance(kind, ConstType)]
    held = {t for _, kind in listed if kind is not float for t, _ in fields_of(kind.element)}
    plain = ArrayType(Role.single, _core.float64 if _core.float64 in held else _core.float32, 0)
    return [(name, plain if kind is float else kind) for name, kind in listed]


class Definition:
    """A kernel's function, and what a launch needs to know of its parameters."""

    results: Sequence[Any] = ()

    def __init__(
        self, function: FunctionType, parameters: Parameters, name: str, group: Any, bounds: Bounds
    ) -> None:
        self.function, self.name, self.group, self.bounds = function, name, group, bounds
        self.leaves: Parameters = dict(leaves(parameters))
        self.passed = _passed(self.leaves.items())
        self.leaves.update(self.passed)
        self.parameters = {key: self.leaves.get(key, kind) for key, kind in parameters.items()}
        self.constants = {k: p.kind for k, p in self.leaves.items() if isinstance(p, ConstType)}
        self._declared = parameters
        self.sources = Sources()
        if self.constants:
            bundles = filter(is_bundle, parameters.values())
            self.sources.freeze(function, *bundles, *(kind.element for _, kind in self.passed))
            self.sources.of(function)  # Missing source is refused now.

    def __str__(self) -> str:
        return _subject(self.name, self.function)

    def to_kernel(self, bindings: list[int] | None = None) -> Kernel:
        roles = [getattr(kind, "role", None) for kind in self.leaves.values()]
        fixed = None if self.constants else self.record([])
        has_bundles = any(map(is_bundle, self.parameters.values()))
        made = _core.make_kernel(self, fixed, roles, bindings, has_bundles)
        functools.update_wrapper(made, self.function)
        return made

    state_of = staticmethod(state_of)

    def record(self, constants: Sequence[Any]) -> _core.Recorded:
        values = {
            name: self._constant(name, value)
            for name, value in zip(self.constants, constants, strict=True)
        }
        passed = _passed(leaves(self._declared, values))
        rows = [(k, p.role, core_element(p.element), p.rank or 0) for k, p in passed]
        code = self.function.__code__
        where = _core.Where(code.co_filename, code.co_firstlineno)

        def body() -> None:
            for position, (name, kind) in enumerate(passed):
                values[name] = arrays.parameter(position, name, kind)
            self.trace(values)

        return _core.Recorder.record(self.name, self.group, self.bounds, rows, where, body)

    def trace(self, values: Mapping[str, Any]) -> None:
        # A function that a Const leads to is read as it is now, and so is not kept.
        Compiler(self.sources.copy()).trace(
            f'kernel "{self.name}"',
            self.function,
            [assembled(kind, name, values) for name, kind in self.parameters.items()],
            is_kernel=True,
        )

    def unbundled(self, arguments: Sequence[Any], for_run: bool) -> tuple[Any, ...]:
        """The arguments for the leaves of the parameters."""
        wanted = [row for row in self.parameters.items() if not is_left_out(row[1], for_run)]
        if len(wanted) != len(arguments):
            raise wrong_type(
                f"{self} takes {len(wanted)} arguments, but {len(arguments)} were given.",
                "pass the launch's size, and then one argument for each parameter; run takes none "
                "for an Out.",
            )
        flat: list[Any] = []
        for (name, kind), given in zip(wanted, arguments, strict=True):
            if is_bundle(kind):
                add_arguments(self, kind, name, given, for_run, flat)
            else:
                flat.append(given)
        return tuple(flat)

    def _constant(self, name: str, given: Any) -> Any:
        kind, value = self.constants[name], frozen(given)
        if kind is float and type(value) is int:
            return float(value)
        is_checked = isinstance(kind, type) and kind is not Any
        if type(given).__hash__ is None or (is_checked and not isinstance(value, kind)):
            raise wrong_type(
                f'{self}: "{name}" is a Const of {kind!r}, but is given {type(given).__name__}.',
                "pass a hashable value of that type; a tuple serves for a list.",
            )
        return value

    def constants_from(self, named: Any) -> list[Any]:
        named = {} if named is None else named
        if isinstance(named, dict):
            usual = {name: self.leaves[name].usual for name in self.constants}
            named = {name: value for name, value in usual.items() if value is not None} | named
        if not isinstance(named, dict) or named.keys() != self.constants.keys():
            raise wrong_value(
                f"{self} has the Const parameters {list(self.constants)}, but is given {named!r}.",
                "give constants as a dict with a value for each.",
            )
        return [named[name] for name in self.constants]

    # The extension calls these with a position among the parameters that are not Const.

    def numpy_dtype(self, position: int) -> np.dtype[Any]:
        return self.passed[position][1].element.dtype

    def struct_dtype(self, position: int) -> np.dtype[Any] | None:
        element = self.passed[position][1].element
        return element.dtype if isinstance(element, StructType) else None

    def result_dtype(self, position: int) -> np.dtype[Any] | None:
        """That of a stencil's result, if it is a struct."""
        kind = self.results[position] if position < len(self.results) else None
        return kind.dtype if isinstance(kind, StructType) else None

    def pack(self, position: int, value: Any) -> bytes:
        return bytes(self._converted(position, host_value, value).tobytes())

    def host_array(self, position: int, value: Any) -> Any:
        """An array keeps its dtype, which the launch checks. Lists take the parameter's."""
        return np.asanyarray(self._converted(position, _host_array, value), order="C")

    def _converted(self, position: int, convert: Callable[[Any, Any], Any], value: Any) -> Any:
        name, kind = self.passed[position]
        try:
            return convert(kind.element, value)
        except (TypeError, ValueError) as error:
            fix = "" if isinstance(error, _core.Error) else "\nFix: pass a NumPy array."
            raise _core.WrongType(f'{self}: "{name}": {error}{fix}') from None


def _host_array(element: Any, value: Any) -> Any:
    if not isinstance(value, list | tuple | range):
        return value
    if isinstance(element, DType | GridType):
        return host_numbers(value, element if isinstance(element, DType) else element.component)
    return np.array([host_value(element, each) for each in value], element.dtype)


def _subject(name: str, function: FunctionType) -> str:
    code = function.__code__
    return f'kernel "{name}" ({os.path.basename(code.co_filename)}:{code.co_firstlineno})'


def caller_scope() -> dict[str, Any]:
    """The names where the caller was called, which annotations in text may use."""
    caller = sys._getframe(2)
    return {**caller.f_globals, **caller.f_locals}


def read_parameters(function: FunctionType, scope: Mapping[str, Any], name: str) -> Parameters:
    is_from_here = scope.get("__name__") == function.__module__
    scope = {**outer_values(function), **(scope if is_from_here else {})}
    parameters: Parameters = {}
    for key, given in inspect.signature(function, follow_wrapped=False).parameters.items():
        subject = f'{_subject(name, function)}: "{key}"'
        if given.kind > given.POSITIONAL_OR_KEYWORD or given.default is not given.empty:
            raise refusal(f"{subject} is not a plain parameter.", "give it no default and no star.")
        if given.annotation is given.empty:
            raise refusal(f"{subject} has no type.", "annotate it, as in x: lw.In[lw.float32].")
        kind = evaluate_annotation(given.annotation, scope, subject)
        parameters[key] = parameter_type(kind, subject)
    return parameters


@overload
def kernel(
    function: Callable[..., None] | str,
    /,
    *,
    name: str | None = None,
    group: int | Sequence[int] = (),
    bounds: Bounds | str = "report",
) -> Kernel: ...
@overload
def kernel(
    *, name: str | None = None, group: int | Sequence[int] = (), bounds: Bounds | str = "report"
) -> Callable[[Callable[..., None]], Kernel]: ...
def kernel(
    function: Any = None, /, *, name: Any = None, group: Any = (), bounds: Any = "report"
) -> Any:
    """Makes a function, or the last one in a string of source, a kernel.

    It is compiled from its syntax tree at once, and its globals are frozen. `group` is the lanes
    of a group on each axis, which barriers and `Shared` need. `bounds` is "report", "quiet" or
    "unchecked".
    """
    scope = caller_scope()
    mode = Bounds.__members__.get(bounds) if isinstance(bounds, str) else bounds
    if not isinstance(mode, Bounds):
        raise wrong_value(f"bounds is {bounds!r}.", 'use "report", "quiet" or "unchecked".')

    def define(given: Any) -> Kernel:
        if isinstance(given, str):
            library = sys.modules["lanewise"]
            made = run_source(given, {"lw": library, "lanewise": library, "math": math} | scope)
            if isinstance(made, Kernel) and (name, group, mode) == (None, (), Bounds.report):
                return made  # The source has a decorator of its own.
            given = made
        if not isinstance(given, FunctionType):
            raise wrong_type(
                f"lw.kernel is given {given!r}.",
                "give it a function or its source, and options by name, as in group=256.",
            )
        label = given.__name__ if name is None else name
        parameters = read_parameters(given, scope, label)
        if any(isinstance(kind, NearType) for kind in parameters.values()):
            raise refusal(f"{_subject(label, given)} has a Near parameter.", "use @lw.stencil.")
        return Definition(given, parameters, label, group, mode).to_kernel()

    return define if function is None else define(function)
