"""Several recognisers' lists as one set, in which each hypothesis keeps its origin."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from lm.errors import InputError
from rescore.data.context import Details
from rescore.formats.gathering import SCORES
from rescore.formats.recordings import numbered
from rescore.formats.records import Hypothesis, Record, by_recording, recording_of
from rescore.formats.recutting import merged, recut
from rescore.formats.timing import bare

log = logging.getLogger(__name__)

_Sources: TypeAlias = Mapping[str, Sequence[Record]]  # By origin.

_SAME_TIME = 0.5  # Seconds.
_RUN, _SHARED = 10, 0.2  # Two transcripts of one recording share so many runs of so many letters.


def join(sources: _Sources) -> Iterator[Record]:
    """By id; or, for a recording that they cut differently, by time and alignment."""
    sources = {origin: [_from(origin, x) for x in records] for origin, records in sources.items()}
    if strangers := _strangers(sources):
        yield from _one_recording(sources, strangers)
        return
    recordings = _regroup({origin: by_recording(records) for origin, records in sources.items()})
    by_id = _regroup({origin: {x.id: [x] for x in records} for origin, records in sources.items()})
    lacking: dict[str, list[str]] = {origin: [] for origin in sources}
    for name, versions in recordings.items():
        if _are_cut_alike(name, versions):
            keys = dict.fromkeys(x.id for records in versions.values() for x in records)
            groups = {key: by_id.pop(key) for key in keys if key in by_id}
            yield from (merged([x for (x,) in group.values()]) for group in groups.values())
        else:
            groups = {name: versions}
            yield from _joined_in_time(name, versions)
        for key, group in groups.items():
            for origin in sources.keys() - group.keys():
                lacking[origin].append(key)
    for origin, absent in lacking.items():
        if absent:
            log.warning("%s lacks %d that others have, such as %r.", origin, len(absent), absent[0])


def _from(origin: str, record: Record) -> Record:
    """One recogniser's scores are on no scale with another's, so they are no longer costs."""

    def marked(text: str, costs: Mapping[str, float], details: Details) -> Hypothesis:
        fields = dict(details.fields)
        scores = {**costs, **{name: fields.pop(name) for name in SCORES if name in fields}}
        fields |= {"scores": scores} if scores else {}
        return Hypothesis(text, {}, Details(details.origin or origin, details.times, fields))

    return replace(record, hypotheses=[marked(*hyp) for hyp in record.hypotheses])


def _regroup(groups: Mapping[str, _Sources]) -> dict[str, dict[str, Sequence[Record]]]:
    """From origin and key to key and origin."""
    regrouped: dict[str, dict[str, Sequence[Record]]] = {}
    for origin, keyed in groups.items():
        for key, records in keyed.items():
            regrouped.setdefault(key, {})[origin] = records
    return regrouped


def _strangers(sources: _Sources) -> list[str]:
    """Those that share no id and no recording with the first."""
    names = {
        origin: {name for x in records for name in (x.id, recording_of(x))}
        for origin, records in sources.items()
    }
    first = next(iter(names.values()))
    return [origin for origin, own in names.items() if own.isdisjoint(first)]


def _one_recording(sources: _Sources, strangers: Sequence[str]) -> Iterator[Record]:
    """Files such as google.json and aws.json are named after their recognisers."""
    first, *_ = sources
    if any(len(by_recording(records)) > 1 for records in sources.values()):
        raise InputError(
            f"{strangers[0]} has no id or recording in common with {first}: it starts with "
            f"{sources[strangers[0]][0].id!r}, not {sources[first][0].id!r}. Name them alike."
        )
    _require_same_speech(sources)
    return _joined_in_time(recording_of(sources[first][0]), sources)


def _are_cut_alike(name: str, versions: _Sources) -> bool:
    first, *others = versions.values()
    number = re.compile(r"(_\d{4,})?")

    def are_numbered(records: Sequence[Record]) -> bool:
        return all(number.fullmatch(x.id.removeprefix(name)) for x in records)

    def are_alike(other: Sequence[Record]) -> bool:
        if not (are_numbered(first) and are_numbered(other)):  # Ids that the user chose.
            return not {x.id for x in first}.isdisjoint(x.id for x in other)
        if [x.id for x in first] != [x.id for x in other]:
            return False
        return len(first) == 1 or all(map(_coincide, first, other))

    return all(map(are_alike, others))


def _coincide(one: Record, other: Record) -> bool:
    pairs = (one.context.start, other.context.start), (one.context.end, other.context.end)
    return all(a is not None and b is not None and abs(a - b) < _SAME_TIME for a, b in pairs)


def _joined_in_time(name: str, versions: _Sources) -> Iterator[Record]:
    """Channels go together by name, or else in order: services count from 0, 1 or A."""
    names = {o: sorted({x.context.channel or "" for x in own}) for o, own in versions.items()}
    channels = max(names.values(), key=lambda own: (len(own), any(own)))
    by_channel: dict[str, dict[str, list[Record]]] = {channel: {} for channel in channels}
    for origin, records in versions.items():
        own = names[origin]
        if len(own) < len(channels) and not set(own) <= set(channels):
            raise InputError(
                f"{records[0].place}: {name!r} has fewer channels here than the "
                f"{', '.join(channels)} of another recogniser. Give each the same audio."
            )
        renamed = dict(zip(own, own if set(own) <= set(channels) else channels, strict=True))
        for x in records:
            by_channel[renamed[x.context.channel or ""]].setdefault(origin, []).append(x)
    segments = []
    for channel, group in by_channel.items():
        if len({records[0].context.channel for records in group.values()} - {None}) > 1:
            _require_same_speech(group)
        for x in recut([own for records in group.values() for own in _by_origin(records)]):
            segments.append(replace(x, context=replace(x.context, channel=channel or None)))
    return numbered(segments, name)


def _by_origin(records: Sequence[Record]) -> Iterator[list[Record]]:
    """Lists that were joined before come apart again."""
    for origin in dict.fromkeys(hyp.details.origin for x in records for hyp in x.hypotheses):
        own = ((x, [hyp for hyp in x.hypotheses if hyp.details.origin == origin]) for x in records)
        yield [replace(record, hypotheses=hypotheses) for record, hypotheses in own if hypotheses]


def _require_same_speech(versions: _Sources) -> None:
    def runs(records: Sequence[Record]) -> set[str]:
        text = "".join(bare(word) for x in records for word in x.hypotheses[0].text.split())
        return {text[i : i + _RUN] for i in range(len(text) - _RUN + 1)}

    first, *others = versions
    known = runs(versions[first])
    for other in others:
        own = runs(versions[other])
        if len(known & own) < _SHARED * min(len(known), len(own)):
            raise InputError(
                f"{first} and {other} have different names for their recordings or channels, and "
                "few words in common. Name them alike if they are the same speech. For one "
                "recogniser's results on several recordings, give the folder."
            )
