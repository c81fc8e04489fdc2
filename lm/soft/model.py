"""Scoring words whose classes are hidden."""

from dataclasses import dataclass

import numpy as np

from lm.automaton import Arcs
from lm.index import Index
from lm.model import LanguageModel
from lm.ragged import Ragged
from lm.soft.phrases import Phrases
from lm.soft.trellis import Trellis
from lm.store import require, within
from lm.vocab import Vocabulary


@dataclass(frozen=True)
class SoftModel(LanguageModel, kind="soft"):
    """A sentence's probability is the sum over its class sequences, or that of the likeliest."""

    vocab: Vocabulary
    token_model: LanguageModel
    tokens: Ragged  # Those that each word can be.
    viterbi: bool = False

    @property
    def memory(self) -> None:
        return None

    @property
    def reads_states(self) -> bool:
        return self.token_model.reads_states

    @property
    def sums_paths(self) -> bool:
        return not self.viterbi and len(self.tokens.values) > len(self.tokens)

    def automaton(self) -> tuple[LanguageModel, Ragged]:
        return self.token_model, self.tokens

    def arc_costs(self, arcs: Arcs) -> np.ndarray:
        model = self.token_model
        if isinstance(model, Phrases):
            places, links = model.places, model.links
        else:
            places, links = np.zeros(len(model.vocab), np.uint8), Index.of(np.zeros(0, np.int64))
        trellis = Trellis.of(arcs, self.tokens, model.memory or 0, places, links)
        totals = trellis.forward(np.exp(-model.arc_costs(trellis.token_arcs)), self.viterbi)
        with np.errstate(divide="ignore"):
            return -np.log(totals)

    def describe(self) -> dict[str, object]:
        facts = self.token_model.describe()
        return facts | {
            "type": f"soft {facts['type']}",
            "words": len(self.vocab),
            "word-class pairs": len(self.tokens.values),
            "scoring": "Viterbi" if self.viterbi else "sum",
        }

    def validate(self) -> None:
        require(isinstance(self.token_model, LanguageModel) and self.token_model.memory is not None)
        require(len(self.tokens) == len(self.vocab) and self.tokens.lengths.min() > 0)
        require(within(self.tokens.values, 0, len(self.token_model.vocab)))
        require(self.tokens.values.dtype == np.int32 and isinstance(self.viterbi, bool))
