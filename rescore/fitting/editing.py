"""Learning edits from lists with references, and judging them by cross-validation.

Every proposal on every list is an example. Its features come from the knowledge of its fold, which
has seen neither its utterance nor its speaker.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from classing.lists import Lists
from lm.corpus import Corpus, Labels
from lm.jobs import parallel
from lm.ragged import Ragged
from lm.vocab import SPECIAL
from rescore.costs.dev import Dev
from rescore.edits.dictionary import Dictionary
from rescore.edits.domains import Domains
from rescore.edits.draft import Draft
from rescore.edits.editor import Editor
from rescore.edits.examples import errors_saved
from rescore.edits.features import HANDICAP, describe, matrix
from rescore.edits.forms import Forms
from rescore.edits.knowledge import Knowledge, Rewrites, Targets
from rescore.edits.rendering import Edit
from rescore.edits.words import Words
from rescore.fitting.boosting import Examples, boost
from rescore.fitting.folds import assign_folds
from rescore.fitting.jackknife import FOLDS
from rescore.fitting.parts import Parts
from rescore.system.result import Result
from rescore.text.align import count_errors

_STARTS, _ENOUGH_WORDS = 8, 50_000  # How often a list may serve, to reach this many.
_HEARD = 3  # Hypotheses of each list that rewrites are learned from.
_MOST_WORDS = 400_000  # Of TRAIN's lists that give examples.
_MANY = 2500  # Helpful examples.


@dataclass(frozen=True)
class _Set:
    """Lists with references, and a system's choices that did not see them."""

    dev: Dev
    totals: np.ndarray
    chosen: np.ndarray
    folds: np.ndarray


class Learner:
    def __init__(self, parts: Parts, result: Result) -> None:
        """`result` is the cross-validated choice on DEV."""
        given, jackknife = parts.given, parts.jackknife
        self._parts, self._result, dev = parts, result, given.dev.dev
        folds = assign_folds(len(dev.lists), FOLDS, given.dev.speakers)
        self._sets = [_Set(dev, result.totals, result.chosen, folds)]
        if jackknife:
            totals = jackknife.totals()
            chosen = jackknife.data.lists.cheapest(totals)
            self._sets.append(_Set(jackknife.data, totals, chosen, jackknife.folds))
        members = _members(given.lists)
        words = Words(given.normaliser.language, parts.spelling.general, parts.lexicon)
        texts = [given.text.compact(), members, *(x.dev.references for x in self._sets)]
        texts += [self._heard(x, -1)[0].compact() for x in self._sets]
        words = words.including([*SPECIAL, *(word for text in texts for word in text.words)])[0]
        self._members, self._dictionary = words.encode(members), Dictionary.of(given.normaliser)
        written = [given.written, dev.written, dev.lists.as_written]
        forms = Forms.of(given.normaliser, written, _members(given.written_lists))
        origins = Labels.of(x.origin for x in dev.lists.details or () if x.origin).names
        self._plain = Editor(given.normaliser, words, forms, origins=origins)

    def without_trees(self) -> tuple[Editor, list[Editor]]:
        return self._plain, [self._plain] * FOLDS

    def with_trees(self, large: bool) -> tuple[Editor, list[Editor]]:
        """An editor that has seen all the lists, and for each fold one that has not seen it."""
        # Half of many examples is plenty to judge by, unless they show just a speaker's habits.
        speakers = self._parts.given.dev.speakers
        is_varied = len(self._sets) > 1 or not speakers or len(speakers.names) >= 3 * FOLDS
        size = 2 if (self._examples.saved > 0).sum() >= _MANY and is_varied else 1
        splits = [[], *(list(range(k, k + size)) for k in range(0, FOLDS, size))]
        whole, *held = boost(self._examples, splits, large)
        by_fold = [
            replace(self._plain, knowledge=knowledge, trees=held[fold // size])
            for fold, knowledge in enumerate(self._knowledge[:-1])
        ]
        return replace(self._plain, knowledge=self._knowledge[-1], trees=whole), by_fold

    def dev_folds(self) -> list[tuple[Dev, Draft]]:
        rows = (np.flatnonzero(self._sets[0].folds == fold) for fold in range(FOLDS))
        return [(self._sets[0].dev.take(x), self._drafts[0].revised(x)) for x in rows]

    def held_out(self, by_fold: Sequence[Editor], phrases: bool) -> list[Edit]:
        """The edits of DEV, each by the editor of its fold, with its own `phrases` or not."""
        result, folds = self._result, self._sets[0].folds
        lists = result.lists if phrases else replace(result.lists, contexts=None)

        def edit(fold: int) -> list[Edit]:
            rows = np.flatnonzero(folds == fold)
            return by_fold[fold].edit(
                lists, result.totals, result.chosen, None, result.strays, rows
            )

        edits = (edit for part in parallel(edit, list(range(folds.max() + 1))) for edit in part)
        return sorted(edits, key=lambda edit: edit.utterance)

    @cached_property
    def _drafts(self) -> list[Draft]:
        editor = self._plain
        return [
            Draft.of(editor.words, x.dev.lists, x.totals, x.chosen, editor.origins)
            for x in self._sets
        ]

    @cached_property
    def _of_all_text(self) -> tuple[Targets, Domains | None]:
        return self._of_text(np.arange(len(self._parts.given.text)))

    def _of_text(self, rows: np.ndarray) -> tuple[Targets, Domains | None]:
        words, given = self._plain.words, self._parts.given
        text = words.encode(given.text).take(rows)
        domains = Domains.of(text, given.domains.ids[rows]) if given.domains else None
        return Targets.of(words, text, self._members), domains

    @cached_property
    def _examples(self) -> Examples:
        by_fold = parallel(self._examples_of, list(enumerate(self._knowledge[:-1])))
        return Examples.concatenate([x for some in by_fold for x in some])

    @cached_property
    def _knowledge(self) -> list[Knowledge]:
        """Without each fold, and then with all."""
        return list(parallel(self._know, [*range(FOLDS), -1]))

    def _know(self, without: int) -> Knowledge:
        words, jackknife = self._plain.words, self._parts.jackknife
        (targets, domains), mixture = self._of_all_text, self._parts.mixture
        if jackknife and 0 <= without < len(jackknife.models):
            targets, domains = self._of_text(jackknife.others[without])
            mixture = jackknife.models[without]
        pairs = zip(*(self._heard(x, without) for x in self._sets), strict=True)
        heard, said = (Ragged.concatenate(map(words.encode, texts)) for texts in pairs)
        judges = [mixture.members[-1], mixture.members[0]]  # Kneser-Ney, and a Model M.
        return Knowledge(
            targets, Rewrites.of(words, heard, said), self._dictionary, judges, domains
        )

    @staticmethod
    def _heard(data: _Set, without: int) -> tuple[Corpus, Corpus]:
        """The best hypotheses of the lists outside a fold, and the reference of each."""
        top = data.dev.lists.top(data.totals, _HEARD)
        top = top.filter(data.folds[top.rows] != without)
        return data.dev.lists.hypotheses.take(top.values), data.dev.references.take(top.rows)

    def _examples_of(self, numbered: tuple[int, Knowledge]) -> list[Examples]:
        (fold, knowledge), found = numbered, []
        for references, start, dropped in self._starts(fold):
            draft, proposals = knowledge.propose(start)
            features = describe(knowledge, draft, proposals)
            features[HANDICAP] += dropped
            saved = errors_saved(draft, proposals, references)
            text = Corpus(draft.words.names, draft.text)
            right = count_errors(references, text, np.arange(len(text)))[proposals.owners] == 0
            folds = np.full(len(saved), fold)
            found.append(Examples(list(features), matrix(features), saved, right, folds))
        return found

    def _starts(self, fold: int) -> Iterator[tuple[Corpus, Draft, int]]:
        """References and drafts of a fold's utterances, and how many hypotheses they lack.

        If they are few, the lists serve again without their best hypotheses. More of the right
        words are then in none, which is what edits have most to learn.
        """
        editor, words = self._plain, sum(len(draft.text.values) for draft in self._drafts)
        for data, whole in zip(self._sets, self._drafts, strict=True):
            rows = np.flatnonzero(data.folds == fold)[:: len(whole.text.values) // _MOST_WORDS + 1]
            yield data.dev.references.take(rows), whole.revised(rows), 0
            lists, left = data.dev.lists, data.totals < np.inf
            for dropped in range(1, min(_STARTS, _ENOUGH_WORDS // max(words, 1))):
                left[lists.top(data.totals, dropped).values] = False
                rest = Ragged.positions(lists.offsets).filter(left)
                some = rows[rest.lengths[rows] > dropped]  # A lone one is not always wrong.
                worse, totals = lists.select(rest).take(some), data.totals[rest.take(some).values]
                chosen = worse.cheapest(totals)
                draft = Draft.of(editor.words, worse.renumbered(), totals, chosen, editor.origins)
                yield data.dev.references.take(some), draft, dropped


def _members(lists: Lists | None) -> Corpus:
    return Corpus.of([phrase for _, phrase in lists.members] if lists else [])
