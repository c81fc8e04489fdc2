"""A report as the data that the page's scripts draw."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any

import numpy as np

from lm import printing
from lm.corpus import Corpus, Labels
from rescore.wer.compare import FIRST_PASS
from rescore.wer.page.cards import Card, Link
from rescore.wer.page.marks import error_marks
from rescore.wer.report import Report

MAX_LISTED = 200_000  # Utterances. Past this, those that changed, or have most errors, are kept.
_LONGEST_LABEL = 20


def listed_utterances(report: Report) -> np.ndarray:
    """Changes come first, and among them the utterances that one system has quite right."""
    first, last = report.scored.alignments[0].errors, report.scored.alignments[-1].errors
    kinds = np.where(first == last, 2, np.minimum(first, last) > 0)
    return np.lexsort((-last, last - first, kinds))[:MAX_LISTED]


def short_labels(names: Sequence[str]) -> list[str]:
    """Names that fit a column and can be told apart: only the parts that differ, if need be."""
    labels = ["First pass" if name == FIRST_PASS else name for name in names]
    if max(map(len, labels)) <= _LONGEST_LABEL:
        return labels
    parts = [re.split(r"(?<=[/_.-])", label) for label in labels]
    for _ in "start", "end":
        pairs = zip(parts[0][:-1], parts[-1][:-1], strict=False)
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        parts = [own[shared:][::-1] for own in parts]
    labels = ["".join(own).strip("/_.-") for own in parts]
    fit = len(set(filter(None, labels))) == 2 and max(map(len, labels)) <= _LONGEST_LABEL
    return labels if fit else ["HYP", "HYP2"][: len(names)]


def page_content(
    report: Report,
    listed: np.ndarray,
    groups: Iterable[Labels],
    cards: Iterable[Card],
    links: Sequence[Link],
) -> dict[str, Any]:
    """Texts are numbers into `texts`, and the lists of utterances are in the page's order."""
    numbers: dict[str, int] = {}

    def texts(strings: Iterable[str]) -> np.ndarray:
        return np.array([numbers.setdefault(x, len(numbers)) for x in strings], np.int64)

    def lines(text: Corpus) -> list[int]:
        spelled = printing.spell(printing.strings(text.words), text.sentences.take(listed))
        return texts(printing.lines([spelled]).decode().split("\n")[:-1]).tolist()

    scored, systems = report.scored, []
    for whole, written in zip(scored.alignments, scored.hypotheses, strict=True):
        alignment = whole.take(listed)
        marks = error_marks(alignment, written.take(listed), scored.rules)
        for k, side in (3, alignment.references), (4, alignment.hypotheses):
            marks.values[:, k] = texts([*side.words, ""])[marks.values[:, k]]
        counts, values = alignment.errors.tolist(), marks.values.ravel().tolist()
        systems.append({"lines": lines(written), "errors": counts, "marks": values})

    places = np.full(len(scored.references.keys), -1)
    places[listed] = np.arange(len(listed))
    content = {
        "ids": scored.references.take(listed).ids,
        "references": lines(scored.references.text),
        "groups": [texts(x.names)[x.ids[listed]].tolist() for x in groups],
        "systems": systems,
        "cards": list(map(vars, cards)),
        "links": [(x.title, _steps(places[x.utterances]), x.words) for x in links],
    }
    if oracle := report.oracle:
        errors, ranks = oracle.fewest[max(oracle.fewest)][listed], oracle.ranks[listed] + 1
        content["oracle"] = {
            "errors": errors.tolist(),
            "ranks": ranks.tolist(),
            "lines": lines(oracle.best),
        }
    return content | {"texts": list(numbers)}


def _steps(places: np.ndarray) -> list[int]:
    """From each listed place to the next, which takes fewer digits."""
    ordered = sorted(set(places.tolist()) - {-1})
    return [after - before for before, after in zip([0, *ordered], ordered, strict=False)]
