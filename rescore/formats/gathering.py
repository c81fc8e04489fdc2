"""From records to `NBest`, and back."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from lm.corpus import Corpus, match_ids
from lm.errors import InputError
from lm.files import StrPath, split_words
from rescore.data.context import Details
from rescore.data.lists import AC_COST, NBest
from rescore.formats.records import NO_CONTEXT, NO_DETAILS, Hypothesis, Record, to_cost

SCORES = "score", "avg_logprob", "confidence"  # The first that a hypothesis has is -ac_cost.
_TABLE_NAME = re.compile(r"(?!(words|words_text|text|score)$)\w[\w.-]{0,99}", re.ASCII)


def gather(
    records: Iterable[Record], source: StrPath, tables: Collection[str] = ()
) -> tuple[NBest, Corpus | None]:
    """The records as lists, and whichever references they have.

    A field that is a number in every hypothesis becomes a cost column, as those in `tables` must.
    """
    by_id: dict[str, Record] = {}
    for record in records:
        if split_words(record.id) != [record.id]:
            raise InputError(f"{record.place}: the id {record.id!r} must be one word.")
        if (first := by_id.setdefault(record.id, record)) is not record:
            raise InputError(
                f"{record.place}: {record.id!r} is also the id at {first.place}. Keep one, or "
                "join different recognisers' lists with `rescore convert A B OUT`."
            )
        if not record.hypotheses:
            raise InputError(f"{record.place}: has no hypothesis. Give one, even if it is empty.")
    if not by_id:
        raise InputError(f"{source}: the N-best lists are empty.")
    kept = list(by_id.values())
    texts = {record.id: [hyp.text for hyp in record.hypotheses] for record in kept}
    costs = _recogniser_costs(kept) | _columns(kept, tables)
    states = [record.state or "" for record in kept]
    said = {record.id: record.reference for record in kept if record.reference is not None}
    try:
        lists = NBest.of(texts, costs, states if any(states) else None)
        references = replace(Corpus.of(list(said.values())), ids=list(said), source=str(source))
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    contexts = [record.context for record in kept]
    used = {*costs, "score"} if AC_COST in costs else costs.keys()
    details = [_without(hyp.details, used) for record in kept for hyp in record.hypotheses]
    lists = replace(
        lists,
        hypotheses=replace(lists.hypotheses, source=str(source)),
        contexts=contexts if contexts.count(NO_CONTEXT) < len(contexts) else None,
        details=details if details.count(NO_DETAILS) < len(details) else None,
    )
    return lists, references if said else None


def records_of(lists: NBest, references: Corpus | None = None) -> Iterator[Record]:
    text, states = lists.written or lists.hypotheses, lists.hypotheses.states
    rows = match_ids(lists.utterances, (references and references.ids) or [])
    for u, (start, stop) in enumerate(pairwise(lists.offsets.tolist())):
        costs = {name: column[start:stop].tolist() for name, column in lists.costs.items()}
        hypotheses = [
            Hypothesis(
                " ".join(text[row]),
                {name: column[row - start] for name, column in costs.items()},
                lists.details[row] if lists.details else NO_DETAILS,
            )
            for row in range(start, stop)
        ]
        yield Record(
            text.source,
            lists.utterances[u],
            hypotheses,
            " ".join(references[rows[u]]) if references and rows[u] >= 0 else None,
            states.names[states.ids[start]] if states else None,
            lists.contexts[u] if lists.contexts else NO_CONTEXT,
        )


def _recogniser_costs(records: Sequence[Record]) -> dict[str, list[float]]:
    """`ac_cost`, unless only first hypotheses have a score, or only some have a confidence."""
    costs = [[_cost(hyp, record.place) for hyp in record.hypotheses] for record in records]
    if all(cost is None for row in costs for cost in row):
        return {}
    # Where there is no choice, a missing score does not matter.
    gaps = [record for record, row in zip(records, costs, strict=True) if None in row and row[1:]]
    if not gaps:
        return {AC_COST: [0.0 if cost is None else cost for row in costs for cost in row]}
    lower = (hyp for record in records for hyp in record.hypotheses[1:])
    if any(AC_COST in x.costs or x.details.fields.keys() & SCORES[:2] for x in lower):
        raise _only_some(gaps[0], f"a score or {AC_COST}")
    return {}


def _cost(hyp: Hypothesis, place: str) -> float | None:
    if AC_COST in hyp.costs:
        return hyp.costs[AC_COST]
    for name in SCORES:
        if (score := hyp.details.fields.get(name)) is not None:
            return to_cost(score, f"{place}: {name}", -1)
    return None


def _columns(records: Sequence[Record], tables: Collection[str]) -> dict[str, list[float]]:
    hypotheses = [hyp for record in records for hyp in record.hypotheses]
    own = dict.fromkeys(name for hyp in hypotheses for name in hyp.costs if name != AC_COST)
    numeric = [
        name
        for name in hypotheses[0].details.fields
        if _TABLE_NAME.fullmatch(name)
        and all(_is_cost(hyp.details.fields.get(name)) for hyp in hypotheses)
    ]
    named = [name for name in tables if any(name in hyp.details.fields for hyp in hypotheses)]
    columns: dict[str, list[float]] = {name: [] for name in (*own, *numeric, *named)}
    for name, column in columns.items():
        for record in records:
            for _, costs, details in record.hypotheses:
                if name in costs:
                    column.append(costs[name])
                elif name in details.fields:
                    column.append(to_cost(details.fields[name], f"{record.place}: {name}"))
                else:
                    raise _only_some(record, f"a number for {name}")
    return columns


def _only_some(record: Record, what: str) -> InputError:
    return InputError(
        f"{record.place}: only some hypotheses have {what}. Give it to all, or to none."
    )


def _is_cost(value: Any) -> bool:
    """A whole number that a float would round is no cost, but an id or the like."""
    if type(value) is int:
        return abs(value) < 2**53
    return value == "inf" or (type(value) is float and value > -math.inf)


def _without(details: Details, names: Collection[str]) -> Details:
    if not details.fields:
        return details
    fields = {name: value for name, value in details.fields.items() if name not in names}
    return Details(details.origin, details.times, fields)
