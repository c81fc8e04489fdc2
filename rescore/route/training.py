"""Training routers."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from lm.corpus import Corpus, Labels
from lm.errors import InputError
from lm.files import StrPath, open_output, write_text
from lm.jobs import parallel
from lm.model import check_order
from rescore.data.directory import read_corpus, text_lines
from rescore.data.lists import NBest
from rescore.formats.source import Data, as_source
from rescore.route.boosting import train_boosting
from rescore.route.classifier import Classifier, Examples
from rescore.route.column import RoutedCost, train_domain_model
from rescore.route.combiner import Combination
from rescore.route.linear import train_linear
from rescore.route.ratios import train_model_m_ratios, train_ngram_ratios
from rescore.route.router import FALLBACK, REJECT, Calibration, Router, check_fallback, score
from rescore.route.routing import domain_table, readings
from rescore.route.shape import Cell, Shape

log = logging.getLogger(__name__)

DEFAULT_CLASSIFIERS = "linear", "ratio"
_LIMITS = {
    "rounds": (1, 1_000_000),
    "embedding": (1, 4096),
    "hidden": (1, 4096),
    "convolution": (0, 15),
    "epochs": (1, 1000),
    "seed": (0, 2**32 - 1),
}


@dataclass(frozen=True)
class Settings:
    """Of the classifiers. The defaults are the paper's, where it has any."""

    order: int = 4  # Of the models behind likelihood ratios.
    rounds: int = 500  # Of boosting, for each domain.
    embedding: int = 200  # This and the next two are of the recurrent networks.
    hidden: int = 15
    convolution: int = 0  # How many words a layer before the recurrent one spans; 0 for none.
    encoder: str = "sentence-transformers/all-mpnet-base-v2"  # A name on the hub, or a folder.
    epochs: int = 3  # Of fine-tuning the encoder.
    seed: int = 0

    def __post_init__(self) -> None:
        check_order(self.order)
        for name, (low, high) in _LIMITS.items():
            if not low <= (value := getattr(self, name)) <= high:
                raise InputError(f"{name} must be from {low} to {high:,}, not {value}.")


def _recurrent(cell: Cell, binary: bool) -> Callable[[Examples, Settings], Classifier]:
    def train(examples: Examples, s: Settings) -> Classifier:
        from rescore.route.newbob import train_recurrent

        shape = Shape(cell, binary, s.embedding, s.hidden, s.convolution)
        return train_recurrent(examples, shape, s.seed)

    return train


def _encoder(examples: Examples, s: Settings) -> Classifier:
    from rescore.route.finetuning import train_encoder

    return train_encoder(examples, s.encoder, s.epochs, s.seed)


TRAINERS: dict[str, Callable[[Examples, Settings], Classifier]] = {
    "linear": lambda examples, s: train_linear(examples, s.seed),
    "ratio": lambda examples, s: train_ngram_ratios(examples, s.order),
    "model-m-ratio": lambda examples, s: train_model_m_ratios(examples, s.order),
    "boosting": lambda examples, s: train_boosting(examples, s.rounds),
    "rnn": _recurrent("rnn", binary=True),
    "lstm": _recurrent("lstm", binary=True),
    "gru": _recurrent("gru", binary=True),
    "lstm-multiclass": _recurrent("lstm", binary=False),
    "gru-multiclass": _recurrent("gru", binary=False),
    "encoder": _encoder,
}


def train_router(
    train: StrPath,
    dev: Data,
    classifiers: Sequence[str] = DEFAULT_CLASSIFIERS,
    *,
    neural: bool = False,
    combination: Combination = "softmax",
    fallback: str = FALLBACK,
    reject: float = REJECT,
    settings: Settings | None = None,
) -> Router:
    """Train on one data directory and calibrate on another, with its lists if it has any.

    `neural` adds the encoder to the `classifiers`.
    """
    check_fallback(fallback, reject)
    examples, source = Examples.of(*read_labelled(train)), as_source(dev)
    text, domains = read_labelled(source.path)
    check_held_out(examples, text, domains)
    lists = source.read() if "lists" in readings(source) else None
    of_lists = lists and domain_table(source.path).labels(lists.utterances)
    trained = train_classifiers(examples, [*["encoder"] * neural, *classifiers], settings)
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
    calibration = Calibration.fit(score(classifiers, text), domains.among(names), combination)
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
    if len(set(text.ids or ()) & set(examples.corpus.ids or ())) > len(text) / 2:
        log.warning(
            "%s: most of its ids are in the training data. If so are its sentences, posteriors "
            "will be too sure, and too much will go to the fallback.",
            text.source,
        )
    counts = examples.targets.sum(axis=0)
    if counts.min() < 5:
        name = examples.domains.names[counts.argmin()]
        log.warning("Domain %r has only %d examples: it will seldom be chosen.", name, counts.min())


def train_routed_cost(
    corpus: Corpus,
    domains: Labels,
    dev_lists: NBest,
    dev_text: Corpus,
    dev_domains: Labels | None = None,
    hard: bool = False,
) -> RoutedCost:
    """Train the default router and the domains' models. DEV's parts are all in one order.

    Without `dev_domains`, the router is calibrated on a tenth of `corpus`, and learns to route
    DEV's lists as it routes their references.
    """
    examples = Examples.of(corpus, domains)
    # Beside the linear classifier, bigram ratios route as well as longer ones.
    train = partial(train_classifiers, settings=Settings(order=2))
    if dev_domains:
        check_held_out(examples, dev_text, dev_domains)
        router = calibrate(examples, train(examples), dev_text, dev_domains)
    else:
        kept, held = examples.split()
        router = calibrate(examples, train(kept), held.corpus, held.domains)
        router = replace(router, classifiers=train(examples))
        dev_domains = Labels(router.domains, router.route(dev_text).posteriors.argmax(axis=1))
    background, *models = parallel(
        lambda name: train_domain_model(examples, name), [None, *router.domains]
    )
    return RoutedCost(router.fitted_to(dev_lists, dev_domains), background, models, hard)


def split_domains(train: StrPath, dev: StrPath, folder: StrPath) -> None:
    """Write J/train and J/dev for the domain on line J of `domains`.

    A domain that `dev` lacks gets all of it.
    """
    names: list[str] = []
    for part, data in ("train", train), ("dev", dev):
        corpus, domains = read_labelled(data)
        names = names or sorted(domains.names)
        numbers = domains.among(names)
        for number in range(len(names)):
            rows = np.flatnonzero(numbers == number)
            with open_output(Path(folder, str(number + 1), part, "text")) as stream:
                stream.write(text_lines(corpus.take(rows) if len(rows) else corpus))
    write_text(Path(folder, "domains"), "".join(f"{name}\n" for name in names))
