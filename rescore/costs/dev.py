"""N-best lists with their references: what systems are tuned and judged on."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lm.corpus import Corpus, match_ids
from lm.errors import InputError
from lm.ragged import Ragged
from lm.vocab import Vocabulary
from rescore.costs.lexicon import check_words
from rescore.data.lists import NBest
from rescore.formats.source import Data, as_source
from rescore.text.align import count_errors
from rescore.text.normaliser import TextNormaliser


@dataclass(frozen=True)
class Dev:
    lists: NBest
    references: Corpus  # In the order of the lists. Tokens, if the lists are normalised.
    errors: np.ndarray  # Of each hypothesis.
    written: Corpus  # The references as they were given.

    @classmethod
    def read(cls, data: Data, normaliser: TextNormaliser | None = None) -> Self:
        """Read lists that come with their references."""
        source = as_source(data)
        return cls.of(source.read(), source.references(), normaliser)

    @classmethod
    def of(cls, lists: NBest, references: Corpus, normaliser: TextNormaliser | None = None) -> Self:
        rows = match_ids(lists.utterances, references.ids or [])
        if (rows < 0).any():
            missing = lists.utterances[rows.argmin()]
            raise InputError(f"{references.source}: has no reference for {missing!r}. Add one.")
        written, lists = references.take(rows), lists.normalised(normaliser)
        if states := lists.hypotheses.states:
            written = replace(written, states=states.take(lists.firsts))
        tokens = normaliser(written) if normaliser else written
        tokens.require_words()
        return cls(lists, tokens, count_errors(tokens, lists.hypotheses, lists.owners), written)

    def normalised(self, normaliser: TextNormaliser | None) -> "Dev":
        return Dev.of(self.lists, replace(self.written, ids=self.lists.utterances), normaliser)

    def check(self, normaliser: TextNormaliser | None) -> None:
        """Refuse lists whose every hypothesis is equally wrong, which leaves nothing to tune."""
        heard, said = self.lists.hypotheses, self.references
        check_words(Vocabulary.from_corpus(said), self.lists.as_written, normaliser)
        counts = said.word_counts()
        share = counts[match_ids(said.words, heard.words) < 0].sum() / counts.sum()
        if share > 0.9 and len(heard.words) >= 10:
            raise InputError(
                f"{said.source}: {share:.0%} of the words are nowhere in {heard.source}, which has "
                f"the likes of {heard.words[0]!r}. Join subwords, or give --words for word ids."
            )

    def take(self, utterances: np.ndarray) -> "Dev":
        lists, errors = (
            self.lists.take(utterances),
            self.errors[self.lists.rows_of(utterances).values],
        )
        return Dev(lists, self.references.take(utterances), errors, self.written.take(utterances))

    def select(self, rows: Ragged) -> "Dev":
        """Only those hypotheses of each list."""
        return replace(self, lists=self.lists.select(rows), errors=self.errors[rows.values])

    def wer(self, chosen: np.ndarray) -> float:
        """In percent, given a hypothesis for each utterance."""
        return self.rate(self.errors[chosen])

    def rate(self, errors: np.ndarray) -> float:
        return 100 * float(errors.sum()) / len(self.references.sentences.values)

    def errors_of(self, tokens: Corpus) -> np.ndarray:
        """Of a transcript of each utterance."""
        return count_errors(self.references, tokens, np.arange(len(tokens)))

    def compare(self, errors: np.ndarray) -> "Comparison":
        """Given each utterance's errors after rescoring."""
        oracle = self.lists.cheapest(self.errors)
        return Comparison(self.wer(self.lists.firsts), self.rate(errors), self.wer(oracle))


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
