"""Large inputs, made by seeded perturbation of the novels' sentences."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import written

from lm import printing
from lm.corpus import Corpus
from lm.index import intern
from lm.ragged import Ragged
from rescore import read_nbest
from rescore.data.directory import read_corpus, text_lines
from rescore.data.lists import NBest
from rescore.formats.kaldi_nbest import write_tables

DEPTH = 300
SLOTS = 12  # Doubtful places in each utterance, each with one alternative, as in a lattice.


def write_plain(path: Path, text: Corpus) -> None:
    path.write_bytes(printing.lines([printing.spell(printing.strings(text.words), text.sentences)]))


def short_sentences(novels: Corpus, count: int, rng: np.random.Generator) -> Corpus:
    """Sentences of an utterance's length."""
    lengths = novels.sentences.lengths
    return novels.take(rng.choice(np.flatnonzero((lengths >= 4) & (lengths <= 14)), count))


def perturbed(text: Corpus, rate: float, rng: np.random.Generator) -> Corpus:
    """Each word is, at this rate, replaced by another of the text, dropped, or followed by one."""
    words = text.sentences.values
    kinds = np.where(rng.random(len(words)) < rate, rng.integers(1, 5, len(words)), 0)
    others = rng.choice(words, len(words))
    pairs = np.column_stack([np.where(kinds > 2, others, words), others])
    keep = np.column_stack([kinds != 1, kinds == 2])
    sentences = Ragged(pairs.ravel(), 2 * text.sentences.offsets).filter(keep.ravel())
    return Corpus(text.words, sentences)


def write_pairs(folder: Path, novels: Corpus, count: int, seed: int) -> None:
    """`ref` and `hyp`, for WER."""
    rng = np.random.default_rng(seed)
    references = perturbed(short_sentences(novels, count, rng), 0.1, rng)
    ids = [f"utt-{i:08}" for i in range(count)]
    folder.mkdir(exist_ok=True)
    for name, text in ("ref", references), ("hyp", perturbed(references, 0.2, rng)):
        (folder / name).write_bytes(text_lines(Corpus(text.words, text.sentences, ids)))


def write_lists(folder: Path, novels: Corpus, hypotheses: int, seed: int) -> None:
    """Kaldi's tables of 300-best lists."""
    write_tables(_lists(novels, hypotheses // DEPTH, np.random.default_rng(seed)), folder)


def _lists(novels: Corpus, count: int, rng: np.random.Generator) -> Iterator[NBest]:
    choices = (np.arange(1 << SLOTS)[:, None] >> np.arange(SLOTS)) & 1
    for start in range(0, count, 1000):
        said = short_sentences(novels, min(1000, count - start), rng)
        rows, costs = [], []
        for u in range(len(said)):
            totals = choices @ rng.exponential(2, SLOTS)
            best = np.argsort(totals)[:DEPTH]
            # Between and around the words are gaps, -1, where a slot makes an insertion.
            grid = np.full((DEPTH, 2 * len(said.sentences[u]) + SLOTS), -1, np.int32)
            grid[:, 1 : -SLOTS + 1 : 2] = said.sentences[u]
            odds = np.where(grid[0] < 0, 0.1, 1.0)
            places = rng.choice(grid.shape[1], SLOTS, replace=False, p=odds / odds.sum())
            others = rng.choice(novels.sentences.values, SLOTS)
            grid[:, places] = np.where(choices[best], others, grid[:, places])
            rows.append(Ragged.from_lengths(grid[grid >= 0], (grid >= 0).sum(1)))
            costs.append(60 + totals[best])
        total = np.concatenate(costs)
        graph = (total * rng.uniform(0.3, 0.5, len(total))).round(4)
        yield NBest(
            [f"utt-{start + u:06}" for u in range(len(said))],
            DEPTH * np.arange(len(said) + 1),
            Corpus(novels.words, Ragged.concatenate(rows)),
            {"ac_cost": (10 * (total - graph)).round(4), "lm_cost": graph},
        )


def _swapped(lists: NBest, copies: int, rng: np.random.Generator) -> Iterator[NBest]:
    """Real lists over and over. In each copy of a list, a tenth of its words become others."""
    sentences = lists.hypotheses.sentences
    uses, firsts = intern(lists.owners[sentences.rows].astype(np.int64) << 32 | sentences.values)
    for copy in range(copies):
        words = sentences.values[firsts]
        words = np.where(rng.random(len(words)) < 0.1, rng.permutation(words), words)
        text = Corpus(lists.hypotheses.words, Ragged(words[uses], sentences.offsets))
        yield NBest([f"{copy}-{u}" for u in lists.utterances], lists.offsets, text, lists.costs)


def write_utterances(path: Path, said: Corpus, count: int, seed: int) -> None:
    """Text for the router: its own kind of sentences, each changed a little."""
    rng = np.random.default_rng(seed)
    text = perturbed(said.take(rng.integers(len(said), size=count)), 0.2, rng)
    ids = [f"utt-{i:08}" for i in range(count)]
    path.write_bytes(text_lines(Corpus(text.words, text.sentences, ids)))


def _make_written(path: Path, rng: np.random.Generator) -> None:
    lists = NBest.concatenate([*_swapped(read_nbest("data/real/earnings/test"), 10, rng)])
    if path.suffix != ".jsonl":
        written.write_recording(
            path, lists, {"minute": 170, "ten-hours": 10 * written.HOUR}[path.stem]
        )
    elif path.stem == "hour":
        written.write_json_lines(path, written.as_one(lists, written.HOUR))
    else:
        written.write_json_lines(path, lists.take(np.arange(int(path.stem))))


def make(name: str, seed: int) -> None:
    """Make one input in the current folder, where `data` has the corpora."""
    path = Path(name)
    if name == "utterances":
        write_utterances(path, read_corpus("data/slurp/test"), 300_000, seed)
        return
    if name == "swapped-5M":
        write_tables(_swapped(read_nbest("data/slurp/test"), 9, np.random.default_rng(seed)), path)
        return
    if path.suffix in (".jsonl", ".whisper", ".aws", ".ctm"):
        _make_written(path, np.random.default_rng(seed))
        return
    novels = Corpus.read("data/novels/novels.txt.gz")
    {
        "novels.txt": lambda: write_plain(path, novels),
        "tenth.txt": lambda: write_plain(path, novels.take(np.arange(seed % 10, len(novels), 10))),
        "lists-500K": lambda: write_lists(path, novels, 500_000, seed),
        "lists-5M": lambda: write_lists(path, novels, 5_000_000, seed),
        "pairs": lambda: write_pairs(path, novels, 3_000_000, seed),
    }[name]()


if __name__ == "__main__":
    make(sys.argv[1], int(sys.argv[2]))
