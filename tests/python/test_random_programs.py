"""Seeded random nests of branches, loops and jumps, run in Python and inside a kernel."""

import os
import random

import lanewise as lw

SEEDS = range(int(os.environ.get("LANEWISE_TEST_EXAMPLES", "25")))
INPUTS = [(a, b) for a in range(4) for b in range(4)]
KERNEL = """
def apply(a: lw.In[int], b: lw.In[int], out: lw.Out[int]):
    out[lw.index()] = program(a[lw.index()], b[lw.index()])
"""


def value(pick):
    x, y = pick("abcd"), pick("abcd123")
    return pick([x, y, f"({x} + {y}) % 7", f"{x} * {y} % 5", f"({x} if {x} > {y} else 2)"])


def condition(pick):
    test = f"{pick('abcd')} {pick(['<', '==', '>'])} {value(pick)}"
    return pick([test, test, test, f"{test} and {pick('abcd')}", f"not {test} or c", "True"])


def statement(pick, depth, in_loop):
    simple = [f"{pick('abcd')} = {value(pick)}", "a, c = c, (a + d) % 6", "d = (d * 3 + 1) % 11"]
    jumps = [f"return {value(pick)} + 10000", *["break", "continue"] * 2 * in_loop]
    kind = pick(["simple", "jump"] + ["simple", "if", "else", "for", "while"] * (depth > 0))
    if kind == "simple":
        return [pick(simple)]
    if kind == "jump":
        return [f"if {condition(pick)}:", f" {pick(simple)}", f" {pick(jumps)}"]
    body = block(pick, depth - 1, in_loop or kind in ("for", "while"))
    if kind == "for":
        items = pick(["range(3)", f"range({pick('abcd')} % 4)", "(1, 2)", "(a, d)"])
        return [f"for {pick('abcd_')} in {items}:", *body]
    if kind == "while":
        count = f"n{depth}"
        start = [f"{count} = 0", f"while {pick(['True', condition(pick)])}:", f" {count} += 1"]
        return [*start, f" if {count} > 2: break", *body]
    otherwise = ["else:", *block(pick, depth - 1, in_loop)] if kind == "else" else []
    return [f"if {condition(pick)}:", *body, *pick([[], [], [f" {pick(jumps)}"]]), *otherwise]


def block(pick, depth, in_loop):
    lines = [line for _ in range(pick([1, 2, 3])) for line in statement(pick, depth, in_loop)]
    return [f" {line}" for line in lines]


def test_control_flow_means_what_it_means_in_python(host_device):
    for seed in SEEDS:
        body = block(random.Random(seed).choice, 3, False)
        end = " return ((a * 11 + b) * 11 + c) * 11 + d"
        source = "\n".join(["def program(a, b):", " c, d = 1, 0", *body, end])
        scope = {}
        exec(source, scope)
        result = lw.kernel(source + KERNEL).run(len(INPUTS), *zip(*INPUTS, strict=True))
        assert result.tolist() == [scope["program"](*pair) for pair in INPUTS], source
