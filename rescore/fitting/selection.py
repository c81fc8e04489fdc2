"""Building a system part by part, keeping each only if cross-validation on DEV says it helps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lm import store
from lm.jobs import parallel
from lm.ragged import Ragged
from rescore.costs.columns import Column
from rescore.costs.dev import Dev
from rescore.costs.learned import Features, LearnedCosts
from rescore.costs.tuner import Risk, soft_errors
from rescore.costs.weighted import WeightedSum
from rescore.fitting.account import Account
from rescore.system.choice import choose

RUNAWAY = "runaway"
_PRICE = 0.005  # The soft WER that a part must gain, and as much again for each 5 MB, up to 15.
_SMALL = 1e6  # Bytes.
_FEATURE_BYTES = 16  # A key and a weight.
_RISK_SCALE = 0.8  # Tuned totals are a little overconfident.


@dataclass(frozen=True)
class _Trial:
    columns: Mapping[str, Column]
    risk: Risk
    totals: np.ndarray  # Each from weights that did not see its utterance.
    soft_errors: np.ndarray  # Of each utterance.
    learned: tuple[Features, np.ndarray, np.ndarray] | None = None  # With keys and priors.


class Selection:
    def __init__(
        self,
        dev: Dev,
        folds: np.ndarray,
        base: Mapping[str, Column],
        shared: Column | None = None,
    ) -> None:
        """`folds` numbers each utterance's fold, and `base` is kept whatever it does.

        What is in `shared` is stored in any case, and counts towards no part's size.
        """
        self.dev, self._folds = dev, folds
        self.costs: dict[str, np.ndarray] = {}  # Of every column tried, on DEV.
        self.risk_scale: float | None = None
        self.account, self._shared = Account(dev.wer(dev.lists.firsts)), shared
        self._best = self._trial(base)
        self._record("recogniser's costs and word count", self._best, True)

    @property
    def columns(self) -> Mapping[str, Column]:
        return self._best.columns

    @property
    def totals(self) -> np.ndarray:
        """Each from weights that did not see its utterance."""
        return self._best.totals

    @property
    def chosen(self) -> np.ndarray:
        return choose(self.dev.lists, self.totals, self.risk_scale)

    def try_columns(self, part: str, columns: Mapping[str, Column]) -> None:
        """A small part has the benefit of the doubt: a weight or two can do little harm, and a few
        hundred utterances often miss the gain of one that helps only beside a later part.
        """
        size = store.size(dict(columns), self._shared)
        self._judge(part, [self._trial({**self.columns, **columns})], size, size < _SMALL)

    def try_features(self, part: str, features: Features, strengths: Sequence[float]) -> None:
        """Sparse weights, trained together with those of the columns. No column may follow."""
        matrix, keys, variances = features.matrix(self.dev.lists)
        trials = []
        for strength in strengths:
            priors = np.sqrt(strength * variances)
            risk = replace(self._best.risk, features=(matrix * priors).tocsr())
            learned = features, keys, priors
            trials.append(replace(self._cross_validate(self.columns, risk), learned=learned))
        self._judge(part, trials, _FEATURE_BYTES * len(keys))

    def try_minimum_risk(self) -> None:
        """It is right in principle, so it stays unless DEV clearly speaks against it."""
        dev, before = self.dev, self.dev.errors[self.chosen]
        after = dev.errors[choose(dev.lists, self.totals, _RISK_SCALE)]
        kept = (after != before).any() and not is_clear_gain(after, before)
        self.risk_scale = _RISK_SCALE if kept else None
        self.account.add("minimum-risk choice", dev.rate(after), bool(kept))

    def weighted(self) -> WeightedSum:
        """What was kept, tuned on all of DEV."""
        best = self._best
        solution = best.risk.minimise()
        columns, weights = dict(best.columns), best.risk.column_weights(solution)
        if RUNAWAY in weights:  # Its costs are 0 or infinite, so the tuner has no view.
            weights[RUNAWAY] = 1.0
        if best.learned:
            features, keys, priors = best.learned
            columns["learned"] = LearnedCosts.of(features, keys, solution[len(weights) :] * priors)
            weights["learned"] = 1.0
        return WeightedSum(columns, weights)

    def _trial(self, columns: Mapping[str, Column]) -> _Trial:
        for name in columns.keys() - self.costs.keys():
            self.costs[name] = columns[name].costs(self.dev.lists)
        risk = Risk.of(self.dev, {name: self.costs[name] for name in columns})
        return self._cross_validate(columns, risk)

    def _cross_validate(self, columns: Mapping[str, Column], risk: Risk) -> _Trial:
        def held_out(fold: int) -> np.ndarray:
            return risk.totals(risk.take(np.flatnonzero(self._folds != fold)).minimise())

        by_fold = np.array(list(parallel(held_out, list(range(self._folds.max() + 1)))))
        totals = by_fold[self._folds[self.dev.lists.owners], np.arange(by_fold.shape[1])]
        return _Trial(columns, risk, totals, _soft_errors(self.dev, totals))

    def _judge(self, part: str, trials: Sequence[_Trial], size: int, lenient: bool = False) -> None:
        trial = min(trials, key=lambda trial: trial.soft_errors.sum())
        old, new = (self.dev.errors[self.dev.lists.cheapest(x.totals)] for x in (self._best, trial))
        gains = self._best.soft_errors - trial.soft_errors
        hoped = gains + lenient * gains.std() / len(gains) ** 0.5
        is_better = self.dev.rate(hoped) > _PRICE * (1 + min(size / 5e6, 3))
        self._record(part, trial, is_better and not is_clear_gain(new, old, 2), size)

    def _record(self, part: str, trial: _Trial, kept: bool, size: int = 0) -> None:
        wer = self.dev.wer(choose(self.dev.lists, trial.totals, None))
        self.account.add(part, wer, kept, self.dev.rate(trial.soft_errors), size)
        if kept:
            self._best = trial


def is_clear_gain(before: np.ndarray, after: np.ndarray, standard_errors: float = 1) -> bool:
    """Of each utterance's word errors."""
    gains = before - after
    return bool(gains.sum() > standard_errors * gains.std() * len(gains) ** 0.5)


def _soft_errors(dev: Dev, totals: np.ndarray) -> np.ndarray:
    """At the scale that suits the totals best, so that no system wins by mere confidence."""
    errors = Ragged(dev.errors, dev.lists.offsets)
    return min((soft_errors(x * totals, errors)[0] for x in np.geomspace(0.5, 2, 9)), key=np.sum)
