"""Compiles the statements that do not jump."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from lanewise._compiler.arrays import Array, store_changes
from lanewise._compiler.expressions import Expressions, item, unrolled
from lanewise._compiler.merging import detached, scalars_of, with_item
from lanewise._compiler.records import converted
from lanewise._compiler.scalars import Record, Var, check, describe
from lanewise._compiler.tiles import Tile
from lanewise._core import Recorder
from lanewise._errors import refusal
from lanewise._types import element_type

Place = tuple[Any, Callable[[Any], None]]  # What a target holds, and how to replace that.


class Assignments(Expressions):
    def assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Name):
            self.frame.names[target.id] = detached(value)
        elif isinstance(target, ast.Tuple | ast.List):
            self.reach(target)
            for inner, part in zip(target.elts, _unpacked(target.elts, value), strict=True):
                self.assign(inner.value if isinstance(inner, ast.Starred) else inner, part)
        else:
            self.place(target)[1](value)

    def place(self, target: ast.expr) -> Place:
        """Evaluates a target's parts, once."""
        if not isinstance(target, ast.Attribute | ast.Subscript):
            return self.evaluate(target), lambda value: self._replace_whole(target, value)
        owner, replace_owner = self.place(target.value)
        if isinstance(owner, Tile):
            self.reach(target)
            raise refusal("a part of a tile is assigned to.", "make a new tile with lw.where.")
        key = target.attr if isinstance(target, ast.Attribute) else self.evaluate(target.slice)
        self.reach(target)
        held = self.attribute(owner, key) if isinstance(target, ast.Attribute) else item(owner, key)

        def replace(value: Any) -> None:
            self.reach(target)
            if isinstance(owner, Array) and isinstance(target, ast.Subscript):
                owner.replace(held, value)
            elif isinstance(owner, Record) and _is_element(held) and _has_lane_index(key):
                store_changes(held, value)  # Other lanes may own the other components.
            elif isinstance(owner, Record):
                replace_owner(with_item(owner, key, value))
            else:
                raise refusal(
                    f"a part of {describe(owner)} is assigned to.",
                    "use lw.Local for a list that changes, and lw.InOut for an array outside.",
                )

        return held, replace

    def _replace_whole(self, target: ast.expr, value: Any) -> None:
        """For `p.x = v`. Records are values, so no other name may appear to share the change."""
        name = target.id if isinstance(target, ast.Name) else ""
        is_callers = not self.frame.is_kernel and self.frame.arguments.get(name) is not None
        if name not in self.frame.local_names or is_callers:
            raise refusal(
                f"a part of {ast.unparse(target)} is assigned to, but it is this function's copy.",
                "give the copy a name of its own, change that, and return it.",
            )
        self._change(target, value)

    def _change(self, target: ast.expr, value: Any) -> None:
        """Rebinds a name in a statement that reads as if it changed what the name holds."""
        if isinstance(target, ast.Name) and target in self.frame.unused_changes:
            is_argument = target.id in self.frame.arguments
            old = scalars_of(self.frame.names[target.id])
            if any(isinstance(each, Var) and (is_argument or each.value.is_copy) for each in old):
                source = "an argument" if is_argument else "an array's element"
                raise refusal(
                    f"{target.id} is a copy of {source}, and is changed but then never used.",
                    "return it, or remove the change."
                    if is_argument
                    else "store it back, or change the element itself, as in x[i] += 1.",
                )
        self.assign(target, value)

    def execute_Assign(self, node: ast.Assign) -> None:
        value = self.evaluate(node.value)
        for target in node.targets:
            self.assign(target, value)

    def execute_AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value is not None:
            value, annotation = self.evaluate(node.value), self.evaluate(node.annotation)
            self.assign(node.target, converted(value, element_type(annotation, "a variable")))

    def execute_AugAssign(self, node: ast.AugAssign) -> None:
        old, replace = self.place(node.target)
        operand = self.evaluate(node.value)
        self.reach(node)
        holders = [*self.frame.names.values(), *self.frame.arguments.values()]
        holders += self.frame.source.values.values()
        if isinstance(old, tuple) and sum(held is old for held in holders) > 1:
            raise refusal("a list that has another name is changed.", "write a = a + b.")
        new = self.binary(node.op, old, operand)
        if isinstance(node.target, ast.Name):
            self._change(node.target, new)
        else:
            replace(new)

    def execute_Expr(self, node: ast.Expr) -> None:
        mark = Recorder.mark()
        if callable(value := self.evaluate(node.value)):
            raise refusal(f"{ast.unparse(node)} is a function that is not called.", "add ().")
        is_operator = isinstance(node.value, ast.Compare | ast.BinOp | ast.UnaryOp)
        if (is_operator or isinstance(value, Tile)) and Recorder.only_computes_since(mark):
            raise refusal(
                f"the result of {ast.unparse(node)} is not used.", "assign, as with = or +=."
            )

    def execute_Pass(self, node: ast.Pass) -> None:
        pass

    def execute_Assert(self, node: ast.Assert) -> None:
        condition = self.evaluate(node.test)
        message = self.evaluate(node.msg) if node.msg else ast.unparse(node.test)
        self.reach(node)
        if not isinstance(message, str):
            raise refusal(f"an assert's message is {describe(message)}.", "use constant text.")
        check(condition, message)

    def execute_FunctionDef(self, node: ast.FunctionDef) -> None:
        if node.decorator_list:
            raise refusal(f"{node.name} is decorated inside a kernel.", "define it outside.")
        self.frame.names[node.name] = self.evaluate_Lambda(node)


def _is_element(value: Any) -> bool:
    return all(isinstance(each, Var) and each.value.is_element for each in scalars_of(value))


def _has_lane_index(key: Any) -> bool:
    return any(isinstance(each, Var) for each in scalars_of(key))


def _unpacked(targets: list[ast.expr], value: Any) -> tuple[Any, ...]:
    values = unrolled(value)
    for k, target in enumerate(targets):
        end = len(values) - (len(targets) - k - 1)
        if isinstance(target, ast.Starred) and end >= k:
            return (*values[:k], values[k:end], *values[end:])
    if len(values) != len(targets):
        raise refusal(
            f"{len(values)} values are unpacked into {len(targets)} names.",
            "make the counts equal.",
        )
    return values
