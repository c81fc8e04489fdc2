"""MODEL arguments."""

from pathlib import Path
from typing import TypeAlias

from lm import store
from lm.errors import InputError
from lm.files import StrPath
from lm.load import load_model
from lm.model import LanguageModel
from rescore.system.system import System

Model: TypeAlias = StrPath | LanguageModel


def as_model(model: Model) -> LanguageModel:
    """A model, its file, or the folder of a system, which stands for its first model."""
    if isinstance(model, LanguageModel):
        return model
    if not Path(model).is_dir():
        return load_model(model)
    for column in System.load(model).columns.values():
        if first := column.forward_model:
            return first
    raise InputError(f"{model}: this system has no language model.")


def describe(path: StrPath) -> dict[str, object]:
    """Facts about a model, a system or a router."""
    if Path(path).is_dir():
        return System.load(path).describe()
    if not store.is_stored(path):
        return load_model(path).describe()
    describe_it = getattr(store.load(path, store.Stored, "model"), "describe", None)
    if not describe_it:
        raise InputError(f"{path}: not a model, a system or a router.")
    return describe_it()
