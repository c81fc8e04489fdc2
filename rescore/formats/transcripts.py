"""Plain `id words` transcripts, and telling them from a Kaldi table of N-best lists."""

import math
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
from rescore.formats.ctm import is_ctm_row

looks_like_id = re.compile(r"[\d_-]").search
_RANKED = re.compile(r"(.+)-([0-9]+)")
_NOT_ROWS = re.compile(r"\[?\{|\[$|WEBVTT|<\?xml|.* --> ")  # JSON, XML and subtitles.
# Neighbours in most real lists have 0.8 or more of their letters in common, and sentences 0.4.
_UNLIKE, _ALIKE = 0.45, 0.7
# In between, the test is how much more they have than rows with different ids.
_NO_MORE, _MUCH_MORE = 0.05, 0.15
_ENOUGH = 10  # Pairs of rows to judge by.
_SHORT = 12  # Letters. Guesses at a word or two are unlike each other, too.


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
    if any(_NOT_ROWS.match(" ".join(row)) for row in rows[:3]):
        raise _unknown(path)
    if len(rows) > 1 and rows[0][0] == rows[1][0] and is_ctm_row(" ".join(rows[1])):
        raise InputError(f"{path}: looks like CTM. Pass --format ctm.")
    table.require_plain_keys()
    keys = ((_RANKED.fullmatch(row[0]), " ".join(row[1:])) for row in rows)
    ranked = sorted((key[1], key[2].zfill(12), key[2], text) for key, text in keys if key)
    ranks = {rank for _, _, rank, _ in ranked}
    is_padded = any(rank != "0" and rank[0] == "0" for rank in ranks)
    like_ranks = "1" in ranks and not is_padded
    within = [likeness(a[3], b[3]) for a, b in pairwise(ranked) if a[0] == b[0]]
    if 2 * len(ranked) <= len(rows) or not (within or like_ranks):
        if sum(bool(looks_like_id(row[0])) for row in rows) < 0.9 * len(rows):
            raise _unknown(path, " If each line is an id and its words, pass --format text.")
        return bool(rows)
    if within:
        far = zip(ranked, ranked[len(ranked) // 2 :], strict=False)
        across = [likeness(a[3], b[3]) for a, b in far if a[0] != b[0]]
        alike = fmean(within)
        more = alike - fmean(across) if len(across) >= _ENOUGH else math.nan
        is_short = fmean(len(x[3]) for x in ranked) < _SHORT
        is_clear = len(within) >= _ENOUGH and not is_short
        if alike >= (_UNLIKE if is_short else _ALIKE) or more >= _MUCH_MORE:
            if like_ranks:
                return False
        elif is_padded or ((alike < _UNLIKE or more < _NO_MORE) and (is_clear or not like_ranks)):
            return True
    raise InputError(
        f"{path}: {ranked[0][0]}-{ranked[0][2]} may be an utterance's id, or an id and a rank. "
        "Pass --format text for transcripts, or --format kaldi for N-best lists."
    )


def _unknown(path: str, remedy: str = "") -> InputError:
    remedy = remedy or " Give the recogniser's own JSON or CTM, and --format if it comes by a pipe."
    return InputError(f"{path}: is in no known format of lists.{remedy}")
