"""Parts of speech, from NLTK's averaged perceptron, for text as a recogniser writes it."""

import logging
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from string import ascii_lowercase
from typing import Any, Self

from classing.conllu import TaggedSentence, read_conllu
from classing.spans import Spans
from lm import store
from lm.corpus import Corpus, Labels
from lm.errors import InputError
from lm.files import StrPath
from lm.jobs import progress

log = logging.getLogger(__name__)

NLTK_MODEL = "averaged_perceptron_tagger_eng"

_CLITIC = re.compile(r"(?<=\w)(?=n't$|'(?:s|d|m|ll|re|ve)$)")
_NAMES, _BASE_VERBS = ("NNP", "NNPS"), ("VB", "VBP")
# Perceptron scores, chosen on the development set of UD English-EWT.
_NO_CAPITAL, _COMMON_WORD, _UNKNOWN_VERB = 3.0, 10.0, 15.0


@dataclass(frozen=True)
class Tagger(store.Stored, kind="tagger"):
    weights: dict[str, dict[str, float]]  # Of each feature, for each tag.
    lexicon: dict[str, str]  # Words that always have one tag.
    tags: list[str]
    cased: bool = False  # If not, text is put in lower case.
    treebank: bool = False  # Whether it expects "do n't", and a full stop.

    @classmethod
    def english(cls, cased: bool = False) -> "Tagger":
        """NLTK's model, which is downloaded if it is missing."""
        return _english() if cased else _caseless(_english())

    @classmethod
    def train(cls, conllu: StrPath, xpos: bool = False, passes: int = 5, seed: int = 0) -> Self:
        """Learn a treebank's universal tags, or its own, on its text less case and punctuation."""
        sentences = read_conllu(conllu, xpos)
        perceptron = _perceptron(load=False)
        state = random.getstate()  # NLTK shuffles with the global generator.
        random.seed(seed)
        try:
            perceptron.train(sentences, nr_iter=passes)
        finally:
            random.setstate(state)
        weights, lexicon, tags = perceptron.encode_json_obj()
        return cls({name: row for name, row in weights.items() if row}, lexicon, sorted(tags))

    @classmethod
    def load(cls, path: StrPath) -> "Tagger":
        return store.load(path, cls, "tagger")

    def save(self, path: StrPath) -> None:
        store.save(self, path)

    def describe(self) -> dict[str, object]:
        return {"type": self.kind, "tags": " ".join(self.tags), "features": len(self.weights)}

    def tag(self, sentences: Sequence[Sequence[str]]) -> list[str]:
        """The tag of every word, in order. A contraction has that of its first part."""
        perceptron = _perceptron(load=False)
        perceptron.decode_json_params((self.weights, self.lexicon, self.tags))

        @cache
        def tag_one(*words: str) -> list[str]:
            if not self.treebank:
                return [tag for _, tag in perceptron.tag(words)]
            parts = [_CLITIC.split(word) for word in words]
            tagged = perceptron.tag([part for word in parts for part in word] + ["."])
            return [tagged[start][1] for start in accumulate(map(len, parts), initial=0)][:-1]

        recase = str if self.cased else str.lower
        return [t for words in progress(sentences, "tagging") for t in tag_one(*map(recase, words))]

    def accuracy(self, sentences: Sequence[TaggedSentence]) -> float:
        """In percent of the words."""
        tags = self.tag([[word for word, _ in sentence] for sentence in sentences])
        right = (tag for sentence in sentences for _, tag in sentence)
        return 100 * sum(a == b for a, b in zip(tags, right, strict=True)) / len(tags)

    def validate(self) -> None:
        store.require(self.tags and all(isinstance(tag, str) for tag in self.tags))
        store.require(set(self.lexicon.values()) <= set(self.tags))
        store.require(all(type(x) is float for row in self.weights.values() for x in row.values()))


def tag(corpus: Corpus, tagger: Tagger | None = None) -> Spans:
    """Each word's tag in context: by default in English, trusting capitals if there are both."""
    if tagger is None:
        counts = corpus.word_counts()
        capitalised = [word.istitle() and word[:2] not in ("I", "I'") for word in corpus.words]
        capitals = counts[capitalised].sum()
        cased = capitals / counts.sum() > 0.01 and any(map(str.islower, corpus.words))
        tagger = Tagger.english(bool(cased))
    return Spans.of_words(Labels.of(tagger.tag([corpus[row] for row in range(len(corpus))])))


def _perceptron(load: bool) -> Any:
    from nltk.tag.perceptron import PerceptronTagger

    return PerceptronTagger(load=load)


def _english() -> Tagger:
    import nltk

    try:
        perceptron = _perceptron(load=True)
    except LookupError:
        log.info("Downloading NLTK's English tagger.")
        if not nltk.download(NLTK_MODEL, quiet=True):
            raise InputError(
                f"NLTK's English tagger is missing and cannot be downloaded. Run 'python -m "
                f"nltk.downloader -d DIR {NLTK_MODEL}' on a machine that is online, and set "
                "NLTK_DATA to a copy of DIR; or train a tagger with 'rescore tagger'."
            ) from None
        perceptron = _perceptron(load=True)
    weights, lexicon, tags = perceptron.encode_json_obj()
    return Tagger(weights, lexicon, sorted(tags), cased=True, treebank=True)


def _caseless(tagger: Tagger) -> Tagger:
    """Rewrite the English model for lower case, in which it would find next to no names.

    Only the lexicon and the first-letter feature see case. Name tags get the weights of the
    capital letter; a word that the model knows as something else is steered away from them, and
    one that it does not know is steered away from being a verb.
    """
    weights = dict(tagger.weights)

    def shift(feature: str, tags: Sequence[str], amount: float) -> None:
        row = weights.get(feature, {})
        weights[feature] = row | {tag: row.get(tag, 0.0) + amount for tag in tags}

    lexicon = {"i": "PRP"} | tagger.lexicon
    for word, tag in tagger.lexicon.items():
        row = weights.get(f"i word {word.lower()}", {})
        if all(other in _NAMES for other, weight in row.items() if weight > 0):
            lexicon.setdefault(word.lower(), tag)
    for letter in ascii_lowercase:
        feature, capital = f"i pref1 {letter}", weights.get(f"i pref1 {letter.upper()}", {})
        names = {tag: capital.get(tag, 0.0) - _NO_CAPITAL for tag in _NAMES}
        weights[feature] = weights.get(feature, {}) | names
    shift("bias", _BASE_VERBS, -_UNKNOWN_VERB)
    for feature, row in tagger.weights.items():
        if feature.startswith("i word ") and row and max(row, key=row.__getitem__) not in _NAMES:
            shift(feature, _NAMES, -_COMMON_WORD)
            shift(feature, _BASE_VERBS, _UNKNOWN_VERB)
    return Tagger(weights, lexicon, tagger.tags, treebank=True)
