"""Seeded random kernels over mixed types, beside the same function run by CPython.

CPython's integers never wrap and its floats have 64 bits, so it shows any rule that narrows one.
The generator tracks each integer's range, and keeps it within the type that the rules give it.
"""

import dataclasses
import math
import os
import random

import numpy as np
import pytest

import lanewise as lw

SEEDS = range(int(os.environ.get("LANEWISE_TEST_EXAMPLES", "12")))
LANES = 24
RANGES = {
    "uint8": (0, 255),
    "int8": (-128, 127),
    "uint16": (0, 65535),
    "int16": (-32768, 32767),
    "int32": (-40000, 40000),
    "int64": (-(2**40), 2**40),
}
HELPERS = """
def mix(a, b, weight=0.3):
    return a * weight + b * (1 - weight)

def spread(a, b):
    total = 0
    for part in (a, b, a):
        total += part
    return total
"""


@dataclasses.dataclass
class Integer:
    text: str
    low: int
    high: int
    bits: int = 32


class Generator:
    def __init__(self, seed, floats):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.integers = [Integer("i", 0, LANES - 1)] + [
            Integer(f"{name}s[i]", *ends, 64 if name == "int64" else 32)
            for name, ends in RANGES.items()
        ]
        self.floats = floats

    def condition(self):
        return f"{self.integer(1).text} {self.pick(['<', '>=', '!='])} {self.integer(0).text}"

    def literal(self):
        value = self.pick([1, 3, 77, 150, 256, -5, 70000, 2**31, 2654435761, -(2**35)])
        return Integer(f"({value})", value, value, 32 if -(2**31) <= value < 2**31 else 64)

    def integer(self, depth):
        while True:
            result = self._integer(depth) if depth else self.pick(self.integers)
            if -(2 ** (result.bits - 1)) <= result.low and result.high < 2 ** (result.bits - 1):
                return result

    def _integer(self, depth):
        a = self.integer(depth - 1)
        b = self.pick([self.literal, lambda: self.integer(depth - 1)])()
        bits, k = max(a.bits, b.bits), self.pick([2, 3, 8])
        hull = (min(a.low, b.low), max(a.high, b.high), bits)
        products = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
        mask = 1 << max(-hull[0], hull[1]).bit_length()
        forms = [
            lambda: (f"({a.text} + {b.text})", a.low + b.low, a.high + b.high, bits),
            lambda: (f"({b.text} - {a.text})", b.low - a.high, b.high - a.low, bits),
            lambda: (f"({a.text} * {b.text})", min(products), max(products), bits),
            lambda: (f"({a.text} {self.pick('&|^')} {b.text})", -mask, mask - 1, bits),
            lambda: (f"({a.text} // {k})", a.low // k, a.high // k, a.bits),
            lambda: (f"({a.text} % {k + 300})", 0, k + 299, a.bits),
            lambda: (f"({a.text} << {k})", a.low << k, a.high << k, a.bits),
            lambda: (f"({a.text} >> {k})", a.low >> k, a.high >> k, a.bits),
            lambda: (f"({self.pick('-~')}{a.text})", -a.high - 1, -a.low, a.bits),
            lambda: (f"abs({a.text})", 0, max(-a.low, a.high), a.bits),
            lambda: (f"({a.text} ** 2)", 0, max(-a.low, a.high) ** 2, a.bits),
            lambda: (f"{self.pick(['min', 'max'])}({a.text}, {b.text})", *hull),
            lambda: (f"({a.text} if {self.condition()} else {b.text})", *hull),
            lambda: (f"({b.text}, {a.text})[i % 2]", *hull),
            lambda: (f"spread({a.text}, {b.text})", *(3 * end for end in hull[:2]), a.bits),
            lambda: (f"math.ceil({a.text} / {k})", a.low // k, a.high // k + 1, 64),
        ]
        form = self.pick(forms if max(-a.low, a.high) < 2**50 else forms[:-1])
        return Integer(*form())

    def count(self):
        """A positive integer of 32 bits."""
        small = [each for each in self.integers if each.bits == 32]
        return f"({self.pick(small).text} % 97 + 1)"

    def real(self, depth):
        """Positive, so that no sum cancels."""
        constant = self.pick(["0.1", "(1 / 3)", "2.7", "math.pi"])
        if not depth:
            return self.pick(
                [
                    *self.floats,
                    f"(0.1 if {self.condition()} else {constant})",
                    f"({constant}, 1 / 18, 3)[i % 3]",
                    f"float({self.count()})",
                    f"math.sqrt({self.count()})",
                    f"({self.count()} / 7)",
                    f"({self.count()} * {constant})",
                ]
            )
        a, b = self.real(depth - 1), self.pick([constant, self.real(depth - 1)])
        return self.pick(
            [
                f"({a} {self.pick('+*/')} {b})",
                f"({b} {self.pick('+*/')} {a})",
                f"mix({a}, {b})",
                f"max({a}, {b})",
                f"math.log(2 + {a})",
                f"({b} if {self.condition()} else {a})",
            ]
        )

    def statements(self):
        term, first = self.integer(1), self.pick(["0", "0.1", "1 / 3"])
        lines = [f"x = {first}", f"n = {self.pick(['0', 'uint8s[i]'])}"]
        lines += [f"for k in {self.pick(['range(3)', 'range(i % 4)', '(1, 2)'])}:"]
        lines += [f"    x = x * 0.7 + {self.real(1)}", f"    n += {term.text} % 1000"]
        lines += [f"if {self.condition()}:", "    y = 0.3", f"elif {self.condition()}:"]
        lines += [f"    y = {self.real(1)}", "else:", "    y = 1 / 7"]
        self.integers.append(Integer("n", 0, 3255, term.bits))
        self.floats = [*self.floats, "(x + 0.2)", "y"]
        return lines


def compare(seed, real_type, floats, result_type, finish, tolerance):
    generator = Generator(seed, floats)
    body = [*generator.statements(), f"whole[i] = {generator.integer(3).text}"]
    body += [f"byte[i] = n ^ {generator.integer(2).text}", f"real[i] = {finish(generator.real(2))}"]
    rng = np.random.default_rng(seed)
    inputs = {
        f"{name}s": np.append(rng.integers(low, high, LANES - 2), [low, high]).astype(name)
        for name, (low, high) in RANGES.items()
    }
    inputs["reals"] = rng.uniform(0.5, 2, LANES).astype(real_type)
    outputs = {"whole": "int64", "byte": "uint8", "real": result_type}
    names = ", ".join([*inputs, *outputs])
    plain = f"{HELPERS}\ndef lane(i, {names}):\n" + "".join(f"    {line}\n" for line in body)
    parameters = [f"{name}: lw.In[lw.{array.dtype}]" for name, array in inputs.items()]
    parameters += [f"{name}: lw.Out[lw.{dtype}]" for name, dtype in outputs.items()]
    kernel = lw.kernel(f"{plain}\ndef run({', '.join(parameters)}):\n    lane(lw.index(), {names})")

    scope, expected = {"math": math}, [[0] * LANES for _ in outputs]
    exec(plain, scope)
    for i in range(LANES):
        scope["lane"](i, *(array.tolist() for array in inputs.values()), *expected)
    whole, byte, real = kernel.run(LANES, *inputs.values())
    assert whole.tolist() == expected[0], plain
    assert byte.tolist() == [value % 256 for value in expected[1]], plain
    np.testing.assert_allclose(real, expected[2], rtol=tolerance, err_msg=plain)


@pytest.fixture
def wide_device(device):
    if device.info.missing_types:
        pytest.skip("this device lacks 64-bit types")


@pytest.mark.usefixtures("wide_device")
class TestAgainstCPython:
    def test_a_float64_kernel_keeps_every_digit(self):
        for seed in SEEDS:
            compare(seed, "float64", ["reals[i]"], "float64", str, 1e-13)

    def test_a_float32_kernel_has_float32_digits(self):
        for seed in SEEDS:
            compare(1000 + seed, "float32", ["reals[i]"], "float32", str, 1e-5)

    def test_a_float_that_meets_a_64_bit_integer_keeps_every_digit(self):
        for seed in SEEDS:
            finish = "int(min({}, 900.5) * (int64s[i] % 1000 + 10**16))".format
            compare(2000 + seed, "float32", [], "int64", finish, 1e-10)
