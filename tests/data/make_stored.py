"""Make a small file of each stored kind, and note what each gives.

usage: make_stored.py FOLDER

It makes FOLDER, and FOLDER-neural for the kinds that need torch.
Run it once for each new format version. The folders of released versions never change.
"""

import json
import sys
import tempfile
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np

import rescore
from classing.pos import Tagger
from rescore.costs.columns import ModelCost, WordCount
from rescore.costs.dev import Dev
from rescore.costs.english import EnglishCost
from rescore.costs.learned import LearnedCosts
from rescore.costs.relative import HedgedCost, LetterDistance, Rank, Runaway, SummedCost
from rescore.costs.style import EdgeMark, MarkCount, StyleCost
from rescore.costs.weighted import WeightedSum
from rescore.edits.second_opinion import INPUTS, SecondOpinion
from rescore.edits.voting import Standing
from rescore.fitting.inputs import Inputs
from rescore.fitting.parts import Parts
from rescore.fitting.tuning import base_columns
from rescore.route.training import Settings
from rescore.system.shortlist import Shortlist

EXAMPLE = Path(rescore.__file__).with_name("example")
SENTENCES = {
    "music": ["play some jazz", "play hip hop", "play the song", "stop the music", "play rock"],
    "trains": ["the train to york", "a ticket to leeds", "the next train", "a train to leeds"],
}
MODELS = {
    "model-m": {"order": 3, "num": 4},
    "kn": {"order": 3, "type": "kn"},
    "soft": {"order": 2, "num": 4, "predefined": "lists"},
    "class-lm": {"order": 2, "num": 4, "type": "class-lm"},
}


ROWS = [
    (f"{domain}-{i}", domain, text)
    for domain, texts in SENTENCES.items()
    for i, text in enumerate(texts)
]
TINY = {"hidden_size": 16, "intermediate_size": 32, "initializer_range": 0.3}
TINY |= {"num_hidden_layers": 1, "num_attention_heads": 2, "max_position_embeddings": 128}
# A system holds its language's word list, so these are in a private one, with a list of our own.
LANGUAGE, WORDS = "qaa", ["the", "please", "play", "train", "ticket", "music", "station", "yolk"]
WORDFREQ = {
    "available_languages": lambda: {LANGUAGE: "path"},
    "read_cBpack": lambda path: [[]] * 200 + [[word] for word in WORDS],
    "top_n_list": lambda language, size: WORDS,
}
MISHEARD = ["The train to yolk.", "A ticket to leads, please.", "Play some jars", "To tarn wick."]


def results(folder):
    """What the files in `folder` give, mostly on two of the example's lists."""
    lists = rescore.read_nbest(EXAMPLE / "test").take(np.arange(2))
    lists, found, texts = lists.select(lists.top(lists.ranks, 4)), {}, {}
    for path in sorted(set(folder.iterdir()) - {folder / "expected.json"}):
        if path.name.startswith("editing"):
            system = rescore.System.load(path)
            heard = rescore.NBest.of({i: [text] for i, text in enumerate(MISHEARD)})
            result = system.run(heard, confidences=True)
            texts[path.name], found[f"{path.name} gains"] = (
                list(result),
                [x.gain for x in result.edits],
            )
            found[f"{path.name} confidences"] = result.confidences.words.values
        elif path.name == "system":
            system = rescore.System.load(path)
            found |= {f"system {name}": costs for name, costs in system.run(lists).costs.items()}
            if system.calibration:
                found["system confidences"] = system.confidences(lists).words.values
        elif path.name == "tagger":
            texts["tagger"] = Tagger.load(path).tag([["play", "the", "song"], ["stop", "rock"]])
        elif path.name.startswith("router"):
            found[path.name] = rescore.Router.load(path).route_lists(lists).posteriors.ravel()
        else:
            found[path.name] = rescore.load_model(path).sentence_costs(lists.hypotheses)
    return texts | {name: np.array(x, float).round(5).tolist() for name, x in found.items()}


def make(folder, work):
    for name, options in MODELS.items():
        options = {key: work / x if key == "predefined" else x for key, x in options.items()}
        rescore.save_model(rescore.train_model(work, **options), folder / name)
    other = rescore.train_model(rescore.Corpus.of(["play the news"]), "kn", 2)
    rescore.save_model(rescore.mix([folder / "kn", other]), folder / "mixture")
    rescore.train_tagger(work / "conllu")[0].save(folder / "tagger")
    classifiers, settings = ["model-m-ratio", "boosting"], Settings(order=2, rounds=5)
    router = rescore.train_router(
        work, work / "dev", classifiers, combination="average", settings=settings
    )
    router.save(folder / "router-average")
    with mock.patch.multiple("wordfreq", **WORDFREQ):
        make_system(folder, work)
        make_editing(folder, work)


def make_system(folder, work):
    # Every part that fit can offer, whether or not it would be kept.
    given = Inputs.read(work, EXAMPLE / "dev", work / "lists", [folder / "kn"], language=LANGUAGE)
    given = replace(
        given,
        dev=replace(given.dev, dev=Dev.read(EXAMPLE / "dev").take(np.arange(3)), domains=None),
    )
    parts = Parts(given, pos=False, neural=None)
    columns = base_columns(parts.dev.lists)
    for _, offered in parts.offers(lambda name: True):
        columns |= offered
    features = replace(parts.features, confusions=True)
    keys = features.matrix(parts.dev.lists)[1][::5]
    columns["learned"] = LearnedCosts.of(features, keys, np.linspace(-1, 1, len(keys)))
    columns |= {"letter_distance": LetterDistance(), "style": StyleCost.of(given.written)}
    columns |= MarkCount.all() | {"english": EnglishCost.of(parts.spelling), "standing": Standing()}
    columns |= EdgeMark.all() | {"runaway": Runaway(), "summed": SummedCost(columns["ac_cost"])}
    columns["hedged"] = HedgedCost(columns["mixture"], parts.spelling)
    weights = dict.fromkeys(columns, 0.1)
    shortlist = Shortlist(WeightedSum({"rank": Rank()}, {"rank": 1.0}), 3)
    system = rescore.System(columns, weights, shortlist, 0.5, normaliser=given.normaliser)
    system.save(folder / "system")
    columns["routing"].router.save(folder / "router")


def make_editing(folder, work):
    """A system for a recogniser that always makes the same slips."""
    slips = {"york": "yolk", "leeds": "leads", "jazz": "jars"}
    with (work / "dev.jsonl").open("w") as dev:
        for i, (_, _, text) in enumerate(ROWS * 20):
            said = f"{text} {'please' * (i % 3 == 0)} now".split()
            heard = " ".join(slips.get(word, word) for word in said)
            hyps = [f"{heard} now".capitalize(), heard.capitalize()]
            print(json.dumps({"id": i, "ref": " ".join(said), "hyps": hyps}), file=dev)
    fitted = rescore.fit(work, work / "dev.jsonl", language=LANGUAGE, phrases=["Tarnwick"])
    fitted.system.save(folder / "editing")
    fixes, breaks = np.linspace(-0.1, 0.1, 2 * len(INPUTS)).reshape(2, -1)
    editor = replace(fitted.system.editor, second_opinion=SecondOpinion(WordCount(), fixes, breaks))
    replace(fitted.system, editor=editor).save(folder / "editing-advised")


def save_random_llama(folder):
    import tokenizers
    import transformers

    from lm.torch_support import seeded

    bpe = tokenizers.ByteLevelBPETokenizer()
    bpe.train_from_iterator([text for _, _, text in ROWS], 264, special_tokens=["<end>"])
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(bpe.to_str()), eos_token="<end>"
    ).save_pretrained(folder)
    with seeded(0):
        model = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=264, **TINY))
    model.save_pretrained(folder)


def save_random_bert(folder, words):
    import transformers

    from lm.torch_support import seeded

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    with seeded(0):
        model = transformers.BertModel(transformers.BertConfig(vocab_size=len(words), **TINY))
    model.save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(words))


def make_neural(folder, work):
    from lm.lstm import train_lstm
    from rescore.neural import TopOfList
    from rescore.neural.causal_lm import CausalLm

    text = rescore.read_corpus(work)
    save_random_llama(work / "llama")
    save_random_bert(work / "bert", text.words)
    lstm = train_lstm(text, units=16, epochs=20)
    rescore.save_model(lstm, folder / "lstm")
    ranker = WeightedSum({"lstm": ModelCost(lstm)}, {"lstm": 1.0})
    top = TopOfList(CausalLm.from_pretrained("llama"), ranker, "lstm", size=3)
    rescore.System({"causal_lm": top}, {"causal_lm": 1.0}).save(folder / "system")
    settings = Settings(embedding=8, hidden=4, encoder="bert", epochs=20)
    for name in "gru", "encoder":
        router = rescore.train_router(work, work / "dev", [name], settings=settings)
        router.save(folder / f"router-{name}")


def write_inputs(work):
    (work / "dev").mkdir()
    for data, end in (work, ""), (work / "dev", " today"):
        (data / "text").write_text("".join(f"{key} {text}{end}\n" for key, _, text in ROWS))
        (data / "utt2domain").write_text("".join(f"{key} {domain}\n" for key, domain, _ in ROWS))
    (work / "lists").write_text("genre\tjazz\ngenre\thip hop\ncity\tyork\ncity\tnew york\n")
    (work / "conllu").write_text("1\tplay\t_\tVERB\t_\n2\tthe\t_\tDET\t_\n3\tsong\t_\tNOUN\t_\n")


def make_all(folder, work):
    write_inputs(work)
    for maker, place in (make, folder), (make_neural, Path(f"{folder}-neural")):
        place.mkdir()
        with chdir(work):  # Models keep the names that they were loaded by.
            maker(place, work)
        (place / "expected.json").write_text(json.dumps(results(place)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make_all(Path(sys.argv[1]).resolve(), Path(scratch))
