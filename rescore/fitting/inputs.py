"""All that `fit` is given, read and checked before any training starts."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from classing.annotation import Annotation
from classing.lists import Lists
from classing.spans import Spans
from lm.corpus import Corpus, Labels
from lm.files import StrPath
from lm.model import LanguageModel
from rescore.costs.dev import Dev
from rescore.data.directory import LabelTable, Text, find_table, read_corpus
from rescore.formats.source import Data, ListSource, as_source
from rescore.system.models import Model, as_model


@dataclass(frozen=True)
class LabelledSet:
    """Lists with references, and whatever labels their data directory has."""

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
        return cls(dev, folder, speakers, domains)


@dataclass(frozen=True)
class Inputs:
    text: Corpus
    domains: Labels | None
    entities: Spans | None  # From `slots`.
    lists: Lists | None
    dev: LabelledSet
    train: LabelledSet | None  # If TRAIN has N-best lists.
    models: Sequence[LanguageModel]
    texts: Sequence[Corpus]
    tables: Sequence[str]

    @classmethod
    def read(
        cls,
        train: Text,
        dev: Data,
        predefined: StrPath | None,
        models: Sequence[Model],
        texts: Sequence[Text],
        tables: Sequence[str],
        ids: bool | None,
    ) -> Self:
        text, source = read_corpus(train, ids), as_source(dev, tables)
        text.require_words()
        folder = None if isinstance(train, Corpus) or not Path(train).is_dir() else Path(train)
        slots = folder and find_table(folder, "slots")
        has_lists = folder and (folder / "nbest").is_dir()
        scores = source.higher_is_better and [t for t in source.higher_is_better if t not in tables]
        return cls(
            text,
            _labels(folder, "utt2domain", text.ids or []) if folder else None,
            Annotation.from_slots(text, slots).entities if slots else None,
            Lists.read(predefined) if predefined else None,
            LabelledSet.read(source),
            LabelledSet.read(ListSource(folder, scores, words=source.words))
            if folder and has_lists
            else None,
            [as_model(model) for model in models],
            [read_corpus(other, ids) for other in texts],
            tables,
        )


def _labels(folder: StrPath, name: str, ids: Sequence[str]) -> Labels | None:
    table = LabelTable.find(folder, name)
    return table.labels(ids) if table else None
