"""Models, ARPA files and G.fst as terms of a composition, over the words of a words.txt."""

from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from lm.automaton import NO_WORD
from lm.backoff import BackoffModel
from lm.corpus import Corpus
from lm.errors import InputError
from lm.files import StrPath
from lm.load import load_model
from lm.model import LanguageModel
from lm.ragged import Ragged
from lm.vocab import EOS, is_unknown
from rescore.data.symbols import Symbols
from rescore.formats.kaldi_fst import is_fst, read_fst
from rescore.lattices.automata import Histories
from rescore.lattices.compose import Term
from rescore.lattices.grammar import END, Grammar

Backoff: TypeAlias = Literal["epsilon", "exact"]

_MAX_MEMORY = 6  # With longer histories, a composed lattice is little but a tree of its paths.


def model_term(
    weight: float,
    model: LanguageModel,
    symbols: Symbols,
    epsilon: bool = False,
    spellings: Corpus | None = None,
) -> Term | None:
    """None if composing with the model would not give its own costs, or would blow up.

    `spellings` has a sentence for each symbol: the model's word for it, or none if it is silent.
    """
    if model.reads_states or model.sums_paths or not (found := model.automaton()):
        return None
    inner, choices = found
    if weight < 0 and choices.lengths.max() > 1:
        return None  # The best path would take the dearest classes.
    words = model.vocab.ids(symbols.words)
    if spellings:
        spoken = spellings.sentences.lengths > 0
        words[spoken], words[~spoken] = model.vocab.ids(spellings.words), len(choices)
    tokens = _tokens(choices, np.append(words, EOS), symbols)
    if isinstance(inner, BackoffModel):
        return Term(weight, Grammar.from_model(inner, epsilon) or Histories(inner), tokens)
    return Term(weight, Histories(inner), tokens) if (inner.memory or 0) <= _MAX_MEMORY else None


def old_lm_term(path: StrPath, symbols: Symbols, backoff: Backoff | None) -> Term:
    """The first pass's LM, with weight -1. Words that a G.fst lacks have a token below NO_WORD."""
    if Path(path).suffix == ".carpa":
        raise InputError(f"{path}: G.carpa cannot be read. Give its ARPA file, or G.fst.")
    if not is_fst(path):
        model = load_model(path)
        if isinstance(model, BackoffModel) and (
            t := model_term(-1, model, symbols, backoff == "epsilon")
        ):
            return t
        raise InputError(f"{path}: the old LM must be an ARPA file or G.fst.")
    fst = read_fst(path)
    known = np.isin(symbols.ids, fst.arcs["label"])
    unknown = (symbols.ids[i] for i, w in enumerate(symbols.words) if is_unknown(w) and known[i])
    labels = np.append(np.where(known, symbols.ids, next(unknown, NO_WORD - 1)), END)
    choices = Ragged.from_matrix(labels.astype(np.int32)[:, None])
    tokens = _tokens(choices, np.arange(len(labels)), symbols)
    return Term(-1, Grammar.from_fst(fst, backoff != "exact"), tokens)


def _tokens(choices: Ragged, words: np.ndarray, symbols: Symbols) -> Ragged:
    """Row `words[i]` of `choices` for each symbol and then the end; NO_WORD where it is silent."""
    choices = Ragged.concatenate([choices, Ragged.from_rows([[NO_WORD]])])
    return choices.take(np.where(np.append(symbols.silent, False), len(choices) - 1, words))
