"""Confidence intervals and a matched-pairs test, for any rate pooled from per-utterance counts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lm.corpus import Labels
from lm.jobs import parallel

RESAMPLES = 2000
MIN_UNITS = 5  # Fewer speakers or utterances say next to nothing about others.
_FLIPS = 9999
_CELLS = 1 << 18  # Random numbers in one task.


@dataclass(frozen=True)
class Interval:
    """A rate and its 95% confidence interval, in percent."""

    value: float
    low: float
    high: float
    unit: str  # What was resampled: "speaker" or "utterance".
    units: int

    @property
    def reliable(self) -> bool:
        return self.units >= MIN_UNITS

    def __str__(self) -> str:
        if not self.reliable:
            return "95% interval unknown: too few utterances"
        return f"95% interval [ {self.low:.2f}, {self.high:.2f} ] over {self.units} {self.unit}s"


@dataclass(frozen=True)
class Difference(Interval):
    """The second system's rate less the first's, in percentage points."""

    p_value: float  # Two-sided, from swapping the two systems' counts at random within units.

    @property
    def significant(self) -> bool:
        return self.p_value < 0.05 and not self.low <= 0 <= self.high

    def __str__(self) -> str:
        return f"{self.value:+.2f}, {super().__str__()}, matched-pairs p = {self.p_value:.4f}"


def rate_interval(
    counts: ArrayLike, totals: ArrayLike = 1, speakers: Labels | None = None, seed: int = 0
) -> Interval:
    """The rate `sum(counts) / sum(totals)`, from whole numbers for each utterance.

    For a WER these are errors and reference words; for an accuracy, `counts` is true or false.
    """
    unit, counts, totals = _pool(counts, totals, speakers)
    value, low, high = _bootstrap(counts, totals, np.random.default_rng(seed))
    ceiling = 100.0 if (counts <= totals).all() else np.inf
    return Interval(value, max(low, 0.0), min(high, ceiling), unit, len(counts))


def paired_difference(
    first: ArrayLike,
    second: ArrayLike,
    totals: ArrayLike = 1,
    speakers: Labels | None = None,
    seed: int = 0,
) -> Difference:
    """Compare two systems' counts on the same utterances. The arguments are `rate_interval`'s."""
    changes = np.asarray(second, np.int64) - np.asarray(first, np.int64)
    unit, changes, totals = _pool(changes, totals, speakers)
    rng = np.random.default_rng(seed)
    interval = _bootstrap(changes, totals, rng)
    flipped = np.zeros(_FLIPS, np.int64)
    for size, times in zip(*np.unique(np.abs(changes), return_counts=True), strict=True):
        flipped += size * (2 * rng.binomial(times, 0.5, _FLIPS) - times)
    as_large = int(np.count_nonzero(np.abs(flipped) >= abs(changes.sum())))
    return Difference(*interval, unit, len(changes), (as_large + 1) / (_FLIPS + 1))


def _pool(
    counts: ArrayLike, totals: ArrayLike, speakers: Labels | None
) -> tuple[str, np.ndarray, np.ndarray]:
    """Sum within speakers, whose errors are not independent."""
    counts, totals = np.broadcast_arrays(np.asarray(counts, np.int64), np.asarray(totals, np.int64))
    if not totals.any():
        raise ValueError("The totals are all zero, so there is no rate.")
    present = np.flatnonzero(np.bincount(speakers.ids)) if speakers else np.arange(0)
    if speakers is None or len(present) < MIN_UNITS:
        return "utterance", counts, totals
    counts, totals = (np.bincount(speakers.ids, x)[present] for x in (counts, totals))
    return "speaker", counts.astype(np.int64), totals.astype(np.int64)


def _bootstrap(
    counts: np.ndarray, totals: np.ndarray, rng: np.random.Generator
) -> tuple[float, float, float]:
    """The studentised bootstrap: plain percentiles are too narrow for a few dozen speakers."""
    # Equal units are drawn together, so that millions of utterances cost no more than thousands.
    base = totals.max() + 1
    kinds, times = np.unique(counts * base + totals, return_counts=True)
    x, n = np.array(np.divmod(kinds, base), np.float64)

    def estimate(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        total = (draws * n).sum(1).clip(min=1)
        rate = (draws * x).sum(1) / total
        # One count of spread is added, as a resample of rare events may have none at all.
        return rate, np.sqrt(1 + (draws * (x - rate[:, None] * n) ** 2).sum(1)) / total

    (rate,), (spread,) = estimate(times[None])
    step = max(_CELLS // len(kinds), 1)
    sizes = [min(step, RESAMPLES - done) for done in range(0, RESAMPLES, step)]

    def resample(task: tuple[np.random.Generator, int]) -> np.ndarray:
        rates, spreads = estimate(task[0].multinomial(len(counts), times / len(counts), task[1]))
        return (rates - rate) / spreads

    pivots = list(parallel(resample, zip(rng.spawn(len(sizes)), sizes, strict=True)))
    low, high = rate - spread * np.quantile(np.concatenate(pivots), [0.975, 0.025])
    return 100 * float(rate), 100 * float(low), 100 * float(high)
