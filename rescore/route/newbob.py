"""Training the recurrent classifiers: plain SGD, on the paper's variant of the newbob schedule."""

from dataclasses import dataclass

import numpy as np

from lm.errors import InputError
from lm.jobs import progress
from lm.ragged import Ragged
from lm.torch_support import device, threads, to_numpy, torch
from lm.vocab import UNK
from rescore.route.batches import batches
from rescore.route.classifier import Examples, restricted
from rescore.route.networks import Networks
from rescore.route.recurrent import Recurrent
from rescore.route.shape import Shape

_RATES = {"rnn": 1.0, "lstm": 0.05, "gru": 0.05}  # The paper's, for each sentence.
# Every word of a batch pulls on these wide matrices at once, so the full rate is too much for them.
_RNN_DAMPING, _CONVOLUTION_DAMPING = 5e-4, 0.03
_BATCH = 32
_MAX_EPOCHS = 40
_MAX_WEIGHTS = 1e9
_WORD_DROPOUT = 0.2  # Words read as <unk>, which would otherwise never be trained.
_INIT = 0.1


@dataclass
class Newbob:
    """Halve the rate at every second epoch that gains under 0.1%. After the second halving, halve
    it at every epoch, and once an epoch gains nothing make it 0."""

    rate: float
    best: float = np.inf
    stalls: int = 0

    def update(self, cost: float) -> None:
        """Take an epoch's held-out cross-entropy."""
        if self.stalls >= 4:
            self.rate *= 0.5 if cost < self.best else 0
        elif not cost < 0.999 * self.best:
            self.stalls += 1
            self.rate *= 1 if self.stalls % 2 else 0.5
        self.best = min(self.best, cost)


class _Learners(Networks):
    """Only the word vectors that a batch reads get a gradient."""

    def _look_up(self, rows: torch.Tensor) -> torch.Tensor:
        self._rows, self._read = rows, super()._look_up(rows).requires_grad_()
        return self._read

    def step(self, sentences: Ragged, labels: np.ndarray, rates: torch.Tensor) -> None:
        dense = {name: w.requires_grad_() for name, w in self.weights.items() if name != "v"}
        chosen = torch.tensor(labels[..., None], dtype=torch.long, device=device())
        gains = self.log_probabilities(sentences, shared=False).gather(2, chosen).sum((1, 2))
        of_words, *slopes = torch.autograd.grad(rates @ gains, [self._read, *dense.values()])
        with torch.no_grad():
            table = self.weights["v"].flatten(0, 1)
            table.index_add_(0, self._rows.flatten(), of_words.flatten(0, 2))
            for (name, weights), slope in zip(dense.items(), slopes, strict=True):
                damping = _CONVOLUTION_DAMPING if name.endswith("conv") else 1
                weights.add_(slope, alpha=_RNN_DAMPING if self.shape.cell == "rnn" else damping)


def train_recurrent(examples: Examples, shape: Shape, seed: int = 0) -> Recurrent:
    """Train on nine tenths of the examples. The rest set each network's own schedule."""
    rng = np.random.default_rng(seed)
    train, held = examples.split(seed)
    vocab = train.vocab
    sentences, held_out = (restricted(vocab, part.corpus).sentences for part in (train, held))
    networks = _Learners(shape, _initial(shape.sizes(len(vocab), len(held.domains.names)), rng))
    schedules = [Newbob(_RATES[shape.cell]) for _ in range(len(networks))]
    labels = _labels(train, shape)
    with threads(1):
        for _ in progress(range(_MAX_EPOCHS), f"training the {shape.cell}"):
            rates = torch.tensor([schedule.rate for schedule in schedules], device=device())
            if not rates.any():
                break
            for rows in _epoch(labels, sentences.lengths, shape, rng):
                batch = sentences.take(rows.ravel())
                batch.values[rng.random(len(batch.values)) < _WORD_DROPOUT] = UNK
                networks.step(batch, np.take_along_axis(labels, rows, 1), rates)
            costs = _cross_entropies(networks.read_all(held_out), _labels(held, shape), shape)
            for schedule, cost in zip(schedules, costs.tolist(), strict=True):
                schedule.update(cost)
    return Recurrent(vocab, shape, to_numpy(networks.weights, np.float16))


def _initial(sizes: dict[str, tuple[int, ...]], rng: np.random.Generator) -> dict[str, np.ndarray]:
    if sum(np.prod(size, dtype=float) for size in sizes.values()) > _MAX_WEIGHTS:
        raise InputError(
            f"The networks would have over {_MAX_WEIGHTS:,.0f} weights. Make them smaller, or "
            "use one multiclass network."
        )
    spreads = {name: size[1] ** -0.5 for name, size in sizes.items() if name[0] != "b"} | {
        "v": _INIT
    }
    return {
        name: spreads.get(name, 0) * rng.standard_normal(size, np.float32)
        for name, size in sizes.items()
    }


def _labels(examples: Examples, shape: Shape) -> np.ndarray:
    """[network, sentence]."""
    return examples.targets.T.astype(np.int32) if shape.binary else examples.domains.ids[None]


def _epoch(
    labels: np.ndarray, lengths: np.ndarray, shape: Shape, rng: np.random.Generator
) -> list[np.ndarray]:
    """Batches of rows, [network, sentence].

    A binary network gets a fresh sample, half from its domain and half from the rest. To keep in
    step, each takes as many as the network with the most would, going round a small domain again.
    """
    if not shape.binary:
        return [rows[None] for rows in batches(lengths, _BATCH, rng)]
    inside = labels.sum(axis=1)
    half = np.minimum(inside, labels.shape[1] - inside).max()
    samples = np.array(
        [
            np.concatenate(
                [np.resize(rng.permutation(np.flatnonzero(own == x)), half) for x in (0, 1)]
            )
            for own in labels
        ]
    )
    samples = rng.permuted(samples, axis=1)
    samples = np.take_along_axis(samples, lengths[samples].argsort(axis=1, kind="stable"), 1)
    return [samples[:, places] for places in batches(np.arange(2 * half), _BATCH, rng)]


def _cross_entropies(log_probabilities: np.ndarray, labels: np.ndarray, shape: Shape) -> np.ndarray:
    """Each network's. A binary one's two sides count equally, as they do in training."""
    costs = -np.take_along_axis(log_probabilities, labels[..., None], 2)[..., 0]
    sides = [labels == 0, labels == 1] if shape.binary else [labels >= 0]
    return np.mean([(costs * side).sum(1) / side.sum(1).clip(1) for side in sides], axis=0)
