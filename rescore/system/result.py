"""What the pipeline makes of some lists. Every output is a view of this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lm import printing
from lm.corpus import Corpus
from lm.ragged import Ragged
from rescore.costs.weighted import WeightedSum
from rescore.data.lists import NBest
from rescore.edits.rendering import Edit

_LEAD = 0.02  # Enough to survive the rounding of costs in a lattice.


@dataclass(frozen=True)
class Confidences:
    """The chance that each transcript is wholly right, and that each of its written words is."""

    transcripts: Corpus
    utterances: np.ndarray
    words: Ragged

    def lines(self) -> bytes:
        ids = printing.strings(self.transcripts.ids or [])
        whole, words = printing.decimals(self.utterances, 4), printing.decimal_rows(self.words, 4)
        return printing.lines([ids, whole, words])


@dataclass(frozen=True)
class Result:
    lists: NBest  # Whole, and normalised.
    scorer: WeightedSum  # The columns and weights that were used.
    costs: Mapping[str, np.ndarray]  # Infinite off the shortlist.
    totals: np.ndarray
    chosen: np.ndarray  # The hypothesis that each transcript came from.
    transcripts: Corpus  # As written, with edits and ids.
    edits: Sequence[Edit] = ()  # In the order of the text.
    strays: np.ndarray | None = None  # Whether each utterance is off the system's topic.
    confidences: Confidences | None = None

    def __len__(self) -> int:
        return len(self.lists)

    def __getitem__(self, utterance: int) -> str:
        return " ".join(self.transcripts[utterance])

    @property
    def ranking(self) -> np.ndarray:
        """The totals, with each choice moved just ahead of its list's cheapest."""
        totals, cheapest = self.totals.copy(), self.lists.cheapest(self.totals)
        totals[self.chosen] = totals[cheapest] - _LEAD * (self.chosen != cheapest)
        return totals
