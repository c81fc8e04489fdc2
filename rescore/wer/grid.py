"""Scoring a decode directory over Kaldi's grid of LM weights and word penalties."""

from pathlib import Path

from lm.errors import InputError
from lm.files import StrPath, write_text
from rescore.data.directory import read_corpus
from rescore.wer.summary import word_error_rate


def wer_grid(decode: StrPath) -> str:
    """Write wer_LMWT_PENALTY for each transcript in scoring_kaldi, and return best_wer's line."""
    scoring = Path(decode, "scoring_kaldi")
    references = read_corpus(scoring / "test_filt.txt", ids=True)
    results = []
    for path in scoring.glob("penalty_*/*.txt"):
        lmwt, penalty = path.stem, path.parent.name.removeprefix("penalty_")
        errors = word_error_rate(references, path, "present")
        report = Path(decode, f"wer_{lmwt}_{penalty}")
        write_text(report, f"rescore wer --mode present {references.source} {path}\n{errors}\n")
        line = f"{str(errors).splitlines()[0]} {report}"
        results.append((errors.errors, float(penalty), float(lmwt), line, lmwt, penalty))
    if not results:
        raise InputError(f"{scoring}: has no penalty_PENALTY/LMWT.txt. Run score.sh from stage 0.")
    *_, line, lmwt, penalty = min(results)
    write_text(scoring / "wer_details" / "lmwt", f"{lmwt}\n")
    write_text(scoring / "wer_details" / "wip", f"{penalty}\n")
    return line
