"""Recovers a speed field from recorded waves, by the gradient of a simulation.

It writes wave_inversion.png, with the true field beside the recovered one. `--quick` is smaller,
and `--mpi` splits the grids over the ranks of `mpirun`.
"""

import hashlib
import sys
from importlib import import_module
from typing import Any

import numpy as np

import lanewise as lw

Field = lw.Near[lw.float32]


@lw.stencil
def wave(now: Field, before: Field, speed: Field) -> Any:
    """The first axis counts the shots, which are simulated together."""
    around = now[0, -1, 0] + now[0, 1, 0] + now[0, 0, -1] + now[0, 0, 1] - 4 * now[0, 0, 0]
    return 2 * now[0, 0, 0] - before[0, 0, 0] + speed[0, 0, 0] ** 2 * around, now[0, 0, 0]


class Survey:
    """Each rank has a box of the cells, and the receivers in it."""

    def __init__(self, shots: Any, receivers: Any, comm: Any) -> None:
        self.shape, self.comm = shots.shape, comm
        grid = self.grid()
        first, sizes = np.array(grid.origin()), np.array(grid.interior().shape)
        self.box = tuple(map(slice, first.tolist(), (first + sizes).tolist()))
        self.shots = lw.asarray(shots[self.box], dtype=lw.float32)
        own = receivers - first[1:]
        own = own[((own >= 0) & (own < sizes[1:])).all(axis=1)]
        self.rows, self.columns = lw.asarray(own.T, dtype=lw.int32)

    def grid(self) -> lw.Grid:
        return lw.Grid(self.shape, halo=(0, 1, 1), boundary=lw.Boundary.mirror(), comm=self.comm)

    def part_of(self, speed: lw.Tensor) -> lw.Tensor:
        return lw.broadcast_to(speed, self.shape)[self.box]

    def listen(self, speeds: lw.Tensor) -> lw.Tensor:
        """What the receivers hear of each shot, at every fourth step."""
        now, before, c = self.grid(), self.grid(), self.grid()
        now.interior()[...] = before.interior()[...] = self.shots
        c.interior()[...] = speeds
        traces = []
        for _ in range(self.shape[1] // 2):
            wave.advance(4, now, before, c)
            traces.append(now.interior()[:, self.rows, self.columns])
        return lw.stack(traces)

    def misfit_and_slope(self, speed: lw.Tensor, heard: lw.Tensor) -> tuple[lw.Tensor, lw.Tensor]:
        misfit = lw.value_and_grad(lambda speeds: lw.sum((self.listen(speeds) - heard) ** 2))
        slopes = lw.zeros(self.shape)
        value, slopes[self.box] = misfit(self.part_of(speed))
        # Only one rank has each cell, so adding up their slopes rounds nothing.
        value, slopes = (lw.all_reduce(x, "sum", self.comm) for x in (value, slopes))
        return value, lw.sum(slopes, axis=0)


def make_world(size: int, comm: Any) -> tuple[lw.Tensor, Survey]:
    """A slow disc, a fast disc and a fast bar, inside a ring of shots and receivers."""
    y, x = np.mgrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
    slow, fast = np.hypot(x + 0.3, y + 0.25) < 0.25, np.hypot(x - 0.35, y + 0.2) < 0.16
    bar = (abs(x) < 0.4) & (abs(y - 0.35) < 0.1)
    speed = 0.5 - 0.05 * slow + 0.05 * (fast | bar)
    ring = 0.85 * np.exp(2j * np.pi * np.arange(48) / 48)
    shots = [np.exp(-((abs(x + 1j * y - place) * size / 5) ** 2)) for place in ring[::6]]
    receivers = np.rint((np.stack([ring.imag, ring.real], 1) + 1) * (size - 1) / 2).astype(np.int32)
    return lw.asarray(speed, dtype=lw.float32), Survey(np.array(shots), receivers, comm)


def main(quick: bool = False, comm: Any = None) -> tuple[float, float]:
    """Gives the root mean square error of the speed, at the start and at the end."""
    size, rounds = (32, 40) if quick else (64, 150)
    truth, survey = make_world(size, comm)
    heard = survey.listen(survey.part_of(truth))
    leads = comm is None or comm.rank == 0

    speed = guess = lw.full_like(truth, 0.5)
    mean = square = lw.zeros_like(speed)
    for done in range(1, rounds + 1):
        value, slope = survey.misfit_and_slope(speed, heard)
        # Adam, with one scale for all cells.
        mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * lw.mean(slope**2)
        speed = speed - 0.004 * mean / (1 - 0.9**done) / lw.sqrt(square / (1 - 0.99**done))
        bar = "#" * (40 * done // rounds)
        if leads:
            print(f"\r[{bar:<40}] {done}/{rounds}, misfit {value.item():.2e}", end="", flush=True)

    first, last = (lw.sqrt(lw.mean((field - truth) ** 2)).item() for field in (guess, speed))
    if not leads:
        return first, last
    both = lw.concat([truth, lw.full((size, 2), 0.43), speed], axis=1)
    picture = lw.colormap(lw.repeat(lw.repeat(both, 4, axis=0), 4, axis=1), range=(0.43, 0.57))
    lw.write_png("wave_inversion.png", picture)
    print(f"\nThe speed's error fell from {first:.4f} to {last:.4f}. See wave_inversion.png.")
    print(f"The state's hash is {hashlib.sha256(speed.numpy()).hexdigest()[:16]}.")
    return first, last


if __name__ == "__main__":
    main(
        "--quick" in sys.argv,
        import_module("mpi4py.MPI").COMM_WORLD if "--mpi" in sys.argv else None,
    )
