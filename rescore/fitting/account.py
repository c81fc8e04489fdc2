"""What each part of a fitted system gained, and what it cost."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rescore.edits.rendering import Edit


@dataclass(frozen=True)
class Step:
    """A part, and the cross-validated WER with it and all that was kept before it."""

    part: str
    wer: float
    kept: bool
    soft_wer: float | None = None  # What a part must lower, to be kept.
    megabytes: float = 0.0  # That it adds to the system.
    seconds: float = 0.0  # To train it and try it.


class Account:
    def __init__(self, first_pass: float) -> None:
        self.steps = [Step("first pass", first_pass, True)]
        self._since = time.monotonic()

    def add(
        self, part: str, wer: float, kept: bool, soft_wer: float | None = None, size: int = 0
    ) -> None:
        """The part has had all the time since the one before. `size` is in bytes."""
        since, self._since = self._since, time.monotonic()
        self.steps.append(Step(part, wer, bool(kept), soft_wer, size / 1e6, self._since - since))


def steps_table(steps: Sequence[Step]) -> str:
    width = max(len(step.part) for step in steps)
    rows = [f"{'DEV, cross-validated':{width + 2}}    WER  change  soft WER     MB  seconds"]
    rows.append(f"  {steps[0].part:{width}} {steps[0].wer:6.2f}")
    before = steps[0].wer
    for step in steps[1:]:
        soft = "" if step.soft_wer is None else f"{step.soft_wer:.2f}"
        gain = f"{step.wer:6.2f} {step.wer - before:+7.2f} {soft:>9}"
        row = f"+ {step.part:{width}} {gain} {step.megabytes:6.1f} {int(step.seconds):8}"
        rows.append(row if step.kept else f"{row}  left out")
        before = step.wer if step.kept else before
    return "\n".join(rows)


def edits_table(edits: Sequence[Edit], saved: np.ndarray) -> str:
    """By source. `saved` has the errors that each edit saves by itself."""
    sources = np.array([edit.source for edit in edits])
    rows = ["edits from   made  fixed  broke  errors saved"]
    for source in np.unique(sources).tolist():
        own = saved[sources == source]
        rows.append(
            f"{source:10} {len(own):6} {(own > 0).sum():6} {(own < 0).sum():6} {own.sum():13}"
        )
    return "\n".join(rows)
