"""Compiles blocks, branches, loops and jumps.

A `while`, and a loop over a `range`, an array or a query, runs in the kernel. Others are unrolled.
"""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NoReturn

from lanewise import _core
from lanewise._compiler.arrays import Array
from lanewise._compiler.assignments import Assignments
from lanewise._compiler.expressions import any_of, unrolled
from lanewise._compiler.frame import BROKE, RESULT, RETURNED, SKIPPING, initial_flags
from lanewise._compiler.merging import (
    ANYTHING,
    LoopPlan,
    LoopVariables,
    Mismatch,
    Names,
    Replan,
    Unusable,
    detached,
    escaped,
    holding_type,
    joined,
)
from lanewise._compiler.position import here
from lanewise._compiler.queries import Query
from lanewise._compiler.scalars import FLOATS, KernelValue, Var, as_var, negation, term, truth
from lanewise._compiler.source import bound_names, root_of, walk_scope
from lanewise._core import Op, Recorder
from lanewise._errors import refusal

Step = Callable[[], object]


class Jumped(Exception):
    """A jump has been recorded, so nothing after it in its block can run."""


@dataclasses.dataclass(eq=False)
class Range(KernelValue):
    start: Any
    stop: Any
    step: Any = 1

    def _description(self) -> str:
        return "a range whose ends only a lane knows"

    def __iter__(self) -> NoReturn:
        raise refusal(f"{self._description()} is unrolled.", "use it directly in a for statement.")

    def begin(self) -> Var:
        """Opens the loop, and gives its counter."""
        try:
            dtype = holding_type(self.start, self.stop, self.step)
        except Mismatch:
            dtype = _core.float64
        if dtype in FLOATS:
            raise refusal("no integer type holds a range's ends.", "convert them with int(x).")
        dtype = dtype if dtype.itemsize >= 4 else _core.int32
        ends = (as_var(end, dtype).value for end in (self.start, self.stop))
        return Var(Recorder.begin_range(next(ends), next(ends), term(self.step), here()))


@dataclasses.dataclass
class Loop:
    """An open loop of the kernel."""

    variables: LoopVariables
    assigned: list[str]
    ends_by_itself: bool
    breaks: int = 0
    returns: int = 0
    close: Step = Recorder.end_block


@dataclasses.dataclass
class UnrolledLoop:
    has_jumps: bool


class Control(Assignments):
    def execute(self, statements: list[ast.stmt]) -> None:
        for k, node in enumerate(statements):
            if self.frame.names[SKIPPING] is not False:
                return self._unless_skipping(functools.partial(self.execute, statements[k:]))
            self.reach(node)
            self.count_step()
            getattr(self, f"execute_{type(node).__name__}", self.refuse_syntax)(node)
        return None

    def _unless_skipping(self, step: Step) -> None:
        def skip() -> None:
            self.frame.names[SKIPPING] = True
            if not any(getattr(loop, "has_jumps", False) for loop in self.frame.loops):
                self.frame.names[RETURNED] = True

        def go_on() -> None:
            self.frame.names |= initial_flags()
            step()

        self._branch(negation(self.frame.names[SKIPPING]), go_on, skip)

    def execute_If(self, node: ast.If) -> None:
        test = self.evaluate(node.test)
        self.reach(node)
        self._branch(
            truth(test), lambda: self.execute(node.body), lambda: self.execute(node.orelse)
        )

    def _branch(self, condition: Var | bool, then: Step, otherwise: Step) -> None:
        if not isinstance(condition, Var):
            (then if condition else otherwise)()
            return
        before, depth = self.frame.names, Recorder.depth()
        branch = Recorder.begin_if(condition.value, here())
        first = self._arm(then, before, depth)
        Recorder.begin_else(branch)
        second = self._arm(otherwise, before, depth)
        if first is None or second is None:
            self.frame.names = first or second or before
            if first is second:
                raise Jumped
            return
        self.frame.names = {}
        for name in first | second:
            a, b = _held_by(first, name), _held_by(second, name)
            held = a if a is b else joined(condition, a, b)
            self.frame.names[name] = Unusable() if held is ANYTHING and name != RESULT else held

    def _arm(self, step: Step, before: Names, depth: int) -> Names | None:
        """Records an open block and closes it. Gives the names after it, unless it jumps."""
        self.frame.names = dict(before)
        try:
            step()
            names = {
                name: value if value is before.get(name) else escaped(value, depth)
                for name, value in self.frame.names.items()
            }
        except Jumped:
            names = None
        Recorder.end_block()
        return names

    def execute_While(self, node: ast.While) -> None:
        def iterate() -> None:
            Recorder.begin_loop(here())
            self._start_iteration()
            test = self.evaluate(node.test)
            self.reach(node)
            self._branch(negation(test), lambda: self._leave(Op.break_), lambda: None)
            self.execute(node.body)

        self._loop(node, iterate, ends_by_itself=False, surely_runs=True)

    def execute_For(self, node: ast.For) -> None:
        items = self.evaluate(node.iter)
        self.reach(node)
        if isinstance(items, Query):
            return self._search(node, items)
        if isinstance(items, range):
            counts = Range(items.start, items.stop, items.step)
        elif isinstance(items, Range | Array):
            counts = items if isinstance(items, Range) else Range(0, items.shape[0])
        else:
            return self._unroll(node, unrolled(items))

        def iterate() -> None:
            counter = counts.begin()
            self._start_iteration()
            self.assign(node.target, items[counter] if isinstance(items, Array) else counter)
            self.execute(node.body)

        surely_runs = isinstance(items, range) and bool(items)
        return self._loop(node, iterate, ends_by_itself=True, surely_runs=surely_runs)

    def _search(self, node: ast.For, query: Query) -> None:
        def iterate() -> None:
            item, self.frame.loops[-1].close = query.begin()
            if isinstance(item, Var) and not isinstance(node.target, ast.Name):
                raise refusal(
                    "this query gives only a position.", "use one name, or a grid's offsets."
                )
            self._start_iteration()
            self.assign(node.target, item)
            self.execute(node.body)

        self._loop(node, iterate, ends_by_itself=True, surely_runs=False)

    def _assigned_in(self, node: ast.For | ast.While) -> list[str]:
        if node.orelse:
            raise refusal("a loop has an else.", "set a flag before the break, and test it.")
        nodes = list(walk_scope([node]))
        changed = [
            root_of(inner)
            for inner in nodes
            if isinstance(inner, ast.Attribute | ast.Subscript) and isinstance(inner.ctx, ast.Store)
        ]
        return sorted(self.frame.local_names & {*bound_names(nodes), *(n.id for n in changed if n)})

    def _loop(
        self, node: ast.For | ast.While, iterate: Step, *, ends_by_itself: bool, surely_runs: bool
    ) -> None:
        frame, plan, assigned = self.frame, LoopPlan(), self._assigned_in(node)
        before, outer_loops = frame.names, frame.loops
        while True:
            mark = Recorder.mark()
            self.reach(node)
            variables = LoopVariables(before, [*assigned, RETURNED, RESULT], plan)
            loop = Loop(variables, assigned, ends_by_itself)
            frame.names, frame.loops = dict(before), [*outer_loops, loop]
            try:
                self._iteration(loop, iterate)
                break
            except Replan:
                Recorder.rewind(mark)
        frame.loops = outer_loops
        frame.names = before | variables.after(assigned, surely_runs)
        if not loop.returns:
            frame.names |= {RETURNED: False, RESULT: ANYTHING}
            return
        frame.names |= variables.after([RETURNED, RESULT], True)
        if not loop.breaks and not ends_by_itself:
            frame.names[RETURNED] = True
        if any(isinstance(outer, Loop) for outer in outer_loops):
            self._branch(
                frame.names[RETURNED], lambda: self._return(frame.names[RESULT]), lambda: None
            )
            frame.names |= {RETURNED: False, RESULT: ANYTHING}
        frame.names[SKIPPING] = frame.names[RETURNED]

    def _start_iteration(self) -> None:
        self.frame.names |= self.frame.loops[-1].variables.at_start() | {RETURNED: False}

    def _iteration(self, loop: Loop, iterate: Step) -> None:
        with contextlib.suppress(Jumped):
            iterate()
            loop.variables.save(self.frame.names, loop.assigned, loop.ends_by_itself)
        loop.close()

    def _unroll(self, node: ast.For, items: tuple[Any, ...]) -> None:
        def iterate(value: Any) -> None:
            self.assign(node.target, value)
            self.execute(node.body)
            names = self.frame.names
            names[SKIPPING] = any_of([names[BROKE], names[RETURNED]])

        self._assigned_in(node)
        frame, outer_loops = self.frame, self.frame.loops
        has_jumps = any(isinstance(inner, ast.Break | ast.Continue) for inner in walk_scope([node]))
        frame.loops = [*outer_loops, UnrolledLoop(has_jumps)]
        try:
            for value in items:
                self._unless_skipping(functools.partial(iterate, value))
        finally:
            frame.loops = outer_loops
        frame.names |= {SKIPPING: frame.names[RETURNED], BROKE: False}

    def execute_Break(self, node: ast.Break) -> None:
        self._leave(Op.break_)

    def execute_Continue(self, node: ast.Continue) -> None:
        self._leave(Op.continue_)

    def _leave(self, op: Op) -> None:
        loop = self.frame.loops[-1]
        if isinstance(loop, UnrolledLoop):
            self.frame.names |= {SKIPPING: True, BROKE: op is Op.break_}
            return
        loop.breaks += op is Op.break_
        loop.variables.save(self.frame.names, loop.assigned, op is Op.break_ or loop.ends_by_itself)
        Recorder.statement(op, here())
        raise Jumped

    def execute_Return(self, node: ast.Return) -> None:
        value = detached(self.evaluate(node.value)) if node.value else None
        self.reach(node)
        if not self.frame.is_kernel:
            return self._return(value)
        if value is not None:
            raise refusal("a kernel returns a value.", "store it in an lw.Out parameter.")
        Recorder.statement(Op.return_, here())
        raise Jumped

    def _return(self, value: Any) -> None:
        self.frame.names |= {SKIPPING: True, RETURNED: True, RESULT: value}
        if loops := [loop for loop in self.frame.loops if isinstance(loop, Loop)]:
            loops[-1].returns += 1
            loops[-1].variables.save(self.frame.names, [RETURNED, RESULT], True)
            Recorder.statement(Op.break_, here())
            raise Jumped


def _held_by(arm: Names, name: str) -> Any:
    """Nothing reads the user's names in an arm that has returned."""
    if arm[RETURNED] is True and name[0] != "<":
        return ANYTHING
    return arm[name] if name in arm else Unusable()
