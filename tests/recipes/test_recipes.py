import filecmp
import gzip
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

import rescore
from lm.arpa import write_arpa
from lm.kneser_ney import train_kneser_ney
from rescore.cli import cli

from support import EXAMPLE, ROOT, needs, run, write

RECIPES = ROOT / "recipes"
# Runs its jobs in turn, through a shell, as Kaldi's runners do, and notes each call. Like queue.pl
# and slurm.pl, it turns the log's name DIR/log/NAME.JOB.log into a wrapper DIR/q/NAME.sh.
RUNNER = """#!/usr/bin/env bash
echo "$*" >>calls
while [[ $1 != JOB=* ]]; do shift; done
line="${*:3}" wrapper=${2%/log/*}/q/$(basename "$2" .JOB.log).sh
mkdir -p "${wrapper%/*}"
echo "[ -z \\$WRAPPED ] && WRAPPED=1 ${line//JOB/\\$1}" >"$wrapper"
for j in $(seq "${1#JOB=1:}"); do
  bash "$wrapper" "$j" >"${2//JOB/$j}" 2>&1 || exit 1
done
"""
# Stands in for `rescore`: it hands its arguments to this process, which saves starting Python.
CLIENT = """#!/usr/bin/env bash
call=$(mktemp -d call.XXXXXX)
printf '%s\\0' "$@" >"$call/part" && mv "$call/part" "$call/arguments"
until [ -s "$call/status" ]; do sleep 0.03; done
cat "$call/stdout"; cat "$call/stderr" >&2; exit "$(cat "$call/status")"
"""


@pytest.fixture
def recipe(tmp_path, monkeypatch):
    """A Kaldi recipe's folder, with lattices of twelve lists of the example, in three jobs."""
    lists = rescore.read_nbest(EXAMPLE / "test")
    text = rescore.read_corpus(EXAMPLE / "test")
    words = sorted({*lists.hypotheses.words})
    ids = {word: i for i, word in enumerate(["<eps>", *words])}
    write(tmp_path / "lang", **{"words.txt": "".join(f"{w} {i}\n" for w, i in ids.items())})
    train = rescore.read_corpus(EXAMPLE / "train")
    write_arpa(train_kneser_ney(train, 2), tmp_path / "old.arpa")
    write_arpa(train_kneser_ney(train, 3), tmp_path / "new.arpa")
    archives, references = ["", "", ""], ""
    for u, key in enumerate(lists.utterances[:12]):
        lines, state = [f"{key} "], 0
        for row in range(lists.offsets[u], lists.offsets[u + 1])[:8]:
            for i, word in enumerate(["<eps>", *lists.hypotheses[row]]):
                lines.append(f"{state if i else 0}\t{state + 1}\t{ids[word]}")
                state += 1
            lines.append(f"{state}\t{lists.costs['lm_cost'][row]},{lists.costs['ac_cost'][row]},")
        archives[u // 4] += "\n".join(lines) + "\n\n"
        references += f"{key} {' '.join(text[text.ids.index(key)])}\n"
    files = {f"lat.{j}.gz": gzip.compress(a.encode()) for j, a in enumerate(archives, 1)}
    write(tmp_path / "in", num_jobs="3\n", **files)
    write(tmp_path / "data", text=references)
    write(tmp_path / "bin", rescore=CLIENT, runner=RUNNER)
    for program in (tmp_path / "bin").iterdir():
        program.chmod(0o755)
    write(tmp_path, **{"path.sh": "export PATH=$PWD/bin:$PATH\n"})
    monkeypatch.chdir(tmp_path)
    return tmp_path


def stage(line, *more, status=0, kill_at=None):
    """Run a recipe, and return what it printed and the commands that it called."""
    script, *arguments = line.split()
    commands = []
    with Path("printed").open("w") as printed:
        process = subprocess.Popen(
            [RECIPES / script, *arguments, *more],
            stdout=printed,
            stderr=printed,
            start_new_session=True,
        )
    while process.poll() is None:
        time.sleep(0.02)
        for request in Path().glob("call.*/arguments"):
            commands.append(request.read_text().split("\0")[:-1])
            request.unlink()
            if kill_at in commands[-1]:
                os.killpg(process.pid, signal.SIGKILL)
                continue
            result = CliRunner().invoke(cli, commands[-1])
            write(request.parent, stdout=result.stdout, stderr=result.stderr)
            write(request.parent, status=str(result.exit_code))
    printed = Path("printed").read_text()
    assert process.returncode == status, printed
    return printed, commands


def fail(line):
    return stage(line, status=1)[0]


def best(folder, lattices):
    words = folder / "lang" / "words.txt"
    return sorted(run("extract", folder / lattices, "-", "--best", "--words", words).splitlines())


def swapped(folder):
    """The same rescoring, with no recipe."""
    options = "--words", folder / "lang" / "words.txt", "--old-lm", folder / "old.arpa"
    run("lattice", folder / "new.arpa", folder / "in", folder / "direct.gz", *options)
    return folder / "direct.gz"


SWAP = "lmrescore.sh --old-lm=old.arpa --skip-scoring true lang new.arpa data in out"


@needs("shellcheck")
def test_shellcheck():
    subprocess.run(["shellcheck", *RECIPES.glob("*.sh")], check=True)


def test_the_folder_is_printed():
    assert Path(run("recipes").strip()) == RECIPES


def test_a_killed_recipe_resumes_to_the_same_result(recipe):
    stage(SWAP.replace("--skip", "--cmd runner --skip"), status=-9, kill_at="in/lat.3.gz")
    assert not (recipe / "out" / "num_jobs").exists()
    assert [command[2] for command in stage(SWAP)[1]] == ["in/lat.3.gz"]
    parts = [gzip.decompress((recipe / "out" / f"lat.{j}.gz").read_bytes()) for j in (1, 2, 3)]
    assert b"".join(parts) == gzip.decompress(swapped(recipe).read_bytes())
    assert stage(SWAP)[1] == []


def test_a_failed_job_fails_the_recipe_and_a_changed_input_is_done_again(recipe):
    write(recipe / "in", num_jobs="1\n")
    stage(SWAP)
    write(recipe / "in", **{"lat.1.gz": (recipe / "in" / "lat.1.gz").read_bytes()[:-30]})
    errors = fail(SWAP)
    assert "in/lat.1.gz" in errors and "stage 3 failed" in errors
    assert not (recipe / "out" / "lat.1.gz").exists()
    assert "stage 3 failed" in fail(SWAP.replace("--skip", "--cmd true --skip"))


def test_nbest_rescoring_in_other_jobs_with_scoring(recipe):
    shutil.copy(recipe / "new.arpa", recipe / "a $model; with JOB.arpa")
    write(recipe, conf="N=20\nnj=5\n")
    out, commands = stage(
        "lmrescore_nbest.sh --nj 2 --inv-acwt 12 --rnnlm-ver x --config conf --old_lm old.arpa",
        "--cmd",
        "runner --mem 1G",
        "--scoring-opts=--min-lmwt 9 --max-lmwt 10 --iter final --decode-mbr false --beam 6",
        *("1", "lang", "a $model; with JOB.arpa", "data", "in", "out"),
    )
    assert sum("--n 20 --lmwt 12" in " ".join(command) for command in commands) == 2
    assert "--mem 1G JOB=1:2 out/log/rescore_lattices.JOB.log" in (recipe / "calls").read_text()
    assert (recipe / "out" / "num_jobs").read_text() == "2\n"
    assert best(recipe, "out") == best(recipe, swapped(recipe))
    scoring = recipe / "out" / "scoring_kaldi"
    chosen = scoring / "penalty_0.0" / "10.txt"
    assert sorted(chosen.read_text().splitlines()) == best(recipe, "out")
    reports = {path.name: path.read_text().splitlines() for path in recipe.glob("out/wer_*")}
    assert len(reports) == 6
    assert reports["wer_10_0.0"][1:4] == run("wer", recipe / "data", chosen).splitlines()[:3]
    lowest = min(float(lines[1].split()[1]) for lines in reports.values())
    assert float((scoring / "best_wer").read_text().split()[1]) == lowest
    assert out.endswith((scoring / "best_wer").read_text())
    assert (scoring / "wer_details" / "per_utt").exists()

    write(recipe / "in", num_jobs="1\n")  # Nothing of that result stays beside another.
    (recipe / "out" / "lat.1.gz").chmod(0o600)
    stage(SWAP)
    assert (recipe / "out" / "lat.1.gz").stat().st_mode & 0o777 == 0o600
    assert [path.name for path in recipe.glob("out/[lw][ae][tr]*")] == ["lat.1.gz"]
    assert not scoring.exists()


def test_training_by_member_and_by_domain_and_routing(recipe):
    for part in "train", "dev":  # Two domains of the example.
        domains = [
            line.split() for line in (EXAMPLE / part / "utt2domain").read_text().splitlines()
        ]
        wanted = sorted({domain for _, domain in domains})[:2]
        keys = {key for key, domain in domains if domain in wanted}
        for name in "text", "utt2domain":
            lines = (EXAMPLE / part / name).read_text().splitlines(keepends=True)
            write(recipe / part, **{name: "".join(x for x in lines if x.split()[0] in keys)})
    stage("train.sh --num-classes 10,20 --order 2 train dev lm")
    assert rescore.describe(recipe / "lm" / "model")["members"] == 2
    stage("train_domains.sh --router-opts=--classifier=ratio train dev lm domains")
    assert (recipe / "domains" / "domains").read_text().split() == wanted
    _, commands = stage("route.sh --old-lm old.arpa --skip-scoring true lang domains data in out")
    routes = dict(map(str.split, (recipe / "out" / "utt2domain").read_text().splitlines()))
    assert [line.split()[0] for line in best(recipe, "out")] == sorted(routes)
    used = {command[3] for command in commands if command[0] == "system"}
    names = {name: f"domains/{j}/model" for j, name in enumerate(wanted, 1)}
    assert used == {names.get(domain, "domains/general") for domain in routes.values()}


def test_a_system_tuned_on_lattices_needs_no_old_lm(recipe):
    options = "--num-classes 10 --order 2 --dev-decode in --words lang/words.txt"
    stage(f"train.sh {options} --tune-opts=--letter-count", EXAMPLE / "train", "data", "lm")
    assert "letter_count" in rescore.describe(recipe / "lm")
    stage("lmrescore.sh --skip-scoring true lang lm data in out")
    chosen = run("nbest", "lm", "in", "--words", "lang/words.txt")
    assert best(recipe, "out") == sorted(chosen.splitlines())
    stage("score.sh --min-lmwt 10 --max-lmwt 10 --word-ins-penalty 0 data lang out")
    assert [path.name for path in recipe.glob("out/wer_*")] == ["wer_10_0"]


def test_training_fits_by_default_and_replaces_only_its_own_system(recipe):
    write(recipe, lists="article\tthe\narticle\ta\n")
    line = "train.sh --num-classes 10 --order 2 --train-opts=--predefined=lists"
    _, commands = stage(f"{line} --dev-decode in --words lang/words.txt data data lm")
    assert commands[-1][0] == "fit" and "--predefined=lists" in commands[-1]
    assert (recipe / "lm" / "dev.html").exists()
    stage("lmrescore.sh --skip-scoring true lang lm data in out")
    chosen = run("nbest", "lm", "in", "--words", "lang/words.txt")
    assert best(recipe, "out") == sorted(chosen.splitlines())

    stage(f"{line} data data lm")  # With no lists, the old system would hide the new model.
    assert [path.name for path in recipe.glob("lm/*.*")] == []
    fail(f"{line} --tune-opts=--typo --dev-decode in --words lang/words.txt data data lm")
    run("system", "lm")
    assert "lm/system.safetensors: is not a result" in fail(f"{line} data data lm")
    assert rescore.System.load("lm")


@pytest.mark.parametrize("script", ["lmrescore.sh", "lmrescore_nbest.sh 1", "route.sh"])
def test_another_decode_is_left_alone(recipe, script):
    other = shutil.copytree(recipe / "in", recipe / "other")
    write(recipe / "lang", **{"G.fst": ""})
    write(recipe / "models", router="", domains="", general="", model="")
    assert "other/lat.1.gz: is not a result" in fail(f"{script} lang models data in other")
    assert filecmp.dircmp(other, recipe / "in").same_files == sorted(
        x.name for x in other.iterdir()
    )


def test_a_recipe_works_through_a_link_and_fails_without_its_folder(recipe):
    write(recipe / "local")
    (recipe / "local" / "score.sh").symlink_to(RECIPES / "score.sh")
    stage(f"{recipe}/local/score.sh --min-lmwt 10 --max-lmwt 10 data lang in")
    assert (recipe / "in" / "wer_10_0.5").exists()
    assert "common.sh" in fail(f"{shutil.copy(RECIPES / 'train.sh', recipe)} data data lm")


@needs("lattice-mbr-decode")
def test_minimum_risk_scoring_and_back(recipe):
    # "a b" is the best path, but "c" is likelier than "a".
    lattice = "u\n0 1 1 1,0,\n1 3 2 0,0,\n0 2 3 0,0,\n2 3 2 1.2,0,\n2 3 1 1.2,0,\n3\n\n"
    write(recipe / "in", num_jobs="1\n", **{"lat.1.gz": gzip.compress(lattice.encode())})
    write(recipe / "lang", **{"words.txt": "<eps> 0\na 1\nb 2\nc 3\n"})
    write(recipe / "data", text="u c b\n")
    line = (
        "score.sh --min-lmwt 10 --max-lmwt 10 --word-ins-penalty 0.0 --decode-mbr {} data lang in"
    )
    for mbr, wer in ("false", 50), ("true", 0), ("false", 50):
        assert f"%WER {wer}.00" in stage(line.format(mbr))[0]


def test_the_scorer_keeps_kaldis_rows(recipe):
    write(recipe, words_text="u-2 play music \nu-10 \nu-1 play music \n")
    stage("compute_scores.sh --rnnlm_ver any new.arpa temp words_text lmwt.rnn")
    rows = [line.split() for line in (recipe / "lmwt.rnn").read_text().splitlines()]
    assert [key for key, _ in rows] == ["u-2", "u-10", "u-1"]
    assert rows[0][1] == rows[2][1] and float(rows[1][1]) > 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("lmrescore.sh lang new.arpa", "Usage: lmrescore.sh"),
        ("lmrescore.sh --PATH x", "there is no option --PATH"),
        ("lmrescore.sh --nj two", "must be a whole number"),
        ("lmrescore.sh --skip-scoring yes", "true or false"),
        ("lmrescore.sh --stage", "needs a value"),
        ("lmrescore.sh lang new.arpa data in out", "lang/G.fst: no such file"),
        ("lmrescore.sh lang none data in out", "none: neither a model"),
        ("lmrescore.sh lang new.arpa data data out", "data/num_jobs: no such file"),
        ("lmrescore.sh lang new.arpa data in ./in/", "would overwrite the input"),
        ("lmrescore_nbest.sh half lang new.arpa data in out", "must be a number"),
        (SWAP + ";x", "job runners cannot take"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(recipe, line, message):
    assert message in fail(line)
    assert not list(recipe.glob("out*"))
