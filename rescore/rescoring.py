"""Running a system over a whole set of lists."""

from collections.abc import Iterator

from lm.corpus import Corpus
from lm.files import StrPath
from rescore.formats.kaldi_nbest import write_tables
from rescore.lists import NBest
from rescore.source import Data, as_source
from rescore.system import System


def rescore_nbest(system: System | StrPath, data: Data) -> Corpus:
    """The best hypothesis of each utterance, with its id."""
    ready = _as_system(system)

    def best(lists: NBest) -> Corpus:
        return lists.transcripts(ready.choose(lists))

    def collect(parts: Iterator[Corpus]) -> Corpus:
        return Corpus.concatenate(list(parts))

    return as_source(data, ready.tables).map(best, collect)


def rerank_nbest(system: System | StrPath, data: Data, folder: StrPath) -> None:
    """Write the lists in the system's order, with a table for each column and `total_cost`."""
    ready = _as_system(system)
    as_source(data, ready.tables).map(ready.rerank, lambda batches: write_tables(batches, folder))


def _as_system(system: System | StrPath) -> System:
    return system if isinstance(system, System) else System.load(system)
