"""A model as an exact OpenFst acceptor."""

import re

import kaldifst
import numpy as np

from lm import printing
from lm.errors import InputError
from lm.files import StrPath, replacing
from lm.ragged import Ragged
from lm.unroll import Unrolled, unroll
from lm.vocab import EOS, UNK
from rescore.data.symbols import EPSILON, Symbols
from rescore.formats.outputs import check_outputs
from rescore.system.models import Model, as_model

MAX_ARCS = 10_000_000  # 160 MB on disk.
_ARCS_AT_ONCE = 1 << 20
_AUXILIARY = re.compile(r"#\d+").fullmatch  # Kaldi's disambiguation symbols.


def export_fst(
    model: Model, path: StrPath, words: StrPath | None = None, max_arcs: int = MAX_ARCS
) -> dict[str, object]:
    """Write a binary FST whose cheapest path for a sentence has the model's cost; say its size.

    Labels are the ids of `words`, a Kaldi words.txt, or else the model's own. A word that the model
    lacks is priced as `<unk>`.
    """
    check_outputs([path], [model, words], "model")
    ready = as_model(model)
    automaton = ready.automaton()
    if not automaton:
        raise InputError(f"This {ready.kind} is not finite-state. Use --arpa for an approximation.")
    own = [word for word in ready.vocab.words[UNK:] if word != EPSILON]
    symbols = Symbols.read(words) if words else Symbols.of(own, "the model")
    spoken = np.flatnonzero(~symbols.silent & [not _AUXILIARY(word) for word in symbols.words])
    tokens = automaton[1].take(ready.vocab.ids(symbols.words)[spoken])
    labels = symbols.ids[spoken][tokens.rows]
    unrolled = unroll(automaton[0], max_arcs, len(labels))
    fst = kaldifst.compile(
        _as_text(unrolled, tokens.values, labels), acceptor=True, keep_state_numbering=True
    )
    table = kaldifst.SymbolTable("words")
    for word, label in symbols.by_word.items():
        table.add_symbol(word, label)
    fst.input_symbols = fst.output_symbols = table
    kaldifst.arcsort(fst, "ilabel")
    with replacing(path) as scratch:
        if not fst.write(str(scratch)):
            raise OSError(f"{path}: cannot be written.")
    return {"states": fst.num_states, "arcs": sum(map(fst.num_arcs, range(fst.num_states)))}


def _as_text(unrolled: Unrolled, tokens: np.ndarray, labels: np.ndarray) -> str:
    states = np.arange(len(unrolled.costs))
    names, spelt = printing.decimals(states, 0), printing.decimals(labels, 0)
    final = np.flatnonzero(unrolled.costs[:, EOS] < np.inf)
    pieces = []
    for block in np.array_split(states, 1 + len(states) * len(tokens) // _ARCS_AT_ONCE):
        rows, columns = np.nonzero(unrolled.costs[block][:, tokens] < np.inf)
        arcs = block[rows], tokens[columns]
        fields: list[Ragged] = [names.take(arcs[0]), names.take(unrolled.targets[arcs])]
        fields += [spelt.take(columns), printing.decimals(unrolled.costs[arcs], 6)]
        pieces.append(printing.lines(fields))
    pieces.append(
        printing.lines([names.take(final), printing.decimals(unrolled.costs[final, EOS], 6)])
    )
    return b"".join(pieces).decode()
