"""Running a system over a whole set of lists."""

from contextlib import ExitStack

from lm.corpus import Corpus
from lm.files import StrPath, open_output
from rescore.data.lists import NBest
from rescore.formats.kaldi_nbest import write_tables
from rescore.formats.source import Data, as_source
from rescore.system.system import System


def rescore_nbest(
    system: System | StrPath,
    data: Data,
    *,
    domains: StrPath | None = None,
    confidences: StrPath | None = None,
) -> Corpus:
    """The best hypothesis of each utterance, with its id.

    Rows of "id domain posterior" go to the file `domains`. Rows of the id, the chance that the
    whole hypothesis is right, and that of each of its words, go to the file `confidences`.
    """
    ready = _as_system(system)

    def rescore(lists: NBest) -> tuple[Corpus, bytes, bytes]:
        routes = b""
        if domains:
            from rescore.route.routing import route_lines

            routes = route_lines(ready.domains(lists))
        if not confidences:
            return lists.transcripts(ready.choose(lists)), routes, b""
        sure = ready.confidences(lists)
        return sure.transcripts, routes, sure.lines()

    parts, *tables = zip(*as_source(data, ready.tables).map(rescore, list), strict=True)
    with ExitStack() as stack:
        for path, rows in zip((domains, confidences), tables, strict=True):
            if path:
                stack.enter_context(open_output(path)).writelines(rows)
    return Corpus.concatenate(parts)


def rerank_nbest(system: System | StrPath, data: Data, folder: StrPath) -> None:
    """Write the lists in the system's order, with a table for each column and `total_cost`."""
    ready = _as_system(system)
    as_source(data, ready.tables).map(ready.rerank, lambda batches: write_tables(batches, folder))


def _as_system(system: System | StrPath) -> System:
    return system if isinstance(system, System) else System.load(system)
