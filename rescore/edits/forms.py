"""How each token is written, as the user's texts show it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from lm.corpus import Corpus
from lm.store import Stored, require
from lm.vocab import Vocabulary
from rescore.edits.marks import ends_sentence, uncapitalised
from rescore.text.frequencies import frequencies
from rescore.text.normaliser import TextNormaliser

_SAMPLE = 50_000  # Sentences of each text.
_COMMON = 3.0  # The Zipf frequency from which a word is likelier to be a plain word than a name.


@dataclass(frozen=True)
class Forms(Stored, kind="edits/forms"):
    """How tokens are written inside a sentence, where that is not as they are."""

    usual: Mapping[str, str] = field(default_factory=dict)
    known: Vocabulary | None = None  # If the texts had capitals: the tokens whose case they showed.
    all_capitals: bool = False  # Whether the recogniser writes nothing else.

    @classmethod
    def of(cls, normaliser: TextNormaliser, texts: Sequence[Corpus], lists: Corpus | None) -> Self:
        """Each token's commonest form in the first that shows it, of TRAIN, the class `lists` and
        the other `texts`. The last of those is the recogniser's.
        """
        shown: dict[str, str] = {}
        guessed: dict[str, str] = {}
        for text in filter(None, [*texts[:1], lists, *texts[1:]]):
            is_cased, counts = _case(text) == "mixed", Counter[tuple[str, str, bool]]()
            for word, is_first, count in _sightings(text):
                for token, start, stop in normaliser.pieces(word):
                    form = word[start:stop] if is_cased else word[start:stop].lower()
                    # "9" and "&" would be wrong in "twenty nine" and "you and I".
                    if form[0].isalpha() and normaliser.tokens(form) == [token]:
                        hides_case = is_first and text is not lists and not start
                        counts[token, form, is_cased and not hides_case] += count
            for (token, form, shows_case), _ in counts.most_common():
                (shown if shows_case else guessed).setdefault(token, form)
        zipfs = frequencies(normaliser.language).zipfs(list(guessed))
        for (token, form), zipf in zip(guessed.items(), zipfs, strict=True):
            guessed[token] = uncapitalised(form) if zipf >= _COMMON else form
        return cls(
            {token: form for token, form in (guessed | shown).items() if form != token},
            Vocabulary.of(shown) if "mixed" in map(_case, texts) else None,
            bool(texts) and _case(texts[-1]) == "upper",
        )

    def knows(self, token: str) -> bool:
        return token in self.usual or bool(self.known and token in self.known)

    def validate(self) -> None:
        require(all(isinstance(form, str) for form in self.usual.values()))


def _case(text: Corpus) -> str:
    spoken = " ".join(word for word in text.words if word[0] not in "<[!")
    return "lower" if spoken == spoken.lower() else "upper" if spoken.isupper() else "mixed"


def _sightings(text: Corpus) -> list[tuple[str, bool, int]]:
    """Words, whether they start a sentence, and how often that is so."""
    sample = text.take(np.arange(0, len(text), len(text) // _SAMPLE + 1)).sentences
    ends = np.array([bool(ends_sentence(word[-2:])) for word in text.words], bool)
    is_first = np.diff(sample.rows, prepend=-1).astype(bool) | np.roll(ends[sample.values], 1)
    counts = enumerate(np.bincount(2 * sample.values + is_first).tolist())
    return [(text.words[key // 2], bool(key % 2), count) for key, count in counts if count]
