"""Programs that were written before the scheduler was tuned, and measured only after."""

from typing import Any

import numpy as np
from programs.program import Array, Program

VELOCITIES = [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)]
WEIGHTS = [4 / 9, *[1 / 9] * 4, *[1 / 36] * 4]


def fdtd(xp: Any, ex: Any, ey: Any, hz: Any) -> Any:
    for _ in range(3):
        ey = xp.put(ey, np.s_[1:], ey[1:] - 0.5 * (hz[1:] - hz[:-1]))
        ex = xp.put(ex, np.s_[:, 1:], ex[:, 1:] - 0.5 * (hz[:, 1:] - hz[:, :-1]))
        curl = ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]
        hz = xp.put(hz, np.s_[:-1, :-1], hz[:-1, :-1] - 0.7 * curl)
    return ex, ey, hz


def group_norm(xp: Any, x: Any, scale: Any, shift: Any) -> Any:
    groups = xp.reshape(x, (x.shape[0], 32, -1))
    mean = xp.mean(groups, axis=2, keepdims=True)
    normal = (groups - mean) / xp.sqrt(xp.var(groups, axis=2, keepdims=True) + 1e-5)
    h = xp.reshape(normal, x.shape) * scale[:, None, None] + shift[:, None, None]
    return h / (1 + xp.exp(-h))


def lattice(xp: Any, f: Any) -> Any:
    moved = [xp.roll(f[k], shift, axis=(0, 1)) for k, shift in enumerate(VELOCITIES)]
    density = sum(moved)
    u, v = (
        sum(c[axis] * part for c, part in zip(VELOCITIES, moved, strict=True) if c[axis]) / density
        for axis in (0, 1)
    )
    speed = 1.5 * (u * u + v * v)
    after = []
    for (cu, cv), weight, part in zip(VELOCITIES, WEIGHTS, moved, strict=True):
        along = 3 * (cu * u + cv * v)
        balanced = weight * density * (1 + along + 0.5 * along * along - speed)
        after.append(part + 1.2 * (balanced - part))
    return xp.stack(after)


def arc_distance(xp: Any, theta: Any, phi: Any, other_theta: Any, other_phi: Any) -> Any:
    across = xp.cos(theta) * xp.cos(other_theta) * xp.sin((other_phi - phi) / 2) ** 2
    part = xp.sin((other_theta - theta) / 2) ** 2 + across
    return 2 * xp.atan2(xp.sqrt(part), xp.sqrt(1 - part))


def lstm(xp: Any, x: Any, h: Any, c: Any, from_x: Any, from_h: Any, bias: Any) -> Any:
    def sigmoid(z: Any) -> Any:
        return 1 / (1 + xp.exp(-z))

    n = h.shape[1]
    gates = x @ from_x + h @ from_h + bias
    entry, forget, cell, out = (gates[:, k * n : (k + 1) * n] for k in range(4))
    c = sigmoid(forget) * c + sigmoid(entry) * xp.tanh(cell)
    return sigmoid(out) * xp.tanh(c), c


def kernel_regression(xp: Any, queries: Any, points: Any, values: Any) -> Any:
    weights = xp.exp(-2 * xp.sum((queries[:, None] - points[None]) ** 2, axis=-1))
    return xp.sum(weights * values, axis=1) / xp.sum(weights, axis=1)


HELD_OUT = [
    Program("FDTD, in place", fdtd, lambda n: [Array((n(4096, 2), n(4096, 2)))] * 3, updates=3),
    Program(
        "Group norm and SiLU",
        group_norm,
        lambda n: [Array((n(64, 16), 256, n(64), n(64))), *[Array((256,))] * 2],
    ),
    Program("D2Q9 lattice Boltzmann", lattice, lambda n: [Array((9, n(4096, 4), n(2048, 4)), 0.5)]),
    Program("Arc distance", arc_distance, lambda n: [Array((n(1 << 25, 16),), 0)] * 4),
    Program(
        "An LSTM cell",
        lstm,
        lambda n: [
            *[Array((n(32768, 16), n(128)))] * 3,
            *[Array((n(128), 4 * n(128)), -0.2, 0.2)] * 2,
            Array((4 * n(128),)),
        ],
    ),
    Program(
        "Kernel regression",
        kernel_regression,
        lambda n: [*[Array((n(16384, 8), 4))] * 2, Array((n(16384, 8),), 0)],
    ),
]
