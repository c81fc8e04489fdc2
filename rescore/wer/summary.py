"""The word error rate of one set of hypotheses."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from lm.corpus import Corpus
from lm.errors import InputError
from lm.ragged import Ragged
from rescore.data import Text, match_ids, read_corpus
from rescore.wer.align import CORRECT, align

Mode: TypeAlias = Literal["strict", "present", "all"]


@dataclass(frozen=True)
class WordErrors:
    """Counts pooled over utterances. Prints as compute-wer does."""

    correct: int
    substitutions: int
    insertions: int
    deletions: int
    sentences: int
    wrong_sentences: int
    missing: int  # References with no hypothesis.

    @property
    def words(self) -> int:
        return self.correct + self.substitutions + self.deletions

    @property
    def errors(self) -> int:
        return self.substitutions + self.insertions + self.deletions

    @property
    def wer(self) -> float:
        """In percent."""
        return 100 * self.errors / self.words

    def __str__(self) -> str:
        return (
            f"%WER {self.wer:.2f} [ {self.errors} / {self.words}, {self.insertions} ins, "
            f"{self.deletions} del, {self.substitutions} sub ]{' [PARTIAL]' * bool(self.missing)}\n"
            f"%SER {100 * self.wrong_sentences / self.sentences:.2f} "
            f"[ {self.wrong_sentences} / {self.sentences} ]\n"
            f"Scored {self.sentences} sentences, {self.missing} not present in hyp."
        )


def word_error_rate(reference: Text, hypothesis: Text, mode: Mode = "strict") -> WordErrors:
    """Compare two Kaldi `text` files.

    A reference with no hypothesis is an error, or is skipped with mode "present", or counts as
    deleted with "all". Hypotheses with no reference are ignored.
    """
    refs, hyps = read_corpus(reference, ids=True), read_corpus(hypothesis, ids=True)
    assert refs.ids is not None and hyps.ids is not None
    rows = match_ids(refs.ids, hyps.ids)
    missing = int((rows < 0).sum())
    if missing and mode == "strict":
        raise InputError(
            f"{hyps.source}: has no hypothesis for {missing} utterances, such as "
            f"{refs.ids[rows.argmin()]!r}. Pass --mode present to skip them, or --mode all to "
            "count their words as deleted."
        )
    owners = np.flatnonzero(rows >= 0) if mode == "present" else np.arange(len(rows))
    with_empty = Ragged.concatenate([hyps.sentences, Ragged.from_rows([[]])])
    chosen = with_empty.take(np.where(rows < 0, len(hyps), rows)[owners])
    edits = align(refs, Corpus(hyps.words, chosen), owners)
    wrong = int(np.count_nonzero(edits.sums(np.arange(4) != CORRECT)))
    counts = np.bincount(edits.values, minlength=4).tolist()
    result = WordErrors(*counts, sentences=len(owners), wrong_sentences=wrong, missing=missing)  # type: ignore[misc]
    if not result.words:
        raise InputError(f"{refs.source}: has no reference words to score, so there is no WER.")
    return result
