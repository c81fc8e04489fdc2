"""Make data directories and class lists from the official DSTC2 release."""

import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import click

from lm.files import write_text

NOISE_MARKS = {"noise", "sil", "tv_noise", "unintelligible"}


def normalise(text: str) -> str:
    """Transcribers and the recogniser disagree on these spellings."""
    words = re.sub(r"\bgoodbye\b", "good bye", text.lower().replace("'", "")).split()
    return " ".join(word for word in words if word not in NOISE_MARKS)


def state(acts: list[dict[str, Any]]) -> str:
    """What the system said, less the values: request:food, or offer:name+inform:phone."""
    names = (
        ":".join([act["act"], *(value if slot == "slot" else slot for slot, value in act["slots"])])
        for act in acts
    )
    return "+".join(names) or "none"


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise click.ClickException(f"{path}: {error}. Unpack the release again.") from None


def write_data(dialogs: list[Path], folder: Path) -> None:
    tables = defaultdict(list)
    for dialog in dialogs:
        log, label = read_json(dialog / "log.json"), read_json(dialog / "label.json")
        for turn, truth in zip(log["turns"], label["turns"], strict=True):
            key = f"{log['session-id']}_t{turn['turn-index']:02}"
            tables["text"].append(f"{key} {normalise(truth['transcription'])}")
            tables["utt2spk"].append(f"{key} {log['caller-id']}")
            tables["utt2state"].append(f"{key} {state(turn['output']['dialog-acts'])}")
            hypotheses = turn["input"]["live"]["asr-hyps"] or [{"asr-hyp": "", "score": 0}]
            for rank, hypothesis in enumerate(hypotheses, 1):
                words = normalise(hypothesis["asr-hyp"])
                tables["nbest/words_text"].append(f"{key}-{rank} {words}")
                tables["nbest/ac_cost"].append(f"{key}-{rank} {-hypothesis['score']:.6f}")
    for name, rows in tables.items():
        write_text(folder / name, "".join(f"{row.rstrip()}\n" for row in rows))


@click.command(help=__doc__)
@click.argument("release", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("out", type=Path)
def main(release: Path, out: Path) -> None:
    def find(name: str) -> Path:
        for path in sorted(release.rglob(name)):
            return path
        raise click.ClickException(
            f"{release}: has no {name}. Unpack dstc2_traindev.tar.gz and dstc2_test.tar.gz there."
        )

    dialogs = {path.parent.name: path.parent for path in release.rglob("log.json")}
    parts = {}
    for part in "train", "dev", "test":
        names = [Path(line).name for line in find(f"dstc2_{part}.flist").read_text().split()]
        parts[part] = [dialogs.get(name) or find(f"{name}/log.json").parent for name in names]
    lists = read_json(find("ontology_dstc2.json"))["informable"]
    for part, folders in parts.items():
        write_data(sorted(folders, key=lambda folder: folder.name), out / part)
    rows = (f"{name}\t{normalise(value)}\n" for name, values in lists.items() for value in values)
    write_text(out / "classes.txt", "".join(rows))


if __name__ == "__main__":
    main()
