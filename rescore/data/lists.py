"""N-best lists: the one type that every reader makes and every rescorer takes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from lm.corpus import Corpus, Labels
from lm.errors import InputError
from lm.kernel import kernel
from lm.ragged import Ragged, offsets_of

AC_COST, LM_COST = RECOGNISER_COSTS = "ac_cost", "lm_cost"


@dataclass(frozen=True)
class NBest:
    """Utterance u has hypotheses `offsets[u]` to `offsets[u + 1]`: at least one, best first.

    Hypotheses with the same words stay separate entries. Ties always go to the earlier one.
    """

    utterances: list[str]
    offsets: np.ndarray
    hypotheses: Corpus
    costs: Mapping[str, np.ndarray] = field(default_factory=dict)  # float64, and never NaN.

    @classmethod
    def of(
        cls,
        lists: Mapping[str, Sequence[str]],
        costs: Mapping[str, Sequence[float] | np.ndarray] | None = None,
        states: Sequence[str] | None = None,
    ) -> Self:
        """From each utterance's hypotheses, a cost for each of those, and a state for each list."""
        for utterance, texts in lists.items():
            if isinstance(texts, str) or not len(texts):
                raise InputError(f"{utterance}: expected a list of one or more hypotheses.")
        hypotheses = Corpus.of([text for texts in lists.values() for text in texts])
        columns = {name: np.asarray(values, np.float64) for name, values in (costs or {}).items()}
        for name, column in columns.items():
            if column.shape != (len(hypotheses),) or not (column > -np.inf).all():
                raise InputError(f"{name}: expected {len(hypotheses)} costs, none NaN or -inf.")
        made = cls(list(lists), offsets_of([len(x) for x in lists.values()]), hypotheses, columns)
        return made if states is None else made.with_states(Labels.of(states))

    @classmethod
    def concatenate(cls, parts: Sequence["NBest"]) -> "NBest":
        """The lists of several jobs."""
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
        return NBest(
            utterances, offsets_of(np.concatenate([p.sizes for p in parts])), hypotheses, costs
        )

    def __len__(self) -> int:
        return len(self.utterances)

    @property
    def sizes(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def firsts(self) -> np.ndarray:
        """The first pass's choice for each utterance."""
        return self.offsets[:-1]

    @property
    def owners(self) -> np.ndarray:
        """Each hypothesis's utterance."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @property
    def ranks(self) -> np.ndarray:
        """Each hypothesis's place in its list, from 0."""
        return np.arange(self.offsets[-1]) - np.repeat(self.firsts, self.sizes)

    def with_states(self, states: Labels) -> Self:
        """The same lists, with a dialog state for each utterance."""
        if len(states.ids) != len(self):
            raise InputError(f"Expected {len(self)} dialog states, not {len(states.ids)}.")
        return replace(self, hypotheses=replace(self.hypotheses, states=states.take(self.owners)))

    def rows_of(self, utterances: np.ndarray) -> Ragged:
        """The hypotheses of those utterances."""
        return Ragged.positions(self.offsets).take(utterances)

    def take(self, utterances: np.ndarray) -> "NBest":
        names = [self.utterances[u] for u in utterances.tolist()]
        return replace(self.select(self.rows_of(utterances)), utterances=names)

    def select(self, rows: Ragged) -> "NBest":
        """New lists for the same utterances, from a row of hypotheses for each."""
        costs = {name: column[rows.values] for name, column in self.costs.items()}
        return NBest(self.utterances, rows.offsets, self.hypotheses.take(rows.values), costs)

    def cheapest(self, costs: np.ndarray) -> np.ndarray:
        """The hypothesis with the lowest cost in each list."""
        return self.top(costs, 1).values

    def top(self, costs: np.ndarray, count: int) -> Ragged:
        """The `count` cheapest hypotheses of each list, in order of cost."""
        offsets = offsets_of(np.minimum(self.sizes, count))
        return Ragged(_top(np.ascontiguousarray(costs, np.float64), self.offsets, offsets), offsets)

    def sorted_by(self, costs: np.ndarray) -> "NBest":
        return self.select(Ragged(np.lexsort((costs, self.owners)), self.offsets))

    def transcripts(self, chosen: np.ndarray) -> Corpus:
        """One hypothesis for each utterance, as text with ids."""
        return replace(self.hypotheses.take(chosen).compact(), ids=self.utterances)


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
