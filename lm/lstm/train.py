"""Training the LSTM. On little text, most of the work is keeping it from learning by heart."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from lm.automaton import expand
from lm.corpus import Corpus, Labels
from lm.errors import InputError
from lm.jobs import progress
from lm.lstm.features import word_features
from lm.lstm.model import Lstm, state_rows
from lm.lstm.network import Tree, indices, run
from lm.ragged import Ragged
from lm.torch_support import device, fast_dtype, from_numpy, threads, to_numpy, torch
from lm.vocab import BOS, EOS, UNK, Vocabulary

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_SENTENCE = 2000
_BATCH_WORDS = 768
_RATE, _DECAY = 6e-3, 0.1
_DROP_WORD, _DROP_INPUT, _DROP_RECURRENT, _DROP_OUTPUT = 0.05, 0.3, 0.3, 0.5
# How often a word seen once stands for the unknown word, and a dialog state for an unknown one.
_HIDE_WORD, _HIDE_STATE = 0.2, 0.1


def train_lstm(
    corpus: Corpus,
    vocab: Vocabulary | None = None,
    classes: Mapping[str, str] | Sequence[Mapping[str, str]] | None = None,
    held_out: Corpus | None = None,
    *,
    substitutions: Sequence[Corpus] = (),
    units: int = 256,
    epochs: int | None = None,
    seed: int = 0,
) -> Lstm:
    """Train on `corpus`, and on its dialog states if it has them.

    `classes` are one or more classings, from words to class names, which need not cover every word.
    `substitutions` are copies of the corpus with other entities in it: every second epoch reads the
    next of them. With `held_out`, the result is the epoch that gives it the lowest perplexity.
    The vocabulary is `vocab`, or else every word of the text and of the classes.
    """
    corpus.require_words()
    if corpus.sentences.lengths.max() > MAX_SENTENCE:
        raise InputError(
            f"{corpus.source}: sentence {corpus.sentences.lengths.argmax() + 1} has more than "
            f"{MAX_SENTENCE:,} words, too many for an LSTM. Put one sentence on each line."
        )
    classings = [classes] if isinstance(classes, Mapping) else list(classes or ())
    members = (word for classes in classings for word in classes)
    vocab = vocab or Vocabulary.from_corpus(Corpus.concatenate([corpus, *substitutions]), members)
    counts = np.bincount(vocab.encode(corpus).values, minlength=len(vocab))
    singletons = (counts == 1) & (counts[UNK] == 0)
    counts[[BOS, EOS]] = len(corpus)
    counts[UNK] += int(_HIDE_WORD * singletons.sum())
    states = corpus.states.names if corpus.states else []
    events = len(corpus.sentences.values) + len(corpus)
    epochs = default_epochs(events) if epochs is None else epochs
    if epochs < 1 or units < 1:
        raise InputError("An LSTM needs at least one epoch and one unit.")

    rng = np.random.default_rng(seed)
    copies = cycle(substitutions or [corpus])
    best: tuple[float, Lstm] | None = None
    with threads(1):
        learner = _Learner(word_features(vocab, counts, classings), counts, len(states), units, rng)
        for epoch in progress(range(epochs), "LSTM epochs", epochs):
            left = epochs - 1 - epoch  # The last epoch, and every second before it, is real text.
            text = next(copies) if left % 2 else corpus
            batches = list(_batches(vocab.restrict(text), singletons, states, rng))
            for i, (sentences, rows) in enumerate(batches):
                learner.step(sentences, rows, (epoch + (i + 0.5) / len(batches)) / epochs)
            if left and (not held_out or left % 2):
                continue
            model = Lstm(vocab, states, learner.weights())
            perplexity = model.perplexity(held_out).perplexity if held_out else 0.0
            if not best or perplexity < best[0]:
                best = perplexity, model
    assert best
    return best[1]


def default_epochs(events: int) -> int:
    """More text needs fewer passes: 16 for 60,000 words and sentence ends, and 4 for a million."""
    return int(np.clip(round(4000 / events**0.5), 3, 40))


def _batches(
    text: Corpus, singletons: np.ndarray, states: list[str], rng: np.random.Generator
) -> Iterator[tuple[Ragged, np.ndarray]]:
    """Shuffled sentences, and their rows of `gate_biases`."""
    words = text.sentences.values
    words = np.where(singletons[words] & (rng.random(len(words)) < _HIDE_WORD), UNK, words)
    rows = state_rows(states, text.states, len(text)) * (rng.random(len(text)) > _HIDE_STATE)
    sentences = Ragged(words, text.sentences.offsets)
    count = min(max((len(words) + len(text)) // _BATCH_WORDS, 8), len(text))
    for batch in np.array_split(rng.permutation(len(text)), count):
        yield sentences.take(batch), rows[batch]


class _Learner:
    """The weights as they are trained. All chance is from `rng`, so threads do not interfere."""

    def __init__(
        self,
        features: "csr_array",
        counts: np.ndarray,
        states: int,
        units: int,
        rng: np.random.Generator,
    ) -> None:
        self.rng = rng
        self.by_word, self.by_feature = _Sums(features), _Sums(features.T.tocsr())
        unigram = np.log((counts + 0.5) / counts.sum())
        unigram[BOS] = -30  # It never comes next.
        self.parts = from_numpy(
            {
                "features": rng.normal(0, 0.05, (features.shape[1], units)),
                "input": rng.normal(0, units**-0.5, (4 * units, units)),
                "recurrent": rng.normal(0, 0.5 * units**-0.5, (4 * units, units)),
                "state_gates": np.zeros((1 + states, 4 * units)),
                "gate_bias": np.repeat([0, 1, 0, 0], units),  # Cells start out keeping their past.
                "bias": unigram,
            }
        )
        tensors = [tensor.requires_grad_() for tensor in self.parts.values()]
        groups: list[dict] = [
            {"params": tensors[:-2]},
            {"params": tensors[-2:], "weight_decay": 0.0},
        ]
        self.optimiser = torch.optim.AdamW(
            groups, betas=(0.9, 0.99), weight_decay=_DECAY, fused=True
        )

    def step(self, sentences: Ragged, states: np.ndarray, done: float) -> None:
        """Learn from a batch, with that share of the training `done`."""
        arcs, paths = expand(sentences, None, Labels([], states))
        assert arcs.states
        tree = Tree.of(arcs, arcs.states.ids)
        dtype, parts = fast_dtype(), self.parts
        embeddings = self.by_word(parts["features"].detach()).requires_grad_()

        read = embeddings.index_select(0, tree.words).to(dtype)
        read = self._drop(read, _DROP_INPUT) * self._drop(torch.ones_like(read[:, :1]), _DROP_WORD)
        biases = (parts["gate_bias"] + parts["state_gates"]).index_select(0, tree.states).to(dtype)
        gates = torch.addmm(biases, read, parts["input"].to(dtype).T)
        sizes = [block.stop - block.start for level in tree.blocks() for block in level]
        pieces = iter(gates.split(sizes))  # Slicing would pad each piece's gradient to the whole.
        recurrent = self._drop(parts["recurrent"].to(dtype), _DROP_RECURRENT)
        outputs = torch.cat([output for _, output in run(tree, lambda _: next(pieces), recurrent)])
        outputs = self._drop(outputs.to(dtype), _DROP_OUTPUT)
        logits = torch.addmm(parts["bias"].to(dtype), outputs, embeddings.to(dtype).T)

        # The gradient of the cross-entropy is written out: autograd would take more passes.
        shares = np.bincount(paths.values) / len(paths.values)
        children = tree.children
        slopes = logits.detach().softmax(1).mul_(logits.new_tensor(children.sums(shares)[:, None]))
        seen = indices(children.rows), indices(arcs.words[children.values])
        slopes[seen] -= logits.new_tensor(shares[children.values])
        logits.backward(slopes)
        assert embeddings.grad is not None
        parts["features"].grad = self.by_feature(embeddings.grad)

        for group in self.optimiser.param_groups:
            group["lr"] = _RATE * min(done / 0.03, 1, (1 - done) / 0.7)
        self.optimiser.step()
        self.optimiser.zero_grad()

    def weights(self) -> dict[str, np.ndarray]:
        """As `Lstm` has them, with the features summed: scoring pays nothing for those."""
        parts = {name: tensor.detach() for name, tensor in self.parts.items()}
        parts["embeddings"] = self.by_word(parts.pop("features"))
        parts["gate_biases"] = parts.pop("gate_bias") + parts.pop("state_gates")
        return to_numpy(parts)

    def _drop(self, values: torch.Tensor, rate: float) -> torch.Tensor:
        kept = self.rng.random(tuple(values.shape), np.float32) >= rate
        return values * torch.from_numpy(kept).to(values).div_(1 - rate)


class _Sums:
    """Multiplication by a sparse matrix."""

    def __init__(self, matrix: "csr_array") -> None:
        self.columns, self.offsets = indices(matrix.indices), indices(matrix.indptr[:-1])
        self.amounts = torch.as_tensor(matrix.data, device=device())

    def __call__(self, dense: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.embedding_bag(
            self.columns, dense, self.offsets, mode="sum", per_sample_weights=self.amounts
        )
