"""The `utt2*` tables that put utterances into groups."""

import logging
import re
from pathlib import Path

from lm.corpus import Labels
from lm.errors import InputError
from lm.files import StrPath
from rescore.data.directory import LabelTable, find_table
from rescore.wer.transcripts import Transcripts, read_transcripts

log = logging.getLogger(__name__)

SPEAKER = "spk"
_MEASUREMENTS = "dur", "num_frames", "num_samples", "uniq"  # Kaldi's tables that are not groups.


class Groups:
    """Labels for some utterances, from their data directory if they have one."""

    def __init__(self, utterances: Transcripts, folder: StrPath | None) -> None:
        self.utterances, self.folder = utterances, folder

    def named(self, table: StrPath) -> tuple[str, Labels]:
        """A table's short name and labels, given its path or a name such as "domain"."""
        name = SPEAKER if table == "speaker" else _short_name(table)
        is_bare = Path(table).name == str(table)
        if path := self.folder and is_bare and find_table(self.folder, f"utt2{name}"):
            return name, self.read(path)
        if Path(table).exists():
            return name, self.read(table)
        raise InputError(
            f"{table}: no such table, and no utt2{name} beside the references. Give the path of a "
            "file with 'id label' on each line."
        )

    def read(self, path: StrPath) -> Labels:
        table = read_transcripts(path, "kaldi")  # Quick for millions of one-word labels.
        rows, labels = table.find(self.utterances), table.text.sentences
        if (rows >= 0).all() and (labels.lengths == 1).all():
            return Labels(table.text.words, labels.values[rows])
        return LabelTable(path).labels(self.utterances.ids)

    def found(self, pattern: str = "*") -> dict[str, Labels]:
        """The directory's own tables. As nobody asked for them, a bad one is only a notice."""
        paths = Path(self.folder).glob(f"utt2{pattern}") if self.folder else ()
        tables = {}
        for path in sorted(paths):
            name = _short_name(path)
            if re.fullmatch(r"\w+", name) and name not in _MEASUREMENTS:
                try:
                    tables[name] = self.read(path)
                except InputError as error:
                    log.warning("%s The report does without this table.", error)
        return tables

    def speakers(self) -> Labels | None:
        """From utt2spk, the references' own file, or else the start of trn ids such as ann-01."""
        speakers = self.found(f"{SPEAKER}*").get(SPEAKER) or self.utterances.speakers
        if not speakers and self.utterances.format == "trn":
            return Labels.of(re.split("[-_]", key)[0] for key in self.utterances.ids)
        return speakers


def _short_name(table: StrPath) -> str:
    return Path(table).name.removeprefix("utt2").removesuffix(".gz")
