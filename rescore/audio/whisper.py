"""Whisper's whole beam as N-best lists. faster-whisper's own `transcribe` keeps only the best."""

import os
from collections.abc import Iterable, Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from tqdm import tqdm

from lm.errors import InputError
from lm.files import StrPath
from lm.jobs import num_jobs
from rescore.audio.speech import RATE, duration, find_recordings, samples, utterances
from rescore.data.lists import NBest
from rescore.formats.gathering import gather
from rescore.formats.recordings import hypothesis, numbered, segment, word
from rescore.formats.records import Record
from rescore.formats.timing import Word

if TYPE_CHECKING:
    from faster_whisper import WhisperModel

Audio: TypeAlias = StrPath | Iterable[StrPath] | Mapping[str, np.ndarray]

MAX_DEPTH = 100
_LOOPING = 2.4  # Whisper's own limit on how well a real text compresses.
_PUNCTUATION = "\"'“¿([{-", "\"'.。,，!！?？:：”)]}、"  # Before a word, and after.  # noqa: RUF001


def transcribe(
    audio: Audio,
    model: "StrPath | WhisperModel" = "small",
    depth: int = 10,
    language: str | None = None,
) -> NBest:
    """Lists of up to `depth` hypotheses, with scores, and word times for the first.

    `audio` is files or folders, or a dict of mono float samples at 16 kHz by name. `model` is
    faster-whisper's name for one, its folder, or a `WhisperModel`.
    """
    return gather(transcribed(audio, model, depth, language), "audio")[0]


def transcribed(
    audio: Audio, model: "StrPath | WhisperModel", depth: int, language: str | None
) -> Iterator[Record]:
    """As `transcribe`, a recording at a time."""
    if not find_spec("faster_whisper"):
        raise InputError(
            "Transcribing needs faster-whisper, which is not installed. "
            "Run pip install '.[whisper]' in the checkout of rescore."
        )
    if not 1 <= depth <= MAX_DEPTH:
        raise InputError(f"The depth must be from 1 to {MAX_DEPTH}, not {depth}.")
    recordings = _recordings(audio)
    whisper = _load(model)
    if language not in (None, *whisper.supported_languages):
        codes = ", ".join(sorted(whisper.supported_languages))
        raise InputError(f"This model has no language {language!r}. Use one of: {codes}.")
    total, done = sum(seconds for _, seconds in recordings.values()), 0.0
    with tqdm(desc="Transcribing", total=round(total), unit="s", leave=False, disable=None) as bar:
        for name, (pieces, seconds) in recordings.items():
            segments, spoken = [], language if whisper.model.is_multilingual else "en"
            for start, sound in utterances(pieces):
                spoken = spoken or whisper.detect_language(sound)[0]
                segments.append(_decode(whisper, sound, start / RATE, depth, spoken))
                bar.update(round(done + (start + len(sound)) / RATE) - bar.n)
            done += seconds
            yield from numbered(segments or [segment([], (0, seconds))], name)


def _recordings(audio: Audio) -> dict[str, tuple[Iterable[np.ndarray], float]]:
    """Each one's sound and length. Every file is opened now, so that a bad one wastes no work."""
    if not isinstance(audio, Mapping):
        paths = [audio] if isinstance(audio, str | os.PathLike) else list(audio)
        if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
            raise InputError("Give the audio as files, folders, or a dict of samples by name.")
        return {name: (samples(x), duration(x)) for name, x in find_recordings(paths).items()}
    for name, sound in audio.items():
        if not (isinstance(sound, np.ndarray) and sound.ndim == 1 and sound.dtype.kind == "f"):
            raise InputError(f"{name}: expected one channel of floats from -1 to 1, at 16 kHz.")
    return {name: ([x.astype(np.float32)], len(x) / RATE) for name, x in audio.items()}


def _load(model: "StrPath | WhisperModel") -> "WhisperModel":
    from faster_whisper import WhisperModel

    if isinstance(model, WhisperModel):
        return model
    if not isinstance(model, str | os.PathLike):
        raise InputError("The model must be a name, a folder or a faster_whisper.WhisperModel.")
    path = Path(model)
    if not path.is_dir() and len(path.parts) > 1 and path.parent.is_dir():
        raise InputError(f"{model}: no such folder.")  # Not a name to ask the hub for.
    try:
        return WhisperModel(os.fspath(model), compute_type="auto", cpu_threads=num_jobs())
    except Exception as error:  # The hub, CTranslate2 and the tokenizer each have their own.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"{model}: cannot be loaded: {cause}. Give a name such as small, or a folder made by "
            "ct2-transformers-converter."
        ) from None


def _decode(
    whisper: "WhisperModel", sound: np.ndarray, start: float, depth: int, language: str
) -> Record:
    from faster_whisper.audio import pad_or_trim
    from faster_whisper.tokenizer import Tokenizer
    from faster_whisper.transcribe import get_compression_ratio, get_suppressed_tokens

    tokenizer = Tokenizer(
        whisper.hf_tokenizer, whisper.model.is_multilingual, "transcribe", language
    )
    features = whisper.feature_extractor(sound)[:, :-1]
    encoded = whisper.encode(pad_or_trim(features))
    (beam,) = whisper.model.generate(
        encoded,
        [whisper.get_prompt(tokenizer, [], without_timestamps=True)],
        beam_size=max(depth, 5),
        num_hypotheses=max(depth, 5),
        suppress_tokens=get_suppressed_tokens(tokenizer, [-1]),
        return_scores=True,
    )
    found: dict[str, tuple[list[int], float]] = {}
    for tokens, mean in zip(beam.sequences_ids, beam.scores, strict=True):
        found.setdefault(" ".join(tokenizer.decode(tokens).split()), (tokens, mean * len(tokens)))
    texts = [text for text in found if get_compression_ratio(text) <= _LOOPING] or list(found)
    seconds = len(sound) / RATE
    best: dict[str, Any] = {"tokens": found[texts[0]][0], "seek": 0, "start": 0, "end": seconds}
    whisper.add_word_timestamps([[best]], tokenizer, encoded, features.shape[1], *_PUNCTUATION, 0)
    words = [_word(timed, start) for timed in best["words"]]
    hypotheses = [
        hypothesis(text, () if rank else words, score=round(found[text][1], 4))
        for rank, text in enumerate(texts[:depth])
    ]
    span = round(start, 2), round(start + seconds, 2)
    return segment(hypotheses, span, fields={"language": language})


def _word(timed: dict[str, Any], offset: float) -> Word:
    start, end = (round(offset + timed[edge], 2) for edge in ("start", "end"))
    return word(timed["word"], start, end, round(float(timed["probability"]), 4))
