"""The rules of docs/inputs.md, through every command that they can reach."""

import gzip
import os
import re
import shlex
import shutil
import subprocess
import sys
import unicodedata
from pathlib import Path
from unittest.mock import Mock

import pytest
from click.testing import CliRunner

from classing.lists import Lists
from classing.pos import Tagger
from lm.corpus import Corpus
from rescore.cli import cli
from rescore.formats.kaldi_io import Archive

from support import refusal, run, write

SAID = ["fly to new york", "fly to zürich", "play some jazz", "play the song", "fly to new york"]
TAGS = ["O O B-city I-city", "O O B-city", "O O B-genre", "O O O", "O O B-city I-city"]
DOMAINS = ["travel", "travel", "music", "music", "travel"]
HEARD = [[said.rpartition(" ")[0] + " two", said, "to"] for said in SAID]
KEYS = [f"ann-{i}-{rank}" for i in range(len(SAID)) for rank in (1, 2, 3)]


def keyed(values, keys=None):
    keys = keys or [f"ann-{i}" for i in range(len(values))]
    return "".join(f"{key} {value}\n" for key, value in zip(keys, values, strict=True))


FILES = {
    "corpus": "\n".join(SAID) + "\n",
    "hyp": keyed([heard[0] for heard in HEARD]),
    "lists": "city\tnew york\ncity\tzürich\ngenre\tjazz\n",
    "classes": "fly\tv\nplay\tv\nto\tp\nzürich\tn\njazz\tn\n",
    "vocab": "fly\nto\nzürich\nplay\njazz\n",
    "words": "<eps> 0\nfly 1\nto 2\nzürich 3\n<UNK> 4\n",
    "lat": "ann-0\n0 1 1 1,1,\n1 2 3 1,1,\n1 2 4 1,2,\n2 0,0,\n\n",
    "d/text": keyed(SAID),
    "d/slots": keyed(TAGS),
    "d/utt2domain": keyed(DOMAINS),
    "d/utt2spk": keyed("aabbc"),
    "d/utt2state": keyed("xyxyx"),
    "d/nbest/words_text": keyed([words for heard in HEARD for words in heard], KEYS),
    "d/nbest/ac_cost": keyed([10, 11, 30] * len(SAID), KEYS),
    "d/nbest/lm_cost": keyed([5, 5.5, 6] * len(SAID), KEYS),
}
LISTS = "d/nbest/words_text d/nbest/ac_cost d/nbest/lm_cost"
# Each command, with the files that it reads. What it writes is named out.
COMMANDS = {
    "classes corpus out --predefined lists --num 2": "corpus lists",
    "classes d out --annotated --num 2": "d/text d/slots",
    "show-classes classes corpus": "classes corpus",
    "train corpus out --type kn --vocab vocab": "corpus vocab",
    "train d out --classes classes --states": "d/text d/utt2state classes",
    "ppl model corpus": "corpus",
    "score model d/nbest/words_text out": "d/nbest/words_text",
    "mix out --lm model --lm arpa --dev corpus": "corpus arpa",
    "system out --lm arpa": "arpa",
    "info arpa": "arpa",
    "tune d out --lm model": f"d/text {LISTS}",
    "fit d d out --predefined lists": f"d/text d/slots d/utt2domain d/utt2spk lists {LISTS}",
    "nbest system d": LISTS,
    "report system d out": f"d/text {LISTS}",
    "convert d out": f"d/text {LISTS}",
    "wer d hyp --by domain --classes lists --vocab vocab": "d/text hyp d/utt2domain lists vocab",
    "wer d --nbest d": f"d/text {LISTS}",
    "extract lat out --words words": "words",
    "lattice system lat out --words words": "words",
    "export model --arpa out --text corpus": "corpus",
    "prune model corpus out --size 20": "corpus",
    "route train d d out": f"d/text d/utt2domain {LISTS}",
    "route predict router d": LISTS,
    "route eval router d": f"d/utt2domain {LISTS}",
}
READS = [(command, name) for command, names in COMMANDS.items() for name in names.split()]


def readers(*names):
    return [(command, name) for command, name in READS if name in names]


def commands(name):
    return [command for command, _ in readers(name)]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    (folder / "d" / "nbest").mkdir(parents=True)
    write(folder, **FILES)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        run("train", "corpus", "model", "--num", 3)
        run("train", "corpus", "lm.arpa", "--type", "kn", "--order", 2)
        run("system", "system", "--lm", "model")
        run("route", "train", "d", "d", "router")
    (folder / "lm.arpa").rename(folder / "arpa")
    return folder


@pytest.fixture(autouse=True)
def _here(made, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(made, tmp_path / "here"))


def edit(name, change):
    write(Path(), **{name: change(Path(name).read_bytes().decode())})


def untimed(*args, stdin=None):
    """What a command prints, but for the seconds in fit's table."""
    return re.sub(r"(?m)^(\+ .*\d\.\d) +\d+\b(?!\.)", r"\1", run(*args, stdin=stdin))


def outcome(command):
    """All that a command prints and writes."""
    printed, out = untimed(*shlex.split(command)), Path("out")
    written = {path: path.read_bytes() for path in [out, *out.rglob("*")] if path.is_file()}
    assert not re.search(r"\bnan\b", printed)
    shutil.rmtree(out) if out.is_dir() else out.unlink(missing_ok=True)
    # The parts of a stored file's header come in any order.
    return printed, {path: sorted(content) for path, content in written.items()}


def refused(command, *parts):
    message = refusal(*shlex.split(command)).splitlines()[-1]
    assert all(part in message for part in parts), message
    assert not Path("out").exists()


def notices(command):
    result = CliRunner().invoke(cli, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stderr


def untidy(text):
    text = text.replace(" ", "  " if "\t" in text else " \t ").replace("\n", " \r\n\r\n")
    return gzip.compress(f"\ufeff{text}".rstrip().encode())


@pytest.mark.parametrize("command", COMMANDS)
def test_untidy_files_give_the_same(command):
    clean = outcome(command)
    for name in set(COMMANDS[command].split()) - {"arpa"}:
        edit(name, untidy)
    assert outcome(command) == clean


@pytest.mark.parametrize("command", COMMANDS)
def test_sentence_markers_and_row_order_make_no_difference(command):
    clean = outcome(command)
    edit("corpus", lambda text: re.sub(r"(.+)", r"<S> \1 </S>", text))
    for name in "d/text", "hyp", "d/nbest/words_text":
        edit(name, lambda text: re.sub(r" (.+)", r" <s> \1 </s>", text))
    for name in "hyp", "d/slots", "d/utt2domain", "d/utt2state", "d/nbest/ac_cost":
        edit(name, lambda text: "\n".join(text.splitlines()[::-1]))
    assert outcome(command) == clean


@pytest.mark.parametrize(("command", "name"), [x for x in READS if x[1] != "arpa"])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text.encode().replace(b"\n", b"\xe9\n"), ":1: not UTF-8"),
        (lambda text: text.encode("utf-16"), ":1: not UTF-8"),
        (lambda text: gzip.compress(text.encode())[:-12], "cut short"),
        (lambda text: "", ""),
    ],
    ids=["latin-1", "utf-16", "cut", "empty"],
)
def test_unreadable_files_are_named(command, name, change, cause):
    edit(name, change)
    if not cause and re.match(r"score|export|convert.*d/text", f"{command} {name}"):
        outcome(command)  # These can do without.
    else:
        refused(command, name if cause else "", cause)


@pytest.mark.parametrize(("command", "name"), [x for x in READS if re.match("d/|hyp|words", x[1])])
@pytest.mark.parametrize("row", [r"\1,\2", r"\1;\2", r'"\1"\t"\2"'])
def test_csv_is_not_taken_for_a_kaldi_table(command, name, row):
    edit(name, lambda text: re.sub(r"(\S+) (.*)", row, text))
    refused(command, f"{name}:1:", "not a number" if "cost" in name and '"' in row else "CSV")


def test_ids_may_have_commas():
    write(Path(), ref="ann,1 a b\nann,2 c\n")
    assert "0.00 [ 0 / 3," in run("wer", "ref", "ref")


@pytest.mark.parametrize(("command", "name"), readers("d/text", "hyp", *LISTS.split()))
def test_a_header_is_no_utterance(command, name):
    edit(name, lambda text: f"ID\tText\n{text}")
    refused(command, f"{name}:1:")


@pytest.mark.parametrize("command", commands("corpus"))
def test_other_files_are_no_corpus(command):
    write(Path(), jsonl='{"text": "fly to zürich"}\n', ctm="a 1 0.0 0.1 fly\na 1 0.1 0.2 to\n")
    for other, cause in ("d/text", "--ids"), ("arpa", "ARPA"), ("jsonl", "JSON"), ("ctm", "CTM"):
        shutil.copy(other, "corpus")
        refused(command, "corpus", cause)


@pytest.mark.parametrize(("command", "name"), [x for x in READS if re.match("d/|hyp", x[1])])
def test_a_repeated_key_is_named(command, name):
    edit(name, lambda text: text + text.splitlines(keepends=True)[0])
    refused(command, name, "ann-0")


@pytest.mark.parametrize(
    ("command", "name"), [x for x in READS if re.search("utt2|slots|_cost|hyp", x[1])]
)
def test_a_missing_key_is_named(command, name):
    edit(name, lambda text: text.partition("\n")[2])
    refused(command, name, "ann-0")


@pytest.mark.parametrize("command", commands("d/nbest/ac_cost"))
@pytest.mark.parametrize(
    "changes",
    [
        {"d/nbest/ac_cost": (r"-3 30", "-3 inf"), "d/nbest/lm_cost": (r"-2 5.5", "-2 5e9")},
        {"d/nbest/ac_cost": (r"(ann-0-\d) .*", r"\1 inf"), "d/nbest/lm_cost": ("1 5", "1 1e-07")},
        {"d/nbest/words_text": (r"(-0-\d|-1) .*", r"\1"), "d/text": (r"ann-2 .*", "ann-2")}
        | {"d/slots": (r"ann-2 .*", "ann-2")},
        {"d/nbest/words_text": (r"-3 .*", "-3 fly to zürich")},
        dict.fromkeys(LISTS.split(), (r"ann-\d-[23] .*", "")),
        {"d/nbest/ac_cost": None, "d/nbest/lm_cost": None},
        {"d/utt2domain": (r"ann-0 .*", "ann-0 ../x")},
        dict.fromkeys(["d/nbest/words_text", "d/text"], ("jazz", "<UNK>")),
    ],
    ids=["huge", "all inf", "empty", "twice", "one", "no costs", "lone domain", "unk"],
)
def test_odd_lists_are_valid(command, changes):
    for name, change in changes.items():
        edit(name, lambda text, x=change: re.sub(*x, text)) if change else Path(name).unlink()
    outcome(command)
    assert not Path("x").exists()


@pytest.mark.parametrize("command", commands("d/nbest/ac_cost"))
def test_nan_and_scores_are_not_costs(command):
    write(Path(), **{"d/nbest/ac_cost": FILES["d/nbest/ac_cost"].replace(" 11", " nan")})
    refused(command, "ac_cost:2:", "nan")
    for name in "d/nbest/ac_cost", "d/nbest/lm_cost":
        write(Path(), **{name: FILES[name].replace(" ", " -")})
    if not command.startswith("wer"):  # Which goes by the ranks alone.
        refused(command, "--higher-is-better")


def shout(text):
    return re.sub(r" .*", lambda words: words[0].upper(), text)


@pytest.mark.parametrize("name", ["d/text", "d/nbest/words_text"])
@pytest.mark.parametrize("command", [c for c in COMMANDS if re.match("tune|fit|report", c)])
def test_lists_and_references_may_differ_in_case(command, name):
    before = outcome(command)[0]
    edit(name, shout)
    assert outcome(command)[0] == before


def test_lists_in_subwords_do_not_tune():
    edit("d/nbest/words_text", lambda text: text.replace(" ", " ▁"))
    refused("tune d out", "100%", "subwords")


def test_info_describes_a_tagger():
    Tagger({}, {"fly": "VERB"}, ["NOUN", "VERB"]).save("tagger")
    assert "NOUN VERB" in run("info", "tagger")


def test_ctrl_c_leaves_the_old_output(monkeypatch):
    monkeypatch.setattr(Archive, "write", Mock(side_effect=KeyboardInterrupt))
    before = sorted(write(Path(), old="old").iterdir())
    assert "Aborted" in refusal("score", "model", "hyp", "old")
    assert (Path("old").read_text(), sorted(Path().iterdir())) == ("old", before)


def test_kernels_of_a_read_only_install_go_to_the_user_s_cache():
    # A file in the way of the folder stops root too.
    source = "from lm.kernel import kernel\nassert kernel(lambda: 1)() == 1\n"
    write(Path("site"), **{"job.py": source, "__pycache__": ""})
    env = {**os.environ, "XDG_CACHE_HOME": str(Path("cache").resolve()), "NUMBA_CACHE_DIR": ""}
    subprocess.run([sys.executable, "site/job.py"], env=env, check=True)
    assert list(Path("cache").rglob("*.nbc"))


def test_wer_notices_another_case():
    edit("hyp", shout)
    assert "letter case" in notices("wer d hyp")
    assert "case" not in notices("wer d hyp --ignore-case")


@pytest.mark.parametrize("command", ["tune d out --lm model", "fit corpus d out"])
def test_a_lower_case_model_serves_upper_case_lists(command):
    clean = outcome(command)[0]
    for name in "d/text", "d/nbest/words_text":
        edit(name, shout)
    assert outcome(command)[0] == clean


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize("typed", ["NFC", "NFD"])
def test_members_are_spelled_as_in_the_text(form, typed):
    members = ["new\xa0york", "Zürich\xa0", "king\u2019s lynn", "málaga"]
    rows = "".join(f'"city"\t"{member}"\n' for member in members)
    write(Path(), lists=unicodedata.normalize(typed, rows))
    text = Corpus.of([unicodedata.normalize(form, "new york to zürich or king's lynn")])
    lists = Lists.read("lists")
    assert lists.match(text).lengths.tolist() == [2, 1, 2]
    assert lists.spelled_like(text).members[-1] == ("city", unicodedata.normalize(form, "málaga"))


def test_what_only_looks_alike_gets_a_notice():
    edit("corpus", lambda text: text.replace("new york", "new\xa0york"))
    assert "U+00A0" in notices("ppl model corpus")
    edit("d/utt2state", lambda text: text.replace("ann-0 x", "ann-0 X"))
    assert "'X' and 'x'" in notices("ppl model d")


@pytest.mark.parametrize(
    ("command", "name"), [x for x in READS if re.search(f" {x[1]}( |$)", x[0]) and x[1] != "d"]
)
def test_standard_input_and_pipes_are_files(command, name):
    expected, content = outcome(command)[0], Path(name).read_bytes()
    words = command.split()
    assert (
        untimed(*(words[:1] + ["-" if x == name else x for x in words[1:]]), stdin=content)
        == expected
    )
    source, sink = os.pipe()
    with os.fdopen(source, "rb"), os.fdopen(sink, "wb") as stream:
        stream.write(gzip.compress(content))
        stream.close()
        assert (
            untimed(words[0], *(f"/dev/fd/{source}" if x == name else x for x in words[1:]))
            == expected
        )


def test_standard_input_is_read_once():
    assert "only once" in refusal("wer", "-", "-", stdin=FILES["hyp"])
    assert "-:1: 'a' has no tag" in refusal("classes", "-", "out", "--annotated", stdin="a b\n")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    "command",
    [c for c in COMMANDS if re.match("classes|train|score|mix|report|lattice|exp|pru", c)],
)
def test_a_full_disk_is_an_error(command):
    refused(command.replace(" out", " /dev/full"), "/dev/full: No space left")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train corpus out --type lstm --order 3", "--order"),
        ("train corpus out --order 33", "32"),
        ("train long out", "50,000"),
        ("wer long long", "50,000"),
        ("score model long out", "50,000"),
        ("classes corpus out --predefined phrase", "100 words"),
        ("extract old_mac out --words words", "CR alone"),
        ("wer arpa hyp", "ARPA"),
        ("score model corpus", "a key of its own"),
        ("nbest system d/text", "references"),
        ("train corpus d", "directory"),
        ("ppl corpus corpus", "corpus"),
        ("ppl model model", "model"),
        ("ppl router corpus", "router"),
        ("nbest model d", "model"),
        ("nbest system corpus", "corpus"),
        ("route predict model d", "model"),
        ("ppl model 'touch out |'", "No such file"),
        ("ppl model corpus.zst", "corpus.zst"),
    ],
)
def test_limits_and_mistakes(command, cause):
    write(Path(), long="a " * 1_000_000, phrase="city\t" + "a " * 101)
    write(Path(), old_mac=FILES["lat"].replace("\n", "\r"), **{"corpus.zst": b"\x28\xb5\x2f\xfd"})
    refused(command, cause)
