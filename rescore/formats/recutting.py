"""Cutting several versions of one recording at the same points.

Every word gets a place on one scale, which counts the words of one version. A cut is a number on
that scale, so no word can be lost or fall on both sides of it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, zip_longest
from typing import Self

import numpy as np

from lm.corpus import Corpus
from rescore.data.context import Context, Details
from rescore.formats.recordings import WORD_CONFIDENCES, written_words
from rescore.formats.records import Hypothesis, Record, by_recording
from rescore.formats.timing import Span, cuts, ends_sentence, matches, share

_AGREEMENT = 10  # Outweighs any pause or full stop.
# Seconds by which the same word may differ: if it was timed, and if only its segment was.
_SLACK, _ROUGH_SLACK = 3, 30


@dataclass(frozen=True)
class _Text:
    """The first hypotheses of a recording's segments, end to end."""

    words: list[str]
    spans: np.ndarray | None = None
    is_rough: bool = True

    @classmethod
    def of(cls, segments: Sequence[Record]) -> Self:
        words: list[str] = []
        spans: list[Span] = []
        is_rough = False
        for segment in segments:
            text, _, details = segment.hypotheses[0]
            own, start, end = written_words(text), segment.context.start, segment.context.end
            words += own
            is_rough |= bool(own) and not details.times
            if details.times:
                spans += details.times
            elif start is not None and end is not None:
                spans += share(own, start, end)
        return cls(words, np.array(spans) if words and len(spans) == len(words) else None, is_rough)

    def places(self, other: "_Text") -> np.ndarray:
        """Where each word of `other` falls among these: a whole number if it is one of them."""
        pairs, guess = matches(self.words, other.words), None
        if self.spans is not None and other.spans is not None:
            ours, theirs = np.maximum.accumulate(self.spans.mean(1)), other.spans.mean(1)
            lags = theirs[pairs[:, 1]] - ours[pairs[:, 0]]
            lag = np.median(lags) if len(lags) else 0
            slack = _ROUGH_SLACK if self.is_rough or other.is_rough else _SLACK
            pairs = pairs[abs(lags - lag) < slack]
            ends = np.r_[
                min(ours[0], min(theirs) - lag) - 1, ours, max(ours[-1], max(theirs) - lag) + 1
            ]
            guess = np.interp(theirs - lag, ends, np.arange(-1, len(ours) + 1))
        known = np.vstack([(-1, -1), pairs, (len(self.words), len(other.words))])
        each = np.arange(len(other.words))
        even = np.interp(each, known[:, 1], known[:, 0])
        if guess is None:
            return even
        low = known[np.searchsorted(known[:, 1], each, "right") - 1, 0]
        high = known[np.searchsorted(known[:, 1], each), 0]
        timed = np.maximum.accumulate(np.clip(guess, low, high))
        return timed + (even - timed) / 1000  # No two words have one place.


def recut(versions: Sequence[Sequence[Record]]) -> Iterator[Record]:
    """One channel, in utterances of bounded length that end where the versions agree."""
    texts = list(map(_Text.of, versions))
    scale = max(texts, key=lambda x: (bool(x.words), x.spans is not None, not x.is_rough))
    places = [
        np.arange(len(x.words), dtype=float) if x is scale else scale.places(x) for x in texts
    ]
    bounds = _bounds(texts, places, _turns(versions, places))
    parts = [list(_cut(*version, bounds)) for version in zip(versions, texts, places, strict=True)]
    said = next((own for own in versions if all(x.reference is not None for x in own)), None)
    references = said and _split(" ".join(x.reference or "" for x in said), scale, bounds)
    for u, records in enumerate(zip(*parts, strict=True)):
        yield replace(merged(records), reference=references[u] if references else None)


def merged(records: Sequence[Record]) -> Record:
    """One utterance. The recognisers' first choices lead, and then come their second ones."""
    ranks = zip_longest(*(record.hypotheses for record in records))
    return Record(
        records[0].place,
        records[0].id,
        [hyp for rank in ranks for hyp in rank if hyp],
        next((x.reference for x in records if x.reference is not None), None),
        next((x.state for x in records if x.state), None),
        _merged_context([record.context for record in records]),
    )


def share_references(segments: Sequence[Record], references: Corpus) -> Corpus:
    """If a reference is of a whole recording, give each of its segments a part."""
    recordings = by_recording(segments)
    ids, said = [], []
    for row, key in enumerate(references.ids or ()):
        own, text = recordings.get(key, ()), " ".join(references[row])
        if not own or any(x.id == key for x in own):
            ids.append(key)
            said.append(text)
            continue
        sizes = [len(written_words(x.hypotheses[0].text)) for x in own]
        ids += [x.id for x in own]
        said += _split(text, _Text.of(own), np.cumsum(sizes[:-1]) - 0.5)
    return replace(Corpus.of(said), ids=ids, source=references.source)


def _split(reference: str, scale: _Text, bounds: np.ndarray) -> list[str]:
    words = written_words(reference)
    ends = np.searchsorted(scale.places(_Text(words)), bounds).tolist()
    return [" ".join(words[start:stop]) for start, stop in pairwise([0, *ends, len(words)])]


def _turns(versions: Sequence[Sequence[Record]], places: Sequence[np.ndarray]) -> np.ndarray:
    """The places at which a new speaker starts, by the first version that knows."""
    for segments, own in zip(versions, places, strict=True):
        speakers = [
            x.context.speaker for x in segments for _ in written_words(x.hypotheses[0].text)
        ]
        if any(speakers):
            return own[[i + 1 for i, (a, b) in enumerate(pairwise(speakers)) if a != b]]
    return np.zeros(0)


def _bounds(texts: Sequence[_Text], places: Sequence[np.ndarray], turns: np.ndarray) -> np.ndarray:
    points, at, voices = np.unique(np.concatenate(places), return_inverse=True, return_counts=True)
    spans = [x.spans if x.spans is not None else np.full((len(x.words), 2), np.nan) for x in texts]
    starts, ends = np.full((2, len(points)), np.nan)
    np.fmin.at(starts, at, np.concatenate(spans)[:, 0])
    np.fmax.at(ends, at, np.concatenate(spans)[:, 1])
    stops = [bool(ends_sentence(word)) for text in texts for word in text.words]
    agreed = voices == len(texts)
    merits = (
        _AGREEMENT * (agreed[:-1] & agreed[1:])
        + (np.bincount(at, stops, len(points)) / voices)[:-1]
        + np.clip(np.nan_to_num(starts[1:] - ends[:-1]), 0, 2)
    ).tolist()
    firsts = []
    for start, stop in pairwise([0, *np.searchsorted(points, turns).tolist(), len(points)]):
        firsts += [start, *(start + cut for cut in cuts(merits[start : stop - 1]))]
    after = np.array(firsts[1:], np.int64)
    return (points[after - 1] + points[after]) / 2


def _cut(
    segments: Sequence[Record], text: _Text, places: np.ndarray, bounds: np.ndarray
) -> Iterator[Record]:
    """One version's list for each utterance. Rank k has the kth hypothesis of each segment."""
    owners = np.searchsorted(bounds, places)
    pieces: list[list[Record]] = [[] for _ in range(len(bounds) + 1)]
    at = 0
    for segment in segments:
        first = _Text(written_words(segment.hypotheses[0].text))
        own = owners[at : at + len(first.words)]
        near = (
            own if len(own) else owners[max(at - 1, 0) :][:1] if len(owners) else np.zeros(1, int)
        )
        ranks = [own]
        for hyp in segment.hypotheses[1:]:
            nearest = first.places(_Text(written_words(hyp.text))).round().astype(int)
            ranks.append(near[nearest.clip(0, len(near) - 1)])
        worded = [written_words(hyp.text) for hyp in segment.hypotheses]
        for u in np.unique(np.concatenate([near, *ranks])).tolist():
            parts = [slice(*np.searchsorted(rank, [u, u + 1]).tolist()) for rank in ranks]
            hypotheses = list(map(_part, segment.hypotheses, worded, parts))
            spans = [] if text.spans is None else text.spans[at : at + len(own)][parts[0]].tolist()
            start, end = (spans[0][0], spans[-1][1]) if spans else (None, None)
            context = replace(segment.context, start=start, end=end)
            pieces[u].append(replace(segment, hypotheses=hypotheses, context=context))
        at += len(own)
    nothing = Hypothesis("", {}, Details(segments[0].hypotheses[0].details.origin))
    silent = replace(segments[0], hypotheses=[nothing], state=None, context=Context())
    return (_end_to_end(found or [silent]) for found in pieces)


def _part(hyp: Hypothesis, words: Sequence[str], part: slice) -> Hypothesis:
    sure = hyp.details.fields.get(WORD_CONFIDENCES)
    fields = {WORD_CONFIDENCES: sure[part]} if isinstance(sure, list) else {}
    details = Details(hyp.details.origin, (hyp.details.times or [])[part], fields)
    return Hypothesis(" ".join(words[part]), {}, details)


def _end_to_end(pieces: Sequence[Record]) -> Record:
    distinct: dict[str, Hypothesis] = {}
    for rank in range(max(len(piece.hypotheses) for piece in pieces)):
        row = [x.hypotheses[rank if rank < len(x.hypotheses) else 0] for x in pieces]
        words = [word for hyp in row for word in written_words(hyp.text)]
        times = [span for hyp in row for span in hyp.details.times or ()]
        sure = [x for hyp in row for x in hyp.details.fields.get(WORD_CONFIDENCES, ())]  # type: ignore[attr-defined]
        fields = {WORD_CONFIDENCES: sure} if words and len(sure) == len(words) else {}
        details = Details(
            row[0].details.origin, times if words and len(times) == len(words) else None, fields
        )
        text = " ".join(words)
        distinct.setdefault(text, Hypothesis(text, {}, details))
    context = _merged_context([piece.context for piece in pieces])
    return replace(pieces[0], hypotheses=list(distinct.values()), context=context)


def _merged_context(contexts: Sequence[Context]) -> Context:
    """All that they say. Where they differ, the earlier is believed."""
    return Context(
        next((x.speaker for x in contexts if x.speaker), None),
        tuple(dict.fromkeys(phrase for x in contexts for phrase in x.phrases)),
        next((x.recording for x in contexts if x.recording), None),
        next((x.channel for x in contexts if x.channel), None),
        min((x.start for x in contexts if x.start is not None), default=None),
        max((x.end for x in contexts if x.end is not None), default=None),
        {name: value for x in reversed(contexts) for name, value in x.fields.items()},
    )
