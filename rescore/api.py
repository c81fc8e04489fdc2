"""The parts of `lm` and `classing` that belong to the public API."""

from classing.files import read_classes, write_classes
from classing.lists import Lists
from lm.corpus import Corpus
from lm.errors import InputError
from lm.jobs import set_jobs
from lm.load import load_model, save_model
from lm.model import LanguageModel

__all__ = [
    "Corpus",
    "InputError",
    "LanguageModel",
    "Lists",
    "load_model",
    "read_classes",
    "save_model",
    "set_jobs",
    "write_classes",
]
