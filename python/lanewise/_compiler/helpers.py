"""Records a helper once for each kind of arguments, and calls that function from then on."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Hashable, Iterator
from typing import Any

from lanewise._compiler.frame import Closure
from lanewise._compiler.gradients import Gradient
from lanewise._compiler.merging import scalars_of, with_values
from lanewise._compiler.records import Grid
from lanewise._compiler.scalars import KernelValue, Record, Var
from lanewise._core import Call, Recorder, Value

Arguments = tuple[Any, ...]


@dataclasses.dataclass
class _Helper:
    arguments: Arguments  # Kept, because its key holds their identities.
    identity: int = dataclasses.field(default_factory=Call.new_identity)
    result: Any = None  # Its form, and its host's parts.
    is_inlined: bool = False


class Helpers:
    """The helpers of one kernel. Whether their calls stay calls is for a later pass to choose."""

    def __init__(self) -> None:
        self._known: dict[Hashable, _Helper] = {}

    def call(self, function: Any, arguments: Arguments, run: Callable[[Arguments], Any]) -> Any:
        """`run` records the function's body for some arguments, and gives its result."""
        # A closure reads names that may hold something else at its next call.
        if any(isinstance(leaf, Closure | Gradient) for leaf in _leaves(arguments)):
            return run(arguments)
        helper = self._known.setdefault((function, _kind(arguments)), _Helper(arguments))
        if helper.is_inlined:
            return run(arguments)
        call = Call(helper.identity, _values_in(arguments))
        if call.is_new() and not _record(helper, call, arguments, run):
            return run(arguments)
        return with_values(helper.result, call.make(_values_in(helper.result)))


def _record(
    helper: _Helper, call: Call, arguments: Arguments, run: Callable[[Arguments], Any]
) -> bool:
    """Gives False, with nothing recorded, if the result is more than numbers."""
    mark = Recorder.mark()
    helper.is_inlined = True  # For a call of itself.
    result = run(with_values(arguments, call.begin()))
    helper.is_inlined = any(
        isinstance(leaf, KernelValue | Closure)
        and (not isinstance(leaf, Var) or leaf.value.is_element)
        for leaf in _leaves(result)
    )
    if helper.is_inlined:
        call.abandon()
        Recorder.rewind(mark)
        return False
    helper.result = result
    call.end(_values_in(result))
    return True


def _leaves(value: Any) -> Iterator[Any]:
    if not isinstance(value, Record | tuple):
        yield value
        return
    for part in value.parts if isinstance(value, Record) else value:
        yield from _leaves(part)


def _kind(value: Any) -> Hashable:
    """All that a function's recording can depend on."""
    if isinstance(value, Var):
        return value.dtype, value.value.is_loose, value.value.is_from_integers, value.value.is_copy
    if isinstance(value, Record):
        return Grid if isinstance(value, Grid) else value.kind, _kind(tuple(value.parts))
    if isinstance(value, tuple):
        return type(value), *map(_kind, value)
    return repr(value) if isinstance(value, int | float | complex | str) else id(value)


def _values_in(value: Any) -> list[Value]:
    return [scalar.value for scalar in scalars_of(value) if isinstance(scalar, Var)]
