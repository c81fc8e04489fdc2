"""ARPA files."""

import codecs
import logging
import re
from dataclasses import replace

import numpy as np

from lm import printing
from lm.backoff import BackoffModel, Level, ngram_keys
from lm.errors import InputError
from lm.files import StrPath, open_input, open_output
from lm.index import ABSENT, Index, intern
from lm.jobs import parallel
from lm.model import MAX_ORDER
from lm.ragged import Ragged
from lm.table import Table
from lm.vocab import BOS, EOS, SPECIAL, UNK, Vocabulary, spelling_of_unknown

log = logging.getLogger(__name__)

_TO_COST = -np.log(10)
_ROWS_AT_ONCE = 1 << 17
# A preamble may mention \data\, as those of the CMU toolkit do. The real one is followed by counts.
_START = re.compile(rb"\\data\\\s+(#.*\n\s*)*ngram\s*\d+\s*=\s*\d")
_BINARIES = {b"mmap lm http://kheafield.com/": "KenLM", b"SRILM_BINARY_NGRAM": "SRILM"}


def read_arpa(path: StrPath) -> BackoffModel:
    """Read a model that may lack prefixes or suffixes of its n-grams, or `<unk>`."""
    table = Table.parse(*_model_text(path))
    sections = _sections(table)
    sections[0] = _without_repeated_markers(table, sections[0])
    vocab, codes, word_ids = _vocabulary(table, sections[0])
    words = []  # For each order, its n-grams as rows of word ids.
    for n, rows in enumerate(sections, 1):
        fields = table.keys[rows, None] + np.arange(1, n + 1)
        found = codes.find(table.codes[fields])
        if (found == ABSENT).any():
            field = fields[found == ABSENT][:1]
            message = f"{table.strings(field)[0]!r} is not among the 1-grams. Add it there."
            raise table.error(table.row_of(field[0]), message)
        words.append(word_ids[found])

    # Each level takes in the suffixes of all longer n-grams, listed or not.
    levels = []
    ids = [ngrams[:, -1] for ngrams in words]
    first_words, suffixes = np.arange(len(vocab)), np.zeros(len(vocab), np.int32)
    for n, rows in enumerate(sections, 1):
        if n > 1:
            pairs = zip(words[n - 1 :], ids[1:], strict=True)
            parts = [ngram_keys(ngrams[:, -n], suffix) for ngrams, suffix in pairs]
            keys = np.concatenate(parts)
            numbers, firsts = intern(keys)
            ids = np.split(numbers, np.cumsum([len(part) for part in parts])[:-1])
            first_words, suffixes = keys[firsts] & 0xFFFFFFFF, keys[firsts] >> 32
        levels.append(
            Level(first_words, suffixes, *_weights(table, rows, n, ids[0], len(suffixes)))
        )
    _complete_unigrams(levels[0].costs, path)
    return BackoffModel.from_levels(vocab, levels)


def write_arpa(model: BackoffModel, path: StrPath) -> None:
    spellings = printing.strings(
        [*SPECIAL[:UNK], model.vocab.unknown, *model.vocab.words[UNK + 1 :]]
    )
    orders = {n: model.listed(n) for n in range(1, model.order + 1)}

    def rows(piece: tuple[int, np.ndarray]) -> bytes:
        n, numbers = piece
        words = Ragged.from_matrix(model.words_of(numbers, n))
        columns = [printing.decimals(model.costs[numbers] / _TO_COST, 6)]
        columns.append(printing.spell(spellings, words))
        if n < model.order:
            columns.append(printing.decimals(model.backoffs[numbers] / _TO_COST, 6))
        return printing.lines(columns, "\t")

    with open_output(path) as stream:
        sizes = "".join(f"ngram {n}={len(numbers)}\n" for n, numbers in orders.items())
        stream.write(f"\\data\\\n{sizes}".encode())
        for n, numbers in orders.items():
            stream.write(f"\n\\{n}-grams:\n".encode())
            starts = range(0, len(numbers), _ROWS_AT_ONCE)
            stream.writelines(parallel(rows, ((n, numbers[i : i + _ROWS_AT_ONCE]) for i in starts)))
        stream.write(b"\n\\end\\\n")


def _model_text(path: StrPath) -> tuple[bytes, StrPath, int]:
    """The file from \\data\\ to \\end\\, as arguments for `Table.parse`."""
    with open_input(path) as stream:
        head = stream.read(64)
        for signature, tool in _BINARIES.items():
            if head.startswith(signature):
                raise InputError(
                    f"{path}: this is a binary model of {tool}, which only {tool} reads. "
                    "Give the ARPA file that it was built from."
                )
        text = head + stream.read()
    found = _START.search(text) or re.search(rb"\\data\\\s", text)
    if not found:
        raise InputError(f"{path}: neither a model made by rescore nor an ARPA file (no \\data\\).")
    line = 1 + text.count(b"\n", 0, found.start())
    end = text.rfind(b"\n\\end\\", found.start())
    text = text[found.start() : end + len(b"\n\\end\\\n") if end >= 0 else None]
    if codecs.BOM_UTF8[:1] in text:
        # A model of text that had a byte-order mark lists one word twice: with the mark, and not.
        text = text.replace(codecs.BOM_UTF8, "\N{WORD JOINER}".encode())
    return text, path, line


def _without_repeated_markers(table: Table, rows: np.ndarray) -> np.ndarray:
    """A common recipe adds a </s> to 1-grams that have one. Keep the row that KenLM would."""
    fields = table.keys[rows] + 1
    marked = fields[table.data[table.starts[fields]] == ord("<")]
    words = np.array(table.strings(marked), object)
    starts, ends, unknowns = (marked[words == word] for word in SPECIAL)
    return rows[~np.isin(fields, np.r_[starts[1:], ends[1:], unknowns[:-1]])]


def _sections(table: Table) -> list[np.ndarray]:
    """The rows of each order, checked against the header."""
    headings = np.flatnonzero(table.data[table.starts[table.keys]] == ord("\\"))
    names = table.strings(table.keys[headings])
    if "\\end\\" not in names:
        raise table.error(
            -1, "the ARPA file is cut short: it has no \\end\\. Copy or make it again."
        )
    declared: dict[str, int] = {}
    counts = [row for row in range(1, headings[1]) if not table.row(row)[0].startswith("#")]
    for row in counts:
        match = re.fullmatch(r"ngram(\d\d?)=(\d{1,18})", "".join(table.row(row)))
        if not match or int(match[1]) != len(declared) + 1 or len(declared) == MAX_ORDER:
            raise table.error(row, f"expected 'ngram {len(declared) + 1}=COUNT', or \\1-grams:.")
        declared[f"\\{match[1]}-grams:"] = int(match[2])
    found: dict[str, np.ndarray] = {}
    for i in range(1, names.index("\\end\\")):
        if names[i] not in declared or names[i] in found:
            raise table.error(headings[i], f"{names[i]} is repeated, or is not in the header.")
        found[names[i]] = np.arange(headings[i] + 1, headings[i + 1])
    sections = [found.get(name, np.arange(0)) for name in declared]
    for n, (rows, size) in enumerate(zip(sections, declared.values(), strict=True), 1):
        if len(rows) != size:
            message = f"the header says {size} {n}-grams, but {len(rows)} follow."
            raise table.error(counts[n - 1], message)
        odd = rows[~np.isin(table.widths[rows], (n + 1, n + 2))]
        if len(odd):
            message = f"expected a log probability, {n} words and perhaps a back-off weight."
            raise table.error(odd[0], message)
    while sections and not len(sections[-1]):
        sections.pop()
    if not sections:
        raise table.error(0, "the ARPA file has no n-grams.")
    return sections


def _vocabulary(table: Table, rows: np.ndarray) -> tuple[Vocabulary, Index, np.ndarray]:
    """The unigrams' words, an index of their codes, and the word id of each code."""
    fields = table.keys[rows] + 1
    fields = fields[intern(table.codes[fields])[1]]
    words = table.strings(fields)
    unknown, codes = spelling_of_unknown(words), table.codes[fields]
    if unknown not in words:  # Longer n-grams may have it all the same.
        words, codes = [*words, unknown], np.r_[codes, Table.parse(unknown.encode(), "").codes]
    words[words.index(unknown)] = SPECIAL[UNK]
    vocab = Vocabulary.exactly([word for word in words if word not in SPECIAL])
    return replace(vocab, unknown=unknown), Index.of(codes), vocab.ids(words)


def _weights(
    table: Table, rows: np.ndarray, order: int, ids: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Costs and back-off costs for a level of `size` n-grams, of which `rows` list `ids`."""
    repeated = np.bincount(ids, minlength=size)[ids] > 1
    if repeated.any():
        first, second = rows[ids == ids[repeated.argmax()]][:2]
        raise table.error(second, f"this n-gram is also on line {table.lines[first]}. Keep one.")
    costs, backoffs = np.full(size, np.nan), np.zeros(size)
    costs[ids] = _TO_COST * table.numbers(table.keys[rows])
    weighted = table.widths[rows] == order + 2
    backoffs[ids[weighted]] = _TO_COST * table.numbers(table.keys[rows[weighted]] + order + 1)
    too_high = np.minimum(costs[ids], backoffs[ids]) < -1e30
    if too_high.any():
        raise table.error(rows[too_high.argmax()], "a log probability cannot be so high.")
    costs[costs > 1e30], backoffs[backoffs > 1e30] = np.inf, np.inf  # Past float32.
    return costs, backoffs


def _complete_unigrams(costs: np.ndarray, path: StrPath) -> None:
    if np.isnan(costs[EOS]):
        raise InputError(f"{path}: has no </s>. Train the model with sentence boundaries.")
    if np.isnan(costs[BOS]):
        costs[BOS] = -99 * _TO_COST
    if np.isnan(costs[UNK]):
        log.warning("%s has no <unk>: unknown words will cost as much as its rarest word.", path)
        costs[UNK] = np.max(costs, where=costs < -98 * _TO_COST, initial=0)
