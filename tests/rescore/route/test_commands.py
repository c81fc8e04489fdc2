import gzip
import json
import subprocess
import sys
from dataclasses import asdict

import pytest

from rescore.cli import route as commands
from rescore.formats.source import read_nbest
from rescore.route import router as routers
from rescore.route.training import DEFAULT_CLASSIFIERS, TRAINERS, Settings, train_router
from rescore.wer.routing import evaluate_router

from support import EXAMPLE, ROOT, SHARED, needs, refusal, run, write

TEXT = "a play some jazz\nb next song\nc rain today\nd is it sunny\n"
DOMAINS = "a music\nb music\nc weather\nd weather\n"


def rows(output):
    return [line.split() for line in output.splitlines()]


def test_options_have_the_defaults_of_the_functions():
    defaults = {option.name: option.default for option in commands.train.params}
    assert defaults.items() >= asdict(Settings()).items()
    assert (defaults["fallback"], defaults["reject"]) == (routers.FALLBACK, routers.REJECT)
    assert tuple(defaults["classifiers"]) == DEFAULT_CLASSIFIERS
    assert set(commands.CLASSIFIERS) == set(TRAINERS)


@pytest.mark.parametrize("read", ["text", "lists"])
def test_predict_and_eval_agree(router_file, read):
    predicted = rows(run("route", "predict", router_file, EXAMPLE / "test", "--from", read))
    truth = dict(rows((EXAMPLE / "test" / "utt2domain").read_text()))
    right = sum(truth[key] == domain for key, domain, _ in predicted)
    assert right > 0.9 * len(truth) and len(predicted) == len(truth)
    report = run("route", "eval", router_file, EXAMPLE / "test", "--from", read)
    assert f"[ {right} / {len(truth)} ]" in report.splitlines()[1]


def test_every_form_of_text_routes_alike(router_file, tmp_path):
    messy = "\ufeff" + TEXT.upper().replace(" ", "\t ").replace("\n", " \r\n\r\n")
    plain = "".join(f"<s> {line[2:]} </s>\n" for line in TEXT.splitlines())
    write(tmp_path, text=TEXT, plain=plain, **{"messy.gz": gzip.compress(messy.encode())})
    expected = [row[1:] for row in rows(run("route", "predict", router_file, tmp_path))]
    for data in [tmp_path / "messy.gz", "--ids"], [tmp_path / "plain"]:
        found = rows(run("route", "predict", router_file, *data))
        assert [row[1:] for row in found] == expected
    assert [row[0] for row in found] == ["1", "2", "3", "4"]
    assert "--ids" in refusal("route", "predict", router_file, EXAMPLE / "test" / "text")


def test_results_ignore_jobs_and_batches(router_file, monkeypatch):
    command = "route", "predict", router_file, EXAMPLE / "test", "--depth", 5
    expected = run(*command, "--jobs", 1)
    monkeypatch.setattr(routers, "_BATCH", 64)
    assert run(*command, "--jobs", 3) == expected


def test_split_keeps_every_utterance_and_its_list(router_file, tmp_path):
    command = "route", "predict", router_file, EXAMPLE / "test", "--split", tmp_path / "out"
    predicted, sizes = rows(run(*command)), 0
    for folder in (tmp_path / "out").iterdir():
        expected = [key for key, domain, _ in predicted if domain == folder.name]
        for table in "text", "slots", "utt2domain":
            assert [row[0] for row in rows((folder / table).read_text())] == expected
        lists = read_nbest(folder)
        assert lists.utterances == expected
        sizes += len(lists.hypotheses)
    assert sizes == len(read_nbest(EXAMPLE / "test").hypotheses)
    assert rows(run(*command)) == predicted
    write(folder, text="corrected since\n")
    assert "has changed since" in refusal(*command)


def test_four_sentences_and_domains_that_look_like_paths(tmp_path, caplog):
    domains = DOMAINS.replace("music", "../x").replace("weather", "..")
    data, router = write(tmp_path / "data", text=TEXT, utt2domain=domains), tmp_path / "router"
    train_router(data, data).save(router)
    assert "only 2 examples" in caplog.text and "in the training data" in caplog.text
    predicted = run("route", "predict", router, data / "text", "--ids", "--split", tmp_path / "out")
    assert [row[:2] for row in rows(predicted)] == rows(domains)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "out", "router"]
    assert (tmp_path / "out" / "%2E%2E%2Fx" / "text").read_text() == TEXT[: TEXT.index("c rain")]


def test_an_unknown_domain_belongs_in_the_fallback(router, tmp_path):
    write(tmp_path, text="a zzz\nb next track\n", utt2domain="a films\nb music\n")
    report = evaluate_router(router, tmp_path, reject=0)
    assert report.accuracy == 100 and "[ 1 / 1 ] of those outside" in str(report)


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({}, [], "has no utt2domain"),
        ({"utt2domain": DOMAINS[8:]}, [], "has no row for 'a'"),
        ({"utt2domain": DOMAINS + "a news\n"}, [], "utt2domain:5"),
        ({"utt2domain": DOMAINS.replace("weather", "music")}, [], "2 to 500 domains, not 1"),
        ({"utt2domain": DOMAINS.replace(" ", " x")}, [], "none of its domains"),
        ({"utt2domain": DOMAINS}, ["--reject", "nan"], "percentage"),
        ({"utt2domain": DOMAINS}, ["--fallback", "a\nb"], "cannot name"),
        ({"utt2domain": DOMAINS}, ["--rounds", 0], "rounds must be"),
    ],
)
def test_bad_training_input(tmp_path, files, options, message):
    train = write(tmp_path / "train", text=TEXT, **files)
    dev = write(tmp_path / "dev", text=TEXT, utt2domain=DOMAINS)
    assert message in refusal("route", "train", train, dev, tmp_path / "router", *options)
    assert not (tmp_path / "router").exists()


def test_lists_in_another_format(router_file, tmp_path):
    record = {"id": "u", "hyps": [{"text": "skip to the next track"}, {"text": "skip two"}]}
    write(tmp_path, **{"lists.jsonl": json.dumps(record)})
    assert run("route", "predict", router_file, tmp_path / "lists.jsonl").startswith("u music")


def test_prediction_imports_nothing_heavy(router_file):
    script = (
        "import sys; from rescore.route.routing import predict_domains as predict;"
        "predict(*sys.argv[1:]); assert not {'torch', 'sklearn'} & set(sys.modules)"
    )
    command = [sys.executable, "-c", script, router_file, EXAMPLE / "test"]
    subprocess.run(command, check=True, cwd=ROOT)


@needs("shared")
def test_slurp():
    router = train_router(SHARED / "slurp" / "train", SHARED / "slurp" / "dev")
    report = evaluate_router(router, SHARED / "slurp" / "test", "text")
    assert report.accuracy >= 90.5 and report.calibration_error <= 0.03
