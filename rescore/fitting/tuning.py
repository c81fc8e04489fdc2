"""Making a system from models that exist already."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from lm.corpus import Corpus
from lm.errors import InputError
from lm.model import LanguageModel
from lm.ragged import Ragged
from lm.vocab import SPECIAL
from rescore.costs.columns import Column, LetterCount, ModelCost, TableCost, WordCount
from rescore.costs.dev import Comparison, Dev
from rescore.costs.lexicon import Lexicon
from rescore.costs.relative import HedgedCost, LetterDistance, Rank, SummedCost
from rescore.costs.spelling import SpellingCost
from rescore.costs.tuner import tune_weights
from rescore.costs.weighted import WeightedSum, weigh
from rescore.data.lists import AC_COST, LM_COST, RECOGNISER_COSTS, NBest
from rescore.fitting.style import learn_style
from rescore.formats.source import Data, as_source
from rescore.system.confidence import Calibration
from rescore.system.models import Model, as_model
from rescore.system.system import System
from rescore.text.normaliser import TextNormaliser

SPELLING = "spelling"
_KALDI = {AC_COST: 0.1, LM_COST: 0.5, "word_count": 0.0}
# Beside 1 for the models. None of these depends on the scale of a recogniser's scores.
_CAUTIOUS = {"rank": 10.0, "letter_distance": 0.5}


@dataclass(frozen=True)
class Tuned:
    """A system, and how it does on the lists that it was tuned on."""

    system: System
    dev: Comparison


def tune(
    dev: Data | Dev,
    models: Sequence[Model],
    tables: Sequence[str] = (),
    letter_count: bool = False,
    language: str = "en",
) -> Tuned:
    """Weigh the models, the recogniser's costs, a word count and the user's own cost `tables`."""
    loaded, scores = [as_model(model) for model in models], None
    if not isinstance(dev, Dev):
        source = as_source(dev, tables)
        dev, scores = Dev.read(source), source.higher_is_better
    known = _words_of(loaded) if loaded else dev.written
    normaliser = TextNormaliser.for_texts(language, known, models=True)
    dev = dev.normalised(normaliser)
    dev.check(normaliser)
    judges = model_columns(loaded, normaliser)
    columns = (
        base_columns(dev.lists) | judges | _spelling(judges) | table_columns(tables, dev.lists)
    )
    if letter_count:
        columns["letter_count"] = LetterCount()
    System(columns, dict.fromkeys(columns, 1.0), normaliser=normaliser).check(dev.lists.as_written)
    costs = {name: column.costs(dev.lists) for name, column in columns.items()}
    system = System(columns, tune_weights(dev, costs), normaliser=normaliser, scores=scores)
    result = system.decide(dev.lists, system, costs, weigh(dev.lists, costs, system.weights))
    calibration = Calibration.fit(result, dev.references, normaliser, judges.get("lm1"))
    system = replace(system, calibration=calibration, style=learn_style(dev, result.chosen, None))
    return Tuned(system, dev.compare(dev.errors[result.chosen]))


def make_system(
    models: Sequence[Model], weights: Mapping[str, float] | None = None, language: str = "en"
) -> System:
    """A system with no tuning. Its columns are ac_cost, lm_cost, lm1, lm2..., word_count, spelling.

    The defaults are Kaldi's habit: acoustic scale 0.1, and half each for the old and new LMs.
    Unless some `weights` are given, lists that lack one of Kaldi's costs get cautious ones instead.
    """
    weights, loaded = weights or {}, [as_model(model) for model in models]
    normaliser = TextNormaliser.for_texts(language, _words_of(loaded), models=True)
    # Given weights are for the models' own costs, so plain tokens go to them as they are.
    judges = model_columns(loaded, normaliser, in_words=not weights)
    spelling, share = _spelling(judges), 1 / max(len(models), 1)
    columns: dict[str, Column] = {n: TableCost(n, required=n in weights) for n in RECOGNISER_COSTS}
    columns |= {**judges, "word_count": WordCount(), **spelling}
    if unknown := [name for name in weights if name not in columns]:
        raise InputError(f"No column is named {unknown[0]!r}. There are {', '.join(columns)}.")
    defaults = _KALDI | dict.fromkeys(judges, share / 2) | dict.fromkeys(spelling, 0.0)
    if weights or not judges:
        return System(columns, {**defaults, **weights}, normaliser=normaliser)
    hedged: dict[str, Column] = {n: HedgedCost(x, spelling[SPELLING]) for n, x in judges.items()}
    hedged |= {"rank": Rank(), "letter_distance": LetterDistance()}
    cautious = WeightedSum(hedged, dict.fromkeys(judges, share) | _CAUTIOUS)
    defaults[SPELLING] = 0.25
    return System(columns, defaults, normaliser=normaliser, cautious=cautious)


def base_columns(lists: NBest) -> dict[str, Column]:
    """What is known of the first pass's opinion, and a word count."""
    given = [name for name in RECOGNISER_COSTS if name in lists.costs]
    first_pass: dict[str, Column] = {name: TableCost.capped(name, lists) for name in given}
    return (first_pass or {"rank": Rank()}) | {"word_count": WordCount()}


def summed_columns(lists: NBest) -> dict[str, Column]:
    """What the recogniser's score should count as, if it is a mean."""
    is_scored = AC_COST in lists.costs and LM_COST not in lists.costs  # Kaldi's two are sums.
    return {"summed_cost": SummedCost(TableCost.capped(AC_COST, lists))} if is_scored else {}


def table_columns(tables: Sequence[str], lists: NBest) -> dict[str, Column]:
    """The user's own cost tables. The prefix keeps their names apart from ours."""
    own = [name for name in tables if name not in RECOGNISER_COSTS]
    return {f"table.{name}": TableCost.capped(name, lists) for name in own}


def model_columns(
    models: Sequence[LanguageModel], normaliser: TextNormaliser, in_words: bool = True
) -> dict[str, ModelCost]:
    return {
        f"lm{i}": ModelCost(model, lexicon=Lexicon.of(model, normaliser, in_words))
        for i, model in enumerate(models, 1)
    }


def _spelling(judges: Mapping[str, ModelCost]) -> dict[str, Column]:
    """For the words that the first model lacks."""
    lexicon = judges["lm1"].lexicon if judges else None
    return {SPELLING: SpellingCost.of(lexicon)} if lexicon else {}


def _words_of(models: Sequence[LanguageModel]) -> Corpus:
    """Their vocabularies, as one sentence."""
    words = list(dict.fromkeys(w for model in models for w in model.vocab.words[len(SPECIAL) :]))
    return Corpus(words, Ragged.from_rows([range(len(words))]))
