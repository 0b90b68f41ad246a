"""Random kernels in float64: reverse mode against forward mode, and both against differences."""

import os
import warnings

import numpy as np
import pytest
from random_kernels import GROUP, LANES, Writer, reader

import lanewise as lw

COUNT = os.environ.get("LANEWISE_GRADIENT_KERNELS")
FIRST = int(os.environ.get("LANEWISE_FUZZ_SEED", "0"))

TWINS = [
    lambda x, y: y,
    lambda x, y: y[:, ::-1],
    lambda x, y: y * 2,
    lambda x, y: y * 2,
    lambda x, y: lw.broadcast_to(x[:, None], y.shape),
]


def kernel_of(writer):
    """A kernel keeps the names around it alive, so those must not lead back to it."""
    source, group = writer.source(), GROUP if writer.has_group else ()
    return source, lw.kernel(source, group=group, bounds="quiet" if writer.is_quiet else "report")


class Case:
    def __init__(self, seed):
        writer = Writer(seed)
        self.source, self.kernel = kernel_of(writer)
        self.twin = writer.pick(TWINS)
        self.random = np.random.default_rng(seed)
        self.table = lw.asarray(self.random.integers(0, 8, LANES, np.int32))
        shapes = [(), (LANES,), (LANES, 2), (LANES, 3), (3,)]
        self.given = [self.random.uniform(-1, 1, shape) for shape in shapes]
        self.moving = [k for k in range(5) if self.random.random() < 0.7] or [1]
        self.wanted = [k for k in range(3) if self.random.random() < 0.8] or [1]
        self.start = [self.given[k] for k in self.moving]

    def __call__(self, *chosen):
        moved = dict(zip(self.moving, chosen, strict=True))
        s, x, v, y, total = (
            lw.asarray(moved.get(k, x), copy=True) for k, x in enumerate(self.given)
        )
        out = lw.empty((LANES, 3), dtype=lw.float64)
        self.kernel.launch(LANES, s, x, v, self.table, y, self.twin(x, y), out, total)
        return [(y, out, total)[k] for k in self.wanted]

    def like(self, arrays):
        return [self.random.uniform(-1, 1, x.shape) for x in arrays]


def flat(arrays):
    return np.concatenate([np.asarray(x).ravel() for x in arrays])


def on_device(arrays):
    return [lw.asarray(x) for x in arrays]


def require_agreement(case, function, has_fixed_bits):
    directions = case.like(case.start)
    values, tangents = lw.jvp(function, on_device(case.start), on_device(directions))
    again, pullback = lw.vjp(function, *on_device(case.start))
    if has_fixed_bits:
        plain = flat(function(*on_device(case.start))).tobytes()
        assert flat(values).tobytes() == plain == flat(again).tobytes()
    weights, forward = case.like(values), flat(tangents)
    terms = flat(pullback(on_device(weights))) * flat(directions)
    size = max(1, np.abs(forward).max(), np.abs(terms).max())
    assert abs(terms.sum() - flat(weights) @ forward) <= 1e-10 * size

    if size > 1e6:
        warnings.warn("a chaotic loop is left to the two modes alone", stacklevel=1)
        return

    def moved(step):
        points = [x + step * d for x, d in zip(case.start, directions, strict=True)]
        return flat(function(*on_device(points)))

    # A long step may cross a jump, and a short one loses digits.
    steps = (1e-6, 1e-8, 1e-5, 1e-10)
    errors = (np.abs((moved(h) - moved(-h)) / (2 * h) - forward).max() for h in steps)
    assert any(error <= 2e-6 * size + 1e-14 / h for error, h in zip(errors, steps, strict=True))


def check(seed, has_fixed_bits):
    case = Case(seed)
    weights = on_device(case.like(case(*on_device(case.start))))

    def loss(*chosen):
        return sum(lw.sum(lw.sin(x) * w) for x, w in zip(case(*chosen), weights, strict=True))

    def slopes(*chosen):
        return list(lw.grad(loss, tuple(range(len(chosen))))(*chosen))

    try:
        require_agreement(case, case, has_fixed_bits)
        if seed % 8 == 0:
            require_agreement(case, slopes, False)
    except lw.NotDifferentiable as error:
        assert "atomic" in str(error), case.source
        return False
    except (AssertionError, lw.Error) as error:
        pytest.fail(f"Seed {seed}: {error}\n{case.source}")
    return True


def test_random_kernels_agree_or_are_refused(host_device):
    is_reference = host_device == "reference"
    count = int(COUNT or (100 if is_reference else 3))
    refused = sum(not check(seed, is_reference) for seed in range(FIRST + 1, FIRST + 1 + count))
    print(f"{count} kernels, of which {refused} were refused")
    assert refused <= 0.02 * count


def test_random_positions(reference):
    """A wrong proof that positions differ loses a term, or is a race."""
    for seed in range(FIRST, FIRST + int(COUNT or 60)):
        source, random = reader(seed), np.random.default_rng(seed)
        kernel = lw.kernel(source, bounds="quiet", group=(2, 2) if seed % 5 == 0 else ())
        for _ in range(3):
            lanes, t = tuple(random.integers(1, 7, 2).tolist()), int(random.integers(4))
            shape = np.add(lanes, random.choice([0, 0, 1, -1, 9], 2)).clip(1)
            x, v, w = on_device(random.uniform(-1, 1, each) for each in (shape, shape, lanes))

            def launch(x, kernel=kernel, lanes=lanes, t=t):
                y = lw.empty(lanes, dtype=lw.float64)
                kernel.launch(lanes, t, x, y)
                return y

            forward = flat([lw.jvp(launch, (x,), (v,))[1]]) @ flat([w])
            reverse = flat(lw.vjp(launch, x)[1](w)) @ flat([v])
            assert abs(forward - reverse) < 1e-10, f"Seed {seed}, {lanes}, {shape}, {t}:{source}"


@pytest.mark.parametrize("device", ["cpu", "cuda", "hip"], indirect=True)
def test_reproducible_gradients_have_the_bits_of_reference(device):
    def gradient(seed):
        case = Case(seed)
        values, pullback = lw.vjp(case, *on_device(case.start))
        return flat([*values, *pullback(on_device(case.like(values)))])

    compared = 0
    for seed in range(FIRST, FIRST + int(COUNT or 8)):
        try:
            with lw.Device("reference").use():
                with lw.reproducible():
                    expected = gradient(seed)
                np.testing.assert_allclose(expected, gradient(seed), rtol=1e-9, atol=1e-10)
        except (lw.Unsupported, lw.NotDifferentiable) as error:
            assert "old value" in str(error) or "cannot be reproducible" in str(error)
            continue
        with lw.reproducible():
            assert gradient(seed).tobytes() == expected.tobytes(), seed
        compared += 1
    assert compared > int(COUNT or 8) / 2
