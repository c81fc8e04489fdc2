"""A router: classifiers, their calibration, and a fallback for what fits no domain."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lm import store
from lm.corpus import Corpus, Labels
from lm.errors import InputError
from lm.files import StrPath, split_words
from lm.jobs import parallel, progress
from lm.store import Stored, require
from lm.vocab import UNK, Vocabulary
from rescore.data.lists import RECOGNISER_COSTS, NBest
from rescore.route import voting
from rescore.route.classifier import Classifier, normalised
from rescore.route.combiner import Combination, Combiner, fit_combiner

FALLBACK = "fallback"
REJECT = 0.1
_BATCH = 16_384  # Sentences.
_NEURAL_DEPTH = 10  # Networks are too slow to read hundreds of hypotheses an utterance.

store.declare_homes({"route": "rescore.route.kinds"})


@dataclass(frozen=True)
class Routes:
    """Where each utterance goes, and how likely each of the router's own domains is."""

    ids: list[str]
    domains: Labels  # Names are the router's domains, then the fallback if it is none of them.
    posteriors: np.ndarray  # [utterance, domain]
    rejected: np.ndarray  # Whether it went to the fallback for want of a domain that fits.

    @classmethod
    def concatenate(cls, parts: Sequence["Routes"]) -> Self:
        return cls(
            [key for part in parts for key in part.ids],
            Labels(parts[0].domains.names, np.concatenate([part.domains.ids for part in parts])),
            np.concatenate([part.posteriors for part in parts]),
            np.concatenate([part.rejected for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, row: int) -> tuple[str, float]:
        """An utterance's domain and its posterior."""
        domain = self.domains.ids[row]
        return self.domains.names[domain], float(np.r_[self.posteriors[row], 0][domain])

    @property
    def chosen_posteriors(self) -> np.ndarray:
        """0 for a fallback that the router was not trained on."""
        return np.pad(self.posteriors, [(0, 0), (0, 1)])[np.arange(len(self)), self.domains.ids]


@dataclass(frozen=True)
class Calibration(Stored, kind="route/calibration"):
    combiner: Combiner
    confidences: np.ndarray  # Of the held-out utterances that were in some domain, sorted.

    @classmethod
    def fit(cls, scores: np.ndarray, domains: np.ndarray, how: Combination) -> Self:
        combiner = fit_combiner(scores, domains, how)
        return cls(combiner, np.sort(combiner.confidences(scores)[domains >= 0]))

    def threshold(self, percent: float) -> float:
        """Below this confidence are at most `percent` of new utterances like the held-out ones."""
        return np.r_[-np.inf, self.confidences][int(percent / 100 * (len(self.confidences) + 1))]

    def validate(self) -> None:
        require(isinstance(self.combiner, Combiner) and self.confidences.ndim == 1)


@dataclass(frozen=True)
class Router(Stored, kind="route/router"):
    domains: list[str]
    vocab: Vocabulary
    classifiers: Mapping[str, Classifier]
    combination: Combination
    on_text: Calibration
    on_lists: Calibration | None = None
    list_weights: Mapping[str, float] | None = None  # See `voting`.
    fallback: str = FALLBACK
    reject: float = REJECT  # The percentage of in-domain utterances that may go to the fallback.

    def __post_init__(self) -> None:
        check_fallback(self.fallback, self.reject)

    @classmethod
    def load(cls, path: StrPath) -> "Router":
        return store.load(path, cls, "router")

    def save(self, path: StrPath) -> None:
        store.save(self, path)

    def route(self, text: Corpus | Sequence[str]) -> Routes:
        """Route sentences, with their dialog states if a `Corpus` has any."""
        if isinstance(text, str):
            raise InputError("Expected a list of sentences, not one string.")
        corpus = text if isinstance(text, Corpus) else Corpus.of(text)
        scores = score(self.classifiers, corpus)
        return self._decide(names_of(corpus), scores, self._has_known_word(corpus), self.on_text)

    def route_lists(self, lists: NBest, depth: int | None = None) -> Routes:
        """Route N-best lists by all their hypotheses, or by the first `depth`."""
        lists, scores, costs = self._read(lists, depth)
        weights, calibration = voting.BY_RANK, self.on_text
        if self.on_lists and self.list_weights and set(self.list_weights) <= set(costs):
            weights, calibration = dict(self.list_weights), self.on_lists
        shares = voting.shares(lists, costs, weights)
        known = np.add.reduceat(shares * self._has_known_word(lists.hypotheses), lists.firsts) > 0.5
        scores = voting.pooled(lists, shares, scores)
        return self._decide(lists.utterances, scores, known, calibration)

    def fitted_to(self, lists: NBest, domains: Labels, depth: int | None = None) -> "Router":
        """The same router, having learned from held-out lists how to weigh their hypotheses."""
        truth = domains.among(self.domains)
        lists, scores, costs = self._read(lists, depth)
        weights = voting.fit_weights(lists, costs, self.on_text.combiner.logits(scores), truth)
        scores = voting.pooled(lists, voting.shares(lists, costs, weights), scores)
        calibration = Calibration.fit(scores, truth, self.combination)
        return replace(self, on_lists=calibration, list_weights=weights)

    def describe(self) -> dict[str, object]:
        weights = self.list_weights or voting.BY_RANK
        return {
            "type": "router",
            "domains": ", ".join(self.domains),
            "classifiers": ", ".join(self.classifiers),
            "combination": self.combination,
            "words": len(self.vocab),
            "fallback": f"{self.fallback}, at {self.reject:g}% false rejection",
            "list weights": ", ".join(f"{name} {weight:.3g}" for name, weight in weights.items()),
        }

    def validate(self) -> None:
        size = len(self.domains)
        require(size >= 2 and all(isinstance(name, str) for name in self.domains))
        require(isinstance(self.vocab, Vocabulary))
        require({classifier.num_domains for classifier in self.classifiers.values()} == {size})
        for calibration in self.on_text, self.on_lists or self.on_text:
            require(calibration.combiner.shape == (len(self.classifiers), size))
        for name, weight in (self.list_weights or {}).items():
            require(name in (*RECOGNISER_COSTS, voting.RANK, voting.DOUBT) and 0 <= weight < 1e12)

    def _read(
        self, lists: NBest, depth: int | None
    ) -> tuple[NBest, np.ndarray, dict[str, np.ndarray]]:
        if depth is None and any(classifier.neural for classifier in self.classifiers.values()):
            depth = _NEURAL_DEPTH
        lists = voting.shallow(lists, depth)
        scores = score(self.classifiers, lists.hypotheses)
        return lists, scores, voting.evidence(lists, self.on_text.combiner.confidences(scores))

    def _has_known_word(self, corpus: Corpus) -> np.ndarray:
        return corpus.sentences.sums(self.vocab.ids([w.lower() for w in corpus.words]) > UNK) > 0

    def _decide(
        self, ids: list[str], scores: np.ndarray, known: np.ndarray, calibration: Calibration
    ) -> Routes:
        combiner = calibration.combiner
        posteriors = combiner.posteriors(scores)
        posteriors[~known] = 1 / len(self.domains)
        rejected = ~known | (combiner.confidences(scores) < calibration.threshold(self.reject))
        names = list(dict.fromkeys([*self.domains, self.fallback]))
        chosen = np.where(rejected, names.index(self.fallback), posteriors.argmax(axis=1))
        return Routes(ids, Labels(names, chosen.astype(np.int32)), posteriors, rejected)


def names_of(corpus: Corpus) -> list[str]:
    """The sentences' ids, or else their numbers from 1."""
    return corpus.ids or list(map(str, range(1, len(corpus) + 1)))


def check_fallback(fallback: str, reject: float) -> None:
    if not fallback or " ".join(split_words(fallback)) != fallback:
        raise InputError(f"{fallback!r} cannot name the fallback domain. Use a plain word.")
    if not 0 <= reject < 100:
        raise InputError(f"The false rejection must be a percentage under 100, not {reject}.")


def score(classifiers: Mapping[str, Classifier], corpus: Corpus) -> np.ndarray:
    """Float32 [classifier, sentence, domain]."""
    corpus = replace(corpus, ids=None)

    def score_batch(rows: np.ndarray) -> np.ndarray:
        batch = normalised(corpus.take(rows))
        return np.stack([classifier.scores(batch) for classifier in classifiers.values()])

    batches = np.split(np.arange(len(corpus)), range(_BATCH, len(corpus), _BATCH))
    scored = progress(parallel(score_batch, batches), "routing", len(batches))
    return np.concatenate(list(scored), axis=1)
