"""NIST's CTM: rows of "recording channel start duration word [confidence]"."""

import re
from collections.abc import Iterator
from dataclasses import replace

from lm.errors import InputError
from lm.files import StrPath, read_text, split_words
from rescore.formats.recordings import MAX_SECONDS, numbered, segments_of
from rescore.formats.records import Record
from rescore.formats.timing import Word

_TIME = r"(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_ROW = re.compile(
    rf"(\S+) (\S+) ({_TIME}) ({_TIME}) (\S+)(?: (?:NA|<NA>|([-+]?{_TIME}))(?: \S+(?: (\S+))?)?)?",
    re.ASCII,
)


def is_ctm_row(row: str) -> bool:
    """Of a row with single spaces."""
    return bool(_ROW.fullmatch(row))


def read_ctm(path: StrPath) -> dict[tuple[str, str], list[Word]]:
    """The words of each recording and channel, in order of their starts."""
    channels: dict[tuple[str, str], list[Word]] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        fields = split_words(line)
        if not fields or fields[0].startswith(";;"):
            continue
        row = _ROW.fullmatch(" ".join(fields))
        if not row or (end := float(row[3]) + float(row[4])) > MAX_SECONDS:
            raise InputError(
                f"{path}:{number}: expected a recording, a channel, a start and a duration in "
                "seconds, one word, and perhaps a confidence. Correct or remove the row."
            )
        word = Word(row[5], float(row[3]), end, float(row[6]) if row[6] else None, row[7])
        channels.setdefault((row[1], row[2]), []).append(word)
    return {key: sorted(words, key=lambda word: word.start) for key, words in channels.items()}


def ctm_records(path: StrPath) -> Iterator[Record]:
    recordings: dict[str, list[Record]] = {}
    for (recording, channel), words in read_ctm(path).items():
        rounded = (Word(x.text, x.start, round(x.end, 7), x.confidence, x.speaker) for x in words)
        recordings.setdefault(recording, []).extend(segments_of(rounded, channel))
    for recording, segments in recordings.items():
        yield from (replace(record, place=str(path)) for record in numbered(segments, recording))
