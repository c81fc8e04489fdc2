"""From text to language models."""

from dataclasses import replace
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from classing.annotation import Annotation
from classing.files import Classes, load_classes
from classing.lists import as_lists
from lm.class_lm import train_class_lm
from lm.corpus import Corpus
from lm.errors import InputError
from lm.files import StrPath
from lm.kneser_ney import train_kneser_ney
from lm.model import LanguageModel, check_order
from lm.model_m import Regulariser, Templates, train_model_m
from lm.soft import Labelled, train_soft, train_soft_class_lm
from lm.vocab import Vocabulary
from rescore.data.directory import Text, read_corpus
from rescore.fitting.classes import Classing
from rescore.fitting.inputs import lists_as_tokens, spans_on_tokens
from rescore.text.normaliser import TextNormaliser

ModelType: TypeAlias = Literal["model-m", "kn", "class-lm", "mixture", "lstm"]

ORDER = 4

_MAY_BE_SOFT = "model-m", "class-lm"
_NOT_SOFT = "--viterbi is for soft classes, and this model has none. Leave it out."


def train_model(
    text: Text,
    type: ModelType = "model-m",
    order: int = ORDER,
    *,
    classes: StrPath | Classes | None = None,
    vocab: StrPath | Vocabulary | None = None,
    ids: bool | None = None,
    dev: Text | None = None,
    normalise: bool = False,
    language: str = "en",
    states: bool = False,
    viterbi: bool = False,
    l1: float = Regulariser.l1,
    variance: float = Regulariser.variance,
    tolerance: float | None = None,
    **options: Any,
) -> LanguageModel:
    """Train a model. One that needs `classes` and has none makes them, by `Classing`'s `options`.

    With a fixed `vocab`, every other word of the text is trained as `<unk>`. `dev` is held-out text
    for a mixture or an LSTM. Model M reads the dialog state if `states` is set. Classes are
    soft by default where a listed member has several words.

    With `normalise`, it learns the tokens that a system makes of text in `language`, whatever the
    case and punctuation of the text, `dev` and the lists.
    """
    check_order(order)
    classing, regulariser = Classing(**options), Regulariser(l1, variance)
    seed = classing.seed or 0
    if type == "lstm":  # The seed is the network's.
        classing = replace(classing, seed=None)
    if not (tolerance or 0) >= 0:
        raise InputError(f"The tolerance must be 0 or more, not {tolerance}.")
    tuned = states or regulariser != Regulariser() or tolerance is not None
    _check_options(type, classing, classes is not None, dev is not None, tuned)
    if type == "lstm" and order != ORDER:
        raise InputError("An LSTM reads the whole sentence so far. Leave out --order.")
    if viterbi and type not in _MAY_BE_SOFT:
        raise InputError(_NOT_SOFT)
    if language != "en" and not normalise:
        raise InputError("--language says how to normalise the text. Give --normalise too.")
    if vocab is not None and not isinstance(vocab, Vocabulary):
        vocab = Vocabulary.read(vocab)
    held_out = None if dev is None else read_corpus(dev, ids)
    opened = classing.reader(text, ids)
    corpus = _text_of(opened)
    made = None if classes is None else load_classes(classes)
    if normalise:
        normaliser = TextNormaliser.for_texts(language, corpus)
        opened = _as_tokens(opened, normaliser)
        corpus = _text_of(opened)
        held_out = held_out and normaliser(held_out)
        if classing.predefined:
            lists = as_lists(classing.predefined, classes=True)
            classing = replace(classing, predefined=lists_as_tokens(lists, normaliser))
        if isinstance(made, dict):  # Of a token's written forms, the first gives its class.
            made = {" ".join(normaliser.phrase(w)): name for w, name in reversed(made.items())}
    if type == "kn":
        return train_kneser_ney(corpus, order, vocab)
    if type == "mixture":
        from rescore.fitting.mixing import train_mixture

        return train_mixture(
            corpus,
            order=order,
            vocab=vocab,
            held_out=held_out,
            predefined=classing.predefined,
            pos=bool(classing.pos),
        )
    if made is None and (type != "lstm" or classing != Classing()):
        scheme = classing.scheme(opened, vocab)
        soft = classing.is_soft(default=type in _MAY_BE_SOFT and scheme.has_phrases)
        corpus, made = scheme.text, scheme.soft() if soft else scheme.hard(vocab)
    if isinstance(made, Labelled):
        if type not in _MAY_BE_SOFT:
            raise InputError(f"--type {type} takes hard classes only, and these are soft.")
        labelled = _labelling_of(corpus, made)
        if type == "class-lm":
            return train_soft_class_lm(labelled, order, vocab, viterbi=viterbi)
        return train_soft(
            labelled,
            _templates(order, corpus, states),
            vocab,
            viterbi=viterbi,
            regulariser=regulariser,
            tolerance=tolerance,
        )
    if viterbi:
        raise InputError(_NOT_SOFT)
    if type == "lstm" or made is None:
        from lm.lstm import train_lstm

        return train_lstm(corpus, vocab=vocab, classes=made, held_out=held_out, seed=seed)
    if type == "class-lm":
        return train_class_lm(corpus, made, order, vocab)
    templates = _templates(order, corpus, states)
    return train_model_m(
        corpus, made, templates, vocab, regulariser=regulariser, tolerance=tolerance
    )


def with_states(templates: Templates) -> Templates:
    """Also read the dialog state: alone, and with the last class."""
    return Templates([*templates.class_factor, "s", "s c1"], [*templates.word_factor, "s"])


def _text_of(opened: Corpus | Annotation) -> Corpus:
    return opened if isinstance(opened, Corpus) else opened.text


def _as_tokens(opened: Corpus | Annotation, normaliser: TextNormaliser) -> Corpus | Annotation:
    if isinstance(opened, Corpus):
        return normaliser(opened)
    text, starts = normaliser.split(opened.text)
    layers = opened.entities, opened.concepts
    return Annotation(
        text, *(spans_on_tokens(x, text, starts, np.arange(len(text))) for x in layers)
    )


def _templates(order: int, corpus: Corpus, states: bool) -> Templates:
    if states and not corpus.states:
        raise InputError(
            f"{corpus.source}: has no dialog states. Give a data directory that has utt2state."
        )
    return with_states(Templates.ngrams(order)) if states else Templates.ngrams(order)


def _labelling_of(corpus: Corpus, labelled: Labelled) -> Labelled:
    """Soft classes that were saved, on the text that they must have been made for."""
    ours, theirs = (Vocabulary.of(corpus.words).encode(x) for x in (corpus, labelled.text))
    if not (np.array_equal(ours.offsets, theirs.offsets) and (ours.values == theirs.values).all()):
        raise InputError(
            f"{labelled.text.source}: these soft classes label another text than {corpus.source}. "
            "Make them again for this one."
        )
    return replace(labelled, text=corpus)


def _check_options(type: str, classing: Classing, given: bool, dev: bool, tuned: bool) -> None:
    """No option is silently ignored."""
    if type not in get_args(ModelType):
        raise InputError(f"{type!r} is not a type of model: use {', '.join(get_args(ModelType))}.")
    if type == "kn" and (given or classing != Classing()):
        raise InputError("A Kneser-Ney model has no classes. Leave out --classes and the like.")
    mixable = [Classing(predefined=classing.predefined, pos=pos) for pos in (None, "hard")]
    if type == "mixture" and (given or classing not in mixable):
        raise InputError("A mixture makes its own classes. It takes --predefined and --pos hard.")
    if given and classing != Classing():
        raise InputError("Give either --classes or the options that make classes, not both.")
    if dev and type not in ("mixture", "lstm"):
        raise InputError("Only --type mixture and lstm use held-out text. Leave out --dev.")
    if tuned and type != "model-m":
        raise InputError("--states, --l1, --variance and --tolerance are for --type model-m only.")
