"""Why a system chose what it did: its choice beside a few rivals, by column and by word."""

from typing import Any

import numpy as np

from rescore.costs.dev import Dev
from rescore.system.result import Result
from rescore.text.align import Alignment, count_errors


def explain(result: Result, dev: Dev, utterances: np.ndarray) -> list[list[dict[str, Any]]]:
    """For each of those utterances, the choice and then its rivals, with their weighted costs.

    The rivals are the first pass and a hypothesis better than both, or else the runner-up. A
    cost that rules a hypothesis out is None.
    """
    lists, hypotheses = dev.lists, dev.lists.hypotheses
    system, costs, totals, chosen = result.scorer, result.costs, result.totals, result.chosen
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
    by_word = [system.columns[name].word_costs(shown) for name in costs]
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


def _rounded(costs: np.ndarray) -> list[float | None]:
    return [round(cost, 3) if abs(cost) < 1e300 else None for cost in costs.tolist()]
