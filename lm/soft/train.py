"""Training soft Model M, which is Model M on text with a class on every word."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lm.corpus import Corpus, Labels
from lm.index import Index
from lm.model import LanguageModel
from lm.model_m import Regulariser, Templates, train_model_m
from lm.model_m.train import TOLERANCE
from lm.ragged import Ragged
from lm.soft.model import SoftModel
from lm.soft.phrases import CONTINUES, UNFINISHED, Phrases, link_keys
from lm.vocab import BOS, EOS, SPECIAL, UNK, Vocabulary

_PAST_CLASS = "z"  # The view that stands for "c" in the history of a model with phrases.


@dataclass(frozen=True)
class Labelled:
    """Text with a class on every word. `classes.ids` and `continues` run beside its words."""

    text: Corpus
    classes: Labels
    continues: np.ndarray  # Whether the word is part of the same member as the one before it.
    unknown: str  # The class of `<unk>`, and of any word that never stands alone in another.
    members: Sequence[tuple[str, str]] = ()  # (class, phrase) pairs that the text may lack.


def train_soft(
    labelled: Labelled,
    templates: Templates | int = 4,
    vocab: Vocabulary | None = None,
    *,
    viterbi: bool = False,
    regulariser: Regulariser | None = None,
    tolerance: float = TOLERANCE,
) -> SoftModel:
    """The vocabulary is `vocab`, or else every word of the text and of the members."""
    text = labelled.text
    text.require_words()
    if isinstance(templates, int):
        templates = Templates.ngrams(templates)
    listed = (word for _, phrase in labelled.members for word in phrase.split(" "))
    vocab = vocab or Vocabulary.from_corpus(text, listed)
    names, (words, classes, places), running = _tokens(labelled, vocab)
    token_vocab = Vocabulary.exactly([str(token) for token in range(len(SPECIAL), len(words))])

    def view(symbols: np.ndarray) -> dict[str, str]:
        return dict(zip(token_vocab.words[UNK:], map(str, symbols[UNK:].tolist()), strict=True))

    views = {"w": view(words)}
    if places.any():  # What follows a member does not depend on its length.
        views[_PAST_CLASS] = view(classes + len(names) * (places & UNFINISHED))
        templates = Templates(
            *(
                [re.sub(r"\bc(?=\d)", _PAST_CLASS, template) for template in factor]
                for factor in (templates.class_factor, templates.word_factor)
            )
        )
    sentences = Ragged(running[: len(text.sentences.values)], text.sentences.offsets)
    model: LanguageModel = train_model_m(
        replace(text, words=token_vocab.words, sentences=sentences),
        view(classes + len(names) * (places & CONTINUES)),
        templates,
        token_vocab,
        views=views,
        regulariser=regulariser,
        tolerance=tolerance,
    )
    if places.any():
        model = _with_phrases(model, places.astype(np.uint8), running)
    by_word = np.argsort(words, kind="stable").astype(np.int32)
    return SoftModel(vocab, model, Ragged.from_lengths(by_word, np.bincount(words)), viterbi)


def _tokens(labelled: Labelled, vocab: Vocabulary) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The class names; rows of each token's word, class and place; and the tokens of the text,
    followed by those of the members. The first three tokens are the special words.
    """
    members = [(name, p) for name, p in labelled.members if not vocab.missing(p.split(" ")).any()]
    phrases = Corpus.of([phrase for _, phrase in members])
    given = labelled.classes
    names = Labels.of([labelled.unknown, *given.names, *(name for name, _ in members)])
    of_text, of_members = np.split(names.ids[1:], [len(given.names)])
    inner = np.ones(len(phrases.sentences.values), bool)
    inner[phrases.sentences.offsets[:-1]] = False
    continues = np.r_[labelled.continues, inner]
    words = np.r_[vocab.encode(labelled.text).values, vocab.encode(phrases).values]
    classes = np.r_[of_text[given.ids], of_members[phrases.sentences.rows]]
    places = CONTINUES * continues + UNFINISHED * np.r_[continues[1:], False]
    # Every word must be able to stand alone, or some sentences would be impossible.
    spare = np.union1d([BOS, EOS, UNK], np.setdiff1d(np.arange(len(vocab)), words[places == 0]))
    shape = len(vocab), len(names.names), 4
    keys = np.ravel_multi_index((words, classes, places), shape)
    tokens, ids = np.unique(np.r_[keys, spare * shape[1] * shape[2]], return_inverse=True)
    table = np.stack(np.unravel_index(tokens, shape))
    return names.names, table, ids[: len(keys)].astype(np.int32)


def _with_phrases(model: LanguageModel, places: np.ndarray, running: np.ndarray) -> Phrases:
    """A member goes on as members do in the text, each listed one counting once more."""
    inside = np.flatnonzero(places[running] & UNFINISHED)
    links, counts = np.unique(link_keys(running[inside], running[inside + 1]), return_counts=True)
    costs = np.log(np.bincount(running[inside])[links >> 32] / counts)
    return Phrases(model.vocab, model, places, Index.of(links), costs)
