import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from electorate.kernels.swing_neural import Schedule, train_epochs


def test_training_matches_scikit_learn_from_the_same_start():
    """With one batch an epoch, the order of the rows does not matter."""
    random = np.random.default_rng(0)
    columns, weight = random.normal(size=(90, 3)), random.lognormal(size=90)
    swung = (columns[:, 0] * columns[:, 1] > 0.2).astype(float)
    network = MLPClassifier(
        (5,), batch_size=90, alpha=0.3, learning_rate_init=1e-300, max_iter=1, warm_start=True, random_state=0
    )
    # The first fit only draws the start.
    with pytest.warns(ConvergenceWarning):
        network.fit(columns, swung, weight)
    layers = [np.vstack(pair) for pair in zip(network.intercepts_, network.coefs_, strict=True)]
    hidden, output = (np.array([layer, 0 * layer, 0 * layer]) for layer in layers)
    with pytest.warns(ConvergenceWarning):
        network.set_params(learning_rate_init=0.05, max_iter=8).fit(columns, swung, weight)

    for span in ((0, 3), (3, 8)):
        train_epochs(hidden, output, (columns, swung, weight), span, Schedule(90, 0.05, 0.3), random)
    for layer, biases, weights in zip((hidden, output), network.intercepts_, network.coefs_, strict=True):
        np.testing.assert_allclose(layer[0], np.vstack([biases, weights]), atol=1e-9)
