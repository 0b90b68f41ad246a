"""Makes the library's exceptions, each with a problem and a fix."""

from lanewise import _core


def wrong_type(problem: str, fix: str) -> Exception:
    return _core.WrongType(f"{problem}\nFix: {fix}")


def wrong_value(problem: str, fix: str) -> Exception:
    return _core.WrongValue(f"{problem}\nFix: {fix}")


def refusal(problem: str, fix: str) -> Exception:
    """For code that a kernel cannot hold. The compiler adds the file and the line."""
    return _core.CompileError(f"{problem}\nFix: {fix}")
