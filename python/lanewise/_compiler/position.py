"""The place in the user's source that this thread is compiling."""

import contextlib
import dataclasses
import os
import re
import sys
import threading
from collections.abc import Iterator

from lanewise import _core

_RECORDERS_PLACE = re.compile(r"^kernel [^\n]*?\([^\n]*?:\d+\): ")


@dataclasses.dataclass
class Position:
    file: str
    line: int


_thread = threading.local()


def is_compiling() -> bool:
    return getattr(_thread, "position", None) is not None


def current() -> Position:
    position: Position | None = getattr(_thread, "position", None)
    if position is None:
        raise _core.CompileError(
            "a function of the kernel language is called outside a kernel.\n"
            "Fix: call it in a function under @lw.kernel, and start that with launch or run."
        )
    return position


def here() -> _core.Where:
    position = current()
    return _core.Where(position.file, position.line)


@contextlib.contextmanager
def tracking(subject: str, position: Position) -> Iterator[None]:
    """Makes any error inside a `CompileError` at the place that had been reached."""
    outer = getattr(_thread, "position", None)
    _thread.position = position
    try:
        yield
    except Exception as error:
        if isinstance(error, _core.Error):
            text = _RECORDERS_PLACE.sub("", str(error))
        elif isinstance(error, RecursionError):
            limit = sys.getrecursionlimit()
            text = (
                f"the code nests too deeply for Python's recursion limit of {limit}.\n"
                "Fix: use a loop, split the expression, or call sys.setrecursionlimit."
            )
        else:
            text = f"{type(error).__name__}: {str(error).rstrip('.')}.\nFix: correct this line."
        place = f"{os.path.basename(position.file)}:{position.line}"
        raise _core.CompileError(f"{subject} ({place}): {text}") from None
    finally:
        _thread.position = outer
