"""A pretrained text encoder with a vector for each domain, in torch."""

import json
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from lm.corpus import Corpus
from lm.errors import InputError
from lm.jobs import progress
from lm.pretrained import first_line, safe_config
from lm.ragged import Ragged
from lm.torch_support import (
    device,
    from_numpy,
    import_extra,
    mixed_precision,
    threads,
    torch,
)
from rescore.route.batches import MAX_TOKENS, batches, padded

transformers, tokenizers = import_extra("transformers"), import_extra("tokenizers")

_BATCH = 192
_SHARPNESS = 20.0  # Turns cosines into logits.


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
    def restore(
        cls, config_json: str, tokenizer_json: bytes, weights: Mapping[str, np.ndarray]
    ) -> Self:
        try:
            config = safe_config(json.loads(config_json))
            # Naming the attention keeps a file from asking for a kernel to be downloaded.
            body = transformers.AutoModel.from_config(
                config, trust_remote_code=False, attn_implementation="eager"
            )
            tokenizer = tokenizers.Tokenizer.from_buffer(tokenizer_json)
            network = cls(body.float(), tokenizer, len(weights["head"]))
            network.load_state_dict(from_numpy(weights))
        except (ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"The router's encoder is damaged ({first_line(error)}). Train it again."
            ) from None
        return network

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
            for rows in progress(batches(tokens.lengths, _BATCH), "encoding"):
                scores[rows] = self(tokens.take(rows)).cpu().numpy()
        return scores
