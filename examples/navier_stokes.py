"""Solves the Navier-Stokes equations on a periodic square, by a pseudo-spectral method.

Two shear layers roll up into vortices. It writes their vorticity to navier_stokes.png, after it has
checked the solver against the decay of a Taylor-Green vortex. `--quick` is smaller.
"""

import hashlib
import math
import sys

import lanewise as lw
from lanewise import fft


class Flow:
    """An incompressible flow on a square of side 2 pi, as the spectrum of its vorticity."""

    def __init__(self, vorticity: lw.Tensor, viscosity: float, dt: float) -> None:
        size, real = len(vorticity), vorticity.dtype
        self.shape, self.dt = vorticity.shape, dt
        kx = fft.rfftfreq(size, 1 / size, dtype=real)
        ky = fft.fftfreq(size, 1 / size, dtype=real)[:, None]
        squared = kx**2 + ky**2
        # Products of the waves below two thirds of the grid's limit cannot alias to any of them.
        kept = lw.astype((kx < size / 3) & (abs(ky) < size / 3), real)
        to_stream = lw.where(squared == 0, 0, 1 / squared)
        half_decay = lw.exp(-viscosity * squared * dt / 2)
        self.kx, self.ky, self.kept, self.to_stream, self.half_decay = lw.eval(
            kx, ky, kept, to_stream, half_decay
        )
        self.spectrum = lw.eval(fft.rfft2(vorticity) * self.kept)

    def field(self, spectrum: lw.Tensor) -> lw.Tensor:
        return fft.irfft2(spectrum, self.shape)

    def velocity(self, spectrum: lw.Tensor) -> tuple[lw.Tensor, lw.Tensor]:
        stream = spectrum * self.to_stream
        return self.field(1j * self.ky * stream), self.field(-1j * self.kx * stream)

    def advection(self, spectrum: lw.Tensor) -> lw.Tensor:
        """The vorticity's rate of change without viscosity. Its products run inside the FFTs."""
        u, v = self.velocity(spectrum)
        along_x, along_y = (self.field(1j * k * spectrum) for k in (self.kx, self.ky))
        return -self.kept * fft.rfft2(u * along_x + v * along_y)

    def advance(self, steps: int) -> None:
        """Runge-Kutta of order four, with a factor that integrates the viscosity exactly."""
        dt, decay = self.dt, self.half_decay
        for _ in range(steps):
            now = self.spectrum
            a = self.advection(now)
            b = self.advection(decay * (now + dt / 2 * a))
            c = self.advection(decay * now + dt / 2 * b)
            d = self.advection(decay * (decay * now + dt * c))
            self.spectrum = lw.eval(
                decay * (decay * (now + dt / 6 * a) + dt / 3 * (b + c)) + dt / 6 * d
            )

    def vorticity(self) -> lw.Tensor:
        return self.field(self.spectrum)

    def energy(self) -> float:
        u, v = self.velocity(self.spectrum)
        return float(lw.mean(u * u + v * v) / 2)


def points(size: int, dtype: lw.DType = lw.float32) -> tuple[lw.Tensor, lw.Tensor]:
    x = lw.linspace(0, 2 * math.pi, size, endpoint=False, dtype=dtype)
    return x, x[:, None]


def taylor_green_error(size: int, dtype: lw.DType = lw.float32) -> float:
    """That vortex keeps its shape, and decays as exp(-2 * viscosity * t)."""
    x, y = points(size, dtype)
    start = 2 * lw.sin(x) * lw.sin(y)
    flow = Flow(start, viscosity=0.1, dt=0.02)
    flow.advance(50)
    return float(lw.max(abs(flow.vorticity() - start * math.exp(-0.2))))


def shear_layers(size: int, dtype: lw.DType = lw.float32) -> lw.Tensor:
    """The vorticity of a jet along x, with a slight wave across it."""
    x, y = points(size, dtype)
    width = math.pi / 15
    upper, lower = (1 / lw.cosh((y - middle * math.pi) / width) ** 2 for middle in (1.5, 0.5))
    vorticity: lw.Tensor = (upper - lower) / width + 0.05 * lw.cos(x)
    return vorticity


def main(quick: bool = False) -> float:
    """Gives the error for the Taylor-Green vortex."""
    size, rounds = (64, 4) if quick else (256, 40)
    error = taylor_green_error(size)
    print(f"A Taylor-Green vortex is within {error:.1e} of the exact solution.")

    flow = Flow(shear_layers(size), viscosity=0.05 / size, dt=2.56 / size)
    for done in range(1, rounds + 1):
        flow.advance(25)
        bar = "#" * (40 * done // rounds)
        print(f"\r[{bar:<40}] {done}/{rounds}, energy {flow.energy():.5f}", end="", flush=True)
    lw.write_png("navier_stokes.png", lw.colormap(flow.vorticity(), range=(-5, 5)))
    print("\nSee navier_stokes.png.")
    print(f"The state's hash is {hashlib.sha256(flow.vorticity().numpy()).hexdigest()[:16]}.")
    return error


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
