#!/usr/bin/env python3
"""Derives the constants and polynomials of the math layer, and writes src/math/coefficients.hpp.

Each polynomial is the shortest weighted minimax fit that meets its error bound, found by the Remez
exchange on a fine grid. With --check, it only tests that the header is up to date.
"""

import argparse
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mpmath as mp  # type: ignore[import-untyped,unused-ignore]

Real = Any  # An mpmath number, which has no type stubs.
Function = Callable[[Real], Real]

HEADER = Path(__file__).resolve().parent.parent / "src" / "math" / "coefficients.hpp"
GRID_POINTS = 600


@dataclass(frozen=True)
class Format:
    """A floating-point type."""

    name: str
    precision: int
    width: int
    max_exponent: int


@dataclass(frozen=True)
class Fit:
    """A request for P with |P - target| * weight under `bound` half-ULPs on [low, high]."""

    name: str
    meaning: str
    target: Function
    weight: Function
    low: Real
    high: Real
    bound: float = 0.25


def rounded(value: Real, bits: int) -> Real:
    """`value` to the nearest number of `bits` significant bits."""
    with mp.workprec(bits):
        return +value


def split(value: Real, widths: list[int]) -> list[Real]:
    """Parts of the given numbers of bits, whose sum approaches `value`."""
    parts: list[Real] = []
    for bits in widths:
        parts.append(rounded(value - mp.fsum(parts), bits))
    return parts


def alternating_peaks(errors: list[Real], count: int) -> list[int]:
    """The positions of `count` large errors of alternating sign."""
    peaks: list[int] = []
    for k, error in enumerate(errors):
        if not peaks or (error > 0) != (errors[peaks[-1]] > 0):
            peaks.append(k)
        elif abs(error) > abs(errors[peaks[-1]]):
            peaks[-1] = k
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def remez(grid: list[tuple[Real, Real, Real]], terms: int) -> tuple[list[Real], Real]:
    """The best coefficients, lowest first, and their error, for (x, target, weight) samples."""
    nodes = [(2 * k + 1) * len(grid) // (2 * terms + 2) for k in range(terms + 1)]
    for _ in range(40):
        rows = [
            [grid[k][0] ** power for power in range(terms)] + [(-1) ** row / grid[k][2]]
            for row, k in enumerate(nodes)
        ]
        *coefficients, level = mp.lu_solve(mp.matrix(rows), [grid[k][1] for k in nodes])
        errors = [(mp.polyval(coefficients[::-1], x) - y) * weight for x, y, weight in grid]
        worst = max(abs(error) for error in errors)
        if worst < 1.01 * abs(level):
            return coefficients, worst
        nodes = alternating_peaks(errors, terms + 1)
    raise ArithmeticError("the Remez exchange did not converge")


def solve(fit: Fit, form: Format) -> tuple[list[Real], Real]:
    """The shortest polynomial that meets the bound, and its error in half-ULPs."""
    middle, radius = (fit.high + fit.low) / 2, (fit.high - fit.low) / 2
    points = [middle - radius * mp.cospi((k + 0.5) / GRID_POINTS) for k in range(GRID_POINTS)]
    grid = [(x, fit.target(x), fit.weight(x)) for x in points]
    for terms in range(2, 30):
        coefficients, error = remez(grid, terms)
        if error * 2**form.precision < fit.bound:
            return coefficients, error * 2**form.precision
    raise ArithmeticError(f"no polynomial fits {fit.name}")


def odd_fit(name: str, function: Function, high: Real, bound: float = 0.25) -> Fit:
    """The fit for an odd function whose slope at 0 is 1, to a relative error."""
    return Fit(
        name,
        f"{name}(x) = x + x^3 P(x^2)",
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
        mp.mpf(0),
        high**2,
        bound,
    )


def fits(form: Format) -> list[Fit]:
    """Every polynomial. Intervals allow for the rounding in each range reduction."""
    zero, one, angle, step = mp.mpf(0), mp.mpf(1), mp.mpf("0.795"), mp.mpf("0.3467")
    ratio = (3 - 2 * mp.sqrt(2)) ** 2 * mp.mpf("1.001")

    def log_ratio(z: Real) -> Real:
        return 2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z)

    if form.width == 32:
        log = Fit(
            "log",
            "log(1 + x) = x + x^2 P(x)",
            lambda x: (mp.log1p(x) - x) / x**2,
            lambda x: abs(x**2 / mp.log1p(x)),
            mp.mpf("-0.293"),
            mp.mpf("0.4143"),
            0.6,
        )
    else:
        log = Fit(
            "log",
            "log((1 + x) / (1 - x)) = 2 x + x^3 P(x^2)",
            lambda z: (log_ratio(z) - 2) / z,
            lambda z: z / 2,
            zero,
            ratio,
        )
    return [
        Fit(
            "exp",
            "exp(x) = 1 + x + x^2 P(x)",
            lambda x: (mp.expm1(x) - x) / x**2,
            lambda x: abs(x**2 / mp.expm1(x)),
            -step,
            step,
        ),
        Fit(
            "exp2",
            "2^x = 1 + x P(x)",
            lambda x: (2**x - 1) / x,
            lambda x: abs(x) / 2**x,
            -one / 2,
            one / 2,
        ),
        log,
        Fit(
            "pow",
            "log((1 + x) / (1 - x)) = 2 x + 2/3 x^3 + x^5 P(x^2)",
            lambda z: (log_ratio(z) - 2 - 2 * z / 3) / z**2,
            lambda z: z**2 / 2 * form.max_exponent,
            zero,
            ratio,
        ),
        odd_fit("sin", mp.sin, angle),
        Fit(
            "cos",
            "cos(x) = 1 + x^2 P(x^2)",
            lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
            lambda z: z / mp.cos(mp.sqrt(z)),
            zero,
            angle**2,
        ),
        odd_fit("tan", mp.tan, angle),
        odd_fit("asin", mp.asin, one / 2),
        odd_fit("atan", mp.atan, one, 0.3),
        odd_fit("sinh", mp.sinh, one),
        Fit(
            "erf",
            "erf(x) = x + x P(x^2)",
            lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
            lambda z: mp.sqrt(z) / mp.erf(mp.sqrt(z)),
            zero,
            one,
        ),
        Fit(
            "erfc",
            "erf(1 + x) = 1 - exp(P(x))",
            lambda x: mp.log(mp.erfc(1 + x)),
            lambda x: mp.erfc(1 + x),
            zero,
            erf_limit(form) - 1,
        ),
        Fit(
            "erfc_tail",
            "erfc(x) = exp(-x^2) (1 + P((x - 3) / (x + 3))) / (1 + 2 x)",
            lambda t: erfc_factor(3 * (1 + t) / (1 - t)) - 1,
            lambda t: one,
            mp.mpf(-5) / 7,
            (erfc_limit(form) - 3) / (erfc_limit(form) + 3),
        ),
    ]


def erfc_factor(x: Real) -> Real:
    """What is left of erfc without its fast decay. It stays between 1 and 1.3."""
    return mp.erfc(x) * mp.exp(x**2) * (1 + 2 * x)


def erfc_limit(form: Format) -> Real:
    """A whole number at which erfc rounds to 0."""
    return mp.ceil(mp.sqrt((form.max_exponent + form.precision) * mp.ln2))


def erf_limit(form: Format) -> Real:
    """The first whole number at which erf rounds to 1."""
    return mp.ceil(mp.erfinv(1 - mp.mpf(2) ** -(form.precision + 1)))


def literal(value: Real, form: Format) -> str:
    """An exact C++ literal for `value` rounded to the format."""
    digits, exponent = float(rounded(value, form.precision)).hex().split("p")
    return f"{digits.rstrip('0').rstrip('.')}p{exponent}{'f' if form.width == 32 else ''}"


def array(kind: str, name: str, comment: str, items: list[str]) -> list[str]:
    """The lines that declare one array."""
    per_line = 94 // (max(map(len, items)) + 2)
    rows = [", ".join(items[k : k + per_line]) for k in range(0, len(items), per_line)]
    head = [f"  /// {comment}", f"  static constexpr {kind} {name}[] = {{"]
    return head + [f"      {row}," for row in rows] + ["  };"]


def two_over_pi_words(form: Format) -> list[str]:
    """A zero word, then as many words of the fraction of 2/pi as the largest argument reaches."""
    count = (form.max_exponent - form.precision - 2 + form.width) // form.width + 4
    with mp.workprec(form.width * (count + 1)):
        bits = int(mp.floor(mp.ldexp(2 / mp.pi, form.width * (count - 1))))
    words = [bits >> (form.width * k) & (2**form.width - 1) for k in reversed(range(count))]
    return [f"0x{word:0{form.width // 4}x}" for word in words]


def specialisation(form: Format) -> list[str]:
    """The lines of the struct for one format."""
    full = form.precision
    short = full - form.max_exponent.bit_length() - 1
    lines = ["template <>", f"struct Coefficients<{form.name}> {{"]
    limits = [("erf_limit", erf_limit(form)), ("erfc_limit", erfc_limit(form))]
    for name, value in [("two_over_pi", 2 / mp.pi), *limits]:
        lines.append(f"  static constexpr {form.name} {name} = {literal(value, form)};")
    for name, meaning, value, widths in [
        ("ln2", "log(2); the first part times any exponent is exact", mp.ln2, [short, full]),
        ("log10_2", "log10(2), split in the same way", mp.log10(2), [short, full]),
        ("log2_e", "1 / log(2)", 1 / mp.ln2, [full, full]),
        ("log10_e", "1 / log(10)", 1 / mp.ln10, [full, full]),
        ("two_thirds", "2 / 3", mp.mpf(2) / 3, [full, full]),
        ("half_pi", "pi / 2", mp.pi / 2, [full, full]),
        ("half_pi_steps", "pi / 2, in short parts first", mp.pi / 2, [full // 2] * 2 + [full] * 2),
    ]:
        parts = [literal(part, form) for part in split(value, widths)]
        lines += array(form.name, name, f"{meaning}.", parts)
    lines += array(
        f"std::uint{form.width}_t",
        "two_over_pi_bits",
        "A zero word, then the fraction of 2 / pi.",
        two_over_pi_words(form),
    )
    for fit in fits(form):
        coefficients, error = solve(fit, form)
        comment = f"{fit.meaning}, to {float(error) / 2:.3f} epsilon."
        lines += array(form.name, fit.name, comment, [literal(c, form) for c in coefficients])
    return [*lines, "};", ""]


def header() -> str:
    """The whole file."""
    mp.mp.prec = 256
    lines = [
        "// The math layer's constants. Generated by tools/derive_coefficients.py; do not edit.",
        "#pragma once",
        "",
        "#include <cstdint>",
        "",
        "namespace lanewise::detail::math {",
        "",
        "/// A constant in parts is their sum. A polynomial P starts with its constant term.",
        "template <class T>",
        "struct Coefficients;",
        "",
        "// clang-format off",
        *specialisation(Format("float", 24, 32, 128)),
        *specialisation(Format("double", 53, 64, 1024)),
        "// clang-format on",
        "",
        "}  // namespace lanewise::detail::math",
    ]
    return "\n".join(lines) + "\n"


def main() -> int:
    """Writes or checks the header."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the header is out of date")
    if not parser.parse_args().check:
        HEADER.write_text(header())
    elif HEADER.read_text() != header():
        print(f"{HEADER} is out of date.\nFix: run {sys.argv[0]}.", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
