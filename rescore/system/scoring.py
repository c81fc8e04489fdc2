"""Costs and perplexities of text."""

from collections.abc import Iterator
from typing import NamedTuple

from lm import printing
from lm.files import StrPath
from lm.jobs import parallel, progress
from lm.model import Perplexity
from lm.ragged import Ragged
from lm.table import Table
from lm.vocab import EOS, SPECIAL
from rescore.data.directory import Text, read_corpus
from rescore.data.symbols import Symbols
from rescore.formats.kaldi_io import open_archive
from rescore.formats.kaldi_tables import sentences_of, table_blocks
from rescore.formats.outputs import check_outputs
from rescore.system.models import Model, as_model


class WordCost(NamedTuple):
    word: str
    cost: float
    known: bool


def perplexity(model: Model, text: Text, ids: bool | None = None) -> Perplexity:
    return as_model(model).perplexity(read_corpus(text, ids))


def word_costs(model: Model, text: Text, ids: bool | None = None) -> Iterator[list[WordCost]]:
    """For each sentence, the cost of each word and then of `</s>`."""
    ready, corpus = as_model(model), read_corpus(text, ids)
    ready.vocab.check_fit(corpus)
    costs = ready.word_costs(corpus)
    known = [*(~ready.vocab.missing(corpus.words)).tolist(), True]
    words = [*corpus.words, SPECIAL[EOS]]
    for row in range(len(corpus)):
        pairs = zip([*corpus.sentences[row].tolist(), -1], costs[row].tolist(), strict=True)
        yield [WordCost(words[word], cost, known[word]) for word, cost in pairs]


def score(
    model: Model,
    words_text: StrPath,
    out: StrPath = "-",
    per_word: bool = False,
    words: StrPath | None = None,
) -> None:
    """Write "key cost" for each "key words..." row, in order; or the cost of each word.

    Both tables may be Kaldi specifiers. Rows of word ids need `words`, a words.txt.
    """
    check_outputs([out], [model, words_text, words], "table")
    ready, symbols = as_model(model), Symbols.read(words) if words else None

    def score_block(block: tuple[bytes, StrPath, int]) -> Ragged:
        table = Table.parse(*block)
        if block[2] == 1:  # The first block shows whether this is a table at all.
            table.require_plain_keys()
            table.require_distinct_keys("Each line must start with a key of its own.")
        corpus = sentences_of(table, symbols)
        if block[2] == 1:
            ready.vocab.check_fit(corpus)
        if per_word:
            costs = printing.decimal_rows(ready.word_costs(corpus), 5)
        else:
            costs = printing.decimals(ready.sentence_costs(corpus), 5)
        keys = Ragged.from_spans(table.data, *table.spans(table.keys))
        return printing.paste([keys, costs], end="\n")

    with open_archive(out) as archive:  # Kaldi reads text entries whatever the specifier says.
        for entries in progress(parallel(score_block, table_blocks(words_text)), "scoring"):
            archive.write(entries)
