"""Finding and reading the N-best lists that a DATA argument names."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeAlias, TypeVar

from lm.errors import InputError
from lm.files import StrPath
from lm.jobs import parallel, progress
from lm.table import Table
from rescore.data import LabelTable, find_table
from rescore.formats.kaldi_nbest import WORDS, Block, OutOfStep, read_tables, stream_tables
from rescore.formats.signs import check_signs
from rescore.lists import RECOGNISER_COSTS, NBest

log = logging.getLogger(__name__)

R = TypeVar("R")
T = TypeVar("T")


@dataclass(frozen=True)
class ListSource:
    """Where N-best lists are, and how to read them. A bare path stands for the defaults."""

    path: StrPath
    # The tables that hold scores, to be negated. None means none, and that this is checked.
    higher_is_better: Sequence[str] | None = None
    tables: Sequence[str] = ()  # Cost tables to read, beside the recogniser's.

    def read(self) -> NBest:
        lists = self._finish(read_tables(*self._paths), check=True)
        self._check_utterances(set(lists.utterances))
        return lists

    def map(self, function: Callable[[NBest], R], collect: Callable[[Iterator[R]], T]) -> T:
        """`collect` the results of `function` on batches of lists, in order.

        Memory stays flat if the tables are grouped by utterance and in one order. If they turn out
        not to be, `collect` is interrupted, and then called again on the joined tables.
        """
        try:
            return collect(self._stream(function))
        except OutOfStep:
            return collect(iter([function(self.read())]))

    def _stream(self, function: Callable[[NBest], R]) -> Iterator[R]:
        def work(block: Block) -> tuple[list[str], R]:
            lists = self._finish(block.parse(), check=block.words[2] == 1)
            return lists.utterances, function(lists)

        seen: set[str] = set()
        for utterances, result in progress(parallel(work, stream_tables(*self._paths)), "lists"):
            if not seen.isdisjoint(utterances):
                raise OutOfStep
            seen.update(utterances)
            yield result
        self._check_utterances(seen)

    @cached_property
    def _paths(self) -> tuple[Path, dict[str, Path]]:
        folder = Path(self.path)
        if (folder / "nbest").is_dir():
            folder /= "nbest"
        words = find_table(folder, WORDS)
        if not words:
            problem = "has no N-best lists" if folder.exists() else "no such folder"
            raise InputError(f"{self.path}: {problem}. Expected nbest/{WORDS}, or {WORDS}.")
        named = (*self.tables, *(self.higher_is_better or ()))
        costs = {name: find_table(folder, name) for name in (*RECOGNISER_COSTS, *named)}
        for name in named:
            if not costs[name]:
                raise InputError(f"{folder}: has no table named {name}. Put it beside {WORDS}.")
        return words, {name: path for name, path in costs.items() if path}

    @cached_property
    def _states(self) -> LabelTable | None:
        return LabelTable.find(self.path, "utt2state")

    def _finish(self, lists: NBest, check: bool) -> NBest:
        if self.higher_is_better is None and check:
            check_signs(lists)
        negated = {name: -lists.costs[name] for name in self.higher_is_better or ()}
        lists = replace(lists, costs={**lists.costs, **negated})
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


def as_source(data: Data, tables: Sequence[str] = ()) -> ListSource:
    source = data if isinstance(data, ListSource) else ListSource(data)
    return replace(source, tables=(*source.tables, *tables))


def read_nbest(data: Data) -> NBest:
    """All the lists of a data directory, or of a folder of Kaldi's tables."""
    return as_source(data).read()
