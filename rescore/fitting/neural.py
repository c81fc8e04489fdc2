"""The neural columns of `fit --neural`. Importing this module needs torch."""

from collections.abc import Callable, Mapping
from operator import call

from classing.lists import Lists
from classing.schemes import Scheme
from lm.corpus import Corpus
from lm.files import StrPath
from lm.jobs import parallel
from lm.lstm import Lstm, train_lstm
from rescore.costs.columns import Column, ModelCost
from rescore.costs.dev import Dev
from rescore.costs.lexicon import Lexicon
from rescore.costs.tuner import tune_weights
from rescore.costs.weighted import WeightedSum
from rescore.neural import TopOfList
from rescore.neural.causal_lm import CausalLm

_COPIES = 8  # Of the text, with other entities in it.


def neural_columns(
    corpus: Corpus,
    lexicon: Lexicon,
    dev: Dev,
    base: Mapping[str, Column],
    entities: Lists | None = None,
    causal_lm: StrPath | None = None,
    *,
    fine_tune: bool = True,
    seed: int = 0,
) -> dict[str, Column]:
    """Train on `corpus`, and return the columns "lstm", "backward_lstm" and "causal_lm".

    `base` is the cheap columns that, with the LSTM, pick the top of each list for the causal LM:
    the recogniser's costs, lengths and a count LM. Leave out any that were learned from `dev`.
    `causal_lm` is a name on the Hugging Face hub, a folder, or None for no such column.
    """
    # First, so that a wrong name is found before any training.
    pretrained = CausalLm.from_pretrained(causal_lm) if causal_lm else None
    vocab = lexicon.vocab
    classes = Scheme(corpus, entities).hard(vocab)
    copies = [entities.substitute(corpus, seed + i) for i in range(_COPIES)] if entities else []

    def lstm(text: Corpus, held_out: Corpus, *copies: Corpus) -> Lstm:
        return train_lstm(text, vocab, classes, held_out, substitutions=copies, seed=seed)

    texts = corpus, dev.references, *copies
    tasks: dict[str, Callable[[], Column]] = {}
    if pretrained:  # The longest task starts first.
        tasks["causal_lm"] = lambda: (
            pretrained.fine_tune(corpus, copies, seed) if fine_tune else pretrained
        )
    tasks["lstm"] = lambda: ModelCost(lstm(*texts), lexicon=lexicon)
    tasks["backward_lstm"] = lambda: ModelCost(lstm(*map(Corpus.reversed, texts)), True, lexicon)
    columns = dict(zip(tasks, parallel(call, list(tasks.values())), strict=True))
    if pretrained:
        cheap = {**base, "lstm": columns["lstm"]}
        weights = tune_weights(dev, {name: x.costs(dev.lists) for name, x in cheap.items()})
        columns["causal_lm"] = TopOfList(
            columns.pop("causal_lm"), WeightedSum(cheap, weights), "lstm"
        )
    return columns
