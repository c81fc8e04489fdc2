import json
import os
import shutil
import subprocess
import sys

import pytest

import rescore
from lm.files import read_text
from rescore.data.directory import find_table

from support import EXAMPLE, ROOT, SHARED, needs, write

EGS = ROOT / "egs"


def call(*args):
    env = os.environ | {"PYTHON": sys.executable, "PYTHONPATH": str(ROOT)}
    return subprocess.run(list(map(str, args)), capture_output=True, text=True, env=env)


@pytest.mark.parametrize("name", ["atis", "dstc2", "ptb", "slurp"])
def test_a_missing_corpus_says_where_to_get_it(name, tmp_path):
    result = call(EGS / name / "run.sh", tmp_path / "none", tmp_path / "exp")
    assert result.returncode == 1 and not result.stdout
    assert "github.com" in result.stderr or "Mikolov" in result.stderr


def test_a_recipe_prints_its_table_and_resumes(tmp_path):
    for name in "common", "atis":
        shutil.copytree(EGS / name, tmp_path / name)
    rows = "First pass | |\nTrigram | 19.9 | --type kn\nLists | | --order 2 --predefined LISTS\n"
    script, exp = write(tmp_path / "atis", **{"rows.txt": rows}) / "run.sh", tmp_path / "my exp"
    result = call(script, EXAMPLE, exp)
    assert result.returncode == 0, result.stderr
    first, trigram, lists = (line.split("|")[1:-1] for line in result.stdout.splitlines()[2:])
    assert float(lists[4]) < float(first[4]) and trigram[6] == " 19.9 "
    assert float(lists[5].split()[0]) == pytest.approx(
        float(lists[4]) - float(trigram[4]), abs=0.02
    )
    resumed = call(script, "--stage", 3, EXAMPLE, exp)
    assert resumed.stdout == result.stdout and "rescore train" not in resumed.stderr


@needs("lmplz")
def test_the_real_speech_table_agrees_with_wer_and_resumes(tmp_path):
    shutil.rmtree(shutil.copytree(EXAMPLE, tmp_path / "demo") / "train" / "nbest")  # For speed.
    command = sys.executable, EGS / "real" / "run.py", tmp_path, tmp_path / "exp", "demo"
    result = call(*command)
    assert result.returncode == 0, result.stderr
    first, oracle, kenlm, _, fitted = map(float, result.stdout.splitlines()[2].split("|")[2:-1])
    assert oracle < fitted < kenlm < first
    best = rescore.rescore_nbest(tmp_path / "exp" / "demo" / "fit", EXAMPLE / "test")
    assert fitted == round(rescore.word_error_rate(EXAMPLE / "test", best).wer, 2)
    resumed = call(*command)
    assert (resumed.stdout, resumed.stderr) == (result.stdout, "")


@needs("shared")
def test_the_dstc2_release_gives_the_prepared_tables(tmp_path):
    release = shutil.copytree(SHARED / "dstc2" / "raw", tmp_path / "release" / "data").parent
    flist = "".join(f"{x.parent.name}/{x.name}\n" for x in release.glob("data/*/*"))
    config = {f"dstc2_{part}.flist": flist for part in ("train", "dev", "test")}
    config["ontology_dstc2.json"] = json.dumps({"informable": {"name": ["Bob's Grill"]}})
    write(release / "scripts" / "config", **config)
    result = call(sys.executable, EGS / "dstc2" / "local" / "prepare.py", release, tmp_path)
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "classes.txt").read_text() == "name\tbobs grill\n"
    for name in "text", "utt2spk", "utt2state", "nbest/words_text", "nbest/ac_cost":
        known = read_text(find_table(SHARED / "dstc2" / "train", name)).splitlines()
        made = (tmp_path / "train" / name).read_text().splitlines()
        assert len(made) > 5 and set(made) <= set(map(str.rstrip, known))
