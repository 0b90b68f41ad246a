"""Compiles expressions."""

from __future__ import annotations

import ast
import builtins
import functools
import inspect
import operator
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np

from lanewise import _core
from lanewise._compiler import position
from lanewise._compiler.arrays import Array
from lanewise._compiler.frame import Closure, Frame
from lanewise._compiler.merging import Unusable, choose_or_refuse, escaped, pick, scalars_of
from lanewise._compiler.printing import Text, formatted
from lanewise._compiler.records import Fields, Grid, Struct, as_grid
from lanewise._compiler.scalars import (
    KernelValue,
    Var,
    as_var,
    dtype_of,
    is_scalar,
    negation,
    operation,
    truth,
)
from lanewise._compiler.source import bound_names, frozen, walk_scope
from lanewise._compiler.text import FunctionNode
from lanewise._compiler.tiles import Tile
from lanewise._core import Op, Recorder
from lanewise._errors import refusal
from lanewise._limits import MOST_STEPS, MOST_UNROLLED

Thunk = Callable[[], Any]

_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.MatMult: operator.matmul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
    ast.Invert: operator.invert,
    ast.Not: negation,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


class Expressions:
    frame: Frame

    def __init__(self) -> None:
        self._steps = 0
        self._open_conditionals = 0
        self._branching: set[object] = set()  # Those within the open ones that need a branch.

    def count_step(self) -> None:
        self._steps += 1
        if self._steps > MOST_STEPS:
            raise refusal(
                f"unrolled code passes the limit of {MOST_STEPS} statements and expressions.",
                "loop over a range, and compute constants before the kernel.",
            )

    def call(self, function: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
        raise NotImplementedError

    def certain_arguments(self, function: Any, node: ast.Call) -> int | None:
        """How many come first in a call whose other arguments read as if they might be skipped."""
        raise NotImplementedError

    def assign(self, target: ast.expr, value: Any) -> None:
        raise NotImplementedError

    def reach(self, node: ast.expr | ast.stmt) -> None:
        """What is recorded or refused next belongs to this node."""
        place = position.current()
        place.file, place.line = self.frame.source.file, node.lineno

    def refuse_syntax(self, node: ast.expr | ast.stmt) -> NoReturn:
        self.reach(node)
        raise refusal(
            f"a kernel cannot hold `{ast.unparse(node).splitlines()[0]}`.",
            "do that outside the kernel; for a failure, write assert.",
        )

    def evaluate(self, node: ast.expr) -> Any:
        self.count_step()
        method = getattr(self, f"evaluate_{type(node).__name__}", self.refuse_syntax)
        return method(node)

    def evaluate_all(self, nodes: list[ast.expr]) -> tuple[Any, ...]:
        values: list[Any] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                values += unrolled(self.evaluate(node.value))
            else:
                values.append(self.evaluate(node))
        return tuple(values)

    def evaluate_Constant(self, node: ast.Constant) -> Any:
        return node.value

    def evaluate_Name(self, node: ast.Name) -> Any:
        self.reach(node)
        frame: Frame | None = self.frame
        while frame is not None and node.id not in frame.local_names:
            frame = frame.outer
        value = self.outer_name(node.id) if frame is None else frame.names.get(node.id, Unusable())
        if isinstance(value, Unusable):
            raise refusal(f"{node.id} {value.problem}", value.fix)
        return value

    def outer_name(self, name: str) -> Any:
        missing = Unusable("is not defined.", "define it before the kernel, which freezes globals.")
        value = self.frame.source.values.get(name, getattr(builtins, name, missing))
        if isinstance(value, _core.Tensor | _core.Buffer | _core.Grid):
            return Unusable("is an array on a device.", "pass it to the kernel as a parameter.")
        return value

    def evaluate_Attribute(self, node: ast.Attribute) -> Any:
        if node in self.frame.source.attributes:
            return self.frame.source.attributes[node]
        owner = self.evaluate(node.value)
        self.reach(node)
        return self.attribute(owner, node.attr)

    def attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, tuple) and not hasattr(owner, name) and hasattr(list, name):
            raise refusal("a list cannot change in a kernel.", "use a comprehension or lw.Local.")
        if isinstance(owner, Struct):
            title, members = owner.kind.name, {**owner.kind.namespace, **owner.fields()}
        elif isinstance(owner, Fields):
            title, members = owner.name, owner.members
        else:
            return frozen(getattr(owner, name))
        if name not in members:
            raise AttributeError(f"struct {title} has no field {name}")
        member = members[name]
        if isinstance(owner, Fields) and name in owner.parts:
            return member
        if isinstance(member, property):
            return self.call(member.fget, (owner,), {})
        return member.__get__(owner) if hasattr(member, "__get__") else frozen(member)

    def evaluate_Subscript(self, node: ast.Subscript) -> Any:
        owner, key = self.evaluate(node.value), self.evaluate(node.slice)
        self.reach(node)
        return item(owner, key)

    def evaluate_Slice(self, node: ast.Slice) -> slice:
        return slice(
            *(part and self.evaluate(part) for part in (node.lower, node.upper, node.step))
        )

    def evaluate_Tuple(self, node: ast.Tuple | ast.List) -> Any:
        return self.evaluate_all(node.elts)

    def evaluate_List(self, node: ast.List) -> Any:
        return self.evaluate_all(node.elts)

    def evaluate_UnaryOp(self, node: ast.UnaryOp) -> Any:
        operand = self.evaluate(node.operand)
        self.reach(node)
        return frozen(_OPERATORS[type(node.op)](operand))

    def evaluate_BinOp(self, node: ast.BinOp) -> Any:
        # A long sum leans left, deeper than Python lets a function recurse.
        links = [node]
        while isinstance(links[-1].left, ast.BinOp):
            links.append(links[-1].left)
        value = self.evaluate(links[-1].left)
        for link in reversed(links):
            right = self.evaluate(link.right)
            self.reach(link)
            value = self.binary(link.op, value, right)
        return value

    def binary(self, op: ast.AST, left: Any, right: Any) -> Any:
        if isinstance(left, KernelValue) or isinstance(right, KernelValue):
            left, right = (as_grid(x) if isinstance(x, np.ndarray) else x for x in (left, right))
        if isinstance(op, ast.Mult) and all(
            len(getattr(x, "shape", ())) == 2 and not isinstance(x, Tile) for x in (left, right)
        ):
            raise refusal("two matrices are joined by *.", "write @, or lw.multiply for each part.")
        return frozen(_OPERATORS[type(op)](left, right))

    def evaluate_Compare(self, node: ast.Compare) -> Any:
        def from_link(link: int, left: Any) -> Any:
            right = self.evaluate(node.comparators[link])
            self.reach(node)
            result = self.compare(node.ops[link], left, right)
            if link + 1 == len(node.ops):
                return result
            return self.conditional(
                (node, link), result, lambda: from_link(link + 1, right), lambda: False
            )

        return from_link(0, self.evaluate(node.left))

    def compare(self, op: ast.cmpop, left: Any, right: Any) -> Any:
        if isinstance(op, ast.Eq | ast.NotEq) and type(left) is type(right) is tuple:
            differences = map(functools.partial(self.compare, ast.NotEq()), left, right)
            differs = len(left) != len(right) or any_of(differences)
            return negation(differs) if isinstance(op, ast.Eq) else differs
        if isinstance(op, ast.IsNot | ast.NotIn):
            positive = ast.Is() if isinstance(op, ast.IsNot) else ast.In()
            return negation(self.compare(positive, left, right))
        if isinstance(op, ast.Is):
            if is_scalar(left) and is_scalar(right) and Var in (type(left), type(right)):
                raise refusal("numbers are compared with is.", "write ==.")
            return left is right
        if not isinstance(op, ast.In):
            return self.binary(op, left, right)
        if isinstance(left, KernelValue) or isinstance(right, tuple | KernelValue):
            return any_of(self.compare(ast.Eq(), left, each) for each in unrolled(right))
        return left in right

    def evaluate_BoolOp(self, node: ast.BoolOp) -> Any:
        value = self.evaluate(node.values[0])
        for operand in node.values[1:]:
            other = functools.partial(self.evaluate, operand)
            is_and = isinstance(node.op, ast.And)
            is_flag = isinstance(value, Var) and value.dtype is _core.bool_
            same = functools.partial(lambda kept: kept, not is_and if is_flag else value)
            value = self.conditional(operand, value, *((other, same) if is_and else (same, other)))
        return value

    def evaluate_IfExp(self, node: ast.IfExp) -> Any:
        test = self.evaluate(node.test)
        self.reach(node)
        return self.conditional(
            node, test, lambda: self.evaluate(node.body), lambda: self.evaluate(node.orelse)
        )

    def conditional(self, place: object, test: Any, if_true: Thunk, if_false: Thunk) -> Any:
        """Only the chosen arm has effects, or faults. `place` names it within the source."""
        condition = truth(test)
        if not isinstance(condition, Var):
            return if_true() if condition else if_false()
        self._open_conditionals += 1
        value = None if place in self._branching else self._select(condition, if_true, if_false)
        if value is None:
            # Trying it again for each conditional around it would take exponential time.
            self._branching.add(place)
            value = self._choose_by_branch(condition, if_true, if_false)
        self._open_conditionals -= 1
        if not self._open_conditionals:
            self._branching.clear()
        return value

    def _select(self, condition: Var, if_true: Thunk, if_false: Thunk) -> Any:
        """Records nothing, and gives None, if the arms need a branch.

        Without one, the proofs see the condition. The passes guard the arms' loads.
        """
        mark = Recorder.mark()
        a, b = if_true(), if_false()
        if not (is_scalar(a) and is_scalar(b) and Recorder.only_computes_since(mark)):
            Recorder.rewind(mark)
            return None
        if b is False and isinstance(a, Var) and a.dtype is _core.bool_:
            return operation(Op.logical_and, condition, a)
        if a is True and isinstance(b, Var) and b.dtype is _core.bool_:
            return operation(Op.logical_or, condition, b)
        return choose_or_refuse(condition, a, b)

    def _choose_by_branch(self, condition: Var, if_true: Thunk, if_false: Thunk) -> Any:
        depth = Recorder.depth()
        branch = Recorder.begin_if(condition.value, position.here())
        a = escaped(if_true(), depth)
        Recorder.end_block()
        Recorder.begin_else(branch)
        b = escaped(if_false(), depth)
        Recorder.end_block()
        return choose_or_refuse(condition, a, b)

    def evaluate_Call(self, node: ast.Call) -> Any:
        function = self.evaluate(node.func)
        certain = self.certain_arguments(function, node)
        arguments, mark = self.evaluate_all(node.args[:certain]), Recorder.mark()
        arguments += self.evaluate_all(node.args[certain:] if certain is not None else [])
        named: dict[str, Any] = {}
        for keyword in node.keywords:
            value = self.evaluate(keyword.value)
            named |= value if keyword.arg is None else {keyword.arg: value}
        self.reach(node)
        if certain is not None and Recorder.has_side_effect_since(mark):
            raise refusal(
                f"{ast.unparse(node.func)} is given a side effect, which would always happen.",
                "write it with if, or with `a if condition else b`.",
            )
        return self.call(function, arguments, named)

    def evaluate_Lambda(self, node: FunctionNode) -> Closure:
        make, given = inspect.Parameter, node.args
        kinds: list[Any] = [make.POSITIONAL_ONLY] * len(given.posonlyargs)
        kinds += [make.POSITIONAL_OR_KEYWORD] * len(given.args)
        defaults = [None] * (len(kinds) - len(given.defaults)) + given.defaults
        rows = [
            *zip(given.posonlyargs + given.args, kinds, defaults, strict=True),
            (given.vararg, make.VAR_POSITIONAL, None),
            *(
                (a, make.KEYWORD_ONLY, d)
                for a, d in zip(given.kwonlyargs, given.kw_defaults, strict=True)
            ),
            (given.kwarg, make.VAR_KEYWORD, None),
        ]
        parameters = [
            make(argument.arg, kind, default=self.evaluate(default) if default else make.empty)
            for argument, kind, default in rows
            if argument is not None
        ]
        return Closure(node, inspect.Signature(parameters), self.frame)

    def evaluate_ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> tuple[Any, ...]:
        def values(clause: int, items: Any) -> Iterator[Any]:
            generator = node.generators[clause]
            for each in unrolled(items):
                self.assign(generator.target, each)
                if not all(self.evaluate(test) for test in generator.ifs):
                    continue
                if clause + 1 == len(node.generators):
                    yield self.evaluate(node.elt)
                else:
                    yield from values(clause + 1, self.evaluate(node.generators[clause + 1].iter))

        outer, items = self.frame, self.evaluate(node.generators[0].iter)
        targets = walk_scope(generator.target for generator in node.generators)
        self.frame = Frame(outer.source, set(bound_names(targets)), outer)
        result = tuple(values(0, items))
        self.frame = outer
        return result

    evaluate_GeneratorExp = evaluate_ListComp

    def evaluate_JoinedStr(self, node: ast.JoinedStr) -> str | Text:
        return Text.joined(self.evaluate_all(node.values))

    def evaluate_FormattedValue(self, node: ast.FormattedValue) -> str | Text:
        spec = self.evaluate(node.format_spec) if node.format_spec else ""
        return formatted(self.evaluate(node.value), spec, node.conversion)


def unrolled(items: Any) -> tuple[Any, ...]:
    """The items of what is known on the host, or of a vector."""
    if isinstance(items, Iterator):
        raise refusal("an iterator is used, which reading would use up.", "make it a tuple first.")
    if not isinstance(items, KernelValue) and len(items) > MOST_UNROLLED:
        raise refusal(
            f"{len(items)} items are unrolled, and the limit is {MOST_UNROLLED}.",
            "loop over a range, and pass the data as an lw.In.",
        )
    return tuple(frozen(each) for each in items)


def any_of(values: Any) -> Any:
    result: Any = False
    for test in map(truth, values):
        if result is False or test is True:
            result = test
        elif result is not True and test is not False:
            result = operation(Op.logical_or, result, test)
    return result


def _as_row(picked: tuple[Any, ...]) -> Any:
    """A part of a NumPy table has elementwise operators, where a tuple's repeat and join."""
    dtype = dtype_of(*scalars_of(picked))

    def grid(part: Any) -> Any:
        return Grid(map(grid, part)) if isinstance(part, tuple) else as_var(part, dtype)

    return grid(picked)


def item(owner: Any, key: Any) -> Any:
    if isinstance(owner, Array) or not isinstance(owner, Grid | tuple | np.ndarray):
        return frozen(owner[key])
    if isinstance(key, tuple) and not isinstance(owner, tuple):
        if any(isinstance(part, slice) for part in key):
            raise refusal("a table or a matrix is sliced on two axes.", "index a row first.")
        return functools.reduce(item, key, owner)
    if isinstance(key, Var) and isinstance(owner, np.ndarray):
        chosen = pick(frozen(owner.tolist()), key)
        return chosen if owner.ndim == 1 or owner.dtype.names else _as_row(chosen)
    if isinstance(key, Var):
        return pick(tuple(owner), key)
    if isinstance(owner, Grid):
        return Grid(owner.parts[key]) if isinstance(key, slice) else owner.parts[key]
    return frozen(owner[key])
