"""A pretrained causal language model, from the Hugging Face hub or a folder, as a cost column.

The model is stored whole, so a system loads offline. Only the architectures that come with
transformers are built, and only safetensors are read: no model brings code of its own.
"""

import json
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from lm.corpus import Corpus
from lm.errors import InputError
from lm.files import StrPath
from lm.jobs import parallel, progress
from lm.pretrained import first_line, quiet_transformers, safe_config
from lm.ragged import Ragged
from lm.store import require
from lm.torch_support import import_extra, threads, to_numpy, torch
from rescore.costs.columns import Column
from rescore.data.lists import NBest
from rescore.neural.transformer import Transformer, in_order

MAX_TOKENS = 1024  # Of a sentence: any more are not scored.
MAX_TUNED_WEIGHTS = 10**9  # Fine-tuning takes about 24 bytes for each.
_END = "."  # Known to every model as the end of a sentence, which its end-of-text token is not.
_MAX_STEPS = 200  # About three minutes of one core, for a model of 135M weights.
_RATE = 4e-4
_NEIGHBOURS = 4  # Sentences that go into a batch together, to share their first words.

_building = threading.Lock()  # transformers changes torch's global state while it builds a model.


@dataclass(frozen=True)
class CausalLm(Column, kind="causal-lm"):
    """The cost of each hypothesis as a sentence. It is slow: see `TopOfList`."""

    name: str
    config: str  # JSON, as in config.json.
    tokenizer: np.ndarray  # The bytes of tokenizer.json.
    start: int  # The token that comes before a text.
    weights: dict[str, np.ndarray]
    fine_tuned: bool = False

    @classmethod
    def from_pretrained(cls, name: StrPath) -> Self:
        """Read a model's folder, or download it by its name on the hub."""
        transformers = quiet_transformers()
        try:
            config = safe_config(transformers.PretrainedConfig.get_config_dict(name)[0])
            options = {"config": config, "trust_remote_code": False}
            with _building:
                model, report = transformers.AutoModelForCausalLM.from_pretrained(
                    name, use_safetensors=True, output_loading_info=True, **options
                )
            if report["missing_keys"]:
                raise ValueError(f"it has no weights for {min(report['missing_keys'])}")
            tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
            start = tokenizer.bos_token or tokenizer.eos_token
            if not start:
                raise ValueError("it has no token to start a text with")
            made = cls(
                str(name),
                config.to_json_string(use_diff=False),
                np.frombuffer(bytearray(tokenizer.backend_tokenizer.to_str().encode()), np.uint8),
                tokenizer.convert_tokens_to_ids(start),
                to_numpy(dict(model.named_parameters()), np.float16),
            )
            made.tokens(Corpus.of(["a"]))  # A folder with no tokenizer loads as an empty one.
        except Exception as error:  # transformers and the hub raise errors of many types.
            raise InputError(
                f"{name}: cannot be loaded as a causal LM ({first_line(error)}). Give a name on "
                "the Hugging Face hub, or a folder with config.json, a tokenizer and safetensors."
            ) from None
        return made

    def costs(self, lists: NBest) -> np.ndarray:
        return self.sentence_costs(lists.hypotheses)

    def sentence_costs(self, corpus: Corpus) -> np.ndarray:
        network, tokens = self._network, self.tokens(corpus)
        order, shared = in_order(tokens)
        batches = [order[part] for part in network.batches(tokens.lengths[order], shared)]

        def score(rows: np.ndarray) -> np.ndarray:
            with threads(1), torch.no_grad():
                return network.costs(tokens.take(rows)).cpu().numpy()

        costs = np.empty(len(corpus))
        scored = progress(parallel(score, batches), self.name, len(batches))
        for rows, found in zip(batches, scored, strict=True):
            costs[rows] = found
        return costs

    def fine_tune(
        self, corpus: Corpus, substitutions: Sequence[Corpus] = (), seed: int = 0
    ) -> Self:
        """Train on the distinct sentences of `corpus`, for two passes or to a limit on the work.

        `substitutions` are copies of the corpus with other entities in it, for the first pass.
        """
        corpus.require_words()
        if sum(array.size for array in self.weights.values()) > MAX_TUNED_WEIGHTS:
            raise InputError(
                f"{self.name}: has over {MAX_TUNED_WEIGHTS:,} weights, too many to fine-tune. "
                "Use it as it is, or choose a smaller model."
            )
        rng = np.random.default_rng(seed)
        passes = map(self.tokens, (substitutions[0] if substitutions else corpus, corpus))
        with threads(1):
            network = self._build()
            batches = [x for tokens in passes for x in _shuffle(network, tokens, rng)][-_MAX_STEPS:]
            optimiser = torch.optim.AdamW(
                network.unfreeze(), betas=(0.9, 0.98), weight_decay=0.0, fused=True
            )
            for step, batch in enumerate(progress(batches, "fine-tuning", len(batches))):
                done = (step + 0.5) / len(batches)
                optimiser.param_groups[0]["lr"] = _RATE * min(done / 0.05, (1 - done) / 0.95)
                (network.costs(batch).sum() / len(batch.values)).backward()
                optimiser.step()
                optimiser.zero_grad()
        tuned = {name: w for name, w in network.model.named_parameters() if w.requires_grad}
        return replace(self, weights=self.weights | to_numpy(tuned, np.float16), fine_tuned=True)

    def tokens(self, corpus: Corpus) -> Ragged:
        """Each sentence from its start to its end, cut to what the model can read."""
        # Upper case, which some recognisers use for all words, reads as shouting.
        words = [f" {word.lower() if word.isupper() else word}" for word in corpus.words]
        # Each word is spelled after another, as tokenizers differ on the space before a text.
        texts = ["a", *(f"a{word}" for word in (*words, _END))]
        encodings = self._tokenizer.encode_batch(texts, add_special_tokens=False)
        first, *rest = (encoding.ids for encoding in encodings)
        spellings = Ragged.from_rows([*(ids[len(first) :] for ids in rest), [self.start]])
        known = self._config.get_text_config().vocab_size
        if not spellings.lengths[-2] or spellings.values.max() >= known:
            raise InputError(f"{self.name}: its tokenizer does not fit the model.")
        sentences, rows = corpus.sentences, np.arange(len(corpus) + 1)
        marks = np.tile([len(words) + 1, len(words)], len(corpus))  # The start and the end.
        marked = np.insert(sentences.values, sentences.offsets.repeat(2)[1:-1], marks)
        spelled = spellings.take(marked)
        tokens = Ragged(spelled.values, spelled.offsets[sentences.offsets + 2 * rows])
        limit = min(getattr(self._config, "max_position_embeddings", MAX_TOKENS), MAX_TOKENS)
        return Ragged.from_spans(tokens.values, tokens.offsets[:-1], tokens.lengths.clip(max=limit))

    def describe(self) -> str:
        return f"{self.name}, fine-tuned" if self.fine_tuned else self.name

    def validate(self) -> None:
        require(all(isinstance(array, np.ndarray) for array in self.weights.values()))
        require(isinstance(self.start, int) and self.start >= 0)
        try:
            _ = self._config, self._tokenizer
        except InputError:
            raise
        except Exception as error:  # The tokenizer's errors have no type of their own.
            raise ValueError(first_line(error)) from None

    @cached_property
    def _config(self) -> Any:
        return safe_config(json.loads(self.config))

    @cached_property
    def _tokenizer(self) -> Any:
        tokenizer = import_extra("tokenizers").Tokenizer.from_str(self.tokenizer.tobytes().decode())
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # A word such as <|endoftext|> stays text.
        return tokenizer

    @cached_property
    def _network(self) -> Transformer:
        with threads(1):
            return self._build().for_scoring()

    def _build(self) -> Transformer:
        weights = {name: torch.tensor(w, dtype=torch.float32) for name, w in self.weights.items()}
        try:
            architecture = quiet_transformers().MODEL_FOR_CAUSAL_LM_MAPPING[type(self._config)]
            with _building:
                model, report = architecture.from_pretrained(
                    None,
                    config=self._config,
                    state_dict=weights,
                    attn_implementation="eager",
                    dtype=torch.float32,
                    output_loading_info=True,
                )
            require(not report["missing_keys"])
        except Exception as error:
            raise InputError(
                f"{self.name}: the stored model cannot be built ({first_line(error)}). Make the "
                "system again, or install the release of transformers that made it."
            ) from None
        return Transformer.of(model)


def _shuffle(network: Transformer, tokens: Ragged, rng: np.random.Generator) -> list[Ragged]:
    """The distinct sentences in random batches. A few that start alike stay together."""
    order, shared = in_order(tokens)
    is_new = shared < tokens.lengths[order]
    order, shared = order[is_new], shared[is_new]
    shared[::_NEIGHBOURS] = 1  # The start token.
    groups = rng.permutation(len(order))[np.arange(len(order)) // _NEIGHBOURS]
    shuffled = np.argsort(groups, kind="stable")
    order, shared = order[shuffled], shared[shuffled]
    return [tokens.take(order[part]) for part in network.batches(tokens.lengths[order], shared)]
