"""Joins what names hold where control flow meets: after a branch, and around a loop."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from lanewise import _core
from lanewise._compiler.position import here
from lanewise._compiler.records import Grid, converted, form_of
from lanewise._compiler.scalars import (
    FLOATS,
    Complex,
    Record,
    Var,
    as_complex,
    as_number,
    as_var,
    describe,
    dtype_of,
    fix_for,
    is_complex,
    is_number,
    is_scalar,
    negation,
    term,
)
from lanewise._core import DType, Recorder
from lanewise._errors import refusal
from lanewise._limits import LONGEST_TABLE

Names = dict[str, Any]

# What a function's result is until it returns. It joins with any value.
ANYTHING = object()


@dataclasses.dataclass(frozen=True)
class Unusable:
    """What a name holds if reading it must be refused."""

    problem: str = "may not have been assigned here."
    fix: str = "give it a value before the if or the loop."


class Mismatch(Exception):
    """Values that no one variable can hold."""

    def __init__(self, *values: Any) -> None:
        fix = "give it values of one type, as in lw.uint64(0); arrays and functions cannot vary."
        for value in values:
            fix = fix_for(value, "join", fix)
        self.unusable = Unusable(
            f"is {' on one path and '.join(map(describe, values))} on another.", fix
        )


def _form(value: Any) -> Any:
    if isinstance(value, Complex):
        return complex
    if isinstance(value, Record):
        return form_of(value.kind)
    return len(value) if isinstance(value, tuple) else None


def map_scalars(apply: Callable[..., Any], *values: Any) -> Any:
    """Applies a function to the scalars of values that have one form, and keeps all else."""
    first = given = values[0]
    if all(map(is_scalar, values)):
        return apply(*values)
    if is_complex(first) and all(map(is_number, values)):
        first, *_ = values = tuple(map(as_complex, values))
    if _form(first) is None or any(_form(value) != _form(first) for value in values):
        if all(value is first or (type(value) is str and value == first) for value in values):
            return first
        raise Mismatch(*values)
    columns = [value.parts if isinstance(value, Record) else value for value in values]
    parts = [map_scalars(apply, *row) for row in zip(*columns, strict=True)]
    if all(new is old for new, old in zip(parts, columns[0], strict=True)):
        return given
    if isinstance(first, Record):
        return first.rebuilt(parts)
    return getattr(first, "_make", tuple)(parts)  # A named tuple keeps its names.


def detached(value: Any) -> Any:
    """A copy that is no array's element any more, as a name holds it."""

    def detach(scalar: Any) -> Any:
        is_element = isinstance(scalar, Var) and scalar.value.is_element
        return Var(scalar.value.detached()) if is_element else scalar

    return map_scalars(detach, value)


def scalars_of(value: Any) -> list[Any]:
    if isinstance(value, Record | tuple):
        parts = value.parts if isinstance(value, Record) else value
        return [scalar for part in parts for scalar in scalars_of(part)]
    if isinstance(value, complex):
        return [value.real, value.imag]
    return [value] if is_scalar(value) else []


def holding_type(*scalars: Any) -> DType:
    """The type of a variable that may hold any of these."""
    try:
        dtype = dtype_of(*scalars)
        if all(isinstance(scalar, Var) or Recorder.fits(scalar, dtype) for scalar in scalars):
            return dtype
        return dtype_of(*map(as_var, scalars))
    except _core.CompileError:
        raise Mismatch(*map(as_var, scalars)) from None


def choose(condition: Var, if_true: Any, if_false: Any) -> Any:
    """Selects scalar by scalar. Raises `Mismatch`."""

    def choose_scalar(a: Any, b: Any) -> Any:
        if a is b or (not isinstance(a, Var) and repr(a) == repr(b)):
            return a
        if isinstance(a, bool) and isinstance(b, bool):
            return condition if a else negation(condition)
        return Var(Recorder.select(condition.value, term(a), term(b), holding_type(a, b)))

    if if_true is ANYTHING or if_false is ANYTHING:
        return if_false if if_true is ANYTHING else if_true
    if is_scalar(if_true) and is_complex(if_false):
        if_true = as_complex(if_true)
    return map_scalars(choose_scalar, if_true, if_false)


@contextlib.contextmanager
def _refusing_mismatch() -> Iterator[None]:
    try:
        yield
    except Mismatch as mismatch:
        raise refusal(f"a value {mismatch.unusable.problem}", mismatch.unusable.fix) from None


def choose_or_refuse(condition: Var, if_true: Any, if_false: Any) -> Any:
    with _refusing_mismatch():
        return choose(condition, if_true, if_false)


def _require_index(count: int, index: Var) -> None:
    if index.dtype in FLOATS or not 0 < count <= LONGEST_TABLE:
        raise refusal(
            f"a sequence of {count} items is indexed with {describe(index)}.",
            f"use an integer, and pass a table of more than {LONGEST_TABLE} as an lw.In.",
        )


def pick(items: Sequence[Any], index: Var) -> Any:
    """Indexes a tuple or a vector with what only a lane knows."""

    def pick_scalar(*column: Any) -> Var:
        terms, position = list(map(term, column)), as_number(index).value
        return Var(Recorder.pick(terms, holding_type(*column), position, here()))

    _require_index(len(items), index)
    if any(map(is_complex, items)):
        items = list(map(as_complex, items))
    with _refusing_mismatch():
        return map_scalars(pick_scalar, *items)


def with_item(owner: Record, key: Any, value: Any) -> Any:
    """A copy with one part replaced, at a position that may be a lane's own."""
    if isinstance(owner, Grid) and isinstance(key, tuple) and len(key) == 2 == len(owner.shape):
        row = pick(owner.parts, key[0]) if isinstance(key[0], Var) else owner.parts[key[0]]
        return with_item(owner, key[0], with_item(row, key[1], value))
    if not isinstance(owner, Grid) or not isinstance(key, Var):
        return owner.replaced(key, value)
    _require_index(len(owner), key)
    chosen = Var(Recorder.position_among(as_number(key).value, len(owner), here()))
    new = converted(value, owner.kind.members[0][0])
    parts = (choose(chosen == k, new, old) for k, old in enumerate(owner.parts))
    return converted(Grid(parts), owner.kind)


def escaped(value: Any, depth: int) -> Any:
    """The same value, usable after the open statement that began at `depth`."""

    def escape(scalar: Any) -> Any:
        if not isinstance(scalar, Var):
            return scalar
        variable = Recorder.variable_outside(depth, scalar.value, scalar.dtype)
        Recorder.assign(variable, scalar.value)
        return Var(variable)

    return map_scalars(escape, value)


def joined(condition: Var, if_true: Any, if_false: Any) -> Any:
    """What a name holds after a branch."""
    for value in (if_true, if_false):
        if isinstance(value, Unusable):
            return value
    try:
        return choose(condition, if_true, if_false)
    except Mismatch as mismatch:
        return mismatch.unusable


class Replan(Exception):
    """A loop must be recorded again, because its plan has changed."""


@dataclasses.dataclass
class LoopPlan:
    """What earlier recordings of a loop have shown."""

    types: dict[tuple[str, int], DType] = dataclasses.field(default_factory=dict)
    not_carried: dict[str, Unusable] = dataclasses.field(default_factory=dict)


class LoopVariables:
    """The variables through which names pass from one iteration to the next, and out of the loop.

    A name that has a value before the loop is carried. Any other gets its variables at the first
    exit, and can be read afterwards only if every exit has given it a value.
    """

    def __init__(self, names: Names, assigned: Iterable[str], plan: LoopPlan) -> None:
        """It is made just before the loop begins."""
        self._plan = plan
        self._depth = Recorder.depth()
        self._first_values: dict[tuple[str, int], Any] = {}
        self._at_start: Names = {}
        self._late: Names = {}
        self._carried: Names = {}
        for name in assigned:
            value = names.get(name, Unusable())
            if name in plan.not_carried or isinstance(value, Unusable) or value is ANYTHING:
                self._late[name] = ANYTHING
                self._at_start[name] = plan.not_carried.get(name, value)
            else:
                self._carried[name] = self._variables(name, value, _copy)

    def _variables(self, name: str, value: Any, make: Callable[[Any, DType], _core.Value]) -> Any:
        counter = itertools.count()

        def variable(scalar: Any) -> Var:
            key = (name, next(counter))
            self._first_values[key] = scalar
            return Var(make(scalar, self._plan.types.get(key) or dtype_of(scalar)))

        return map_scalars(variable, value)

    def at_start(self) -> Names:
        """Reads the variables at the start of an iteration."""
        for name, variables in self._carried.items():
            self._at_start[name] = map_scalars(lambda var: Var(_copy(var, var.dtype)), variables)
        return self._at_start

    def save(self, names: Names, which: Iterable[str], may_end_loop: bool) -> None:
        """Writes the variables where an iteration ends. Raises `Replan`."""
        types, not_carried = dict(self._plan.types), len(self._plan.not_carried)
        for name in which:
            value = names[name]
            if name in self._carried and value is not self._at_start[name]:
                if problem := self._write(name, self._carried[name], value):
                    self._plan.not_carried[name] = problem
            elif name in self._late and may_end_loop and value is not ANYTHING:
                self._save_late(name, value)
        if types != self._plan.types or not_carried != len(self._plan.not_carried):
            raise Replan

    def _save_late(self, name: str, value: Any) -> None:
        if self._late[name] is ANYTHING:
            self._late[name] = self._variables(
                name,
                value,
                lambda first, dtype: Recorder.variable_outside(self._depth, term(first), dtype),
            )
        if not isinstance(self._late[name], Unusable):
            self._late[name] = self._write(name, self._late[name], value) or self._late[name]

    def _write(self, name: str, variables: Any, value: Any) -> Unusable | None:
        counter = itertools.count()

        def write(variable: Var, scalar: Any) -> Var:
            key = (name, next(counter))
            needed = self._type_for(key, variable, scalar)
            if needed is variable.dtype:
                Recorder.assign(variable.value, term(scalar))
            else:
                self._plan.types[key] = needed
            return variable

        if isinstance(value, Unusable):
            return value
        try:
            map_scalars(write, variables, value)
        except Mismatch as mismatch:
            return mismatch.unusable
        return None

    def _type_for(self, key: tuple[str, int], variable: Var, scalar: Any) -> DType:
        first = self._first_values[key]
        if isinstance(first, int) and key not in self._plan.types:
            # In `total = 0`, the 0 may have been meant as a float, or as an unsigned integer.
            if dtype_of(scalar) in FLOATS:
                return Recorder.default_float()
            if (dtype := holding_type(first, scalar)).itemsize >= variable.dtype.itemsize:
                return dtype
        return holding_type(variable, scalar)

    def after(self, which: Iterable[str], surely_runs: bool) -> Names:
        """What names hold once the loop is over."""
        late = {name: value for name, value in self._late.items() if value is not ANYTHING}
        known = self._carried | late if surely_runs else self._carried
        return {
            name: known.get(name, self._plan.not_carried.get(name, Unusable())) for name in which
        }


def _copy(scalar: Any, dtype: DType) -> _core.Value:
    return Recorder.copy(term(scalar), dtype)


def with_values(form: Any, values: list[Any]) -> Any:
    """`form` with these of the recorder's values in the places of its `Var`s."""
    others = iter(values)
    return map_scalars(lambda old: Var(next(others)) if isinstance(old, Var) else old, form)
