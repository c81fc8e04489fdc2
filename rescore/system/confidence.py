"""Confidences: logistic regressions on what the list and a model say of each word."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lm.corpus import Corpus
from lm.ragged import Ragged
from lm.store import Stored, require
from lm.vocab import UNK
from rescore.costs.columns import ModelCost
from rescore.costs.regression import regress, sigmoid
from rescore.costs.weighted import posteriors
from rescore.system.choice import VOTERS
from rescore.system.result import Confidences, Result
from rescore.text.align import CORRECT, DELETION, align
from rescore.text.normaliser import TextNormaliser

INPUTS = 8
_SCALES = 0.15, 0.6  # Tuned totals are overconfident, so these flatten them.
_ENOUGH = 50  # Utterances to learn from.


@dataclass(frozen=True)
class Calibration(Stored, kind="calibration"):
    """Each has a row of weights for lists, and one for a lone hypothesis, which none can second."""

    words: np.ndarray
    utterances: np.ndarray
    model: ModelCost | None = None

    @classmethod
    def fit(
        cls,
        result: Result,
        references: Corpus,
        normaliser: TextNormaliser | None = None,
        model: ModelCost | None = None,
    ) -> Self:
        """`references` are tokens. With few lone hypotheses, each first pass stands in for one."""
        lists, lone = result.lists, result.lists.sizes == 1
        cases = [(result, ~lone if (~lone).sum() >= _ENOUGH else lone | True), (result, lone)]
        if lone.sum() < _ENOUGH:
            firsts = lists.select(Ragged.from_matrix(lists.firsts[:, None]))
            rows = np.arange(len(lists))
            alone = Result(firsts, result.scorer, {}, rows * 0.0, rows, firsts.transcripts(rows))
            cases[1] = alone, lone | True
        words, utterances = [], []
        for case, used in cases:
            text, _, by_word, by_utterance = _evidence(case, normaliser, model)
            steps = align(references, text, np.arange(len(lists)))
            right = steps.values[steps.values != DELETION] == CORRECT
            wholly_right = steps.sums(np.arange(4) != CORRECT) == 0
            words.append(
                regress(by_word[used[text.sentences.rows]], right[used[text.sentences.rows]])
            )
            utterances.append(regress(by_utterance[used], wholly_right[used]))
        return cls(np.array(words), np.array(utterances), model)

    def confidences(self, result: Result, normaliser: TextNormaliser | None = None) -> Confidences:
        text, starts, by_word, by_utterance = _evidence(result, normaliser, self.model)
        lone, written = (result.lists.sizes == 1).astype(int), result.transcripts.sentences
        tokens = sigmoid((by_word * self.words[lone[text.sentences.rows]]).sum(1))
        whole = sigmoid((by_utterance * self.utterances[lone]).sum(1))
        # A word is as sure as its least sure token. A tag has none, and follows the whole.
        words, spoken = whole[written.rows], np.diff(starts) > 0
        words[spoken] = np.minimum.reduceat(tokens, starts[:-1][spoken])
        return Confidences(result.transcripts, whole, Ragged(words, written.offsets))

    def validate(self) -> None:
        require(self.words.shape == self.utterances.shape == (2, INPUTS))
        require(isinstance(self.model, ModelCost | None))


def _evidence(
    result: Result, normaliser: TextNormaliser | None, model: ModelCost | None
) -> tuple[Corpus, np.ndarray, np.ndarray, np.ndarray]:
    """The tokens, each written word's offset among them, and inputs by token and utterance."""
    lists, written = result.lists, result.transcripts
    text, starts = normaliser.split(written) if normaliser else (written, None)
    starts = np.arange(len(text.sentences.values) + 1) if starts is None else starts
    voters, sentences = lists.top(result.totals, VOTERS), text.sentences
    owners, rows = voters.rows.astype(np.int64), sentences.rows
    # With the transcript as the hypothesis, every step but a deletion is about one of its words.
    steps = align(lists.hypotheses, replace(text, ids=None).take(owners), voters.values)
    agrees = steps.values[steps.values != DELETION] == CORRECT
    places = Ragged.positions(sentences.offsets).take(owners)
    same = steps.sums(np.arange(4) != CORRECT) == 0
    by_word, by_utterance = [], []
    for scale in _SCALES:
        chances = posteriors(scale * result.totals[voters.values], voters.offsets)
        votes = agrees * np.repeat(chances, places.lengths)
        by_word.append(_logit(np.bincount(places.values, votes, len(rows))))
        by_utterance.append(_logit(np.bincount(owners, same * chances)))
    doubt = np.bincount(rows, 1 - sigmoid(by_word[0]), len(lists))
    letters = np.log([len(word) for word in text.words])[sentences.values]
    by_word += [letters, by_utterance[0][rows], np.ones(len(rows))]
    by_utterance += [np.log1p(sentences.lengths), doubt, np.ones(len(lists))]
    for more in *_surprise(text, model), _gains(result, starts):
        by_word.append(more)
        by_utterance.append(np.log1p(np.bincount(rows, more, len(lists))))
    return text, starts, np.column_stack(by_word), np.column_stack(by_utterance)


def _surprise(text: Corpus, column: ModelCost | None) -> tuple[np.ndarray, np.ndarray]:
    """Each token's cost, in units of 5 nats, and whether it is unknown."""
    sentences = text.sentences
    if not column:
        return (np.zeros(len(sentences.values)),) * 2
    costs = column.word_costs(text)
    unknown = column.model.vocab.ids(column.model_words(text.words)) == UNK
    return np.delete(costs.values, costs.offsets[1:] - 1).clip(0, 25) / 5, unknown[sentences.values]


def _gains(result: Result, starts: np.ndarray) -> np.ndarray:
    """For each token that an edit wrote, 1 and the gain that was predicted; 0 for the others."""
    gains, offsets = np.zeros(starts[-1]), result.transcripts.sentences.offsets
    utterance = shift = -1
    for edit in result.edits:
        shift = shift if edit.utterance == utterance else offsets[edit.utterance]
        utterance, size = edit.utterance, len(edit.new.split())
        gains[starts[shift + edit.start] : starts[shift + edit.start + size]] = 1 + min(
            edit.gain, 1
        )
        shift += size - (edit.stop - edit.start)
    return gains


def _logit(shares: np.ndarray) -> np.ndarray:
    return np.log((shares + 1e-3) / (1 + 1e-3 - shares))
