"""Derivatives of stencils and grids, against NumPy, analytic results and finite differences."""

import os
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw

# The boundary, and how NumPy pads with it.
PADS = {
    "periodic": (lw.Boundary.periodic(), {"mode": "wrap"}),
    "clamp": (lw.Boundary.clamp(), {"mode": "edge"}),
    "mirror": (lw.Boundary.mirror(), {"mode": "symmetric"}),
    "constant": (lw.Boundary.constant(0.5), {"constant_values": 0.5}),
}
Near = lw.Near[lw.float32]


@lw.stencil
def wave(now: Near, before: Near, speed: Near, dt: lw.float32):
    around = now[-1, 0] + now[1, 0] + now[0, -1] + now[0, 1] - 4 * now[0, 0]
    return 2 * now[0, 0] - before[0, 0] + (speed[0, 0] * dt) ** 2 * around, now[0, 0]


@lw.stencil
def drift(u: Near, k: lw.float32):
    return u[0] + k * (u[-1] - u[0])


@lw.kernel
def record(u: lw.In[lw.float32, 2], trace: lw.Out[lw.float32]):
    i = lw.index()
    trace[i] = u[1, 2 * i]


def numbers(*shape, seed=0):
    return np.random.default_rng(seed).uniform(0.5, 1, shape).astype(np.float32)


def grid_of(cells, boundary=PADS["periodic"][0], halo=1):
    grid = lw.Grid(cells.shape, halo=halo, dtype=cells.dtype, boundary=boundary)
    grid.interior()[...] = cells
    return grid


def waves_in_numpy(now, speed, dt, steps, pad):
    """The cells after each step."""
    before = now
    for _ in range(steps):
        u = np.pad(now, 1, **pad)
        around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * now
        now, before = 2 * now - before + (speed * dt) ** 2 * around, now
        yield now


def assert_slopes(slopes, function, *arguments, rtol=2e-3):
    """Along a direction for each argument, against differences of a NumPy function in float64."""
    arguments = [np.asarray(each, np.float64) for each in arguments]
    for k, slope in enumerate(slopes):
        step = 1e-6 * np.random.default_rng(k).uniform(-1, 1, arguments[k].shape)
        above, below = (
            function(*arguments[:k], arguments[k] + sign * step, *arguments[k + 1 :])
            for sign in (1, -1)
        )
        terms = slope.numpy() * step
        assert abs(terms.sum() - (above - below) / 2) <= rtol * np.linalg.norm(terms), k


def misfit(start, speed, dt, steps=19, boundary=PADS["periodic"][0]):
    now, before, c = (grid_of(cells, boundary) for cells in (start, start, speed))
    wave.advance(steps, now, before, c, dt)
    return lw.sum(now.interior() ** 2)


def wave_arguments(*shape):
    return [
        lw.asarray(each) for each in (numbers(*shape), numbers(*shape, seed=1), np.float32(0.5))
    ]


@pytest.mark.parametrize("kind", ["periodic", "mirror"])
def test_a_wave_has_the_gradient_that_numpy_finds(device, kind):
    boundary, pad = PADS[kind]
    arguments = wave_arguments(18, 70)
    value, slopes = lw.value_and_grad(misfit, (0, 1, 2))(*arguments, boundary=boundary)

    def in_numpy(*given):
        return np.sum([*waves_in_numpy(*given, 19, pad)][-1] ** 2)

    assert_slopes(slopes, in_numpy, *(each.numpy() for each in arguments))
    assert value.item() == pytest.approx(in_numpy(*(x.numpy() for x in arguments)), rel=1e-4)


def test_forward_mode_finds_the_same_slope(device):
    start, speed, dt = wave_arguments(9, 11)
    direction = numbers(9, 11, seed=2)
    slope = lw.jvp(lambda c: misfit(start, c, dt, 2), (speed,), (direction,))[1]

    def in_numpy(distance):
        moved = speed.numpy() + distance * direction.astype(np.float64)
        cells = start.numpy().astype(np.float64)
        return np.sum([*waves_in_numpy(cells, moved, 0.5, 2, PADS["periodic"][1])][-1] ** 2)

    assert slope.item() == pytest.approx((in_numpy(1e-6) - in_numpy(-1e-6)) / 2e-6, rel=1e-3)


@pytest.mark.parametrize("kind", PADS)
def test_a_linear_stencil_pulls_back_by_its_matrix(host_device, kind):
    boundary, pad = PADS[kind]

    def in_numpy(u):
        for _ in range(5):
            u = u + 0.25 * (np.pad(u, 1, **pad)[:-2] - u)
        return u

    def drifted(cells):
        u = grid_of(cells, boundary)
        drift.advance(5, u, 0.25)
        return u.interior()

    matrix = np.stack([in_numpy(unit) - in_numpy(np.zeros(40)) for unit in np.eye(40)], axis=1)
    pullback = lw.vjp(drifted, numbers(40))[1]
    for seed in (1, 2):
        weights = numbers(40, seed=seed)
        np.testing.assert_allclose(pullback(weights)[0].numpy(), weights @ matrix, rtol=1e-5)


def test_a_stored_halo_has_a_gradient(device):
    def total(padded):
        u = lw.Grid((30,), halo=1)
        u.padded()[...] = padded
        drift.advance(3, u, 0.5)
        return lw.sum(u.interior())

    # Half of the first halo cell comes in at each step, and half of the last cell goes out.
    expected = [1.5] + [1] * 27 + [7 / 8, 4 / 8, 1 / 8, 0]
    assert lw.grad(total)(numbers(32)).numpy().tolist() == expected


@pytest.mark.parametrize("kind", PADS)
def test_exchange_folds_the_halo_back(device, kind):
    boundary, pad = PADS[kind]
    weights = numbers(8, 7, seed=1)

    def total(cells):
        u = grid_of(cells, boundary, halo=(3, 2))
        u.exchange()
        return lw.sum(u.padded() * lw.asarray(weights))

    def in_numpy(cells):
        return np.sum(np.pad(cells, [(3, 3), (2, 2)], **pad) * weights)

    assert_slopes([lw.grad(total)(numbers(2, 3))], in_numpy, numbers(2, 3), rtol=1e-5)


def test_receivers_record_between_short_calls(host_device):
    def loudness(start, speed, dt):
        now, before, c = (grid_of(cells) for cells in (start, start, speed))
        traces = lw.zeros((6, 4))
        for k in range(6):
            wave.advance(1 + k % 2, now, before, c, dt)
            record.launch(4, now.interior(), traces[k])
        return lw.sum(traces**2)

    def in_numpy(*given):
        cells = [*waves_in_numpy(*given, 9, PADS["periodic"][1])]
        return sum(np.sum(cells[k][1, :8:2] ** 2) for k in (0, 2, 3, 5, 6, 8))

    arguments = wave_arguments(8, 9)
    for function in loudness, lw.checkpoint(loudness):
        slopes = lw.grad(function, (0, 1, 2))(*arguments)
        assert_slopes(slopes, in_numpy, *(each.numpy() for each in arguments))


@pytest.mark.parametrize("loops", [False, True])
def test_an_arm_that_is_not_taken_gives_zero(device, loops):
    @lw.stencil
    def root(u: Near, count: lw.int32):
        value = u[0]
        if loops:
            for _ in range(count):
                value *= 1
        return lw.sqrt(value) if value > 0 else 0.0

    def total(cells):
        u = grid_of(cells)
        root.advance(2, u, 1)
        return lw.sum(lw.sqrt(u.interior()))  # Its slope at 0 is infinite.

    slope = lw.grad(total)(np.float32([-1, 0, 256]))
    assert slope.numpy().tolist() == [0, 0, pytest.approx(2 / 8 / 256)]


def test_cells_that_the_loss_ignores_give_zero(device):
    @lw.stencil
    def logarithm(u: Near):
        return lw.log(u[0])

    def last(cells):
        u = grid_of(cells)
        logarithm.advance(2, u)
        return u.interior()[2]

    slope = lw.grad(last)(np.float32([0, 1, 4]))
    assert slope.numpy().tolist() == [0, 0, pytest.approx(1 / 4 / np.log(4))]


def test_a_value_may_be_a_cell_of_the_grid_that_is_updated(reference):
    def drifted(cells):
        u = grid_of(cells)
        drift.advance(3, u, u.interior()[2:3])
        return u.interior()

    lw.check_gradient(drifted, numbers(5))


def test_a_struct_on_the_device_has_a_gradient(host_device):
    @lw.struct
    class Line:
        slope: lw.float32
        offset: lw.float32

    @lw.kernel
    def make(given: lw.In[lw.float32], line: lw.Out[Line]):
        line[0] = Line(given[0], given[1])

    @lw.stencil
    def rule(u: Near, line: Line):
        return line.slope * u[0] + line.offset

    def total(given):
        line = lw.Buffer(np.zeros(1, Line.dtype))
        make.launch(1, given, line)
        u = grid_of(lw.ones(3))
        rule.advance(2, u, line)
        return lw.sum(u.interior())  # 3 (a² + a b + b)

    given = np.float32([2, 5])
    assert lw.grad(total)(given).numpy().tolist() == [27, 9]
    assert lw.jvp(total, (given,), (np.float32([1, 2]),))[1].item() == 45


def test_fields_may_have_other_types(host_device):
    @lw.stencil
    def grow(u: lw.Near[lw.float16], age: lw.Near[lw.int32], rate: lw.Near[lw.float64]):
        return lw.float16(u[0] * rate[0]) if age[0] < 3 else u[0], age[0] + 1

    def total(rate):
        u, age = grid_of(lw.ones(4, dtype=lw.float16)), grid_of(lw.arange(4, dtype=lw.int32))
        grow.advance(9, u, age, grid_of(rate))
        return lw.sum(u.interior())

    assert lw.grad(total)(np.full(4, 2.0)).numpy().tolist() == [12, 4, 1, 0]


def test_a_stencil_may_have_more_reads_than_a_kernel_has_arrays(host_device):
    @lw.stencil
    def product(u: Near):
        total = 1.0
        for i in (-2, -1, 0, 1, 2, 3):
            for j in (-2, -1, 0, 1, 2):
                total *= u[i, j]
        return total

    def total(cells):
        u = grid_of(cells, halo=3)
        product.advance(2, u)
        return lw.sum(u.interior())

    assert np.array_equal(lw.grad(total)(np.ones((6, 5), np.float32)).numpy(), np.full((6, 5), 900))


def test_second_derivatives(host_device):
    @lw.stencil
    def square(u: Near):
        return u[1] * u[1]

    def total(cells):
        u = grid_of(cells)
        square.advance(3, u)
        return lw.sum(u.interior())

    x, v = numbers(9), numbers(9, seed=1)
    by_forward = lw.jvp(lw.grad(total), (x,), (v,))[1]
    by_reverse = lw.grad(lambda y: lw.sum(lw.grad(total)(y) * lw.asarray(v)))(x)
    for found in by_forward, by_reverse:
        np.testing.assert_allclose(found.numpy(), 56 * x**6 * v, rtol=1e-5)


def test_a_graph_records_a_whole_gradient(host_device):
    start, speed, dt = wave_arguments(18, 70)
    both = lw.value_and_grad(lambda c: misfit(start, c, dt))
    results = []
    graph = lw.Graph.record(host_device, lambda: results.extend(both(speed)))
    for _ in range(2):
        speed *= 0.9
        graph.launch()
        for replayed, direct in zip(results, both(speed), strict=True):
            assert np.array_equal(replayed.numpy(), direct.numpy())


def test_scatter_overwrites_and_gather_is_refused(reference):
    def total(cells):
        u, v = grid_of(cells), grid_of(cells)
        u.scatter(numbers(4))
        with pytest.raises(lw.NotDifferentiable, match="stop_gradient"):
            v.gather()
        return lw.sum(u.interior() + 2 * v.interior())

    assert lw.grad(total)(numbers(4)).numpy().tolist() == [2] * 4


def test_what_has_no_derivative_is_refused_with_its_line(reference):
    @lw.stencil
    def scramble(u: Near):
        return lw.bit_cast(lw.bit_cast(u[0], lw.int32) + 1, lw.float32)

    def total(cells):
        u = grid_of(cells)
        scramble.advance(2, u)
        return lw.sum(u.interior())

    with pytest.raises(lw.NotDifferentiable, match=r"(?s)test_grid_gradients.py:\d+.*bits.*Fix: "):
        lw.grad(total)(numbers(3))


def test_a_function_with_a_slope_of_its_own_keeps_it(host_device):
    @lw.stencil
    def soften(u: Near):
        return lw.logaddexp(u[0], 0.0)

    def first(x):
        u = grid_of(x[None])
        soften.advance(2, u)
        return u.interior()[0]  # log(2 + exp(x))

    x = lw.asarray(0.0, dtype=lw.float32)
    assert lw.grad(first)(x).item() == pytest.approx(1 / 3, rel=1e-5)
    assert lw.grad(lw.grad(first))(x).item() == pytest.approx(2 / 9, rel=1e-5)


def test_a_loop_of_any_length_may_write_a_local_array(host_device):
    @lw.stencil
    def powers(u: Near, count: lw.int32):
        pair = lw.Local[lw.float32](2)
        pair[0], pair[1] = u[0], u[1]
        for k in range(count):
            pair[k % 2] *= pair[1 - k % 2]
        return pair[0]

    def total(cells):
        u = grid_of(cells)
        powers.apply(u, 3, out=u)
        return u.interior()[0]  # u[0] ** 2 * u[1] ** 3

    assert lw.grad(total)(np.float32([3, 2, 5])).numpy().tolist() == [48, 108, 0]


def test_a_host_array_that_was_a_value_may_change(host_device):
    def total(cells):
        u, k = grid_of(cells, lw.Boundary.constant(0)), np.float32([0.5])
        drift.advance(2, u, k)
        k[0] = 9
        return lw.sum(u.interior())

    assert lw.grad(total)(numbers(3)).numpy().tolist() == [1, 0.75, 0.25]


def test_a_check_still_faults(reference):
    @lw.stencil
    def guarded(u: Near):
        lw.check(u[0] < 0, "too warm")
        return 2 * u[0]

    def total(cells):
        u = grid_of(cells)
        guarded.advance(2, u)
        return lw.sum(u.interior())

    assert lw.grad(total)(-numbers(3)).numpy().tolist() == [4] * 3
    with pytest.raises(lw.KernelFault, match="too warm"):
        lw.grad(total)(numbers(3))
        reference.synchronize()


def test_memory_grows_as_the_root_of_the_steps(run_script):
    source = """
        import os
        from test_grid_gradients import lw, misfit, wave_arguments

        arguments = wave_arguments(256, 256)
        lw.grad(misfit, int(os.environ["BY"]))(*arguments, int(os.environ["STEPS"]))
        print(lw.default_device().memory_stats().peak / 320**2 / 4)
    """
    settings = {"LANEWISE_DEVICE": "cpu", "PYTHONPATH": os.pathsep.join(sys.path)}

    def fields(by, steps):
        return float(run_script(source, BY=str(by), STEPS=str(steps), **settings))

    short = fields(1, 256)
    assert short < 58 and fields(1, 2560) < 3.5 * short
    assert fields(0, 2560) < 20  # By the first cells, the stencil is linear.


def test_the_inversion_example_converges(tmp_path, monkeypatch):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "wave_inversion.py"))
    monkeypatch.chdir(tmp_path)
    with lw.Device("cpu").use():
        first, last = example["main"](quick=True)
        assert last < 0.3 * first
        assert lw.read_png("wave_inversion.png").shape[2] == 3
