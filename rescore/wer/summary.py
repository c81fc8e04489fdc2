"""Pairing hypotheses with references, and the word error rate."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self, TypeAlias

import numpy as np

from lm.corpus import MARKERS, Corpus
from lm.errors import InputError
from lm.ragged import Ragged
from rescore.text.align import Alignment, count_errors
from rescore.text.normaliser import TextNormaliser
from rescore.text.words import rewrite
from rescore.wer.normalise import LOOSE, Normaliser
from rescore.wer.numbers import currencies_last, respelled
from rescore.wer.reading import read_hypotheses, read_references, require_ids
from rescore.wer.sclite import align_as_sclite, fold_case
from rescore.wer.transcripts import Format, Sentences, Transcripts

log = logging.getLogger(__name__)

Mode: TypeAlias = Literal["strict", "present", "all"]

_SAMPLE = 200  # Lines that are checked for errors of style.
_MANY = 0.1  # The share of such errors that gets a notice.


@dataclass(frozen=True)
class WordErrors:
    """Counts pooled over utterances. Prints as compute-wer does."""

    correct: int
    substitutions: int
    insertions: int
    deletions: int
    sentences: int
    wrong_sentences: int
    missing: int = 0  # References with no hypothesis.

    @classmethod
    def of(cls, alignment: Alignment, missing: int = 0) -> Self:
        correct, substitutions, insertions, deletions = alignment.counts.sum(1).tolist()
        sentences, wrong = len(alignment.edits), int(np.count_nonzero(alignment.errors))
        return cls(correct, substitutions, insertions, deletions, sentences, wrong, missing)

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

    @property
    def ser(self) -> float:
        return 100 * self.wrong_sentences / self.sentences

    def rate_line(self, name: str) -> str:
        rate = f"{self.wer:.2f}" if self.words else "-"
        return (
            f"%{name} {rate} [ {self.errors} / {self.words}, {self.insertions} ins, "
            f"{self.deletions} del, {self.substitutions} sub ]{' [PARTIAL]' * bool(self.missing)}"
        )

    def __str__(self) -> str:
        return (
            f"{self.rate_line('WER')}\n"
            f"%SER {self.ser:.2f} [ {self.wrong_sentences} / {self.sentences} ]\n"
            f"Scored {self.sentences} sentences, {self.missing} not present in hyp."
        )


@dataclass(frozen=True)
class Rules:
    """How two texts are compared. The defaults are compute-wer's."""

    sclite: bool | None = None  # Align as `sclite -D` does. By default, only STM references are.
    normaliser: Normaliser = field(default_factory=Normaliser)
    numbers: bool = False  # Let English numbers meet, however they are said.

    @classmethod
    def normalised(cls, language: str = "en") -> Self:
        """By the tokens that systems see, with numbers and symbols as they are spoken."""
        tokens = TextNormaliser(language, spell_numbers=True)
        return cls(normaliser=Normaliser(tokens=tokens), numbers=tokens.language == "en")

    def settled(self, references: Transcripts) -> Self:
        return replace(self, sclite=references.format == "stm") if self.sclite is None else self

    def apply(self, text: Corpus) -> Corpus:
        """The words that are scored."""
        if self.normaliser != Normaliser() or any(marker in text.words for marker in MARKERS):
            text = self.normaliser.apply(text)
        text = currencies_last(text) if self.numbers else text
        return rewrite(text, lambda word: [fold_case(word)]) if self.sclite else text

    def align(self, references: Corpus, hypotheses: Corpus) -> Alignment:
        if self.sclite:  # A tag to ignore may look like sclite's marks.
            refs, hyps = map(self.normaliser.without_tags, (references, hypotheses))
            found = align_as_sclite(refs, hyps, self.apply)
        else:
            if "{" in references.words and "/" in references.words:
                log.warning("%s: { / } count as words without --align sclite.", references.source)
            found = Alignment.of(self.apply(references), self.apply(hypotheses))
        if self.numbers and (met := respelled(found)):
            return Rules(self.sclite).align(found.references, met)
        return found


@dataclass(frozen=True)
class Scored:
    """One or more systems, aligned with the same references."""

    references: Transcripts
    alignments: list[Alignment]
    summaries: list[WordErrors]
    rules: Rules
    hypotheses: list[Corpus]  # As they were written, in the references' order.

    @classmethod
    def of(
        cls, references: Transcripts, systems: Sequence[Transcripts], mode: Mode, rules: Rules
    ) -> Self:
        """In mode "present", only the utterances that every system has are scored."""
        require_ids(references, systems)
        rules = rules.settled(references)
        references, *systems = _without_blank_tails([references, *systems])
        rows = np.array([pair_rows(references, system, mode, rules) for system in systems])
        missing = (rows < 0).sum(1)
        if mode == "present" and missing.any():
            shared = np.flatnonzero((rows >= 0).all(0))
            missing[:] = rows.shape[1] - len(shared)
            references, rows = references.take(shared), rows[:, shared]
        texts = [in_order(x.text, order) for x, order in zip(systems, rows, strict=True)]
        alignments = [rules.align(references.text, text) for text in texts]
        if not all(alignment.words.any() for alignment in alignments):
            source = references.text.source
            raise InputError(f"{source}: has no reference words to score, so there is no WER.")
        for system, alignment in zip(systems, alignments, strict=True):
            if not rules.normaliser.tokens and (share := _share_of_style(alignment)) >= _MANY:
                log.warning(
                    "%s: about %.0f%% of the errors are only of letter case or punctuation. "
                    "See --normalise.",
                    system.text.source,
                    100 * share,
                )
        summaries = list(map(WordErrors.of, alignments, missing.tolist()))
        return cls(references, alignments, summaries, rules, texts)


def word_error_rate(
    reference: Sentences,
    hypothesis: Sentences,
    mode: Mode = "strict",
    format: Format | None = None,
    rules: Rules | None = None,
) -> WordErrors:
    """Compare two files, data directories, corpora or lists of sentences.

    A reference with no hypothesis is an error, or is skipped with mode "present", or counts as
    deleted with "all". Hypotheses with no reference are ignored.
    """
    refs = read_references(reference, format)
    hyps = read_hypotheses(hypothesis, refs, format)
    return Scored.of(refs, [hyps], mode, rules or Rules()).summaries[0]


def pair_rows(refs: Transcripts, hyps: Transcripts, mode: Mode, rules: Rules) -> np.ndarray:
    """Each reference's hypothesis, or -1."""
    rows, source = hyps.find(refs), hyps.text.source
    if rules.sclite and (rows < 0).any():  # It folds the case of ids too.
        unpaired = np.setdiff1d(np.arange(len(hyps.keys)), rows).tolist()
        folded = {fold_case(hyps.ids[row]): row for row in unpaired}
        for i in np.flatnonzero(rows < 0).tolist():
            rows[i] = folded.pop(fold_case(refs.ids[i]), -1)
    missing = int(np.count_nonzero(rows < 0))
    surplus = len(hyps.keys) - (len(rows) - missing)
    if "lines" in (refs.format, hyps.format) and (missing or surplus):
        raise InputError(
            f"{source}: has {len(hyps.keys)} lines, to pair with {len(rows)} in "
            f"{refs.text.source}. Give both the same lines, blank where there are no words."
        )
    if missing and (mode == "strict" or (missing == len(rows) and surplus)):
        remedy = "Pass --mode present to skip them, or --mode all to count their words as deleted."
        if missing == len(rows):
            remedy = "No id is in both files. If lines have no ids, pass --format lines."
        raise InputError(
            f"{source}: has no hypothesis for {missing} utterances, such as "
            f"{refs.ids[rows.argmin()]!r}. {remedy}"
        )
    if surplus:
        log.warning("%s: %d hypotheses have no reference, and are not scored.", source, surplus)
    return rows


def _share_of_style(alignment: Alignment) -> float:
    """The share of errors that go with case and punctuation, in a sample of the wrong lines."""
    wrong = np.flatnonzero(alignment.errors)
    rows = wrong[:: len(wrong) // _SAMPLE + 1]
    refs, hyps, _ = alignment.take(rows).pieces()
    refs, hyps, pieces = refs.compact(), hyps.compact(), np.arange(len(refs))
    before = alignment.errors[rows].sum()
    after = count_errors(LOOSE.apply(refs), LOOSE.apply(hyps), pieces).sum()
    return (before - after) / max(before, 1)


def _without_blank_tails(texts: list[Transcripts]) -> list[Transcripts]:
    """Blank lines past the end of the shortest file of parallel lines are not sentences."""
    if any(x.format != "lines" for x in texts):
        return texts
    rows = np.arange(min(len(x.keys) for x in texts))
    return [x if x.text.sentences.lengths[len(rows) :].any() else x.take(rows) for x in texts]


def in_order(text: Corpus, rows: np.ndarray) -> Corpus:
    """Those sentences, and an empty one for -1."""
    if np.array_equal(rows, np.arange(len(text))):
        return text
    starts, lengths = text.sentences.offsets[rows], np.append(text.sentences.lengths, 0)[rows]
    sentences = Ragged.from_spans(text.sentences.values, starts, lengths)
    return Corpus(text.words, sentences, source=text.source)
