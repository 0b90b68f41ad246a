"""Seeded random programs of products, softmaxes and the work around them, beside NumPy."""

import math
import os
import random

import numpy as np

import lanewise as lw

FIRST_SEED = int(os.environ.get("LANEWISE_FUZZ_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("LANEWISE_FUZZ_PROGRAMS", "16")))
BATCHES = [(), (), (3,), (2, 2), (2, 1, 2)]


class Program:
    """Lines of Python, which run with either library as `xp`."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.dtype = self.random.choice(["float32", "float32", "float16"])
        self.batch = self.random.choice(BATCHES)
        self.arrays, self.lines = {}, []

    def let(self, *choices):
        self.lines.append(f"t{len(self.lines)} = {self.random.choice(choices)}")
        return f"t{len(self.lines) - 1}"

    def array(self, rows, columns):
        """A view, whose batch axes may be missing, broadcast or permuted."""
        batch = [size if self.random.random() < 0.8 else 1 for size in self.batch]
        shape = [*batch[self.random.choice([0, 0, 0, 1, 3]) :], rows, columns]
        order = list(range(len(shape)))
        if self.random.random() < 0.4:
            self.random.shuffle(order)
        cut = self.random.choice([slice(None)] * 4 + [slice(1, None), slice(None, None, -2)])
        stored = [shape[axis] for axis in order]
        stored[-1] = stored[-1] * abs(cut.step or 1) + (cut.start or 0)
        name = f"a{len(self.arrays)}"
        self.arrays[name] = (self.numbers.standard_normal(stored) / 2).astype(self.dtype)
        return f"xp.permute_dims({name}[..., {cut}], {tuple(np.argsort(order).tolist())})"

    def factor(self, rows, columns):
        x = self.array(rows, columns)
        return self.let(x, x, f"{x} * 0.5", f"xp.cos({x})", f"{x} + {self.array(1, columns)}")

    def changed(self, x, rows, columns):
        down, across = (f"xp.arange({size}, dtype=xp.int32)" for size in (rows, columns))
        for _ in range(self.random.randrange(3)):
            other = self.array(self.random.choice([1, rows]), self.random.choice([1, columns]))
            x = self.let(
                *[f"{x} * 0.5", f"{x} + {other}", f"{other} * {x}", f"xp.tanh({x}) + {x}"],
                *[f"xp.maximum({x}, 0)", f"xp.tril({x}, k=3)", f"xp.flip({x}, axis=-1)"],
                *[f"xp.astype({x}, xp.float32)", f"xp.where({other} > 0, {x}, -1)"],
                f"{x} - xp.astype(abs({down}[:, None] - {across}), {x}.dtype) / 64",
                f"{x} + xp.roll({other}, 1, axis=-1)",
            )
        return x

    def attended(self, scores, rows, keys, columns):
        if self.random.random() < 0.4:
            distance = (
                f"xp.arange({keys}, dtype=xp.int32) - xp.arange({rows}, dtype=xp.int32)[:, None]"
            )
            test = self.random.choice(["<= 0", f">= {keys - rows}", "% 3 == 0"])
            scores = self.let(f"xp.where(({distance}) {test}, {scores}, -math.inf)")
        largest = self.let(
            *[f"xp.max({scores}, axis=-1, keepdims=True)", f"xp.max({scores}, axis=-1)[..., None]"]
            * 3,
            f"xp.max({scores}, axis=-1, keepdims=True) + 1",
            f"xp.max({scores}, axis=(-2, -1), keepdims=True)",
        )
        powers = self.let(f"xp.exp({scores} - {largest})")
        total = self.let(f"xp.sum({powers}, axis=-1, keepdims=True)")
        values = self.factor(keys, columns)
        if self.random.random() < 0.3:
            return self.let(f"{self.let(f'{powers} @ {values}')} / {total}")
        weights = self.let(f"{powers} / {total}", f"(1 / {total}) * {powers}")
        if self.random.random() < 0.2:
            weights = self.changed(weights, rows, keys)
        return self.let(f"{weights} @ {values}", f"xp.astype({weights}, {values}.dtype) @ {values}")

    def write(self):
        """Returns the names of the results."""
        pick = self.random.choice
        attends = self.random.random() < 0.7
        rows = pick([3, 17, 64, 70, 130] if attends else [256, 300, 515])
        keys = pick([33, 64, 129, 260] if attends else [300, 384])
        depth = pick([7, 16, 32, 40, 140 if attends else 24])
        x = self.let(f"{self.factor(rows, depth)} @ {self.factor(depth, keys)} / {depth}")
        x = self.changed(x, rows, keys)
        if attends:
            columns = pick([5, 16, 33, 64, 270])
            x = self.changed(self.attended(x, rows, keys, columns), rows, columns)
        last = self.let(x, x, f"xp.reshape(xp.moveaxis({x}, -2, 0), ({rows}, -1))", f"{x}.mT * 2")
        others = [f"t{k}" for k in range(len(self.lines))]
        return [last, *self.random.sample(others, pick([0, 0, 0, 1, 2]))]

    def run(self, xp):
        names = {name: xp.asarray(array) for name, array in self.arrays.items()}
        with np.errstate(all="ignore"):
            exec("\n".join(self.lines), {"xp": xp, "math": math}, names)
        return names


def check(seed):
    """Returns the plan."""
    program = Program(seed)
    wanted = program.write()
    expected, names = program.run(np), program.run(lw)
    # Some names go, and the others are read afterwards.
    held = program.random.sample(sorted(names), program.random.choice([0, 2, len(names)]))
    names = {name: names[name] for name in [*wanted, *held]}
    plan = lw.explain(*[names[name] for name in wanted])
    lw.eval(*[names[name] for name in wanted])
    tolerance = 1e-2 if program.dtype == "float16" else 1e-4
    for name in [*wanted, *held[:3]]:
        scale = np.abs(expected[name][np.isfinite(expected[name])]).max(initial=1)
        message = "\n".join([f"seed {seed}, {name}", *program.lines, plan])
        np.testing.assert_allclose(
            names[name].numpy(), expected[name], rtol=0, atol=tolerance * scale, err_msg=message
        )
    return plan


def test_random_products(device):
    seeds = SEEDS[: len(SEEDS) // 4] if device.name == "reference" else SEEDS
    plans = [check(seed) for seed in seeds]
    assert any("in tiles" in plan for plan in plans)
