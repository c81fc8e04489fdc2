"""N-best lists from any format that we read to the two that we write."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lm.corpus import Corpus
from lm.errors import InputError
from lm.files import StrPath, is_stream, open_input, open_output
from rescore.data.directory import data_directory, text_lines
from rescore.data.lists import NBest
from rescore.formats.context_tables import DETAILS, write_context_tables, write_details
from rescore.formats.gathering import gather, records_of
from rescore.formats.joining import join
from rescore.formats.json_lines import write_json_lines
from rescore.formats.kaldi_nbest import write_tables
from rescore.formats.outputs import LIST_TABLES, check_outputs, output_folder
from rescore.formats.records import stem
from rescore.formats.source import Data, ListSource, as_source


def convert_lists(data: Data | Sequence[Data], out: StrPath) -> None:
    """Write JSON lines if `out` is - or is named .jsonl, and otherwise a data directory.

    Several sets of lists, of the same speech, are joined into one.
    """
    given = [data] if isinstance(data, str | os.PathLike | ListSource) else data
    sources = [replace(as_source(one), whole_context=True) for one in given]
    if is_stream(out) or ".jsonl" in Path(out).suffixes[-2:]:
        check_outputs([out], sources)
        _require_own_lines(out, sources)
        lists, references = _read(sources)
        return write_json_lines(lists, out, references)
    names = [*(f"nbest/{name}" for name in LIST_TABLES), DETAILS]
    with output_folder(out, "convert", sources, names) as scratch:
        lists, references = _read(sources)
        write_tables([lists], scratch / "nbest")
        home = data_directory(sources[0].text)
        if home and Path(out).is_dir() and home.samefile(out):  # It has its tables already.
            return write_details(lists, scratch)
        write_context_tables(lists, scratch)
        write_details(lists, scratch)
        if references:
            with open_output(scratch / "text") as stream:
                stream.write(text_lines(references))


def _require_own_lines(out: StrPath, sources: Sequence[ListSource]) -> None:
    """In `convert a.jsonl b.jsonl c.jsonl`, the user may have left OUT out."""
    if len(sources) > 1 and not is_stream(out) and Path(out).is_file():
        with open_input(out) as stream:
            first = stream.readline()
        if first and b'"origin"' not in first:
            raise InputError(f"{out}: holds lists that were not joined. Remove it, or add an OUT.")


def _read(sources: Sequence[ListSource]) -> tuple[NBest, Corpus | None]:
    read = [(x.read(), x.references() if x.has_references else None) for x in sources]
    if len(read) == 1:
        return read[0]
    origins = _origins([source.path for source in sources])
    joined = join({name: list(records_of(*x)) for name, x in zip(origins, read, strict=True)})
    return gather(joined, ", ".join(str(source.path) for source in sources))


def _origins(paths: Sequence[StrPath]) -> list[str]:
    """The names of the files; or else of the nearest folders that tell them apart."""
    names = [[stem(part) for part in reversed(Path(os.path.abspath(x)).parts)] for x in paths]  # noqa: PTH100
    for level in (*zip(*names, strict=False), [str(path) for path in paths]):
        if len(set(level)) == len(paths):
            return list(level)
    raise InputError("Give each recogniser's lists once, and at least one.")
