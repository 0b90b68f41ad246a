"""Each function here runs twice, in Python and inside a kernel, and must give the same integers."""

import functools
import itertools
import math

import numpy as np
import pytest

import lanewise as lw

CASES = []
PRIMES = [2, 3, 5, 7, 11]
SETTINGS = {"low": -2, "high": 3}
SQUARES = np.arange(12).reshape(3, 4) ** 2


def case(function):
    CASES.append(function)
    return function


@case
def arithmetic(a, b):
    return (a * b - a + 7) ** 2 + (a << 3) + (b >> 1) + (a & b | a ^ 5) + ~a + -b + abs(a) ** 3


@case
def floor_division(a, b):
    if b == 0:
        return a // 3 + a % -3
    quotient, remainder = divmod(a, b)
    return a // b * 1000 + a % b * 100 + quotient * 10 + remainder


@case
def floats(a, b):
    x = float(a) * 0.5
    return (
        int(x) + 10 * round(x) + 100 * math.floor(x) + 1000 * math.ceil(x) + int(x % 2 * 2 + x // 2)
    )


@case
def bools_count(a, b):
    return (a > 0) + (b > 0) + True - (a == b) * (a < 2)


@case
def and_or_give_operands(a, b):
    return (a and b) + 100 * (a or b) + 10000 * (not a) + ((a > 0 and b) or -9)


@case
def chained_comparisons(a, b):
    return (-2 < a <= b != 3) + 2 * (a in (1, 2, b)) + 4 * (b not in PRIMES) + 8 * (a is None)


@case
def tuples_compare(a, b):
    return ((a, b) == (1, 2)) + 2 * ((a, (b, 1)) != (b, (a, 1))) + 4 * ((a, b) in [(0, 0), (3,)])


@case
def branches(a, b):
    x = 1
    if a > b:
        y = a
        x += 1
    elif a == b:
        y = 100
    else:
        if b > 2:
            x = b
        y = -b
    return x * 1000 + y + (a if b else -a)


@case
def early_returns(a, b):
    if a < 0:
        return -1
    if b < 0:
        if a > 2:
            return -2
        a += 10
    return a + b


@case
def ranges(a, b):
    total = 0
    for k in range(a, b):
        total += k
    for k in range(b, a, -2):
        total += 10 * k
    for k in reversed(range(a)):
        total = total * 2 + k
    for k in reversed(range(3)):
        total = total * 3 + k
    return total


@case
def loop_variable_survives(a, b):
    k = -7
    for k in range(a):  # noqa: B007
        pass
    for m in range(5):
        last = m * a
        if m == b:
            break
    return k * 10000 + m * 100 + last


@case
def assigning_the_counter_does_not_steer(a, b):
    total = 0
    for k in range(a):
        k += 2
        a -= 1
        total += k
    return total + a


@case
def break_and_continue(a, b):
    total, k = 0, 0
    while k < 8:
        k += 1
        if k == a:
            continue
        for m in range(k):
            if m == b:
                break
            total += m
        if total > 30:
            break
    return total * 10 + k


@case
def swaps_are_parallel(a, b):
    for _ in range(3):
        a, b = b, a + b
    x, (y, *rest) = a, (b, 1, 2)
    return x * 100 + y + sum(rest)


@case
def returns_inside_loops(a, b):
    for i in range(4):
        for j in range(4):
            if i * j == a + b:
                return i * 10 + j
        if i == a:
            return -i
    return 99


@case
def endless_loop_with_returns(a, b):
    while True:
        a += 1
        if a > 3:
            return a
        if a == b:
            return -a


@case
def endless_loop_with_break(a, b):
    while True:
        step = a * 2
        a += 1
        if a > b:
            break
    return step


class Affine:
    def __init__(self, factor):
        self.factor = factor

    def __call__(self, x, shift):
        return self.factor * x + shift


triple = Affine(3)


@case
def objects_are_called(a, b):
    return triple(triple(a, b), shift=1)


@case
def two_exits_give_what_their_last_turn_made(a, b):
    while True:
        made = a * 3 + b
        a += 2
        if a > 6:
            break
        if a > b:
            break
    return made


@case
def integer_start_becomes_float(a, b):
    total = 0
    for k in range(a):
        total += float(k) * 0.5
    return int(total * 2)


@case
def unrolled_jumps(a, b):
    total = 0
    for k, (x, y) in enumerate(zip(PRIMES, (1, 0, 4, 2, 3), strict=True)):
        if y == a:
            continue
        for z in (1, 2):
            if z == b:
                break
            total += z
        if k == b:
            break
        if x + a == 3:
            return -total
        total += x
    return total


@case
def unrolled_inside_a_loop(a, b):
    total = 0
    for k in range(3):
        for x in (1, 2, 3):
            if x == a:
                break
            if x + k == b:
                return total
            total += x
    return -total


@case
def comprehensions(a, b):
    k = 5
    terms = [a * k + m for k in range(3) for m in (b, 1) if k != 1]
    return sum(terms) + max(terms) + min(a, b, 0) + any(t > 4 for t in terms) + all(terms) + k


@case
def tables(a, b):
    return PRIMES[a % 5] + SQUARES[a % 3, b % 4] + SQUARES[1][b % 4] + PRIMES[-1] + SETTINGS["low"]


def _scaled(x, /, factor=2, *more, shift=0):
    return x * factor + sum(more) + shift


def _power(x, n):
    return 1 if n == 0 else x * _power(x, n - 1)


_tripled = functools.partial(_scaled, factor=3)


@case
def calls(a, b):
    def nearby(x, by=b):
        return x + by + a

    a += 1
    twice = lambda f, x: f(f(x))  # noqa: E731
    return _scaled(a) + _scaled(a, 3, b, b, shift=1) + twice(nearby, 1) + _power(a, 3) + _tripled(b)


def _ordered(a, b):
    if a > b:
        return b, a
    return a, b


@case
def tuples_pass_through_branches(a, b):
    pair = _ordered(a, b)
    for _ in range(b):
        pair = (pair[1], pair[0] + 1)
    return pair[0] * 100 + pair[1]


@case
def names_are_reused_with_other_types(a, b):
    t = a
    for k in range(2):
        t = (k, b)
        a += t[0] * t[1]
    return a


@pytest.mark.parametrize("function", CASES, ids=lambda function: function.__name__)
def test_means_what_it_means_in_python(device, function):
    @lw.kernel
    def apply(a: lw.In[int], b: lw.In[int], out: lw.Out[int]):
        i = lw.index()
        out[i] = function(a[i], b[i])

    pairs = list(itertools.product(range(-4, 6), repeat=2))
    result = apply.run(len(pairs), *map(list, zip(*pairs, strict=True)))
    assert result.tolist() == [function(a, b) for a, b in pairs]


def test_an_arm_that_is_not_chosen_neither_faults_nor_acts(device):
    def counted(calls):
        lw.atomic_add(calls[0], 1)
        return True

    @lw.kernel
    def guarded(x: lw.In[int], calls: lw.InOut[int], out: lw.Out[int]):
        i = lw.index()
        inside = i < len(x) and x[i] > 1 and counted(calls)
        before = x[i - 1] if 0 < i <= len(x) else -1
        out[i] = inside * 100 + before + (0 <= i < len(x) < x[i]) * 1000

    calls, out = guarded.run(5, [1, 2, 7], [0])
    assert calls.tolist() == [2]
    assert out.tolist() == [-1, 101, 1102, 7, -1]


def test_a_variable_widens_to_hold_every_value(host_device):
    @lw.kernel
    def total(x: lw.In[lw.float64], small: lw.In[lw.uint8], out: lw.Out[lw.float64]):
        precise, count = 0, 0
        for value in x:
            precise += value * 0.1
        for value in small:
            count += value
        out[0], out[1], out[2] = precise, count, (len(x) + 4) / 2

    result = total.run(1, [1e-9, 1.0, 3.0], [200, 200], out=[3])
    np.testing.assert_allclose(result, [0.4000000001, 400, 3.5], rtol=1e-14)
