"""Pairing hypotheses with references, and the word error rate."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Self, TypeAlias

import numpy as np

from lm.corpus import MARKERS, Corpus
from lm.errors import InputError
from lm.ragged import Ragged
from rescore.text.align import Alignment
from rescore.text.words import case_mismatch, rewrite
from rescore.wer.normalise import Normaliser
from rescore.wer.sclite import align_as_sclite, fold_case
from rescore.wer.transcripts import Format, Sentences, Transcripts, read_transcripts

log = logging.getLogger(__name__)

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
        return (
            f"%{name} {self.wer:.2f} [ {self.errors} / {self.words}, {self.insertions} ins, "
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

    sclite: bool = False  # Align as `sclite -D` does.
    normaliser: Normaliser = field(default_factory=Normaliser)

    def words(self, word: str) -> list[str]:
        """The words that one word is scored as."""
        words = self.normaliser(word)
        return list(map(fold_case, words)) if self.sclite else words

    def apply(self, text: Corpus) -> Corpus:
        if self == Rules() and not any(marker in text.words for marker in MARKERS):
            return text
        return rewrite(text, self.words)

    def align(self, references: Corpus, hypotheses: Corpus) -> Alignment:
        if self.sclite:
            return align_as_sclite(references, hypotheses, self.words)
        if "{" in references.words and "/" in references.words:
            log.warning("%s: { / } count as words without --align sclite.", references.source)
        refs, hyps = self.apply(references), self.apply(hypotheses)
        if (share := case_mismatch(refs, hyps, range(len(hyps)))) > 0.05:
            log.warning(
                "%s: %.0f%% of the words are wrong only in letter case. See --ignore-case.",
                hypotheses.source,
                100 * share,
            )
        return Alignment.of(refs, hyps)


@dataclass(frozen=True)
class Scored:
    """One or more systems, aligned with the same references."""

    references: Transcripts
    alignments: list[Alignment]
    summaries: list[WordErrors]

    @classmethod
    def of(
        cls, references: Transcripts, systems: Sequence[Transcripts], mode: Mode, rules: Rules
    ) -> Self:
        """In mode "present", only the utterances that every system has are scored."""
        references, *systems = _without_blank_tails([references, *systems])
        rows = np.array([pair_rows(references, system, mode) for system in systems])
        missing = (rows < 0).sum(1)
        if mode == "present" and missing.any():
            shared = np.flatnonzero((rows >= 0).all(0))
            missing[:] = rows.shape[1] - len(shared)
            references, rows = references.take(shared), rows[:, shared]
        alignments = [
            rules.align(references.text, _in_order(system.text, order))
            for system, order in zip(systems, rows, strict=True)
        ]
        if not all(alignment.words.any() for alignment in alignments):
            source = references.text.source
            raise InputError(f"{source}: has no reference words to score, so there is no WER.")
        return cls(references, alignments, list(map(WordErrors.of, alignments, missing.tolist())))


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
    refs, hyps = read_transcripts(reference, format), read_transcripts(hypothesis, format)
    return Scored.of(refs, [hyps], mode, rules or Rules()).summaries[0]


def pair_rows(refs: Transcripts, hyps: Transcripts, mode: Mode) -> np.ndarray:
    """Each reference's hypothesis, or -1."""
    rows, source = hyps.find(refs), hyps.text.source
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


def _without_blank_tails(texts: list[Transcripts]) -> list[Transcripts]:
    """Blank lines past the end of the shortest file of parallel lines are not sentences."""
    if any(x.format != "lines" for x in texts):
        return texts
    rows = np.arange(min(len(x.keys) for x in texts))
    return [x if x.text.sentences.lengths[len(rows) :].any() else x.take(rows) for x in texts]


def _in_order(text: Corpus, rows: np.ndarray) -> Corpus:
    """Those sentences, and an empty one for -1."""
    if np.array_equal(rows, np.arange(len(text))):
        return text
    starts, lengths = text.sentences.offsets[rows], np.append(text.sentences.lengths, 0)[rows]
    sentences = Ragged.from_spans(text.sentences.values, starts, lengths)
    return Corpus(text.words, sentences, source=text.source)
