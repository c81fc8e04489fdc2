"""Running a model of transformers over sentences, with each shared prefix computed once.

A batch is its prefix tree, laid out as one sequence in which a token attends only to its ancestors.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from lm.automaton import expand
from lm.ragged import Ragged
from lm.torch_support import device, fast_dtype, mixed_precision, torch
from lm.vocab import SPECIAL

# Tokens computed at once. Attention grows as its square, and some models see no further back.
_BATCH = 256


@dataclass(frozen=True)
class Transformer:
    model: Any
    on_trees: bool  # Not all architectures can: a recurrent one has no attention to mask.

    @classmethod
    def of(cls, model: Any) -> Self:
        """Take over a float32 model, and use each short cut that leaves its costs unchanged."""
        model.to(device()).eval().requires_grad_(False)
        sample = Ragged.from_rows([[0, 1, 2, 3, 4], [0, 1, 4, 2, 1], [0, 3, 3]])
        expected = cls(model, False)._costs(sample)

        def is_exact(on_trees: bool) -> bool:
            try:
                return torch.allclose(cls(model, on_trees)._costs(sample), expected, 0, 2e-3)
            except (RuntimeError, TypeError, ValueError, IndexError, AssertionError):
                return False

        # GPT-2's logits are all near -100, where bfloat16 steps by 0.5. A softmax ignores a shift.
        head = model.get_output_embeddings()
        uncentred = head.weight
        head.weight = torch.nn.Parameter(uncentred - uncentred.mean(0), requires_grad=False)
        if not is_exact(False):
            head.weight = uncentred
        return cls(model, is_exact(True))

    def for_scoring(self) -> Self:
        """Round the matrices once, rather than at every use."""
        lookup = self.model.get_input_embeddings().weight
        for module in self.model.modules():
            is_product = type(module).__name__ in ("Linear", "Conv1D")
            if is_product and module.weight is not lookup:
                module.to(fast_dtype())
        return self

    def unfreeze(self) -> list[torch.nn.Parameter]:
        """The weights to fine-tune. Embeddings stay: most tokens are not in a small text."""
        head, lookup = self.model.get_output_embeddings(), self.model.get_input_embeddings()
        if head.weight is not lookup.weight:
            head.to(fast_dtype())
        fixed = {id(weight) for module in (head, lookup) for weight in module.parameters()}
        return [w.requires_grad_() for w in self.model.parameters() if id(w) not in fixed]

    def batches(self, lengths: np.ndarray, shared: np.ndarray) -> list[slice]:
        """Cut sentences into batches, given how many tokens each shares with the one before."""
        added = lengths - 1 - shared * self.on_trees
        starts, size = [], _BATCH + 1
        for row, (alone, more) in enumerate(zip(lengths.tolist(), added.tolist(), strict=True)):
            size += max(more, 0)
            if size > _BATCH:
                starts.append(row)
                size = alone
        return [slice(*ends) for ends in pairwise([*starts, len(lengths)])]

    def costs(self, sentences: Ragged) -> torch.Tensor:
        """The cost of each sentence's tokens after its first."""
        with mixed_precision():
            return self._costs(sentences)

    def _costs(self, sentences: Ragged) -> torch.Tensor:
        lengths = sentences.lengths
        tokens = _padded(sentences)
        used = np.arange(1, tokens.shape[1]) < lengths[:, None]  # The tokens that another follows.
        if self.on_trees:
            nodes, inputs = _tree(tokens[:, :-1], used)
        else:
            nodes, inputs = np.flatnonzero(used), {"input_ids": tokens[:, :-1]}
        tensors = {name: torch.as_tensor(x, device=device()) for name, x in inputs.items()}
        logits = self.model(**tensors, use_cache=False).logits.flatten(0, 1)
        found = logits.log_softmax(1)[nodes, tokens[:, 1:][used]].float()
        places = torch.as_tensor(used, device=device())
        return -found.new_zeros(used.shape).masked_scatter(places, found).sum(1)


def _tree(tokens: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The node of each token that is used, and the model's inputs."""
    shifted = tokens[used].astype(np.int32) + len(SPECIAL)  # Clear of the markers that it adds.
    arcs, marked = expand(Ragged.from_lengths(shifted, used.sum(1)), None)
    path = marked.values[arcs.words[marked.values] >= len(SPECIAL)]
    paths = np.zeros(used.shape, np.int64)
    _, firsts, paths[used] = np.unique(path, return_index=True, return_inverse=True)
    rows, depths = (axis[firsts] for axis in used.nonzero())
    is_ancestor = (paths[rows][:, depths] == np.arange(len(rows))) & (depths <= depths[:, None])
    mask = np.where(is_ancestor, np.float32(0), np.float32(-1e30))
    return paths[used], {
        "input_ids": tokens[rows, depths][None],
        "position_ids": depths[None],
        "attention_mask": mask[None, None],
    }


def in_order(sentences: Ragged) -> tuple[np.ndarray, np.ndarray]:
    """The rows that sort the sentences, and how many tokens each shares with the one before."""
    keys = [sentences[row].astype(">u4").tobytes() for row in range(len(sentences))]
    order = np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)
    ordered = sentences.take(order)
    shared, rows = ordered.lengths, ordered.rows
    places = np.arange(len(rows))
    depths, before = places - ordered.offsets[rows], np.append(0, shared)[rows]
    differs = (depths >= before) | (ordered.values != ordered.values[places - before])
    np.minimum.at(shared, rows[differs], depths[differs])
    return order, shared


def _padded(sentences: Ragged) -> np.ndarray:
    tokens = np.zeros((len(sentences), sentences.lengths.max()), np.int64)
    tokens[np.arange(tokens.shape[1]) < sentences.lengths[:, None]] = sentences.values
    return tokens
