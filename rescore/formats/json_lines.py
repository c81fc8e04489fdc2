"""Our own JSON-lines form, one utterance a line:

{"id": "utt1", "ref": "to boston", "hyps": [{"text": "two boston", "ac_cost": 81.5}, ...]}
"""

import json
import math
from collections.abc import Iterator

from lm.corpus import Corpus, match_ids
from lm.errors import InputError
from lm.files import StrPath, open_output
from rescore.data.context import Context, Details
from rescore.data.lists import AC_COST, RECOGNISER_COSTS, NBest
from rescore.formats.records import (
    Hypothesis,
    Record,
    checked,
    costs_of_scores,
    field,
    json_values,
    optional_text,
    to_cost,
)

SCORES = "score", "avg_logprob", "confidence"  # The first that a list has stands for -ac_cost.
_OWN = "id", "hyps", "ref", "state", "speaker", "phrases"


def read_json_lines(path: StrPath) -> Iterator[Record]:
    for place, entry in json_values(path):
        hypotheses = _hypotheses(field(entry, "hyps", list, place), place)
        key = str(entry["id"]) if type(entry.get("id")) is int else field(entry, "id", str, place)
        reference, state = (optional_text(entry, name, place) for name in ("ref", "state"))
        phrases = checked(entry.get("phrases") or [], list, '"phrases"', place)
        context = Context(
            None if entry.get("speaker") is None else str(entry["speaker"]),
            tuple(checked(phrase, str, "a phrase", place) for phrase in phrases),
            fields={name: value for name, value in entry.items() if name not in _OWN},
        )
        yield Record(place, key, hypotheses, reference, state, context)


def write_json_lines(lists: NBest, path: StrPath, references: Corpus | None = None) -> None:
    """Write lists, with their costs, dialog states and whichever references there are."""
    text = lists.hypotheses
    rows = match_ids(lists.utterances, (references and references.ids) or [])
    with open_output(path) as stream:
        for u, utterance in enumerate(lists.utterances):
            start, stop = lists.offsets[u : u + 2].tolist()
            entry: dict[str, object] = {"id": utterance}
            if references and rows[u] >= 0:
                entry["ref"] = " ".join(references[rows[u]])
            if text.states:
                entry["state"] = text.states.names[text.states.ids[start]]
            hyps: list[dict] = [{"text": " ".join(text[row])} for row in range(start, stop)]
            for name, column in lists.costs.items():
                for hyp, cost in zip(hyps, column[start:stop].tolist(), strict=True):
                    hyp[name] = "inf" if cost == math.inf else cost  # JSON has no infinity.
            stream.write(json.dumps(entry | {"hyps": hyps}, ensure_ascii=False).encode() + b"\n")


def _hypotheses(given: list, place: str) -> list[Hypothesis]:
    hyps = [{"text": hyp} if isinstance(hyp, str) else hyp for hyp in given]
    texts = [field(hyp, "text", str, place) for hyp in hyps]
    costs = [
        {name: to_cost(hyp[name], f"{place}: {name}") for name in RECOGNISER_COSTS if name in hyp}
        for hyp in hyps
    ]
    if any("score" in hyp and AC_COST in hyp for hyp in hyps):
        raise InputError(f'{place}: "score" stands for -{AC_COST}. Give only one of them.')
    name = next((name for name in SCORES if any(x.get(name) is not None for x in hyps)), None)
    if name and not any(AC_COST in own for own in costs):
        scored = costs_of_scores([hyp.get(name) for hyp in hyps], f"{place}: {name}")
        costs = [score | own for score, own in zip(scored, costs, strict=True)]
    used = "text", "score", *RECOGNISER_COSTS
    details = [Details(fields={k: v for k, v in hyp.items() if k not in used}) for hyp in hyps]
    return list(map(Hypothesis, texts, costs, details))
