"""From text to classes and language models."""

from collections.abc import Mapping
from typing import Literal, TypeAlias

from classing.cluster import Method, cluster
from classing.files import read_classes
from lm.errors import InputError
from lm.files import StrPath
from lm.kneser_ney import train_kneser_ney
from lm.model import LanguageModel, check_order
from lm.model_m import Regulariser, train_model_m
from lm.model_m.train import TOLERANCE
from lm.vocab import Vocabulary
from rescore.data import Text, read_corpus

ModelType: TypeAlias = Literal["model-m", "kn"]


def make_classes(
    text: Text, num: int | None = None, method: Method = "auto", ids: bool | None = None
) -> dict[str, str]:
    """Cluster the words of `text` into `num` classes."""
    return cluster(read_corpus(text, ids), num, method)


def train_model(
    text: Text,
    type: ModelType = "model-m",
    order: int = 4,
    *,
    classes: StrPath | Mapping[str, str] | None = None,
    vocab: StrPath | Vocabulary | None = None,
    ids: bool | None = None,
    l1: float = Regulariser.l1,
    variance: float = Regulariser.variance,
    tolerance: float = TOLERANCE,
) -> LanguageModel:
    """Train a model. Model M clusters the text itself unless it is given `classes`.

    With a fixed `vocab`, every other word of the text is trained as `<unk>`.
    """
    check_order(order)
    corpus = read_corpus(text, ids)
    if vocab is not None and not isinstance(vocab, Vocabulary):
        vocab = Vocabulary.read(vocab)
    if type == "kn":
        if classes is not None:
            raise InputError("A Kneser-Ney model has no classes. Leave out --classes.")
        return train_kneser_ney(corpus, order, vocab)
    if type != "model-m":
        raise InputError(f"{type!r} is not a type of model.")
    if classes is None:
        classes = cluster(vocab.restrict(corpus) if vocab else corpus)
    elif not isinstance(classes, Mapping):
        classes = read_classes(classes)
    regulariser = Regulariser(l1, variance)
    return train_model_m(
        corpus, classes, order, vocab, regulariser=regulariser, tolerance=tolerance
    )
