"""`@lw.stencil`: a function of the cells around a cell."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, NoReturn

from lanewise import _core
from lanewise._compiler import arrays
from lanewise._compiler.calls import Compiler
from lanewise._compiler.merging import scalars_of
from lanewise._compiler.position import here
from lanewise._compiler.records import converted, from_fields
from lanewise._compiler.scalars import (
    KernelValue,
    Record,
    Var,
    as_complex,
    as_var,
    describe,
    is_complex,
    is_number,
)
from lanewise._core import Bounds, Grid, RecordedStencil, Recorder, Role
from lanewise._errors import refusal, wrong_type
from lanewise._kernel import Definition, caller_scope, read_parameters
from lanewise._types import NearType, core_element, fields_of


@dataclasses.dataclass(frozen=True, eq=False)
class Field(KernelValue):
    """A `Near` parameter, while its stencil is recorded."""

    name: str
    dtype: Any
    handle: _core.ArrayHandle

    def _description(self) -> str:
        return f"the field {self.name}"

    def __getitem__(self, key: Any) -> Any:
        offsets = key if isinstance(key, tuple) else (key,)
        if not all(isinstance(offset, int) for offset in offsets):
            raise refusal(
                f"{self._description()} is read at an offset that is not a constant integer.",
                "loop over a tuple, as in for i in (-1, 0, 1), so that the loop is unrolled.",
            )
        parts = [
            Var(RecordedStencil.read_near(self.handle, dtype, part, offsets, here()))
            for part, (dtype, _) in enumerate(fields_of(self.dtype))
        ]
        return from_fields(self.dtype, iter(parts))

    def __iter__(self) -> NoReturn:
        raise refusal(f"{self._description()} is unpacked.", "read it at offsets, as in u[0, 1].")


def _width_of(kind: Any) -> int:
    return len(list(fields_of(kind.element))) if isinstance(kind, NearType) else 1


class StencilDefinition(Definition):
    def __str__(self) -> str:
        return "stencil" + super().__str__().removeprefix("kernel")

    def record_stencil(self) -> RecordedStencil:
        for name, kind in self.parameters.items():
            if not isinstance(kind, NearType) and getattr(kind, "role", None) is not Role.single:
                raise refusal(
                    f'{self}: "{name}" is neither a field nor a value.',
                    "use lw.Near[lw.float32] for a grid, and a global for a constant.",
                )
        code = self.function.__code__
        rows = [(kind.role, core_element(kind.element)) for _, kind in self.passed]
        # From here on, positions are the recording's, in which each number in a cell is a field.
        self.passed = [row for row in self.passed for _ in range(_width_of(row[1]))]
        where = _core.Where(code.co_filename, code.co_firstlineno)
        return RecordedStencil.record(self.name, rows, where, self._results)

    def _results(self) -> list[list[_core.Value]]:
        positions = {name: k for k, (name, _) in reversed(list(enumerate(self.passed)))}
        arguments = [
            Field(name, kind.element, Recorder.parameter_array(positions[name]))
            if isinstance(kind, NearType)
            else arrays.parameter(positions[name], name, kind)
            for name, kind in dict(self.passed).items()
        ]
        result = Compiler(self.sources).trace(f'stencil "{self.name}"', self.function, arguments)
        results = result if isinstance(result, tuple) else (result,)
        self.results = [each.kind if isinstance(each, Record) else None for each in results]
        return [[as_var(x).value for x in scalars_of(self._cell(each))] for each in results]

    def _cell(self, result: Any) -> Any:
        if is_complex(result):
            return converted(result, as_complex(result).kind)
        if isinstance(result, Record):
            return converted(result, result.kind)
        if not is_number(result):
            raise refusal(
                f"{self} returns {describe(result)}.",
                "return a number, a vector, a matrix or a struct, or a tuple of them.",
            )
        return result


class Stencil:
    """The new value of a cell, from the cells around it. `@lw.stencil` makes one."""

    def __init__(self, definition: StencilDefinition) -> None:
        self._definition: Definition = definition
        self._recorded = definition.record_stencil()
        functools.update_wrapper(self, definition.function)

    def apply(self, *arguments: Any, out: Grid | Sequence[Grid]) -> None:
        """Stores each result in the interior of a grid in `out`, which may also be an argument."""
        self._recorded.apply(self._definition, out, arguments)

    def advance(self, steps: int, /, *arguments: Any) -> None:
        """Takes steps, in each of which the results replace the first grids among the arguments."""
        self._recorded.advance(self._definition, steps, arguments)

    def __call__(self, *arguments: Any, **named: Any) -> NoReturn:
        """Refuses: a stencil is started with `apply` or `advance`."""
        raise wrong_type(
            f"{self._definition} is called like a function.", "call its apply or advance."
        )

    def __reduce__(self) -> str:
        """By its name, as a function is."""
        return getattr(self, "__qualname__", "a loaded stencil")

    def __repr__(self) -> str:
        return f"<{self._definition}>"


def stencil(function: Callable[..., Any], /) -> Stencil:
    """Makes a function a stencil. It is compiled at once, as a kernel is.

    It takes `Near` fields and values, and returns the cell's new value or a tuple of them.
    """
    if not isinstance(function, FunctionType):
        raise wrong_type(f"lw.stencil is given {function!r}.", "give it a function.")
    name = function.__name__
    parameters = read_parameters(function, caller_scope(), name)
    return Stencil(StencilDefinition(function, parameters, name, (), Bounds.report))
