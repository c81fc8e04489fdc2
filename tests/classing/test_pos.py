import pytest

from classing import pos
from classing.conllu import read_conllu
from lm.corpus import Corpus
from lm.errors import InputError

from support import SHARED, needs, refusal, run, write

TREEBANK = """# text = Wir fliegen zum Meer.
1\tWir\t_\tPRON\tPPER
2\tfliegen\t_\tVERB\tVVFIN
3-4\tzum\t_\t_\t_
3\tzu\t_\tADP\tAPPR
4\tdem\t_\tDET\tART
5\tMeer\t_\tNOUN\tNN
5.1\tx\t_\tX\tX
6\t.\t_\tPUNCT\t$.

1-2\tIm\t_\t_\t_
1\tIn\t_\tADP\tAPPR
2\tdem\t_\tDET\tART
3\tFliegen\t_\tNOUN\tNN
"""


def test_treebanks_are_read_as_speech(tmp_path):
    assert read_conllu(write(tmp_path, de=TREEBANK) / "de") == [
        [("wir", "PRON"), ("fliegen", "VERB"), ("zum", "ADP"), ("meer", "NOUN")],
        [("im", "ADP"), ("fliegen", "NOUN")],
    ]


def test_a_trained_tagger_gives_hard_and_soft_classes(tmp_path, monkeypatch):
    text = "WIR FLIEGEN\nWIR FLIEGEN ZUM MEER\nIM FLIEGEN\n"
    monkeypatch.chdir(write(tmp_path, de=(TREEBANK + "\n") * 5, text=text))
    assert run("tagger", "de", "tagger", "--test", "de") == "accuracy 100.00\n"
    run("tagger", "de", "again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "tagger").read_bytes()
    hard, soft = (
        run("classes", "text", "-", "--pos", x, "--tagger", "tagger") for x in ("hard", "soft")
    )
    assert "FLIEGEN\tVERB" in hard and "FLIEGEN\tNOUN" not in hard
    assert "WIR\tPRON\nFLIEGEN\tVERB" in soft and "IM\tADP\nFLIEGEN\tNOUN" in soft
    assert "text:1: not CoNLL-U" in refusal("tagger", "text", "other")
    assert "not a tagger" in refusal("classes", "text", "-", "--pos", "hard", "--tagger", "de")


def test_a_missing_model_is_fetched_or_the_error_says_how(monkeypatch):
    asked = []
    monkeypatch.setattr("nltk.data.path", [])
    monkeypatch.setattr("nltk.download", lambda name, quiet: asked.append(name))
    with pytest.raises(InputError, match=r"nltk\.downloader"):
        pos.Tagger.english()
    assert asked == [pos.NLTK_MODEL]


@needs("shared")
def test_english_without_case(monkeypatch):
    monkeypatch.setattr("nltk.data.path", [str(SHARED / "nltk_data")])
    text = Corpus.of(["i'd like to fly to denver on monday", "i don't know"])
    tags = [name for name, _ in pos.tag(text).phrases(text)]
    assert tags == ["PRP", "VB", "TO", "VB", "TO", "NNP", "IN", "NNP", "PRP", "VBP", "VB"]
    treebank = read_conllu(SHARED / "ud" / "en_ewt-ud-dev.conllu.gz", xpos=True)[::5]
    ours, nltks = (pos.Tagger.english(cased).accuracy(treebank) for cased in (False, True))
    assert ours > nltks + 3
