"""Cased and punctuated inputs, in the files that today's recognisers write."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from rescore.data.lists import NBest

PACE = 0.36  # Seconds a word.
HOUR = 10_000  # Words.

Word = tuple[str, float, float]


def write_json_lines(path: Path, lists: NBest) -> None:
    with path.open("w") as out:
        for u, key in enumerate(lists.utterances):
            hyps = [" ".join(lists.hypotheses[row]) for row in range(*lists.offsets[u : u + 2])]
            print(json.dumps({"id": key, "hyps": hyps}), file=out)


def as_one(lists: NBest, words: int) -> NBest:
    """One long utterance, from the first lists."""
    count = np.searchsorted(lists.hypotheses.sentences.lengths[lists.firsts].cumsum(), words)
    rows = (lists.firsts[:count] + np.arange(lists.sizes[:count].min())[:, None]).ravel()
    text = lists.hypotheses.take(rows)
    whole = replace(text, sentences=text.sentences.joined(np.arange(0, len(rows) + 1, count)))
    return NBest(["hour"], np.array([0, len(whole)]), whole)


def write_recording(path: Path, lists: NBest, words: int) -> None:
    """The first hypotheses as one recording, in the format that the file's suffix names."""
    write = {".whisper": _whisper, ".aws": _aws, ".ctm": _ctm}[path.suffix]
    path.write_text(write(list(_segments(lists, words))))


def _segments(lists: NBest, most: int) -> Iterator[list[Word]]:
    said = 0
    for row in lists.firsts.tolist():
        starts = enumerate(lists.hypotheses[row], said)
        if segment := [(x, round(i * PACE, 2), round((i + 0.9) * PACE, 2)) for i, x in starts]:
            yield segment
        if (said := said + len(segment)) >= most:
            return


def _whisper(segments: list[list[Word]]) -> str:
    def entry(words: list[Word]) -> dict:
        timed = [{"word": f" {x}", "start": start, "end": end} for x, start, end in words]
        text = "".join(x["word"] for x in timed)
        return {"start": words[0][1], "end": words[-1][2], "text": text, "words": timed}

    return json.dumps({"segments": list(map(entry, segments))})


def _aws(segments: list[list[Word]]) -> str:
    items = [
        {"type": "pronunciation", "start_time": str(start), "end_time": str(end)}
        | {"alternatives": [{"confidence": "0.9", "content": word}]}
        for words in segments
        for word, start, end in words
    ]
    text = " ".join(word for words in segments for word, _, _ in words)
    results = {"transcripts": [{"transcript": text}], "items": items}
    return json.dumps({"jobName": "talk", "results": results})


def _ctm(segments: list[list[Word]]) -> str:
    words = (word for segment in segments for word in segment)
    return "".join(f"talk A {start} {end - start:.2f} {word}\n" for word, start, end in words)
