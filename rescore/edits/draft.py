"""The text that is being edited, beside the hypotheses that vote on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from lm.corpus import Corpus, Labels
from lm.kernel import kernel
from lm.ragged import Ragged
from rescore.costs.weighted import posteriors
from rescore.data.lists import AC_COST, NBest
from rescore.edits.words import Words
from rescore.text.align import CORRECT, DELETION, INSERTION, align

LONGEST_SPAN = 4  # Tokens.
_VOTERS = 10
_RIPPLE = 3  # Tokens either side of a change, which it may put in a new light.
_SCALE = 0.5  # Tuned totals are overconfident.


@dataclass(frozen=True)
class Voters:
    """The likeliest hypotheses of each list, and the first pass's choice."""

    rows: Ragged  # Of each utterance: their places in the lists.
    text: Ragged
    shares: np.ndarray  # Their posteriors.
    ranks: np.ndarray
    costs: np.ndarray  # The recogniser's.
    slots: np.ndarray  # Who each one is: its recogniser's number if that is known, or its rank.

    def take(self, utterances: np.ndarray) -> "Voters":
        kept = Ragged.positions(self.rows.offsets).take(utterances)
        at = kept.values
        rows = kept.map(self.rows.values)
        return Voters(
            rows,
            self.text.take(at),
            self.shares[at],
            self.ranks[at],
            self.costs[at],
            self.slots[at],
        )


@dataclass(frozen=True)
class Draft:
    words: Words
    text: Ragged  # A row for each utterance.
    voters: Voters
    steps: Ragged  # For each voter, the alignment that turns its utterance's text into it.
    states: Labels | None
    changed: np.ndarray | None = None  # In a later round: sorted keys of utterances and places.

    @classmethod
    def of(
        cls,
        words: Words,
        lists: NBest,
        totals: np.ndarray,
        chosen: np.ndarray,
        origins: Sequence[str],
    ) -> Self:
        keep = np.zeros(len(totals), bool)
        keep[lists.top(totals, _VOTERS).values] = True
        keep &= totals < np.inf
        keep[lists.firsts] = keep[chosen] = True
        rows = Ragged.positions(lists.offsets).filter(keep)
        words, ids = words.including(lists.hypotheses.words)
        slots = ranks = lists.ranks[rows.values]
        if origins and lists.details:
            named = Labels.of(lists.details[row].origin or "" for row in rows.values.tolist())
            slots = named.among(origins).astype(np.int64)
        sentences, states = lists.hypotheses.sentences, lists.hypotheses.states
        shares = posteriors(_SCALE * totals[rows.values], rows.offsets)
        costs = lists.costs.get(AC_COST, np.zeros(len(totals)))[rows.values].clip(-1e6, 1e6)
        voters = Voters(rows, sentences.take(rows.values).map(ids), shares, ranks, costs, slots)
        text = sentences.take(chosen).map(ids)
        steps = aligned(words, text, voters.text, rows.rows)
        return cls(words, text, voters, steps, states and states.take(chosen))

    def revised(self, utterances: np.ndarray) -> "Draft":
        """Only those utterances."""
        voters = Ragged.positions(self.voters.rows.offsets).take(utterances).values
        text, states = self.text.take(utterances), self.states and self.states.take(utterances)
        return Draft(
            self.words, text, self.voters.take(utterances), self.steps.take(voters), states
        )

    def rewritten(
        self, utterances: np.ndarray, tokens: Sequence[list[str]], changed: Sequence[list[int]]
    ) -> "Draft":
        """Only those utterances, with new text that has `changed` at some places."""
        words, ids = self.words.including([token for row in tokens for token in row])
        text = Ragged.from_lengths(ids, list(map(len, tokens)))
        voters, states = self.voters.take(utterances), self.states and self.states.take(utterances)
        steps = aligned(words, text, voters.text, voters.rows.rows)
        keys = np.sort([(u << 32) + at for u, places in enumerate(changed) for at in places])
        return Draft(words, text, voters, steps, states, keys)

    def is_open(self, owners: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """Whether each span is worth a look. Far from any change, an earlier round had one."""
        if self.changed is None:
            return np.ones(len(owners), bool)
        before = self.changed.searchsorted((owners << 32) + starts - _RIPPLE)
        return self.changed.searchsorted((owners << 32) + stops + _RIPPLE, "right") > before


def ngrams(text: Ragged, longest: int) -> tuple[np.ndarray, np.ndarray, Ragged]:
    """Each n-gram's row, its start in that row, and its words."""
    rows = text.rows
    room = text.offsets[1:][rows] - np.arange(len(rows))
    starts, lengths = np.nonzero(room[:, None] > np.arange(longest))
    owners = rows[starts].astype(np.int64)
    return (
        owners,
        starts - text.offsets[owners],
        Ragged.from_spans(text.values, starts, lengths + 1),
    )


def aligned(words: Words, old: Ragged, new: Ragged, owners: np.ndarray) -> Ragged:
    """The steps that turn row `owners[i]` of `old` into row i of `new`."""
    return align(Corpus(words.names, old), Corpus(words.names, new), owners)


def differences(steps: Ragged, longest: int = LONGEST_SPAN) -> np.ndarray:
    """Rows of a pair's number, a span of its old text, and the span of the new text for it.

    There is one for each run of steps that are not matches, and one for each of its steps.
    """
    return _differences(steps.values, steps.offsets, longest)


@kernel
def _differences(steps: np.ndarray, offsets: np.ndarray, longest: int) -> np.ndarray:
    found, count = np.empty((2 * np.count_nonzero(steps), 5), np.int64), 0
    for pair in range(len(offsets) - 1):
        i = j = old = new = run = 0
        for at in range(offsets[pair], offsets[pair + 1] + 1):
            step = steps[at] if at < offsets[pair + 1] else CORRECT
            after, beyond = i + (step != INSERTION), j + (step != DELETION)
            if step != CORRECT:
                found[count] = pair, i, after, j, beyond
                count, run = count + 1, run + 1
            else:
                if run > 1 and max(i - old, j - new) <= longest:
                    found[count] = pair, old, i, new, j
                    count += 1
                old, new, run = after, beyond, 0
            i, j = after, beyond
    return found[:count]
