"""The output layer, where scoring spends most of its time: every node needs every word's logit."""

import numpy as np

from lm.exponential import quick_exp
from lm.kernel import simd_kernel
from lm.ragged import Ragged
from lm.torch_support import device, torch

_STEPS = 127  # On each side of zero, in 8 bits.


def multiplies_bytes() -> bool:
    return device().type == "cpu" and torch.cpu._is_vnni_supported()


class Softmax:
    """It multiplies in 8 bits where the processor can, which is twice as fast as bfloat16."""

    def __init__(self, embeddings: np.ndarray, bias: np.ndarray) -> None:
        self.bias, self.scales = bias, np.ones_like(bias)
        if multiplies_bytes():
            steps = np.abs(embeddings).max(1).clip(1e-9) / _STEPS
            embeddings = np.rint(embeddings / steps[:, None]).astype(np.int8)
            self.scales = steps / _STEPS
        self.matrix = torch.tensor(embeddings, device=device()).T

    def costs(self, outputs: torch.Tensor, words: Ragged) -> np.ndarray:
        """The cost of each row's words after that row of `outputs`, which lie between -1 and 1."""
        if self.matrix.dtype == torch.int8:
            products = torch._int_mm((outputs * _STEPS).round_().to(torch.int8), self.matrix)
        else:
            products = outputs @ self.matrix
        return _costs(products.cpu().numpy(), self.scales, self.bias, words.values, words.offsets)


@simd_kernel
def _costs(
    products: np.ndarray,
    scales: np.ndarray,
    bias: np.ndarray,
    words: np.ndarray,
    offsets: np.ndarray,
) -> np.ndarray:
    costs, logits = np.empty(len(words)), np.empty(len(bias), np.float32)
    for row in range(len(products)):
        top = np.int32(-(2**31))  # The maximum of whole numbers vectorises, and is near enough.
        for word in range(len(logits)):
            logits[word] = np.float32(products[row, word]) * scales[word] + bias[word]
            top = max(top, np.int32(logits[word]))
        total = np.float32(0)
        for word in range(len(logits)):
            total += quick_exp(logits[word] - np.float32(top))
        normaliser = top + np.log(np.float64(total))
        for i in range(offsets[row], offsets[row + 1]):
            costs[i] = normaliser - logits[words[i]]
    return costs
