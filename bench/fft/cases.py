"""The workloads, each written once for any library with NumPy's `fft`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Work = Callable[[Any, Any, Any], Any]  # Of the module `fft`, the signal and a filter.


@dataclass(frozen=True)
class Case:
    work: Work
    shape: tuple[int, ...]
    dtype: str = "complex64"
    filter_shape: tuple[int, ...] = (1,)
    # cuFFT heeds imaginary parts that no real signal has, so half a spectrum must be a true one.
    is_half_spectrum: bool = False


def of(name: str, *shape: int, dtype: str = "complex64", **options: Any) -> Case:
    return Case(lambda fft, x, _: getattr(fft, name)(x, **options), shape, dtype)


def back_to_real(*shape: int) -> Case:
    return Case(lambda fft, x, _: fft.irfftn(x), shape, "float32", is_half_spectrum=True)


def row_filter(*shape: int) -> Case:
    return Case(lambda fft, x, h: fft.ifft(fft.fft(x) * h), shape, filter_shape=shape[-1:])


def image_filter(rows: int, columns: int) -> Case:
    def work(fft: Any, x: Any, h: Any) -> Any:
        return fft.irfft2(fft.rfft2(x) * h)

    return Case(work, (rows, columns), "float32", (rows, columns // 2 + 1))


def power_spectrum(*shape: int) -> Case:
    return Case(lambda fft, x, _: abs(fft.rfft(x)) ** 2, shape, "float32")


POWERS_OF_TWO = {
    "16,384 rows of 4,096": of("fft", 16384, 4096),
    "8,192²": of("fft2", 8192, 8192),
    "256³": of("fftn", 256, 256, 256),
}
OTHER_LENGTHS = {
    "65,536 rows of 1,000": of("fft", 65536, 1000),
    "65,536 rows of 1,009": of("fft", 65536, 1009),
}
FUSED = {
    "A filter of 16,384 rows of 4,096": row_filter(16384, 4096),
    "A filter of a real 4,096² image": image_filter(4096, 4096),
    "The power spectra of 65,536 real rows of 1,024": power_spectrum(65536, 1024),
}
# No schedule was tuned on these.
HELD_OUT_POWERS = {
    "Held out: 4 rows of 2²³": of("fft", 4, 1 << 23),
    "Held out: 512 planes of 128 × 512, complex128": of("fft2", 512, 128, 512, dtype="complex128"),
    "Held out: real, 32,768 rows of 2,048": of("rfft", 32768, 2048, dtype="float32"),
}
HELD_OUT_OTHERS = {
    "Held out: 30 planes of 1,080 × 1,920": of("fft2", 30, 1080, 1920),
    "Held out: 20,000 rows of 3,003": of("fft", 20000, 3003),
    "Held out: 100 rows of 100,003": of("fft", 100, 100003),
    "Held out: back to real, 360³": back_to_real(360, 360, 360),
}
ON_GPU = POWERS_OF_TWO | OTHER_LENGTHS | FUSED | HELD_OUT_POWERS | HELD_OUT_OTHERS

ON_CPU = {
    "2,048 rows of 4,096": of("fft", 2048, 4096),
    "2,048²": of("fft2", 2048, 2048),
    "256³": of("fftn", 256, 256, 256),
    "8,192 rows of 1,000": of("fft", 8192, 1000),
    "8,192 rows of 1,009": of("fft", 8192, 1009),
    "A filter of a real 2,048² image": image_filter(2048, 2048),
    "1,000 rows of 3,003, complex128": of("fft", 1000, 3003, dtype="complex128"),
    "4,096 rows of 1,024, complex128": of("fft", 4096, 1024, dtype="complex128"),
    "Real, 20,000 rows of 400": of("rfft", 20000, 400, dtype="float32"),
    "Real, 64 rows of 131,072": of("rfft", 64, 131072, dtype="float32"),
    "Held out: one row of 3 × 2²⁰, complex128": of("fft", 3 << 20, dtype="complex128"),
    "Held out: 4 planes of 720 × 1,280": of("fft2", 4, 720, 1280),
    "Held out: 600 rows of 6,000": of("fft", 600, 6000),
    "Held out: 40 rows of 20,011": of("fft", 40, 20011),
    "Held out: back to real, 200³": back_to_real(200, 200, 200),
}
