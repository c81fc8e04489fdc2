"""sclite's alignment: its weights, ties and case folding, `{ this / that }` and `(optional)`."""

import itertools
import re
import string
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from lm.corpus import Corpus, Labels
from lm.errors import InputError
from lm.jobs import progress
from lm.kernel import inline, kernel
from lm.ragged import Ragged
from rescore.text.align import (
    CORRECT,
    DELETION,
    INSERTION,
    PIECE,
    SUBSTITUTION,
    Alignment,
    in_batches,
    measure,
    reverse,
)

MAX_CELLS = 25_000_000  # Reference words times hypothesis words, in a piece that has markup.

_GAP_COST, _SWAP_COST, _OPTIONAL_COST, _NULL_COST = 3, 4, 2, 0.001
_STRIP = 256  # Rows of the edit table that are traced at one time.
_MARKUP = re.compile(r"[{}]|^@$|^\(.+\)$")
_FOLD = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def fold_case(word: str) -> str:
    """Only A to Z, as in sclite."""
    return word.translate(_FOLD)


def align_as_sclite(
    references: Corpus, hypotheses: Corpus, normalise: Callable[[Corpus], Corpus]
) -> Alignment:
    """The result has the alternatives that were chosen. A skipped optional word is correct."""
    sides = references, hypotheses
    marks = sum(
        x.sentences.sums(np.array([bool(_MARKUP.search(w)) for w in x.words])) for x in sides
    )
    plain, marked = np.flatnonzero(marks == 0), np.flatnonzero(marks)
    refs, hyps = (normalise(side.take(plain)) for side in sides)
    edits = _plain_edits(refs, hyps)
    if not len(marked):
        return Alignment(refs, hyps, edits)

    networks = zip(*(_networks(side.take(marked), normalise) for side in sides), strict=True)
    paths = (_best_paths(*pair) for pair in progress(networks, "aligning", len(marked)))
    said, heard, steps = zip(*paths, strict=True)
    order = np.argsort(np.concatenate([plain, marked]))
    return Alignment(
        Corpus.concatenate([refs, Corpus.of(said)]).take(order),
        Corpus.concatenate([hyps, Corpus.of(heard)]).take(order),
        Ragged.concatenate([edits, Ragged.from_rows(steps, np.uint8)]).take(order),
    )


def _plain_edits(refs: Corpus, hyps: Corpus) -> Ragged:
    """Long lines are cut where the quicker alignment leaves no doubt."""
    bounds = np.arange(len(refs) + 1)
    if refs.sentences.lengths.max(initial=0) > PIECE:
        refs, hyps, bounds = Alignment.of(refs, hyps).pieces()
    parts = in_batches(_weighted, refs, hyps, np.arange(len(refs)))
    return Ragged.concatenate(Ragged(*part) for part in parts).joined(bounds)


def _networks(text: Corpus, normalise: Callable[[Corpus], Corpus]) -> Iterator["_Network"]:
    """The words between two marks are normalised together, as they may make a phrase."""
    lines = [_split_at_marks(text[row]) for row in range(len(text))]
    runs = normalise(Corpus.of([words for line in lines for _, words in line]))
    rows = itertools.count()
    for row, line in enumerate(lines):
        if network := _Network.of([(mark, runs[next(rows)]) for mark, _ in line], text.source):
            yield network
        else:
            raise InputError(
                f"{text.source}: the alternatives in {' '.join(text[row])[:100]!r} are not well "
                "formed. Write them as { this / that }, with @ for no word."
            )


def _split_at_marks(words: list[str]) -> list[tuple[str, str]]:
    """Each mark of `{/}@` with no text, "(" with an optional word, and "" with plain words."""
    parts: list[tuple[str, str]] = []
    depth = 0
    for chunk in (chunk for word in words for chunk in re.split("([{}])", word)):
        depth += (chunk == "{") - (chunk == "}")
        for token in filter(None, re.split("(/)", chunk) if depth else [chunk]):
            if token in ("{", "}", "@") or (token == "/" and depth):
                parts.append((token, ""))
            elif optional := re.fullmatch(r"\((.+)\)", token):
                parts.append(("(", optional[1]))
            elif parts and not parts[-1][0]:
                parts[-1] = "", f"{parts[-1][1]} {token}"
            else:
                parts.append(("", token))
    return parts


@dataclass(frozen=True)
class _Network:
    """A sentence with alternatives, as arcs in order. Arc 0 is the start, and "" is no word."""

    source: str
    words: list[str]
    gap_costs: list[float]
    before: list[list[int]]  # The arcs that lead to each arc, and then to the end.

    @classmethod
    def of(cls, parts: list[tuple[str, list[str]]], source: str) -> "_Network | None":
        """None if the braces do not match, or an alternative is left blank."""
        words, costs, ends = [""], [0.0], [0]
        before: list[list[int]] = [[]]
        groups: list[tuple[list[int], list[int]]] = []  # The arcs into and out of open braces.
        for mark, run in parts:
            if mark == "{":
                groups.append((ends, []))
            elif mark in ("/", "}"):
                if not groups or ends is groups[-1][0]:
                    return None
                groups[-1][1].extend(ends)
                ends = groups[-1][0] if mark == "/" else groups.pop()[1]
            else:
                gap_cost = _OPTIONAL_COST if mark == "(" else _GAP_COST
                for word in run or [""] * (mark == "@" or bool(groups)):
                    words.append(word)
                    costs.append(gap_cost if word else _NULL_COST)
                    before.append(ends)
                    ends = [len(words) - 1]
        return None if groups else cls(source, words, costs, [*before, ends])

    def between(self, first: int, last: int) -> "_Network":
        """The arcs after `first`, up to `last`. Every path must go through both."""
        before = [[arc - first for arc in arcs] for arcs in self.before[first + 1 : last + 2]]
        arcs = slice(first + 1, last + 1)
        words, costs = ["", *self.words[arcs]], [0.0, *self.gap_costs[arcs]]
        return _Network(self.source, words, costs, [[], *before])

    def bottlenecks(self) -> np.ndarray:
        """Whether every path goes through each arc."""
        earliest = np.array([min(arcs) for arcs in self.before[1:]])
        return np.minimum.accumulate(earliest[::-1])[::-1] == np.arange(len(self.words))


def _best_paths(ref: _Network, hyp: _Network) -> tuple[str, str, list[int]]:
    """The words on the two paths that align best, and their edits."""
    if len(ref.words) <= PIECE:
        return _best_paths_whole(ref, hyp)
    lines = (Corpus.of([" ".join(word or "@" for word in x.words[1:])]) for x in (ref, hyp))
    rows, columns = (x.sentences.offsets[1:-1] for x in Alignment.of(*lines).pieces()[:2])
    outside = ref.bottlenecks()[rows] & hyp.bottlenecks()[columns]
    inner = zip(rows[outside].tolist(), columns[outside].tolist(), strict=True)
    cuts = [(0, 0), *inner, (len(ref.words) - 1, len(hyp.words) - 1)]
    parts = (
        _best_paths_whole(ref.between(i, next_i), hyp.between(j, next_j))
        for (i, j), (next_i, next_j) in itertools.pairwise(cuts)
    )
    said, heard, edits = zip(*parts, strict=True)
    return " ".join(said), " ".join(heard), list(itertools.chain(*edits))


def _best_paths_whole(ref: _Network, hyp: _Network) -> tuple[str, str, list[int]]:
    if len(ref.words) * len(hyp.words) > MAX_CELLS:
        raise InputError(
            f"{ref.source}: {len(ref.words) - 1:,} words against {len(hyp.words) - 1:,} are too "
            f"many for a line with alternatives: the product may be {MAX_CELLS:,}. Split the line."
        )
    ids = Labels.of([*ref.words, *hyp.words]).ids  # No word is 0.
    arrays = []
    for network, words in zip((ref, hyp), np.split(ids, [len(ref.words)]), strict=True):
        before = Ragged.from_rows(network.before)
        arrays += [words, np.array(network.gap_costs, np.float32), before.values, before.offsets]
    said, heard, edits = [], [], []
    for i, j in _network_path(*arrays)[::-1].tolist():
        a, b = ref.words[i], hyp.words[j]
        if a and b:
            edits.append(CORRECT if a == b else SUBSTITUTION)
        elif _OPTIONAL_COST in (ref.gap_costs[i], hyp.gap_costs[j]):
            a = b = a or b
            edits.append(CORRECT)
        elif a or b:
            edits.append(DELETION if a else INSERTION)
        said.append(a)
        heard.append(b)
    return " ".join(said), " ".join(heard), edits


@inline
def _choose(diagonal: float, insertion: float, deletion: float) -> tuple[float, int]:
    if diagonal <= insertion and diagonal <= deletion:
        return diagonal, SUBSTITUTION
    return (insertion, INSERTION) if insertion <= deletion else (deletion, DELETION)


@kernel
def _network_path(
    refs: np.ndarray,
    ref_gaps: np.ndarray,
    ref_before: np.ndarray,
    ref_ends: np.ndarray,
    hyps: np.ndarray,
    hyp_gaps: np.ndarray,
    hyp_before: np.ndarray,
    hyp_ends: np.ndarray,
) -> np.ndarray:
    """Pairs of arcs from the end back, with 0 for a gap. Sums are float32, as sclite's are."""
    n, m = len(refs), len(hyps)
    never: Any = np.float32(np.inf)
    costs, origins = np.zeros((n + 1, m + 1), np.float32), np.zeros((n + 1, m + 1), np.int32)
    for i in range(n + 1):
        for j in range(m + 1):
            if i + j == 0 or (i == n) != (j == m):  # The two ends meet only each other.
                continue
            diagonal = insertion = deletion = never
            corner = left = above = 0
            for p in ref_before[ref_ends[i] : ref_ends[i + 1]]:
                if j < m and costs[p, j] < deletion:
                    deletion, above = costs[p, j], p * m + j
                for q in hyp_before[hyp_ends[j] : hyp_ends[j + 1]]:
                    if costs[p, q] < diagonal:
                        diagonal, corner = costs[p, q], p * m + q
            step = SUBSTITUTION
            if i < n:
                for q in hyp_before[hyp_ends[j] : hyp_ends[j + 1]]:
                    if costs[i, q] < insertion:
                        insertion, left = costs[i, q], i * m + q
                diagonal += np.float32(_SWAP_COST * (refs[i] != hyps[j]))
                diagonal = diagonal if refs[i] and hyps[j] else never
                costs[i, j], step = _choose(
                    diagonal, insertion + hyp_gaps[j], deletion + ref_gaps[i]
                )
            origins[i, j] = corner if step == SUBSTITUTION else left if step == INSERTION else above
    path, count = np.empty((n + m, 2), np.int32), 0
    i, j = divmod(origins[n, m], m)
    while i or j:
        p, q = divmod(origins[i, j], m)
        path[count, 0], path[count, 1] = i * (p != i), j * (q != j)
        i, j, count = p, q, count + 1
    return path[:count]


@kernel
def _weighted(
    refs: np.ndarray,
    ref_ends: np.ndarray,
    hyps: np.ndarray,
    hyp_ends: np.ndarray,
    owners: np.ndarray,
    vocab_size: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Plain sentences of any length: each strip is filled down, and then again to trace it."""
    words, rows, columns = measure(ref_ends, hyp_ends, owners)
    edits, ends = np.empty(words, np.uint8), np.zeros(len(owners) + 1, np.int64)
    borders = np.empty((rows // _STRIP + 2, columns + 1), np.int32)
    steps = np.empty((_STRIP, columns + 1), np.uint8)
    for j in range(columns + 1):
        borders[0, j] = _GAP_COST * j
    at = 0
    for pair, owner in enumerate(owners):
        ref, hyp = ref_ends[owner], hyp_ends[pair]
        i, j = ref_ends[owner + 1] - ref, hyp_ends[pair + 1] - hyp
        last = max(i - 1, 0) // _STRIP
        for turn in range(2 * last + 1):
            strip = last - abs(last - turn)
            top, row = strip * _STRIP, borders[strip + 1]
            for k in range(j + 1):
                row[k] = borders[strip, k]
            for r in range(min(i - top, _STRIP)):
                corner, left, word = row[0], row[0] + _GAP_COST, refs[ref + top + r]
                row[0], steps[r, 0] = left, DELETION
                for k in range(1, j + 1):
                    diagonal, corner = corner + _SWAP_COST * (word != hyps[hyp + k - 1]), row[k]
                    left, steps[r, k] = _choose(diagonal, left + _GAP_COST, corner + _GAP_COST)
                    row[k] = left
            while turn >= last and (i > top or (j and not top)):
                step = steps[i - top - 1, j] if i else INSERTION
                same = step == SUBSTITUTION and refs[ref + i - 1] == hyps[hyp + j - 1]
                edits[at] = CORRECT if same else step
                i, j, at = i - (step != INSERTION), j - (step != DELETION), at + 1
        reverse(edits, ends[pair], at)
        ends[pair + 1] = at
    return edits[:at], ends
