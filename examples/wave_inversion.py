"""Recovers a speed field from recorded waves, by the gradient of a simulation.

It writes wave_inversion.png, with the true field beside the recovered one. `--quick` is smaller.
"""

import hashlib
import sys
from typing import Any

import numpy as np

import lanewise as lw

Field = lw.Near[lw.float32]


@lw.stencil
def wave(now: Field, before: Field, speed: Field) -> Any:
    """The first axis counts the shots, which are simulated together."""
    around = now[0, -1, 0] + now[0, 1, 0] + now[0, 0, -1] + now[0, 0, 1] - 4 * now[0, 0, 0]
    return 2 * now[0, 0, 0] - before[0, 0, 0] + speed[0, 0, 0] ** 2 * around, now[0, 0, 0]


def listen(speed: lw.Tensor, shots: lw.Tensor, rows: lw.Tensor, columns: lw.Tensor) -> lw.Tensor:
    """What the receivers hear of each shot, at every fourth step."""
    walls = lw.Boundary.mirror()
    now, before, c = (lw.Grid(shots.shape, halo=(0, 1, 1), boundary=walls) for _ in range(3))
    now.interior()[...], before.interior()[...], c.interior()[...] = shots, shots, speed
    traces = []
    for _ in range(len(speed) // 2):
        wave.advance(4, now, before, c)
        traces.append(now.interior()[:, rows, columns])
    return lw.stack(traces)


def misfit(speed: lw.Tensor, heard: lw.Tensor, *survey: lw.Tensor) -> lw.Tensor:
    return lw.sum((listen(speed, *survey) - heard) ** 2)


def make_world(size: int) -> tuple[lw.Tensor, list[lw.Tensor]]:
    """A slow disc, a fast disc and a fast bar, inside a ring of shots and receivers."""
    y, x = np.mgrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
    slow, fast = np.hypot(x + 0.3, y + 0.25) < 0.25, np.hypot(x - 0.35, y + 0.2) < 0.16
    bar = (abs(x) < 0.4) & (abs(y - 0.35) < 0.1)
    speed = 0.5 - 0.05 * slow + 0.05 * (fast | bar)
    ring = 0.85 * np.exp(2j * np.pi * np.arange(48) / 48)
    shots = [np.exp(-((abs(x + 1j * y - place) * size / 5) ** 2)) for place in ring[::6]]
    receivers = np.rint((np.stack([ring.imag, ring.real]) + 1) * (size - 1) / 2).astype(np.int32)
    survey = [np.array(shots, np.float32), *receivers]
    return lw.asarray(speed, dtype=lw.float32), [lw.asarray(each) for each in survey]


def main(quick: bool = False) -> tuple[float, float]:
    """Gives the root mean square error of the speed, at the start and at the end."""
    size, rounds = (32, 40) if quick else (64, 150)
    truth, survey = make_world(size)
    heard = listen(truth, *survey)

    speed = guess = lw.full_like(truth, 0.5)
    mean = square = lw.zeros_like(speed)
    for done in range(1, rounds + 1):
        value, slope = lw.value_and_grad(misfit)(speed, heard, *survey)
        # Adam, with one scale for all cells.
        mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * lw.mean(slope**2)
        speed = speed - 0.004 * mean / (1 - 0.9**done) / lw.sqrt(square / (1 - 0.99**done))
        bar = "#" * (40 * done // rounds)
        print(f"\r[{bar:<40}] {done}/{rounds}, misfit {value.item():.2e}", end="", flush=True)

    both = lw.concat([truth, lw.full((size, 2), 0.43), speed], axis=1)
    picture = lw.colormap(lw.repeat(lw.repeat(both, 4, axis=0), 4, axis=1), range=(0.43, 0.57))
    lw.write_png("wave_inversion.png", picture)
    first, last = (lw.sqrt(lw.mean((field - truth) ** 2)).item() for field in (guess, speed))
    print(f"\nThe speed's error fell from {first:.4f} to {last:.4f}. See wave_inversion.png.")
    print(f"The state's hash is {hashlib.sha256(speed.numpy()).hexdigest()[:16]}.")
    return first, last


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
