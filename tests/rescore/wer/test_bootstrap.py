from itertools import product

import numpy as np
import pytest

from lm.corpus import Labels
from lm.jobs import set_jobs
from rescore.wer import bootstrap
from rescore.wer.bootstrap import paired_difference, rate_interval


def speakers_and_errors(rng):
    """40 speakers, each with their own amount of speech, error rate and gain from rescoring.

    The true rates are 20% and 18%.
    """
    speakers = Labels(list(map(str, range(40))), np.repeat(np.arange(40), rng.integers(5, 45, 40)))
    words = 1 + rng.poisson(7, len(speakers.ids))
    first = rng.binomial(words, rng.beta(2, 8, 40)[speakers.ids])
    return speakers, words, first, rng.binomial(first, rng.beta(9, 1, 40)[speakers.ids])


def coverage(simulations):
    rng = np.random.default_rng(0)
    hits = np.zeros(3)
    for seed in range(simulations):
        speakers, words, first, second = speakers_and_errors(rng)
        rate = rate_interval(first, words, speakers, seed)
        change = paired_difference(first, second, words, speakers, seed)
        naive = rate_interval(first, words, None, seed) if seed % 20 == 0 else None
        hits[:2] += rate.low <= 20 <= rate.high, change.low <= -2 <= change.high
        hits[2] += 20 * bool(naive and naive.low <= 20 <= naive.high)
    return 100 * hits / simulations


def test_intervals_cover_the_truth_when_speakers_differ(monkeypatch):
    monkeypatch.setattr(bootstrap, "RESAMPLES", 200)
    monkeypatch.setattr(bootstrap, "_FLIPS", 1)
    rate, change, by_utterance = coverage(2000)
    assert 92 <= rate <= 97
    assert 92 <= change <= 97
    assert by_utterance < 70


def test_p_value_matches_every_way_of_swapping():
    changes = np.array([3, -1, 2, 2, 0, 1, -2, 4, 1, 1])
    sums = np.array(list(product([1, -1], repeat=10))) @ changes
    exact = np.mean(np.abs(sums) >= changes.sum())
    assert paired_difference(5, 5 + changes, 10).p_value == pytest.approx(exact, abs=0.01)


def test_accuracy_matches_the_binomial_interval():
    found = rate_interval(np.arange(1000) < 800)
    assert (found.value, found.low, found.high) == pytest.approx((80, 77.4, 82.4), abs=0.3)


def test_a_few_changes_prove_nothing():
    right = np.zeros(500, bool)
    assert not paired_difference(right, right).significant
    assert not paired_difference(right, np.arange(500) < 3).significant
    assert paired_difference(right, np.arange(500) < 12).significant


def test_too_few_speakers_are_not_resampled():
    assert rate_interval([1, 0, 2, 0], 5, Labels.of("aabb")).unit == "utterance"
    assert "too few" in str(rate_interval([12], 100))


def test_threads_change_nothing():
    rng = np.random.default_rng(0)
    counts, found = (rng.integers(20, size=900), 20 + rng.integers(20, size=900)), []
    for jobs in 1, 3, None:
        set_jobs(jobs)
        found.append(rate_interval(*counts))
    assert found[0] == found[1] == found[2]


if __name__ == "__main__":
    print("Coverage of the WER, of a difference, and of the WER by utterance:", coverage(2000))
