"""A small Whisper, and a synthetic voice for it to hear. Both are fetched once, and kept."""

import os
import tempfile
import wave
from functools import cache
from pathlib import Path

import numpy as np
from scipy.signal import resample_poly

from support import EXAMPLE, needs, write

WHISPER = "openai/whisper-tiny"
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
KEPT = Path(os.environ.get("RESCORE_CI_TOOLS", Path.home() / ".cache" / "rescore-ci"))

needs_speech = needs("faster_whisper", "piper", "transformers")


def converted_whisper():
    """The folder of Whisper in CTranslate2's form."""
    folder = KEPT / "whisper-tiny"
    if not folder.is_dir():
        from ctranslate2.converters import TransformersConverter

        KEPT.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=KEPT) as scratch:
            files = ["tokenizer.json", "preprocessor_config.json"]
            made = TransformersConverter(WHISPER, copy_files=files).convert(f"{scratch}/model")
            if not folder.is_dir():  # Another worker may have been quicker.
                Path(made).rename(folder)
    return folder


@cache
def _voice():
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice

    files = [hf_hub_download("rhasspy/piper-voices", name) for name in (VOICE, f"{VOICE}.json")]
    return PiperVoice.load(*files)


def record(path, *parts, rate=22_050):
    """Write a WAV file of sentences and of pauses in seconds. Return when each sentence is said."""
    from piper import SynthesisConfig

    def say(sentence):
        chunks = _voice().synthesize(sentence, SynthesisConfig(noise_scale=0, noise_w_scale=0))
        sound = np.concatenate([chunk.audio_float_array for chunk in chunks])
        return resample_poly(sound, rate, _voice().config.sample_rate)

    pieces = [say(x) if isinstance(x, str) else np.zeros(int(x * rate)) for x in parts]
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as stream:
        stream.setparams((1, 2, rate, 0, "NONE", ""))
        stream.writeframes((np.concatenate(pieces) * 25_000).astype(np.int16).tobytes())
    ends = np.cumsum([0, *map(len, pieces)]) / rate
    return [(ends[i], ends[i + 1]) for i, part in enumerate(parts) if isinstance(part, str)]


def lay_out_whisper_page(folder):
    """What docs/whisper.md starts from. A folder named small stands in for that larger model."""
    said = "Ask Aaron Buckley to book a flight to Denver."
    record(folder / "audio" / "call1.wav", said, rate=16_000)
    (folder / "small").symlink_to(converted_whisper())
    lines = (EXAMPLE / "train" / "text").read_text().splitlines(keepends=True)
    text = "".join(line.partition(" ")[2] for line in lines)
    write(
        folder, **{"text.txt": text, "names.txt": "Aaron Buckley\n", "ref.txt": f"call1 {said}\n"}
    )
    labels = "_ abcdefghijklmnopqrstuvwxyz'"
    frames = np.eye(len(labels))[[labels.index(letter) for letter in "bo_ok a flight"]]
    np.save(folder / "logits.npy", 8 * frames + np.random.default_rng(0).normal(size=frames.shape))
