"""Array programs as a NumPy user writes them, with one source for every library.

`xp.put(a, index, b)` is `a[index] = b`, and gives `a`, because JAX has no assignment.
"""

from typing import Any

import numpy as np
from programs.program import Array, Program


def layer_norm(xp: Any, x: Any, scale: Any, shift: Any) -> Any:
    centred = x - xp.mean(x, axis=-1, keepdims=True)
    variance = xp.mean(centred * centred, axis=-1, keepdims=True)
    return centred / xp.sqrt(variance + 1e-5) * scale + shift


def adam(xp: Any, p: Any, g: Any, m: Any, v: Any) -> Any:
    m = 0.9 * m + 0.1 * g
    v = 0.999 * v + 0.001 * g * g
    return p - 1e-3 * (m / 0.65) / (xp.sqrt(v / 0.01) + 1e-8), m, v


def statistics(xp: Any, x: Any) -> Any:
    return xp.sum(x), xp.sum(x * x), xp.min(x), xp.max(x)


def nearest(xp: Any, x: Any, centres: Any) -> Any:
    return xp.min(xp.sum((x[:, None] - centres[None]) ** 2, axis=-1), axis=1)


def diffusion(xp: Any, u: Any, coefficient: Any) -> Any:
    lap = 4 * u[1:-1, 1:-1] - (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
    down = lap[1:, 1:-1] - lap[:-1, 1:-1]
    down = xp.where(down * (u[2:-1, 2:-2] - u[1:-2, 2:-2]) > 0, 0, down)
    across = lap[1:-1, 1:] - lap[1:-1, :-1]
    across = xp.where(across * (u[2:-2, 2:-1] - u[2:-2, 1:-2]) > 0, 0, across)
    divergence = down[1:] - down[:-1] + across[:, 1:] - across[:, :-1]
    return u[2:-2, 2:-2] - coefficient[2:-2, 2:-2] * divergence


def conjugate_gradients(xp: Any, b: Any) -> Any:
    x, r, p = xp.zeros_like(b), b, b
    length = xp.sum(r * r)
    for _ in range(10):
        q = 2.5 * p - xp.roll(p, 1) - xp.roll(p, -1)
        step = length / xp.sum(p * q)
        x = x + step * p
        r = r - step * q
        before, length = length, xp.sum(r * r)
        p = r + length / before * p
    return x


def rotary(xp: Any, x: Any, cos: Any, sin: Any) -> Any:
    return x * cos + xp.concat([-x[..., 64:], x[..., :64]], axis=-1) * sin


def softmax(xp: Any, x: Any) -> Any:
    powers = xp.exp(x - xp.max(x, axis=-1, keepdims=True))
    return powers / xp.sum(powers, axis=-1, keepdims=True)


def cross_entropy(xp: Any, logits: Any, labels: Any) -> Any:
    shifted = logits - xp.max(logits, axis=1, keepdims=True)
    logs = shifted - xp.log(xp.sum(xp.exp(shifted), axis=1, keepdims=True))
    return -xp.mean(xp.take_along_axis(logs, labels[:, None], axis=1))


def perceptron(xp: Any, x: Any, first: Any, bias: Any, second: Any, last_bias: Any) -> Any:
    h = x @ first + bias
    h = 0.5 * h * (1 + xp.tanh(0.7978845608 * (h + 0.044715 * h**3)))
    return h @ second + last_bias


def dense(xp: Any, x: Any, weights: Any, bias: Any) -> Any:
    return xp.maximum(x @ weights + bias, 0)


def batch_norm(xp: Any, x: Any, scale: Any, shift: Any) -> Any:
    normal = (x - xp.mean(x, axis=0)) / xp.sqrt(xp.var(x, axis=0) + 1e-5)
    return xp.maximum(normal * scale + shift, 0)


def embedding(xp: Any, table: Any, tokens: Any, places: Any, scale: Any) -> Any:
    h = table[tokens] + places
    return h / xp.sqrt(xp.mean(h * h, axis=-1, keepdims=True) + 1e-6) * scale


def jacobi(xp: Any, a: Any, b: Any) -> Any:
    def smoothed(u: Any) -> Any:
        return 0.2 * (u[1:-1, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] + u[2:, 1:-1] + u[:-2, 1:-1])

    for _ in range(4):
        b = xp.put(b, np.s_[1:-1, 1:-1], smoothed(a))
        a = xp.put(a, np.s_[1:-1, 1:-1], smoothed(b))
    return a, b


def gravity(xp: Any, x: Any, mass: Any) -> Any:
    apart = x[None] - x[:, None]
    squared = xp.sum(apart * apart, axis=-1) + 0.01
    return xp.sum(apart * (mass / (squared * xp.sqrt(squared)))[..., None], axis=1)


def gemver(xp: Any, a: Any, u: Any, v: Any, y: Any) -> Any:
    a = a + u[:, None] * v + y[:, None] * u
    x = 1.2 * (y @ a) + v
    return a, 1.5 * (a @ x)


def blur(xp: Any, x: Any) -> Any:
    p = xp.pad(x, ((0, 0), (1, 1), (1, 1)))
    rows = p[:, :-2] + 2 * p[:, 1:-1] + p[:, 2:]
    return (rows[..., :-2] + 2 * rows[..., 1:-1] + rows[..., 2:]) / 16


def mandelbrot(xp: Any, real: Any, imaginary: Any) -> Any:
    a, b = real, imaginary
    for _ in range(4):
        a, b = a * a - b * b + real, 2 * a * b + imaginary
    return xp.minimum(a * a + b * b, 4)


FIRST = [
    Program(
        "Layer norm",
        layer_norm,
        lambda n: [Array((n(32768, 16), n(4096))), *[Array((n(4096),))] * 2],
    ),
    Program(
        "An Adam step",
        adam,
        lambda n: [*[Array((n(1 << 26, 16),))] * 3, Array((n(1 << 26, 16),), 0.1)],
    ),
    Program("Four statistics", statistics, lambda n: [Array((n(1 << 27, 16),), 0)]),
    Program(
        "Nearest of 64 centres",
        nearest,
        lambda n: [Array((n(1 << 19, 16), n(16))), Array((n(64), n(16)))],
    ),
    Program("Horizontal diffusion", diffusion, lambda n: [Array((n(8192, 4), n(8192, 4)))] * 2),
    Program(
        "Ten steps of conjugate gradients",
        conjugate_gradients,
        lambda n: [Array((n(1 << 24, 8),))],
    ),
    Program(
        "Rotary embedding",
        rotary,
        lambda n: [Array((n(256, 16), n(2048), 128)), *[Array((n(2048), 128))] * 2],
    ),
]
MORE = [
    Program("Softmax by hand", softmax, lambda n: [Array((n(65536, 16), n(1024)), -5, 5)]),
    Program(
        "Cross entropy",
        cross_entropy,
        lambda n: [
            Array((n(4096, 16), n(32000)), -5, 5),
            Array((n(4096, 16),), 0, 32000, "int64"),
        ],
    ),
    Program(
        "Two layers with GELU",
        perceptron,
        lambda n: [
            Array((n(16384, 16), n(256))),
            *[Array((n(256), n(1024)), -0.1, 0.1), Array((n(1024),))],
            *[Array((n(1024), n(256))), Array((n(256),))],
        ],
    ),
    Program(
        "A dense layer with ReLU, float16",
        dense,
        lambda n: [
            Array(shape, dtype="float32" if n.is_small else "float16")
            for shape in [(n(16384, 16), n(1024, 4)), (n(1024, 4), n(4096, 2)), (n(4096, 2),)]
        ],
        tolerance=2e-3,
    ),
    Program(
        "Batch norm",
        batch_norm,
        lambda n: [Array((n(65536, 16), n(1024))), *[Array((n(1024),))] * 2],
    ),
    Program(
        "Embedding and RMS norm",
        embedding,
        lambda n: [
            Array((n(50000, 8), n(1024))),
            Array((n(64, 16), n(1024)), 0, n(50000, 8), "int64"),
            *[Array((n(1024), n(1024))), Array((n(1024),))],
        ],
    ),
    Program("Jacobi, in place", jacobi, lambda n: [Array((n(4096, 2), n(4096, 2)))] * 2, updates=2),
    Program(
        "N-body forces",
        gravity,
        lambda n: [Array((n(16384, 8), 3)), Array((n(16384, 8),), 0)],
    ),
    Program(
        "Rank-2 update and two products",
        gemver,
        lambda n: [Array((n(8192, 4), n(8192, 4))), *[Array((n(8192, 4),))] * 3],
    ),
    Program("Blur of a padded image", blur, lambda n: [Array((n(64, 16), n(1024), n(1024)))]),
    Program("A chain with reuse", mandelbrot, lambda n: [Array((n(1 << 26, 16),))] * 2),
]
