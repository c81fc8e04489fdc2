"""N-best lists with their references: what systems are tuned and judged on."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lm.corpus import Corpus, match_ids
from lm.errors import InputError
from lm.ragged import Ragged
from rescore.data.lists import NBest
from rescore.formats.source import Data, as_source
from rescore.text.align import count_errors
from rescore.text.words import case_mismatch


@dataclass(frozen=True)
class Dev:
    lists: NBest
    references: Corpus  # In the order of the lists.
    errors: np.ndarray  # Of each hypothesis.

    @classmethod
    def read(cls, data: Data) -> Self:
        """Read lists that come with their references."""
        source = as_source(data)
        return cls.of(source.read(), source.references())

    @classmethod
    def of(cls, lists: NBest, references: Corpus) -> Self:
        rows = match_ids(lists.utterances, references.ids or [])
        if (rows < 0).any():
            missing = lists.utterances[rows.argmin()]
            raise InputError(f"{references.source}: has no reference for {missing!r}. Add one.")
        references = references.take(rows)
        references.require_words()
        _require_same_words(references, lists)
        if states := lists.hypotheses.states:
            references = replace(references, states=states.take(lists.firsts))
        return cls(lists, references, count_errors(references, lists.hypotheses, lists.owners))

    def take(self, utterances: np.ndarray) -> "Dev":
        errors = self.errors[self.lists.rows_of(utterances).values]
        return Dev(self.lists.take(utterances), self.references.take(utterances), errors)

    def select(self, rows: Ragged) -> "Dev":
        """Only those hypotheses of each list."""
        return Dev(self.lists.select(rows), self.references, self.errors[rows.values])

    def wer(self, chosen: np.ndarray) -> float:
        """In percent, given a hypothesis for each utterance."""
        return 100 * float(self.errors[chosen].sum()) / len(self.references.sentences.values)

    def compare(self, chosen: np.ndarray) -> "Comparison":
        oracle = self.lists.cheapest(self.errors)
        return Comparison(self.wer(self.lists.firsts), self.wer(chosen), self.wer(oracle))


@dataclass(frozen=True)
class Comparison:
    """Word error rates, in percent."""

    first_pass: float
    rescored: float
    oracle: float

    def __str__(self) -> str:
        return (
            f"first-pass WER {self.first_pass:6.2f}\n"
            f"rescored WER   {self.rescored:6.2f}\n"
            f"oracle WER     {self.oracle:6.2f}"
        )


def _require_same_words(references: Corpus, lists: NBest) -> None:
    """Or else every hypothesis is equally wrong, and there is nothing to tune."""
    heard, counts = lists.hypotheses, references.word_counts()
    if (share := case_mismatch(references, heard, lists.firsts)) > 0.4:
        raise InputError(
            f"{references.source}: {share:.0%} of the words are in another letter case than in "
            f"{heard.source}, and would count as errors. Put both in one case."
        )
    share = counts[match_ids(references.words, heard.words) < 0].sum() / counts.sum()
    if share > 0.9 and len(heard.words) >= 10:
        raise InputError(
            f"{references.source}: {share:.0%} of the words are nowhere in {heard.source}, which "
            f"has the likes of {heard.words[0]!r}. Join subwords, or give --words for word ids."
        )
