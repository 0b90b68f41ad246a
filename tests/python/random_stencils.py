"""Random stencils, with random boundaries and calls, as functions to take derivatives of."""

import random
import runpy

import numpy as np

import lanewise as lw

BOUNDARIES = {
    "stored": lw.Boundary.stored(),
    "periodic": lw.Boundary.periodic(),
    "clamp": lw.Boundary.clamp(),
    "constant": lw.Boundary.constant(0.25),
    "mirror": lw.Boundary.mirror(),
    "negating": lw.Boundary.mirror(-1),
}
# They keep values near 1, so that finite differences stay sharp over many steps.
FORMS = [
    "({} + {}) * 0.5",
    "({} + {}) * 0.5",
    "({} - {}) * 0.5",
    "{} * {}",
    "{} * {}",
    "0.75 * {}",
    "lw.sin({})",
    "lw.tanh({} + {})",
    "{} / (1 + {} ** 2)",
    "max({}, {})",
    "abs({})",
    "({} if {} > 0.1 else {})",
    "root({})",
]
HEADER = """
import lanewise as lw

def root(a):
    if a > 0.2:
        return lw.sqrt(a)
    return a
"""


def loss_of(function):
    return lambda *moved: sum(lw.sum(lw.sin(cells)) for cells in function(*moved))


class Problem:
    """Its arguments are the padded cells of each grid, and then the value."""

    def __init__(self, seed, folder, least=1, most=7):
        self.random = choose = random.Random(seed)
        self.rank = choose.randint(1, 3)
        self.shape = tuple(choose.randint(least, most) for _ in range(self.rank))
        fields = choose.randint(1, 3)
        self.radii = [[choose.choice([0, 1, 1, 2, 3]) for _ in self.shape] for _ in range(fields)]
        self.results = choose.randint(1, fields)
        self.source = self.write()
        path = folder / f"stencil_{seed}.py"
        path.write_text(self.source)
        self.stencil = runpy.run_path(str(path))["rule"]

        count = fields + 1  # The last grid is only ever a target.
        self.halo = [max(axis) + (choose.random() < 0.2) for axis in zip(*self.radii, strict=True)]
        shared = [self.pick_sides() for _ in self.shape]
        self.sides = [
            [axis if choose.random() < 0.85 else self.pick_sides() for axis in shared]
            for _ in range(count)
        ]
        self.calls = [self.pick_call(fields) for _ in range(choose.choice([1, 1, 2]))]
        self.moving = [k for k in range(count + 1) if choose.random() < 0.7] or [0]
        self.reads_halos = choose.random() < 0.3
        self.seed = seed

    def __str__(self):
        names = ["seed", "shape", "halo", "sides", "calls", "moving", "reads_halos"]
        return self.source + "".join(f"{name} = {getattr(self, name)}\n" for name in names)

    def pick_sides(self):
        first, second = (self.random.choice(list(BOUNDARIES)) for _ in range(2))
        return self.random.choice([("periodic",) * 2, (first, first), (first, second)])

    def pick_call(self, fields):
        """The steps, or None for `apply`, and the grids of the arguments and of the targets."""
        choose = self.random
        grids = list(range(fields))
        if fields > self.results and choose.random() < 0.25:
            grids[-1] = choose.randrange(fields)
        if choose.random() < 0.3:
            return None, grids, choose.sample(range(fields + 1), self.results)
        return choose.choice([1, 2, 3, 5, 11]), grids, None

    def expression(self, depth):
        choose = self.random
        if depth > 0:
            form = choose.choice(FORMS)
            parts = (self.expression(depth - choose.randint(1, 2)) for _ in range(form.count("{}")))
            return "(" + form.format(*parts) + ")"
        if (kind := choose.random()) < 0.15:
            return "k"
        if kind < 0.2:
            return f"lw.cos(float(place[{choose.randrange(self.rank)}]) + k)"
        field = choose.randrange(len(self.radii))
        return f"u{field}[{', '.join(str(choose.randint(-r, r)) for r in self.radii[field])}]"

    def write(self):
        fields = "".join(f"u{k}: lw.Near[lw.float64], " for k in range(len(self.radii)))
        place = "lw.index()," if self.rank == 1 else f"lw.index({self.rank})"
        lines = [f"place = {place}"]
        for k in range(self.results):
            lines.append(f"r{k} = {self.expression(self.random.randint(1, 3))}")
            if self.random.random() < 0.15:
                lines += [
                    "for _ in range(1 + place[0] % 3):",
                    f"    r{k} = lw.sin(r{k} + {self.expression(1)})",
                    f"    if r{k} > 0.8:",
                    "        break",
                ]
        lines.append("return " + ", ".join(f"r{k}" for k in range(self.results)))
        body = "".join(f"    {line}\n" for line in lines)
        return f"{HEADER}\n@lw.stencil\ndef rule({fields}k: lw.float64):\n{body}"

    def grid(self, number, comm=None):
        boundary = [tuple(BOUNDARIES[side] for side in axis) for axis in self.sides[number]]
        return lw.Grid(self.shape, halo=self.halo, dtype=lw.float64, boundary=boundary, comm=comm)

    def arguments(self):
        numbers = np.random.default_rng(self.seed)
        padded = [size + 2 * width for size, width in zip(self.shape, self.halo, strict=True)]
        return [numbers.uniform(-1, 1, padded) for _ in self.sides] + [np.float64(0.6)]

    def run(self, arguments, comm=None):
        """Gives each grid's cells. On several ranks, those of this one."""
        grids = [self.grid(k, comm) for k in range(len(self.sides))]
        for grid, cells in zip(grids, arguments, strict=False):
            spans = zip(grid.origin(), grid.padded().shape, strict=True)
            grid.padded()[...] = cells[tuple(slice(first, first + size) for first, size in spans)]
        for steps, given, targets in self.calls:
            passed = [*(grids[k] for k in given), arguments[-1]]
            if steps is None:
                self.stencil.apply(*passed, out=[grids[k] for k in targets])
            else:
                self.stencil.advance(steps, *passed)
        if not self.reads_halos:
            return [grid.interior() for grid in grids]
        for grid in grids:
            grid.exchange()
        return [grid.padded() for grid in grids]

    def function(self, comm=None):
        """`run` by the moving arguments alone, and those."""
        start = [lw.asarray(each) for each in self.arguments()]

        def by_some(*moved):
            by_position = dict(zip(self.moving, moved, strict=True))
            return self.run([by_position.get(k, each) for k, each in enumerate(start)], comm)

        return by_some, [start[k] for k in self.moving]
