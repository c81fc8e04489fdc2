"""Where the errors of an alignment stand in the text as it was written."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lm.corpus import Corpus, Labels
from lm.ragged import Ragged, offsets_of
from rescore.text.align import CORRECT, DELETION, INSERTION, Alignment
from rescore.text.normaliser import Piece
from rescore.wer.sclite import fold_case
from rescore.wer.summary import Rules


@dataclass(frozen=True)
class Places:
    """For each scored word: its written word in the whole text, and its characters in its line."""

    words: np.ndarray
    starts: np.ndarray
    stops: np.ndarray

    @classmethod
    def of(cls, scored: Corpus, written: Corpus, rules: Rules) -> Self:
        pieces = [_pieces(word, rules) for word in written.words]
        flat = [piece for own in pieces for piece in own]
        tokens = Labels.of(fold_case(x.token) if rules.sclite else x.token for x in flat)
        table = Ragged.positions(offsets_of(list(map(len, pieces))))
        lines = written.sentences
        spliced = table.take(lines.values)
        alone = Ragged(tokens.ids[spliced.values], spliced.offsets[lines.offsets])
        # Some rules look beyond one word, so the two texts may differ. The nearest piece will do.
        edits = Alignment.of(Corpus(tokens.names, alone), scored).edits.values
        nearest = np.cumsum(edits != INSERTION)[edits != DELETION] - 1
        nearest = np.maximum(nearest, alone.offsets[scored.sentences.rows])
        if not len(alone.values):
            return cls(*np.zeros((3, len(nearest)), np.int64))
        nearest = nearest.clip(max=len(alone.values) - 1)

        sizes = np.array([len(word) + 1 for word in written.words], np.int64)
        characters = offsets_of(sizes[lines.values])
        in_line = characters[:-1] - characters[lines.offsets[lines.rows]]
        words = spliced.rows[nearest]
        spans = np.array([x[1:] for x in flat])[spliced.values[nearest]]
        return cls(words, *(in_line[words] + spans.T))


def error_marks(alignment: Alignment, written: Corpus, rules: Rules) -> Ragged:
    """For each error of each line: its kind, its characters' start and stop, and its two words.

    A deletion has no characters, and stands after the word before it.
    """
    places, edits = Places.of(alignment.hypotheses, written, rules), alignment.edits
    errors = np.flatnonzero(edits.values != CORRECT)
    kinds, rows = edits.values[errors], edits.rows[errors]
    last = np.cumsum(edits.values != DELETION)[errors] - 1
    last[last < alignment.hypotheses.sentences.offsets[rows]] = -1
    starts, stops = (np.append(x, 0)[last] for x in (places.starts, places.stops))
    starts = np.where(kinds == DELETION, stops, starts)
    marks = np.column_stack([kinds, starts, stops, *alignment.pairs[:, errors]])
    return Ragged.from_lengths(marks, alignment.errors)


def _pieces(word: str, rules: Rules) -> list[Piece]:
    tokens, splitter = rules.normaliser(word), rules.normaliser.tokens
    pieces = splitter.pieces(word) if splitter else []
    if len(pieces) != len(tokens):
        return [Piece(token, 0, len(word)) for token in tokens]
    return [piece._replace(token=token) for piece, token in zip(pieces, tokens, strict=True)]
