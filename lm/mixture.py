"""Linear interpolation of language models, word by word."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from lm.automaton import Arcs
from lm.corpus import Corpus
from lm.errors import InputError
from lm.jobs import parallel
from lm.model import LanguageModel
from lm.store import require
from lm.vocab import BOS, UNK, Vocabulary

_NEGLIGIBLE = 0.01  # A member with less weight is not worth the time to score it.


@dataclass(frozen=True)
class Mixture(LanguageModel, kind="mixture"):
    vocab: Vocabulary
    members: Sequence[LanguageModel]
    weights: np.ndarray
    names: Sequence[str]

    @classmethod
    def of(
        cls,
        members: Sequence[LanguageModel] | Mapping[str, LanguageModel],
        weights: np.ndarray | None = None,
    ) -> Self:
        """Members are put on the union of their vocabularies. Weights are equal unless given."""
        if not isinstance(members, Mapping):
            members = {f"member {i}": member for i, member in enumerate(members, 1)}
        if not members:
            raise InputError("A mixture needs at least one model.")
        vocab = _union([member.vocab for member in members.values()])
        models = [m if m.vocab == vocab else Widened(vocab, m) for m in members.values()]
        weights = np.ones(len(models)) if weights is None else np.asarray(weights, np.float64)
        return cls(vocab, models, weights / weights.sum(), list(members))

    @classmethod
    def fit(
        cls, members: Sequence[LanguageModel] | Mapping[str, LanguageModel], held_out: Corpus
    ) -> Self:
        """Weigh the members by EM on text that none was trained on, and drop the negligible."""
        held_out.require_words()
        even = cls.of(members)
        even.vocab.check_fit(held_out)
        costs = np.array(list(parallel(lambda m: m.word_costs(held_out).values, [*even.members])))
        weights = em_weights(costs)
        kept = np.flatnonzero(weights >= min(_NEGLIGIBLE, weights.max())).tolist()
        models, names = [even.members[i] for i in kept], [even.names[i] for i in kept]
        return cls(even.vocab, models, em_weights(costs[kept]), names)

    @cached_property
    def memory(self) -> int | None:
        memories = [member.memory for member in self.members]
        return None if None in memories else max(memory or 0 for memory in memories)

    @cached_property
    def reads_states(self) -> bool:
        return any(member.reads_states for member in self.members)

    def arc_costs(self, arcs: Arcs) -> np.ndarray:
        total = np.zeros(len(arcs))
        for member, weight in zip(self.members, self.weights, strict=True):
            total += weight * np.exp(-member.arc_costs(arcs))
        with np.errstate(divide="ignore"):
            return np.where(arcs.words == BOS, 0.0, -np.log(total))

    def describe(self) -> dict[str, object]:
        weights = zip(self.names, self.weights.round(3).tolist(), strict=True)
        return {"type": "mixture", "members": len(self.members), "words": len(self.vocab)} | {
            f"weight of {name}": weight for name, weight in weights
        }

    def validate(self) -> None:
        require(self.weights.shape == (len(self.members),) == (len(self.names),))
        require((self.weights >= 0).all() and abs(self.weights.sum() - 1) < 1e-6)
        require(all(member.vocab == self.vocab for member in self.members))


@dataclass(frozen=True)
class Widened(LanguageModel, kind="mixture/widened"):
    """A model over a larger vocabulary: the words that it lacks share its `<unk>` equally."""

    vocab: Vocabulary
    model: LanguageModel

    @property
    def memory(self) -> int | None:
        return self.model.memory

    @property
    def reads_states(self) -> bool:
        return self.model.reads_states

    @cached_property
    def _own_ids(self) -> np.ndarray:
        return self.model.vocab.ids(self.vocab.words)

    @cached_property
    def _shares(self) -> np.ndarray:
        """For each of the model's words, the cost of choosing among ours that it stands for."""
        return np.log(np.bincount(self._own_ids).clip(1))

    def arc_costs(self, arcs: Arcs) -> np.ndarray:
        words = self._own_ids[arcs.words]
        return self.model.arc_costs(replace(arcs, words=words)) + self._shares[words]

    def describe(self) -> dict[str, object]:
        return self.model.describe() | {"words": len(self.vocab)}

    def validate(self) -> None:
        require(isinstance(self.model, LanguageModel) and isinstance(self.vocab, Vocabulary))


def em_weights(costs: np.ndarray, iterations: int = 200) -> np.ndarray:
    """The likeliest weights, given each member's cost for each word."""
    probabilities = np.exp(-costs).clip(1e-300)
    weights = np.full(len(costs), 1 / len(costs))
    for _ in range(iterations):
        mixed = np.einsum("m,mw->w", weights, probabilities)
        weights *= np.einsum("mw,w->m", probabilities, 1 / mixed) / costs.shape[1]
    return weights


def _union(vocabs: Sequence[Vocabulary]) -> Vocabulary:
    """In the first one's letter case, if it has just one."""
    first = vocabs[0]
    others = [word for vocab in vocabs if vocab != first for word in vocab.words]
    new = [first.recase(others[i]) for i in np.flatnonzero(first.ids(others) == UNK).tolist()]
    union = Vocabulary.of([*first.words, *new])
    return first if len(union) == len(first) else replace(union, unknown=first.unknown)
