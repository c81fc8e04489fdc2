"""Make a small file of each stored kind, and note what each gives.

usage: make_stored.py FOLDER

Run it once for each new format version. The folders of released versions never change.
"""

import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import rescore
from rescore.costs.dev import Dev
from rescore.costs.learned import LearnedCosts
from rescore.fitting.inputs import Inputs
from rescore.fitting.parts import Parts
from rescore.fitting.selection import Selection
from rescore.fitting.tuning import base_columns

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


def results(folder):
    """What the files in `folder` give on two of the example's lists."""
    lists = rescore.read_nbest(EXAMPLE / "test").take(np.arange(2))
    lists = lists.select(lists.top(lists.ranks, 4))
    found = {
        name: rescore.load_model(folder / name).sentence_costs(lists.hypotheses) for name in MODELS
    }
    system = rescore.System.load(folder / "system")
    found |= {f"system {name}": costs for name, costs in system.run(lists).costs.items()}
    found["system confidences"] = system.confidences(lists).words.values
    found["router"] = rescore.Router.load(folder / "router").route_lists(lists).posteriors.ravel()
    return {name: values.astype(float).round(5).tolist() for name, values in found.items()}


def make(folder, work):
    rows = [
        (f"{domain}-{i}", domain, text)
        for domain in SENTENCES
        for i, text in enumerate(SENTENCES[domain])
    ]
    (work / "text").write_text("".join(f"{key} {text}\n" for key, _, text in rows))
    (work / "utt2domain").write_text("".join(f"{key} {domain}\n" for key, domain, _ in rows))
    (work / "lists").write_text("genre\tjazz\ngenre\thip hop\ncity\tyork\ncity\tnew york\n")
    for name, options in MODELS.items():
        options = {key: work / x if key == "predefined" else x for key, x in options.items()}
        rescore.save_model(rescore.train_model(work, **options), folder / name)

    # Every part that fit can offer, whether or not it would be kept.
    given = Inputs.read(work, EXAMPLE / "dev", work / "lists", [folder / "kn"], [], [], None)
    given = replace(
        given,
        dev=replace(given.dev, dev=Dev.read(EXAMPLE / "dev").take(np.arange(3)), domains=None),
    )
    parts = Parts(given, pos=False, neural=None)
    system = Selection(parts.dev, np.arange(3), base_columns(parts.dev.lists)).system(
        parts.shortlist
    )
    columns = dict(system.columns)
    for _, offered in parts:
        columns |= offered
    features = replace(parts.features, confusions=True)
    keys = features.matrix(parts.dev.lists)[1][::5]
    columns["learned"] = LearnedCosts.of(features, keys, np.linspace(-1, 1, len(keys)))
    weights = dict.fromkeys(columns, 0.1)
    replace(system, columns=columns, weights=weights, risk_scale=0.5).save(folder / "system")
    columns["routing"].router.save(folder / "router")
    (folder / "expected.json").write_text(json.dumps(results(folder)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(sys.argv[1]), Path(scratch))
