"""Everything that can be said about the errors of one system, or two."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from lm.corpus import Labels
from lm.vocab import Vocabulary
from rescore.text.align import DELETION, EDIT_NAMES, INSERTION, SUBSTITUTION, Alignment
from rescore.wer import breakdown
from rescore.wer.bootstrap import Difference, Interval, paired_difference, rate_interval
from rescore.wer.oracle import Oracle
from rescore.wer.phrases import FOUND, OUTCOMES, Listed, PhraseErrors
from rescore.wer.summary import Scored, WordErrors

if TYPE_CHECKING:
    from classing.lists import Lists

Row: TypeAlias = dict[str, Any]
Selection: TypeAlias = Literal["wrong", "changed", "all"]


@dataclass(frozen=True)
class Report:
    """In its tables, the second system's columns end in 2, and a rate of nothing is None."""

    names: list[str]
    scored: Scored
    speakers: Labels | None = None
    groups: Mapping[str, Labels] = field(default_factory=dict)
    classes: Lists | None = None
    vocab: Vocabulary | None = None
    oracle: Oracle | None = None
    cer: bool = False
    top: int = 0  # How many of the commonest errors of each kind to list.
    phrases: Listed | None = None

    @cached_property
    def intervals(self) -> list[Interval]:
        return [rate_interval(x.errors, x.words, self.speakers) for x in self.scored.alignments]

    @cached_property
    def difference(self) -> Difference | None:
        """The second system's WER less the first's."""
        first, *others = self.scored.alignments
        if not others:
            return None
        return paired_difference(first.errors, others[0].errors, first.words, self.speakers)

    @property
    def verdict(self) -> str | None:
        return self.verdict_on(self.names)

    def verdict_on(self, names: Sequence[str]) -> str | None:
        if not self.difference:
            return None
        (first, second), (before, after) = names, (x.errors for x in self.scored.summaries)
        if before == after:
            return f"{second} makes as many errors as {first}."
        amount = f"{abs(after - before):,} {'fewer' if after < before else 'more'}"
        amount += " error" + "s" * (abs(after - before) > 1)
        amount += f" ({abs(after - before) / before:.1%})" if before else ""
        if not self.difference.significant:
            return f"{second} makes {amount} than {first}, but that could be chance."
        quality = "better" if after < before else "worse"
        return f"{second} is {quality} than {first}: {amount}, unlikely to be chance."

    @cached_property
    def characters(self) -> list[WordErrors]:
        """Errors in code points, with spaces left out, if they were asked for."""
        return [breakdown.character_errors(x) for x in self.scored.alignments if self.cer]

    @cached_property
    def phrase_errors(self) -> list[PhraseErrors]:
        return [self.phrases.score(x) for x in self.scored.alignments] if self.phrases else []

    @cached_property
    def items(self) -> dict[str, list[dict[str, breakdown.Items]]]:
        """The "entities" and the "vocabulary", if they were asked for: by system, then by label."""
        systems, found = self.scored.alignments, {}
        if self.classes:
            found["entities"] = [breakdown.entities(x, self.classes) for x in systems]
        if self.vocab:
            found["vocabulary"] = [breakdown.unknown_words(x, self.vocab) for x in systems]
        return found

    @cached_property
    def tables(self) -> dict[str, list[Row]]:
        """The breakdowns that were asked for, by name."""
        systems = self.scored.alignments
        tables = {f"by_{name}": self._by(labels) for name, labels in self.groups.items()}
        for kind in (SUBSTITUTION, INSERTION, DELETION) if self.top else ():
            tables[f"{EDIT_NAMES[kind]}s"] = self._commonest(kind)
        if self.phrases and self.top:
            tables["phrases"] = self._worst_phrases()
        if self.scored.rules.normaliser.tokens:
            counts = [breakdown.script_counts(x) for x in systems]
            tables |= {"scripts": _rates("tokens", counts)} if counts[0] else {}
        for name, title in ("entities", "class"), ("vocabulary", "words"):
            if found := self.items.get(name):
                tables[name] = _rates(title, [{k: y.counts for k, y in x.items()} for x in found])
        if self.oracle:
            tables["oracle"] = [
                {"depth": depth, "errors": errors, "wer": percent(errors, self.oracle.words)}
                for depth, errors in self.oracle.errors.items()
            ]
        return tables

    def summary_rows(self) -> list[Row]:
        rows = [
            {"name": name, **_facts(x), "correct": x.correct, "missing": x.missing}
            | {"wrong_sentences": x.wrong_sentences, "ser": x.ser}
            for name, x in zip(self.names, self.scored.summaries, strict=True)
        ]
        for row, x in zip(rows, self.characters, strict=False):
            row |= {"characters": x.words, "character_errors": x.errors, "cer": x.wer}
        for row, listed in zip(rows, self.phrase_errors, strict=False):
            row |= listed.facts()
        return rows

    def select(self, which: Selection) -> np.ndarray:
        """The utterances with any error, with two different hypotheses, or all."""
        first, last = self.scored.alignments[0], self.scored.alignments[-1]
        if which == "changed":
            return np.flatnonzero(Alignment.of(first.hypotheses, last.hypotheses).errors)
        return np.flatnonzero(first.errors + last.errors + (which == "all"))

    def utterance_rows(self, rows: np.ndarray) -> Iterator[Row]:
        ids, systems = self.scored.references.ids, self.scored.alignments
        for i in rows.tolist():
            labels = {f"utt2{name}": x.names[x.ids[i]] for name, x in self.groups.items()}
            yield {"id": ids[i], **labels} | _side_by_side(
                [
                    {"reference": " ".join(x.references[i]), "words": int(x.words[i])}
                    | {"hypothesis": " ".join(x.hypotheses[i]), "edits": x.letters(i)}
                    | {"errors": int(x.errors[i])}
                    for x in systems
                ]
            )

    def as_dict(self) -> Row:
        """What `--json` prints."""
        systems = zip(self.summary_rows(), self.intervals, strict=True)
        facts: Row = {"systems": [row | {"interval": asdict(x)} for row, x in systems]}
        if change := self.difference:
            judgement = {"significant": change.significant, "verdict": self.verdict}
            facts["difference"] = asdict(change) | judgement
        return facts | self.tables

    def __str__(self) -> str:
        """compute-wer's three lines come first. No heading says WER, for the sake of grep."""
        parts = []
        for i, summary in enumerate(self.scored.summaries):
            whose = f", for {self.names[i]}" if self.difference else ""
            cer = [self.characters[i].rate_line("CER")] if self.cer else []
            listed = map(str, self.phrase_errors[i : i + 1])
            parts.append("\n".join([str(summary), f"{self.intervals[i]}{whose}", *cer, *listed]))
        if self.difference:
            parts.append(f"Difference {self.difference}\n{self.verdict}")
        parts += [f"{name.replace('_', ' ')}\n{_text(rows)}" for name, rows in self.tables.items()]
        return "\n\n".join(parts)

    def _by(self, labels: Labels) -> list[Row]:
        counts = [breakdown.group_counts(x, labels) for x in self.scored.alignments]
        return [
            {"label": name} | _side_by_side([_facts(x[name]) for x in counts])
            for name in sorted(counts[0])
        ]

    def _worst_phrases(self) -> list[Row]:
        counts = [Counter((x.phrase, x.outcome) for x in y.mentions) for y in self.phrase_errors]
        faults: Counter[str] = Counter()
        for (phrase, outcome), count in (counts[0] | counts[-1]).items():
            faults[phrase] += count * (outcome != FOUND)
        return [
            {"phrase": phrase}
            | _side_by_side([{y: x[phrase, y] for y in OUTCOMES} for x in counts])
            for phrase, _ in (+faults).most_common(self.top)
        ]

    def _commonest(self, kind: int) -> list[Row]:
        counts = [breakdown.edit_counts(x, kind) for x in self.scored.alignments]
        pairs = sorted(counts[0] | counts[-1], key=lambda x: -max(y.get(x, 0) for y in counts))
        return [
            {
                side: word
                for side, word in zip(("reference", "hypothesis"), pair, strict=True)
                if word
            }
            | _side_by_side([{"count": x.get(pair, 0)} for x in counts])
            for pair in pairs[: self.top]
        ]


def percent(count: int, total: int) -> float | None:
    return 100 * count / total if total else None


def _facts(x: WordErrors) -> Row:
    names = "sentences", "words", "substitutions", "insertions", "deletions", "errors"
    return {name: getattr(x, name) for name in names} | {"wer": percent(x.errors, x.words)}


def _rates(title: str, counts: Sequence[Mapping[str, tuple[int, int]]]) -> list[Row]:
    def facts(total: int, wrong: int) -> Row:
        return {"total": total, "wrong": wrong, "rate": percent(wrong, total)}

    return [
        {title: name} | _side_by_side([facts(*x.get(name, (0, 0))) for x in counts])
        for name in counts[0]
    ]


def _side_by_side(systems: Sequence[Row]) -> Row:
    return systems[0] | {f"{key}2": value for row in systems[1:] for key, value in row.items()}


def _text(rows: Sequence[Row]) -> str:
    """A table for the terminal. With two systems, it leaves out what would not fit."""
    if not rows:
        return "  none"
    short = {"substitutions": "sub", "insertions": "ins", "deletions": "del"}
    wide = [*short, *(f"{key}2" for key in (*short, "sentences", "words", "total"))]
    paired = "wer2" in rows[0] or "rate2" in rows[0]
    columns = []
    for key in (key for key in rows[0] if not (paired and key in wide)):
        cells = [short.get(key, key), *(_cell(row[key]) for row in rows)]
        pad = str.ljust if isinstance(rows[0][key], str) else str.rjust
        width = min(max(map(len, cells)), 60)
        columns.append([pad(cell, width) for cell in cells])
    return "\n".join("  " + "  ".join(line) for line in zip(*columns, strict=True))


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)
