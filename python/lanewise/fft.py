"""Discrete Fourier transforms of any length, with NumPy's conventions.

They fuse with the elementwise work around them, and never change their operands. `portable=True`
uses Lanewise's own kernels even where cuFFT can be loaded.
"""

# The lists are packed, and not one name a line.
# fmt: off
from lanewise._core import (  # noqa: I001
    fft, fft2, fftfreq, fftn, fftshift, hfft, ifft, ifft2, ifftn, ifftshift, ihfft, irfft, irfft2,
    irfftn, rfft, rfft2, rfftfreq, rfftn,
)

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifft2", "ifftn", "ifftshift",
    "ihfft", "irfft", "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn",
]
# fmt: on
