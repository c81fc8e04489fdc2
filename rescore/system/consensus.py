"""What a list's likely hypotheses agree on: the minimum-risk choice, and confidences."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lm import printing
from lm.corpus import Corpus
from lm.ragged import Ragged
from lm.store import Stored, require
from rescore.data.lists import NBest
from rescore.text.align import CORRECT, DELETION, align, count_errors

_CANDIDATES, _WITNESSES = 8, 24  # Of each list's cheapest.
_CONFIDENCE_SCALES = 0.15, 0.6  # Tuned totals are overconfident, so these flatten them.


def posteriors(totals: np.ndarray, rows: Ragged, scale: float) -> np.ndarray:
    """The softmax within each row of hypotheses, which starts with its cheapest."""
    costs = totals[rows.values].clip(max=1e300)
    masses = np.exp(scale * (np.repeat(costs[rows.offsets[:-1]], rows.lengths) - costs))
    return masses / np.repeat(np.add.reduceat(masses, rows.offsets[:-1]), rows.lengths)


def minimum_risk(lists: NBest, totals: np.ndarray, scale: float) -> np.ndarray:
    """The hypothesis with the fewest expected word errors, if the truth is in its list."""
    witnesses, candidates = lists.top(totals, _WITNESSES), lists.top(totals, _CANDIDATES)
    pairs = Ragged.positions(witnesses.offsets).take(candidates.rows)
    tried = lists.hypotheses.take(np.repeat(candidates.values, pairs.lengths))
    errors = count_errors(lists.hypotheses, tried, witnesses.values[pairs.values])
    chances = posteriors(totals, witnesses, scale)[pairs.values]
    risks = np.full(len(totals), np.inf)
    risks[candidates.values] = np.add.reduceat(errors * chances, pairs.offsets[:-1])
    risks[np.isinf(totals)] = np.inf
    return lists.cheapest(risks)


@dataclass(frozen=True)
class Confidences:
    """The chance that each chosen hypothesis is wholly right, and that each of its words is."""

    transcripts: Corpus
    utterances: np.ndarray
    words: Ragged

    def lines(self) -> bytes:
        ids, whole = (
            printing.strings(self.transcripts.ids or []),
            printing.decimals(self.utterances, 4),
        )
        return printing.lines([ids, whole, printing.decimal_rows(self.words, 4)])


@dataclass(frozen=True)
class Calibration(Stored, kind="calibration"):
    """Two logistic regressions on the share of the list's mass that agrees with the choice."""

    words: np.ndarray
    utterances: np.ndarray

    @classmethod
    def fit(cls, lists: NBest, totals: np.ndarray, chosen: np.ndarray, references: Corpus) -> Self:
        by_word, by_utterance = _evidence(lists, totals, chosen)
        edits = align(references, lists.hypotheses.take(chosen), np.arange(len(lists)))
        right = edits.values[edits.values != DELETION] == CORRECT
        wholly_right = edits.sums(np.arange(4) != CORRECT) == 0
        return cls(_regress(by_word, right), _regress(by_utterance, wholly_right))

    def confidences(self, lists: NBest, totals: np.ndarray, chosen: np.ndarray) -> Confidences:
        by_word, by_utterance = _evidence(lists, totals, chosen)
        text = lists.transcripts(chosen)
        words = Ragged(_sigmoid(by_word @ self.words), text.sentences.offsets)
        return Confidences(text, _sigmoid(by_utterance @ self.utterances), words)

    def validate(self) -> None:
        require(self.words.shape == self.utterances.shape == (3 + len(_CONFIDENCE_SCALES),))


def _evidence(
    lists: NBest, totals: np.ndarray, chosen: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A row of inputs for each chosen word, and one for each utterance."""
    witnesses, text = lists.top(totals, _WITNESSES), lists.hypotheses.take(chosen)
    owners, sentences = witnesses.rows.astype(np.int64), text.sentences
    # With the choice as the hypothesis, every edit but a deletion is about one of its words.
    edits = align(lists.hypotheses, text.take(owners), witnesses.values)
    agrees = edits.values[edits.values != DELETION] == CORRECT
    places = Ragged.positions(sentences.offsets).take(owners)
    same = edits.sums(np.arange(4) != CORRECT) == 0
    by_word, by_utterance = [], []
    for scale in _CONFIDENCE_SCALES:
        chances = posteriors(totals, witnesses, scale)
        votes = agrees * np.repeat(chances, places.lengths)
        by_word.append(_logit(np.bincount(places.values, votes, len(sentences.values))))
        by_utterance.append(_logit(np.bincount(owners, same * chances)))
    doubt = np.bincount(sentences.rows, 1 - _sigmoid(by_word[0]), len(lists))
    letters = np.log([len(word) for word in text.words])[sentences.values]
    by_word += [letters, by_utterance[0][sentences.rows], np.ones(len(letters))]
    by_utterance += [np.log1p(sentences.lengths), doubt, np.ones(len(lists))]
    return np.column_stack(by_word), np.column_stack(by_utterance)


def _regress(inputs: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Newton's method under a unit prior, which also copes when all answers are right."""
    weights = np.zeros(inputs.shape[1])
    for _ in range(25):
        chances = _sigmoid(inputs @ weights)
        curvature = (inputs.T * chances * (1 - chances)) @ inputs + np.eye(len(weights))
        weights -= np.linalg.solve(curvature, inputs.T @ (chances - right) + weights)
    return weights


def _logit(shares: np.ndarray) -> np.ndarray:
    return np.log((shares + 1e-3) / (1 + 1e-3 - shares))


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(x / 2)) / 2
