"""What `fit` tries, and in what order."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from lm.corpus import Corpus
from lm.files import StrPath
from lm.kneser_ney import train_kneser_ney
from lm.mixture import Mixture
from lm.model import LanguageModel
from lm.model_m import ModelM
from lm.vocab import Vocabulary
from rescore.columns import (
    BackwardCost,
    Column,
    Dissent,
    LetterCount,
    ModelCost,
    Rank,
    UnknownCount,
)
from rescore.data import Text
from rescore.dev import Comparison, Dev
from rescore.fitting.folds import assign_folds
from rescore.fitting.inputs import Inputs
from rescore.fitting.selection import Selection, Step, first_pass_system
from rescore.fitting.train_lists import learn_costs
from rescore.learned import Features
from rescore.mixing import Classings
from rescore.models import Model
from rescore.phrases import PhraseCost
from rescore.risk import tune_weights
from rescore.source import Data
from rescore.system import Shortlist, System
from rescore.tuning import base_columns, table_columns

log = logging.getLogger(__name__)

FOLDS = 5
DEPTH = 50  # Of the shortlist.


@dataclass(frozen=True)
class Fitted:
    """A system, and what each part added. Rescored WERs are cross-validated on DEV."""

    system: System
    steps: Sequence[Step]
    dev: Comparison

    def __str__(self) -> str:
        width = max(len(step.part) for step in self.steps)
        rows = [f"{f'DEV, cross-validated':{width + 2}} {'WER':>6} {'change':>7}"]
        before = self.dev.first_pass
        for i, step in enumerate(self.steps):
            change = f" {step.wer - before:+7.2f}" * bool(i) + "  left out" * (not step.kept)
            rows.append(f"{'+' if i else ' '} {step.part:{width}} {step.wer:6.2f}{change}")
            before = step.wer if step.kept else before
        return "\n".join([*rows, "", str(self.dev)])


def fit(
    train: Text,
    dev: Data,
    *,
    predefined: StrPath | None = None,
    models: Sequence[Model] = (),
    texts: Sequence[Text] = (),
    tables: Sequence[str] = (),
    pos: bool = False,
    ids: bool | None = None,
) -> Fitted:
    """Train on `train`, and choose every setting on `dev`.

    `predefined` is a file of entity lists. The user's own `models`, background `texts` and cost
    `tables` join in where they help, and so do part-of-speech classes with `pos`.
    """
    given = Inputs.read(train, dev, predefined, models, texts, tables, ids)
    whole = given.dev.dev
    log.info("Finding classes.")
    classings = Classings.of(given.text, lists=given.lists, entities=given.entities, pos=pos)
    classings = _with_states_if_useful(classings, whole.references)
    text, vocab = classings.text, classings.vocab
    base = base_columns(whole.lists)
    own_tables = table_columns(given.tables)
    counts: dict[str, Column] = {"letter_count": LetterCount()}
    ngrams: dict[str, Column] = {
        name: ModelCost(train_kneser_ney(text, order, vocab, quiet=True))
        for name, order in (("ngram", 3), ("unigram", 1))
    }
    shortlist = _shortlist(whole, base | counts | ngrams | own_tables)
    short = whole.select(shortlist.rows(whole.lists)) if shortlist else whole

    selection = Selection(short, assign_folds(len(short.lists), FOLDS, given.dev.speakers), base)
    log.info("Training Model M mixtures.")
    members = classings.members()
    mixture = Mixture.fit(members | _background(given), short.references)
    selection.try_columns("Model M mixture", {"mixture": ModelCost(mixture)})
    selection.try_columns("letter count", counts)
    backward = Mixture.fit(classings.backward().members(), short.references.reversed())
    selection.try_columns("backward mixture", {"backward": BackwardCost(backward)})
    selection.try_columns("unigram", {"unigram": ngrams["unigram"]})
    selection.try_columns(
        "unknown-word count", {"unknown_count": UnknownCount(Vocabulary.from_corpus(text))}
    )
    if given.lists:
        selection.try_columns("phrases as tokens", {"phrases": PhraseCost.train(text, given.lists)})
    for i, model in enumerate(given.models, 1):
        selection.try_columns(f"your model {i}", {f"lm{i}": ModelCost(model)})
    for name, column in own_tables.items():
        selection.try_columns(f"your table {name}", {name: column})
    selection.try_columns("rank and agreement", {"rank": Rank(), "dissent": Dissent()})

    log.info("Learning costs from the lists.")
    by_class = [member for member in members.values() if isinstance(member, ModelM)]
    features = Features(vocab, by_class[min(1, len(by_class) - 1)].symbols)
    if given.train:
        lists = given.train.dev.select(
            given.train.dev.lists.top(given.train.dev.lists.ranks, DEPTH)
        )
        learned = learn_costs(
            lists,
            given.train.speakers,
            base_columns(lists.lists) | counts,
            replace(features, confusions=True),
        )
        selection.try_columns("costs learned on TRAIN's lists", {"learned_on_train": learned})
    selection.try_features("costs learned on DEV's lists", features, (0.25, 1.0))
    selection.try_features("confusions", replace(features, confusions=True), (1.0,))
    selection.try_minimum_risk()

    if selection.beats_first_pass():
        system, wer = selection.system(shortlist), short.wer(selection.chosen)
    else:
        log.warning("DEV shows no clear gain, so the system keeps the first pass's choices.")
        system, wer = first_pass_system(whole), whole.wer(whole.lists.firsts)
    return Fitted(system, selection.steps, replace(whole.compare(whole.lists.firsts), rescored=wer))


def _with_states_if_useful(classings: Classings, dev: Corpus) -> Classings:
    if not classings.text.states:
        return classings
    without = replace(classings, text=replace(classings.text, states=None))
    if not dev.states:
        log.warning("DEV has no utt2state, so TRAIN's is not used.")
        return without
    gain, plain = (c.member(0).perplexity(dev).perplexity for c in (classings, without))
    log.info("DEV perplexity with dialog states %.2f, without %.2f.", gain, plain)
    return classings if gain < plain else without


def _shortlist(dev: Dev, columns: dict[str, Column]) -> Shortlist | None:
    if dev.lists.sizes.max() <= DEPTH:
        return None
    weights = tune_weights(dev, {name: column.costs(dev.lists) for name, column in columns.items()})
    return Shortlist(System(columns, weights), DEPTH)


def _background(given: Inputs) -> dict[str, LanguageModel]:
    """The user's models, and one of each further text."""
    models = {f"your model {i}": model for i, model in enumerate(given.models, 1)}
    for i, text in enumerate(given.texts, 1):
        models[f"your text {i}"] = train_kneser_ney(text, quiet=True)
    return models
