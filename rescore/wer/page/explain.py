"""Why a system chose what it did: how much more its rivals cost, by column and by word."""

from typing import NamedTuple

import numpy as np

from lm.ragged import Ragged
from rescore.costs.dev import Dev
from rescore.system.result import Result
from rescore.text.align import DELETION, INSERTION, Alignment

_BY_WORD = 100_000  # Words, of the first rivals on the page, whose own costs are shown.
_LONGEST = 200  # Words in one such table.
_OFF_TOPIC = "is ranked lower: off its topic, the system keeps the first pass's order"
REST = "held-out weights"


class Words(NamedTuple):
    """The rival over the choice, with "" for a gap. A last place is for the sentence's end."""

    rival: list[str]
    choice: list[str]
    margins: list[list[int] | None]  # For each column, if it prices words.


class Rival(NamedTuple):
    """Margins are its weighted costs less the choice's, in hundredths, so that they add up."""

    role: str
    rank: int
    errors: int
    text: str
    margins: list[int] | None  # For each column, and what they leave of the total.
    ruled_out: str | None  # Why it has no margins.
    words: Words | None


def explain(result: Result, dev: Dev, utterances: np.ndarray) -> list[list[Rival]]:
    """The rivals are the first pass and a hypothesis better than both, or else the runner-up."""
    lists, roles = result.lists, _rivals(result, dev.errors)
    cast = np.column_stack(list(roles.values()))[utterances]
    owners, kinds = np.nonzero(cast >= 0)
    rows, choices = cast[owners, kinds], result.chosen[utterances[owners]]
    weighted = [
        result.scorer.weights[name] * x[[rows, choices]] for name, x in result.costs.items()
    ]
    costs = np.array([*weighted, result.totals[[rows, choices]]])
    with np.errstate(invalid="ignore"):
        margins = costs[:, 0] - costs[:, 1]
    priced = np.isfinite(margins).all(0)
    strays = (
        np.zeros(len(rows), bool) if result.strays is None else result.strays[utterances[owners]]
    )
    priced &= ~strays
    margins[:, ~priced] = 0
    margins[-1] -= margins[:-1].sum(0)
    margins = _hundredths(margins)

    lengths = lists.hypotheses.sentences.lengths
    sizes = np.maximum(lengths[rows], lengths[choices]) + 1
    detailed = np.flatnonzero(priced & (sizes <= _LONGEST))
    detailed = detailed[np.cumsum(sizes[detailed]) <= _BY_WORD]
    tables = _by_word(result, rows[detailed], choices[detailed], margins[:, detailed])
    words = dict(zip(detailed.tolist(), tables, strict=True))

    names, ranks, written = list(roles), lists.ranks, lists.as_written
    rivals: list[list[Rival]] = [[] for _ in utterances]
    for i, (row, own) in enumerate(zip(rows.tolist(), margins.T.tolist(), strict=True)):
        facts = names[kinds[i]], int(ranks[row]) + 1, int(dev.errors[row]), " ".join(written[row])
        obstacle = None if priced[i] else _OFF_TOPIC if strays[i] else _obstacle(result, row)
        rivals[owners[i]].append(Rival(*facts, None if obstacle else own, obstacle, words.get(i)))
    return rivals


def _rivals(result: Result, errors: np.ndarray) -> dict[str, np.ndarray]:
    """For each role, its hypothesis in each list, or -1."""
    lists, chosen = result.lists, result.chosen
    groups, totals = lists.groups(), result.totals.clip(max=1e300)
    differs = groups != groups[chosen][lists.owners]
    fewest = errors == errors[lists.cheapest(errors)][lists.owners]
    best, runner_up = (lists.cheapest(np.where(x, totals, np.inf)) for x in (fewest, differs))
    overturned = differs[lists.firsts]
    beaten = errors[best] < np.minimum(errors[chosen], errors[lists.firsts])
    return {
        "first pass": np.where(overturned, lists.firsts, -1),
        "best in the list": np.where(beaten, best, -1),
        "runner-up": np.where(differs[runner_up] & ~overturned & ~beaten, runner_up, -1),
    }


def _obstacle(result: Result, row: int) -> str:
    """Why a hypothesis has no finite cost."""
    tables = [name for name, x in result.lists.costs.items() if x[row] == np.inf]
    columns = [name for name, x in result.costs.items() if not np.isfinite(x[row])]
    if not tables and len(columns) == len(result.costs):
        return "missed the shortlist, so it was never scored"
    return f"is ruled out by {', '.join(tables or columns) or 'its total cost'}"


def _by_word(
    result: Result, rows: np.ndarray, choices: np.ndarray, margins: np.ndarray
) -> list[Words]:
    if not len(rows):
        return []
    sides = [result.lists.hypotheses.take(x) for x in (rows, choices)]
    alignment = Alignment.of(*sides)
    columns = (result.scorer.columns[name] for name in result.costs)
    costs = [[column.word_costs(side) for side in sides] for column in columns]
    weights = [result.scorer.weights[name] for name in result.costs]
    tables = []
    for i in range(len(rows)):
        present = [np.append(alignment.edits[i] != gap, True) for gap in (INSERTION, DELETION)]
        cells = [
            _word_margins(pair, i, present, weight, total)
            for pair, weight, total in zip(costs, weights, margins[:, i], strict=False)
        ]
        spoken = (iter(side[i]) for side in sides)
        theirs, ours = (
            [next(words) if here else "" for here in places[:-1]]
            for words, places in zip(spoken, present, strict=True)
        )
        tables.append(Words(theirs, ours, cells))
    return tables


def _word_margins(
    costs: list[Ragged | None], row: int, present: list[np.ndarray], weight: float, total: float
) -> list[int] | None:
    """None unless they add up to the column's margin, as those of a held-out model may not."""
    margins = np.zeros(len(present[0]))
    for side, places, sign in zip(costs, present, (1, -1), strict=True):
        if side is None or not np.isfinite(side[row]).all():
            return None
        margins[np.flatnonzero(places)[: len(side[row])]] += sign * weight * side[row]
    if abs(100 * margins.sum() - total) > 1:
        return None
    cells = _hundredths(margins)
    cells[np.abs(cells).argmax()] += total - cells.sum()  # What rounding lost.
    return cells.tolist()


def _hundredths(values: np.ndarray) -> np.ndarray:
    return np.rint(100 * values.clip(-1e15, 1e15)).astype(np.int64)
