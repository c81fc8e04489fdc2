"""Fine-tuning a pretrained text encoder to tell domains apart."""

import json
from typing import Any, Self

import numpy as np

from lm.corpus import Corpus
from lm.errors import InputError
from lm.jobs import progress
from lm.ragged import Ragged
from lm.torch_support import (
    device,
    from_numpy,
    import_extra,
    mixed_precision,
    seeded,
    threads,
    to_numpy,
    torch,
)
from rescore.pretrained import first_line, safe_config
from rescore.route.batches import MAX_TOKENS, batches, padded
from rescore.route.classifier import Examples
from rescore.route.encoder import Encoder

transformers, tokenizers = import_extra("transformers"), import_extra("tokenizers")

_BATCH = 48
_SHARPNESS = 20.0  # Turns cosines into logits.
_FIRST_LOOK = 40  # Examples of each domain that place its vector before training.
_RATE, _HEAD_RATE = 0.07, 1e-3  # The first is divided by the encoder's width.


class Network(torch.nn.Module):
    """Scores are cosines between the mean of the encoder's outputs and each domain's vector."""

    def __init__(self, body: Any, tokenizer: Any, num_domains: int) -> None:
        super().__init__()
        self.body, self.tokenizer = body, tokenizer
        self.head = torch.nn.Parameter(torch.zeros(num_domains, body.config.hidden_size))
        tokenizer.no_padding()
        tokenizer.enable_truncation(MAX_TOKENS)
        self.to(device()).eval()

    @classmethod
    def pretrained(cls, name: str, num_domains: int) -> Self:
        """From the hub or a folder. Neither pickles nor the model's own code are run."""
        transformers.logging.disable_progress_bar()
        try:
            tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            body = transformers.AutoModel.from_pretrained(
                name, trust_remote_code=False, use_safetensors=True
            )
            if body.config.is_encoder_decoder:
                raise ValueError("it is an encoder-decoder")
            return cls(body.float(), tokenizer.backend_tokenizer, num_domains)
        except (OSError, ValueError, AttributeError) as error:
            raise InputError(
                f"{name}: cannot be loaded ({first_line(error)}). Give the hub name or the "
                "folder of an encoder like BERT, with safetensors weights and a tokenizer.json."
            ) from None

    @classmethod
    def restore(cls, stored: Encoder) -> Self:
        try:
            config = safe_config(json.loads(stored.config))
            # Naming the attention keeps a file from asking for a kernel to be downloaded.
            body = transformers.AutoModel.from_config(
                config, trust_remote_code=False, attn_implementation="eager"
            )
            tokenizer = tokenizers.Tokenizer.from_buffer(stored.tokenizer.tobytes())
            network = cls(body.float(), tokenizer, stored.num_domains)
            network.load_state_dict(from_numpy(stored.weights))
        except (ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"The router's encoder is damaged ({first_line(error)}). Train it again."
            ) from None
        return network

    def stored(self) -> Encoder:
        tokenizer = np.frombuffer(bytearray(self.tokenizer.to_str().encode()), np.uint8)
        weights = to_numpy(self.state_dict(), np.float16)
        return Encoder(self.body.config.to_json_string(use_diff=False), tokenizer, weights)

    def tokens(self, corpus: Corpus) -> Ragged:
        texts = [" ".join(corpus[row]) for row in range(len(corpus))]
        return Ragged.from_rows([self.tokenizer.encode(text).ids for text in texts])

    def embed(self, tokens: Ragged) -> torch.Tensor:
        ids, mask = padded(tokens, self.body.config.pad_token_id or 0)
        with mixed_precision():
            outputs = self.body(input_ids=ids, attention_mask=mask.long()).last_hidden_state
        return torch.nn.functional.normalize((outputs.float() * mask[..., None]).sum(1))

    def forward(self, tokens: Ragged) -> torch.Tensor:
        return _SHARPNESS * self.embed(tokens) @ torch.nn.functional.normalize(self.head).T

    @torch.no_grad()
    def scores(self, corpus: Corpus) -> np.ndarray:
        tokens = self.tokens(corpus)
        scores = np.empty((len(corpus), len(self.head)), np.float32)
        with threads(1):
            for rows in progress(batches(tokens.lengths, 4 * _BATCH), "encoding"):
                scores[rows] = self(tokens.take(rows)).cpu().numpy()
        return scores


def train_encoder(examples: Examples, name: str, epochs: int = 3, seed: int = 0) -> Encoder:
    rng = np.random.default_rng(seed)
    with seeded(seed), threads(1):
        network = Network.pretrained(name, len(examples.domains.names))
        tokens = network.tokens(examples.corpus)
        labels = torch.tensor(examples.domains.ids, dtype=torch.long, device=device())
        with torch.no_grad():  # A head that starts out right does not wreck what was pretrained.
            for domain, inside in enumerate(examples.targets.T):
                rows = rng.permutation(np.flatnonzero(inside))[:_FIRST_LOOK]
                network.head[domain] = network.embed(tokens.take(rows)).mean(0)
            network.head.copy_(torch.nn.functional.normalize(network.head))

        upper = _upper_layers(network.body)
        network.body.requires_grad_(False)
        upper.requires_grad_(True).train()
        groups = [
            {"params": upper.parameters(), "lr": _RATE / network.head.shape[1]},
            {"params": [network.head], "lr": _HEAD_RATE},
        ]
        optimiser = torch.optim.AdamW(groups, fused=True)
        steps = [rows for _ in range(epochs) for rows in batches(tokens.lengths, _BATCH, rng)]
        schedule = transformers.get_linear_schedule_with_warmup(
            optimiser, len(steps) // 16, len(steps)
        )
        for rows in progress(steps, "fine-tuning"):
            logits = network(tokens.take(rows))
            torch.nn.functional.cross_entropy(logits, labels[rows], label_smoothing=0.05).backward()
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
    return network.stored()


def _upper_layers(body: torch.nn.Module) -> torch.nn.Module:
    """The half that is trained. Leaving the rest as it is saves a third of the time."""
    stacks = (part for part in body.modules() if isinstance(part, torch.nn.ModuleList))
    layers = max(stacks, key=len)
    return layers[len(layers) // 2 :]
