"""Noticing speech on another topic, of which a system's models know less than the recogniser."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from lm.corpus import Corpus
from lm.store import Stored, require
from rescore.costs.columns import ModelCost
from rescore.costs.spelling import SpellingCost
from rescore.data.lists import NBest

# These are in nats.
_CLIP = -2.0, 4.0  # Neither a few misheard words nor a stock phrase may outweigh the rest.
_MISHEARD = 2.0  # The cost of taking a word for one of the recogniser's usual slips.
_MARGIN = 1.3  # A word, over DEV's mean. A broad topic's own utterances differ nearly so much.
_LEAST_LIMIT = 3.0

_FEW = 100  # Words.
_PASSED = 0.995  # Of DEV.
_DEPTH = 10  # Hypotheses of each list that show those slips.


@dataclass(frozen=True)
class Topic(Stored, kind="topic"):
    """Compares a first pass's cost on the topic with its cost in the language at large.

    On the topic, each word is one that a model of TRAIN expects, or one that DEV's lists have.
    """

    model: ModelCost
    spelling: SpellingCost
    heard: Mapping[str, int] = field(default_factory=dict)  # How many of those lists have each.
    allowance: float = 0.0  # By how much a word may be dearer on the topic,
    limit: float = np.inf  # and an utterance beyond that.

    @classmethod
    def of(cls, model: ModelCost, spelling: SpellingCost, dev: NBest) -> Self:
        top, words = dev.top(dev.ranks, _DEPTH), dev.hypotheses.words
        tokens = dev.hypotheses.sentences.take(top.values).joined(top.offsets)
        pairs = np.unique(tokens.rows.astype(np.int64) * len(words) + tokens.values)
        ids, counts = np.unique(pairs % len(words), return_counts=True)
        heard = {words[i]: count for i, count in zip(ids.tolist(), counts.tolist(), strict=True)}
        made, text = cls(model, spelling, heard), dev.hypotheses.take(dev.firsts)
        mean = made._excess(text, is_dev=True).sum() / max(len(text.sentences.values), 1)
        made = replace(made, allowance=max(mean + _MARGIN, 0.0))
        limit = np.quantile(made._excess(text, is_dev=True), _PASSED, method="higher")
        return replace(made, limit=max(float(limit), _LEAST_LIMIT))

    def strays(self, lists: NBest, is_dev: bool = False) -> np.ndarray:
        """Whether each utterance is off the topic. One of DEV does not vouch for its own words."""
        return self._excess(lists.hypotheses.take(lists.firsts), is_dev) > self.limit

    def validate(self) -> None:
        require(isinstance(self.model, ModelCost) and isinstance(self.spelling, SpellingCost))
        require(all(isinstance(count, int) and count > 0 for count in self.heard.values()))

    @cached_property
    def _total(self) -> int:
        return max(sum(self.heard.values()), 1)

    def _excess(self, text: Corpus, is_dev: bool) -> np.ndarray:
        if len(text.words) > _FEW:  # Fewer have been priced already, for the columns.
            text = text.compact()
        costs, sentences = self.model.word_costs(text), text.sentences
        expected = np.delete(costs.values, costs.offsets[1:] - 1)
        expected = expected + self.spelling.token_costs(text.words)[sentences.values]
        counts = np.array([self.heard.get(word, 0) for word in text.words]) - is_dev
        misheard = _MISHEARD - np.log(counts.clip(1e-30) / self._total)
        ratios = np.minimum(expected, misheard[sentences.values])
        ratios -= self.spelling.general_costs(text.words)[sentences.values]
        return np.bincount(sentences.rows, ratios.clip(*_CLIP) - self.allowance, len(text))
