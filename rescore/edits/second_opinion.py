"""What a slow language model, such as a pretrained one, says of the trees' best proposals."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from lm.corpus import Corpus
from lm.ragged import Ragged
from lm.store import Stored, require
from rescore.costs.columns import Column
from rescore.costs.regression import sigmoid
from rescore.data.lists import NBest
from rescore.edits.draft import Draft
from rescore.edits.proposals import Proposals

_STRETCH = 16  # Tokens. The model reads from the start of the stretch before a proposal's own.
_BEST = 8  # Proposals in each stretch.
_LEAST_LOGIT = -2.0
_AFTER = 5  # Tokens past a proposal that the model reads.
_FEATURES = (
    *("size", "heard", "dictionary", "share for new", "share for old"),
    *("similarity of sounds", "similarity of letters", "more words", "more letters"),
    *("change of rarity", "new rarest", "old rarest"),
)
INPUTS = "logit", "constant", "change", "fall", *_FEATURES


@dataclass(frozen=True)
class SecondOpinion(Stored, kind="edits/second-opinion"):
    """Two regressions on `INPUTS`: the shares of its words that a proposal fixes and breaks."""

    model: Column
    fixes: np.ndarray
    breaks: np.ndarray

    def shares(
        self,
        draft: Draft,
        proposals: Proposals,
        features: Mapping[str, np.ndarray],
        logits: np.ndarray,
    ) -> np.ndarray:
        """The net share of its words that each proposal gets right, or 0 if it has no chance."""
        rows, inputs = consult(self.model, draft, proposals, features, logits)
        shares = np.zeros(len(proposals))
        shares[rows] = sigmoid(inputs @ self.fixes) - sigmoid(inputs @ self.breaks)
        return shares

    def validate(self) -> None:
        require(isinstance(self.model, Column))
        require(self.fixes.shape == self.breaks.shape == (len(INPUTS),))
        require(np.isfinite([self.fixes, self.breaks]).all())


def consult(
    model: Column,
    draft: Draft,
    proposals: Proposals,
    features: Mapping[str, np.ndarray],
    logits: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the best proposals by the trees' `logits`, and their `INPUTS`."""
    rows = _best(draft, proposals, logits)
    changes = cost_changes(model, draft, proposals.take(rows)).clip(-15, 15) / 5
    own = logits[rows], np.ones(len(rows)), changes, changes.clip(max=0)
    return rows, np.column_stack([*own, *(features[name][rows] for name in _FEATURES)])


def cost_changes(model: Column, draft: Draft, proposals: Proposals) -> np.ndarray:
    """How much each proposal adds to the cost of the words around it."""
    if not len(proposals):
        return np.zeros(0)
    # Neighbours' windows start at one place, so that a model can share their first words.
    firsts = (proposals.starts // _STRETCH - 1).clip(0) * _STRETCH
    windows = []
    for row, (u, first) in enumerate(zip(proposals.owners, firsts, strict=True)):
        text, start, stop = draft.text[u], proposals.starts[row], proposals.stops[row]
        edited = [*text[first:start], *proposals.new[row], *text[stop : stop + _AFTER]]
        windows += [text[first : stop + _AFTER].tolist(), edited]
    ids, offsets = list(map(str, range(len(proposals)))), 2 * np.arange(len(proposals) + 1)
    pairs = NBest(ids, offsets, Corpus(draft.words.names, Ragged.from_rows(windows)).compact())
    costs = model.costs(pairs)
    return costs[1::2] - costs[::2]


def _best(draft: Draft, proposals: Proposals, logits: np.ndarray) -> np.ndarray:
    # A number for each stretch. An utterance has one more place than tokens: its end.
    stretches = (draft.text.offsets[:-1] + np.arange(len(draft.text)))[proposals.owners]
    stretches += proposals.starts // _STRETCH
    order = np.lexsort((-logits, stretches))
    ranks = np.arange(len(order)) - stretches[order].searchsorted(stretches[order])
    return order[(ranks < _BEST) & (logits[order] > _LEAST_LOGIT)]
