"""Whisper's JSON, from openai-whisper, its API, faster-whisper, WhisperX, whisper-timestamped,
transformers' pipeline and whisper.cpp. Each gives one hypothesis for a segment.
"""

from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

from rescore.formats.recordings import hypothesis, seconds, segment, segments_of, word
from rescore.formats.records import Record
from rescore.formats.timing import Word

_SCORES = "avg_logprob", "confidence"
_USED = "id", "text", "tokens", "words", "chars", "start", "end", "speaker", *_SCORES


def is_whisper(result: dict) -> bool:
    return (
        any(isinstance(result.get(name), list) for name in ("segments", "transcription", "chunks"))
        or {"text", "words", "duration"} <= result.keys()
        or (result.keys() >= {"text", "start", "end"} and _is_segment(result))
        or (result.keys() >= {"text", "usage"})
    )


def _is_segment(part: dict) -> bool:
    """And not some other utterance with times, whose id would be lost."""
    return isinstance(part.get("id", 0), int) and ("seek" in part or part.keys() <= set(_USED))


def whisper(result: dict) -> Iterator[Record]:
    if "transcription" in result:
        yield from map(_cpp_segment, result["transcription"])
    elif "chunks" in result:
        yield from _chunks(result["chunks"])
    elif "start" in result:  # The segments were saved on their own.
        yield _segment(result, _words(result))
    elif parts := result.get("segments"):
        # The API keeps the words apart from their segments.
        starts = [seconds(part["start"]) for part in parts[1:]]
        apart: list[list[Word]] = [[] for _ in parts]
        for one in _words(result):
            apart[bisect_right(starts, (one.start + one.end) / 2)].append(one)
        for part, words in zip(parts, apart, strict=True):
            yield _segment(part, _words(part) or words)
    elif "segments" not in result or result.get("text"):
        yield segment([hypothesis(result["text"], _words(result))])


def _segment(part: dict, words: list[Word]) -> Record:
    best = hypothesis(part["text"], words, **{name: part.get(name) for name in _SCORES})
    others = {name: value for name, value in part.items() if name not in _USED}
    span = seconds(part["start"]), seconds(part["end"])
    return segment([best], span, speaker=part.get("speaker"), fields=others)


def _words(holder: dict) -> list[Word]:
    """WhisperX leaves the words that it could not align without times."""
    return [
        word(
            x.get("word", x.get("text")),
            x["start"],
            x["end"],
            x.get("probability", x.get("confidence")),
        )
        for x in holder.get("words") or ()
        if x.get("start") is not None
    ]


def _cpp_segment(part: dict) -> Record:
    words: list[Word] = []
    for token in part.get("tokens", ()):
        if "offsets" in token and not token["text"].startswith("[_"):
            piece = word(token["text"], token["offsets"]["from"], token["offsets"]["to"], unit=1e-3)
            if words and not piece.text.startswith(" "):
                last = words.pop()
                piece = Word(last.text + piece.text, last.start, max(last.end, piece.end))
            words.append(piece)
    start, end = (seconds(part["offsets"][edge], 1e-3) for edge in ("from", "to"))
    return segment([hypothesis(part["text"], words)], (start, end), speaker=part.get("speaker"))


def _chunks(chunks: list[Any]) -> Iterator[Record]:
    """Words or segments. The last has no end if the audio stops in the middle of it."""
    spans = (chunk["timestamp"] for chunk in chunks)
    words = [word(x["text"], a, b or a) for x, (a, b) in zip(chunks, spans, strict=True)]
    if all(x.text.startswith(" ") and len(x.text.split()) == 1 for x in words):
        return segments_of(words)
    return (segment([hypothesis(x.text)], (x.start, x.end)) for x in words)
