"""Columns that know the user's lists."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from classing.lists import Lists, whole
from lm.corpus import Corpus, Labels
from lm.model import LanguageModel
from lm.ragged import Ragged
from lm.store import require
from rescore.costs.columns import Column
from rescore.data.lists import NBest


@dataclass(frozen=True)
class PhraseCost(Column, kind="phrases"):
    """A model that reads each member as one token, and so sees further past it."""

    model: LanguageModel
    members: list[tuple[str, str]]

    @cached_property
    def _lists(self) -> Lists:
        return Lists.of((name, phrase) for name, phrase in self.members)

    def costs(self, lists: NBest) -> np.ndarray:
        joined = join_phrases(lists.for_models, self._lists, lists.offsets)
        return self.model.sentence_costs(joined)

    def describe(self) -> str:
        return f"Model M with {len(self.members)} list members as single tokens"

    def validate(self) -> None:
        require(isinstance(self.model, LanguageModel) and self._lists.members)


def join_phrases(text: Corpus, lists: Lists, groups: np.ndarray | None = None) -> Corpus:
    """The text with each member as one word. Without `groups`, it is all in one style."""
    spans = lists.match(text, whole(text) if groups is None else groups)
    spans = spans.take(spans.lengths > 1)
    words = Labels.of([*text.words, *(as_token(phrase) for _, phrase in spans.phrases(text))])
    ids = text.sentences.values.copy()
    ids[spans.positions.values] = -1
    ids[spans.starts] = words.ids[len(text.words) :]
    return replace(
        text, words=words.names, sentences=Ragged(ids, text.sentences.offsets).filter(ids >= 0)
    )


def as_token(phrase: str) -> str:
    return phrase.replace(" ", "_")
