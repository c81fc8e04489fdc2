"""N-best lists: the one type that every reader makes and every rescorer takes."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from lm.corpus import Corpus, Labels
from lm.errors import InputError
from lm.index import intern
from lm.kernel import kernel
from lm.ragged import Ragged, offsets_of
from rescore.data.context import Context, Details
from rescore.text.normaliser import TextNormaliser
from rescore.text.words import sequence_keys

AC_COST, LM_COST = RECOGNISER_COSTS = "ac_cost", "lm_cost"

T = TypeVar("T")


@dataclass(frozen=True)
class NBest:
    """Utterance u has hypotheses `offsets[u]` to `offsets[u + 1]`: at least one, best first.

    Hypotheses with the same words stay separate entries. Ties always go to the earlier one.
    """

    utterances: list[str]
    offsets: np.ndarray
    hypotheses: Corpus
    costs: Mapping[str, np.ndarray] = field(default_factory=dict)  # float64, and never NaN.
    contexts: Sequence[Context] | None = None  # Of each utterance.
    details: Sequence[Details] | None = None  # Of each hypothesis.
    written: Corpus | None = None  # The recogniser's own words, if `hypotheses` are other tokens.
    first_pass_ranks: np.ndarray | None = None  # None if they are the positions.
    scores: frozenset[str] = frozenset()  # The tables that held scores, and have been negated.
    modelled: Corpus | None = None  # What language models are to see, if not `hypotheses`.

    @classmethod
    def of(
        cls,
        lists: Mapping[str, Sequence[str]],
        costs: Mapping[str, Sequence[float] | np.ndarray] | None = None,
        states: Sequence[str] | None = None,
    ) -> Self:
        """From each utterance's hypotheses, a cost for each of those, and a state for each list."""
        for utterance, texts in lists.items():
            if not _are_strings(texts) or not len(texts):
                raise InputError(f"{utterance}: expected a list of one or more strings.")
        if states is not None and not _are_strings(states):
            raise InputError("Expected a string for each dialog state.")
        hypotheses = Corpus.of([text for texts in lists.values() for text in texts])
        columns = {name: _costs(name, x, len(hypotheses)) for name, x in (costs or {}).items()}
        made = cls(list(lists), offsets_of([len(x) for x in lists.values()]), hypotheses, columns)
        return made if states is None else made.with_states(Labels.of(states))

    @classmethod
    def concatenate(cls, parts: Sequence["NBest"]) -> "NBest":
        """The lists of several jobs, as they were read."""
        if len(parts) == 1:
            return parts[0]
        hypotheses = Corpus.concatenate([part.hypotheses for part in parts])
        utterances = [key for part in parts for key in part.utterances]
        if len(set(utterances)) < len(utterances):
            key = Counter(utterances).most_common(1)[0][0]
            raise InputError(f"{hypotheses.source}: two jobs have lists for {key!r}. Keep one.")
        if len({tuple(part.costs) for part in parts}) > 1:
            raise InputError(
                f"{hypotheses.source}: not every job has the same tables. Run them again."
            )
        costs = {
            name: np.concatenate([part.costs[name] for part in parts]) for name in parts[0].costs
        }
        contexts = details = None
        if any(part.contexts for part in parts):
            contexts = [x for p in parts for x in p.contexts or [Context()] * len(p)]
        if any(part.details for part in parts):
            details = [x for p in parts for x in p.details or [Details()] * len(p.hypotheses)]
        offsets = offsets_of(np.concatenate([part.sizes for part in parts]))
        return NBest(
            utterances, offsets, hypotheses, costs, contexts, details, scores=parts[0].scores
        )

    def __len__(self) -> int:
        return len(self.utterances)

    @cached_property
    def sizes(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def firsts(self) -> np.ndarray:
        """The first pass's choice for each utterance."""
        return self.offsets[:-1]

    @property
    def owners(self) -> np.ndarray:
        """Each hypothesis's utterance."""
        return np.arange(len(self)).repeat(self.sizes)

    @property
    def positions(self) -> np.ndarray:
        """Each hypothesis's place in its list, from 0."""
        return np.arange(self.offsets[-1]) - np.repeat(self.firsts, self.sizes)

    @cached_property
    def ranks(self) -> np.ndarray:
        """Each hypothesis's place in the first pass's list, from 0, whatever has been cut since."""
        return self.positions if self.first_pass_ranks is None else self.first_pass_ranks

    @property
    def as_written(self) -> Corpus:
        return self.written or self.hypotheses

    @property
    def for_models(self) -> Corpus:
        return self.modelled or self.hypotheses

    def renumbered(self) -> Self:
        """As if the first pass had given just these, in this order."""
        return replace(self, first_pass_ranks=None)

    def with_states(self, states: Labels) -> Self:
        """The same lists, with a dialog state for each utterance."""
        if len(states.ids) != len(self):
            raise InputError(f"Expected {len(self)} dialog states, not {len(states.ids)}.")
        return replace(self, hypotheses=replace(self.hypotheses, states=states.take(self.owners)))

    def rows_of(self, utterances: np.ndarray) -> Ragged:
        """The hypotheses of those utterances."""
        starts = self.offsets[utterances]
        rows = Ragged.positions(offsets_of(self.offsets[utterances + 1] - starts))
        return Ragged(
            rows.values + np.repeat(starts - rows.offsets[:-1], rows.lengths), rows.offsets
        )

    def take(self, utterances: np.ndarray) -> "NBest":
        return replace(
            self.select(self.rows_of(utterances)),
            utterances=_take(self.utterances, utterances),
            contexts=self.contexts and _take(self.contexts, utterances),
        )

    def select(self, rows: Ragged) -> "NBest":
        """New lists for the same utterances, from a row of hypotheses for each."""
        kept = rows.values
        return NBest(
            self.utterances,
            rows.offsets,
            self.hypotheses.take(kept),
            {name: column[kept] for name, column in self.costs.items()},
            self.contexts,
            self.details and _take(self.details, kept),
            self.written and self.written.take(kept),
            self.ranks[kept],
            self.scores,
            self.modelled and self.modelled.take(kept),
        )

    def as_costs(self, scores: Iterable[str]) -> Self:
        """With those tables negated, unless they have been."""
        if not (new := self.costs.keys() & set(scores) - self.scores):
            return self
        costs = {name: -x if name in new else x for name, x in self.costs.items()}
        return replace(self, costs=costs, scores=self.scores | new)

    def lowest(self, costs: np.ndarray) -> np.ndarray:
        """For each hypothesis, the lowest cost in its list."""
        return np.repeat(np.minimum.reduceat(costs, self.firsts), self.sizes)

    def groups(self) -> np.ndarray:
        """A number for each hypothesis, shared by those of its list that have the same words."""
        return intern(sequence_keys(self.hypotheses.sentences) + self.owners)[0]

    def widened(self, rows: Ragged, costs: np.ndarray) -> np.ndarray:
        """From the costs of some hypotheses, a column in which the others are ruled out."""
        column = np.full(len(self.hypotheses), np.inf)
        column[rows.values] = costs
        return column

    def cheapest(self, costs: np.ndarray) -> np.ndarray:
        """The hypothesis with the lowest cost in each list."""
        return self.top(costs, 1).values

    def top(self, costs: np.ndarray, count: int) -> Ragged:
        """The `count` cheapest hypotheses of each list, in order of cost."""
        offsets = offsets_of(np.minimum(self.sizes, count))
        return Ragged(_top(np.ascontiguousarray(costs, np.float64), self.offsets, offsets), offsets)

    def sorted_by(self, costs: np.ndarray) -> "NBest":
        return self.select(Ragged(np.lexsort((costs, self.owners)), self.offsets)).renumbered()

    def normalised(self, normaliser: TextNormaliser | None) -> Self:
        """With tokens for hypotheses, and the recogniser's words kept beside them."""
        written = self.as_written
        tokens = normaliser(written) if normaliser else written
        return replace(self, hypotheses=tokens, written=None if tokens is written else written)

    def transcripts(self, chosen: np.ndarray) -> Corpus:
        """One hypothesis for each utterance, as it was written, with ids."""
        return replace(self.as_written.take(chosen).compact(), ids=self.utterances)


def _take(items: Sequence[T], rows: np.ndarray) -> list[T]:
    return [items[row] for row in rows.tolist()]


def _are_strings(texts: object) -> bool:
    is_list = isinstance(texts, Sequence | np.ndarray) and not isinstance(texts, str | bytes)
    return is_list and all(isinstance(text, str) for text in texts)  # type: ignore[attr-defined]


def _costs(name: str, values: Sequence[float] | np.ndarray, count: int) -> np.ndarray:
    with suppress(ValueError):  # Of rows of different lengths.
        column = np.asarray(values)
        if column.dtype.kind in "iuf" and column.shape == (count,) and (column > -np.inf).all():
            return column.astype(np.float64)
    raise InputError(f"{name}: expected {count} costs, each a number, and none NaN or -inf.")


@kernel
def _top(costs: np.ndarray, offsets: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """By insertion, which is quick as lists come nearly sorted."""
    best = np.empty(kept[-1], np.int64)
    for u in range(len(kept) - 1):
        for row in range(offsets[u], offsets[u + 1]):
            at = min(kept[u] + row - offsets[u], kept[u + 1])
            while at > kept[u] and costs[row] < costs[best[at - 1]]:
                if at < kept[u + 1]:
                    best[at] = best[at - 1]
                at -= 1
            if at < kept[u + 1]:
                best[at] = row
    return best
