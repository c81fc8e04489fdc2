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
from lm.mixture import Mixture
from lm.ragged import Ragged
from lm.vocab import SPECIAL
from rescore.costs.columns import ModelCost
from rescore.costs.dev import Dev
from rescore.edits.dictionary import Dictionary
from rescore.edits.draft import Draft
from rescore.edits.editor import Editor
from rescore.edits.examples import errors_saved
from rescore.edits.features import describe, direction, matrix
from rescore.edits.forms import Forms
from rescore.edits.knowledge import Knowledge, Rewrites, Targets
from rescore.edits.rendering import Edit
from rescore.edits.trees import Trees
from rescore.edits.words import Words
from rescore.fitting.folds import assign_folds
from rescore.fitting.jackknife import FOLDS
from rescore.fitting.parts import Parts
from rescore.system.result import Result
from rescore.text.align import count_errors

_STARTS, _ENOUGH_WORDS = 4, 50_000  # Hypotheses of a list to start from, to reach this many.
_HEARD = 3  # Hypotheses of each list that rewrites are learned from.
_HARMFUL = 4  # Examples kept for each other one. They are many, and much alike.
_BREAKING = 2.0  # The weight of an example whose utterance is right as it is.
_MOST_WORDS = 400_000  # Of TRAIN's lists that give examples.
_TREES = {
    "objective": "cross_entropy",
    "learning_rate": 0.07,
    "min_data_in_leaf": 30,
    "feature_fraction": 0.35,
    "max_bin": 63,
}
# By the number of helpful examples: more of them can bear more and larger trees.
_CAPACITY = {
    0: {"num_iterations": 120, "num_leaves": 12, "lambda_l2": 20.0},
    2500: {"num_iterations": 300, "num_leaves": 48, "lambda_l2": 5.0},
}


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
        self.plain = Editor(given.normaliser, words, forms, origins=origins)

    def with_trees(self) -> tuple[Editor, list[Editor]]:
        """An editor that has seen all the lists, and for each fold one that has not seen it."""
        examples = list(parallel(self._examples, list(range(FOLDS))))
        names = examples[0][0]
        inputs, saved, right = (np.concatenate([x[k] for x in examples]) for k in (1, 2, 3))
        folds = np.repeat(np.arange(FOLDS), [len(x[2]) for x in examples])
        harmful, helpful = saved < 0, (saved > 0).sum()
        share = np.where(harmful, min(_HARMFUL * (~harmful).sum() / max(harmful.sum(), 1), 1), 1)
        used = np.random.default_rng(0).random(len(saved)) < share
        # The trees predict the share of a proposal's words that it gets right.
        sizes = inputs[:, names.index("size")].clip(1)
        targets = ((saved / sizes).clip(-1, 1) + 1) / 2
        weights = np.where(right, _BREAKING, 1) * sizes**0.5 / share.clip(1e-9)
        settings = _TREES | _CAPACITY[max(least for least in _CAPACITY if least <= helpful)]
        settings["monotone_constraints"] = [direction(name) for name in names]

        def train(without: Sequence[int]) -> Trees | None:
            rows = np.flatnonzero(used & ~np.isin(folds, without))
            if not (saved[rows] > 0).any() or (without and len(rows) == used.sum()):
                return None
            return Trees.train(inputs[rows], targets[rows], weights[rows], **settings)

        # Half of many examples is plenty to judge by, unless they show just a speaker's habits.
        speakers = self._parts.given.dev.speakers
        is_varied = len(self._sets) > 1 or not speakers or len(speakers.names) >= 3 * FOLDS
        size = 2 if helpful >= max(_CAPACITY) and is_varied else 1
        splits = [[], *(list(range(k, k + size)) for k in range(0, FOLDS, size))]
        whole, *held = parallel(train, splits)
        by_fold = [
            replace(self.plain, knowledge=knowledge, trees=held[fold // size])
            for fold, knowledge in enumerate(self._knowledge)
        ]
        return replace(self.plain, knowledge=self._know(-1), trees=whole), by_fold

    def dev_folds(self) -> list[tuple[Dev, Draft]]:
        rows = (np.flatnonzero(self._sets[0].folds == fold) for fold in range(FOLDS))
        return [(self._sets[0].dev.take(x), self._drafts[0].revised(x)) for x in rows]

    def held_out(self, by_fold: Sequence[Editor], phrases: bool) -> list[Edit]:
        """The edits of DEV, each by the editor of its fold, with its own `phrases` or not."""
        result, folds = self._result, self._sets[0].folds

        def edit(fold: int) -> list[Edit]:
            rows = np.flatnonzero(folds == fold)
            lists, totals = (
                result.lists.take(rows),
                result.totals[result.lists.rows_of(rows).values],
            )
            chosen = lists.firsts + (result.chosen - result.lists.firsts)[rows]
            strays = None if result.strays is None else result.strays[rows]
            edits = by_fold[fold].edit(
                lists if phrases else replace(lists, contexts=None), totals, chosen, strays=strays
            )
            return [replace(edit, utterance=int(rows[edit.utterance])) for edit in edits]

        edits = (edit for part in parallel(edit, list(range(folds.max() + 1))) for edit in part)
        return sorted(edits, key=lambda edit: edit.utterance)

    @cached_property
    def _drafts(self) -> list[Draft]:
        editor = self.plain
        return [
            Draft.of(editor.words, x.dev.lists, x.totals, x.chosen, editor.origins)
            for x in self._sets
        ]

    @cached_property
    def _targets(self) -> Targets:
        words = self.plain.words
        return Targets.of(words, words.encode(self._parts.given.text), self._members)

    @cached_property
    def _knowledge(self) -> list[Knowledge]:
        return [self._know(fold) for fold in range(FOLDS)]

    def _know(self, without: int) -> Knowledge:
        words, jackknife = self.plain.words, self._parts.jackknife
        targets, mixture = self._targets, self._parts.mixture
        if jackknife and 0 <= without < len(jackknife.models):
            targets = Targets.of(words, words.encode(jackknife.texts[without]), self._members)
            mixture = jackknife.models[without]
        pairs = zip(*(self._heard(x, without) for x in self._sets), strict=True)
        heard, said = (Ragged.concatenate(map(words.encode, texts)) for texts in pairs)
        return Knowledge(
            targets, Rewrites.of(words, heard, said), self._dictionary, _judges(mixture)
        )

    @staticmethod
    def _heard(data: _Set, without: int) -> tuple[Corpus, Corpus]:
        """The best hypotheses of the lists outside a fold, and the reference of each."""
        top = data.dev.lists.top(data.totals, _HEARD)
        top = top.filter(data.folds[top.rows] != without)
        return data.dev.lists.hypotheses.take(top.values), data.dev.references.take(top.rows)

    def _examples(self, fold: int) -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray]:
        """The features' names and values, the errors saved, and if there were none before."""
        knowledge, inputs, saved, right = self._knowledge[fold], [], [], []
        for dev, rows, is_choice, draft in self._starts(fold):
            draft, proposals = knowledge.propose(draft)
            if not is_choice:  # From here, a vote for the best hypothesis is all too easy.
                proposals = proposals.take(np.flatnonzero(proposals["heard"] == 0))
            features, references = describe(knowledge, draft, proposals), dev.references.take(rows)
            inputs.append(matrix(features))
            saved.append(errors_saved(draft, proposals, references))
            errors = count_errors(
                references, Corpus(draft.words.names, draft.text), np.arange(len(rows))
            )
            right.append((errors == 0)[proposals.owners])
        return list(features), np.concatenate(inputs), np.concatenate(saved), np.concatenate(right)

    def _starts(self, fold: int) -> Iterator[tuple[Dev, np.ndarray, bool, Draft]]:
        """Drafts of a fold's utterances: the choices and, if they are few, other hypotheses too."""
        words = sum(len(draft.text.values) for draft in self._drafts)
        for data, whole in zip(self._sets, self._drafts, strict=True):
            rows = np.flatnonzero(data.folds == fold)[:: len(whole.text.values) // _MOST_WORDS + 1]
            yield data.dev, rows, True, whole.revised(rows)
            top = data.dev.lists.top(data.totals, _STARTS)
            for place in range(1, min(_STARTS, _ENOUGH_WORDS // max(words, 1))):
                some = rows[top.lengths[rows] > place]
                others = top.values[top.offsets[some] + place]
                tokens = [data.dev.lists.hypotheses[row] for row in others.tolist()]
                yield data.dev, some, False, whole.rewritten(some, tokens)


def _judges(mixture: Mixture) -> list[ModelCost]:
    """Its Kneser-Ney model, which is quick, and its first Model M."""
    return [ModelCost(mixture.members[-1]), ModelCost(mixture.members[0])]


def _members(lists: Lists | None) -> Corpus:
    return Corpus.of([phrase for _, phrase in lists.members] if lists else [])
