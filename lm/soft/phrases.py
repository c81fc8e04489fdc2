"""Members of several words: the context chooses the first, and the member supplies the rest."""

from dataclasses import dataclass

import numpy as np

from lm.automaton import Arcs
from lm.index import ABSENT, Index
from lm.model import LanguageModel
from lm.store import require
from lm.vocab import Vocabulary

# A token's place in its member, as bits. A member of one word has neither.
CONTINUES, UNFINISHED = 1, 2
PLACES = 4


def link_keys(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    return before.astype(np.int64) << 32 | after


@dataclass(frozen=True)
class Phrases(LanguageModel, kind="soft/phrases"):
    """A model of tokens in which an unfinished member can only go on as some member does.

    Any other step into or out of a member's middle costs infinity.
    """

    vocab: Vocabulary
    model: LanguageModel
    places: np.ndarray  # Of each token.
    links: Index  # The pairs of tokens that are adjacent in a member.
    link_costs: np.ndarray

    @property
    def memory(self) -> int:
        return max(self.model.memory or 0, 1)

    @property
    def reads_states(self) -> bool:
        return self.model.reads_states

    def arc_costs(self, arcs: Arcs) -> np.ndarray:
        costs = self.model.arc_costs(arcs)
        costs[self.places[arcs.words] & CONTINUES > 0] = np.inf
        before = arcs.words[arcs.parents]
        inside = np.flatnonzero((self.places[before] & UNFINISHED > 0) & (arcs.parents >= 0))
        links = self.links.find(link_keys(before[inside], arcs.words[inside]))
        costs[inside] = np.where(links == ABSENT, np.inf, self.link_costs[links])
        return costs

    def describe(self) -> dict[str, object]:
        facts = self.model.describe()  # Its perplexities leave out what members supply.
        return {name: fact for name, fact in facts.items() if "perplexity" not in name}

    def validate(self) -> None:
        require(self.model.vocab == self.vocab and self.model.memory is not None)
        require(self.places.shape == (len(self.vocab),) and self.places.dtype == np.uint8)
        require(self.link_costs.shape == self.links.keys.shape and self.link_costs.min() >= 0)
