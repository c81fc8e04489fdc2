"""Every run of words in a draft's voters, with the span of the draft that it stands for."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lm.index import intern
from lm.ragged import Ragged
from rescore.edits.draft import Draft, ngrams
from rescore.edits.endings import affixes
from rescore.edits.sounds import spell
from rescore.text.align import DELETION, INSERTION
from rescore.text.words import sequence_keys

LONGEST_RUN = 16  # Tokens.


@dataclass(frozen=True)
class Heard:
    """A run with an affix at either end is here twice: whole, and bare."""

    places: np.ndarray  # Rows of the utterance, and the start and stop in its draft.
    tokens: Ragged
    is_bare: np.ndarray
    shares: np.ndarray  # The posterior of the voters that have it there.
    is_first: np.ndarray  # The first pass has it there.
    letters: Ragged
    sounds: Ragged
    keys: np.ndarray  # The same for the same letters and sounds.
    rows: Ragged  # Of each utterance.

    @classmethod
    def of(cls, draft: Draft) -> Self:
        voters, steps, words = draft.voters, draft.steps, draft.words
        rows, starts, runs = ngrams(voters.text, LONGEST_RUN)
        # For each token of a voter, the tokens of the draft before it, and up to its end.
        is_old, is_new = steps.values != INSERTION, steps.values != DELETION
        passed = np.cumsum(is_old)
        passed -= np.append(0, passed)[steps.offsets[:-1]][steps.rows]
        first = voters.text.offsets[rows] + starts
        low, high = (passed - is_old)[is_new][first], passed[is_new][first + runs.lengths - 1]
        places = np.column_stack([voters.rows.rows[rows], low, high])
        ids, kept = intern(np.where(high > low, row_keys(places) + sequence_keys(runs), -1))
        shares = np.bincount(ids + 1, voters.shares[rows], len(kept) + 1)[1:]
        runs, letters, sounds = runs.take(kept), words.letters, words.sounds
        used = np.unique(runs.values)
        affixed = [x for x in used.tolist() if "'" in words.names[x]]
        stems = [affixes(words.names[x])[1] for x in affixed]
        order, parts, is_bare = np.arange(len(runs)), runs, np.zeros(len(runs), bool)
        if affixed:
            more = spell(stems, words.language)
            letters, sounds = map(Ragged.concatenate, zip((letters, sounds), more, strict=True))
            stem_ids = np.arange(len(words.names), dtype=np.int32)
            stem_ids[affixed] = len(words.names) + np.arange(len(stems))
            edges = np.column_stack([runs.offsets[:-1], runs.offsets[1:] - 1])
            bare = Ragged(runs.values.copy(), runs.offsets)
            bare.values[edges] = stem_ids[runs.values[edges]]
            twice = np.flatnonzero((bare.values[edges] != runs.values[edges]).any(1))
            order = np.sort(np.append(order, twice))
            is_bare = np.diff(order, prepend=-1) == 0
            parts = Ragged.concatenate([runs, bare]).take(order + len(runs) * is_bare)
        places = places[kept[order]]
        counts = np.bincount(places[:, 0], minlength=len(draft.text))
        return cls(
            places,
            runs.take(order),
            is_bare,
            shares[order],
            voters.ranks[rows[kept[order]]] == 0,
            letters.take(parts.values).joined(parts.offsets),
            sounds.take(parts.values).joined(parts.offsets),
            sequence_keys(parts),
            Ragged.from_lengths(np.arange(len(order)), counts),
        )


def row_keys(matrix: np.ndarray) -> np.ndarray:
    return sequence_keys(Ragged.from_matrix(matrix))
