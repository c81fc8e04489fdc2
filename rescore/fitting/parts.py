"""The columns that `fit` offers to DEV, the most promising first."""

import importlib
import logging
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from lm.files import StrPath
from lm.kneser_ney import train_kneser_ney
from lm.mixture import Mixture
from lm.model import LanguageModel
from lm.model_m.symbols import Symbols
from lm.ragged import Ragged
from lm.vocab import Vocabulary
from rescore.costs.columns import Column, LetterCount, ModelCost, UnknownCount
from rescore.costs.dev import Dev
from rescore.costs.english import EnglishCost
from rescore.costs.learned import Features
from rescore.costs.lexicon import Lexicon
from rescore.costs.relative import Disagreement, LetterDistance, NotFirst, Rank
from rescore.costs.spelling import GeneralCost, SpellingCost
from rescore.costs.topic import Topic
from rescore.costs.tuner import tune_weights
from rescore.costs.weighted import WeightedSum
from rescore.data.lists import NBest
from rescore.fitting.inputs import Inputs
from rescore.fitting.jackknife import Jackknife
from rescore.fitting.mixing import Classings, train_phrase_cost
from rescore.fitting.tuning import (
    SPELLING,
    base_columns,
    model_columns,
    summed_columns,
    table_columns,
)
from rescore.route.training import train_routed_cost
from rescore.system.shortlist import Shortlist
from rescore.system.system import ROUTING

log = logging.getLogger(__name__)

DEPTH = 50  # Of the shortlist.
PRETRAINED = "causal_lm"


@dataclass(frozen=True)
class Neural:
    """Settings for the neural parts, which need torch."""

    causal_lm: StrPath | None = "HuggingFaceTB/SmolLM2-135M"  # A hub name, a folder, or None.
    fine_tune: bool = True


@dataclass(frozen=True)
class Parts:
    given: Inputs
    pos: bool
    neural: Neural | None

    @cached_property
    def shortlist(self) -> Shortlist | None:
        dev = self.given.dev.dev
        if dev.lists.sizes.max() <= DEPTH:
            return None
        columns = self._quick_columns(dev.lists) | {"unigram": self._ngram(1)}
        columns |= table_columns(self.given.tables, dev.lists)
        weights = tune_weights(dev, {name: x.costs(dev.lists) for name, x in columns.items()})
        return Shortlist(WeightedSum(columns, weights), DEPTH)

    @cached_property
    def rows(self) -> Ragged:
        """DEV's hypotheses that are on the shortlist."""
        lists = self.given.dev.dev.lists
        return self.shortlist.cut(lists)[1] if self.shortlist else Ragged.positions(lists.offsets)

    @cached_property
    def dev(self) -> Dev:
        """DEV as the columns will see it."""
        return self.given.dev.dev.select(self.rows)

    @cached_property
    def lexicon(self) -> Lexicon:
        """All that is trained here has one vocabulary, and so shares this."""
        unigram = train_kneser_ney(self.given.text, 1, self._classings.vocab, quiet=True)
        return Lexicon.of(unigram, self.given.normaliser)

    @cached_property
    def spelling(self) -> SpellingCost:
        return SpellingCost.of(self.lexicon)

    @cached_property
    def features(self) -> Features:
        classings = self._classings
        classes = list(classings.classes.values())[min(1, len(classings.classes) - 1)]
        return Features(
            classings.vocab, Symbols.of(classings.text, classings.vocab, {"c": classes})
        )

    @cached_property
    def mixture(self) -> Mixture:
        """Of TRAIN alone, with equal weights."""
        log.info("Training Model M mixtures.")
        return Mixture.of(self._classings.members())

    @cached_property
    def jackknife(self) -> Jackknife | None:
        train = self.given.train
        return Jackknife.of(train, self._classings, self.lexicon, DEPTH) if train else None

    @cached_property
    def topic(self) -> Topic:
        quick = ModelCost(self.mixture.members[-1], lexicon=self.lexicon)
        return Topic.of(quick, self.spelling, self.dev.lists)

    @property
    def stand_ins(self) -> dict[str, str]:
        """For each class, a member that is neither its commonest nor a rare one in TRAIN."""
        given = self.given
        spans = given.lists.match(given.text) if given.lists else None
        seen = Counter(
            x for some in (given.entities, spans) if some for x in some.phrases(given.text)
        )
        by_class: dict[str, list[str]] = {}
        for name, phrase in [
            *(x for x, _ in seen.most_common()),
            *(given.lists.members if given.lists else ()),
        ]:
            by_class.setdefault(name.casefold(), []).append(phrase)
        counts = Counter(name.casefold() for name, _ in seen)
        return {name: phrases[counts[name] // 3] for name, phrases in by_class.items()}

    def offers(self, is_kept: Callable[[str], bool]) -> Iterator[tuple[str, dict[str, Column]]]:
        """Each part's name and columns, trained only when its turn comes."""
        given, classings, references = self.given, self._classings, self.dev.references
        if self.neural:  # A missing torch should cost no wait.
            importlib.import_module("lm.torch_support")
        if summed := summed_columns(self.dev.lists):
            yield "scores as means", summed
        mixture = Mixture.fit(_named(self.mixture) | self._background(), references)
        wider = mixture.vocab != classings.vocab
        lexicon = Lexicon.of(mixture, given.normaliser) if wider else self.lexicon
        yield "Model M mixture", {"mixture": ModelCost(mixture, lexicon=lexicon)}
        yield "letter count", {"letter_count": LetterCount()}
        backward = Mixture.fit(classings.backward().members(), references.reversed())
        yield "backward mixture", {"backward": ModelCost(backward, True, self.lexicon)}
        if routing := self._routing():
            yield "domain routing", {ROUTING: routing}
        if self.neural:
            yield from self._neural_offers(self.neural, is_kept)
        yield "unigram", {"unigram": self._ngram(1)}
        yield "general word frequencies", GeneralCost.with_bends(self.spelling)
        if given.normaliser.language == "en":
            yield "English at large", {"english": EnglishCost.of(self.spelling)}
        unknown = UnknownCount(Vocabulary.from_corpus(given.text), self.lexicon)
        yield "unknown words", {"unknown_count": unknown, SPELLING: self.spelling}
        if given.lists:
            yield "phrases as tokens", {"phrases": train_phrase_cost(classings.text, given.lists)}
        for i, (name, own) in enumerate(self._own_models.items(), 1):
            yield f"your model {i}", {name: own}
        for name, column in table_columns(given.tables, given.dev.dev.lists).items():
            yield f"your {name}", {name: column}
        yield "rank and agreement", {"rank": Rank(), "disagreement": Disagreement()}
        yield (
            "distance from the first pass",
            {"not_first": NotFirst(), "letter_distance": LetterDistance()},
        )
        log.info("Learning costs from the lists.")
        if self.jackknife:
            learned = self.jackknife.learn_costs(self.features)
            yield "costs learned on TRAIN's lists", {"learned_on_train": learned}

    @cached_property
    def _classings(self) -> Classings:
        """With TRAIN's dialog states only if they lower DEV's perplexity."""
        given, references = self.given, self.given.dev.dev.references
        full = Classings.of(given.text, lists=given.lists, entities=given.entities, pos=self.pos)
        plain = replace(full, text=replace(full.text, states=None))
        if not given.text.states:
            return plain
        if not references.states:
            log.warning("DEV has no utt2state, so TRAIN's is not used.")
            return plain
        with_states, without = (
            c.member(0).perplexity(references).perplexity for c in (full, plain)
        )
        log.info(
            "DEV perplexity is %.2f with dialog states and %.2f without.", with_states, without
        )
        return full if with_states < without else plain

    def _routing(self) -> Column | None:
        given, dev = self.given, self.dev
        if not given.domains or len(given.domains.names) < 2:
            return None
        log.info("Training a router and a model for each domain.")
        return train_routed_cost(
            given.text, given.domains, dev.lists, dev.references, given.dev.domains
        ).rounded()

    def _neural_offers(
        self, settings: Neural, is_kept: Callable[[str], bool]
    ) -> Iterator[tuple[str, dict[str, Column]]]:
        from rescore.fitting.neural import NeuralTrainer

        trainer = NeuralTrainer(self._classings.text, self.lexicon, self.dev, self.given.lists)
        quick = self._quick_columns(self.dev.lists)
        lstm, pretrained = trainer.forward(quick, settings.causal_lm, settings.fine_tune)
        yield "LSTM", {"lstm": lstm}
        if is_kept("lstm"):  # Otherwise a second is not worth its minutes.
            yield "backward LSTM", {"backward_lstm": trainer.lstm(backward=True)}
        if pretrained:
            yield "pretrained LM", {PRETRAINED: pretrained}

    def _quick_columns(self, lists: NBest) -> dict[str, Column]:
        return base_columns(lists) | {"letter_count": LetterCount(), "trigram": self._ngram(3)}

    def _ngram(self, order: int) -> ModelCost:
        model = train_kneser_ney(self.given.text, order, self._classings.vocab, quiet=True)
        return ModelCost(model.rounded(), lexicon=self.lexicon)

    @cached_property
    def _own_models(self) -> dict[str, ModelCost]:
        return model_columns(self.given.models, self.given.normaliser)

    def _background(self) -> dict[str, LanguageModel]:
        """The user's models, but for those of written text, and one of each further text."""
        models = {
            f"your model {i}": own.model
            for i, own in enumerate(self._own_models.values(), 1)
            if own.lexicon and len(own.lexicon.respellings) < 0.05 * len(own.model.vocab)
        }
        for i, text in enumerate(self.given.texts, 1):
            models[f"your text {i}"] = train_kneser_ney(text, quiet=True).rounded()
        return models


def _named(mixture: Mixture) -> dict[str, LanguageModel]:
    return dict(zip(mixture.names, mixture.members, strict=True))
