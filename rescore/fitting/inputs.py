"""All that `fit` is given: read, checked and normalised before any training starts."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from classing.annotation import Annotation
from classing.lists import Lists, Phrases, as_lists
from classing.spans import Spans
from lm.corpus import Corpus, Labels
from lm.errors import InputError
from lm.files import StrPath
from lm.model import LanguageModel
from lm.ragged import offsets_of
from lm.vocab import Vocabulary
from rescore.costs.dev import Dev
from rescore.costs.lexicon import check_words
from rescore.data.directory import LabelTable, Text, find_table, read_corpus
from rescore.fitting.folds import assign_folds
from rescore.formats.source import Data, ListSource, as_source
from rescore.system.models import Model, as_model
from rescore.text.normaliser import TextNormaliser
from rescore.text.words import fingerprints

log = logging.getLogger(__name__)

_COPIED = 0.9  # If TRAIN has this share of DEV's distinct sentences, it has DEV itself.


@dataclass(frozen=True)
class LabelledSet:
    """Lists with references, and whatever labels they come with."""

    dev: Dev
    folder: StrPath
    speakers: Labels | None
    domains: Labels | None

    @classmethod
    def read(cls, source: ListSource) -> Self:
        dev, folder = Dev.read(source), source.folder
        speakers, domains = (
            _labels(folder, name, dev.lists.utterances) for name in ("utt2spk", "utt2domain")
        )
        named = [context.speaker or "" for context in dev.lists.contexts or ()]
        return cls(dev, folder, speakers or (Labels.of(named) if any(named) else None), domains)

    def normalised(self, normaliser: TextNormaliser) -> Self:
        dev = self.dev.normalised(normaliser)
        dev.check(normaliser)
        return replace(self, dev=dev)

    def take(self, rows: np.ndarray) -> "LabelledSet":
        speakers, domains = (x and x.take(rows) for x in (self.speakers, self.domains))
        return LabelledSet(self.dev.take(rows), self.folder, speakers, domains)


@dataclass(frozen=True)
class Inputs:
    normaliser: TextNormaliser
    text: Corpus  # This and all other text is tokens,
    written: Corpus  # but for this, which is TRAIN as it was given.
    domains: Labels | None
    entities: Spans | None  # From `slots`.
    lists: Lists | None
    written_lists: Lists | None
    dev: LabelledSet
    train: LabelledSet | None  # If TRAIN has N-best lists.
    models: Sequence[LanguageModel]
    texts: Sequence[Corpus]
    tables: Sequence[str]
    scores: Sequence[str] | None

    @classmethod
    def read(
        cls,
        train: Text,
        dev: Data,
        predefined: Phrases | None = None,
        models: Sequence[Model] = (),
        texts: Sequence[Text] = (),
        tables: Sequence[str] = (),
        ids: bool | None = None,
        language: str = "en",
    ) -> Self:
        TextNormaliser(language)  # A wrong code should cost no wait.
        written, source = read_corpus(train, ids), as_source(dev, tables)
        written.require_words()
        given = LabelledSet.read(source)
        heard = given.dev.lists.hypotheses
        normaliser = TextNormaliser.for_texts(language, written, [given.dev.written, heard])
        given = given.normalised(normaliser)
        text, starts = normaliser.split(written)
        text.require_words()
        check_words(Vocabulary.from_corpus(text), heard, normaliser)
        if _copies(text, given.dev).all():
            log.warning("TRAIN and DEV are the same utterances. A third will serve as DEV.")
            third = assign_folds(len(given.dev.lists), 3, given.speakers) == 0
            given = given.take(np.flatnonzero(third))
        kept = _outside(text, given.dev)

        folder = None if isinstance(train, Corpus) or not Path(train).is_dir() else Path(train)
        domains = _labels(folder, "utt2domain", written.ids or []) if folder else None
        entities = train_lists = None
        if slots := folder and find_table(folder, "slots"):
            entities = spans_on_tokens(
                Annotation.from_slots(written, slots).entities, text, starts, kept
            )
        if folder and (folder / "nbest").is_dir():
            scores = source.higher_is_better
            own = ListSource(
                folder, scores and [x for x in scores if x not in tables], words=source.words
            )
            train_lists = LabelledSet.read(own).normalised(normaliser)
            left = {*(text.take(kept).ids or ())}
            rows = np.flatnonzero([key in left for key in train_lists.dev.lists.utterances])
            train_lists = train_lists.take(rows) if len(rows) else None
        lists = None if predefined is None else as_lists(predefined, classes=True)
        others = (normaliser(read_corpus(other, ids)) for other in texts)
        return cls(
            normaliser,
            text.take(kept),
            written.take(kept),
            domains and domains.take(kept),
            entities,
            lists_as_tokens(lists, normaliser) if lists else None,
            lists,
            given,
            train_lists,
            [as_model(model) for model in models],
            [other.take(_outside(other, given.dev)) for other in others],
            tables,
            source.higher_is_better,
        )


def _outside(text: Corpus, dev: Dev) -> np.ndarray:
    """The rows of `text` that are not DEV's own utterances."""
    copied = _copies(text, dev)
    if not text.sentences.lengths[~copied].sum():
        raise InputError(f"{text.source}: has no words but DEV's. Give other sentences.")
    if copied.any():
        log.warning("%s: %d utterances are DEV's, and are left out.", text.source, copied.sum())
    return np.flatnonzero(~copied)


def _copies(text: Corpus, dev: Dev) -> np.ndarray:
    """Which sentences are DEV's utterances. One that merely recurs is not."""
    ours, theirs = fingerprints(text).tolist(), fingerprints(dev.references).tolist()
    same = set(zip(dev.lists.utterances, theirs, strict=True))
    copied = np.zeros(len(text), bool)
    if text.ids:
        copied[:] = [pair in same for pair in zip(text.ids, ours, strict=True)]
    distinct = set(theirs)
    if not copied.any() and len(distinct.intersection(ours)) >= max(_COPIED * len(distinct), 20):
        owed = Counter(theirs)  # Under other ids, or none: one copy goes for each utterance.
        for row in reversed(range(len(text))):
            if owed.get(ours[row]):
                owed[ours[row]] -= 1
                copied[row] = True
    return copied


def spans_on_tokens(
    spans: Spans, text: Corpus, starts: np.ndarray | None, rows: np.ndarray
) -> Spans:
    """Spans of written words, as spans of the tokens of some rows of the text."""
    places = offsets_of(np.isin(text.sentences.rows, rows))
    places = places if starts is None else places[starts]
    first, last = places[spans.starts], places[spans.starts + spans.lengths]
    return Spans(first, last - first, spans.classes).take(np.flatnonzero(last > first))


def lists_as_tokens(lists: Lists, normaliser: TextNormaliser) -> Lists:
    members = ((name, " ".join(normaliser.phrase(phrase))) for name, phrase in lists.wanted)
    return Lists.of(((name, phrase) for name, phrase in members if phrase), lists.source)


def _labels(folder: StrPath, name: str, ids: Sequence[str]) -> Labels | None:
    table = LabelTable.find(folder, name)
    return table.labels(ids) if table else None
