"""Seeded random programs: both modes, beside each other and NumPy's finite differences."""

import os
import random

import numpy as np
import pytest

import lanewise as lw

FIRST_SEED = int(os.environ.get("LANEWISE_FUZZ_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("LANEWISE_FUZZ_GRADIENTS", "160")))
SHAPES = [(5, 7), (2, 3, 4), (12,), (4, 4), (3, 1, 6), (33, 2)]
SMOOTH = ["xp.sin({a})", "xp.tanh({a})", "xp.log1p({a} * {a})", "xp.exp(-xp.square({a}))"]
SMOOTH += [
    "{a} + {b}",
    "{a} * {b}",
    "{b} - {a}",
    "{a} / (2 + xp.cos({b}))",
    "xp.hypot({a}, 1) ** 0.7",
]
SMOOTH += ["xp.logaddexp({a}, {b})", "xp.atan2({a}, 3 + xp.sin({b}))"]
CORNERS = ["xp.maximum({a}, {b} + 0.0137)", "xp.abs({a} - 0.0371)", "xp.clip({a}, -0.713, 0.917)"]
CORNERS += ["xp.where({a} > 0.173, xp.sqrt({a} - 0.1), {b})"]
WRITES = ["{a}[...] += {b}", "{a}[...] *= xp.cos({b})", "{a}[...] = {b}", "{a}[...] = 0.5"]


class Program:
    """Source for NumPy and Lanewise. It is run in NumPy as it grows, which gives the shapes."""

    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        shape = self.random.choice(SHAPES)
        self.arguments = [self.numbers.normal(size=shape) for _ in range(2)]
        self.constants, self.lines = {}, []
        self.values = {"v0": self.arguments[0].copy(), "v1": self.arguments[1].copy()}
        for _ in range(self.random.randint(3, 12)):
            self.step()
        self.results = [*self.random.sample(sorted(self.values), 2), list(self.values)[-1]]
        cuts = sorted(self.random.choices(range(len(self.lines) + 1), k=2))
        self.forgotten = slice(*cuts) if self.random.random() < 0.3 else slice(0, 0)

    def run(self, xp, first, second):
        convert = lw.asarray if xp is lw else np.array
        names = {name: convert(value) for name, value in self.constants.items()}
        names |= {"xp": xp, "add_at": lw.scatter_add if xp is lw else np.add.at}
        names |= {"v0": first * 1, "v1": second * 1, "wait": lw.eval if xp is lw else len}
        middle = lw.checkpoint(exec) if xp is lw else exec
        exec("\n".join(self.lines[: self.forgotten.start]), names)
        middle("\n".join(self.lines[self.forgotten]), names)
        exec("\n".join(self.lines[self.forgotten.stop :]), names)
        return xp.concat([xp.reshape(names[name], (-1,)) for name in self.results])

    def shape(self, text):
        return eval(text, {"xp": np, **self.constants, **self.values}).shape

    def constant(self, value):
        self.constants[name := f"c{len(self.constants)}"] = value
        return name

    def view(self, a):
        if self.random.random() < 0.25:
            rank = len(self.shape(a))
            return f"xp.permute_dims({a}, {self.random.sample(range(rank), rank)})"
        choices = [":", ":", "::-1", "::2", "{}:", "{}:", ":{} + 1", "{}::3"]
        parts = [
            self.random.choice(choices).format(self.random.randrange(n)) for n in self.shape(a)
        ]
        return f"{a}[{', '.join(parts)}]"

    def partner(self, shape):
        """Something that broadcasts to the shape."""
        for _ in range(12):
            b = self.random.choice(list(self.values))
            b = self.view(b) if self.random.random() < 0.5 else b
            own = self.shape(b)
            if len(own) == len(shape) and all(n in (1, m) for n, m in zip(own, shape, strict=True)):
                return b
        return self.constant(self.numbers.normal(size=shape))

    def positions(self, size, count):
        return self.constant(self.numbers.integers(-size, size, count, "int32"))

    def expression(self, a):
        shape = self.shape(a)
        axis = self.random.randrange(len(shape))
        size, before, pick = shape[axis], ":, " * axis, self.random.choice
        along = f"axis={axis}, keepdims=True"
        mode = pick(["constant", "edge", "wrap", "reflect"])
        return pick(
            [
                *[lambda: pick(SMOOTH + CORNERS).format(a=a, b=self.partner(shape))] * 6,
                lambda: self.view(a),
                lambda: f"xp.{pick(['sum', 'mean', 'var', 'max', 'min'])}({a}, {along})",
                lambda: f"xp.prod(xp.cos({a}), {along})",
                lambda: f"({a} - xp.mean({a}, {along})) / xp.sqrt(1 + xp.var({a}, {along}))",
                lambda: f"xp.cumulative_{pick(['sum', 'prod'])}(xp.sin({a}), axis={axis})",
                lambda: f"xp.sort({a}, axis={axis})",
                lambda: f"xp.roll({a}, {pick([1, -2])}, axis={axis}) - {a}",
                lambda: f"xp.concat([{a}[{before}:1], {a} * {self.partner(shape)}], axis={axis})",
                lambda: f"xp.pad({a}, (1, 0), {mode!r})",
                lambda: f"{a}[{before}{self.positions(size, pick([1, 5]))}]",
                lambda: f"xp.reshape({a} + 1, {pick([(-1, size), (size, -1), (-1,)])}) + 1",
                lambda: f"{a} @ {self.partner_matrix(shape[-1])} / 3",
            ]
        )()

    def partner_matrix(self, rows):
        for name, value in self.values.items():
            if value.ndim == 2 and rows in value.shape and self.random.random() < 0.7:
                return name if value.shape[0] == rows else f"{name}.T"
        return self.constant(self.numbers.normal(size=(rows, 3)))

    def write(self, a):
        if self.random.random() < 0.15:
            a = self.constant(self.numbers.normal(size=self.shape(a)))
            self.emit(f"v{len(self.values)} = {a} + 0")
            a = list(self.values)[-1]
        a = self.view(a) if self.random.random() < 0.6 else a
        shape = self.shape(a)
        if self.random.random() < 0.7:
            return self.random.choice(WRITES).format(a=a, b=self.partner(shape))
        places, values = self.positions(shape[0], shape[0]), self.partner(shape)
        # NumPy does not guard these two against overlap.
        forms = [f"{a}[{places}] = {values} + 0", f"add_at({a}, {places}, {values} + 0)"]
        return self.random.choice(forms)

    def emit(self, line):
        names = {"xp": np, "add_at": np.add.at, "wait": len, **self.constants}
        exec(line, names, self.values)
        self.lines.append(line)

    def step(self):
        a = self.random.choice([*self.values, *[list(self.values)[-1]] * 3])
        chance = self.random.random()
        if chance < 0.25:
            return self.emit(self.write(a))
        if chance < 0.32:
            return self.emit(f"wait({a})")
        text = self.expression(self.view(a) if chance < 0.45 else a)
        if 0 < np.prod(self.shape(text)) <= 400 and self.shape(text):
            self.emit(f"v{len(self.values)} = {text}")
        return None


def check_program(seed):
    program = Program(seed)
    text = "\n".join([f"seed {seed}", *program.lines])
    directions = [program.numbers.normal(size=x.shape) for x in program.arguments]

    def function(first, second):
        return program.run(lw, first, second)

    def difference(step):
        ends = [
            program.run(
                np, *(x + h * v for x, v in zip(program.arguments, directions, strict=True))
            )
            for h in (step, -step)
        ]
        return (ends[0] - ends[1]) / (2 * step)

    value, forward = (x.numpy() for x in lw.jvp(function, program.arguments, directions))
    np.testing.assert_allclose(value, program.run(np, *program.arguments), 1e-9, 1e-9, err_msg=text)
    scale = 1 + np.abs(forward).max() + np.abs(value).max()
    # A corner may lie within the longer step.
    errors = np.min([np.abs(difference(step) - forward) for step in (1e-5, 1e-7, 1e-9)], axis=0)
    assert errors.max() <= 1e-6 * scale, text

    weights = program.numbers.normal(size=value.shape)
    slopes = lw.vjp(function, *program.arguments)[1](weights)
    reverse = sum(np.sum(x.numpy() * v) for x, v in zip(slopes, directions, strict=True))
    assert abs(reverse - weights @ forward) <= 1e-11 * scale * value.size, text
    if seed % 4 == 0:
        check_second_order(function, program.arguments, directions, text)


def check_second_order(function, arguments, directions, text):
    """A Hessian is symmetric, so both modes give the same product with it."""
    slopes = lw.grad(lambda *x: lw.sum(lw.sin(function(*x))), (0, 1))
    forward = lw.jvp(slopes, arguments, directions)[1]
    for got, wanted in zip(lw.vjp(slopes, *arguments)[1](directions), forward, strict=True):
        scale = 1 + np.abs(wanted.numpy()).max()
        np.testing.assert_allclose(got, wanted, 0, 1e-9 * scale, equal_nan=False, err_msg=text)


def test_random_programs(device):
    if device.name.startswith("webgpu"):
        pytest.skip("WebGPU has no atomics on float64")
    # All but the interpreter compile each program.
    share = 1 if device.name == "reference" else 10 if device.info.is_gpu else 80
    with np.errstate(invalid="ignore"):
        for seed in SEEDS[::share]:
            check_program(seed)
