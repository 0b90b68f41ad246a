"""Single operations over every function, type and layout, written once for Lanewise and NumPy."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

EXPONENTS = (5, 6)
FLOATS = ["float16", "float32", "float64"]
INTEGERS = ["int8", "uint8", "int16", "int32", "uint32", "int64"]
NUMBERS = [*INTEGERS, *FLOATS]
SOME = ["uint8", "int32", "int64", "float32", "float64"]
REAL = "acos acosh asin asinh atan atanh cos cosh sin sinh tan tanh exp expm1 log log1p log2 log10"
REAL += " sqrt reciprocal ceil floor round trunc isfinite isinf isnan signbit"


@dataclass(frozen=True)
class Case:
    """`text` is an expression of `a`, `b` and the wider `w`, which have the shape; `v`, as long as
    a row; `u`, as a column; `mask`; and positions `i` and `j`, on the first axis and the last."""

    kind: str
    text: str
    dtype: str
    row: int = 0  # The length of a row; 0 for one axis, and -1 for about a square.

    def shape(self, n: int) -> tuple[int, ...]:
        row = math.isqrt(n) + 3 if self.row < 0 else self.row
        return (n // row + 1, row) if row else (n + 3,)

    @property
    def name(self) -> str:
        rows = {0: "", -1: ", square"}.get(self.row, f", rows of {self.row}")
        return f"`{self.text}`, {self.dtype}{rows}"


def cross(kind: str, texts: str, dtypes: list[str], *rows: int) -> Iterator[Case]:
    for text in texts.split("; "):
        yield from (Case(kind, text, dtype, row) for dtype in dtypes for row in rows or [0])


def calls(names: str, arguments: str) -> str:
    return "; ".join(f"xp.{name}({arguments})" for name in names.split())


def cases() -> Iterator[Case]:
    kind = "Elementwise functions"
    yield from cross(kind, calls(REAL, "a"), FLOATS)
    yield from cross(kind, calls("atan2 copysign hypot logaddexp nextafter pow", "a, b"), FLOATS)
    yield from cross(kind, "a ** 0.5; a ** 3; a ** -1; a ** 1.7", FLOATS)
    yield from cross(kind, "a + b; a * b; a / b; a // b; a % b; a // 3; a % 3; a ** 2", NUMBERS)
    yield from cross(kind, "a < b; -a; abs(a); xp.sign(a); xp.maximum(a, b)", NUMBERS)
    yield from cross(kind, "xp.clip(a, 1, 5); xp.where(mask, a, b); a.__imul__(1)", NUMBERS)
    yield from cross(kind, "a & b; ~a; a << 2; a >> b % 4; a ** 3", INTEGERS)
    yield from cross(kind, "a & b; ~a; a == b", ["bool"])
    conversions = "; ".join(f"xp.astype(a, '{dtype}')" for dtype in ["bool", "float16", *SOME])
    yield from cross(kind, conversions, ["bool", "float16", *SOME])

    kind = "Layouts"
    yield from cross(kind, "a[::2] + b[::2]; a[::-1] + b; a[1:] - a[:-1]", SOME)
    yield from cross(kind, "a + v; a * u[:, None]; a[:, 1:] + b[:, :-1]", SOME, 3, 20, -1)
    yield from cross(kind, "a.T + b.T; xp.reshape(a.T, -1); a[:, ::-1] + b", SOME, 3, 20, -1)

    kind = "Joining and repeating"
    joins = "xp.concat([a, b], axis=-1); xp.stack([a, b], axis=-1); xp.roll(a, 1, axis=-1)"
    yield from cross(kind, f"{joins}; xp.pad(a, 1); xp.diff(a)", SOME, 0, 3, -1)
    yield from cross(kind, "xp.repeat(a, 3, axis=-1); xp.tile(a, 2)", SOME, 0, 3, -1)
    yield from cross(kind, "xp.repeat(a, 40); xp.repeat(a, i % 4); xp.full_like(a, 3)", SOME)
    yield from cross(kind, "xp.repeat(a, 2, axis=0); xp.tril(a)", SOME, 3, -1)

    kind = "Reductions"
    plain = "sum min argmax mean any count_nonzero"
    yield from cross(kind, calls(f"{plain} prod var", "a"), ["bool", "float16", *SOME])
    for axis in (0, 1):
        yield from cross(kind, calls(f"{plain} var", f"a, axis={axis}"), SOME, 3, 20, 100, -1)

    kind = "Products with a vector"
    yield from cross(kind, "a @ v; u @ a", ["int32", "float32", "float64"], 3, 20, 100, -1)
    yield from cross(kind, "a @ b", ["int32", "float32", "float64"])

    kind = "Scans and sorts"
    yield from cross(kind, "xp.cumulative_sum(a, axis=-1); xp.sort(w)", SOME, 0, 3, 20, 100, -1)
    yield from cross(kind, "xp.cumulative_sum(a, axis=0); xp.sort(w, axis=0)", SOME, 3, -1)
    yield from cross(kind, "xp.argsort(w, stable=True)", SOME, 0, 3, 100, -1)

    kind = "Indexing"
    yield from cross(kind, "a[i]; a.__setitem__(i, b); a.__setitem__(i, 1)", SOME, 0, 3, 100)
    yield from cross(kind, "a[:, j]; a.__setitem__((..., j), b)", SOME, 3, -1)
    yield from cross(kind, "a[mask]; a.__setitem__(mask, 1)", SOME, 0, -1)
    yield from cross(kind, "xp.nonzero(mask); xp.nonzero(a > 99)", ["int32"], 0, -1)
    yield from cross(kind, "xp.bincount(a); xp.searchsorted(xp.sort(a[:1000]), b)", ["int32"])
