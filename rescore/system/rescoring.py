"""Running a system over a whole set of lists."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import TypeVar

from lm.corpus import Corpus
from lm.files import StrPath, open_output
from rescore.data.lists import NBest
from rescore.formats.kaldi_nbest import write_tables
from rescore.formats.outputs import LIST_TABLES, check_outputs, output_folder
from rescore.formats.source import Data
from rescore.system.system import TOTAL_COST, System, as_system

R = TypeVar("R")
T = TypeVar("T")


def rescore_nbest(
    system: System | StrPath,
    data: Data,
    *,
    domains: StrPath | None = None,
    confidences: StrPath | None = None,
) -> Corpus:
    """The transcript of each utterance, with its id.

    Rows of "id domain posterior" go to the file `domains`. Rows of the id, the chance that the
    whole transcript is right, and that of each of its words, go to the file `confidences`.
    """
    check_outputs([domains, confidences], [system, data], "table")
    ready = as_system(system)

    def rescore(lists: NBest) -> tuple[Corpus, bytes, bytes]:
        result, routes = ready.run(lists, confidences=bool(confidences)), b""
        if domains:
            from rescore.route.routing import route_lines

            routes = route_lines(ready.domains(lists))
        return result.transcripts, routes, result.confidences.lines() if result.confidences else b""

    parts, *tables = zip(*map_lists(ready, data, rescore, list), strict=True)
    with ExitStack() as stack:
        for path, rows in zip((domains, confidences), tables, strict=True):
            if path:
                stack.enter_context(open_output(path)).writelines(rows)
    return Corpus.concatenate(parts)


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
