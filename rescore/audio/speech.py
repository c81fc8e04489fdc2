"""Recordings, and the stretches of speech in them. Memory stays flat however long they are."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from lm.errors import InputError
from lm.files import StrPath, reading
from rescore.formats.recordings import label

RATE = 16_000
WINDOW = 30 * RATE  # What Whisper hears at once. A recording that fits is one utterance.

# Longer utterances give Whisper more context, and leave fewer alternatives for each word.
_USUAL, _LONGEST = 10 * RATE, 20 * RATE
_LONG_PAUSE = RATE
_BLOCK = 120 * RATE
_SUFFIXES = ".aac .aif .aiff .amr .au .flac .m4a .mkv .mov .mp3 .mp4 .oga .ogg .opus .sph .wav"
_SUFFIXES += " .webm .wma"


def find_recordings(paths: Iterable[StrPath]) -> dict[str, Path]:
    """The files, and the audio files in or below the folders, by the names that their ids take."""
    found: dict[str, Path] = {}
    for path in map(Path, paths):
        files = sorted(_audio_files(path)) if path.is_dir() else [path]
        if not files:
            raise InputError(f"{path}: has no audio files, such as .wav or .mp3. Name each file.")
        for file in files:
            name = label(file.stem) or "_"
            if found.setdefault(name, file) != file:
                raise InputError(f"{file}: would share its id with {found[name]}. Rename one.")
    return found


def duration(path: Path) -> float:
    """In seconds, as far as the header says."""
    with _opened(path) as container:
        return (container.duration or 0) / 1e6


def samples(path: Path) -> Iterator[np.ndarray]:
    """The sound, a little at a time, with its channels mixed."""
    import av

    resampler = av.AudioResampler(format="s16", layout="mono", rate=RATE)
    with _opened(path) as container:
        for frame in chain(container.decode(audio=0), [None]):  # None flushes the resampler.
            for piece in resampler.resample(frame):
                yield piece.to_ndarray().ravel().astype(np.float32) / 32768


def utterances(pieces: Iterable[np.ndarray]) -> Iterator[tuple[int, np.ndarray]]:
    """The first sample and the sound of each. Silence is left out: Whisper invents words for it."""
    held, size, offset = [np.zeros(0, np.float32)], 0, 0
    for piece in chain(pieces, [None]):
        if piece is not None:
            held.append(piece)
            size += len(piece)
            if size < _BLOCK:
                continue
        sound = np.concatenate(held)
        spans, done = _cut(sound, whole=not offset and size <= WINDOW), size
        if piece is not None:  # What is being said at the end of a block waits for the next.
            done = spans.pop()[0] if spans and spans[-1][1] > size - RATE else size - RATE
        yield from ((offset + start, sound[start:end]) for start, end in spans)
        held, size, offset = [sound[done:]], size - done, offset + done


def _cut(sound: np.ndarray, whole: bool) -> list[tuple[int, int]]:
    from faster_whisper.vad import VadOptions, get_speech_timestamps

    options = VadOptions(max_speech_duration_s=_LONGEST / RATE, min_silence_duration_ms=300)
    spans: list[tuple[int, int]] = []
    for run in get_speech_timestamps(sound, options):
        start, end = run["start"], run["end"]
        if spans and (
            whole or (start - spans[-1][1] < _LONG_PAUSE and end - spans[-1][0] < _USUAL)
        ):
            start = spans.pop()[0]
        spans.append((start, end))
    return spans


def _audio_files(folder: Path) -> Iterator[Path]:
    for file in folder.rglob("*"):
        hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
        if file.suffix.lower() in _SUFFIXES.split() and file.is_file() and not hidden:
            yield file


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import av

    if path.exists() and not path.is_file():
        raise InputError(f"{path}: is not a file. Save the audio as one.")
    # Given a name, or a playlist, FFmpeg would follow a URL.
    with reading(path), path.open("rb") as stream:
        try:
            with av.open(stream, options={"protocol_whitelist": "none"}) as container:
                if not container.streams.audio:
                    raise InputError(f"{path}: has no sound. Give audio or video files.")
                yield container
        except av.FFmpegError as error:
            raise InputError(
                f"{path}: cannot be read as audio: {error.strerror}. Convert or copy it again."
            ) from None
