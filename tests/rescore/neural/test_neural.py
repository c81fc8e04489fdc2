import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from classing.lists import Lists
from lm.corpus import Corpus
from lm.errors import InputError
from lm.jobs import set_jobs
from lm.kneser_ney import train_kneser_ney
from lm.vocab import Vocabulary
from rescore.costs.columns import TableCost, WordCount
from rescore.costs.dev import Dev
from rescore.costs.lexicon import Lexicon
from rescore.costs.tuner import tune_weights
from rescore.data.directory import read_corpus
from rescore.data.lists import NBest
from rescore.system.system import System
from rescore.text.normaliser import TextNormaliser

from support import EXAMPLE, needs, random_sentences

pytestmark = needs("torch", "transformers")

WORDS = ["play", "plays", "the", "then", "news", "café", "a.m."]
TEXT = Corpus.of(random_sentences(0, 40, WORDS))
SMALL = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
ARCHITECTURES = {
    "gpt2": {},
    "llama": {"intermediate_size": 32},
    "bloom": {},  # Its positions come from the mask, so it cannot read a tree.
    "gemma2": {  # Its logits are capped, so they cannot be shifted.
        "intermediate_size": 32,
        "head_dim": 8,
        "num_key_value_heads": 2,
        "final_logit_softcapping": 0.5,
    },
}


def make_folder(folder, architecture):
    """A tiny random model, and a tokenizer that splits most words."""
    import tokenizers
    import transformers

    from lm.torch_support import seeded

    bpe = tokenizers.ByteLevelBPETokenizer()
    bpe.train_from_iterator(random_sentences(0, 40, WORDS), 264, special_tokens=["<end>"])
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(bpe.to_str()), eos_token="<end>"
    )
    tokenizer.save_pretrained(folder)
    config = transformers.AutoConfig.for_model(
        architecture, vocab_size=264, initializer_range=0.3, **SMALL, **ARCHITECTURES[architecture]
    )
    with seeded(0):
        model = transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager")
    model.half().float().eval().save_pretrained(folder)
    return model, tokenizer


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gpt2")
    make_folder(folder, "gpt2")
    return folder


def load(folder):
    from rescore.neural.causal_lm import CausalLm

    return CausalLm.from_pretrained(folder)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_costs_are_those_of_transformers_on_each_sentence(tmp_path, monkeypatch, architecture):
    import torch

    monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", lambda: False)
    model, tokenizer = make_folder(tmp_path, architecture)
    sentences = [*random_sentences(1, 40, WORDS), "", "the", "the"]
    expected = []
    for sentence in sentences:
        ids = torch.tensor([[0, *tokenizer.encode(f" {sentence}".rstrip() + ".")]])
        expected.append(model(ids, labels=ids).loss.item() * (ids.shape[1] - 1))
    column = load(tmp_path)
    np.testing.assert_allclose(column.sentence_costs(Corpus.of(sentences)), expected, 1e-3)
    assert column._network.on_trees == (architecture != "bloom")


def test_odd_hypotheses_are_scored(folder):
    column = load(folder)
    upper, lower, long = column.sentence_costs(Corpus.of(["THE NEWS", "the news", "the " * 2000]))
    assert upper == pytest.approx(lower, abs=0.1)
    assert lower < long < np.inf
    assert column.start not in column.tokens(Corpus.of(["<end>"])).values[1:]
    assert not len(column.sentence_costs(Corpus.of([])))


def order_known(column, sentences):
    """The share of the sentences that cost less than their own words in reverse."""
    lists = NBest.of({x: [x, " ".join(reversed(x.split()))] for x in sentences})
    right, wrong = column.costs(lists).reshape(-1, 2).T
    return np.mean(right < wrong)


def test_fine_tuning_teaches_an_order_of_words_that_holds_in_new_sentences(folder, monkeypatch):
    monkeypatch.setattr("rescore.neural.causal_lm._RATE", 0.01)  # This model starts from nothing.
    rng = np.random.default_rng(0)
    drawn = (" ".join(np.take(WORDS, np.sort(rng.integers(7, size=9)))) for _ in range(900))
    sentences = list(dict.fromkeys(drawn))
    new, text, column = sentences[:60], Corpus.of(sentences[60:]), load(folder)
    assert order_known(column.fine_tune(text), new) > 0.9
    assert order_known(column.fine_tune(text.reversed()), new) < 0.1


def test_fine_tuning_lowers_costs_whatever_the_threads(folder):
    column, tuned = load(folder), []
    for jobs in 1, 2:
        set_jobs(jobs)
        try:
            tuned.append(column.fine_tune(TEXT).sentence_costs(TEXT))
        finally:
            set_jobs(None)
    np.testing.assert_array_equal(*tuned)
    assert tuned[0].sum() < column.sentence_costs(TEXT).sum()


def test_a_folders_own_code_and_pickles_are_not_used(folder, tmp_path):
    folder = shutil.copytree(folder, tmp_path / "model")
    (folder / "own.py").write_text("raise SystemExit('it ran')")
    config = json.loads((folder / "config.json").read_text())
    config["auto_map"] = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    (folder / "config.json").write_text(json.dumps(config))
    assert "own." not in load(folder).config
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"no file named model\.safetensors"):
        load(folder)
    (folder / "config.json").write_text(json.dumps(config | {"model_type": "own"}))
    with pytest.raises(InputError, match="no model of type 'own'"):
        load(folder)


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors"])
@pytest.mark.parametrize("is_missing", [False, True])
def test_a_damaged_folder_is_refused(folder, tmp_path, name, is_missing):
    file = shutil.copytree(folder, tmp_path / "model") / name
    file.unlink() if is_missing else file.write_bytes(file.read_bytes()[:200])
    with pytest.raises(InputError, match="cannot be loaded as a causal LM"):
        load(file.parent)


def test_a_damaged_stored_model_is_refused(folder, tmp_path):
    column = load(folder)
    name, array = next(iter(column.weights.items()))
    for damage in (
        {"config": column.config[:50]},
        {"tokenizer": column.tokenizer[:50]},
        {"start": 264},
        {"weights": {name: array}},
        {"weights": column.weights | {name: array[1:]}},
    ):
        System({"lm": replace(column, **damage)}, {"lm": 1.0}).save(tmp_path)
        with pytest.raises(InputError):
            System.load(tmp_path).best(["the news"])


def test_below_the_top_the_stand_in_is_moved_to_the_same_scale():
    from rescore.neural import TopOfList

    costs = {
        "cheap": [3, 1, 2, 9, 1, 20, np.inf],
        "guess": [30, 10, 20, 90, 10, 50, 7],
        "slow": [0, 12, 26, 0, 5, 0, 8],
    }
    lists = NBest.of({"u": list("abcd"), "v": list("ab"), "w": ["a"]}, costs)
    ranker = System({n: TableCost(n) for n in ("cheap", "guess")}, {"cheap": 1.0, "guess": 0.0})
    column = TopOfList(TableCost("slow"), ranker, "guess", size=2, beam=10)
    assert column.costs(lists).tolist() == [34, 12, 26, 94, 5, 45, 8]


def test_the_columns_lower_wer_and_load_without_the_models_folder(folder, tmp_path, monkeypatch):
    from rescore.fitting.neural import NeuralTrainer

    monkeypatch.setattr("lm.lstm.train.default_epochs", lambda events: 3)
    folder = shutil.copytree(folder, tmp_path / "model")
    corpus = read_corpus(EXAMPLE / "train").take(np.arange(300))
    dev = Dev.read(EXAMPLE / "dev").take(np.arange(40))
    columns = {"ac_cost": TableCost("ac_cost"), "words": WordCount()}
    entities = Lists.read(EXAMPLE / "classes.txt")
    vocab = Vocabulary.from_corpus(corpus, dev.lists.hypotheses.words)
    lexicon = Lexicon.of(train_kneser_ney(corpus, 1, vocab, quiet=True), TextNormaliser())
    trainer = NeuralTrainer(corpus, lexicon, dev, entities)
    added = dict(zip(("lstm", "causal_lm"), trainer.forward(columns, folder), strict=True))
    added["backward_lstm"] = trainer.lstm(backward=True)
    said = [" ".join(words) for words in map(dev.references.__getitem__, range(40))]
    assert min(order_known(added[name], said) for name in ("lstm", "backward_lstm")) > 0.9

    def tuned(columns):
        costs = {name: column.costs(dev.lists) for name, column in columns.items()}
        return System(columns, tune_weights(dev, costs))

    system = tuned(columns | added)
    assert dev.wer(system.choose(dev.lists)) < dev.wer(tuned(columns).choose(dev.lists))
    system.save(tmp_path / "system")
    shutil.rmtree(folder)
    loaded = System.load(tmp_path / "system")
    np.testing.assert_array_equal(loaded.total_costs(dev.lists), system.total_costs(dev.lists))
