"""Training routers."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from lm.corpus import Corpus, Labels
from lm.errors import InputError
from lm.files import StrPath
from lm.model import check_order
from rescore.data import read_corpus
from rescore.route.boosting import train_boosting
from rescore.route.classifier import Classifier, Examples, numbered
from rescore.route.combiner import Combination
from rescore.route.linear import train_linear
from rescore.route.ratios import train_model_m_ratios, train_ngram_ratios
from rescore.route.router import FALLBACK, REJECT, Calibration, Router, check_fallback, score
from rescore.route.routing import domain_table, readings
from rescore.source import Data, as_source

log = logging.getLogger(__name__)

DEFAULT_CLASSIFIERS = "linear", "ratio"


@dataclass(frozen=True)
class Settings:
    """Of the classifiers. The defaults are the paper's, where it has any."""

    order: int = 4  # Of the models behind likelihood ratios.
    rounds: int = 500  # Of boosting, for each domain.
    seed: int = 0

    def __post_init__(self) -> None:
        check_order(self.order)


TRAINERS: dict[str, Callable[[Examples, Settings], Classifier]] = {
    "linear": lambda examples, s: train_linear(examples, s.seed),
    "ratio": lambda examples, s: train_ngram_ratios(examples, s.order),
    "model-m-ratio": lambda examples, s: train_model_m_ratios(examples, s.order),
    "boosting": lambda examples, s: train_boosting(examples, s.rounds),
}


def train_router(
    train: StrPath,
    dev: Data,
    classifiers: Sequence[str] = DEFAULT_CLASSIFIERS,
    *,
    combination: Combination = "softmax",
    fallback: str = FALLBACK,
    reject: float = REJECT,
    settings: Settings | None = None,
) -> Router:
    """Train on one data directory and calibrate on another, with its lists if it has any."""
    check_fallback(fallback, reject)
    examples, source = Examples.of(*read_labelled(train)), as_source(dev)
    text, domains = read_labelled(source.path)
    check_held_out(examples, text, domains)
    lists = source.read() if "lists" in readings(source) else None
    of_lists = lists and domain_table(source.path).labels(lists.utterances)
    trained = train_classifiers(examples, classifiers, settings)
    router = calibrate(examples, trained, text, domains, combination)
    if lists and of_lists:
        router = router.fitted_to(lists, of_lists)
    return replace(router, fallback=fallback, reject=reject)


def train_classifiers(
    examples: Examples, names: Sequence[str] = DEFAULT_CLASSIFIERS, settings: Settings | None = None
) -> dict[str, Classifier]:
    if not names or not set(names) <= set(TRAINERS):
        raise InputError(f"Expected classifiers among {', '.join(TRAINERS)}, not {names}.")
    return {name: TRAINERS[name](examples, settings or Settings()) for name in dict.fromkeys(names)}


def calibrate(
    examples: Examples,
    classifiers: Mapping[str, Classifier],
    text: Corpus,
    domains: Labels,
    combination: Combination = "softmax",
) -> Router:
    """Make a router of classifiers that were trained on `examples` and have not seen `text`."""
    names = examples.domains.names
    calibration = Calibration.fit(score(classifiers, text), numbered(domains, names), combination)
    return Router(names, examples.vocab, classifiers, combination, calibration)


def read_labelled(folder: StrPath) -> tuple[Corpus, Labels]:
    """A data directory's text, and the domain of each sentence."""
    table, corpus = domain_table(folder), read_corpus(folder)
    corpus.require_words()
    return corpus, table.labels(corpus.ids or [])


def check_held_out(examples: Examples, text: Corpus, domains: Labels) -> None:
    examples.vocab.encode(replace(text, words=[word.lower() for word in text.words]))
    strangers = sorted(set(domains.names) - set(examples.domains.names))
    if len(strangers) == len(domains.names):
        raise InputError(
            f"{text.source}: none of its domains, such as {strangers[0]!r}, is in the training "
            "data. Use the same names in both utt2domain tables."
        )
    if strangers:
        log.warning("Not in the training data, so not calibrated on: %s.", ", ".join(strangers))
    counts = examples.targets.sum(axis=0)
    if counts.min() < 5:
        name = examples.domains.names[counts.argmin()]
        log.warning("Domain %r has only %d examples: it will seldom be chosen.", name, counts.min())
