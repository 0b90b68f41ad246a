"""Finds the statements that change a name's value, as `p.x = 0` and `v += dv` do, to no purpose.

It reads the source alone, so a use counts even where a constant switches it off.
"""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterable

from lanewise._compiler.source import body_of, root_of, walk_scope
from lanewise._compiler.text import FunctionNode

Live = frozenset[str]  # The names that may be read before they are bound again.
_NONE: Live = frozenset()


def _names(nodes: Iterable[ast.AST], context: type[ast.expr_context]) -> Live:
    return frozenset(
        node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, context)
    )


def _reads(node: ast.AST) -> Live:
    return _names(ast.walk(node), ast.Load)


def _changed_by(statement: ast.AST) -> list[ast.Name]:
    if isinstance(statement, ast.AugAssign):
        roots = [root_of(statement.target)]
    else:
        parts = (n for n in walk_scope([statement]) if isinstance(n, ast.Attribute | ast.Subscript))
        roots = [root_of(part) for part in parts if isinstance(part.ctx, ast.Store)]
    return [root for root in roots if root is not None]


class _Analysis:
    """Walks backwards from the end of a function."""

    def __init__(self) -> None:
        self.changes: set[ast.Name] = set()
        self.used: set[ast.Name] = set()
        self._read_first: dict[ast.AST, Live] = {}

    def before(self, block: list[ast.stmt], live: Live, jumps: dict[type, Live]) -> Live:
        for statement in reversed(block):
            if isinstance(statement, ast.If):
                taken = self.before(statement.body, live, jumps)
                live = taken | self.before(statement.orelse, live, jumps) | _reads(statement.test)
            elif isinstance(statement, ast.For | ast.While):
                live = self._before_loop(statement, live)
            elif isinstance(statement, ast.Return | ast.Break | ast.Continue):
                live = jumps.get(type(statement), _NONE) | _reads(statement)
            else:
                live = self._before_simple(statement, live)
        return live

    def _before_loop(self, loop: ast.For | ast.While, after: Live) -> Live:
        tested = _reads(loop.test) if isinstance(loop, ast.While) else _NONE
        bound = _names(ast.walk(loop.target), ast.Store) if isinstance(loop, ast.For) else _NONE
        if loop not in self._read_first:
            self._read_first[loop] = self.before(loop.body, _NONE, {}) - bound
        again = after | tested | self._read_first[loop]
        self.before(loop.body, again, {ast.Break: after, ast.Continue: again})
        return again | (_reads(loop.iter) if isinstance(loop, ast.For) else _NONE)

    def _before_simple(self, statement: ast.stmt, live: Live) -> Live:
        changed = _changed_by(statement)
        self.changes.update(changed)
        self.used.update(root for root in changed if root.id in live)
        reads = _reads(statement)
        if len(changed) == 1 and changed[0].id not in live and _has_one_target(statement):
            reads -= {changed[0].id}  # What only an unused change reads is not used.
        is_binding = isinstance(statement, ast.Assign) or (
            isinstance(statement, ast.AnnAssign) and statement.value is not None
        )
        return (live - _names(walk_scope([statement]), ast.Store) if is_binding else live) | reads


def _has_one_target(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.Assign):
        return True
    return len(statement.targets) == 1 and root_of(statement.targets[0]) is not None


@functools.lru_cache(maxsize=256)
def unused_changes(function: FunctionNode) -> frozenset[ast.Name]:
    """The names, in the targets of such statements, that nothing reads afterwards."""
    body = body_of(function)
    inner = (node for node in walk_scope(body) if isinstance(node, FunctionNode))
    captured = _NONE.union(*map(_reads, inner))  # A nested function may be called at any time.
    analysis = _Analysis()
    analysis.before(body, _NONE, {})
    return frozenset(root for root in analysis.changes - analysis.used if root.id not in captured)
