"""Logistic regression, for a few inputs."""

import numpy as np


def regress(
    inputs: np.ndarray,
    right: np.ndarray,
    prior: np.ndarray | None = None,
    pull: float = 1.0,
    counts: np.ndarray | float = 1.0,
) -> np.ndarray:
    """Newton's method, with a pull towards `prior` or 0 that also copes when all are right."""
    centre = np.zeros(inputs.shape[1]) if prior is None else prior

    def loss(weights: np.ndarray) -> float:
        logits = inputs @ weights
        return (counts * (np.logaddexp(0, logits) - right * logits)).sum() + pull * (
            (weights - centre) ** 2
        ).sum() / 2

    weights = centre
    for _ in range(25):
        chances = sigmoid(inputs @ weights)
        curvature = (inputs.T * (counts * chances * (1 - chances))) @ inputs + pull * np.eye(
            len(weights)
        )
        slope = inputs.T @ (counts * (chances - right)) + pull * (weights - centre)
        step = np.linalg.solve(curvature, slope)
        weights = min((weights - step * size for size in (1, 0.25, 0.03)), key=loss)
        if np.abs(step).max(initial=0) < 1e-6:
            break
    return weights


def sigmoid(x: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(x / 2)) / 2
