"""STM references, and how sclite shares a CTM's words among their segments."""

import logging
import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from lm.errors import InputError
from lm.files import StrPath, read_text, split_words
from rescore.formats.ctm import Word
from rescore.wer.sclite import fold_case

log = logging.getLogger(__name__)

Channel: TypeAlias = tuple[str, str]  # A recording, and one of its channels.

_IGNORED = "ignore_time_segment_in_scoring"
_LABELS = re.compile(r"<.*>")


@dataclass(frozen=True)
class Segment:
    id: str
    channel: Channel
    speaker: str
    start: float
    end: float
    text: str

    @property
    def scored(self) -> bool:
        return _IGNORED not in fold_case(self.text)


def read_stm(path: StrPath) -> list[Segment]:
    """Rows of "recording channel speaker start end [<labels>] words"."""
    segments = []
    seen: Counter[str] = Counter()
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not (row := split_words(line)) or row[0].startswith(";;"):
            continue
        try:
            start, end = map(float, row[3:5])
        except ValueError:
            start = end = math.nan
        if not start <= end:
            raise InputError(
                f"{path}:{number}: expected 'recording channel speaker start end words', with "
                "times in seconds, a decimal point, and no end before its start."
            )
        key = "-".join([*row[:2], *row[3:5]])
        seen[key] += 1
        key += f"-{seen[key]}" * (seen[key] > 1)
        words = row[6:] if row[5:] and _LABELS.fullmatch(row[5]) else row[5:]
        segments.append(Segment(key, (row[0], row[1]), row[2], start, end, " ".join(words)))
    return segments


def by_segment(
    words: Mapping[Channel, Sequence[Word]], segments: Sequence[Segment], source: StrPath
) -> dict[str, str]:
    """Each segment takes the words left whose middles are before its end, and the last the rest."""
    channels: dict[Channel, list[Segment]] = {}
    for segment in sorted(segments, key=lambda x: x.start):
        channels.setdefault(_folded(segment.channel), []).append(segment)
    heard: dict[Channel, list[Word]] = {}
    for channel, own in words.items():
        if _folded(channel) not in channels:
            raise InputError(
                f"{source}: the references have no channel {channel[1]!r} of {channel[0]!r}. "
                "Name recordings and channels alike in both files, or remove those rows."
            )
        heard.setdefault(_folded(channel), []).extend(own)
    texts = {}
    for channel, parts in channels.items():
        own = heard.get(channel, [])
        middles = np.maximum.accumulate([(x.start + x.end) / 2 for x in own])
        # sclite keeps ends in single precision, which settles a middle that is on one.
        ends = np.maximum.accumulate(np.array([x.end for x in parts[:-1]], np.float32))
        cuts = [0, *np.searchsorted(middles, ends).tolist(), len(own)]
        for segment, start, end in zip(parts, cuts, cuts[1:], strict=False):
            if segment.scored:
                texts[segment.id] = " ".join(x.text for x in own[start:end])
    if silent := channels.keys() - heard.keys():
        example = " ".join(min(silent))
        log.warning("%s: has no words for %d channels, such as %s.", source, len(silent), example)
    return texts


def by_recording(words: Mapping[Channel, Sequence[Word]], ids: Collection[str]) -> dict[str, str]:
    """The text of each "recording-channel", or of a whole recording if that is one of the `ids`."""
    found: dict[str, list[Word]] = {}
    for channel, own in words.items():
        found.setdefault(channel[0] if channel[0] in ids else "-".join(channel), []).extend(own)
    in_order = {key: sorted(own, key=lambda x: x.start) for key, own in found.items()}
    return {key: " ".join(x.text for x in own) for key, own in in_order.items()}


def _folded(channel: Channel) -> Channel:
    return fold_case(channel[0]), fold_case(channel[1])
