"""The main job, on the example that ships with the package."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from lm.files import StrPath, open_output
from rescore.costs.dev import Dev
from rescore.data.directory import text_lines
from rescore.data.lists import RECOGNISER_COSTS, NBest
from rescore.edits.rendering import Edit
from rescore.fitting.fit import fit
from rescore.formats.outputs import check_outputs, check_system_folder
from rescore.system.result import Result
from rescore.wer.summary import word_error_rate

EXAMPLE = Path(__file__).parents[1] / "example"
_SHOWN = 4  # Edits.
_NAME, _HEARD = "Tarnwick", "how long does it take to get to tarn wick"


def demo(folder: StrPath = "exp/demo") -> Iterator[str]:
    """Fit, rescore and score, leaving the results in `folder`. Yields each step as it is done."""
    hypotheses = Path(folder, "hyp.txt")
    check_system_folder(folder, [])
    check_outputs([hypotheses], [])
    yield "A home assistant: model-written sentences, spoken by a synthesiser and decoded."
    yield f"$ data={EXAMPLE}"

    yield f"\n$ rescore fit $data/train $data/dev {folder} --predefined $data/classes.txt"
    tuned = fit(EXAMPLE / "train", EXAMPLE / "dev", predefined=EXAMPLE / "classes.txt")
    page = tuned.save(folder)
    yield str(tuned)

    yield f"\n$ rescore nbest {folder} $data/test > {hypotheses}"
    test = Dev.read(EXAMPLE / "test")
    result = tuned.system.run(test.lists)
    with open_output(hypotheses) as stream:
        stream.write(text_lines(result.transcripts))
    yield from _edits(test, result)

    yield f'\nWith "{_NAME}" among its --phrases, it writes a name that no hypothesis has:'
    call = NBest.of({"call": [_HEARD]}, {name: [0] for name in RECOGNISER_COSTS})
    named = tuned.system.run(call, phrases=[_NAME])
    yield from (_shown(named, edit) for edit in named.edits)

    yield f"\n$ rescore wer $data/test/text {hypotheses}"
    after = word_error_rate(EXAMPLE / "test", hypotheses)
    yield str(after)
    yield f"\nTest WER went from {test.wer(test.lists.firsts):.2f} to {after.wer:.2f}."
    yield f"To see which utterances of DEV were fixed, and why, open {page}"


def _edits(test: Dev, result: Result) -> Iterator[str]:
    if not result.edits:
        return
    errors = test.errors_of(result.transcripts)
    saved = test.errors[result.chosen] - errors
    yield (
        f"Edits made {(saved > 0).sum()} of the chosen hypotheses better, and {(saved < 0).sum()} "
        "worse. Some that helped:"
    )
    counts = Counter(edit.utterance for edit in result.edits)
    helpful = (x for x in result.edits if saved[x.utterance] > 0 and counts[x.utterance] == 1)
    for edit in sorted(helpful, key=lambda edit: errors[edit.utterance])[:_SHOWN]:
        yield _shown(result, edit)


def _shown(result: Result, edit: Edit) -> str:
    return f'  {edit.id} {result[edit.utterance]}\n    "{edit.old}" -> "{edit.new}": {edit.reason}'
