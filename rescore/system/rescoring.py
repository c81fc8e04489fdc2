"""Running a system over a whole set of lists."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from lm.corpus import Corpus
from lm.files import StrPath, open_output
from rescore.data.lists import NBest
from rescore.formats.kaldi_nbest import write_tables
from rescore.formats.outputs import LIST_TABLES, check_outputs, output_folder
from rescore.formats.source import Data
from rescore.system.result import Result
from rescore.system.system import TOTAL_COST, System, as_phrase_list, as_system
from rescore.system.views import change_lines

if TYPE_CHECKING:
    from rescore.edits.phrase_list import AnyPhrases, PhraseList

R = TypeVar("R")
T = TypeVar("T")
Tables: TypeAlias = tuple[bytes, bytes, bytes]  # A batch's rows for each file of a `Rescorer`.


@dataclass(frozen=True)
class Rescorer:
    """A system, how to run it, and the files to write beside its transcripts."""

    system: System
    edits: bool = True
    phrases: "PhraseList | None" = None
    needs_confidences: bool = False
    domains: StrPath | None = None
    confidences: StrPath | None = None
    changes: StrPath | None = None

    def run(self, lists: NBest) -> tuple[Result, Tables]:
        asked = self.needs_confidences or bool(self.confidences)
        result = self.system.run(lists, edits=self.edits, phrases=self.phrases, confidences=asked)
        routes = b""
        if self.domains:
            from rescore.route.routing import route_lines

            routes = route_lines(self.system.domains(lists))
        sure = result.confidences.lines() if self.confidences and result.confidences else b""
        return result, (routes, sure, change_lines(result) if self.changes else b"")

    def over(self, data: Data, view: Callable[[Result], R]) -> list[R]:
        """A view of each batch's result. The files are written when all are done."""

        def work(lists: NBest) -> tuple[R, Tables]:
            result, rows = self.run(lists)
            return view(result), rows

        views, tables = zip(*map_lists(self.system, data, work, list), strict=True)
        self.write(tables)
        return list(views)

    def write(self, tables: Sequence[Tables]) -> None:
        with ExitStack() as stack:
            for i, path in enumerate((self.domains, self.confidences, self.changes)):
                if path:
                    stack.enter_context(open_output(path)).writelines(rows[i] for rows in tables)


def rescore_nbest(
    system: System | StrPath,
    data: Data,
    *,
    edits: bool = True,
    phrases: "AnyPhrases | None" = None,
    domains: StrPath | None = None,
    confidences: StrPath | None = None,
    changes: StrPath | None = None,
) -> Corpus:
    """The transcript of each utterance, with its id. Without `edits`, it is one of the hypotheses.

    Rows of "id domain posterior" go to the file `domains`. Rows of the id, the chance that the
    whole transcript is right, and that of each of its words, go to the file `confidences`. A row
    for each edit goes to the file `changes`.
    """
    check_outputs([domains, confidences, changes], [system, data, phrases], "table")
    listed = as_phrase_list(phrases, edits)
    rescorer = Rescorer(as_system(system), edits, listed, False, domains, confidences, changes)
    return Corpus.concatenate(rescorer.over(data, lambda result: result.transcripts))


def rerank_nbest(system: System | StrPath, data: Data, folder: StrPath) -> None:
    """Write the lists in the system's order, with a table for each column and `total_cost`."""
    with output_folder(folder, "nbest", [system, data], [*LIST_TABLES, TOTAL_COST]) as scratch:
        ready = as_system(system)
        map_lists(ready, data, ready.rerank, lambda batches: write_tables(batches, scratch))


def map_lists(
    system: System, data: Data, function: Callable[[NBest], R], collect: Callable[[Iterator[R]], T]
) -> T:
    """As `ListSource.map`. The first batch shows whether the file fits the system."""
    source = system.source(data)

    def checked(results: Iterator[tuple[Corpus, R]]) -> Iterator[R]:
        for number, (written, result) in enumerate(results):
            if not number:
                system.check(written, may_be_ids=source.is_kaldi)
            yield result

    return source.map(lambda x: (x.hypotheses, function(x)), lambda xs: collect(checked(xs)))
