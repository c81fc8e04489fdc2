"""A fine-tuned pretrained encoder, as a router file holds it. Only scoring needs torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from lm.corpus import Corpus
from lm.store import require
from rescore.route.classifier import Classifier

if TYPE_CHECKING:
    from rescore.route.encoder_network import Network


@dataclass(frozen=True)
class Encoder(Classifier, kind="route/encoder"):
    """Complete in itself: using it needs neither the hub nor the pretrained model's folder."""

    neural = True

    config: str  # As transformers' config.json.
    tokenizer: np.ndarray  # The bytes of its tokenizer.json.
    weights: Mapping[str, np.ndarray]

    @property
    def num_domains(self) -> int:
        return len(self.weights["head"])

    def scores(self, corpus: Corpus) -> np.ndarray:
        return self._network.scores(corpus)

    def validate(self) -> None:
        require(isinstance(self.config, str) and self.tokenizer.dtype == np.uint8)
        require(all(np.isfinite(weights).all() for weights in self.weights.values()))

    @cached_property
    def _network(self) -> "Network":
        from rescore.route.encoder_network import Network

        return Network.restore(self.config, self.tokenizer.tobytes(), self.weights)
