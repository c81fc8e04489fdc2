"""Classings in layers: lists first, then annotations, then one rule for the words left over."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias, get_args

import numpy as np

from classing.cluster import Method, cluster
from classing.lists import Lists, whole
from classing.spans import Spans
from lm.corpus import Corpus, Labels
from lm.errors import InputError
from lm.soft import Labelled
from lm.vocab import SPECIAL, UNK, Vocabulary, is_unknown

Rest: TypeAlias = Literal["cluster", "own", "one"]

RARE_TAG = 0.1  # As a share of a word's occurrences.


@dataclass(frozen=True)
class Scheme:
    """How to class one text. Its layers are tried in the order of these fields."""

    text: Corpus
    lists: Lists | None = None
    entities: Spans | None = None  # Annotated members, which also serve as lists.
    concepts: Spans | None = None  # Semantic tags.
    pos: Spans | None = None  # Parts of speech, which leave no word over.
    rest: Rest = "cluster"  # Or a class of its own for each word, or one class for all.
    num: int | None = None  # This and the next two are as in `cluster`.
    method: Method = "auto"
    seed: int | None = None
    hold_fixed: bool = True  # Cluster only the rest, beside the classes of the other layers.

    @property
    def has_phrases(self) -> bool:
        """Whether a listed member has several words, which only soft classes keep together."""
        return any(" " in phrase for _, phrase in self._members)

    def hard(self, vocab: Vocabulary | None = None) -> dict[str, str]:
        """A class for each word of the text; with lists, for theirs, `vocab`'s and `<unk>` too."""
        classes: dict[str, str] = {}
        for layer in self._layers():
            classes = layer.hard_classes(self.text) | classes
        if self.pos is None:
            classes = self._class_the_rest(classes) | classes
        if not (self.lists or self.entities):
            return classes  # The trainer's own rule then serves for unseen words.
        unknown = next((classes[word] for word in classes if is_unknown(word)), None)
        unknown = unknown or self._unknown_class(Spans.of_words(self._labels(classes)))
        for name, phrase in self._members:
            for word in phrase.split(" "):
                classes.setdefault(word, name)
        words = vocab.words if vocab else []
        unclassed = [words[i] for i in np.flatnonzero(Vocabulary.of(classes).missing(words))]
        return classes | dict.fromkeys([SPECIAL[UNK], *unclassed], unknown)

    def soft(self) -> Labelled:
        """The text with each word's class where it stands, and phrases as single members."""
        text, spans = self.text, Spans.of([])
        for layer in self._layers():
            spans = spans.over(_steady(layer, text) if layer is self.pos else layer, text)
        if self.pos is None:
            free = {text.words[w] for w in set(text.sentences.values[spans.word_classes(text) < 0])}
            held = {w: c for w, c in spans.hard_classes(text).items() if w not in free}
            spans = spans.over(
                Spans.of_words(self._labels(self._class_the_rest(held) | held)), text
            )
        return spans.label(text, self._unknown_class(spans), self._members)

    def _layers(self) -> list[Spans]:
        self.text.require_words()
        matched = None
        if self.lists:
            matched = self.lists.match(self.text, whole(self.text))
            if not len(matched):
                raise InputError(
                    f"{self.lists.source}: no member occurs in {self.text.source}, so nothing can "
                    "be learned of these classes. Is each line a phrase, or 'class<TAB>phrase'?"
                )
        layers = matched, self.entities, self.concepts, self.pos
        return [layer for layer in layers if layer is not None]

    @cached_property
    def _members(self) -> list[tuple[str, str]]:
        return self.lists.spelled_like(self.text).members if self.lists else []

    def _class_the_rest(self, held: Mapping[str, str]) -> dict[str, str]:
        used = [self.text.words[word] for word in np.flatnonzero(self.text.word_counts())]
        if self.rest == "cluster":
            fixed = held if self.hold_fixed else None
            rest = cluster(self.text, self.num, self.method, seed=self.seed, fixed=fixed)
        elif self.rest in get_args(Rest):
            rest = {word: word if self.rest == "own" else "other" for word in used}
        else:
            raise InputError(f"{self.rest!r} is not a rule for the rest: use cluster, own or one.")
        taken = {*held.values(), *(name for name, _ in self._members)}
        mark = ""
        while not taken.isdisjoint(mark + name for name in rest.values()):
            mark += "_"  # The word "city" does not join the cities.
        return {word: mark + name for word, name in rest.items()}

    def _labels(self, classes: Mapping[str, str]) -> Labels:
        """The class of each word of the text."""
        unknown = classes.get(SPECIAL[UNK], SPECIAL[UNK])
        by_word = Labels.of(classes.get(word, unknown) for word in self.text.words)
        return by_word.take(self.text.sentences.values)

    def _unknown_class(self, spans: Spans) -> str:
        """The class of most of the rarest words, but not a list: unlisted words are no cities."""
        listed = {name for name, _ in self._members}
        listed.update(self.entities.classes.names if self.entities else ())
        names, ids = spans.classes.names, spans.word_classes(self.text)
        is_open = np.array([name not in listed for name in names])[ids]
        if not is_open.any():
            is_open[:] = True
        counts = self.text.word_counts()[self.text.sentences.values[is_open]]
        return names[np.bincount(ids[is_open][counts == counts.min()]).argmax()]


def _steady(tags: Spans, text: Corpus) -> Spans:
    """Replace a word's rare tags by its commonest: most are mistakes, and each slows scoring."""
    words, names = text.sentences.values, tags.classes.names
    counts = np.zeros((len(text.words), len(names)), np.int32)
    np.add.at(counts, (words, tags.classes.ids), 1)
    rare = counts[words, tags.classes.ids] < RARE_TAG * counts.sum(1)[words]
    return Spans.of_words(Labels(names, np.where(rare, counts.argmax(1)[words], tags.classes.ids)))
