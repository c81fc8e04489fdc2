"""No command or function destroys an input or another job's results."""

import gzip
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import rescore
from lm.files import replacing, write_text
from rescore.formats.outputs import output_folder

from support import ROOT, refusal, run, write

LATTICE = "u\n0 1 1 1,1,\n1 2 2 1,1,\n1 2 1 1,2,\n2 0,0,\n\n"
FILES = {
    "corpus": "a b\nb a\n",
    "hyp": "u a a\n",
    "lists": "letter\ta\n",
    "symbols": "<eps> 0\na 1\nb 2\n",
    "lat": LATTICE,
    "index.scp": "u lat:2\n",
    "d/text": "u a b\nv b\n",
    "d/utt2domain": "u x\nv y\n",
    "d/nbest/words_text": "u-1 a a\nu-2 a b\nv-1 b\n",
    "d/nbest/ac_cost.gz": gzip.compress(b"u-1 1\nu-2 2\nv-1 1\n"),
    "d/nbest/mine": "u-1 1\nu-2 2\nv-1 1\n",
    "heard/u.json": '{"id": "u", "hyps": [{"text": "a b"}]}',
    "heard/v.jsonl": '{"id": "v", "hyps": [{"text": "b"}]}',
    "heard/text": "u a b\n",
    "other/text": "w c\n",
    "other/utt2spk": "w s\n",
    "decode/lat.1.gz": gzip.compress(LATTICE.encode()),
    "decode/lat.2.gz": gzip.compress(LATTICE.replace("u", "v").encode()),
}
RESCORE = f"{shlex.quote(sys.executable)} -m rescore"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    for name, content in FILES.items():
        write((folder / name).parent, **{Path(name).name: content})
    run("train", folder / "corpus", folder / "model", "--num", 2)
    run("system", folder / "system", "--lm", folder / "model")
    run("route", "train", folder / "d", folder / "d", folder / "router")
    return folder


@pytest.fixture(autouse=True)
def _here(made, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(made, tmp_path / "here"))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    Path("soft").symlink_to("corpus")
    Path("hard").hardlink_to("corpus")


def contents(folder="."):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def shell(line):
    return subprocess.run(["bash", "-c", line], capture_output=True, text=True)


INPUT, OTHERS, UNWRITABLE = "would overwrite the input", "not a result of", "cannot be written"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train corpus corpus", INPUT),
        ("train corpus soft", INPUT),
        ("train hard d/../corpus", INPUT),
        ("train d d/text", INPUT),
        ("classes corpus lists --predefined lists", INPUT),
        ("mix model --lm model", INPUT),
        ("prune model corpus model --size 5", INPUT),
        ("export model --arpa corpus --text corpus", INPUT),
        ("export model --arpa out --fst out", "two outputs"),
        ("tagger corpus corpus", INPUT),
        ("tune d system --lm system", INPUT),
        ("score model hyp ark,t:hyp", INPUT),
        ("score model 'ark:cat hyp |' 'ark:| cat > hyp'", INPUT),
        ("score model d/nbest/words_text d/nbest/ac_cost", "taken for d/nbest/ac_cost.gz"),
        ("score model d/nbest/words_text d/nbest/ac_cost.gz", "goes with others"),
        ("wer d hyp --html hyp", INPUT),
        ("wer d hyp --html d/utt2domain", INPUT),
        ("convert d d", INPUT),
        ("convert d other", OTHERS),
        ("convert heard/v.jsonl heard/v.jsonl", INPUT),
        ("report system d d/text", INPUT),
        ("nbest system d --lists d/nbest", INPUT),
        ("nbest system d --lists decode/../d/nbest/", INPUT),
        ("nbest system heard --confidences heard/v.jsonl", INPUT),
        ("nbest system heard --confidences heard/u.json", INPUT),
        ("nbest system d --confidences d/text", INPUT),
        ("nbest system d --confidences system/system.safetensors", INPUT),
        ("nbest system d --confidences other/text", "goes with others"),
        ("nbest system d --confidences out --domains out", "two outputs"),
        ("lattice system scp:index.scp lat --words symbols", INPUT),
        ("lattice system lat ark,scp:out,symbols --words symbols", INPUT),
        ("lattice system decode decode/lat.2.gz --words symbols", INPUT),
        ("lattice system decode/lat.1.gz decode/lat.2.gz --words symbols", INPUT),
        ("extract lat lat --best --words symbols", INPUT),
        ("extract lat decode/lat.1.gz --best --words symbols", "holds lattices"),
        ("extract lat d/nbest --words symbols", OTHERS),
        ("route train d d model", "holds a model"),
        ("route predict router d --split .", INPUT),
        ("train corpus router", "holds a router"),
        ("train corpus system/system.safetensors", "holds a system"),
        ("classes corpus model", "holds a model"),
        ("fit missing missing corpus/system", UNWRITABLE),
        ("train missing corpus/model", UNWRITABLE),
        ("fit missing missing corpus", "is a folder"),
        ("system -", "is a folder"),
        ("demo /dev/stdout", "is a folder"),
        ("route predict missing d --split -", "is a folder"),
    ],
)
def test_refused_with_nothing_changed(command, cause):
    before = contents()
    assert cause in refusal(*shlex.split(command))
    assert contents() == before


@pytest.mark.parametrize(
    "call",
    [
        lambda: rescore.score("model", "hyp", "hyp"),
        lambda: rescore.rescore_nbest("system", "d", confidences="d/text"),
        lambda: rescore.rerank_nbest("system", "d", "d/nbest"),
        lambda: rescore.rescore_lattices("system", "lat", "lat", "symbols"),
        lambda: rescore.write_system_page("d/text", "system", "d"),
        lambda: rescore.write_page("hyp", rescore.wer_report("d", "hyp", mode="all")),
        lambda: rescore.export_arpa("model", "model"),
        lambda: rescore.export_fst("model", "symbols", words="symbols"),
        lambda: rescore.best_paths("lat", "symbols", "symbols"),
        lambda: rescore.extract_nbest("lat", "ark:lat", "symbols"),
    ],
)
def test_functions_refuse_too(call):
    with pytest.raises(rescore.InputError, match=INPUT):
        call()


@pytest.mark.parametrize(
    "command",
    [
        "train d d/model --num 2",
        "system system --lm model",
        "score model d/nbest/words_text d/nbest/mine",
        "classes d d/utt2class",
        "nbest system d --lists out",
        "wer d hyp --mode all --html d/page.html --csv out --details out",
        "convert d d/all.jsonl",
        "convert d out",
        "lattice system lat out/lat.1.gz --words symbols",
        "extract decode decode/nbest --words symbols",
        "extract decode decode/text --words symbols --best",
        "extract decode out --words symbols --best --lmwt 1:2",
        "route predict router d --split out",
    ],
)
def test_the_same_command_again_is_fine(command):
    run(*command.split())
    first = contents()
    run(*command.split())
    assert contents() == first


@pytest.mark.parametrize(
    ("command", "old", "new"),
    [
        ("extract lat {} --words symbols", "--ids", ""),
        ("extract lat {} --words symbols --best", "--lmwt 1:3 --penalty 0,1", "--lmwt 2:4"),
    ],
)
def test_nothing_of_the_old_result_stays(command, old, new):
    run(*command.format("out").split(), *new.split())
    write(Path("out"), notes="mine")
    fresh = contents("out")
    for options in old, new:
        run(*command.format("out").split(), *options.split())
    assert contents("out") == fresh


def test_a_new_system_takes_the_old_one_s_tables_and_page_away():
    run("nbest", "system", "d", "--lists", "out")
    assert Path("out/lm1").exists()
    run("system", write(Path("system"), **{"dev.html": "of the old system"}))
    run("nbest", "system", "d", "--lists", "out")
    assert not Path("out/lm1").exists() and not Path("system/dev.html").exists()


def test_a_grid_of_outputs_needs_one_descriptor_each():
    grid = "--best --lmwt 1:100"
    done = shell(f"ulimit -n 150; {RESCORE} extract lat out --words symbols {grid}")
    assert len(list(Path("out").glob("*/*.txt"))) == 100, done.stderr


def test_a_folder_changes_whole_or_not_at_all():
    with output_folder("out", "job", []) as scratch:
        write(scratch, a="old")
    before = contents(write(Path("out"), b="mine"))
    with (
        pytest.raises(rescore.InputError, match=OTHERS),
        output_folder("out", "job", []) as scratch,
    ):
        write(scratch, a="new", b="new")
    assert contents("out") == before


def test_a_private_file_stays_private():
    for name in "hyp", "model":
        Path(name).chmod(0o600)
    run("classes", "corpus", "hyp")
    run("train", "corpus", "model")
    assert [Path(name).stat().st_mode & 0o777 for name in ("hyp", "model")] == [0o600] * 2


def test_redirections():
    score, rows = f"{RESCORE} score model", run("score", "model", "hyp")
    shell(f"(echo first; {score} hyp /dev/stdout; echo last) > out")
    assert Path("out").read_text() == f"first\n{rows}last\n"
    before = contents()
    assert INPUT in shell(f"{RESCORE} nbest system d >> d/text").stderr
    assert INPUT in shell(f"{score} - hyp < hyp").stderr
    assert contents() == before


def test_a_descriptor_is_written_to_and_not_replaced():
    with Path("out").open("w") as stream:
        write_text(f"/dev/fd/{stream.fileno()}", "first\n")
        stream.write("last\n")
    assert Path("out").read_text() == "first\nlast\n"


@pytest.mark.parametrize(
    "command",
    [
        f"{RESCORE} nbest system many",
        f"{shlex.quote(sys.executable)} -c \"import rescore; rescore.score('model', 'many')\"",
    ],
    ids=["command", "function"],
)
def test_a_short_write_is_an_error(command):
    write(Path(), many="".join(f"u{i}-1 a b\nu{i}-2 b\n" for i in range(1000)))
    run("nbest", "system", "many")
    # The file is all but full, so that a scratch copy of the output is within the limit.
    write(Path(), out="x" * (64 * 1024 - 10))
    done = shell(f"trap '' XFSZ; ulimit -f 64; PYTHONUNBUFFERED=1 {command} >> out")
    assert done.returncode and "File too large" in done.stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_scratch_for_good(number):
    # The input is read once the output is open, and names the process to signal.
    signalled = shell(f"{RESCORE} score model 'ark:kill -{int(number)} $PPID; cat hyp |' out/costs")
    assert signalled.returncode in (128 + number, -number)
    assert len(list(Path("out").iterdir())) == (number == signal.SIGKILL)
    run("score", "model", "hyp", "out/costs")
    assert os.listdir("out") == ["costs"]  # noqa: PTH208


def test_a_live_writer_s_scratch_is_left_alone():
    with replacing("out") as slow:
        slow.write_text("slow")
        write_text("out", "quick")
    assert Path("out").read_text() == "slow"


def test_help_leads_with_the_usual():
    listed = [line.split()[0] for line in run("--help").split("Start here:\n")[1].splitlines()[:2]]
    assert listed == ["fit", "nbest"]
    usual, rare = run("fit", "--help").split("Rarely needed:")
    assert "--predefined" in usual and "--ac-cost" in rare and "--ac-cost" not in usual
