"""Whether a proposal's words suit the domain that its utterance seems to be in."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lm.ragged import Ragged
from lm.store import Stored, require

_OWN_SHARE = 0.8  # Of a domain's unigram, which is interpolated with that of all the text.
_STEP = 1 / 8  # Nats.


@dataclass(frozen=True)
class Domains(Stored, kind="edits/domains"):
    """Counts are quick to take again without a fold, as a router is not."""

    # int8 [word, domain]: the log of how much likelier it is there. The last row is any other's.
    ratios: np.ndarray

    @classmethod
    def of(cls, text: Ragged, domains: np.ndarray) -> Self:
        """From sentences, and the number of each one's domain."""
        counts = np.zeros((text.values.max() + 2, domains.max() + 1), np.float32)
        np.add.at(counts, (text.values, domains[text.rows]), 1)
        expected = np.outer(counts.sum(1), counts.sum(0)) / len(text.values)
        # One sighting in a small domain proves little.
        ratios = 1 - _OWN_SHARE + _OWN_SHARE * (counts + 0.1) / (expected + 0.1)
        return cls((np.log(ratios) / _STEP).round().astype(np.int8))

    def likeliest(self, text: Ragged) -> np.ndarray:
        totals = np.zeros((len(text), self.ratios.shape[1]), np.int32)
        np.add.at(totals, text.rows, self.ratios.take(text.values, 0, mode="clip"))
        return totals.argmax(1)

    def costs(self, rows: Ragged, domains: np.ndarray) -> np.ndarray:
        """What each row's domain adds to its cost."""
        ratios = self.ratios[rows.values.clip(max=len(self.ratios) - 1), domains[rows.rows]]
        return -_STEP * np.bincount(rows.rows, ratios, len(rows))

    def validate(self) -> None:
        require(self.ratios.ndim == 2 and self.ratios.size and self.ratios.dtype == np.int8)
