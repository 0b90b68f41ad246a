"""Fourier transforms, against NumPy's in float64."""

import math
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw
from lanewise import fft

OF_REALS = ("rfft", "ihfft", "rfft2", "rfftn")


def random(shape, dtype=np.complex64):
    rng = np.random.default_rng(math.prod(np.atleast_1d(shape)))
    values = rng.standard_normal(shape) + 1j * rng.standard_normal(shape)
    return (values if np.dtype(dtype).kind == "c" else values.real).astype(dtype)


def wide(x):
    return x.astype(np.result_type(x, np.float64))


def assert_close(got, expected, roundings=4):
    """The error's norm is within a few roundings of the result's, as pocketfft's is."""
    got = got.numpy()
    assert got.shape == expected.shape
    assert got.dtype.kind == expected.dtype.kind
    assert np.linalg.norm(got - expected) <= (
        roundings * np.finfo(got.dtype).eps * np.linalg.norm(expected)
    )


def check(name, shape, dtype=np.float32, **options):
    """On `cuda` it checks both our kernels and whatever the default is."""
    x = random(shape, dtype if name in OF_REALS else np.result_type(dtype, np.complex64))
    given, expected = lw.asarray(x), getattr(np.fft, name)(wide(x), **options)
    for portable in [True, False][: 1 + given.device.name.startswith("cuda")]:
        got = getattr(fft, name)(given, **options, portable=portable)
        assert lw.finfo(got.dtype).bits == np.finfo(dtype).bits
        assert_close(got, expected, 4 if portable else 12)
    np.testing.assert_array_equal(given.numpy(), x)


# One stage; several; butterflies that the threads share unevenly; a large radix; a convolution.
@pytest.mark.parametrize("n", [1, 2, 12, 17, 64, 90, 131])
def test_complex_lengths(device, n):
    check("fft", (3, n))
    check("ifft", (3, n))


@pytest.mark.parametrize("n", [1, 2, 9, 48, 262])
def test_real_lengths(device, n):
    """The spectra are random, so they have imaginary parts that must be ignored."""
    check("rfft", (5, n))
    check("ihfft", (5, n))
    check("irfft", (5, n // 2 + 1), n=n)
    check("hfft", (5, n // 2 + 1), n=n)


@pytest.mark.parametrize(("name", "n"), [("fft", 36864), ("rfft", 73728), ("ifft", 16411)])
def test_axes_that_take_several_passes(device, name, n):
    if device.name == "reference":
        n = {36864: 2304, 73728: 4608, 16411: 1031}[n]
    elif device.name.startswith("webgpu"):
        n = {36864: 8192, 73728: 16384, 16411: 4001}[n]
    assert re.search(
        r"passes \(\d+, \d+", lw.explain(getattr(fft, name)(lw.ones(n), portable=True))
    )
    check(name, n)


def test_cufft_is_used_unless_it_is_avoided_or_slower(cuda):
    x = lw.eval(lw.ones((4096, 256), dtype=lw.complex64))
    assert "cuFFT" not in lw.explain(fft.fft(x, portable=True))
    assert "cuFFT" not in lw.explain(fft.fft(x * x))
    if "cuFFT" not in lw.explain(fft.fft(x)):
        pytest.skip("cuFFT is not installed")
    for n in range(2, 70):  # More plans than are kept.
        assert_close(fft.fft(x[0], n=n), np.fft.fft(np.ones(n)), 12)


def test_many_lengths_on_cpu():
    with lw.Device("cpu").use():
        for rows, n in [*((17, n) for n in range(1, 128)), (1, 2018), (2, 4096), (1, 5000)]:
            check("fft", (rows, n))
            check("rfft", (rows, n))
            check("irfft", (rows, n // 2 + 1), n=n)
        check("fftn", (21, 320, 320), axes=(1, 2))  # It is cut into batches.


def test_float64(device):
    if device.name.startswith("webgpu"):
        pytest.skip("WebGPU need not have float64")
    check("fft", (2, 131), np.float64)
    check("irfft", 2561, np.float64)


def test_several_axes(device):
    check("fftn", (6, 5, 12))
    check("rfft2", (2, 12, 12), norm="ortho")
    check("irfftn", (6, 5, 4), s=(7, 6), axes=(2, 0), norm="forward")
    check("rfftn", (6, 3, 4), s=(3, 8), axes=(2, 0))


def test_arguments_follow_numpy(host_device):
    for norm in ("backward", "ortho", "forward", None):
        for name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft"):
            check(name, (4, 6), norm=norm)
    check("fft", (5, 3), n=8, axis=0)
    check("rfft", (3, 9), n=4)
    check("irfft", (3, 9), n=5)
    check("ifft2", (2, 3, 4), s=(-1, 2))
    check("irfft2", (2, 3, 4))
    check("ifftn", (2, 1, 3, 1), axes=(1, 3))
    x = random((2, 3, 4))
    assert_close(fft.fftn(lw.asarray(x), s=(2, 5)), np.fft.fftn(wide(x), (2, 5), (1, 2)))
    assert_close(fft.fftn(lw.asarray(x), axes=()), wide(x))
    assert_close(
        fft.fft(lw.reshape(lw.asarray(x), (1,) * 5 + x.shape))[0, 0, 0, 0, 0], np.fft.fft(x)
    )


def test_types(reference):
    results = {lw.float16: lw.complex64, lw.float32: lw.complex64, lw.float64: lw.complex128}
    for given, expected in (results | {lw.int8: lw.complex128, lw.bool: lw.complex128}).items():
        got = fft.fft(lw.ones(4, dtype=given))
        assert got.dtype == expected
        assert got.numpy().tolist() == [4, 0, 0, 0]
    assert lw.angle(fft.ifft(lw.asarray([-1.0, -1.0])))[0] > 3


def test_empty_tensors(device):
    assert fft.rfft(lw.zeros((0, 6))).shape == (0, 4)
    assert fft.irfft2(lw.zeros((0, 3, 4), dtype=lw.complex64)).dtype == lw.float32
    assert fft.fft(lw.zeros((2, 0)), n=2).numpy().tolist() == [[0, 0], [0, 0]]


def test_any_strides(device):
    x = random((12, 25))
    given = lw.asarray(x)
    for view in (lambda a: a[::-1, 1::2], lambda a: a[:, :12].T, lambda a: a[3:4, 13:]):
        assert_close(fft.fft(view(given)), np.fft.fft(wide(view(x))))
    assert_close(fft.rfft(lw.imag(given)[:, 1:13]), np.fft.rfft(wide(x).imag[:, 1:13]))
    reals = lw.reshape(lw.view_as_real(given), (-1,))
    assert_close(fft.rfft(reals[1:13]), np.fft.rfft(wide(reals.numpy()[1:13])))


def test_a_nan_stays_in_its_line(device):
    x = random((5, 48), np.float32)
    x[2, 7] = np.nan
    assert np.isnan(fft.rfft(lw.asarray(x)).numpy()).any(axis=1).tolist() == [0, 0, 1, 0, 0]


def test_a_filter_is_two_transforms_and_nothing_else(device):
    x, h = random((3, 64)), random(64)
    filtered = fft.ifft(fft.fft(lw.asarray(x), portable=True) * lw.asarray(h), portable=True)
    assert [line[:3] for line in lw.explain(filtered).splitlines()] == ["fft", "fft"]
    assert_close(filtered, np.fft.ifft(np.fft.fft(wide(x)) * h))


def test_work_before_and_after_is_fused(device):
    x, window = random((5, 48), np.float32), np.hanning(48).astype(np.float32)
    spectrum = fft.rfft(lw.asarray(x) * lw.asarray(window))
    power, shifted = lw.abs(spectrum) ** 2, spectrum * 2j + 1
    del spectrum
    plan = lw.explain(power, shifted)
    assert re.fullmatch(r"fft .* before, .* after: reads 1152 bytes, writes 1500", plan)
    lw.eval(power, shifted)
    expected = np.fft.rfft(wide(x) * window)
    assert_close(power, abs(expected) ** 2, 8)
    assert_close(shifted, expected * 2j + 1)


def test_work_that_cannot_be_fused(host_device):
    x, order = random((6, 8)), np.array([3, 1, 4, 1, 5, 0, 2, 6], np.int32)

    def program(xp, x, order):
        spectrum = xp.fft.fft(xp.take(x - xp.mean(x, axis=0), order, axis=1))
        return xp.fft.ifft2(xp.fft.fftshift(spectrum) * spectrum[::-1]).T * xp.max(abs(spectrum))

    assert_close(program(lw, lw.asarray(x), lw.asarray(order)), program(np, wide(x), order), 8)


def test_a_later_write_changes_no_result(device):
    x = random((3, 64))
    given = lw.asarray(x)
    spectrum = fft.fft(given)
    given[1] = 0
    assert_close(spectrum, np.fft.fft(wide(x)))


def test_a_graph_reads_its_input_at_each_replay(device):
    given, out = lw.zeros((3, 131), dtype=lw.complex64), lw.zeros((3, 131), dtype=lw.complex64)

    def work():
        out[...] = fft.ifft(given)

    graph = lw.Graph.record(device, work)
    for x in (random((3, 131)), random((3, 131)) ** 2):
        given[...] = lw.asarray(x)
        graph.launch()
        assert_close(out, np.fft.ifft(wide(x)), 12)


def test_frequencies_and_shifts(device):
    for n in (1, 6, 7):
        assert_close(fft.fftfreq(n, d=0.3), np.fft.fftfreq(n, 0.3))
        assert_close(fft.rfftfreq(n), np.fft.rfftfreq(n))
    x = random((4, 5))
    for axes in (None, 1):
        assert_close(fft.fftshift(lw.asarray(x), axes=axes), np.fft.fftshift(x, axes), 0)
        assert_close(fft.ifftshift(lw.asarray(x), axes=axes), np.fft.ifftshift(x, axes), 0)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: fft.fft(x, n=0), ValueError, r"axis 1 of the shape \(2, 1\) .* 0 points"),
        (lambda x: fft.fft(x, n=-1), ValueError, "-1 points"),
        (fft.irfft, ValueError, "0 points"),
        (lambda x: fft.fft(x, axis=2), ValueError, "no axis 2"),
        (lambda x: fft.fft2(x[0]), ValueError, "no axis -2"),
        (lambda x: fft.fftn(x, axes=(0, -2)), ValueError, "twice"),
        (lambda x: fft.fftn(x, s=(2, 2, 2)), ValueError, r"\(2, 2, 2\) are given for 2 axes"),
        (lambda x: fft.rfftn(x, axes=()), ValueError, "no axis"),
        (lambda x: fft.fft(x, norm="unit"), ValueError, "unit"),
        (lambda x: fft.rfft(x * 1j), TypeError, "complex64"),
        (lambda _: fft.fftfreq(0), ValueError, "0 samples"),
        (lambda _: fft.fftfreq(4, dtype=lw.int32), TypeError, "int32"),
    ],
)
def test_refusals(reference, call, error, message):
    with pytest.raises(error, match=message + r"(.|\n)*Fix:"):
        call(lw.ones((2, 1)))


@pytest.mark.parametrize(
    "f",
    [
        lambda x: fft.fft(x, n=7, norm="ortho"),
        lambda x: fft.ifft2(x * (1 + 2j)),
        lambda x: fft.rfft(x, axis=0),
        lambda x: fft.ihfft(x),
        lambda x: fft.rfft2(x.T),
        lambda x: fft.irfft2(lw.make_complex(x, x * x)),
        lambda x: fft.hfft(lw.make_complex(x * x, x), n=5),
    ],
)
def test_derivatives(reference, f):
    x = lw.asarray(random((3, 4), np.float64))

    def energy(x):
        return lw.sum(lw.abs(f(x) + 1) ** 4)

    lw.check_gradient(f, x)
    lw.check_gradient(lw.grad(energy), x)


def test_the_gradient_of_a_spectrum_follows_parseval(device):
    x = random((3, 64), np.float32)
    slope = lw.grad(lambda x: lw.sum(lw.abs(fft.fft(x)) ** 2))(lw.asarray(x))
    assert_close(slope, 128 * wide(x), 12)


def test_the_navier_stokes_example(tmp_path, monkeypatch):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "navier_stokes.py"))
    monkeypatch.chdir(tmp_path)
    with lw.Device("cpu").use():
        assert example["main"](quick=True) < 2e-5
        assert lw.read_png("navier_stokes.png").shape == (64, 64, 3)
        # That vortex has no advection. For the stream function cos(x) + cos(2 y), it is known.
        x, y = example["points"](64)
        start = lw.cos(x) + 4 * lw.cos(2 * y)
        flow = example["Flow"](start, viscosity=0, dt=0.002)
        flow.advance(1)
        rate = (flow.vorticity() - start) / flow.dt
        np.testing.assert_allclose(rate.numpy(), (6 * lw.sin(x) * lw.sin(2 * y)).numpy(), atol=0.03)
        # Without viscosity it changes the flow, but keeps its energy and enstrophy.
        flow = example["Flow"](start, viscosity=0, dt=0.01)
        flow.advance(100)
        assert float(lw.max(abs(flow.vorticity() - start))) > 2
        assert flow.energy() == pytest.approx(1.25, rel=1e-4)
        assert float(lw.mean(flow.vorticity() ** 2)) == pytest.approx(8.5, rel=1e-4)
