"""Model files of every kind."""

from pathlib import Path

from lm import store
from lm.arpa import read_arpa, write_arpa
from lm.backoff import BackoffModel
from lm.errors import InputError
from lm.files import StrPath
from lm.model import LanguageModel

store.declare_homes(
    {
        "model-m": "lm.model_m",
        "soft": "lm.soft",
        "class-lm": "lm.class_lm",
        "mixture": "lm.mixture",
        "lstm": "lm.lstm",
    }
)


def load_model(path: StrPath) -> LanguageModel:
    """Open a model made by rescore, or an ARPA file."""
    if store.is_stored(path):
        return store.load(path, LanguageModel, "language model")  # type: ignore[type-abstract]
    return read_arpa(path)


def names_arpa(path: StrPath) -> bool:
    return ".arpa" in Path(path).suffixes[-2:]


def save_model(model: LanguageModel, path: StrPath) -> None:
    """Write an ARPA file if the name ends in .arpa or .arpa.gz, and our own format otherwise."""
    if not names_arpa(path):
        store.save(model, path)
    elif isinstance(model, BackoffModel):
        write_arpa(model, path)
    else:
        raise InputError(f"{path}: only a back-off model can be saved as ARPA. Use another name.")
