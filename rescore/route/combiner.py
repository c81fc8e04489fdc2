"""From classifiers' scores, [classifier, sentence, domain], to calibrated posteriors."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from lm.errors import InputError
from lm.store import Stored, require

Combination: TypeAlias = Literal["softmax", "binary", "average"]

# Precisions of the Gaussian priors: on what all domains share, and on one domain's departures.
_SHARED = 0.1
_OWN = {False: (100.0, 20.0), True: (1.0, 3.0)}  # Weights and bias, by whether it is binary.


class Combiner(Stored, ABC):
    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """How many classifiers and domains it takes."""

    @abstractmethod
    def posteriors(self, scores: np.ndarray) -> np.ndarray:
        """[sentence, domain], each row summing to 1."""

    @abstractmethod
    def logits(self, scores: np.ndarray) -> np.ndarray:
        """[sentence, domain]. Unlike posteriors, these are all low where no domain fits."""

    def confidences(self, scores: np.ndarray) -> np.ndarray:
        return self.logits(scores).max(axis=1)


@dataclass(frozen=True)
class Regression(Combiner, kind="route/regression"):
    """Logistic regression, in which each domain reads its own score from each classifier.

    It is one softmax, or else as in the paper a `binary` regression for each domain.
    """

    weights: np.ndarray
    biases: np.ndarray
    binary: bool

    @property
    def shape(self) -> tuple[int, ...]:
        return self.weights.shape

    def logits(self, scores: np.ndarray) -> np.ndarray:
        return np.einsum("kd,knd->nd", self.weights, scores) + self.biases

    def posteriors(self, scores: np.ndarray) -> np.ndarray:
        logits = self.logits(scores)
        return softmax(-np.logaddexp(0, -logits) if self.binary else logits)

    def validate(self) -> None:
        require(self.weights.ndim == 2 and self.biases.shape == self.weights.shape[1:])
        require(np.isfinite(self.weights).all() and np.isfinite(self.biases).all())


@dataclass(frozen=True)
class Average(Combiner, kind="route/average"):
    """The mean of the posteriors that the classifiers give when each is calibrated alone."""

    parts: Sequence[Regression]

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.parts), self.parts[0].shape[1]

    def posteriors(self, scores: np.ndarray) -> np.ndarray:
        return np.mean([part.posteriors(scores[[k]]) for k, part in enumerate(self.parts)], axis=0)

    def logits(self, scores: np.ndarray) -> np.ndarray:
        return np.mean([part.logits(scores[[k]]) for k, part in enumerate(self.parts)], axis=0)

    def validate(self) -> None:
        require(all(part.shape == (1, self.shape[1]) for part in self.parts))


def fit_combiner(scores: np.ndarray, domains: np.ndarray, how: Combination = "softmax") -> Combiner:
    """Fit to held-out sentences and their domains' numbers; -1 is a domain that is not ours."""
    scores, domains = scores[:, domains >= 0], domains[domains >= 0]
    if how == "average":
        return Average([_regression(own[None], domains, binary=False) for own in scores])
    if how not in ("softmax", "binary"):
        raise InputError(f"{how!r} is not a combination: use softmax, binary or average.")
    return _regression(scores, domains, how == "binary")


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def _regression(scores: np.ndarray, domains: np.ndarray, binary: bool) -> Regression:
    """Parameters are a shared part and each domain's own, so rare domains borrow from the rest."""
    from scipy.optimize import minimize

    count, _, size = scores.shape
    means, scales = scores.mean(axis=(1, 2)), scores.std(axis=(1, 2)).clip(1e-6)
    standard = (scores - means[:, None, None]) / scales[:, None, None]
    inputs = np.concatenate([standard, np.ones_like(standard[:1])], dtype=np.float64)
    targets = domains[:, None] == np.arange(size)
    # A row for each input, the constant last; a column for each domain, the shared part last.
    precisions = np.full((count + 1, size + 1), _SHARED)
    precisions[:-1, :-1], precisions[-1, :-1] = _OWN[binary]
    prior = np.zeros_like(precisions)
    prior[:-1, -1] = 1 / count

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        x = flat.reshape(prior.shape)
        logits = np.einsum("kd,knd->nd", x[:, :-1] + x[:, -1:], inputs)
        if binary:
            normalisers = np.logaddexp(0, logits)
        else:
            normalisers = np.logaddexp.reduce(logits, axis=1, keepdims=True)
        slopes = np.einsum("nd,knd->kd", np.exp(logits - normalisers) - targets, inputs)
        pull = precisions * (x - prior)
        cost = normalisers.sum() - logits[targets].sum() + 0.5 * (pull * (x - prior)).sum()
        return cost, (np.c_[slopes, slopes.sum(axis=1)] + pull).ravel()

    x = minimize(objective, prior.ravel(), jac=True, method="L-BFGS-B").x.reshape(prior.shape)
    whole = x[:, :-1] + x[:, -1:]
    weights = whole[:-1] / scales[:, None]
    biases = whole[-1] - means @ weights
    return Regression(weights.astype(np.float32), biases.astype(np.float32), binary)
