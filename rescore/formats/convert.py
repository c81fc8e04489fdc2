"""N-best lists from any format that we read to the two that we write."""

from pathlib import Path

from lm.errors import InputError
from lm.files import StrPath, open_output, write_text
from rescore.data.directory import find_table, text_lines
from rescore.formats.json_lines import write_json_lines
from rescore.formats.kaldi_nbest import write_tables
from rescore.formats.source import Data, as_source


def convert_lists(data: Data, out: StrPath) -> None:
    """Write JSON lines if `out` is - or is named .jsonl, and otherwise a data directory."""
    source = as_source(data)
    lists = source.read()
    try:
        references = source.references()
    except InputError:
        if source.text or find_table(source.path, "text"):
            raise
        references = None
    if str(out) == "-" or ".jsonl" in Path(out).suffixes[-2:]:
        return write_json_lines(lists, out, references)
    write_tables([lists], Path(out, "nbest"))
    if references:
        with open_output(Path(out, "text")) as stream:
            stream.write(text_lines(references))
    if states := lists.hypotheses.states:
        pairs = zip(lists.utterances, states.ids[lists.firsts].tolist(), strict=True)
        write_text(Path(out, "utt2state"), "".join(f"{u} {states.names[s]}\n" for u, s in pairs))
