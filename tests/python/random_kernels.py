"""Writes seeded random kernels of float64, with every construct that a derivative must pass."""

import random

LANES, GROUP = 8, 4
HEADER = """
def helper(p, q):
    if p > q:
        return lw.sin(p) * q
    for _ in range(2):
        p = lw.tanh(p + q)
    return p

def kernel(
    s: lw.float64,
    x: lw.In[lw.float64],
    v: lw.In[lw.Vec[lw.float64, 2]],
    table: lw.In[int],
    y: lw.InOut[lw.float64, 2],
    twin: lw.In[lw.float64, 2],
    out: lw.Out[lw.float64, 2],
    total: lw.InOut[lw.float64],
):
    i = lw.index()
    a, b, c = -x[i], -v[i].y, -s
    m, n = 7 - table[i], i
    own = lw.Local[lw.float64](3)
"""
FORMS = [
    "({} + {})",
    "({} - {})",
    "({} * {})",
    "({} * {})",
    "({} / (2 + lw.cos({})))",
    "lw.sin({} + {})",
    "lw.tanh({} * {})",
    "max({}, {} + 0.123)",
    "lw.hypot({}, {} + 3)",
    "lw.atan2({}, 2 + lw.exp(lw.sin({})))",
    "lw.logaddexp({}, {})",
    "lw.length(v[i] * {} + lw.Vec[lw.float64, 2](3, {}))",
    "helper({}, {} + 0.217)",
    "lw.select({0} > 0.31, lw.sqrt({0} - 0.3), {1})",
    "lw.grad(lambda p: lw.sin(p * {}) * p)({})",
]


class Writer:
    """Lanes race nowhere: each has its own rows, and barriers guard the shared tile."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.has_group = self.random.random() < 0.3
        self.is_quiet = self.random.random() < 0.1
        self.loops = 0

    def source(self):
        lines = ["tile = lw.Shared[lw.float64](4)", "me = lw.local_index()"] * self.has_group
        for _ in range(self.pick([2, 3, 4])):
            lines += self.statement(3, in_loop=False, is_uniform=self.has_group)
        lines.append(f"out[i, {self.pick('012')}] += {self.value(2)}")
        return HEADER + "".join(f"    {line}\n" for line in lines)

    def integer(self):
        return self.pick(["m", "n", "m + n", "i", "i + 1", "0", "1", "2", "table[n % 8]"])

    def value(self, depth):
        if depth > 0 and self.random.random() < 0.75:
            form = self.pick(FORMS[:-1] if self.random.random() < 0.8 else FORMS)
            return form.format(self.value(depth - 1), self.value(depth - 1))
        k = self.integer()
        loads = [f"x[({k}) % 8]", "x[min(i + 1, 7)]", f"v[({k}) % 8].x", f"y[i, ({k}) % 3]"]
        loads += [f"twin[i, ({k}) % 3]", f"own[({k}) % 3]", f"out[i, ({k}) % 3]"]
        return self.pick([*"abcabcs", *loads, *["x[i - 2]"] * self.is_quiet, "0.7"])

    def condition(self):
        if self.random.random() < 0.5:
            return f"({self.integer()}) % {self.pick('23')} == {self.pick('01')}"
        return f"{self.value(1)} > {self.random.uniform(-0.5, 0.5):.4f}"

    def assignment(self):
        k = f"({self.integer()}) % 3"
        name, value = self.pick("abc"), self.value(2)
        if self.random.random() < 0.0015:
            return f"{name} = lw.atomic_add(total[2], {value})"
        place = self.pick([name, name, name, f"y[i, {k}]", f"out[i, {k}]", f"own[{k}]"])
        return self.pick(
            [
                *[f"{place} = lw.sin({value})", f"{place} += lw.tanh({value})"] * 3,
                f"{place} *= lw.cos({value})",
                f"{place} = 0.25",
                "a, b = b, a",
                f"{self.pick('mn')} = ({self.integer()} + {self.pick('123')}) % 8",
                f"lw.atomic_add(total[({self.integer()}) % 2], {value})",
            ]
        )

    def together(self):
        name, value = self.pick("abc"), self.value(1)
        if self.random.random() < 0.5:
            family = self.pick(["group", "group", "subgroup"])
            kinds = ["sum", "sum", "max", "min", "prod", "exclusive_sum", "inclusive_sum"]
            kind = self.pick([*kinds, "inclusive_prod", "inclusive_max"])
            return [f"{name} = lw.tanh(lw.{family}_{kind}(lw.sin({value})))"]
        if self.random.random() < 0.2:
            return [f"{name} = lw.subgroup_shuffle({value}, ({self.integer()}) % 4)"]
        write = self.pick(
            [
                f"tile[me] = lw.sin({value})",
                f"tile[3 - me] *= lw.cos({value})",
                f"lw.atomic_add(tile[({self.integer()}) % 4], lw.sin({value}))",
                "tile[1] = s * x[lw.group_index()]",
            ]
        )
        read = f"{name} = lw.sin({name} * tile[({self.integer()}) % 4])"
        return [write, "lw.barrier()", read, "lw.barrier()"]

    def block(self, depth, in_loop, is_uniform):
        statements = [
            self.statement(depth, in_loop, is_uniform) for _ in range(self.pick([1, 2, 3]))
        ]
        return [f"    {line}" for lines in statements for line in lines]

    def statement(self, depth, in_loop, is_uniform):
        """In uniform code, all the lanes of a group are together."""
        kinds = ["assign"] * 3 + ["if", "else", "for", "for", "while"] * (depth > 0)
        kinds += ["together"] * 4 * is_uniform + ["jump"] * (in_loop or not self.has_group)
        kind = self.pick(kinds)
        if kind == "assign":
            return [self.assignment()]
        if kind == "together":
            return self.together()
        if kind == "jump":
            jumps = ["break", "continue"] * 2 * in_loop + ["return"] * (not self.has_group)
            test = self.uniform_condition() if is_uniform else self.condition()
            return [f"if {test}:", f"    {self.assignment()}", f"    {self.pick(jumps)}"]
        stays = is_uniform and self.random.random() < 0.6
        if kind in ("if", "else"):
            may_jump = in_loop and stays == is_uniform
            test = self.uniform_condition() if stays else self.condition()
            lines = [f"if {test}:", *self.block(depth - 1, may_jump, stays)]
            return lines + (["else:", *self.block(depth - 1, may_jump, stays)] * (kind == "else"))
        return self.loop(kind, depth, stays)

    def uniform_condition(self):
        return self.pick(["x[lw.group_index()] > 0.05", "s > 0", "lw.group_sum(a) > 0.0123"])

    def loop(self, kind, depth, is_uniform):
        self.loops += 1
        k = f"k{self.loops}"
        size = self.pick(["3", "table[0] % 4", "len(x) // 4"] + ["m % 4"] * (not is_uniform))
        if depth == 3 and self.random.random() < 0.1:
            size, depth = "33 + table[1]", 1
        body = self.block(depth - 1, True, is_uniform)
        if self.random.random() < 0.6:
            body.insert(0, f"    {self.pick('mn')} = {k} % 8")
        if kind == "while":
            return [f"{k} = 0", f"while {k} < {size}:", f"    {k} += 1", *body]
        ranges = [size, size, f"1, {size} + 3, 2", f"{size}, 0, -1"]
        return [f"for {k} in range({self.pick(ranges)}):", *body]


def reader(seed):
    """A kernel that reads at positions which its adjoint may prove distinct, or gather from."""
    pick = random.Random(seed).choice
    is_stencil, axes = pick([True, False]), pick(["ij", "ij", "ji"])

    def position(axis):
        near = f"{axes[axis]} + {pick(['0', '0', '1', '-2', 'k', 't'])}"
        size = f"x.shape[{axis}]"
        forms = [near, near, f"min(max({near}, 0), {size} - 1)", f"({near}) % {size}"]
        if is_stencil:
            return pick(forms)
        lane, factor = pick([axes[axis], axes[axis], "i", "j", "(5 * i + j)"]), pick("1123t")
        scaled = f"{factor} * {lane} + {pick(['0', '1', 'k', '2 * k', 't', '3 * t'])}"
        return pick(
            [*forms, scaled, scaled, scaled, f"({scaled}) % {pick('357')}", "t", f"6 - {lane}"]
        )

    def load():
        test = pick(["", "", "", f" if {pick('ijk')} > 1 else 0.5"])
        return f"(x[{position(0)}, {position(1)}]{test})"

    terms = pick(["lw.sin({})", "lw.sin({})", "{} * {}", "{} - lw.sin({}) * {}"])
    return f"""
def kernel(t: int, x: lw.In[lw.float64, 2], y: lw.Out[lw.float64, 2]):
    i, j = lw.index(2)
    for k in range({pick(["1", "1", "2", "3", "t", "j % 2 + 1"])}):
        y[i, j] += {terms.format(load(), load(), load())}
"""
