"""Adam on a classifier with one hidden layer of rectified units."""

from typing import NamedTuple

import numpy as np

from electorate.kernels.arrays import Floats
from electorate.kernels.compiler import helper, summing_kernel
from electorate.kernels.swing_trees import draw_into

_MEAN_DECAY, _SQUARE_DECAY, _EPSILON = 0.9, 0.999, 1e-8


class Schedule(NamedTuple):
    """`penalty` is a ridge on each batch's summed loss. It spares the biases."""

    batch: int
    learning_rate: float
    penalty: float


@helper
def _adam(layer: Floats, gradient: Floats, batch_weight: float, penalty: float, rate: float) -> None:
    values, means, squares = layer[0], layer[1], layer[2]
    for source in range(len(values)):
        ridge = penalty if source else 0.0
        for unit in range(values.shape[1]):
            slope = (gradient[source, unit] + ridge * values[source, unit]) / batch_weight
            means[source, unit] += (1 - _MEAN_DECAY) * (slope - means[source, unit])
            squares[source, unit] += (1 - _SQUARE_DECAY) * (slope * slope - squares[source, unit])
            values[source, unit] -= rate * means[source, unit] / (np.sqrt(squares[source, unit]) + _EPSILON)


@summing_kernel
def train_epochs(
    hidden: Floats,
    output: Floats,
    sample: tuple[Floats, Floats, Floats],
    epochs: tuple[int, int],
    schedule: Schedule,
    random: np.random.Generator,
) -> None:
    """Train the two layers in place, from the first of `epochs` to the second.

    Args:
        hidden, output: (3, 1 + columns, units) and (3, 1 + units, 1): the weights, with the biases first,
            and then Adam's running means of their gradients and squared gradients.
        sample: The (rows, columns) values, the 0/1 outcomes and the weights.
    """
    (columns, swung, weight), (batch, learning_rate, penalty) = sample, schedule
    rows, units = len(swung), hidden.shape[2]
    order, inputs = np.empty(rows, np.uint32), np.empty((batch, hidden.shape[1]))
    outgoing, output_gradient = output[0].reshape(1 + units), np.empty((1 + units, 1))
    steps = epochs[0] * ((rows + batch - 1) // batch)
    for _ in range(epochs[0], epochs[1]):
        for row in range(rows):
            order[row] = row
        for first in range(0, rows, batch):
            size = min(batch, rows - first)
            for place in range(size):
                draw_into(order, first + place, random)
                inputs[place, 0] = 1
                for column in range(columns.shape[1]):
                    inputs[place, 1 + column] = columns[order[first + place], column]

            # Each row's activations are replaced by the loss's derivatives in them.
            signals, batch_weight = np.dot(inputs[:size], hidden[0]), 0.0
            output_gradient.fill(0)
            for place in range(size):
                row, log_odds = order[first + place], outgoing[0]
                for unit in range(units):
                    log_odds += max(signals[place, unit], 0.0) * outgoing[1 + unit]
                residual = weight[row] * (1 / (1 + np.exp(-log_odds)) - swung[row])
                batch_weight += weight[row]
                output_gradient[0, 0] += residual
                for unit in range(units):
                    output_gradient[1 + unit, 0] += residual * max(signals[place, unit], 0.0)
                    signals[place, unit] = residual * outgoing[1 + unit] * (signals[place, unit] > 0)

            steps += 1
            rate = learning_rate * np.sqrt(1 - _SQUARE_DECAY**steps) / (1 - _MEAN_DECAY**steps)
            _adam(hidden, np.dot(inputs[:size].T, signals), batch_weight, penalty, rate)
            _adam(output, output_gradient, batch_weight, penalty, rate)
