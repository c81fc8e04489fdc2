"""A trigram of English at large: CMU Sphinx's, which knows what a small TRAIN cannot."""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from isal.isal_zlib import crc32

from lm.automaton import expand
from lm.errors import InputError
from lm.store import require
from lm.vocab import BOS, SPECIAL
from rescore.costs.columns import Column
from rescore.costs.spelling import SpellingCost
from rescore.data.lists import NBest

_NATS = -math.log(1.0001)  # In one of Sphinx's units.
_UNKNOWN = 100.0  # Any cost above this is Sphinx's way to say so.


@dataclass(frozen=True)
class EnglishCost(Column, kind="english"):
    """The model is larger than most systems, so it stays in its package, known by its checksum."""

    spelling: SpellingCost  # For the words that it lacks.
    checksum: int

    @classmethod
    def of(cls, spelling: SpellingCost) -> Self:
        return cls(spelling, _model()[1])

    def costs(self, lists: NBest) -> np.ndarray:
        text, prob = lists.for_models, _model()[0].prob
        names = [*SPECIAL, *text.words]
        arcs, paths = expand(
            text.sentences.map(np.arange(len(SPECIAL), len(names), dtype=np.int32)), 2
        )
        words, parents = np.append(arcs.words, BOS), np.append(arcs.parents, -1)
        ngrams = zip(
            *(x.tolist() for x in (arcs.words, words[arcs.parents], words[parents[arcs.parents]])),
            strict=True,
        )
        # The word comes first. Nothing is before <s>.
        logs = [
            prob([names[a], names[b], names[c]] if b else [names[a], names[b]])
            for a, b, c in ngrams
        ]
        costs = _NATS * np.array(logs) * (arcs.words != BOS)
        if (unknown := costs > _UNKNOWN).any():
            costs[unknown] = self.spelling.general_costs(
                [names[x] for x in arcs.words[unknown].tolist()]
            )
        return paths.sums(costs)

    def describe(self) -> str:
        return "CMU Sphinx's trigram of English"

    def validate(self) -> None:
        require(isinstance(self.spelling, SpellingCost))
        if _model()[1] != self.checksum:
            raise InputError(
                "The system was fitted with another English model than this pocketsphinx has. "
                "Install pocketsphinx 5, or fit the system again."
            )


@cache
def _model() -> tuple[Any, int]:
    import pocketsphinx

    path = Path(pocketsphinx.__file__).parent / "model" / "en-us" / "en-us.lm.bin"
    return pocketsphinx.NGramModel.readfile(str(path)), crc32(path.read_bytes())
