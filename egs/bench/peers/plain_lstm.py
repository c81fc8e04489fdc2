"""The LSTM peer: what an engineer would write in an afternoon with torch.

    plain_lstm.py train TRAIN/text DEV/text MODEL
    plain_lstm.py score MODEL WORDS_TEXT > COSTS
    plain_lstm.py score --ours MODEL WORDS_TEXT > COSTS    a model of `rescore train --type lstm`

One layer of 256 units, tied embeddings, dropout, and early stopping on DEV. Hypotheses are sorted
by length and scored in batches, with no prefix shared. It multiplies in bfloat16 where the
hardware has that, so as to be a hard peer for speed.
"""

import copy
import random
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext

import click
import safetensors.torch
import torch
from torch.nn.functional import cross_entropy, dropout, linear
from torch.nn.utils.rnn import pad_sequence
from xopen import xopen

from lm.allocator import reuse_freed_memory
from lm.torch_support import mixed_precision

BOS, EOS, UNK = range(3)
PADDING = -100  # What cross_entropy ignores.


class Network(torch.nn.Module):
    def __init__(self, words: int, size: int = 256) -> None:
        super().__init__()
        self.embeddings = torch.nn.Parameter(0.1 * torch.randn(words, size))
        self.bias = torch.nn.Parameter(torch.zeros(words))
        self.precision = mixed_precision
        self.lstm = torch.nn.LSTM(size, size, batch_first=True)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        """The cost of each row of tokens, which runs from <s> to </s>."""
        inputs = torch.nn.functional.embedding(tokens[:, :-1].clamp(min=0), self.embeddings)
        targets = tokens[:, 1:]
        used = targets != PADDING
        with self.precision():
            hidden, _ = self.lstm(dropout(inputs, 0.5, self.training))
            logits = linear(dropout(hidden[used], 0.5, self.training), self.embeddings, self.bias)
            costs = cross_entropy(logits, targets[used], reduction="none")
        return torch.zeros(used.shape).masked_scatter(used, costs).sum(1)


def read(path: str) -> tuple[list[str], list[list[str]]]:
    with xopen(path, encoding="utf-8", threads=0) as lines:
        rows = [row for row in map(str.split, lines) if row]
    return [row[0] for row in rows], [row[1:] for row in rows]


def encode(sentences: list[list[str]], words: list[str]) -> list[list[int]]:
    ids = {word: i for i, word in enumerate(words)}
    return [[BOS, *(ids.get(word, UNK) for word in sentence), EOS] for sentence in sentences]


def batches_by_length(sentences: list[list[int]]) -> Iterator[list[int]]:
    """Rows of equal length, about 1,000 words at a time."""
    groups: dict[int, list[int]] = {}
    for row, sentence in enumerate(sentences):
        groups.setdefault(len(sentence), []).append(row)
    for length, rows in groups.items():
        size = max(1024 // length, 1)
        yield from (rows[i : i + size] for i in range(0, len(rows), size))


@torch.no_grad()
def sentence_costs(network: Network, sentences: list[list[int]]) -> torch.Tensor:
    network.eval()
    costs = torch.empty(len(sentences))
    for rows in batches_by_length(sentences):
        costs[rows] = network(torch.tensor([sentences[row] for row in rows]))
    return costs


@click.group(help=__doc__)
@click.option("--jobs", default=1, help="Threads.")
def main(jobs: int) -> None:
    torch.set_num_threads(jobs)
    reuse_freed_memory()  # As our commands do.


@main.command()
@click.argument("text")
@click.argument("dev_text")
@click.argument("model")
def train(text: str, dev_text: str, model: str) -> None:
    """Train on Kaldi text files. Quarter the rate when DEV gets no better; stop the third time."""
    torch.manual_seed(0)
    rng = random.Random(0)
    sentences = read(text)[1]
    counts = Counter(word for sentence in sentences for word in sentence)
    words = ["<s>", "</s>", "<unk>", *sorted(counts.keys() - {"<unk>"})]
    rare = torch.tensor([counts[word] == 1 for word in words])
    rows = [torch.tensor(row) for row in encode(sentences, words)]
    dev = encode(read(dev_text)[1], words)

    network = Network(len(words))
    optimiser = torch.optim.Adam(network.parameters(), 4e-3, fused=True)
    best, best_weights, setbacks = torch.inf, network.state_dict(), 0
    while setbacks < 3:
        network.train()
        rng.shuffle(rows)
        for i in range(0, len(rows), 64):
            tokens = pad_sequence(rows[i : i + 64], batch_first=True, padding_value=PADDING)
            # Words seen once sometimes stand for the unknown word, which is otherwise not trained.
            tokens[rare[tokens.clamp(min=0)] & (torch.rand(tokens.shape) < 0.3)] = UNK
            optimiser.zero_grad()
            (network(tokens).sum() / (tokens > BOS).sum()).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
        perplexity = (sentence_costs(network, dev).sum() / sum(len(row) - 1 for row in dev)).exp()
        print(f"dev perplexity {perplexity:.2f}", file=sys.stderr)
        if perplexity > 0.997 * best:
            setbacks += 1
            optimiser.param_groups[0]["lr"] /= 4
        if perplexity < best:
            best, best_weights = perplexity, copy.deepcopy(network.state_dict())
    safetensors.torch.save_file(best_weights, model, {"words": " ".join(words)})


@main.command()
@click.option("--ours", is_flag=True, help="MODEL is an LSTM made by rescore.")
@click.option("--float32", is_flag=True, help="torch's default precision, whatever the hardware.")
@click.argument("model")
@click.argument("words_text")
def score(ours: bool, float32: bool, model: str, words_text: str) -> None:
    """Print "key cost" for each row of WORDS_TEXT."""
    words, weights = read_ours(model) if ours else read_own(model)
    network = Network(*weights["embeddings"].shape)
    network.load_state_dict(weights)
    if float32:
        network.precision = nullcontext
    keys, sentences = read(words_text)
    costs = sentence_costs(network, encode(sentences, words)).tolist()
    sys.stdout.writelines(f"{key} {cost:.4f}\n" for key, cost in zip(keys, costs, strict=True))


def read_own(path: str) -> tuple[list[str], dict[str, torch.Tensor]]:
    with safetensors.safe_open(path, "pt") as file:
        return file.metadata()["words"].split(" "), safetensors.torch.load_file(path)


def read_ours(path: str) -> tuple[list[str], dict[str, torch.Tensor]]:
    """Its network, as it is when no dialog state is given."""
    from lm.load import load_model

    model = load_model(path)
    ours = {name: torch.tensor(array) for name, array in model.weights.items()}
    return model.vocab.words, {
        "embeddings": ours["embeddings"],
        "bias": ours["bias"],
        "lstm.weight_ih_l0": ours["input"],
        "lstm.weight_hh_l0": ours["recurrent"],
        "lstm.bias_ih_l0": ours["gate_biases"][0],
        "lstm.bias_hh_l0": torch.zeros(len(ours["input"])),
    }


if __name__ == "__main__":
    main()
