"""`print` and f-strings in a kernel."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from typing import Any

from lanewise._compiler.position import here
from lanewise._compiler.scalars import Complex, KernelValue, Record, Var, describe, fix_for
from lanewise._compiler.tiles import Tile
from lanewise._core import Recorder
from lanewise._errors import refusal


@dataclasses.dataclass(eq=False)
class Text(KernelValue):
    """Text with values that only a lane knows, as a format and its arguments."""

    format: str
    values: list[Var]

    def _description(self) -> str:
        return "text with a kernel's values in it"

    @staticmethod
    def joined(parts: Iterable[str | Text], separator: str = "") -> str | Text:
        pieces = [piece for part in parts for piece in (separator, part)][1:]
        if all(isinstance(piece, str) for piece in pieces):
            return "".join(map(str, pieces))
        texts = list(map(_as_text, pieces))
        return Text("".join(text.format for text in texts), [v for t in texts for v in t.values])


def _as_text(piece: str | Text) -> Text:
    if isinstance(piece, Text):
        return piece
    return Text(piece.replace("{", "{{").replace("}", "}}"), [])


def formatted(value: Any, spec: Any = "", conversion: int = -1) -> str | Text:
    if not isinstance(spec, str) or "{" in spec or "}" in spec:
        raise refusal("a format is not plain text.", "write it out, as in {x:8.3f}.")
    if isinstance(value, Var):
        return Text(f"{{:{spec}}}", [value])
    if isinstance(value, Complex):
        signed = spec if "+" in spec else f"+{spec}"
        return Text.joined(["(", formatted(value.real, spec), formatted(value.imag, signed), "j)"])
    if isinstance(value, Record | tuple) and not isinstance(value, Tile):
        parts = value if isinstance(value, tuple) else value.parts
        return Text.joined(["(", Text.joined((formatted(p, spec) for p in parts), ", "), ")"])
    if isinstance(value, Text):
        return value
    if isinstance(value, KernelValue):
        raise refusal(
            f"{describe(value)} is printed.", fix_for(value, "print", "print its elements.")
        )
    convert = {-1: lambda same: same, ord("s"): str, ord("r"): repr, ord("a"): ascii}[conversion]
    return format(convert(value), spec)


def print_line(*values: Any, sep: str = " ") -> None:
    text = _as_text(Text.joined(map(formatted, values), sep))
    Recorder.print(text.format, [var.value for var in text.values], here())
