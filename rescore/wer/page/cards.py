"""The page's figures. Each comes with the utterances behind it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lm.corpus import Labels
from rescore.edits.rendering import Edit
from rescore.text.align import DELETION, EDIT_NAMES, INSERTION, SUBSTITUTION
from rescore.wer import breakdown
from rescore.wer.groups import SPEAKER
from rescore.wer.oracle import Oracle
from rescore.wer.phrases import FALSE_ALARM, FOUND, MISSED
from rescore.wer.report import Report, percent

_KINDS = SUBSTITUTION, INSERTION, DELETION
_COMMONEST = 200  # Of each kind of error, and of each system.
_OUTCOMES = {"phrases found": FOUND, "phrases missed": MISSED, "false alarms": FALSE_ALARM}
_ITEMS = {
    "entities": ("Entities with an error, %", "entities"),
    "vocabulary": ("Known and unknown words missed, %", "words"),
}


class Figure(NamedTuple):
    value: float | None
    link: int  # Among the page's `Link`s.
    decimals: int = 0


class Link(NamedTuple):
    title: str  # It also names the link in the page's address.
    utterances: np.ndarray
    words: tuple[str, str] | None = None  # Of the error to point out in them.


class Column(NamedTuple):
    name: str
    is_rate: bool = False  # If so, it has a bar.
    system: int | None = None  # Whose errors it counts.


@dataclass(frozen=True)
class Card:
    title: str
    columns: list[Column]
    rows: list[tuple[str, list[Figure]]]
    order: int | None = -1  # The column that it is first sorted by, downwards.
    note: str = ""


class Tile(NamedTuple):
    title: str
    kind: str
    wer: Figure
    about: str
    counts: list[tuple[str, Figure]]


@dataclass(frozen=True)
class Figures:
    """Makes tiles and cards, and gathers their links."""

    report: Report
    labels: list[str]  # Of the systems.
    links: list[Link] = field(default_factory=list)

    def link(self, title: str, utterances: ArrayLike, words: tuple[str, str] | None = None) -> int:
        self.links.append(Link(title, np.asarray(utterances, np.int64), words))
        return len(self.links) - 1

    def count(self, title: str, utterances: Sequence[int] | np.ndarray) -> Figure:
        """Of things, given the utterance of each."""
        return Figure(len(utterances), self.link(title, utterances))

    def tiles(self) -> Iterator[Tile]:
        report, scored = self.report, self.report.scored
        for k, (label, x) in enumerate(zip(self.labels, scored.alignments, strict=True)):
            rows, edits = x.edits.rows, x.edits.values
            counts = [
                (name[:3], self.count(f"{label}: {name}s", rows[edits == kind]))
                for kind in _KINDS
                for name in [EDIT_NAMES[kind]]
            ]
            wrong = self.link(f"{label}: errors", np.flatnonzero(x.errors))
            counts += [("% CER", Figure(report.characters[k].wer, wrong, 2))] if report.cer else []
            interval = report.intervals[k]
            about = f"95% interval {interval.low:.1f} to {interval.high:.1f}" * interval.reliable
            kind = "after" if k == len(self.labels) - 1 else "before"
            yield Tile(label, kind, Figure(scored.summaries[k].wer, wrong, 2), about, counts)
        if oracle := report.oracle:
            depth = max(oracle.errors)
            better = np.flatnonzero(oracle.fewest[depth] < scored.alignments[-1].errors)
            counts = [("lists had a better one", self.count("The list had a better one", better))]
            about = f"the best of up to {depth:,} hypotheses"
            yield Tile("Oracle", "oracle", self._oracle_wer(oracle, depth), about, counts)

    def cards(
        self, groups: Mapping[str, Labels], edits: Sequence[Edit], saved: np.ndarray
    ) -> Iterator[Card]:
        report = self.report
        if edits:
            yield self._edits(edits, saved)
        if report.phrases:
            yield self._phrase_totals()
            yield self._phrases()
        yield from (self._groups(name, groups[name]) for name in sorted(groups))
        yield from map(self._commonest, _KINDS)
        yield from (self._items(*_ITEMS[name], found) for name, found in report.items.items())
        if oracle := report.oracle:
            rows = [(f"{x:,}-best", [self._oracle_wer(oracle, x)]) for x in oracle.errors]
            yield Card("Oracle WER by depth of list", [Column("WER", True)], rows, None)

    def _columns(self, is_rate: bool = False) -> list[Column]:
        return [Column(label, is_rate, k) for k, label in enumerate(self.labels)]

    def _oracle_wer(self, oracle: Oracle, depth: int) -> Figure:
        link = self.link(f"None right in the {depth:,}-best", np.flatnonzero(oracle.fewest[depth]))
        return Figure(percent(oracle.errors[depth], oracle.words), link, 2)

    def _groups(self, table: str, labels: Labels) -> Card:
        name = "speaker" if table == SPEAKER else table
        counts = [breakdown.group_counts(x, labels) for x in self.report.scored.alignments]
        rows = []
        for number, members in breakdown.grouped(labels.ids, np.arange(len(labels.ids))):
            label = labels.names[number]
            link = self.link(f"{name}: {label}", members)
            rates = (Figure(percent(x[label].errors, x[label].words), link, 1) for x in counts)
            rows.append((label, [Figure(counts[0][label].words, link), *rates]))
        return Card(f"WER by {name}", [Column("words"), *self._columns(True)], rows)

    def _commonest(self, kind: int) -> Card:
        found = [breakdown.edit_utterances(x, kind) for x in self.report.scored.alignments]
        limit = max(_COMMONEST, self.report.top)
        rows = []
        for pair in dict.fromkeys(pair for x in found for pair in list(x)[:limit]):
            text, figures = " → ".join(filter(None, pair)), []
            for label, x in zip(self.labels, found, strict=True):
                where = x.get(pair, ())
                link = self.link(f"{label}: {EDIT_NAMES[kind]} {text}", where, pair)
                figures.append(Figure(len(where), link))
            rows.append((text, figures))
        kinds = len(found[0].keys() | found[-1].keys())
        note = f"The commonest {len(rows):,} of {kinds:,}." * (kinds > len(rows))
        return Card(f"{EDIT_NAMES[kind].capitalize()}s", self._columns(), rows, note=note)

    def _items(self, title: str, unit: str, systems: list[dict[str, breakdown.Items]]) -> Card:
        rows = []
        for name, spoken in systems[0].items():
            figures = [self.count(f"{name} {unit}", spoken.utterances)]
            for label, found in zip(self.labels, systems, strict=True):
                x = found.get(name, breakdown.Items())
                total, wrong = x.counts
                link = self.link(f"{label}: wrong {name} {unit}", x.utterances[x.wrong])
                figures.append(Figure(percent(wrong, total), link, 1))
            rows.append((name, figures))
        return Card(title, [Column(unit), *self._columns(True)], rows)

    def _phrase_totals(self) -> Card:
        systems = zip(self.report.phrase_errors, self.report.scored.alignments, strict=True)
        columns = []
        for label, (x, alignment) in zip(self.labels, systems, strict=True):
            facts, outside = x.facts(), alignment.errors - x.biased_errors
            biased = self.link(f"{label}: errors in phrases", np.flatnonzero(x.biased_errors))
            unbiased = self.link(f"{label}: errors outside phrases", np.flatnonzero(outside))
            counts = {
                name: self.count(f"{label}: {name}", x.utterances(outcome))
                for name, outcome in _OUTCOMES.items()
            }
            rates = {
                "B-WER, %": Figure(facts["b_wer"], biased, 2),
                "U-WER, %": Figure(facts["u_wer"], unbiased, 2),
                "recall, %": Figure(facts["phrase_recall"], counts["phrases found"].link, 2),
            }
            columns.append(rates | counts)
        rows = [(name, [x[name] for x in columns]) for name in columns[0]]
        return Card("Listed phrases", list(map(Column, self.labels)), rows, None)

    def _phrases(self) -> Card:
        first, last = self.report.phrase_errors[0], self.report.phrase_errors[-1]
        columns = {"said": (last, [FOUND, MISSED])}
        columns |= {"missed before": (first, [MISSED])} if first is not last else {}
        columns |= {"missed": (last, [MISSED]), "false alarms": (last, [FALSE_ALARM])}
        places = defaultdict(list)
        for name, (errors, outcomes) in columns.items():
            for x in errors.mentions:
                if x.outcome in outcomes:
                    places[x.phrase, name].append(x.utterance)
        rows = [
            (phrase, [self.count(f"{phrase}: {name}", places[phrase, name]) for name in columns])
            for phrase in dict.fromkeys(x.phrase for x in last.mentions)
        ]
        return Card("Each phrase", list(map(Column, columns)), rows, -2)

    def _edits(self, edits: Sequence[Edit], saved: np.ndarray) -> Card:
        sources, every = Labels.of(x.source for x in edits), np.arange(len(edits))
        groups = {sources.names[i]: own for i, own in breakdown.grouped(sources.ids, every)}
        groups |= {"any source": every} if len(groups) > 1 else {}
        utterances, rows = np.array([x.utterance for x in edits]), []
        for source, own in groups.items():
            title = f"Edits from {source}"
            made = self.count(title, utterances[own])
            fixed = self.count(f"{title} that fixed errors", utterances[own[saved[own] > 0]])
            broke = self.count(f"{title} that added errors", utterances[own[saved[own] < 0]])
            rows.append((source, [made, fixed, broke, Figure(int(saved[own].sum()), made.link)]))
        columns = list(map(Column, ["edits", "fixed", "broke", "errors saved"]))
        return Card("Edits by source", columns, rows, 0, "Each edit is judged on its own.")
