"""What text, class lists and lists with references teach about edits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lm.automaton import with_markers
from lm.index import Index, intern
from lm.model import LanguageModel
from lm.ragged import Ragged
from lm.store import Stored, require, within
from lm.vocab import EOS
from rescore.edits.alikes import Alikes
from rescore.edits.dictionary import Dictionary
from rescore.edits.domains import Domains
from rescore.edits.draft import Draft, aligned, differences, ngrams
from rescore.edits.judging import judge
from rescore.edits.proposals import Proposals, leads
from rescore.edits.sounds import similarities
from rescore.edits.words import Words
from rescore.text.align import CORRECT, INSERTION
from rescore.text.words import sequence_keys

_TARGET_WORDS, _REWRITE_WORDS = 3, 6
_MOST_TARGETS = 40_000  # Of TRAIN's n-grams of several words, and of its words.
_SAMPLE = 2_000_000  # Words of TRAIN that they are counted in.
_FAMILIAR = 20  # A span that TRAIN has this often is not looked up.
_ALIKES = 8
_LIKENESS, _LOOSE = 1.05, 0.85  # The second is for a span with a word that TRAIN lacks.
# Nats that a look-alike must gain under the quick model, if nothing else speaks for it; and more
# for each unit of likeness that it lacks.
_LEAST_GAIN, _UNLIKE = 0.7, 12.0
_COMMON = 4.5  # A general frequency.
_REWRITES, _RARE_REWRITE = 4, 0.03  # For one span; and the share of its sightings to beat.


@dataclass(frozen=True)
class Targets(Stored, kind="edits/targets"):
    """TRAIN's commoner n-grams and the class lists' members: what a span may be a slip for."""

    words: Words
    ngrams: Ragged
    counts: np.ndarray  # In TRAIN.
    members: np.ndarray  # Whether each is in a class list.

    @classmethod
    def of(cls, words: Words, text: Ragged, members: Ragged) -> Self:
        step = len(text.values) // _SAMPLE + 1
        every = Ragged.concatenate(
            [members, ngrams(text.take(np.arange(0, len(text), step)), _TARGET_WORDS)[2]]
        )
        ids, firsts = intern(sequence_keys(every))
        counts, lengths = (
            np.bincount(ids[len(members) :], minlength=len(firsts)),
            every.lengths[firsts],
        )
        keep = firsts < len(members)
        for kind in lengths == 1, (lengths > 1) & (counts >= lengths):
            rows = np.flatnonzero(kind)
            keep[rows[np.argsort(-counts[rows], kind="stable")[:_MOST_TARGETS]]] = True
        return cls(
            words, every.take(firsts[keep]), step * counts[keep], firsts[keep] < len(members)
        )

    def facts(self, rows: Ragged) -> np.ndarray:
        """Each row's count in TRAIN, and whether it is a member."""
        return self._facts[self._index.find(sequence_keys(rows))]

    def word_counts(self, ids: np.ndarray) -> np.ndarray:
        return self._word_counts.take(ids, mode="clip")

    def propose(self, draft: Draft) -> Proposals:
        owners, starts, spans = ngrams(draft.text, _TARGET_WORDS)
        keys = sequence_keys(spans)
        keys[self._facts[self._index.find(keys), 0] >= _FAMILIAR] = -1
        keys[~draft.is_open(owners, starts, starts + spans.lengths)] = -1
        ids, firsts = intern(keys)
        found = self._alikes.find(*draft.words.spell(spans.take(firsts)), _ALIKES, _LOOSE)
        matches = found.by_span(len(firsts) + 1).take(ids % (len(firsts) + 1))
        likeness = found.letters + found.sounds
        is_new = np.bincount(spans.rows, self.word_counts(spans.values) == 0, len(spans)) > 0
        matches = matches.filter((likeness[matches.values] >= _LIKENESS) | is_new[matches.rows])
        at, targets = matches.rows, found.targets[matches.values]
        new = self.ngrams.take(targets)
        said = {
            "likeness": likeness[matches.values],
            "lead": leads(found)[matches.values],
            "target count": self.counts[targets],
            "target length": new.lengths,
            "member": self.members[targets],
        }
        return Proposals.of(owners[at], starts[at], starts[at] + spans.lengths[at], new, said)

    def validate(self) -> None:
        require(self.counts.shape == self.members.shape == (len(self.ngrams),))
        require(within(self.ngrams.values, 0, len(self.words.names)))

    @cached_property
    def _index(self) -> Index:
        return Index.of(sequence_keys(self.ngrams))

    @cached_property
    def _facts(self) -> np.ndarray:
        return np.pad(np.column_stack([self.counts, self.members]), [(0, 1), (0, 0)])

    @cached_property
    def _word_counts(self) -> np.ndarray:
        single, counts = self.ngrams.lengths == 1, np.zeros(len(self.words.names) + 1)
        counts[self.ngrams.values[self.ngrams.offsets[:-1][single]]] = self.counts[single]
        return counts

    @cached_property
    def _alikes(self) -> Alikes:
        return Alikes.of(*self.words.spell(self.ngrams))


@dataclass(frozen=True)
class Rewrites(Stored, kind="edits/rewrites"):
    """What the references had where hypotheses had each n-gram."""

    old: Index  # The n-grams' keys.
    sightings: np.ndarray  # For each, and then for any other: times heard, wrong, and said.
    options: Ragged  # For each, and then for any other: rows of the next two.
    new: Ragged
    counts: np.ndarray

    @classmethod
    def of(cls, words: Words, heard: Ragged, said: Ragged) -> Self:
        """From hypotheses, and the reference of each."""
        heard, said = with_markers(heard), with_markers(said)
        steps = aligned(words, heard, said, np.arange(len(heard)))
        owners, starts, spans = ngrams(heard, _REWRITE_WORDS)
        keys, ids, seen = np.unique(sequence_keys(spans), return_inverse=True, return_counts=True)
        errors = np.r_[0, np.cumsum(steps.values[steps.values != INSERTION] != CORRECT)]
        starts = starts + heard.offsets[owners]
        wrong = np.bincount(ids, errors[starts + spans.lengths] > errors[starts], len(keys))

        # Each difference alone, and with the word before it, the word after it, or both.
        found = differences(steps, _REWRITE_WORDS)
        found = np.concatenate(
            [found + np.array([0, -a, b, -a, b]) for a in (0, 1) for b in (0, 1)]
        )
        pair, i, j, a, b = found.T
        inside = (i >= 0) & (a >= 0) & (j <= heard.lengths[pair]) & (b <= said.lengths[pair])
        found = found[inside & (i < j) & (j - i <= _REWRITE_WORDS)]
        pair, i, j, a, b = found[intern(sequence_keys(Ragged.from_matrix(found)))[1]].T
        old = Ragged.from_spans(heard.values, heard.offsets[pair] + i, j - i)
        new = Ragged.from_spans(said.values, said.offsets[pair] + a, b - a)
        rows = keys.searchsorted(sequence_keys(old))
        ids, firsts = intern(sequence_keys(new) + rows)
        counts, rows = np.bincount(ids), rows[firsts]
        order = np.lexsort((-counts, rows))
        order = order[np.arange(len(order)) - rows[order].searchsorted(rows[order]) < _REWRITES]
        order = order[counts[order] > _RARE_REWRITE * seen[rows[order]]]

        spoken = sequence_keys(ngrams(said, _REWRITE_WORDS)[2])
        places = keys.searchsorted(spoken).clip(max=len(keys) - 1)
        meant = np.bincount(places, keys[places] == spoken, len(keys))
        sizes = np.bincount(rows[order], minlength=len(keys))
        useful = (seen > 3) | (sizes > 0)
        sightings = np.pad(np.column_stack([seen, wrong, meant])[useful], [(0, 1), (0, 0)]).astype(
            np.int32
        )
        options = Ragged.from_lengths(np.arange(len(order)), np.append(sizes[useful], 0))
        return cls(
            Index.of(keys[useful]), sightings, options, new.take(firsts[order]), counts[order]
        )

    def facts(self, rows: Ragged) -> np.ndarray:
        """How often each row was heard, what share wrongly, and how often said against that."""
        seen, wrong, meant = self.sightings[self.old.find(sequence_keys(rows))].T
        return np.column_stack([seen, (wrong + 0.1) / (seen + 1), (meant + 3) / (seen + 3)])

    def propose(self, draft: Draft) -> Proposals:
        owners, starts, spans = ngrams(with_markers(draft.text), _REWRITE_WORDS)
        rows = self.old.find(sequence_keys(spans)) % len(self.options)
        options = self.options.take(rows)
        at, counts = options.rows, self.counts[options.values]
        owners, starts, lengths = owners[at], starts[at] - 1, spans.lengths[at]
        said: dict[str, np.ndarray | float] = {
            "rewrite rate": counts / (self.sightings[rows[at], 0] + 6),
            "rewrite count": counts,
            "rewrite length": lengths,
        }
        new, stops = (
            self.new.take(options.values),
            np.minimum(starts + lengths, draft.text.lengths[owners]),
        )
        return Proposals.of(
            owners, np.minimum(starts.clip(0), stops), stops, new.filter(new.values > EOS), said
        )

    def validate(self) -> None:
        require(self.sightings.shape == (len(self.old.keys) + 1, 3) == (len(self.options), 3))
        require(within(self.options.values, 0, len(self.new)) and len(self.counts) == len(self.new))


@dataclass(frozen=True)
class Knowledge(Stored, kind="edits/knowledge"):
    targets: Targets
    rewrites: Rewrites
    dictionary: Dictionary
    # The first is quick, and weeds out look-alikes before the others see them.
    models: Sequence[LanguageModel]
    domains: Domains | None = None

    def propose(self, draft: Draft) -> tuple[Draft, Proposals]:
        """The draft comes back with any words that are new to it."""
        draft, respelled = self.dictionary.propose(
            draft, self.targets.word_counts(draft.text.values)
        )
        parts = Proposals.heard(draft), self.rewrites.propose(draft), self.targets.propose(draft)
        found = Proposals.concatenate([*parts, respelled]).merged(draft.text)
        is_seen = found["heard"] + found["rewrite count"] > 0
        is_open = draft.is_open(found.owners, found.starts, found.stops)
        rows = np.flatnonzero(is_open & (is_seen | _spares_names(draft, found)))
        found, is_seen = found.take(rows), is_seen[rows]
        gain = -judge(self.models[:1], draft, found)[0][:, 0]
        is_likely = gain > _LEAST_GAIN + _UNLIKE * (2 - found["likeness"])
        is_listed = found["member"] + found["dictionary"] > 0
        return draft, found.take(np.flatnonzero(is_seen | is_listed | is_likely))

    def validate(self) -> None:
        words = self.targets.words
        require(within(self.rewrites.new.values, 0, len(words.names)))
        require(words.lexicon and all(x.vocab == words.lexicon.vocab for x in self.models))


def _spares_names(draft: Draft, proposals: Proposals) -> np.ndarray:
    """A rare word may be a misspelled name, which is worth more than a gap or an unlike word.

    Its own likeness counts here, and not that of the n-gram that it was found in.
    """
    words, old = draft.words, proposals.old(draft.text)
    has_rare = np.bincount(old.rows, words.traits[old.values, 0] < _COMMON, len(old)) > 0
    letters, sounds = map(similarities, words.spell(old), words.spell(proposals.new))
    return ~has_rare | (letters + sounds >= np.where(old.lengths > 1, _LIKENESS, _LOOSE))
