"""The names of one call, while it is compiled."""

from __future__ import annotations

import ast
import dataclasses
import inspect
from typing import Any

from lanewise._compiler.merging import ANYTHING, Names
from lanewise._compiler.source import Source
from lanewise._compiler.text import FunctionNode

# Jumps that the IR lacks are flags, which pass through branches and loops as other names do.
SKIPPING = "<skipping>"  # The rest of the block is skipped: a jump of one of these kinds was made.
BROKE = "<broke>"  # The innermost unrolled loop is over.
RETURNED = "<returned>"
RESULT = "<result>"


def initial_flags() -> Names:
    return {SKIPPING: False, BROKE: False, RETURNED: False, RESULT: ANYTHING}


@dataclasses.dataclass
class Frame:
    source: Source
    local_names: set[str]
    outer: Frame | None = None  # Of a nested function, a lambda or a comprehension.
    is_kernel: bool = False
    arguments: Names = dataclasses.field(default_factory=dict)
    unused_changes: frozenset[ast.Name] = frozenset()
    names: Names = dataclasses.field(default_factory=initial_flags)
    loops: list[Any] = dataclasses.field(default_factory=list)  # The open ones, innermost last.


@dataclasses.dataclass(frozen=True, eq=False)
class Closure:
    """A function that was defined inside a kernel."""

    node: FunctionNode
    signature: inspect.Signature
    frame: Frame
