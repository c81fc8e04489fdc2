"""Running a system over lattices."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from lm.automaton import NO_WORD
from lm.corpus import Corpus
from lm.errors import InputError
from lm.files import StrPath
from lm.load import load_model
from lm.model import LanguageModel
from lm.ragged import Ragged, offsets_of
from rescore.costs.columns import Column, ModelCost, TableCost
from rescore.data.directory import LabelTable
from rescore.data.lattice import FINAL, LMWT, Lattices
from rescore.data.lists import AC_COST, LM_COST, RECOGNISER_COSTS
from rescore.data.paths import Paths
from rescore.data.symbols import Symbols
from rescore.formats.kaldi_io import open_archive
from rescore.formats.kaldi_lattice import encode_lattices
from rescore.formats.lattice_source import map_lattices
from rescore.formats.outputs import check_outputs
from rescore.lattices.compose import Term, compose
from rescore.lattices.grammar import Grammar
from rescore.lattices.terms import Backoff, model_term, old_lm_term
from rescore.system.system import SYSTEM_FILE, System

log = logging.getLogger(__name__)

MAX_ARCS = 20_000
_MARGIN = 0.01  # The lead that keeps a choice safe from rounding to float32.


def rescore_lattices(
    system: System | LanguageModel | StrPath,
    lattices: StrPath,
    out: StrPath,
    words: StrPath,
    old_lm: StrPath | None = None,
    backoff: Backoff | None = None,
    max_arcs: int | None = None,
    n: int = 300,
    lmwt: float = LMWT,
    nbest: bool = False,
    utt2state: StrPath | None = None,
) -> None:
    """Write lattices whose best path at LMWT 10 is the system's choice. Only graph costs change.

    Given `old_lm` (ARPA or G.fst), the weight of lm_cost goes to that model alone, and the rest of
    the graph cost stays as it is; a model in place of the system then simply replaces it.
    A system that is not finite-state, or any with `nbest`, keeps the `n` best paths at `lmwt`.
    """
    if backoff and not old_lm:
        raise InputError("--backoff says how to take the old LM out. Give --old-lm too.")
    check_outputs([out], [system, lattices, words, old_lm, utt2state], "lattices")
    symbols = Symbols.read(words)
    old = old_lm_term(old_lm, symbols, backoff) if old_lm else None
    rescorer = _Rescorer(_as_system(system, swap=bool(old)), symbols, old)
    states = LabelTable(utt2state) if utt2state else LabelTable.find(lattices, "utt2state")
    terms = None if nbest else rescorer.terms
    if max_arcs is None:  # Back-off models forget enough to stay small.
        max_arcs = 0 if all(isinstance(t.automaton, Grammar) for t in terms or ()) else MAX_ARCS
    if terms is None and not nbest:
        log.info("The system is not finite-state: rescoring the %d best paths of each lattice.", n)

    with open_archive(out) as archive:

        def work(batch: Lattices, _: Symbols) -> tuple[Ragged, int]:
            if terms is None:
                result, pruned = rescorer.through_lists(Paths.best(batch, n, lmwt), states), 0
            else:
                result, pruned = rescorer.composed(batch, terms, max_arcs or np.inf)
            for i in np.flatnonzero(result.starts < 0):
                log.warning("%s", batch.error(i, "has no path that the system allows."))
            return encode_lattices(result, archive.text), pruned

        pruned = 0
        for entries, count in map_lattices(work, lattices, symbols):
            archive.write(entries)
            pruned += count
    if pruned:
        log.info("%d lattices passed --max-arcs %d, and were pruned.", pruned, max_arcs)


@dataclass(frozen=True)
class _Rescorer:
    system: System
    symbols: Symbols
    old: Term | None

    @cached_property
    def columns(self) -> list[tuple[float, Column]]:
        """The columns that count, with weights on the scale of graph costs."""
        weights = self.system.weights
        return [(self.scale * weights[n], c) for n, c in self.system.columns.items() if weights[n]]

    @cached_property
    def scale(self) -> float:
        """What makes the acoustic weight 1 / LMWT."""
        columns, weights = self.system.columns.items(), self.system.weights
        weight = sum(weights[name] for name, column in columns if _reads(column, AC_COST))
        return 1 / (LMWT * weight) if weight > 0 else 1.0

    @cached_property
    def tokens(self) -> Corpus:
        """A sentence for each symbol. One that is several tokens stays one word, as on its arcs."""
        normaliser, words = self.system.normaliser, self.symbols.words
        split = (normaliser.tokens(word) if normaliser else [word] for word in words)
        rows = [
            parts if len(parts) < 2 else [word] for word, parts in zip(words, split, strict=True)
        ]
        tokens = [token for row in rows for token in row]
        return Corpus(tokens, Ragged.positions(offsets_of([len(row) for row in rows])))

    def table_weight(self, table: str) -> float:
        return sum(weight for weight, column in self.columns if _reads(column, table))

    @cached_property
    def word_costs(self) -> np.ndarray:
        """For each symbol, and then for the sentence end."""
        costs = np.zeros(len(self.symbols.words) + 1)
        for weight, column in self.columns:
            if (own := column.token_costs(self.tokens.words)) is not None:
                costs[:-1] += weight * self.tokens.sentences.sums(own)
        return np.where(np.append(self.symbols.silent, False), 0, costs)

    @property
    def terms(self) -> list[Term] | None:
        """The models to compose with, or None if the system needs whole lists."""
        if self.system.shortlist or self.system.risk_scale:
            return None
        terms = []
        for weight, column in self.columns:
            if model := column.forward_model:
                tokens = replace(self.tokens, words=column.model_words(self.tokens.words))
                if not (term := model_term(weight, model, self.symbols, spellings=tokens)):
                    return None
                terms.append(term)
            elif column.token_costs([]) is None and not _reads(column, *RECOGNISER_COSTS):
                return None
        if self.old and (weight := self.table_weight(LM_COST) - 1):
            terms.append(replace(self.old, weight=weight))
        return terms

    def composed(self, batch: Lattices, terms: list[Term], max_arcs: float) -> tuple[Lattices, int]:
        words = self._words(batch)
        graph = self.word_costs.take(words)
        weights = {"graph": 1 if self.old else self.table_weight(LM_COST)}
        weights["acoustic"] = round(self.table_weight(AC_COST) - 1 / LMWT, 12)
        for name, weight in weights.items():
            if weight:
                graph += weight * batch.arcs[name].astype(np.float64)
        return compose(batch, words, graph, terms, max_arcs)

    def through_lists(self, paths: Paths, states: LabelTable | None) -> Lattices:
        lists = paths.lists(self.symbols)
        acoustic, graph = lists.costs[AC_COST], lists.costs[LM_COST]
        if states:
            lists = lists.with_states(states.labels(lists.utterances))
        if self.old:
            tokens = paths.arcs.map(self.old.tokens.values[self._words(paths.lattices)])
            old = self.old.automaton.sentence_costs(tokens)
            # The rest of the graph cost joins the acoustic cost, whose weight keeps it as it is.
            lists = replace(lists, costs={AC_COST: acoustic + LMWT * (graph - old), LM_COST: old})
        totals = self.scale * self.system.total_costs(lists)
        chosen = lists.cheapest(totals)
        stuck = chosen[totals[chosen] == np.inf]  # With all ruled out, the first pass stands.
        totals[stuck] = (graph + acoustic / LMWT)[stuck]
        others = totals.copy()
        others[chosen] = np.inf
        totals[chosen] = np.minimum(totals[chosen], others[lists.cheapest(others)] - _MARGIN)
        return paths.tree(totals - graph - acoustic / LMWT).connected()

    def _words(self, batch: Lattices) -> np.ndarray:
        """Each arc's symbol, checked against the models. A final weight is one past the last."""
        words = self.symbols.rows(batch.arcs["label"], batch.source)
        labels = batch.arcs["label"][:: len(words) // 500 + 1]
        sample = self.symbols.corpus(Ragged.from_lengths(labels, [len(labels)]), batch.source)
        self.system.check(sample, may_be_ids=True)
        words[batch.targets == FINAL] = len(self.symbols.words)
        if self.old and (lacking := self.old.tokens.values.take(words) < NO_WORD).any():
            arc = lacking.argmax()
            problem = f"has {self.symbols.words[words[arc]]!r}, which the old LM lacks."
            raise batch.arc_error(arc, f"{problem} Give the LM that the lattices were made with.")
        return words


def _reads(column: Column, *tables: str) -> bool:
    return any(table in tables for table in column.tables)


def _as_system(system: System | LanguageModel | StrPath, swap: bool) -> System:
    if isinstance(system, System):
        return system
    if not isinstance(system, LanguageModel):
        if not Path(system).is_file() or Path(system).name == SYSTEM_FILE:
            return System.load(system)
        system = load_model(system)
    columns = {AC_COST: TableCost(AC_COST), LM_COST: TableCost(LM_COST), "lm1": ModelCost(system)}
    share = 1.0 if swap else 0.5
    return System(columns, {AC_COST: 1 / LMWT, LM_COST: 1 - share, "lm1": share})
