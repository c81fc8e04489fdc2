"""Plain `id words` transcripts, and telling them from a Kaldi table of N-best lists."""

import re
from dataclasses import replace
from itertools import pairwise
from statistics import fmean

import numpy as np
from rapidfuzz.distance import Indel

from lm.corpus import Corpus
from lm.errors import InputError
from lm.table import Table
from rescore.data.lists import NBest

_RANKED = re.compile(r"(.+)-([0-9]+)")
# Shares of letters in common. Neighbours in real lists have 0.8 or more, and sentences 0.3 to 0.5.
_UNLIKE, _ALIKE = 0.55, 0.7


def transcript_lists(table: Table) -> NBest:
    """Lists of one hypothesis each."""
    text = Corpus.from_lines(table, ids=True)
    for row, key in enumerate(text.ids or ()):
        if len(key.split()) > 1:
            raise table.error(row, "a no-break space or the like follows the id. Use a plain one.")
    return NBest(text.ids or [], np.arange(len(text) + 1), replace(text, ids=None))


def likeness(one: str, other: str) -> float:
    """The share of their letters that two texts have in common."""
    return Indel.normalized_similarity(one[:1000].lower(), other[:1000].lower())


def holds_transcripts(table: Table) -> bool:
    """Whether a table has a row for each utterance, and not for each hypothesis.

    The keys seldom settle it, as ann-1 may be either. But the rows of one list are much alike.
    """
    rows, path = [table.row(row) for row in range(min(len(table), 1000))], table.source
    if (rows and re.match(r"\[?\{|\[$|WEBVTT$|<\?xml", rows[0][0])) or any(
        "-->" in row for row in rows[:5]
    ):
        raise _unknown(path)
    table.require_plain_keys()
    ranked = sorted(
        (key[1], key[2].zfill(12), key[2], " ".join(row[1:]))
        for row in rows
        if (key := _RANKED.fullmatch(row[0]))
    )
    pairs = [(a[3], b[3]) for a, b in pairwise(ranked) if a[0] == b[0]][:100]
    ranks = {rank for _, _, rank, _ in ranked}
    like_ranks = "1" in ranks and not any(rank[0] == "0" for rank in ranks)
    if 2 * len(ranked) <= len(rows) or not (pairs or ranks == {"1"}):
        if sum(bool(re.search(r"[\d_-]", row[0])) for row in rows) < 0.9 * len(rows):
            raise _unknown(path, " If each line is an id and its words, pass --format text.")
        return bool(rows)
    if pairs:
        alike = fmean(likeness(a, b) for a, b in pairs)
        if like_ranks and alike >= _ALIKE:
            return False
        if alike < (_UNLIKE if like_ranks else _ALIKE) and (len(pairs) >= 10 or not like_ranks):
            return True
    raise InputError(
        f"{path}: {ranked[0][0]}-{ranked[0][2]} may be an utterance's id, or an id and a rank. "
        "Pass --format text for transcripts, or --format kaldi for N-best lists."
    )


def _unknown(path: str, remedy: str = "") -> InputError:
    remedy = remedy or " Give the recogniser's own JSON or CTM, and --format if it comes by a pipe."
    return InputError(f"{path}: is in no known format of lists.{remedy}")
