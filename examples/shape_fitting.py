"""Fits a shape to two pictures of it, by rendering it and following the gradient of the error.

Usage: shape_fitting.py [STEPS [PICTURE.png]]
"""

import sys
from typing import Any

import numpy as np

import lanewise as lw

SIDE, BALLS, SAMPLES = 64, 10, 40
BLEND, FOG = 0.06, 0.03  # The widths of the joints between balls, and of the surface.
vec3 = lw.Vec[lw.float32, 3]


def distance(point: Any, centres: Any, radii: Any) -> Any:
    """To a surface that flows around all the balls. It is negative inside."""
    total = 1e-20
    for k in range(len(radii)):
        total += lw.exp((radii[k] - lw.length(point - centres[k])) / BLEND)
    return -BLEND * lw.log(total)


@lw.kernel
def march(centres: lw.In[vec3], radii: lw.In[lw.float32], views: lw.Out[lw.float32, 3]) -> None:
    """From the front and from the side. What is nearer is brighter."""
    view, row, column = lw.index(3)
    across, up = 2 * (column + 0.5) / SIDE - 1, 1 - 2 * (row + 0.5) / SIDE
    light, clear = 0.0, 1.0
    for k in range(SAMPLES):
        depth = 2 * (k + 0.5) / SAMPLES - 1
        point = vec3(across, up, depth) if view == 0 else vec3(depth, up, across)
        stopped = clear * (0.5 - 0.5 * lw.tanh(distance(point, centres, radii) / (2 * FOG)))
        light += stopped * (0.4 - 0.8 * depth)
        clear -= stopped
        if clear < 1e-3:
            break
    views[view, row, column] = light


def render(balls: lw.Tensor) -> lw.Tensor:
    """Each row of `balls` is a centre and a radius."""
    views = lw.empty((2, SIDE, SIDE))
    march.launch(views.shape, lw.asarray(balls[:, :3], copy=True), balls[:, 3], views)
    return views


def fit(balls: lw.Tensor, wanted: lw.Tensor, steps: int) -> lw.Tensor:
    """By Adam."""
    error_and_slope = lw.value_and_grad(lambda balls: lw.mean((render(balls) - wanted) ** 2))
    mean, square = lw.zeros_like(balls), lw.zeros_like(balls)
    for step in range(1, steps + 1):
        error, slope = error_and_slope(balls)
        mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
        pace = 0.03 * (1.02 - step / steps) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        balls = balls - pace * mean / (lw.sqrt(square) + 1e-9)
        print(f"\r[{'#' * (30 * step // steps):30}] error {error:.2e}", end="", file=sys.stderr)
    print(file=sys.stderr)
    return balls


def main(steps: str = "200", path: str = "shape_fitting.png") -> None:
    bear = [[0, -0.35, 0, 0.42], [0, 0.3, -0.1, 0.3], [-0.3, 0.62, 0, 0.12], [0.3, 0.62, 0, 0.12]]
    paws = [[-0.5, -0.2, -0.25, 0.14], [0.5, -0.2, -0.25, 0.14]]
    wanted = render(lw.asarray(bear + paws))
    turn = 2 * np.pi * (np.arange(BALLS) + 0.5) / BALLS
    ring = [0.6 * np.cos(turn), 0.6 * np.sin(turn), 0 * turn, 0.15 + 0 * turn]
    start = lw.asarray(np.stack(ring, axis=1), dtype=lw.float32)

    pictures = [render(start), render(fit(start, wanted, int(steps))), wanted]
    before, after = (lw.mean((x - wanted) ** 2) for x in pictures[:2])
    sheet = lw.reshape(lw.concat(pictures, axis=2), (2 * SIDE, 3 * SIDE))
    lw.write_png(path, lw.colormap(lw.repeat(lw.repeat(sheet, 2, axis=0), 2, axis=1)))
    print(f"The error fell {before / after:.0f} times. {path} has the start, the fit and the aim.")


if __name__ == "__main__":
    main(*sys.argv[1:])
