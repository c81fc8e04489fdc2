"""Proposed replacements for spans of a draft."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from lm.index import fold, intern, mix
from lm.kernel import kernel
from lm.ragged import Ragged
from rescore.edits.alikes import Matches
from rescore.edits.draft import Draft, differences
from rescore.edits.rendering import Change

# What the sources say of a proposal. Where several make the same one, each column has the highest.
EVIDENCE = (
    *("heard", "likeness", "target count", "target length", "member", "lead", "dictionary"),
    *("rewrite rate", "rewrite count", "rewrite length"),
)


class Offer(NamedTuple):
    """A change to an utterance of the draft, and the share of its voters that have it so."""

    utterance: int
    change: Change
    backing: float


@dataclass(frozen=True)
class Proposals:
    """Put `new[i]` in place of tokens `starts[i]` to `stops[i]` of utterance `owners[i]`."""

    owners: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    new: Ragged
    evidence: np.ndarray

    @classmethod
    def of(
        cls,
        owners: np.ndarray,
        starts: np.ndarray,
        stops: np.ndarray,
        new: Ragged,
        said: dict[str, np.ndarray | float],
    ) -> Self:
        evidence = np.zeros((len(owners), len(EVIDENCE)), np.float32)
        for name, column in said.items():
            evidence[:, EVIDENCE.index(name)] = column
        return cls(owners, starts, stops, new, evidence)

    @classmethod
    def heard(cls, draft: Draft) -> Self:
        """Each place where a voter differs from the draft."""
        voter, starts, stops, first, last = np.ascontiguousarray(differences(draft.steps).T)
        text, owners = draft.voters.text, draft.voters.rows.rows[voter].astype(np.int64)
        new = Ragged.from_spans(text.values, text.offsets[voter] + first, last - first)
        return cls.of(owners, starts, stops, new, {"heard": 1})

    @classmethod
    def concatenate(cls, parts: Sequence["Proposals"]) -> Self:
        fields = ((x.owners, x.starts, x.stops, x.evidence) for x in parts)
        owners, starts, stops, evidence = map(np.concatenate, zip(*fields, strict=True))
        return cls(owners, starts, stops, Ragged.concatenate(x.new for x in parts), evidence)

    def __len__(self) -> int:
        return len(self.owners)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.evidence[:, EVIDENCE.index(name)]

    def take(self, rows: np.ndarray) -> "Proposals":
        spans = self.owners[rows], self.starts[rows], self.stops[rows]
        return Proposals(*spans, self.new.take(rows), self.evidence[rows])

    def account(self, row: int, backing: float) -> tuple[str, str]:
        """A proposal's source and reason. `backing` is the share of voters that have it."""
        said = dict(zip(EVIDENCE, self.evidence[row].tolist(), strict=True))
        if said["heard"] and backing:
            return "hypothesis", f"in {backing:.0%} of the likeliest hypotheses"
        if said["heard"]:
            return "hypothesis", "in another hypothesis, among other words"
        if count := int(said["rewrite count"]):
            return "rewrite", f"the right words in {count} like case{'s' * (count > 1)}"
        known = "the training text" if said["target count"] else "the language's word list"
        place = "a class list" if said["member"] else known
        return "alike", f"looks or sounds alike, and is in {place}"

    def offer(
        self, row: int, names: list[str], backing: float, account: tuple[str, float, str]
    ) -> Offer:
        """`account` is the source, the gain and the reason."""
        new = tuple(names[word] for word in self.new[row].tolist())
        change = Change(int(self.starts[row]), int(self.stops[row]), new, *account)
        return Offer(int(self.owners[row]), change, backing)

    def old(self, text: Ragged) -> Ragged:
        starts = text.offsets[self.owners] + self.starts
        return Ragged.from_spans(text.values, starts, self.stops - self.starts)

    def merged(self, text: Ragged) -> "Proposals":
        """Each change once, without the tokens at either end that it leaves as they are."""
        spans = self.owners, self.starts, self.stops, self.new.values, self.new.offsets
        keys, cuts = _trim(text.values, text.offsets, *spans)
        ids, firsts = intern(keys)
        before, after = cuts[firsts, 0], cuts[firsts, 1]
        lengths = self.new.lengths[firsts] - before - after
        new = Ragged.from_spans(self.new.values, self.new.offsets[firsts] + before, lengths)
        starts, stops = self.starts[firsts] + before, self.stops[firsts] - after
        evidence = _highest(ids, len(firsts), self.evidence)
        return Proposals(self.owners[firsts], starts, stops, new, evidence)


def leads(found: Matches) -> np.ndarray:
    """1, and by how much each match is more like its span than the best other one is."""
    likeness, is_first = found.letters + found.sounds, np.diff(found.spans, prepend=-1) != 0
    bests = likeness[np.flatnonzero(is_first)][np.cumsum(is_first) - 1]
    seconds = np.where(np.append(is_first[1:], True)[: len(likeness)], 1, np.roll(likeness, -1))
    return 1 + likeness - np.where(is_first, seconds, bests)


@kernel
def _trim(
    text: np.ndarray,
    offsets: np.ndarray,
    owners: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    new: np.ndarray,
    ends: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """A key for each change, or -1 for no change; and the tokens to cut from its two ends."""
    keys, cuts = np.empty(len(owners), np.int64), np.empty((len(owners), 2), np.int64)
    for p, owner in enumerate(owners):
        i, m, j, n = offsets[owner] + starts[p], offsets[owner] + stops[p], ends[p], ends[p + 1]
        while i < m and j < n and text[i] == new[j]:
            i, j = i + 1, j + 1
        while i < m and j < n and text[m - 1] == new[n - 1]:
            m, n = m - 1, n - 1
        key = mix(mix(owner + 1, i << 8), m - i)
        for at in range(j, n):
            key = fold(key, new[at] + 1)
        keys[p], cuts[p, 0], cuts[p, 1] = (
            key if i < m or j < n else -1,
            j - ends[p],
            ends[p + 1] - n,
        )
    return keys, cuts


@kernel
def _highest(ids: np.ndarray, count: int, evidence: np.ndarray) -> np.ndarray:
    highest = np.zeros((count, evidence.shape[1]), np.float32)
    for row, to in enumerate(ids):
        for k in range(evidence.shape[1] * (to >= 0)):
            highest[to, k] = max(highest[to, k], evidence[row, k])
    return highest
