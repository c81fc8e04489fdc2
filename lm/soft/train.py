"""Training with soft classes, which is ordinary training on tokens."""

import re

from lm.class_lm import train_class_lm
from lm.model_m import Regulariser, Templates, train_model_m
from lm.soft.model import SoftModel
from lm.soft.phrases import CONTINUES, UNFINISHED
from lm.soft.tokens import Labelled, Tokens
from lm.vocab import Vocabulary

_PAST_CLASS = "z"  # The view that stands for "c" in the history of a model with phrases.


def train_soft(
    labelled: Labelled,
    templates: Templates | int = 4,
    vocab: Vocabulary | None = None,
    *,
    viterbi: bool = False,
    regulariser: Regulariser | None = None,
    tolerance: float | None = None,
) -> SoftModel:
    """Soft Model M. The vocabulary is `vocab`, or else every word of the text and the members."""
    tokens = Tokens.of(labelled, vocab)
    if isinstance(templates, int):
        templates = Templates.ngrams(templates)
    views = {"w": tokens.view(tokens.words)}
    if tokens.places.any():
        # Long and short members are predicted as one class, and once finished are one in the past.
        views[_PAST_CLASS] = tokens.classes_by(UNFINISHED)
        factors = templates.class_factor, templates.word_factor
        templates = Templates(*([re.sub(r"\bc", _PAST_CLASS, t) for t in x] for x in factors))
    model = train_model_m(
        tokens.corpus,
        tokens.classes_by(CONTINUES),
        templates,
        tokens.vocab,
        views=views,
        regulariser=regulariser,
        tolerance=tolerance,
    )
    return tokens.wrap(model, viterbi)


def train_soft_class_lm(
    labelled: Labelled, order: int = 4, vocab: Vocabulary | None = None, *, viterbi: bool = False
) -> SoftModel:
    """The traditional class model, with phrases as members and words in several classes."""
    tokens = Tokens.of(labelled, vocab)
    classes = tokens.classes_by(CONTINUES | UNFINISHED)
    return tokens.wrap(train_class_lm(tokens.corpus, classes, order, tokens.vocab), viterbi)
