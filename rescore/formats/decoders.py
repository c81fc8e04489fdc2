"""The N-best lists of open-source decoders and of data sets."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from lm.errors import InputError
from lm.files import StrPath, split_words
from lm.table import Table
from rescore.data.context import Context
from rescore.data.lists import AC_COST, LM_COST
from rescore.formats.recordings import hypothesis, segment, word
from rescore.formats.records import (
    Hypothesis,
    Record,
    checked,
    field,
    is_text,
    json_values,
    laid_out,
    optional_text,
    placed_lines,
    stem,
    to_cost,
)

# From each decoder's scores to costs.
_LOG10, _BYTELOG, _SPHINX_LOG = -math.log(10), -1024 / 10000.5, -math.log(1.0001)

SPHINX_ROW = re.compile(r"(?:(.*) )?\(([^ ()]+)(?: (-?\d+))?\)")


def srilm(path: StrPath) -> Iterator[Record]:
    rows = [(place, split_words(line)) for place, line in placed_lines(path)]
    header = rows.pop(0)[1][0] if rows and rows[0][1][0].startswith("NBestList") else None
    hypotheses = [_srilm_row(header, fields, place) for place, fields in rows]
    names = [AC_COST] if header == "NBestList1.0" else [AC_COST, LM_COST]
    yield Record(str(path), stem(path), hypotheses or [Hypothesis("", dict.fromkeys(names, 0))])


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


def espnet(path: StrPath) -> Iterator[Record]:
    lists: dict[tuple[str, Path], list] = defaultdict(list)
    for folder in espnet_ranks(path):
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


def espnet_ranks(path: StrPath) -> list[Path]:
    """The Kbest_recog folders, by job and then by rank."""
    for jobs in "logdir/output.*/", "output.*/", "":
        if found := [text.parent for text in Path(path).glob(f"{jobs}[0-9]*best_recog/text")]:
            return sorted(found, key=_natural)
    return []


def pocketsphinx(path: StrPath) -> Iterator[Record]:
    """Rows of "words (id score)", or one utterance's rows of "words score"."""
    rows = [(place, " ".join(split_words(line))) for place, line in placed_lines(path)]
    if not any(row.endswith(")") for _, row in rows):
        scored = ((place, *row.rpartition(" ")[::2]) for place, row in rows)
        hypotheses = [_sphinx_hypothesis(text, score, place) for place, text, score in scored]
        yield Record(str(path), stem(path), hypotheses or [Hypothesis("")])
        return
    for place, row in rows:
        if not (found := SPHINX_ROW.fullmatch(row)):
            raise InputError(f"{place}: expected words and then (id score). Is --format right?")
        yield Record(place, found[2], [_sphinx_hypothesis(found[1] or "", found[3], place)])


def _sphinx_hypothesis(text: str, score: str | None, place: str) -> Hypothesis:
    return Hypothesis(text, {AC_COST: to_cost(score, place, _SPHINX_LOG)} if score else {})


def is_mlm_scoring(entries: dict) -> bool:
    first = next(iter(entries.values()), None)
    return isinstance(first, dict) and any(re.fullmatch(r"hyp_\d+", name) for name in first)


def mlm_scoring(path: StrPath) -> Iterator[Record]:
    for start, entries in json_values(path):
        for key in checked(entries, dict, "the whole file", start):
            place = f"{start}: {checked(key, str, 'an id', start)}"
            entry = field(entries, key, dict, place)
            ranks = sorted((name for name in entry if name.startswith("hyp_")), key=_natural)
            hypotheses = [_mlm_hypothesis(entry[rank], place) for rank in ranks]
            yield Record(place, key, hypotheses, optional_text(entry, "ref", place))


def _mlm_hypothesis(hyp: dict, place: str) -> Hypothesis:
    return hypothesis(field(hyp, "text", str, place), score=hyp.get("score"))


def is_hyporadise(entry: dict) -> bool:
    return isinstance(entry.get("input"), list) or entry.keys() >= {"input1", "input2"}


def hyporadise(path: StrPath) -> Iterator[Record]:
    entries = [(place, checked(x, dict, "an item", place)) for place, x in json_values(path)]
    given = (str(entry.get("id", "")) for _, entry in entries)
    ids = ["_".join(split_words(key)) if is_text(key) else "" for key in given]
    if len(set(ids) - {""}) < len(ids):
        ids = [f"utt{number:06}" for number in range(1, len(ids) + 1)]
    for key, (place, entry) in zip(ids, entries, strict=True):
        if "input1" in entry and not isinstance(entry.get("input"), list):
            texts = [entry["input1"], *field(entry, "input2", list, place)]
        else:
            texts = field(entry, "input", list, place)
        # The first that it has is the recogniser's total.
        names = [name for name in ("score", "am_score") if isinstance(entry.get(name), list)]
        if any(len(entry[name]) < len(set(map(str, texts))) for name in names):
            raise InputError(f"{place}: has fewer scores than hypotheses. Give each its own.")
        scores = dict(zip(("score", "am_score"), (entry[name] for name in names), strict=False))
        # Short lists are padded with repeats, and <UNK> stands for no words.
        distinct: dict[str, Hypothesis] = {}
        with laid_out(place, "HyPoradise"):
            for rank, text in enumerate(texts):
                if text not in distinct:
                    own = {name: values[rank] for name, values in scores.items()}
                    distinct[text] = hypothesis("" if text == "<UNK>" else text, (), **own)
        reference = optional_text(entry, "output", place)
        used = (
            "id",
            "input",
            "input1",
            "input2",
            "output",
            "hyps",
            "ref",
            "state",
            "phrases",
            *names,
        )
        context = Context(fields={name: x for name, x in entry.items() if name not in used})
        yield Record(
            place,
            key,
            [*distinct.values()],
            "" if reference == "<UNK>" else reference,
            None,
            context,
        )


def is_vosk(result: dict) -> bool:
    alternatives = result.get("alternatives")
    if isinstance(alternatives, list):
        return all(isinstance(x, dict) and "text" in x for x in alternatives)
    return "partial" in result or {"text"} <= result.keys() <= {
        "text",
        "result",
        "spk",
        "spk_frames",
    }


def vosk(result: dict) -> Iterator[Record]:
    if "partial" in result:
        return
    hypotheses = []
    # There are no alternatives in silence, or if the recogniser was not asked for them.
    for x in result.get("alternatives", [result]):
        words = [word(w["word"], w["start"], w["end"], w.get("conf")) for w in x.get("result", ())]
        hypotheses.append(hypothesis(x["text"], words, score=x.get("confidence", 0)))
    yield segment(hypotheses)


def _keyed(path: Path) -> dict[str, tuple[str, str]]:
    """The place and the rest of each row of a table, by its key."""
    Table.read(path).require_distinct_keys()
    rows = ((place, split_words(line)) for place, line in placed_lines(path))
    return {key: (place, " ".join(rest)) for place, (key, *rest) in rows}


def _natural(name: StrPath) -> str:
    """A sorting key that puts 2 before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), str(name))
