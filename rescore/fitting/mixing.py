"""Mixtures of Model Ms over different classings of one text.

Classes found on little text are noisy, each classing in its own way, so their mixture is much
better than any one. Each member also reaches further back than the paper's model does.

`train_mixture` has a fully trained member for every classing. `fit` has a few lean ones, which
rescore as well in a small part of the time and space.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from classing.lists import Lists, Phrases, as_lists
from classing.schemes import Scheme
from classing.spans import Spans
from lm.backoff import BackoffModel
from lm.corpus import Corpus
from lm.jobs import parallel, progress
from lm.kneser_ney import train_kneser_ney
from lm.mixture import Mixture
from lm.model import LanguageModel
from lm.model_m import ModelM, Regulariser, Templates, train_model_m
from lm.model_m.lean import train_lean_model_m
from lm.vocab import Vocabulary
from rescore.costs.phrases import PhraseCost, as_token, join_phrases
from rescore.data.directory import Text, read_corpus
from rescore.system.models import Model, as_model

_SIZES = 30, 60, 120, 240
_TRIGGER_WORDS = 2_000_000  # Past this much text, triggers take too long to train.
_LITTLE_WORDS = 150_000  # Up to here, triggers of classes add to those of words.
_LEAN_STEPS = 600_000  # Events that a lean member should visit, in 2 to 8 passes.
_TOLERANCE = 2e-3  # Tighter convergence gains a mixture under 0.3% of perplexity.
# Many overlapping templates want smaller weights than Chen's constants give.
_NGRAMS, _OTHERS = Regulariser(0.1, 1.5), Regulariser(0.1, 0.3)
_WORD_TRIGGERS = Regulariser(0.2, 0.6)


@dataclass(frozen=True)
class Classings:
    """What the members of a mixture are made from."""

    text: Corpus
    vocab: Vocabulary
    classes: Mapping[str, Mapping[str, str]]  # By the member's name.
    order: int = 4
    side: int = 0  # Which half of the classings `members` takes.

    @classmethod
    def of(
        cls,
        text: Corpus,
        order: int = 4,
        vocab: Vocabulary | None = None,
        lists: Lists | None = None,
        entities: Spans | None = None,
        pos: bool = False,
    ) -> Self:
        text.require_words()
        if vocab:
            text = vocab.restrict(text)
        else:
            members = lists.spelled_like(text).members if lists else []
            vocab = Vocabulary.from_corpus(text, (w for _, x in members for w in x.split(" ")))
        most = max(int(np.count_nonzero(text.word_counts())) // 3, 1)
        sizes = sorted({min(size, most) for size in _SIZES})
        middle = sizes[len(sizes) // 2]
        schemes = {f"{num} classes": Scheme(text, num=num) for num in sizes}
        if lists:
            schemes["lists"] = Scheme(text, lists, num=middle)
            schemes["lists, few classes"] = Scheme(text, lists, num=sizes[0])
        if entities is not None and len(entities):
            schemes["slots"] = Scheme(text, entities=entities, num=middle)
            schemes["slots, few classes"] = Scheme(text, entities=entities, num=sizes[0])
        if pos:
            from classing.pos import tag

            schemes["parts of speech"] = Scheme(text, pos=tag(text))
        classes = parallel(lambda scheme: scheme.hard(vocab), list(schemes.values()))
        return cls(text, vocab, dict(zip(schemes, classes, strict=True)), order)

    def backward(self) -> Self:
        """For reading sentences from the end. Mutual information is the same both ways."""
        return replace(self, text=self.text.reversed(), side=1 - self.side)

    def members(self) -> dict[str, LanguageModel]:
        """Lean Model Ms, and Kneser-Ney, whose errors are unlike theirs.

        Each direction takes every other classing, so that the two differ more. Classings made with
        the user's knowledge take the place of the largest automatic ones.
        """
        automatic = [i for i, name in enumerate(self.classes) if name[0].isdigit()]
        informed = [i for i in range(len(self.classes)) if i not in automatic]
        numbers = informed + automatic[: max(len(_SIZES) - len(informed), 2)]
        trigrams = replace(self, order=min(self.order, 3))  # Kneser-Ney has the longer n-grams.
        trained = self._each(trigrams.member, numbers[self.side :: 2] or numbers)
        return trained | {"Kneser-Ney": self._kneser_ney().rounded()}

    def full_members(self) -> dict[str, LanguageModel]:
        trained = self._each(self._full_member, list(range(len(self.classes))))
        return trained | {"Kneser-Ney": self._kneser_ney()}

    def member(self, number: int) -> ModelM:
        """A lean Model M."""
        words = len(self.text.sentences.values)
        triggers = ["w2-12"] if words <= _TRIGGER_WORDS else []
        of_classes = ["d2-12", "c1 c2-12"] if words <= _LITTLE_WORDS else []
        templates, regulariser = self._features(Templates([*triggers, *of_classes], triggers))
        passes = int(np.clip(_LEAN_STEPS // (words + len(self.text)), 2, 8))
        views = self._views(number)
        return train_lean_model_m(self.text, views, templates, self.vocab, regulariser, passes)

    def _full_member(self, number: int) -> ModelM:
        triggers = Templates([], [])
        if len(self.text.sentences.values) <= _TRIGGER_WORDS:
            pair = "w1 w2-12" if number % 2 else "c1 c2-12"  # Members should differ.
            triggers = Templates(["w2-12", pair], ["w2-12"])
        templates, regulariser = self._features(triggers)
        views = self._views(number)
        return train_model_m(
            self.text,
            views.pop("c"),
            templates,
            self.vocab,
            views=views,
            regulariser=regulariser,
            tolerance=_TOLERANCE,
        )

    def _each(self, train: Callable[[int], ModelM], numbers: list[int]) -> dict[str, LanguageModel]:
        names = list(self.classes)
        trained = progress(parallel(train, numbers), "mixing", len(numbers))
        return {names[number]: model for number, model in zip(numbers, trained, strict=True)}

    def _kneser_ney(self) -> BackoffModel:
        return train_kneser_ney(self.text, self.order, self.vocab, quiet=True)

    def _views(self, number: int) -> dict[str, Mapping[str, str]]:
        """A member predicts through one classing, and also sees the history through another, d."""
        classings = list(self.classes.values())
        other = classings[(number + (len(classings) + 1) // 2) % len(classings)]
        return {"c": classings[number], "d": other}

    def _features(self, triggers: Templates) -> tuple[Templates, Regulariser]:
        """N-grams, dialog states, skips and `triggers`."""
        ngrams = Templates.ngrams(self.order)
        with_state = ["s", "s c1", "s w1", "s w1 w2"] if self.text.states else []
        by_class = ["c2", "w2", "d1", "d1 d2", *triggers.class_factor]
        by_word = ["c1", "w2", *triggers.word_factor]
        by_template = dict.fromkeys([*by_class, *(f"c0 {t}" for t in by_word)], _OTHERS)
        by_template["c0 w2-12"] = _WORD_TRIGGERS
        templates = Templates(
            [*ngrams.class_factor, *with_state, *by_class],
            [*ngrams.word_factor, *with_state[::2], *by_word],
        )
        return templates, replace(_NGRAMS, by_template=by_template)


def train_mixture(
    corpus: Corpus,
    order: int = 4,
    vocab: Vocabulary | None = None,
    held_out: Corpus | None = None,
    predefined: Phrases | None = None,
    pos: bool = False,
) -> Mixture:
    """Weighted by EM on `held_out`, or else equally, which is nearly as good."""
    lists = None if predefined is None else as_lists(predefined, classes=True)
    members = Classings.of(corpus, order, vocab, lists, pos=pos).full_members()
    return Mixture.of(members) if held_out is None else Mixture.fit(members, held_out)


def mix(models: Sequence[Model], dev: Text | None = None, ids: bool | None = None) -> Mixture:
    """Interpolate models on the union of their vocabularies: by EM on `dev`, or else equally."""
    members = [as_model(model) for model in models]
    return Mixture.of(members) if dev is None else Mixture.fit(members, read_corpus(dev, ids))


def train_phrase_cost(text: Corpus, lists: Lists) -> PhraseCost:
    lists = lists.spelled_like(text)
    tokens = Lists.of(((name, as_token(phrase)) for name, phrase in lists.members), lists.source)
    classings = Classings.of(join_phrases(text, lists), lists=tokens)
    return PhraseCost(classings.member(list(classings.classes).index("lists")), lists.members)
