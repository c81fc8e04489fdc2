"""ARPA files for other tools, and smaller models."""

from lm.approximate import approximate
from lm.arpa import write_arpa
from lm.backoff import BackoffModel
from lm.errors import InputError
from lm.files import StrPath
from lm.model_m import ModelM, Regulariser
from lm.model_m.prune import prune_model_m
from rescore.data.directory import Text, read_corpus
from rescore.formats.outputs import check_outputs
from rescore.system.models import Model, as_model


def export_arpa(
    model: Model,
    path: StrPath,
    order: int | None = None,
    size: int | None = None,
    text: Text | None = None,
    ids: bool | None = None,
) -> BackoffModel:
    """Write a normalised back-off approximation, of at most `size` n-grams, and return it."""
    check_outputs([path], [model, text], "model")
    corpus = None if text is None else read_corpus(text, ids)
    approximation = approximate(as_model(model), order, size, corpus)
    write_arpa(approximation, path)
    return approximation


def prune_model(
    model: Model,
    text: Text,
    size: int,
    ids: bool | None = None,
    l1: float = Regulariser.l1,
    variance: float = Regulariser.variance,
) -> ModelM:
    """A Model M of at most `size` weights, given its training text and penalties."""
    ready = as_model(model)
    if not isinstance(ready, ModelM):
        raise InputError(
            f"Only one Model M with hard classes can be pruned, not a {ready.kind} model. "
            "Prune a mixture's members before mixing them, or use export --arpa with --size."
        )
    return prune_model_m(ready, read_corpus(text, ids), size, Regulariser(l1, variance))
