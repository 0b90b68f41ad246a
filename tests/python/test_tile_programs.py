"""Random programs of tiles give what the same text gives on NumPy's arrays.

Their numbers stay small and whole, so every device is exact. LANEWISE_FUZZ_TILES says how many
there are, and LANEWISE_FUZZ_SEED which is the first.
"""

import os
import random
import runpy
from types import SimpleNamespace

import numpy as np
import pytest

import lanewise as lw

FIRST = int(os.environ.get("LANEWISE_FUZZ_SEED", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("LANEWISE_FUZZ_TILES", "6")))
TYPES = {"h": "float16", "f": "float32", "b": "int8"}


class HostArray:
    def __init__(self, values):
        self.values = values

    def part(self, position, shape):
        (i, j), (rows, columns) = position, shape
        return self.values[i * rows : (i + 1) * rows, j * columns : (j + 1) * columns]

    def tile(self, position, shape, fill=0):
        part, tile = self.part(position, shape), np.full(shape, fill, self.values.dtype)
        tile[: part.shape[0], : part.shape[1]] = part
        return tile

    def store(self, position, tile):
        part = self.part(position, tile.shape)
        part[...] = tile[: part.shape[0], : part.shape[1]]


ON_HOST = SimpleNamespace(
    **{name: getattr(np, name) for name in [*TYPES.values(), "where", "clip", "sum", "max", "min"]},
    **{name: getattr(np, name) for name in ["arange", "maximum", "int32", "astype"]},
    mma=lambda a, b, total=0: total + a.astype("f") @ b.astype("f"),
    Tile={np.float32: lambda *shape, fill: np.full(shape, fill, "f")},
)


class Writer:
    """Each name holds a float32 tile."""

    def __init__(self, seed, longest):
        self.random = random.Random(seed)
        choices = [side for side in (2, 8, 16, 16, 32, 64, 64, 128) if side <= longest]
        self.sides = [self.random.choice(choices) for _ in range(3)]
        self.lines, self.shapes, self.counters = [], {}, []

    def line(self, text):
        self.lines.append("    " * (1 + len(self.counters)) + text)

    def shape(self):
        return self.random.choice(self.sides), self.random.choice(self.sides)

    def load(self, shape, array):
        position = [
            self.random.choice(["0", "1", "g", *filter(None, self.counters)]) for _ in shape
        ]
        fill = self.random.choice(["", "", "", ", fill=2"])
        if self.random.random() < 0.3:
            return f"{array}.tile(({', '.join(position)}), {shape[::-1]}{fill}).T"
        return f"{array}.tile(({', '.join(position)}), {shape}{fill})"

    def factor(self, shape, array, depth):
        if self.random.random() < 0.6:
            return self.load(shape, array)
        return f"lw.astype(lw.clip({self.tile(shape, depth)}, -3, 3), lw.{TYPES[array]})"

    def product(self, shape, depth, total=None):
        array, k = self.random.choice("hhhfb"), self.random.choice(self.sides)
        a, b = (self.factor(part, array, depth) for part in [(shape[0], k), (k, shape[1])])
        if array == "b":
            return f"(lw.float32(lw.mma({a}, {b})) + {total or 0})"
        return f"lw.mma({a}, {b}, {total})" if total else f"lw.mma({a}, {b})"

    def tile(self, shape, depth):
        """An expression of exactly that shape."""
        choose, (rows, columns) = self.random.choice, shape
        known = [name for name, own in self.shapes.items() if own == shape]
        known += [f"{name}.T" for name, own in self.shapes.items() if own == shape[::-1]]
        kind = choose(range(8)) if depth > 0 else 0
        if kind == 0:
            fresh = f"lw.float32({self.load(shape, choose('hfb'))})"
            return choose(
                [*known, *known, fresh, fresh, f"lw.Tile[lw.float32]({rows}, {columns}, fill=1)"]
            )
        if kind in (1, 2):
            return self.product(shape, depth - 1)
        a = self.tile(shape, depth - 1)
        if kind == 3:
            sign, other = choose("+-"), choose([shape, (rows, 1), (1, columns)])
            return f"({a} {sign} {self.tile(other, depth - 1)})"
        if kind == 4:
            mask = f"lw.arange({rows})[:, None] + g >= lw.arange({columns})"
            return f"lw.where({mask}, {a}, {self.tile(shape, depth - 1)})"
        axis, other = choose([0, 1]), choose(self.sides)
        wide = self.tile((other, columns) if axis == 0 else (rows, other), depth - 1)
        function = choose(["sum", "max", "min"])
        return f"({a} - lw.{function}(lw.clip({wide}, -9, 9), axis={axis}, keepdims=True))"

    def block(self, count):
        outer = dict(self.shapes)
        for _ in range(count):
            self.statement()
        inner, self.shapes = self.shapes, outer
        return inner

    def nested(self, opening, counter):
        self.line(opening)
        self.counters.append(counter)
        if counter and self.random.random() < 0.15:
            self.line(f"if {counter} == g: {self.random.choice(['break', 'continue'])}")
        self.block(self.random.choice([0, 0, 1, 2]))
        name = self.random.choice(list(self.shapes))
        self.line(f"{name} = {self.product(self.shapes[name], 1, name)}")
        self.counters.pop()

    def statement(self):
        kind = self.random.choice(range(6 if len(self.counters) < 2 else 3)) if self.shapes else 0
        name = self.random.choice(list(self.shapes)) if kind else f"t{len(self.lines)}"
        if kind < 3:
            shape = self.shapes.get(name) or self.shape()
            self.line(f"{name} = lw.clip({self.tile(shape, 2)}, -99, 99)")
            self.shapes[name] = shape
        elif kind == 3:
            self.nested(f"if lw.max({name}) > {self.random.choice([3, 50])}:", None)
        else:
            counter = f"k{len(self.lines)}"
            self.nested(f"for {counter} in range({self.random.choice(['4', 'g * 3'])}):", counter)

    def source(self):
        self.shapes = self.block(3)
        for k, name in enumerate(self.shapes):
            self.line(f"{'wide' if k % 2 == 0 else 'narrow'}[g][{k}].store((0, 0), {name})")
        return "def body(lw, g, h, f, b, wide, narrow):\n" + "\n".join(self.lines) + "\n"


def arranged(values, choose):
    """The same values, in rows or in columns, aligned or not."""
    turned, extra = choose([False, True]), choose([0, 0, 0, 1])
    source = values.T if turned else values
    view = lw.asarray(np.pad(source, ((0, 0), (0, -source.shape[1] % 16 + extra))))
    view = view[:, : source.shape[1]]
    return view.T if turned else view


@pytest.mark.parametrize("seed", SEEDS)
def test_random_tile_programs(device, seed, tmp_path):
    is_slow = device.name.startswith(("reference", "webgpu"))
    writer = Writer(seed, 16 if is_slow else 128)
    text = writer.source()
    (tmp_path / "body.py").write_text(text)
    body = runpy.run_path(str(tmp_path / "body.py"))["body"]

    @lw.kernel
    def program(
        h: lw.In[lw.float16, 2],
        f: lw.In[lw.float32, 2],
        b: lw.In[lw.int8, 2],
        wide: lw.Out[lw.float32, 4],
        narrow: lw.Out[lw.float16, 4],
    ):
        body(lw, lw.group_index(), h, f, b, wide, narrow)

    choose, longest = writer.random.choice, max(writer.sides)
    sizes = [3 * longest + choose([1, longest // 2, longest]) for _ in range(2)]
    data = np.random.default_rng(seed).integers(-2, 3, (3, *sizes))
    inputs = [values.astype(name) for values, name in zip(data, TYPES.values(), strict=True)]
    shape = 2, 3, longest - choose([0, 1]), longest - choose([0, 1])
    expected = np.zeros(shape, np.float32), np.zeros(shape, np.float16)
    outputs = [[[HostArray(each) for each in group] for group in array] for array in expected]
    for g in range(2):
        body(ON_HOST, g, *map(HostArray, inputs), *outputs)
    got = [lw.asarray(np.ones_like(each)) for each in expected]
    program.launch(2, *(arranged(each, choose) for each in inputs), *got)
    for tensor, values in zip(got, expected, strict=True):
        np.testing.assert_array_equal(tensor.numpy(), values, err_msg=text)
