"""Seeded random programs of everything that the scheduler fuses, beside NumPy.

The elements are integers that wrap, so every order of a reduction gives the same result.
"""

import math
import os
import random

import numpy as np

import lanewise as lw

FIRST_SEED = int(os.environ.get("LANEWISE_FUZZ_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("LANEWISE_FUZZ_PROGRAMS", "32")))
# Kernels of over 2^15 elements are specialised, and may reuse their inputs.
SHAPES = [(5, 7), (2, 3, 4), (40,), (64, 1024), (1031, 37), (12000, 3), (3, 100, 128), (65539,)]
SHAPES += [(8, 16, 16, 20), (4, 20000), (256, 256), (600, 4)]
MOST_ELEMENTS = 400_000


class Program:
    """Each value is a pair: a tensor, and the array that it should equal."""

    def __init__(self, seed, device):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.device = device
        self.dtype = self.random.choice(["int32"] * 5 + ["uint32", "int16", "uint8"])
        self.log = []
        shape = self.random.choice(SHAPES)
        self.live = [self.fresh(shape), self.fresh(shape)]

    def fresh(self, shape):
        values = self.numbers.integers(0, 100, shape).astype(self.dtype)
        return lw.asarray(values, device=self.device), values

    def both(self, text, *pairs):
        """Runs one expression in both libraries. Its operands are `a`, `b` and `c`."""
        self.log.append(f"{text}  # {[pair[1].shape for pair in pairs]}")
        results = []
        for side, xp in enumerate([lw, np]):
            names = {name: pair[side] for name, pair in zip("abc", pairs, strict=False)}
            results.append(eval(text, {"xp": xp, "np": np, "dtype": self.dtype, **names}))
        return results[0], np.asarray(results[1])

    def axis(self, a):
        return self.random.randrange(a[1].ndim)

    def sliced(self, a):
        parts = []
        for size in a[1].shape:
            cut = self.random.randrange(min(size, 3))
            choices = [":", ":", ":", f"{cut}:", f":{size - cut}", "::-1", "::2", f"{size // 2}:"]
            parts.append(self.random.choice(choices))
        return self.both(f"a[{', '.join(parts)}]", a)

    def view(self, a):
        if self.random.random() < 0.7:
            return self.sliced(a)
        order = self.random.sample(range(a[1].ndim), a[1].ndim)
        return self.both(f"xp.permute_dims(a, {order})", a)

    def reshaped(self, a):
        sizes, left = [], a[1].size
        for _ in range(self.random.randrange(3)):
            sizes.append(math.gcd(left, self.random.choice([2, 3, 4, 16, 32, *a[1].shape])))
            left //= sizes[-1]
        sizes.insert(self.random.choice([0, len(sizes)]), left)
        # With a copy, because the two libraries need not agree on what is a view.
        return self.both(f"xp.reshape(a + 1, {sizes}) + 1", a)

    def partner(self, a):
        """Something that broadcasts to `a`."""
        shape = a[1].shape
        for _ in range(8):
            b = self.random.choice(self.live)
            b = self.view(b) if self.random.random() < 0.3 else b
            if b[1].ndim == len(shape) and all(
                own in (1, size) for own, size in zip(b[1].shape, shape, strict=True)
            ):
                return b
        return self.fresh([self.random.choice([1, size, size]) for size in shape])

    def mapped(self, a):
        forms = ["a + b", "a * b", "b - a", "xp.where(a > b, a ^ 5, b)", "a // 3 + b * 7"]
        return self.both(self.random.choice(forms), a, self.partner(a))

    def stencil(self, a):
        before = ":, " * (axis := self.axis(a))
        if a[1].shape[axis] < 3:
            return a
        return self.both(f"a[{before}2:] * a[{before}1:-1] - a[{before}:-2]", a)

    def reduction(self, a):
        axes = tuple(sorted({self.axis(a) for _ in range(self.random.choice([1, 1, 2, 3]))}))
        name = self.random.choice(["sum", "sum", "max", "min"])
        options = f"axis={axes}, keepdims=True" + (", dtype=dtype" if name == "sum" else "")
        return f"xp.{name}(a, {options})"

    def reduced(self, a):
        return self.both(self.reduction(a), a)

    def located(self, a):
        if lw.int64 in self.device.info.missing_types:
            return a
        return self.both(f"xp.astype(xp.argmax(a, axis={self.axis(a)}, keepdims=True), dtype)", a)

    def normalised(self, a):
        reduction = self.reduction(a)
        centred = self.both(f"a - {reduction}", a)
        return self.both(f"a * {reduction}", centred)

    def rolled(self, a):
        axes = tuple({self.axis(a), self.axis(a)})
        shifts = tuple(self.random.choice([1, -1, 2, 4, 13, a[1].shape[k] // 2]) for k in axes)
        return self.both(f"xp.roll(a, {shifts}, axis={axes}) + a", a)

    def joined(self, a):
        if a[1].ndim < 4 and self.random.random() < 0.3:
            place = self.random.randint(0, a[1].ndim)
            return self.both(f"xp.stack([a, a + b, a * a], axis={place})", a, self.partner(a))
        before = ":, " * (axis := self.axis(a))
        cut = self.random.choice([1, 4, a[1].shape[axis] // 2])
        return self.both(f"xp.concat([a[{before}{cut}:] * 3, a, a[{before}:1]], axis={axis})", a)

    def padded(self, a):
        widths = [self.random.choice([(0, 0), (1, 1), (2, 0), (4, 4)]) for _ in a[1].shape]
        mode = self.random.choice(["constant", "constant", "edge", "wrap", "reflect", "symmetric"])
        return self.both(f"xp.pad(a, {widths}, {mode!r})", a)

    def gathered(self, a):
        size = a[1].shape[axis := self.axis(a)]
        positions = self.numbers.integers(-size, size, self.random.choice([1, 5, size]), "int32")
        pair = lw.asarray(positions, device=self.device), positions
        return self.both(f"a[{':, ' * axis}b]", a, pair)

    def pairwise(self, a):
        width = self.random.choice([1, 3, 16, 40])
        rows = a[1].size // width
        if rows < 2:
            return a
        flat = self.both(f"xp.reshape(xp.reshape(a, -1)[:{rows * width}], (-1, {width}))", a)
        few = self.random.choice([7, 64, 130])
        apart = self.both(f"a[:{4000 // width}, None] - a[None, :{few}]", flat)
        distances = self.both("xp.sum(a * a, axis=2, dtype=dtype)", apart)
        forms = ["xp.min(b, axis=1)", "xp.sum(a * b[..., None], axis=1, dtype=dtype)"]
        forms += ["xp.max(b, keepdims=True)", "xp.sum(b, axis=0, dtype=dtype) - xp.max(b, axis=0)"]
        return self.both(self.random.choice(forms), apart, distances)

    def multiplied(self, a):
        if a[1].ndim != 2 or a[1].shape[1] > 2000:
            return a
        columns = self.random.choice([1, 20])
        return self.both("a @ b + c", a, self.fresh((a[1].shape[1], columns)), self.fresh(columns))

    def write(self, a):
        target = self.view(a) if self.random.random() < 0.5 else a
        source = self.partner(target)
        if self.random.random() < 0.5:
            source = self.random.choice([self.mapped, self.normalised, self.rolled])(target)
        method = self.random.choice(["__iadd__(b)", "__imul__(b)", "__setitem__(..., b)"])
        self.both(f"a.{method}", target, source)

    def check(self, pairs):
        self.log.append(f"check {[pair[1].shape for pair in pairs]}")
        lw.eval(*(tensor for tensor, _ in pairs))
        for tensor, array in pairs:
            assert np.array_equal(tensor.numpy(), array), "\n".join(self.log)

    def step(self):
        a = self.random.choice([self.live[-1], self.live[-1], *self.live])
        chance = self.random.random()
        if chance < 0.12:
            return self.write(a)
        if chance < 0.18:
            return self.check(self.random.sample(self.live, self.random.randint(1, 2)))
        forms = [self.view, self.reshaped, self.stencil, self.reduced, self.located, self.rolled]
        forms += [self.normalised, self.joined, self.padded, self.gathered, self.pairwise]
        result = self.random.choice([*forms, self.multiplied, *[self.mapped] * 4])(a)
        if result[1].size <= MOST_ELEMENTS:
            self.live.append(result)
        while len(self.live) > self.random.randint(2, 5):
            self.live.pop(self.random.randrange(len(self.live) - 1))
        return None


def run_program(seed, device):
    program = Program(seed, device)
    program.log.append(f"seed {seed}, {program.dtype}")
    for _ in range(14):
        program.step()
    program.check(program.live)


def test_programs_match_numpy(device):
    # An interpreter and an emulated GPU take a second or more for each.
    is_slow = device.name.startswith(("reference", "webgpu")) and not device.info.is_gpu
    for seed in SEEDS[:: 4 if is_slow else 1]:
        run_program(seed, device)
