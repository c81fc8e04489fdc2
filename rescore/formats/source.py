"""Finding and reading the N-best lists that a DATA argument names."""

import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeAlias, TypeVar

import numpy as np

from lm.corpus import Corpus
from lm.errors import InputError
from lm.files import StrPath
from lm.jobs import parallel, progress
from lm.table import Table
from rescore.data.directory import LabelTable, data_directory, find_table
from rescore.data.lattice import LMWT, Lattices
from rescore.data.lists import AC_COST, LM_COST, RECOGNISER_COSTS, NBest
from rescore.data.paths import Paths
from rescore.data.symbols import Symbols
from rescore.formats import foreign
from rescore.formats.context_tables import ContextTables
from rescore.formats.detection import detect, detect_json
from rescore.formats.gathering import gather, records_of
from rescore.formats.htk import find_slf
from rescore.formats.kaldi_folders import lattice_archives, table_folders, table_in
from rescore.formats.kaldi_io import Specifier
from rescore.formats.kaldi_lattice import holds_lattices
from rescore.formats.kaldi_nbest import WORDS, Block, OutOfStep, read_tables, stream_tables
from rescore.formats.kaldi_tables import read_table, table_blocks
from rescore.formats.lattice_source import map_lattices
from rescore.formats.records import Record
from rescore.formats.recutting import share_references
from rescore.formats.signs import check_signs
from rescore.formats.transcripts import holds_transcripts, transcript_lists

log = logging.getLogger(__name__)

R = TypeVar("R")
T = TypeVar("T")

KALDI, LATTICE, TEXT = "kaldi", "lattice", "text"
FORMATS = (KALDI, LATTICE, TEXT, *foreign.FORMATS)


@dataclass(frozen=True)
class ListSource:
    """Where N-best lists are, and how to read them. A bare path stands for the defaults.

    `path` is a folder of Kaldi's tables, a table of words, lattices, or another recogniser's lists.
    """

    path: StrPath
    # The tables that hold scores, to be negated. None means none, and that this is checked.
    higher_is_better: Sequence[str] | None = None
    tables: Sequence[str] = ()  # Cost tables to read, beside the recogniser's.
    format: str | None = None  # One of FORMATS. None detects it.
    words: StrPath | None = None  # The words.txt of word ids.
    n: int = 300  # This and the next say how to take lists from lattices.
    lmwt: float = LMWT
    ac_cost: StrPath | None = None  # This and the rest stand in for the files of a data directory.
    lm_cost: StrPath | None = None
    text: StrPath | None = None
    utt2state: StrPath | None = None
    stored_scores: Sequence[str] = ()  # Negated too, because a system says so: see `as_source`.
    whole_context: bool = (
        False  # Whether to read utt2spk and segments, which rescoring does not need.
    )

    def read(self) -> NBest:
        """All the lists at once."""
        if self._format == LATTICE:
            parts = list(self._from_lattices(lambda lists: lists))
            lists = NBest.concatenate([part for _, part in parts])
        elif self._format == KALDI:
            jobs = [
                read_tables(words if self._piped is None else self._piped, costs, self._symbols)
                for words, costs in self._tables
            ]
            lists = self._finish(NBest.concatenate(jobs), check=True)
        elif self._format == TEXT:
            table = self._piped or Table.read(self.path)
            lists = self._finish(transcript_lists(table), check=False)
        else:
            lists = self._finish(self._foreign[0], check=self._format == "jsonl")
        self._check_utterances(set(lists.utterances))
        return lists

    @property
    def folder(self) -> StrPath:
        """Where the `utt2*` tables are, if anywhere."""
        return data_directory(self.text) or self.path

    @property
    def is_kaldi(self) -> bool:
        return self._format in (KALDI, LATTICE)

    @property
    def is_live(self) -> bool:
        """Whether these are JSON lines on a pipe, whose writer may be waiting for answers."""
        if os.fspath(self.path) == "-":  # Which must be left unread.
            return (self.format or detect_json(sys.stdin.buffer)) == "jsonl"
        return self.format == "jsonl" and Path(self.path).is_fifo()

    def lists_of(self, record: Record) -> NBest:
        """One line of those. What only a whole file can show is not checked."""
        lists, _ = gather([record], record.place, (*self.tables, *self._scores))
        return self._finish(lists, check=False)

    @property
    def has_references(self) -> bool:
        carried = self._format in foreign.FORMATS and self._foreign[1]
        return bool(carried or self.text or find_table(self.path, "text"))

    def references(self) -> Corpus:
        """What was said: from `text`, the lists themselves, or the data directory."""
        if not self.has_references:
            raise InputError(f"{self.path}: has no file named text. Name one with --references.")
        if self._format not in foreign.FORMATS:
            return foreign.read_references(self.text or self.path)
        lists, carried = self._foreign
        said = carried or foreign.read_references(self.path)
        recordings = {x.recording for x in lists.contexts or ()} - set(lists.utterances)
        if recordings.isdisjoint(said.ids or ()):
            return said
        return share_references(list(records_of(lists)), said)

    def map(self, function: Callable[[NBest], R], collect: Callable[[Iterator[R]], T]) -> T:
        """`collect` the results of `function` on batches of lists, in order.

        Memory stays flat for lattices, and for tables that are grouped by utterance and in one
        order. If they turn out not to be, `collect` is interrupted, and then called again on the
        joined tables.
        """
        if self._format == LATTICE:
            return collect(self._checked(self._from_lattices(function)))
        if self._format == KALDI and all(map(_rereadable, self._tables)):
            with suppress(OutOfStep):
                return collect(self._checked(self._from_tables(function)))
        return collect(iter([function(self.read())]))

    def _from_tables(self, function: Callable[[NBest], R]) -> Iterator[tuple[list[str], R]]:
        def work(block: Block) -> tuple[list[str], R]:
            lists = self._finish(block.parse(self._symbols), check=block.words[2] == 1)
            return lists.utterances, function(lists)

        blocks = (block for tables in self._tables for block in stream_tables(*tables))
        return progress(parallel(work, blocks), "lists")

    def _from_lattices(self, function: Callable[[NBest], R]) -> Iterator[tuple[list[str], R]]:
        def work(batch: Lattices, symbols: Symbols) -> tuple[list[str], R]:
            paths = Paths.best(batch, self.n, self.lmwt)
            paths.report_empty()
            return batch.keys, function(self._finish(paths.lists(symbols), check=False))

        return map_lattices(work, self.path, self._symbols)

    def _checked(self, results: Iterator[tuple[list[str], R]]) -> Iterator[R]:
        seen: set[str] = set()
        for utterances, result in results:
            if not seen.isdisjoint(utterances):
                raise OutOfStep
            seen.update(utterances)
            yield result
        self._check_utterances(seen)

    @cached_property
    def _format(self) -> str:
        found = self.format or self._detect()
        if found not in FORMATS:
            raise InputError(f"{found!r} is not a format. Use one of {', '.join(FORMATS)}.")
        if found != KALDI and (self.ac_cost or self.lm_cost):
            raise InputError(f"{self.path}: --ac-cost and --lm-cost go only with Kaldi's tables.")
        return found

    def _detect(self) -> str:
        if not Specifier.is_plain(self.path) or not Path(self.path).is_dir():
            if self.ac_cost or self.lm_cost:
                return KALDI
            if find_slf(self.path) or holds_lattices(self.path):
                return LATTICE
            if os.fspath(self.path) == "-" and (found := detect_json(sys.stdin.buffer)):
                return found
            return detect(self.path) or (TEXT if self._holds_transcripts() else KALDI)
        folders = table_folders(self.path)
        # Kaldi's N-best scripts leave archives.JOB beside their lattices; --words picks the latter.
        if folders and not (self.words and folders[0].name.startswith("archives.")):
            return KALDI
        if lattice_archives(self.path) or find_slf(self.path):
            return LATTICE
        return KALDI if folders else detect(self.path) or KALDI

    @cached_property
    def _piped(self) -> Table | None:
        """All of a pipe, which cannot be looked into and then read again."""
        given = Specifier.parse(self.path)
        if self.format or given.flags or given.is_repeatable or Path(self.path).is_dir():
            return None
        return read_table(self.path)

    def _holds_transcripts(self) -> bool:
        path = Path(self.path)
        if self.words or not Specifier.is_plain(self.path) or Specifier.parse(path).is_script:
            return False
        if self._piped is not None:
            return holds_transcripts(self._piped)
        if path.name.startswith(WORDS):
            return False
        if table_in(path.parent, WORDS) == path:
            return False
        if path.name in ("text", "text.gz") and table_folders(path.parent):
            raise InputError(
                f"{path}: holds the references of a data directory. Give the directory, or pass "
                "--format text if these are a recogniser's transcripts."
            )
        return holds_transcripts(Table.parse(*next(table_blocks(path), (b"", path, 1))))

    @cached_property
    def _tables(self) -> list[tuple[StrPath, dict[str, StrPath]]]:
        """For each of Kaldi's jobs, the table of words and the cost tables by name."""
        place = Path(Specifier.parse(self.path).place)
        jobs: list[tuple[StrPath | None, Path | None]] = [(self.path, None)]
        if place.is_dir():
            jobs = [(table_in(folder, WORDS), folder) for folder in table_folders(place)]
            if not jobs or not all(words for words, _ in jobs):
                raise InputError(
                    f"{self.path}: has no N-best lists. Expected nbest/{WORDS}, or lattices."
                )
        elif place.is_file() and table_in(place.parent, WORDS) == place:
            jobs = [(self.path, place.parent)]
        return [(words, self._cost_tables(folder)) for words, folder in jobs if words]

    def _cost_tables(self, folder: Path | None) -> dict[str, StrPath]:
        given = {AC_COST: self.ac_cost, LM_COST: self.lm_cost}
        named = (*self.tables, *self._scores)
        found = {
            n: given.get(n) or (folder and table_in(folder, n)) for n in (*RECOGNISER_COSTS, *named)
        }
        for name in named:
            if not found[name]:
                raise InputError(
                    f"{folder or self.path}: has no table named {name}. Put it beside {WORDS}."
                )
        return {name: table for name, table in found.items() if table}

    @cached_property
    def _foreign(self) -> tuple[NBest, Corpus | None]:
        tables = (*self.tables, *self._scores)
        return foreign.read_with_references(self.path, self._format, self.text, tables)

    @property
    def _scores(self) -> list[str]:
        return list(dict.fromkeys((*self.stored_scores, *(self.higher_is_better or ()))))

    @cached_property
    def _context(self) -> ContextTables:
        return ContextTables.read(self.path, self.folder, self.whole_context)

    @cached_property
    def _symbols(self) -> Symbols | None:
        return Symbols.read(self.words) if self.words else None

    @cached_property
    def _states(self) -> LabelTable | None:
        if self.utt2state:
            return LabelTable(self.utt2state)
        return LabelTable.find(self.path, "utt2state") or LabelTable.find(self.folder, "utt2state")

    def _finish(self, lists: NBest, check: bool) -> NBest:
        lists = self._context.added_to(lists)
        if lacking := set(self._scores) - lists.costs.keys():
            raise InputError(f"{self.path}: has no {min(lacking)} to negate.")
        lists = lists.as_costs(self._scores)
        if self.higher_is_better is None and check:
            check_signs(lists, self.stored_scores)
        for name, costs in lists.costs.items():
            if costs.min(initial=0) == -np.inf:
                utterance = lists.utterances[lists.owners[costs.argmin()]]
                raise InputError(
                    f"{self.path}: {utterance!r} has a cost of -inf in {name}. If that table holds "
                    f"scores, pass --higher-is-better {name}."
                )
        return lists.with_states(self._states.labels(lists.utterances)) if self._states else lists

    def _check_utterances(self, utterances: set[str]) -> None:
        if not utterances:
            raise InputError(f"{self.path}: the N-best lists are empty.")
        if path := find_table(self.path, "text"):
            table = Table.read(path)
            if missing := [key for key in table.strings(table.keys) if key not in utterances]:
                log.warning(
                    "%s: %d utterances, such as %r, have no list.", path, len(missing), missing[0]
                )


Data: TypeAlias = StrPath | ListSource


def as_source(
    data: Data, tables: Sequence[str] = (), scores: Sequence[str] | None = None, tuned: bool = False
) -> ListSource:
    """`data`, to be read for a system that needs `tables`.

    `scores` is the `higher_is_better` that the system was made with. If it was `tuned`, its weights
    hold only for the signs that its own tables had then.
    """
    source = data if isinstance(data, ListSource) else ListSource(data)
    given = source.higher_is_better
    if given is not None and (scores is not None or tuned):
        as_costs = set(given) - set(scores or ())
        if scores is None or scores:  # Only "none" says that the recogniser's tables hold costs.
            as_costs &= set(tables)
        if as_costs or (scores and not given):
            raise InputError(
                f"The system was tuned with {min(as_costs or scores or ())} as "
                f"{'costs' if as_costs else 'scores'}, and remembers that. Leave out "
                "--higher-is-better, or tune the system again."
            )
    return replace(
        source,
        tables=(*source.tables, *tables),
        higher_is_better=() if scores is not None and not scores else given,
        stored_scores=(*source.stored_scores, *(scores or ())),
    )


def read_nbest(data: Data) -> NBest:
    """All the lists of a data directory, of lattices, or of any other form that we read."""
    return as_source(data).read()


def _rereadable(tables: tuple[StrPath, dict[str, StrPath]]) -> bool:
    """Whether the tables can be read again, if they turn out to be out of step."""
    return all(Specifier.parse(table).is_repeatable for table in (tables[0], *tables[1].values()))
