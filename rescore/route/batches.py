"""Sentences as padded batches, for the networks."""

import numpy as np

from lm.ragged import Ragged
from lm.torch_support import device, torch

MAX_TOKENS = 128  # Networks read no further into a sentence.


def batches(
    lengths: np.ndarray, size: int, rng: np.random.Generator | None = None
) -> list[np.ndarray]:
    """Rows in batches of about one length, to waste little on padding; shuffled, given `rng`."""
    order = np.argsort(lengths + (rng.random(len(lengths)) if rng else 0), kind="stable")
    pieces = [order[start : start + size] for start in range(0, len(order), size)]
    return [pieces[i] for i in rng.permutation(len(pieces))] if rng else pieces


def padded(tokens: Ragged, padding: int = 0) -> tuple[torch.Tensor, torch.Tensor]:
    """Ids as [sentence, position], and which of them are not padding."""
    lengths = tokens.lengths.clip(max=MAX_TOKENS)
    mask = np.arange(lengths.max(initial=1)) < lengths[:, None]
    ids = np.full(mask.shape, padding, np.int64)
    ids[mask] = Ragged.from_spans(tokens.values, tokens.offsets[:-1], lengths).values
    return torch.from_numpy(ids).to(device()), torch.from_numpy(mask).to(device())
