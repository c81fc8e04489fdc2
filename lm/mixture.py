"""Linear interpolation of language models, word by word."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from lm.automaton import Arcs
from lm.corpus import Corpus
from lm.errors import InputError
from lm.jobs import parallel
from lm.model import LanguageModel
from lm.store import require
from lm.vocab import Vocabulary


@dataclass(frozen=True)
class Mixture(LanguageModel, kind="mixture"):
    vocab: Vocabulary
    members: Sequence[LanguageModel]
    weights: np.ndarray

    @classmethod
    def of(cls, members: Sequence[LanguageModel], weights: np.ndarray | None = None) -> Self:
        """Members must have one vocabulary. Weights are equal unless given."""
        vocab = members[0].vocab
        if any(member.vocab != vocab for member in members):
            raise InputError("The models of a mixture must have one vocabulary.")
        weights = np.ones(len(members)) if weights is None else np.asarray(weights, np.float64)
        return cls(vocab, list(members), weights / weights.sum())

    @classmethod
    def fit(cls, members: Sequence[LanguageModel], held_out: Corpus) -> Self:
        """Weigh the members for the best likelihood of text that none was trained on."""
        costs = list(parallel(lambda member: member.word_costs(held_out).values, list(members)))
        return cls.of(members, em_weights(np.array(costs)))

    @property
    def memory(self) -> int | None:
        memories = [member.memory for member in self.members]
        return None if None in memories else max(memory or 0 for memory in memories)

    @property
    def reads_states(self) -> bool:
        return any(member.reads_states for member in self.members)

    def arc_costs(self, arcs: Arcs) -> np.ndarray:
        total = np.zeros(len(arcs))
        for member, weight in zip(self.members, self.weights, strict=True):
            total += weight * np.exp(-member.arc_costs(arcs))
        with np.errstate(divide="ignore"):
            return -np.log(total)

    def describe(self) -> dict[str, object]:
        return {"type": "mixture", "members": len(self.members), "words": len(self.vocab)}

    def validate(self) -> None:
        require(self.weights.shape == (len(self.members),) and (self.weights >= 0).all())
        require(all(member.vocab == self.vocab for member in self.members))


def em_weights(costs: np.ndarray, iterations: int = 200) -> np.ndarray:
    """The likeliest weights, given each member's cost for each word."""
    probabilities = np.exp(-costs).clip(1e-300)
    weights = np.full(len(costs), 1 / len(costs))
    for _ in range(iterations):
        mixed = np.einsum("m,mw->w", weights, probabilities)
        weights *= np.einsum("mw,w->m", probabilities, 1 / mixed) / costs.shape[1]
    return weights
