"""The workloads of workloads.cpp in array operations, for PyTorch and JAX.

A step takes the fields and a `near(u, radius)`, which gives a function from offsets to arrays.
"""

from collections.abc import Callable
from typing import Any

Fields = tuple[Any, ...]
Near = Callable[[Any, int], Callable[..., Any]]


def laplacian(u: Any) -> Any:
    return u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1) - 4 * u(0, 0)


def heat(fields: Fields, near: Near) -> Fields:
    return (fields[0] + 0.1 * laplacian(near(fields[0], 1)),)


def nine_point(fields: Fields, near: Near) -> Fields:
    u = near(fields[0], 1)
    sides = u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1)
    corners = u(-1, -1) + u(-1, 1) + u(1, -1) + u(1, 1)
    return (fields[0] + 0.1 * (sides + 0.25 * corners - 5 * fields[0]),)


def wave(fields: Fields, near: Near) -> Fields:
    u, before = fields
    return 2 * u - before + 0.1 * laplacian(near(u, 1)), u


def seven_point(fields: Fields, near: Near) -> Fields:
    u = near(fields[0], 1)
    around = u(-1, 0, 0) + u(1, 0, 0) + u(0, -1, 0) + u(0, 1, 0) + u(0, 0, -1) + u(0, 0, 1)
    return (fields[0] + 0.1 * (around - 6 * fields[0]),)


def minmod(xp: Any, before: Any, after: Any) -> Any:
    side = 1.3 * xp.where(abs(before) < abs(after), before, after)
    centred = 0.5 * (before + after)
    return xp.where(before * after > 0, xp.where(abs(side) < abs(centred), side, centred), 0.0)


def flow(xp: Any, h: Any, hu: Any, hv: Any) -> tuple[Fields, Any, Any]:
    u = hu * (2 * h / (h * h + xp.clip(h * h, 1e-12, None)))
    flux = (hu, hu * u + 0.5 * 9.81 * h * h, hv * u)
    return flux, u, xp.sqrt(9.81 * xp.clip(h, 0.0, None))


def central_upwind(xp: Any, left: Fields, right: Fields) -> list[Any]:
    (f, u, c), (g, v, d) = flow(xp, *left), flow(xp, *right)
    slow = xp.clip(xp.minimum(u - c, v - d), None, 0.0)
    fast = xp.clip(xp.maximum(u + c, v + d), 0.0, None)
    scale = 1 / xp.clip(fast - slow, 1e-12, None)
    return [
        (fast * f[k] - slow * g[k] + slow * fast * (right[k] - left[k])) * scale for k in range(3)
    ]


def cut(u: Any, axis: int, begin: int, end: int | None) -> Any:
    return u[begin:end] if axis == 0 else u[:, begin:end]


def kurganov_petrova(xp: Any, fields: Fields, padded: Fields) -> Fields:
    """`padded` has a halo of 2. Each slope and each flux is computed once."""
    result = list(fields)
    for axis, order in ((0, (0, 2, 1)), (1, (0, 1, 2))):
        left, right = [], []
        for k in order:
            line = cut(padded[k], 1 - axis, 2, -2)
            jumps = cut(line, axis, 1, None) - cut(line, axis, 0, -1)
            half = 0.5 * minmod(xp, cut(jumps, axis, 0, -1), cut(jumps, axis, 1, None))
            left.append(cut(cut(line, axis, 1, -1) + half, axis, 0, -1))
            right.append(cut(cut(line, axis, 1, -1) - half, axis, 1, None))
        fluxes = central_upwind(xp, tuple(left), tuple(right))
        for k in range(3):
            change = cut(fluxes[k], axis, 1, None) - cut(fluxes[k], axis, 0, -1)
            result[order[k]] = result[order[k]] - 0.02 * change
    return tuple(result)
