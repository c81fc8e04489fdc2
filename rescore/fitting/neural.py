"""The neural columns of `fit --neural`. Importing this module needs torch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from operator import call

from classing.lists import Lists
from classing.schemes import Scheme
from lm.corpus import Corpus
from lm.files import StrPath
from lm.jobs import parallel
from lm.lstm import train_lstm
from rescore.costs.columns import Column, ModelCost
from rescore.costs.dev import Dev
from rescore.costs.lexicon import Lexicon
from rescore.costs.tuner import tune_weights
from rescore.costs.weighted import WeightedSum
from rescore.neural import TopOfList
from rescore.neural.causal_lm import CausalLm

_COPIES = 8  # Of the text, with other entities in it.


@dataclass(frozen=True)
class NeuralTrainer:
    text: Corpus
    lexicon: Lexicon
    dev: Dev
    entities: Lists | None = None

    def forward(
        self, base: Mapping[str, Column], causal_lm: StrPath | None, fine_tune: bool = True
    ) -> tuple[Column, TopOfList | None]:
        """The LSTM, and the causal LM if one is named. They train side by side.

        `base` is the cheap columns that, with the LSTM, pick the top of each list for the causal
        LM: the recogniser's costs, lengths and a count LM. None may have been learned from DEV.
        """
        if not causal_lm:
            return self.lstm(), None
        pretrained = CausalLm.from_pretrained(causal_lm)  # A wrong name should cost no wait.
        tasks: list[Callable[[], Column]] = [
            lambda: pretrained.fine_tune(self.text, self._copies) if fine_tune else pretrained,
            self.lstm,
        ]
        tuned, lstm = parallel(call, tasks)
        cheap = {**base, "lstm": lstm}
        weights = tune_weights(self.dev, {n: x.costs(self.dev.lists) for n, x in cheap.items()})
        return lstm, TopOfList(tuned, WeightedSum(cheap, weights), "lstm")

    def lstm(self, backward: bool = False) -> Column:
        texts = self.text, self.dev.references, *self._copies
        text, held_out, *copies = (x.reversed() if backward else x for x in texts)
        model = train_lstm(text, self.lexicon.vocab, self._classes, held_out, substitutions=copies)
        return ModelCost(model, backward, self.lexicon)

    @cached_property
    def _classes(self) -> Mapping[str, str]:
        return Scheme(self.text, self.entities).hard(self.lexicon.vocab)

    @cached_property
    def _copies(self) -> list[Corpus]:
        lists = self.entities
        return [lists.substitute(self.text, seed) for seed in range(_COPIES)] if lists else []
