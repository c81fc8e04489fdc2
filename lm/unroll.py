"""A finite-state model written out whole: every state, with an arc for every token."""

from dataclasses import dataclass

import numpy as np

from lm.approximate import is_backoff, own_phrases
from lm.errors import InputError
from lm.model import LanguageModel
from lm.ngram_tree import Grams, extend, price, unigrams
from lm.vocab import BOS, EOS


@dataclass(frozen=True)
class Unrolled:
    """Both tables are [state, token]. State 0 is the start, and `</s>` holds the final costs."""

    targets: np.ndarray
    costs: np.ndarray


def unroll(model: LanguageModel, max_arcs: int, fan_out: int = 0) -> Unrolled:
    """Write out a model of bounded memory, with no back-off arcs: each path is a sentence.

    `fan_out` is how many arcs the caller will give each state, if more than one for each token.
    """
    size = len(model.vocab)
    tree = _histories(model, max(size, fan_out), max_arcs)
    tokens = np.arange(size, dtype=np.int32)
    # State 0 is for now the empty history. A word leads to the longest history that ends with it.
    targets = [(tokens + 1)[None] if tree else np.zeros((1, size), np.int32)]
    costs = [price(model, [], np.zeros(size, np.int32), tokens)]
    first = 1
    for n, grams in enumerate(tree, 1):
        first += len(grams)
        targets.append(targets[-1][grams.suffixes])
        if n < len(tree):
            targets[-1][tree[n].contexts, tree[n].words] = first + np.arange(len(tree[n]))
        contexts = np.repeat(np.arange(len(grams), dtype=np.int32), size)
        costs.append(price(model, tree[:n], contexts, np.tile(tokens, len(grams))))
    whole = Unrolled(np.concatenate(targets), np.concatenate(costs).reshape(-1, size))
    return _reachable(whole, whole.targets[0, BOS])


def _histories(model: LanguageModel, fan_out: int, max_arcs: int) -> list[Grams]:
    """What the model can tell apart: a back-off model's own n-grams, or else every n-gram."""
    size, memory = len(model.vocab), model.memory or 0
    tree = [unigrams(size)][:memory]
    if is_backoff(model):
        phrases = own_phrases(model, memory + 1)
        ends = phrases.values
        for _ in range(1, memory):
            grams, ends = extend(phrases, ends)
            tree.append(grams)
        _check_size(1 + sum(map(len, tree)), fan_out, max_arcs)
        return tree
    _check_size(1 + sum(size * (size - 1) ** n for n in range(memory)), fan_out, max_arcs)
    for n in range(1, memory):  # Any token but <s> may follow any history.
        pairs = np.arange(len(tree[-1]) * (size - 1), dtype=np.int32)
        contexts, places = np.divmod(pairs, size - 1)
        suffixes = tree[-1].suffixes[contexts] * (size - 1) + places if n > 1 else places + 1
        tree.append(Grams(contexts, places + 1, suffixes))
    return tree


def _check_size(states: int, fan_out: int, max_arcs: int) -> None:
    if states * fan_out > max_arcs:
        raise InputError(
            f"The exact automaton would have about {states:.2g} states and {states * fan_out:.2g} "
            f"arcs, and the limit is {max_arcs:,}. Use --arpa and Kaldi's arpa2fst for an "
            "approximation, train with a lower --order, or raise --max-arcs."
        )


def _reachable(whole: Unrolled, start: int) -> Unrolled:
    numbers = np.full(len(whole.targets), -1, np.int32)
    rounds, count = [np.array([start])], 0
    while len(states := rounds[-1]):
        numbers[states] = count + np.arange(len(states))
        count += len(states)
        met = np.zeros(len(numbers), bool)
        met[whole.targets[states, EOS + 1 :][whole.costs[states, EOS + 1 :] < np.inf]] = True
        rounds.append(np.flatnonzero(met & (numbers < 0)))
    states = np.concatenate(rounds)
    return Unrolled(numbers[whole.targets[states]], whole.costs[states])
