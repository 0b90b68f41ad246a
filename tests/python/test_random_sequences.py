"""`lw.random.Sequence` against CPython, which runs the same functions with a plain counter."""

import numpy as np
import pytest

import lanewise as lw

SEED = 0x1234_5678_9ABC
LANES = 40


def philox(seed, position, draw):
    """Philox4x32-10, from Salmon, Moraes, Dror and Shaw."""
    word = 2**32
    key = [seed % word, seed // word]
    x = [position % word, position // word, draw % word, draw // word]
    for _ in range(10):
        a, b = 0xD2511F53 * x[0], 0xCD9E8D57 * x[2]
        x = [b // word ^ x[1] ^ key[0], b % word, a // word ^ x[3] ^ key[1], a % word]
        key = [(key[0] + 0x9E3779B9) % word, (key[1] + 0xBB67AE85) % word]
    return x


class Counted:
    def __init__(self, seed, position):
        self.seed, self.position, self.draws = seed, position, 0

    def uniform(self):
        self.draws += 1
        return (philox(self.seed, self.position, self.draws - 1)[0] >> 8) / 2**24


def two_draws(rng):
    return max(rng.uniform(), rng.uniform())


def early_return(rng):
    if rng.uniform() < 0.5:
        return 0.0
    for _ in range(5):
        if two_draws(rng) < 0.6:
            return rng.uniform()
    return 1.0


def in_loops(rng, i):
    best = 0.0
    for k in range(i % 5):
        if rng.uniform() < 0.3:
            continue
        for _ in range(k):
            best = max(best, rng.uniform())
        if best > 0.9:
            break
    return best


def in_while(rng, i):
    while rng.uniform() < 0.7:
        pass
    return 0.0


def in_expressions(rng, i):
    a = rng.uniform() if i % 2 else 0.5
    b = i % 3 == 0 and rng.uniform() < 0.5
    c = a < 0.4 or two_draws(rng) < 0.5 < rng.uniform()
    d = two_draws(rng) if b else 0.25
    return max([rng.uniform() for _ in range(2)]) if c else d


def in_helpers(rng, i):
    return min(max(early_return(rng), early_return(rng)), two_draws(rng))


def same(rng):
    return rng


def from_both(first, pair):
    return max(first.uniform(), pair[1].uniform())


def with_aliases(rng, i):
    other, draw = same(rng), rng.uniform

    def nested():
        return other.uniform()

    if i % 2:
        other.uniform()
    return min(from_both(rng, (1, other)), nested(), draw())


def with_a_widening_loop(rng, i):
    total = 0  # The loop is recorded again once this is seen to be a float.
    for _ in range(i % 3):
        total = max(total, two_draws(rng))
    return total


@pytest.mark.parametrize(
    "program", [in_loops, in_while, in_expressions, in_helpers, with_aliases, with_a_widening_loop]
)
def test_a_sequence_advances_as_a_counter_does(device, program):
    @lw.kernel
    def draw(result: lw.Out[lw.float32], following: lw.Out[lw.float32]):
        i = lw.index()
        rng = lw.random.Sequence(SEED, i)
        result[i] = program(rng, i)
        following[i] = rng.uniform()

    counters = [Counted(SEED, i) for i in range(LANES)]
    results, following = draw.run(LANES)
    assert results.tolist() == [program(rng, i) for i, rng in enumerate(counters)]
    assert following.tolist() == [rng.uniform() for rng in counters]


def test_one_helper_serves_several_sequences(device):
    def started(position):
        rng = lw.random.Sequence(5, position)
        two_draws(rng)
        return rng

    def own(position):
        return early_return(lw.random.Sequence(6, position))

    @lw.kernel
    def draw(out: lw.Out[lw.Vec[lw.float32, 5]]):
        i = lw.index()
        a, b = started(i), started(i + 100)
        out[i] = (two_draws(a), two_draws(b), two_draws(a), own(i), own(i + 100))

    for i, found in enumerate(draw.run(8).tolist()):
        a, b = Counted(5, i), Counted(5, i + 100)
        a.draws = b.draws = 2
        owns = [early_return(Counted(6, k)) for k in (i, i + 100)]
        assert found == [two_draws(a), two_draws(b), two_draws(a), *owns]


def test_each_distribution_takes_the_next_draw(device):
    vec4 = lw.Vec[lw.float32, 4]

    @lw.kernel
    def draw(seed: int, counted: lw.Out[vec4], by_hand: lw.Out[vec4]):
        i = lw.index()
        rng = lw.random.Sequence(seed, i)
        counted[i] = vec4(rng.normal(), rng.integers(-5, lw.Vec[int, 2](900, 900)), rng.uniform())
        whole = [lw.random.integers(-5, 900, seed, i, k) for k in (1, 2)]
        by_hand[i] = vec4(lw.random.normal(seed, i, 0), whole, lw.random.uniform(seed, i, 3))

    np.testing.assert_array_equal(*draw.run(LANES, -3))


def test_draws_are_constants_to_a_gradient(device):
    def noisy(x, rng):
        return x * x * two_draws(rng)

    @lw.kernel
    def slopes(x: lw.In[lw.float32], out: lw.Out[lw.float32]):
        i = lw.index()
        rng = lw.random.Sequence(SEED, i)
        out[i] = lw.grad(noisy)(x[i], rng)
        for _ in range(i % 3):
            out[i] += x[i] * rng.uniform()

    def total(x):
        out = lw.zeros(6)
        slopes.launch(6, x, out)
        return lw.sum(out)

    counters = [Counted(SEED, i) for i in range(6)]
    expected = [
        2 * two_draws(rng) + sum(rng.uniform() for _ in range(i % 3))
        for i, rng in enumerate(counters)
    ]
    np.testing.assert_allclose(lw.grad(total)(lw.ones(6)).numpy(), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("if i:\n  rng = lw.random.Sequence(2, i)", "make one Sequence before"),
        ("for k in range(i):\n  rng = lw.random.Sequence(k, i)", "make one Sequence before"),
        ("x[i] = lw.select(i > 0, rng.uniform(), 0)", "side effect"),
        ("x[i] = rng", "draw from it"),
        ("lw.random.Sequence(0.5, i)", "must be integers"),
        ("rng.uniform(dtype=lw.int32)", "cannot have the type"),
    ],
)
def test_misuse_is_refused(body, message):
    start = "def f(x: lw.Out[float]):\n i = lw.index()\n rng = lw.random.Sequence(1, i)\n"
    with pytest.raises(lw.CompileError, match=message):
        lw.kernel(f"{start} {body}\n x[i] += rng.uniform()")


def test_a_sequence_belongs_in_a_kernel():
    with pytest.raises(lw.CompileError, match="outside a kernel"):
        lw.random.Sequence(1, 2)
