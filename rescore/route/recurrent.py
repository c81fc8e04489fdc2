"""The paper's recurrent classifiers, as a router file holds them. `networks` is the torch side."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from lm.corpus import Corpus
from lm.store import require
from lm.vocab import Vocabulary
from rescore.route.classifier import Classifier, restricted
from rescore.route.shape import Shape

if TYPE_CHECKING:
    from rescore.route.networks import Networks


@dataclass(frozen=True)
class Recurrent(Classifier, kind="route/recurrent"):
    neural = True

    vocab: Vocabulary
    shape: Shape
    weights: Mapping[str, np.ndarray]

    @property
    def num_domains(self) -> int:
        return self.weights["b_out"].shape[0 if self.shape.binary else 2]

    def scores(self, corpus: Corpus) -> np.ndarray:
        return self._networks.scores(restricted(self.vocab, corpus).sentences)

    def validate(self) -> None:
        sizes = {name: weights.shape for name, weights in self.weights.items()}
        require(sizes == self.shape.sizes(len(self.vocab), self.num_domains))
        require(all(np.isfinite(weights).all() for weights in self.weights.values()))

    @cached_property
    def _networks(self) -> "Networks":
        from rescore.route.networks import Networks

        return Networks(self.shape, self.weights)
