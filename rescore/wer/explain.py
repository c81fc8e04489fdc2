"""Why a system chose what it did: its choice beside a few rivals, by column and by word."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lm.corpus import Corpus
from lm.ragged import Ragged
from rescore.costs.columns import BackwardCost, Column, ModelCost, PerWord
from rescore.costs.dev import Dev
from rescore.costs.weighted import weigh
from rescore.system.system import System
from rescore.text.align import Alignment, count_errors


def explain(
    system: System,
    dev: Dev,
    costs: Mapping[str, np.ndarray],
    chosen: np.ndarray,
    utterances: np.ndarray,
) -> list[list[dict[str, Any]]]:
    """For each of those utterances, the choice and then its rivals, with their weighted costs.

    The rivals are the first pass and a hypothesis better than both, or else the runner-up. A
    cost that rules a hypothesis out is None.
    """
    lists, hypotheses = dev.lists, dev.lists.hypotheses
    totals = weigh(costs, system.weights, len(hypotheses))
    differs = count_errors(hypotheses, hypotheses, chosen[lists.owners]) > 0
    fewest = dev.errors == dev.errors[lists.cheapest(dev.errors)][lists.owners]
    best, runner_up = (
        lists.cheapest(np.where(allowed, totals.clip(max=1e300), np.inf))
        for allowed in (fewest, differs)
    )
    casts: list[dict[int, str]] = []
    for u in utterances.tolist():
        rivals = {lists.firsts[u]: "first pass"} if differs[lists.firsts[u]] else {}
        if dev.errors[best[u]] < dev.errors[[chosen[u], lists.firsts[u]]].min():
            rivals[best[u]] = "best in list"
        if not rivals and differs[runner_up[u]]:
            rivals[runner_up[u]] = "runner-up"
        casts.append({chosen[u]: "chosen", **rivals})

    rows = np.array([row for cast in casts for row in cast])
    shown = hypotheses.take(rows)
    against = Alignment.of(shown, hypotheses.take(chosen[lists.owners[rows]]))
    weights = [system.weights[name] for name in costs]
    by_word = [_word_costs(system.columns[name], shown) for name in costs]
    by_column = np.array([column[rows] for column in costs.values()]).reshape(-1, len(rows))
    ranks = lists.ranks
    places = iter(range(len(rows)))

    def describe(row: int, role: str) -> dict[str, Any]:
        i = next(places)
        return {
            "role": role,
            "rank": int(ranks[row]) + 1,
            "errors": int(dev.errors[row]),
            "text": " ".join(shown[i]),
            "edits": against.letters(i),  # They turn it into the choice.
            "costs": _rounded(by_column[:, i] * weights),
            "wordCosts": [x and _rounded(x[i] * w) for x, w in zip(by_word, weights, strict=True)],
        }

    return [[describe(row, role) for row, role in cast.items()] for cast in casts]


def _word_costs(column: Column, text: Corpus) -> Ragged | None:
    """A model prices each sentence's end as well."""
    if isinstance(column, ModelCost):
        return column.model.word_costs(text)
    if isinstance(column, BackwardCost):
        costs = column.model.word_costs(text.reversed())
        # The words go back into reading order. The sentence's boundary stays last.
        places = np.arange(len(costs.values))
        starts, lasts = costs.offsets[:-1][costs.rows], costs.offsets[1:][costs.rows] - 1
        mirrored = np.where(places == lasts, places, starts + lasts - 1 - places)
        return Ragged(costs.values[mirrored], costs.offsets)
    if isinstance(column, PerWord):
        return text.sentences.map(column.word_costs(text.words))
    return None


def _rounded(costs: np.ndarray) -> list[float | None]:
    return [round(cost, 3) if abs(cost) < 1e300 else None for cost in costs.tolist()]
