"""Correcting a choice: propose, describe, predict and apply, a few times over."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, groupby
from typing import Self

import numpy as np

from lm.jobs import parallel, progress
from lm.store import Stored, require
from rescore.data.lists import NBest
from rescore.edits import voting
from rescore.edits.draft import Draft
from rescore.edits.evidence import GENERAL
from rescore.edits.features import describe, matrix
from rescore.edits.forms import Forms
from rescore.edits.guards import is_safe
from rescore.edits.knowledge import Knowledge
from rescore.edits.phrase_list import PhraseList
from rescore.edits.phrases import SOURCE, Wishes
from rescore.edits.proposals import Offer
from rescore.edits.rendering import Change, Edit, render
from rescore.edits.revision import Revision
from rescore.edits.second_opinion import SecondOpinion
from rescore.edits.sightings import Indexes
from rescore.edits.trees import Trees
from rescore.edits.words import Words
from rescore.text.frequencies import frequencies
from rescore.text.normaliser import TextNormaliser

_ROUNDS = 3
_BATCH = 4000  # Tokens. Each has dozens of proposals, which take 10 KB in all.
_NEAR = 60  # Tokens either side of a span, in which a hypothesis is searched for its numbers.


@dataclass(frozen=True)
class Editor(Stored, kind="edits"):
    """Without `knowledge` and `trees`, it only writes phrases and lets recognisers vote."""

    normaliser: TextNormaliser
    words: Words
    forms: Forms = field(default_factory=Forms)
    knowledge: Knowledge | None = None
    trees: Trees | None = None
    threshold: float = 0.15  # The errors that an edit must be expected to save.
    origins: Sequence[str] = ()  # The recognisers that the trees know.
    voting: bool = False
    phrases: PhraseList | None = None
    phrase_weights: Mapping[str, float] = field(default_factory=lambda: dict(GENERAL))
    second_opinion: SecondOpinion | None = None

    @classmethod
    def untrained(cls, normaliser: TextNormaliser) -> Self:
        return cls(normaliser, Words(normaliser.language, frequencies(normaliser.language)))

    def edit(
        self,
        lists: NBest,
        totals: np.ndarray,
        chosen: np.ndarray,
        phrases: PhraseList | None = None,
        strays: np.ndarray | None = None,
        only: np.ndarray | None = None,
    ) -> list[Edit]:
        """`lists` are in our tokens. In `strays`, only phrases are sought.

        `only` has the utterances to edit, if not all.
        """
        live = np.ones(len(lists), bool) if strays is None else ~strays
        if not self.trees:
            live &= self.voting & voting.have_several_origins(lists)
        if len(lists) == 1 and only is None:
            return self._edit(lists, totals, chosen, phrases, live)

        def edit_some(rows: np.ndarray) -> list[Edit]:
            some, own = lists.take(rows), totals[lists.rows_of(rows).values]
            some = replace(some, hypotheses=some.hypotheses.compact())
            starts = some.firsts + chosen[rows] - lists.firsts[rows]
            edits = self._edit(some, own, starts, phrases, live[rows])
            return [replace(edit, utterance=int(rows[edit.utterance])) for edit in edits]

        rows = np.arange(len(lists)) if only is None else only
        passed = (lists.hypotheses.sentences.lengths[chosen[rows]] + 1).cumsum() // _BATCH
        batches = np.split(rows, np.flatnonzero(np.diff(passed)) + 1) if len(rows) else []
        return [*chain(*progress(parallel(edit_some, batches), "editing", len(batches)))]

    def indexes(self, lists: NBest, phrases: PhraseList | None) -> Indexes:
        """Each phrase list that applies, and its utterances. One at a time, as they may be many."""
        for shared in filter(None, (self.phrases, phrases)):
            yield shared.index(self.normaliser), np.arange(len(lists))
        for u, context in enumerate(lists.contexts or ()):
            if context.phrases and (own := PhraseList.of(context.phrases)):
                yield own.index(self.normaliser), np.array([u])

    def revise(self, draft: Draft, live: np.ndarray, indexes: Indexes = ()) -> dict[int, Revision]:
        """The utterances that change. Beside phrases, only those in `live` may."""
        revisions: dict[int, Revision] = {}
        whole, rows = draft, live
        wishes = Wishes.of(draft, indexes, self.phrase_weights)
        offers = list(wishes.offers)
        draft = draft if len(live) == len(draft.text) else draft.revised(live)
        for _ in range(_ROUNDS):
            offers += [x._replace(utterance=int(rows[x.utterance])) for x in self._offers(draft)]
            offers.sort(key=lambda offer: offer.utterance)
            changed = []
            for u, own in groupby(offers, lambda offer: offer.utterance):
                names = whole.words.names
                revision = revisions.get(u) or Revision([names[x] for x in whole.text[u].tolist()])
                allowed = [x for x in own if wishes.allow(u, revision.tokens, x.change)]
                if changes := self._compatible(whole, revision, allowed):
                    revision.apply(changes)
                    revisions[u] = revision
                    changed.append(u)
            rows, offers = np.intersect1d(changed, live).astype(np.int64), []
            if not len(rows):
                break
            again = [revisions[u] for u in rows.tolist()]
            draft = whole.rewritten(rows, [x.tokens for x in again], [x.latest for x in again])
        return revisions

    def describe(self) -> dict[str, object]:
        facts: dict[str, object] = {}
        if self.knowledge and self.trees:
            targets, rewrites = self.knowledge.targets.ngrams, self.knowledge.rewrites.new
            facts["edits"] = f"from hypotheses, {len(targets)} n-grams and {len(rewrites)} rewrites"
        return facts | ({"phrases": len(self.phrases)} if self.phrases else {})

    def validate(self) -> None:
        require(bool(self.trees) <= bool(self.knowledge) and self.threshold >= 0)
        require(not self.knowledge or self.knowledge.targets.words is self.words)
        require(all(np.isfinite(weight) for weight in self.phrase_weights.values()))

    def _edit(
        self,
        lists: NBest,
        totals: np.ndarray,
        chosen: np.ndarray,
        phrases: PhraseList | None,
        live: np.ndarray,
    ) -> list[Edit]:
        draft = Draft.of(self.words, lists, totals, chosen, self.origins)
        revisions = self.revise(draft, np.flatnonzero(live), self.indexes(lists, phrases))
        edits = []
        for u, revision in sorted(revisions.items()):
            voters = lists.as_written.take(draft.voters.rows[u]) if lists.written else None
            words = lists.as_written[chosen[u]]
            for start, stop, new, why in render(
                words, revision.net(), self.normaliser, self.forms, voters
            ):
                old, account = " ".join(words[start:stop]), (why.source, why.gain, why.reason)
                edits.append(Edit(u, lists.utterances[u], start, stop, old, new, *account))
        return edits

    def _offers(self, draft: Draft) -> Iterator[Offer]:
        """What the hypotheses and TRAIN propose, where it is expected to help."""
        if not len(draft.text):
            return
        if self.knowledge and self.trees:
            draft, proposals = self.knowledge.propose(draft)
            features = describe(self.knowledge, draft, proposals)
            logits = self.trees.predict(matrix(features))
            shares = np.tanh(logits / 2)
            if self.second_opinion:
                shares = self.second_opinion.shares(draft, proposals, features, logits)
            gains = shares * features["size"] ** 0.5
        else:
            proposals, features, gains = voting.vote(draft)
        for row in np.flatnonzero(gains > self.threshold).tolist():
            backing = float(features["share for new"][row])
            source, reason = proposals.account(row, backing)
            yield proposals.offer(
                row, draft.words.names, backing, (source, float(gains[row]), reason)
            )

    def _compatible(self, draft: Draft, revision: Revision, offers: list[Offer]) -> list[Change]:
        """The best safe changes that do not touch each other, or undo an earlier round's."""
        names, voters, busy, changes = draft.words.names, draft.voters, set[int](), list[Change]()
        for u, change, backing in sorted(offers, key=_precedence):
            start, stop = change.start, change.stop
            # Places count double: the gap before each token, and then the token.
            reach = change.source != SOURCE  # Phrases may stand side by side.
            places = range(2 * start + (not reach), 2 * stop + reach) or [2 * start]
            if not busy.isdisjoint(places) or not revision.is_untouched(start, stop):
                continue
            backers = (
                [names[x] for x in voters.text[v][max(start - _NEAR, 0) : stop + _NEAR].tolist()]
                for v in range(*voters.rows.offsets[u : u + 2])
                if backing
            )
            language = self.normaliser.language
            if is_safe(revision.tokens, start, stop, change.new, backers, language, changes):
                busy.update(places)
                changes.append(change)
        return changes


def _precedence(offer: Offer) -> tuple[bool, float, int]:
    """Phrases first, then the greatest gain, then the longest span."""
    change = offer.change
    return change.source != SOURCE, -change.gain, change.start - change.stop
