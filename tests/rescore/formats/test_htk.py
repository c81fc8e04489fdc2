import contextlib
import math

import pytest
from lattice_support import WORDS_TXT, mutations

from lm.errors import InputError
from rescore.formats.source import read_nbest

from support import SHARED, needs, refusal, run, write

ON_NODES = r"""# Words on nodes, as HTK writes them.
VERSION=1.0
lmscale=5 wdpenalty=-10
N=5 L=5
I=0 t=0.0 W=!NULL
I=1 t=0.1 W=<s>
I=2 t=0.2 W=a
I=3 t=0.2 W=caf\303\251
I=4 t=0.3 W=</s>
J=0 S=0 E=1 a=-1
J=1 S=1 E=2 a=-20 l=-3
J=2 S=1 E=3 a=-30 l=-0.5
J=3 S=2 E=4 a=-2
J=4 S=3 E=4 a=-2
"""
ON_LINKS = """VERSION=1.0
base=10
start=1 end=0
NODES=3 LINKS=3
I=0
I=1
I=2
J=0 START=1 END=0 WORD="it's" acoustic=-2 language=-1
J=1 START=1 END=0 WORD='em acoustic=-4
J=2 START=1 END=2 WORD=nowhere
"""


def read(folder, text):
    lists = read_nbest(write(folder, **{"u.lat": text}) / "u.lat")
    assert lists.utterances == ["u"]
    words = [" ".join(lists.hypotheses[i]) for i in range(len(lists.hypotheses))]
    return words, list(lists.costs["ac_cost"]), list(lists.costs["lm_cost"])


@pytest.mark.parametrize(
    "text", [ON_NODES, "\ufeff" + ON_NODES.replace("\n", " \r\n").replace(" ", "\t")]
)
def test_lmwt_10_ranks_as_the_header_does(tmp_path, text):
    assert read(tmp_path, text) == (["café", "a"], [66, 46], [2.5, 5])


def test_long_names_and_another_base(tmp_path):
    words, acoustic, graph = read(tmp_path, ON_LINKS)
    assert words == ["it's", "'em"]
    assert acoustic + graph == pytest.approx([x * math.log(10) for x in (20, 40, 1, 0)])


def test_a_folder_becomes_a_kaldi_archive(tmp_path):
    folder = write(tmp_path / "slf", **{"u1.slf": ON_NODES, "u2.lat": ON_NODES, "README": "."})
    words = "--words", write(tmp_path, words=WORDS_TXT) / "words"
    run("system", tmp_path / "system", "--weight", "lm_cost=0.1")
    run("lattice", tmp_path / "system", folder, tmp_path / "out.lat", *words)
    assert run("extract", tmp_path / "out.lat", "-", "--best", *words) == "u1 a\nu2 a\n"
    write(folder, **{"u3.slf": ON_LINKS})
    assert "lacks" in refusal("extract", folder, "-", "--best", *words)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("J=4 S=3 E=4 a=-2\n", "", "cut short"),
        ("S=3 E=4", "S=3 E=9", "u.lat:14: E=9 is not among the nodes"),
        ("a=-20", "a=nan", "u.lat:11: expected a number in a="),
        ("S=2 E=4", "S=2 E=1", "cycle"),
    ],
)
def test_bad_files(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, ON_NODES.replace(old, new))


def test_mutated_files(tmp_path):
    for data in mutations(ON_NODES.encode(), 0, 200):
        with contextlib.suppress(InputError):
            read_nbest(write(tmp_path, **{"u.lat": data}))


@needs("shared")
def test_real_lattices():
    lists = read_nbest(SHARED / "htk")
    assert lists.sizes.tolist() == [300, 300]
    assert not {"!NULL", "<s>", "</s>"} & set(lists.hypotheses.words)
