"""Our own JSON-lines form, one utterance a line:

{"id": "utt1", "ref": "to boston", "hyps": [{"text": "two boston", "ac_cost": 81.5}, ...]}
"""

import json
import math
import re
from collections.abc import Iterator

from lm.corpus import Corpus, match_ids
from lm.errors import InputError
from lm.files import StrPath, open_output
from rescore.data.lists import AC_COST, NBest
from rescore.formats.kaldi_nbest import WORDS
from rescore.formats.records import Record, field, json_values, optional_text, to_cost


def read_json_lines(path: StrPath) -> Iterator[Record]:
    for place, entry in json_values(path):
        hypotheses = [_hypothesis(hyp, place) for hyp in field(entry, "hyps", list, place)]
        key = str(entry["id"]) if type(entry.get("id")) is int else field(entry, "id", str, place)
        reference, state = (optional_text(entry, name, place) for name in ("ref", "state"))
        yield Record(place, key, hypotheses, reference, state)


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


def _hypothesis(hyp: dict | str, place: str) -> tuple[str, dict[str, float]]:
    hyp = {"text": hyp} if isinstance(hyp, str) else hyp
    text, costs = field(hyp, "text", str, place), {}
    for name, value in hyp.items():
        if name == "score":
            if AC_COST in hyp:
                raise InputError(f'{place}: "score" stands for -{AC_COST}. Give only one of them.')
            costs[AC_COST] = to_cost(value, place, -1)
        elif not re.fullmatch(r"\w[\w.-]*", name) or name == WORDS:  # Tables get these names.
            raise InputError(f"{place}: {name!r} cannot name a cost. Use another plain word.")
        elif name != "text":
            costs[name] = to_cost(value, f"{place}: {name}")
    return text, costs
