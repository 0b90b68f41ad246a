"""The signatures and descriptions of public functions, for `help`, errors and the reference."""

from __future__ import annotations

import inspect
import re
import textwrap
import types
import typing
from typing import Any

from lanewise._public import unwrapped

_MODULES = re.compile(r"\b(lanewise\.(_\w+\.)+|collections\.abc\.|typing\.|numpy\.typing\.)")
_SHORTER = {
    "SparseMatrix": "sparse.Matrix",
    "numpy.ndarray[Any, Any]": "numpy.ndarray",
    "np.ndarray[Any, Any]": "numpy.ndarray",
    "np.dtype[Any]": "numpy.dtype",
    "numpy.dtype[Any]": "numpy.dtype",
    "NDArray[Any]": "numpy.ndarray",
    "os.PathLike[str]": "os.PathLike",
    "DType | DTypeLike": "DTypeLike",
    "Callable[..., Any]": "Callable",
    " | None | None": " | None",
}


class _Text(str):
    """Shown without quotes."""

    def __repr__(self) -> str:
        return str(self)


def _spelled(annotation: Any) -> str:
    """Python's versions print unions in different ways."""
    if typing.get_origin(annotation) in (typing.Union, types.UnionType):
        return " | ".join(map(_spelled, typing.get_args(annotation)))
    if annotation is None or annotation is types.NoneType:
        return "None"
    return annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)


def _readable(annotation: Any, scope: dict[str, Any]) -> Any:
    """Without modules' names, and with aliases written out. `Any` says nothing, and goes."""

    def written_out(name: re.Match[str]) -> str:
        alias = scope.get(name[0])
        return _spelled(alias) if typing.get_origin(alias) else name[0]

    if annotation is inspect.Parameter.empty:
        return annotation
    text = _MODULES.sub("", re.sub(r"(?<![.\w])\w+", written_out, _spelled(annotation)))
    for long, short in _SHORTER.items():
        while long in text:
            text = text.replace(long, short)
    is_empty = text.removesuffix(" | None") in ("Any", "object", "NoReturn")
    return inspect.Parameter.empty if is_empty else _Text(text)


def _tidied(function: Any) -> inspect.Signature:
    whole, scope = inspect.signature(function), getattr(function, "__globals__", {})
    return whole.replace(
        parameters=[
            each.replace(annotation=_readable(each.annotation, scope))
            for each in whole.parameters.values()
        ],
        return_annotation=_readable(whole.return_annotation, scope),
    )


def _declared(text: str, defaults: Any) -> Any:
    """A function from nanobind's text, in which a default is a backslash and its index."""
    head = re.sub(r"\\=?(\d+)", r"defaults[\1]", text.partition("(")[2])
    scope = {"defaults": defaults}
    exec(f"from __future__ import annotations\ndef f({head}: pass", scope)
    return scope["f"]


def forms_of(function: Any) -> list[inspect.Signature]:
    """One for each overload."""
    target = unwrapped(function)
    if not hasattr(target, "__nb_signature__"):
        return [_tidied(target)]
    return [_tidied(_declared(text, defaults)) for text, _, defaults in target.__nb_signature__]


def signature_of(function: Any) -> inspect.Signature:
    first, *others = forms_of(function)
    return inspect.signature(lambda *args, **kwargs: None) if others else first


def description_of(function: Any) -> str:
    """The docstring as it was written. nanobind's `__doc__` starts with signatures."""
    target = unwrapped(function)
    if not hasattr(target, "__nb_signature__"):
        return inspect.cleandoc(target.__doc__ or "")
    docs = "\n\n".join(doc for _, doc, _ in target.__nb_signature__ if doc)
    return "\n\n".join(
        textwrap.fill(part, 96, break_on_hyphens=False) for part in docs.split("\n\n")
    )


def doc_of(function: Any) -> str | None:
    """Overloads come first, since no one signature shows them."""
    forms = [f"{function.__name__}{form}" for form in forms_of(function)]
    parts = ["\n".join(forms) if forms[1:] else "", description_of(function)]
    return "\n\n".join(filter(None, parts)) or None


def name_of(module: str, name: str) -> str:
    """As users write it, such as `lw.linalg.inv`."""
    return f"lw{module.removeprefix('lanewise')}.{name}"


def text_of(function: Any) -> str:
    return f"<function {function.__module__}.{function.__qualname__}>"
