"""Fine-tuning a pretrained text encoder to tell domains apart."""

import numpy as np

from lm.jobs import progress
from lm.torch_support import (
    device,
    import_extra,
    seeded,
    threads,
    to_numpy,
    torch,
)
from rescore.route.batches import batches
from rescore.route.classifier import Examples
from rescore.route.encoder import Encoder
from rescore.route.encoder_network import Network

transformers = import_extra("transformers")

_BATCH = 48
_FIRST_LOOK = 40  # Examples of each domain that place its vector before training.
_RATE, _HEAD_RATE = 0.07, 1e-3  # The first is divided by the encoder's width.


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
    tokenizer = np.frombuffer(bytearray(network.tokenizer.to_str().encode()), np.uint8)
    weights = to_numpy(network.state_dict(), np.float16)
    return Encoder(network.body.config.to_json_string(use_diff=False), tokenizer, weights)


def _upper_layers(body: torch.nn.Module) -> torch.nn.Module:
    """The half that is trained. Leaving the rest as it is saves a third of the time."""
    stacks = (part for part in body.modules() if isinstance(part, torch.nn.ModuleList))
    layers = max(stacks, key=len)
    return layers[len(layers) // 2 :]
