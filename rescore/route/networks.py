"""The paper's RNN, LSTM and GRU, several networks at a time.

torch's own cells differ: its LSTM has no peephole V, and its GRU resets after multiplying by U.
Tensors are [network, sentence, ...], so n binary networks are one batched computation.
"""

from collections.abc import Mapping

import numpy as np

from lm.ragged import Ragged
from lm.torch_support import from_numpy, threads, torch
from rescore.route.batches import batches, padded
from rescore.route.shape import Shape

_SCORED_AT_ONCE = 2048  # Sentences times networks.


class Networks:
    def __init__(self, shape: Shape, weights: Mapping[str, np.ndarray]) -> None:
        self.shape, self.weights = shape, from_numpy(weights)

    def __len__(self) -> int:
        return len(self.weights["v"])

    def log_probabilities(self, sentences: Ragged, shared: bool) -> torch.Tensor:
        """[network, sentence, label]. Each network reads its own equal part, unless `shared`.

        The RNN's are products over the words, and so do not sum to 1.
        """
        ids, mask = padded(sentences)
        ids, mask = (x.view(1 if shared else len(self), -1, x.shape[1]) for x in (ids, mask))
        states = self._states(self._vectors(ids, mask))
        w = self.weights
        if self.shape.cell == "rnn":
            each = (_times(states, w["W_out"]) + w["b_out"][:, None]).log_softmax(-1)
            return (each * mask[..., None]).sum(2)
        is_last = mask & ~torch.nn.functional.pad(mask[..., 1:], (0, 1))
        return ((states * is_last[..., None]).sum(2) @ w["W_out"] + w["b_out"]).log_softmax(-1)

    @torch.no_grad()
    def read_all(self, sentences: Ragged) -> np.ndarray:
        """Every network's `log_probabilities` of every sentence."""
        result = np.empty((len(self), len(sentences), self.weights["b_out"].shape[2]), np.float32)
        with threads(1):
            for rows in batches(sentences.lengths, 1 + _SCORED_AT_ONCE // len(self)):
                result[:, rows] = self.log_probabilities(sentences.take(rows), True).cpu().numpy()
        return result

    def scores(self, sentences: Ragged) -> np.ndarray:
        result = self.read_all(sentences)
        return (result[..., 1] - result[..., 0]).T if self.shape.binary else result[0]

    def _vectors(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        """[network, sentence, word, embedding]."""
        w, width = self.weights, self.shape.convolution
        networks = torch.arange(len(self), device=ids.device)[:, None, None]
        vectors = self._look_up(networks * w["v"].shape[1] + ids)
        if not width:
            return vectors
        edges = 0, 0, (width - 1) // 2, width // 2
        windows = torch.nn.functional.pad(vectors * mask[..., None], edges).unfold(2, width, 1)
        return vectors + torch.tanh(_times(windows.flatten(3), w["W_conv"]) + w["b_conv"][:, None])

    def _look_up(self, rows: torch.Tensor) -> torch.Tensor:
        """Rows of all the networks' embeddings, one table after another."""
        return self.weights["v"].flatten(0, 1)[rows]

    def _states(self, vectors: torch.Tensor) -> torch.Tensor:
        """h after each word."""
        w, cell = self.weights, self.shape.cell
        size = w["U"].shape[1]
        inputs = vectors if cell == "rnn" else _times(vectors, w["W"])
        inputs = inputs + torch.nn.functional.pad(w["b"], (0, size * (cell == "gru")))[:, None]
        h = m = inputs.new_zeros(*inputs.shape[:2], size)
        states = []
        for x in inputs.unbind(2):
            if cell == "rnn":
                h = torch.baddbmm(x, h, w["U"]).sigmoid()
            elif cell == "lstm":
                i, f, c, o = torch.baddbmm(x, h, w["U"]).chunk(4, -1)
                m = i.sigmoid() * c.tanh() + f.sigmoid() * m
                h = torch.baddbmm(o, m, w["V"]).sigmoid() * m.tanh()
            else:
                (x_gates, x_new), (gates, new) = x.split(2 * size, -1), w["U"].split(2 * size, -1)
                z, r = torch.baddbmm(x_gates, h, gates).sigmoid().chunk(2, -1)
                h = torch.lerp(h, torch.baddbmm(x_new, r * h, new).tanh(), z)
            states.append(h)
        return torch.stack(states, 2)


def _times(each_word: torch.Tensor, matrices: torch.Tensor) -> torch.Tensor:
    return (each_word.flatten(1, 2) @ matrices).unflatten(1, each_word.shape[1:3])
