"""A training step of a two-layer perceptron with layer norm and Adam, with one source for all."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from programs.program import Array, Program, Sizes
from programs.tuned import adam, layer_norm

COUNT = 6  # Of the parameters.


def loss(xp: Any, parameters: Sequence[Any], x: Any, y: Any) -> Any:
    first, bias, scale, shift, second, last_bias = parameters
    hidden = xp.maximum(layer_norm(xp, x @ first + bias, scale, shift), 0)
    return xp.mean((hidden @ second + last_bias - y) ** 2)


def by_hand(xp: Any, parameters: Sequence[Any], x: Any, y: Any) -> tuple[Any, list[Any]]:
    """The loss and its gradient, for the check."""
    first, bias, scale, shift, second, last_bias = parameters
    centred = x @ first + bias
    centred -= centred.mean(1, keepdims=True)
    spread = xp.sqrt((centred**2).mean(1, keepdims=True) + 1e-5)
    normal = centred / spread
    hidden = xp.maximum(normal * scale + shift, 0)
    error = hidden @ second + last_bias - y
    by_output = error * (2 / error.size)
    by_hidden = by_output @ second.T * (hidden > 0)
    by_normal = by_hidden * scale
    by_input = by_normal - by_normal.mean(1, keepdims=True)
    by_input = (by_input - normal * (by_normal * normal).mean(1, keepdims=True)) / spread
    slopes = [x.T @ by_input, by_input.sum(0), (by_hidden * normal).sum(0), by_hidden.sum(0)]
    return (error**2).mean(), [*slopes, hidden.T @ by_output, by_output.sum(0)]


def step(xp: Any, differentiated: Any, arrays: Sequence[Any]) -> Any:
    parameters, means, squares = (arrays[k * COUNT : (k + 1) * COUNT] for k in range(3))
    value, slopes = differentiated(parameters, *arrays[-2:])
    updated = [adam(xp, parameters[k], slopes[k], means[k], squares[k]) for k in range(COUNT)]
    return (*[each[part] for part in range(3) for each in updated], value)


def training(xp: Any, *arrays: Any) -> Any:
    return step(xp, xp.value_and_grad(partial(loss, xp)), arrays)


def training_arrays(size: Sizes) -> list[Array]:
    batch, inputs, hidden, outputs = size(8192, 16), size(1024, 4), size(4096, 4), size(1024, 4)
    shapes = [(inputs, hidden), (hidden,), (hidden,), (hidden,), (hidden, outputs), (outputs,)]
    ranges = [(-0.1, 0.1), (-1e-6, 1e-6), (1e-10, 1e-9)]
    state = [Array(shape, *limits) for limits in ranges for shape in shapes]
    return [*state, Array((batch, inputs)), Array((batch, outputs))]


TRAINING = Program(
    "A perceptron's training step, with layer norm and Adam",
    training,
    training_arrays,
    updates=3 * COUNT,
    tolerance=2e-2,  # Rounding moves a few inputs of the ReLU across 0.
    reference=lambda xp, *arrays: step(xp, partial(by_hand, xp), arrays),
)
