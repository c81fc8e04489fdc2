"""What each of a system's edits did to the errors."""

import numpy as np

from lm.corpus import Corpus
from lm.ragged import Ragged, offsets_of
from rescore.system.result import Result
from rescore.text.align import DELETION, INSERTION, count_errors
from rescore.wer.page.marks import Places
from rescore.wer.summary import Rules

_CONTEXT = 50  # Written words on either side of an edit. So a long line costs no more for each.


def errors_saved(result: Result, references: Corpus, rules: Rules) -> np.ndarray:
    """The errors that each edit would save if it were the only one; negative if it adds some."""
    if not result.edits:
        return np.zeros(0, np.int64)
    chosen = result.lists.transcripts(result.chosen)
    alignment, lines = rules.align(references, chosen), chosen.sentences
    rows, starts, stops = np.array([(x.utterance, x.start, x.stop) for x in result.edits]).T
    firsts, ends = lines.offsets[rows], lines.offsets[rows + 1]
    starts, stops = firsts + starts, firsts + stops
    lows, highs = np.maximum(starts - _CONTEXT, firsts), np.minimum(stops + _CONTEXT, ends)

    edits, said = alignment.edits.values, alignment.references.sentences
    origins = np.maximum.accumulate(Places.of(alignment.hypotheses, chosen, rules).words)
    said_before = offsets_of(edits != INSERTION)[np.append(edits != DELETION, True)]
    since = np.where(lows == firsts, said.offsets[rows], said_before[origins.searchsorted(lows)])
    until = np.where(
        highs == ends, said.offsets[rows + 1], said_before[origins.searchsorted(highs)]
    )
    right = Corpus(alignment.references.words, Ragged.from_spans(said.values, since, until - since))

    def words(start: int, stop: int) -> str:
        return " ".join(chosen.words[word] for word in lines.values[start:stop].tolist())

    def errors(middles: list[str]) -> np.ndarray:
        parts = zip(map(words, lows, starts), middles, map(words, stops, highs), strict=True)
        texts = rules.apply(Corpus.of(list(map(" ".join, parts))))
        return count_errors(right, texts, np.arange(len(texts))).astype(np.int64)

    return errors(list(map(words, starts, stops))) - errors([x.new for x in result.edits])
