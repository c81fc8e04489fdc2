"""Costs and perplexities of text."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lm import printing
from lm.corpus import Corpus
from lm.files import StrPath, open_output
from lm.jobs import parallel, progress
from lm.model import Perplexity
from lm.ragged import Ragged
from lm.table import Table, read_blocks
from lm.vocab import EOS, SPECIAL
from rescore.data import Text, read_corpus
from rescore.models import Model, as_model


class WordCost(NamedTuple):
    word: str
    cost: float
    known: bool


def perplexity(model: Model, text: Text, ids: bool | None = None) -> Perplexity:
    return as_model(model).perplexity(read_corpus(text, ids))


def word_costs(model: Model, text: Text, ids: bool | None = None) -> Iterator[list[WordCost]]:
    """For each sentence, the cost of each word and then of `</s>`."""
    ready, corpus = as_model(model), read_corpus(text, ids)
    costs = ready.word_costs(corpus)
    known = [*(~ready.vocab.missing(corpus.words)).tolist(), True]
    words = [*corpus.words, SPECIAL[EOS]]
    for row in range(len(corpus)):
        pairs = zip([*corpus.sentences[row].tolist(), -1], costs[row].tolist(), strict=True)
        yield [WordCost(words[word], cost, known[word]) for word, cost in pairs]


def score(model: Model, words_text: StrPath, out: StrPath = "-", per_word: bool = False) -> None:
    """Write "key cost" for each "key words..." row, in order; or the cost of each word."""
    ready = as_model(model)

    def score_block(block: tuple[bytes, StrPath, int]) -> bytes:
        table = Table.parse(*block)
        corpus = Corpus.from_table(table, skip=1)
        if per_word:
            each = ready.word_costs(corpus)
            places = Ragged(np.arange(len(each.values), dtype=np.int32), each.offsets)
            costs = printing.spell(printing.decimals(each.values, 5), places)
        else:
            costs = printing.decimals(ready.sentence_costs(corpus), 5)
        return printing.lines([Ragged.from_spans(table.data, *table.spans(table.keys)), costs])

    with open_output(out) as stream:
        stream.writelines(progress(parallel(score_block, read_blocks(words_text)), "scoring"))
