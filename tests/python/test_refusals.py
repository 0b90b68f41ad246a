"""What a kernel cannot hold is refused, with the file, the line and a fix."""

import random  # noqa: F401 (the sources below name it)
import textwrap

import pytest

import lanewise as lw

TABLE = [1, 2]


@lw.struct
class Point:
    x: lw.float32
    y: lw.float32


def moves(p):
    p.x = 1.0


def forgets(x):
    if x > 0:
        return 1


def recurses(n):
    return 1 if n == 0 else recurses(n - 1)


# The statements of a kernel, whose last line is the bad one, and a part of the message.
REFUSED = [
    ("x[i] = 1", "read-only"),
    ("y[i] = 0.5", "lw.int32(value)"),
    ("y[i] = 2**40", "does not fit int32"),
    ("y[i / 2] = 1", "divide with //"),
    ("y[i, i] = 1", "has rank 1"),
    ("y[1:] = 0", "sliced"),
    ("y[i] = x", "used as a number"),
    ("y[i] = missing", "missing is not defined"),
    ("y[i] = ~(i > 0)", "write not"),
    ("y[i] = random.getrandbits(3)", "cannot call getrandbits"),
    ("y[i] = lw.sum(x)", "sum takes a tile in a kernel"),
    ("y[i] = lw.uint64(i) + i", "uint64 and a signed type"),
    ("y[i] = 1 // 0", "ZeroDivisionError"),
    ("y[i] = i is 1", "write =="),
    ("y[i] = lw.index(2)[0]", "write lw.index()"),
    ("TABLE[0] = i", "lw.Local"),
    ("values = []\nvalues.append(i)", "cannot change"),
    ("a = [1]\nb = a\na += [i]", "another name"),
    ("y[i] = round(i * 0.5, 1)", "round takes 1 positional argument, but is given 2"),
    ("if i:\n  t = 1\ny[i] = t", "t may not have been assigned"),
    ("for k in range(i):\n  t = k\ny[i] = t", "t may not have been assigned"),
    ("for k in range(i):\n  pass\ny[i] = k", "k may not have been assigned"),
    ("a = x\nif i:\n  a = y\ny[i] = a[i]", "arrays and functions cannot vary"),
    ("a = x\nfor k in range(i):\n  a = y\ny[i] = a[i]", "arrays and functions cannot vary"),
    ("for k in range(0.5 * i): pass", "convert them with int"),
    ("for k in range(0, i, 0): pass", "step of a range is 0"),
    ("y[i] = sum(k for k in range(i))", "is unrolled"),
    ("old = y[i]\nlw.atomic_add(old, 1)", "not a copy"),
    ("lw.Local[int](i)", "a constant is needed"),
    ("lw.barrier()", "group=256"),
    ("lw.barrier", "not called"),
    ("return i", "returns a value"),
    ("raise ValueError", "write assert"),
    ("global TABLE", "cannot hold `global TABLE`"),
    ("with x: pass", "cannot hold"),
    ("y[i] = (n := 1)", "cannot hold"),
    ("y[i] = Point().z", "no field z"),
    ("y[i] = lw.Vec[int, 2](1, 2, 3)", "3 components"),
]


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize(("body", "complaint"), REFUSED, ids=[body for body, _ in REFUSED])
def test_is_refused_at_its_line(body, complaint):
    source = "def bad(x: lw.In[int], y: lw.InOut[int]):\n  i = lw.index()\n"
    source += textwrap.indent(body, "  ")
    with pytest.raises(lw.CompileError) as caught:
        lw.kernel(source)
    problem, fix = str(caught.value).split("\n")
    assert problem.startswith('kernel "bad" (<kernel source ')
    assert f">:{len(source.splitlines())}): " in problem
    assert fix.startswith("Fix: ")
    assert complaint in str(caught.value)


@pytest.mark.parametrize(
    ("helper", "call", "complaint", "lines_in"),
    [
        (moves, "moves(Point())", "this function's copy", 1),
        (forgets, "forgets(lw.index())", "may end without a result", 0),
        (recurses, "recurses(lw.index())", "calls nest 41 deep", 1),
    ],
)
def test_a_helpers_mistake_names_the_helpers_line(helper, call, complaint, lines_in):
    line = helper.__code__.co_firstlineno + lines_in
    with pytest.raises(lw.CompileError, match=rf"test_refusals.py:{line}\): .*{complaint}"):
        lw.kernel(f"def bad(): {call}")


def test_a_divergent_barrier_is_refused():
    with pytest.raises(lw.CompileError, match=r"test_refusals.py:\d+\): a barrier"):

        @lw.kernel(group=4)
        def bad():
            if lw.index() > 0:
                lw.barrier()


@pytest.mark.parametrize(
    "parameters", ["x", "x: str", "x: 3", "x: int = 1", "*x: int", "x: lw.In", "x: lw.Shared[int]"]
)
def test_a_bad_parameter_is_named(parameters):
    with pytest.raises(lw.Error, match=r'(?s)kernel "bad" .*"x".*\nFix: '):
        lw.kernel(f"def bad({parameters}): pass")


def test_a_function_without_source_is_refused():
    scope = {}
    exec("def hidden(): pass", scope)
    with pytest.raises(lw.CompileError, match="as a string"):
        lw.kernel(scope["hidden"])


def test_the_language_is_refused_on_the_host():
    for call in (lw.index, lw.barrier, lambda: lw.float32(1), lambda: lw.popcount(1)):
        with pytest.raises(lw.CompileError, match="kernel"):
            call()
