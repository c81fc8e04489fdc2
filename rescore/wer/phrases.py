"""How well a list of names and terms is recognised: B-WER, U-WER, recall and false alarms."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from classing.lists import Phrases, as_lists
from lm.corpus import Corpus
from rescore.text.align import CORRECT, DELETION, INSERTION, Alignment
from rescore.text.words import rewrite
from rescore.wer.breakdown import has_errors, split_errors
from rescore.wer.matching import Matches, Words, covered, origins
from rescore.wer.normalise import LOOSE
from rescore.wer.summary import Rules, WordErrors

FOUND, MISSED, FALSE_ALARM = OUTCOMES = "found", "missed", "false_alarms"


class Mention(NamedTuple):
    """A phrase in an utterance's reference, or wrongly in its hypothesis."""

    utterance: int
    phrase: str
    outcome: str


@dataclass(frozen=True)
class PhraseErrors:
    biased: WordErrors  # Within listed phrases.
    unbiased: WordErrors
    mentions: list[Mention]
    biased_errors: np.ndarray  # Of each utterance.

    def utterances(self, outcome: str) -> list[int]:
        return [x.utterance for x in self.mentions if x.outcome == outcome]

    def facts(self) -> dict[str, float | None]:
        counts = Counter(x.outcome for x in self.mentions)
        spoken = counts[FOUND] + counts[MISSED]
        facts: dict[str, float | None] = {}
        for name, x in ("b", self.biased), ("u", self.unbiased):
            facts |= {f"{name}_words": x.words, f"{name}_errors": x.errors}
            facts[f"{name}_wer"] = x.wer if x.words else None
        return facts | {
            "phrases": spoken,
            "phrases_found": counts[FOUND],
            "phrase_recall": 100 * counts[FOUND] / spoken if spoken else None,
            "false_alarms": counts[FALSE_ALARM],
        }

    def __str__(self) -> str:
        x = self.facts()
        recall = f"{x['phrase_recall']:.2f}" if x["phrases"] else "-"
        return (
            f"{self.biased.rate_line('B-WER')}\n{self.unbiased.rate_line('U-WER')}\n"
            f"Phrase recall {recall} [ {x['phrases_found']} / {x['phrases']} ], "
            f"{x['false_alarms']} false alarm{'s' * (x['false_alarms'] != 1)}"
        )


@dataclass(frozen=True)
class Listed:
    """The listed phrases. They are found whatever their case and punctuation."""

    shared: list[Words]
    own: list[list[Words]]  # For each utterance, or empty.
    written: dict[Words, str]

    @classmethod
    def of(cls, given: Phrases, own: Sequence[Sequence[str]], rules: Rules) -> Self:
        shared, *own = ([text for _, text in as_lists(x).wanted] for x in (given, *own))
        texts = list(dict.fromkeys([*shared, *(text for texts in own for text in texts)]))
        tokens = rewrite(rules.apply(Corpus.of(texts)), _loose)
        words = {text: tuple(tokens[i]) for i, text in enumerate(texts)}
        return cls(
            [words[text] for text in shared],
            [[words[text] for text in texts] for texts in own],
            {phrase: text for text, phrase in reversed(words.items())},
        )

    def score(self, alignment: Alignment) -> PhraseErrors:
        """A phrase is found if it has no error within it, and else a false alarm if it is heard."""
        sides = alignment.references, alignment.hypotheses
        loose = Alignment.of(*(rewrite(side, _loose) for side in sides))
        said, spoken = self._find(alignment, loose, INSERTION)
        heard, written = self._find(alignment, loose, DELETION)
        mentions = [Mention(row, text, MISSED if wrong else FOUND) for row, text, wrong in spoken]
        mentions += [Mention(row, text, FALSE_ALARM) for row, text, wrong in written if wrong]
        biased = said | (heard & (alignment.edits.values == INSERTION))
        errors = alignment.edits.filter(biased).sums(np.arange(4) != CORRECT)
        return PhraseErrors(*split_errors(alignment, biased), mentions, errors)

    def _find(
        self, alignment: Alignment, loose: Alignment, gap: int
    ) -> tuple[np.ndarray, Iterable[tuple[int, str, bool]]]:
        """On the side that lacks `gap`: which edits are in phrases, and each one's row and fate."""
        side, text = alignment.references, loose.references
        if gap == DELETION:
            side, text = alignment.hypotheses, loose.hypotheses
        found, edits = Matches.find(text, self.shared, self.own), alignment.edits.values
        places = np.flatnonzero(edits != gap)[origins(side, _loose)]
        within = covered(places[found.starts], places[found.ends - 1] + 1, len(edits))
        rows = np.searchsorted(text.sentences.offsets, found.starts, "right") - 1
        wrong = has_errors(loose, found.starts, found.ends, gap)
        phrases = (self.written[phrase] for phrase in found.phrases)
        return within, zip(rows.tolist(), phrases, wrong, strict=True)


def _loose(word: str) -> list[str]:
    """Without case or punctuation, but for apostrophes, which tell words apart."""
    return [word.lower()] if word.isascii() and word.replace("'", "").isalpha() else LOOSE(word)
