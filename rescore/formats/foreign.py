"""Other recognisers' N-best lists. A recogniser's one total score becomes `ac_cost`."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from lm.corpus import Corpus
from lm.errors import InputError
from lm.files import StrPath, open_input, read_text, split_words
from lm.table import Table
from rescore.data.directory import read_corpus
from rescore.data.lists import AC_COST, LM_COST, NBest
from rescore.formats.json_lines import read_json_lines
from rescore.formats.records import (
    Hypothesis,
    Record,
    checked,
    field,
    gather,
    json_values,
    optional_text,
    to_cost,
)

_LOG10, _BYTELOG = -math.log(10), -1024 / 10000.5  # From SRILM's scores to costs.

_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?(?:[eE][-+]?\d+)?|inf|nan)"
# What gives each format away, near the start of a file.
_SIGNS = re.compile(
    rf"""\s*(?:
      [\[{{].*?"(?: (?P<jsonl>hyps) | (?P<mlm>hyp_\d+) | (?P<hyporadise>input1?)
                  | (?P<vosk>alternatives|partial) )"\s*:
    | (?P<srilm>NBestList[12]\.0 | {_NUMBER}[ \t]+{_NUMBER}[ \t]+\d+\s)
    )| (?:[ \r]*\n)*(?P<nemo>[^\t\r\n]*\t{_NUMBER}[ ]*[\r\n])""",
    re.VERBOSE | re.DOTALL,
)


def detect(path: StrPath) -> str | None:
    """The format of a file or folder, if it is one of `FORMATS`. Pipes are not looked into."""
    if Path(path).is_dir():
        if _espnet_ranks(path):
            return "espnet"
        found = next(map(detect, _files(path)), None)
        return found if found in ("srilm", "vosk") else None
    if not Path(path).is_file():
        return None
    with open_input(path) as stream:
        match = _SIGNS.match(stream.read(1 << 16).decode("utf-8-sig", "replace") + "\n")
    return match.lastgroup if match else None


def read_with_references(
    path: StrPath, format: str, text: StrPath | None = None, tables: Sequence[str] = ()
) -> tuple[NBest, Corpus | None]:
    """The lists, and their references if the format carries them or `text` is given.

    `text` is a Kaldi text file, a data directory or a NeMo manifest. Formats that have no ids take
    them from it, in order. For NeMo it defaults to the manifest.json beside the lists.
    """
    if format not in FORMATS:
        raise InputError(f"{format!r} is not a format of lists. Use one of {', '.join(FORMATS)}.")
    references = _references(text) if text else None
    if format == "nemo":
        references = references or _references(_manifest_beside(path))
        records = list(_nemo(path, len(references)))
    else:
        records = list(_READERS[format](path))
    named = references and references.ids
    if named and (format in ("nemo", "hyporadise") or (format == "vosk" and Path(path).is_file())):
        if len(named) != len(records):
            raise InputError(
                f"{path}: has {len(records)} lists and no ids, but {text} has {len(named)} "
                "utterances. Give one for each list, in the same order."
            )
        records = [replace(record, id=key) for record, key in zip(records, named, strict=True)]
    lists, own = gather(records, path, tables)
    return lists, references or own


def _srilm(path: StrPath) -> Iterator[Record]:
    for file in _files(path):
        rows = [(place, split_words(line)) for place, line in _lines(file)]
        header = rows.pop(0)[1][0] if rows and rows[0][1][0].startswith("NBestList") else None
        hypotheses = [_srilm_row(header, fields, place) for place, fields in rows]
        nothing = Hypothesis(
            "",
            dict.fromkeys([AC_COST] if header == "NBestList1.0" else [AC_COST, LM_COST], 0),
        )
        yield Record(str(file), _stem(file), hypotheses or [nothing])


def _srilm_row(header: str | None, fields: list[str], place: str) -> Hypothesis:
    if header is None and len(fields) >= 3 and fields[2].isdecimal():
        words = fields[3:]
        costs = {AC_COST: to_cost(fields[0], place, _LOG10)}
        costs[LM_COST] = to_cost(fields[1], place, _LOG10)
    elif header == "NBestList1.0" and fields[0].startswith("("):
        words, costs = fields[1:], {AC_COST: to_cost(fields[0].strip("()"), place, _BYTELOG)}
    elif header == "NBestList2.0" and len(fields) % 11 == 1:
        words, costs, spoken_until = [], {AC_COST: 0.0, LM_COST: 0.0}, -math.inf
        for i in range(1, len(fields), 11):
            word, _, _, start, _, end, _, lm, _, acoustic, _ = fields[i : i + 11]
            # Phones and states lie inside their word, whose scores already hold theirs.
            if max(to_cost(start, place), to_cost(end, place)) > spoken_until:
                words.append(word)
                spoken_until = to_cost(end, place)
                costs[AC_COST] += to_cost(acoustic, place, _BYTELOG)
                costs[LM_COST] += to_cost(lm, place, _BYTELOG)
    else:
        expected = f"a row of {header}" if header else "acoustic score, LM score, length and words"
        raise InputError(f"{place}: expected {expected}. Is --format right?")
    return Hypothesis(" ".join(word for word in words if word != "-pau-"), costs)


def _espnet(path: StrPath) -> Iterator[Record]:
    lists: dict[tuple[str, Path], list] = defaultdict(list)
    for folder in _espnet_ranks(path):
        texts, scores = _keyed(folder / "text"), _keyed(folder / "score")
        if odd := texts.keys() ^ scores.keys():
            raise InputError(f"{folder}: {min(odd)!r} is in only one of text and score. Add it.")
        for key, (_, text) in texts.items():
            place, score = scores[key]
            cost = to_cost(re.sub(r"^tensor\(([^,)]*).*", r"\1", score), place, -1)
            # When a search fails, ESPnet writes no words with the best score there can be.
            if text or cost or (key, folder.parent) not in lists:
                lists[key, folder.parent].append(Hypothesis(text, {AC_COST: cost}))
    return (Record(str(job), key, hypotheses) for (key, job), hypotheses in lists.items())


def _espnet_ranks(path: StrPath) -> list[Path]:
    """The Kbest_recog folders, by job and then by rank."""
    for jobs in "logdir/output.*/", "output.*/", "":
        if found := [text.parent for text in Path(path).glob(f"{jobs}[0-9]*best_recog/text")]:
            return sorted(found, key=_natural)
    return []


def _nemo(path: StrPath, utterances: int) -> Iterator[Record]:
    rows = []
    for place, line in _lines(path):
        text, tab, score = line.rstrip().rpartition("\t")
        if not tab:
            raise InputError(f"{place}: expected words, a tab and a score. Is --format right?")
        rows.append(Hypothesis(text, {AC_COST: to_cost(score, place, -1)}))
    if not utterances or len(rows) % utterances:
        raise InputError(
            f"{path}: {len(rows)} rows cannot be one beam for each of {utterances} utterances. "
            "Give the manifest that was decoded."
        )
    beam = len(rows) // utterances
    return (Record(str(path), "", rows[u * beam : (u + 1) * beam]) for u in range(utterances))


def _mlm_scoring(path: StrPath) -> Iterator[Record]:
    for start, entries in json_values(path):
        for key in checked(entries, dict, "the whole file", start):
            place = f"{start}: {checked(key, str, 'an id', start)}"
            entry = field(entries, key, dict, place)
            ranks = sorted((name for name in entry if name.startswith("hyp_")), key=_natural)
            hypotheses = [_scored(entry[rank], "score", place) for rank in ranks]
            yield Record(place, key, hypotheses, optional_text(entry, "ref", place))


def _hyporadise(path: StrPath) -> Iterator[Record]:
    for number, (place, entry) in enumerate(json_values(path), 1):
        if isinstance(entry, dict) and "input1" in entry:
            texts = [entry["input1"], *field(entry, "input2", list, place)]
        else:
            texts = field(entry, "input", list, place)
        # Short lists are padded with repeats, and <UNK> stands for no words.
        distinct = dict.fromkeys(checked(text, str, "a hypothesis", place) for text in texts)
        hypotheses: list = [Hypothesis("" if text == "<UNK>" else text) for text in distinct]
        reference = optional_text(entry, "output", place)
        yield Record(
            place, f"utt{number:06}", hypotheses, "" if reference == "<UNK>" else reference
        )


def _vosk(path: StrPath) -> Iterator[Record]:
    for file in _files(path):
        results = [(p, checked(value, dict, "a result", p)) for p, value in json_values(file)]
        results = [(place, result) for place, result in results if "partial" not in result]
        for number, (place, result) in enumerate(results or [(str(file), {"text": ""})], 1):
            key = _stem(file) + (f"_{number:04}" if len(results) > 1 else "")
            if "alternatives" in result:
                alternatives = field(result, "alternatives", list, place)
            else:  # Silence, or a recogniser that was not asked for alternatives.
                alternatives = [{"confidence": 0} | result]
            yield Record(place, key, [_scored(one, "confidence", place) for one in alternatives])


def _scored(hyp: dict, score: str, place: str) -> Hypothesis:
    text = field(hyp, "text", str, place)
    return Hypothesis(text, {AC_COST: to_cost(hyp[score], place, -1)} if score in hyp else {})


def _references(text: StrPath) -> Corpus:
    """A manifest's ids are the names of its audio files, or line numbers if those repeat."""
    if not any(suffix.startswith(".json") for suffix in Path(text).suffixes[-2:]):
        return read_corpus(text, ids=True)
    entries = list(json_values(text))
    said = [field(entry, "text", str, place) for place, entry in entries]
    ids = [_stem(optional_text(entry, "audio_filepath", place) or "") for place, entry in entries]
    if len(set(ids) - {""}) < len(ids):
        ids = [f"utt{number:06}" for number in range(1, len(ids) + 1)]
    return replace(Corpus.of(said), ids=ids, source=str(text))


def _manifest_beside(path: StrPath) -> Path:
    manifest = Path(path).parent / "manifest.json"
    if not manifest.exists():
        raise InputError(
            f"{path}: NeMo's lists have no ids. Put the manifest that was decoded at {manifest}, "
            "or name it with --references."
        )
    return manifest


def _files(path: StrPath) -> list[Path]:
    if not Path(path).is_dir():
        return [Path(path)]
    return sorted(file for file in Path(path).iterdir() if file.is_file() and file.name[0] != ".")


def _lines(path: StrPath) -> Iterator[tuple[str, str]]:
    numbered = enumerate(read_text(path).split("\n"), 1)
    return ((f"{path}:{number}", line) for number, line in numbered if split_words(line))


def _keyed(path: Path) -> dict[str, tuple[str, str]]:
    """The place and the rest of each row of a table, by its key."""
    Table.read(path).require_distinct_keys()
    rows = ((place, split_words(line)) for place, line in _lines(path))
    return {key: (place, " ".join(rest)) for place, (key, *rest) in rows}


def _stem(file: StrPath) -> str:
    """The id of the utterance that a file is named after."""
    name = re.sub(r"(?i)(\.(nbest|score|txt|jsonl?|wav|flac|mp3))?(\.gz)?$", "", Path(file).name)
    return "_".join(split_words(name))


def _natural(name: StrPath) -> str:
    """A sorting key that puts 2 before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), str(name))


_READERS: dict[str, Callable[[StrPath], Iterator[Record]]] = {
    "jsonl": read_json_lines,
    "srilm": _srilm,
    "espnet": _espnet,
    "mlm": _mlm_scoring,
    "hyporadise": _hyporadise,
    "vosk": _vosk,
}
FORMATS = (*_READERS, "nemo")
