"""A column of water falls across a tank, by smoothed particle hydrodynamics.

It writes sph_dam_break.png, with the water's speed at three times. `--quick` has fewer particles.
"""

import hashlib
import sys
from typing import Any

import numpy as np

import lanewise as lw

vec2: Any = lw.Vec[lw.float32, 2]
# The column is 1 wide and 2 high. Gravity and the water's density are 1.
TANK, SOUND, VISCOSITY = (5.0, 3.0), 20.0, 0.03
REACH = 2.6  # The radius, in spacings.
LATTICE = np.minimum(np.hypot(*np.mgrid[-3:4, -3:4]) / REACH, 1)
MASS = 1 / np.sum((1 - LATTICE) ** 4 * (1 + 4 * LATTICE))  # So that a lattice has the density 1.


@lw.struct
class Water:
    """The particles of the walls come last, and never move."""

    x: lw.InOut[vec2]
    v: lw.InOut[vec2]
    density: lw.InOut[lw.float32]
    radius: lw.float32

    def weight(self, offset: Any) -> Any:
        """Wendland's kernel times a particle's mass, and its slope divided by the distance."""
        q = lw.length(offset) / self.radius
        return MASS * (1 - q) ** 4 * (1 + 4 * q), -20 * MASS * (1 - q) ** 3 / self.radius**2

    def push(self, i: Any) -> Any:
        """The pressure over the density squared. Water does not pull."""
        return SOUND**2 * max(self.density[i] - 1, 0) / self.density[i] ** 2


@lw.kernel
def weigh(grid: lw.PointGrid, water: Water) -> None:
    i = lw.index()
    total = 0.0
    for _, offset in grid.offsets(water.x[i]):
        total += water.weight(offset)[0]
    water.density[i] = total


@lw.kernel
def accelerate(grid: lw.PointGrid, water: Water, change: lw.Out[vec2]) -> None:
    i = lw.index()
    total = vec2(0, -1)
    for j, offset in grid.offsets(water.x[i]):
        closing = min(lw.dot(water.v[j] - water.v[i], offset), 0)
        rub = -VISCOSITY * SOUND * water.radius * closing
        rub /= 2 * lw.dot(offset, offset) + 0.005 * water.radius**2
        total += (water.push(i) + water.push(j) + rub) * water.weight(offset)[1] * offset
    change[i] = total


def fill_tank(across: int) -> tuple[Water, int]:
    width, height = (round(side * across) for side in TANK)
    x, y = (np.mgrid[-3 : width + 3, -3:height].reshape(2, -1) + 0.5) / across
    is_wall = (x < 0) | (x > TANK[0]) | (y < 0)
    is_wet = ~is_wall & (x < 1) & (y < 2)
    places = np.stack([x, y], axis=1).astype(np.float32)
    start = lw.asarray(np.concatenate([places[is_wet], places[is_wall]]))
    return Water(start, lw.zeros_like(start), lw.ones(len(start)), REACH / across), is_wet.sum()


@lw.kernel
def paint(grid: lw.PointGrid, water: Water, wet: int, picture: lw.Out[lw.float32, 2]) -> None:
    row, column = lw.index(2)
    total, speed = 0.0, 0.0
    place = vec2(column, len(picture) - row) * TANK[1] / float(len(picture))
    for j, offset in grid.offsets(place):
        weight = water.weight(offset)[0] if j < wet else 0
        total, speed = total + weight, speed + weight * lw.length(water.v[j])
    picture[row, column] = speed / total if total > 0.4 else -1


def main(quick: bool = False) -> dict[float, tuple[float, float, float]]:
    """Gives, by time, the water's front, its energy, and its greatest density."""
    across = 16 if quick else 64
    water, wet = fill_tank(across)
    grid, change = lw.PointGrid(water.x, water.radius), lw.empty((wet, 2))
    rounds, steps = 100, across * 2  # A round takes 0.05, so sound goes half a spacing in a step.
    dt = 0.05 / steps

    def advance() -> None:
        for _ in range(steps):
            weigh.launch(len(water.x), grid, water)
            accelerate.launch(wet, grid, water, change)
            water.v[:wet] += dt * change
            water.x[:wet] += dt * water.v[:wet]
            grid.update(water.x)

    one_round = lw.Graph.record(lw.default_device(), advance)
    history, pictures = {}, []
    for done in range(1, rounds + 1):
        one_round.launch()
        x, v = water.x[:wet], water.v[:wet]
        energy = lw.mean(x[:, 1] + lw.sum(v * v, axis=1) / 2)
        front, densest = lw.quantile(x[:, 0], 0.995), lw.max(water.density)
        history[done / 20] = front.item(), energy.item(), densest.item()
        if done in (20, 50, 100):
            pictures.append(lw.empty((192, 320)))
            paint.launch((192, 320), grid, water, wet, pictures[-1])
        print(f"\r[{'#' * (40 * done // rounds):<40}] {done}/{rounds}", end="", flush=True)

    speeds = lw.concat(pictures, axis=1)
    colours = lw.where(speeds[..., None] < 0, 255, lw.colormap(speeds, range=(0, 2.5)))
    lw.write_png("sph_dam_break.png", colours)
    print(f"\n{wet} particles kept {history[5][1]:.0%} of their energy. See sph_dam_break.png.")
    print(f"The state's hash is {hashlib.sha256(water.x.numpy()).hexdigest()[:16]}.")
    return history


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
