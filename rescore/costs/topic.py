"""Noticing speech on another topic, of which a system's models know less than the recogniser."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lm.corpus import Corpus
from lm.store import Stored, require
from rescore.costs.columns import ModelCost
from rescore.costs.spelling import SpellingCost
from rescore.data.lists import NBest

_CLIP = 4.0  # Nats. A few misheard words must not outweigh the rest.
_MARGIN, _LEAST_LIMIT = 0.25, 3.0
_PASSED = 0.99  # Of DEV.


@dataclass(frozen=True)
class Topic(Stored, kind="topic"):
    """Compares a first pass's cost under a model of TRAIN with that in the language at large."""

    model: ModelCost
    spelling: SpellingCost
    allowance: float = 0.0  # By how much a word may be dearer under the model,
    limit: float = np.inf  # and an utterance beyond that.

    @classmethod
    def of(cls, model: ModelCost, spelling: SpellingCost, dev: NBest) -> Self:
        made, text = cls(model, spelling), dev.hypotheses.take(dev.firsts)
        mean = made._excess(text).sum() / max(len(text.sentences.values), 1)
        made = replace(made, allowance=max(mean + _MARGIN, 0.0))
        limit = np.quantile(made._excess(text), _PASSED, method="higher")
        return replace(made, limit=max(float(limit), _LEAST_LIMIT))

    def strays(self, lists: NBest) -> np.ndarray:
        """Whether each utterance is off the topic."""
        return self._excess(lists.hypotheses.take(lists.firsts)) > self.limit

    def validate(self) -> None:
        require(isinstance(self.model, ModelCost) and isinstance(self.spelling, SpellingCost))

    def _excess(self, text: Corpus) -> np.ndarray:
        text = text.compact()
        costs, sentences = self.model.word_costs(text), text.sentences
        by_word = self.spelling.token_costs(text.words) - self.spelling.general_costs(text.words)
        ratios = np.delete(costs.values, costs.offsets[1:] - 1) + by_word[sentences.values]
        return np.bincount(sentences.rows, ratios.clip(-_CLIP, _CLIP) - self.allowance, len(text))
