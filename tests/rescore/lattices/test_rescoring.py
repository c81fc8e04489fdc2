import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from lattice_support import best_costs, every_path, random_archive, shell

from lm.arpa import read_arpa, write_arpa
from lm.corpus import Corpus
from lm.kneser_ney import train_kneser_ney
from lm.mixture import Mixture
from lm.model_m import train_model_m
from lm.ragged import Ragged
from lm.soft import SoftModel
from lm.vocab import Vocabulary
from rescore.costs.columns import LetterCount, ModelCost, TableCost, WordCount
from rescore.costs.relative import Rank
from rescore.data.lists import NBest
from rescore.formats.source import ListSource, read_nbest
from rescore.lattices import compose
from rescore.system.lattices import rescore_lattices
from rescore.system.system import System

from support import SHARED, needs, random_sentences, refusal, run, write

W = "--words", "words.txt"


@cache
def model(name):
    text = Corpus.of(random_sentences(len(name), count=25))
    if name.startswith("kn"):
        return train_kneser_ney(text, int(name[-1]))
    hard = train_model_m(text, dict(zip("abcdefg", "xyxyzzx", strict=True)), 3)
    if name == "soft":  # The words a to d, each of which may be several tokens.
        tokens = Ragged.from_rows([[0], [1], [2], [3, 7], [4, 8, 9], [5], [6, 7]])
        return SoftModel(Vocabulary.exactly("abcd"), hard, tokens, viterbi=True)
    return hard if name == "hard" else Mixture.of([hard, train_kneser_ney(text, 4)])


def system_of(*columns, acoustic=0.3):
    named = {"ac_cost": (acoustic, TableCost("ac_cost")), "lm_cost": (1.2, TableCost("lm_cost"))}
    named |= {f"c{i}": column for i, column in enumerate(columns)}
    return System({n: c for n, (_, c) in named.items()}, {n: w for n, (w, _) in named.items()})


def rescored(here, system, lattices="lat", **options):
    rescore_lattices(system, lattices, "ark,t:out", "words.txt", **options)
    return every_path((here / "out").read_text())


def assert_same_costs(ours, theirs):
    assert list(ours) == list(theirs)
    for key in ours:
        assert best_costs(ours[key]) == pytest.approx(best_costs(theirs[key]), abs=1e-3)


@pytest.mark.parametrize("names", ["kn1", "kn2", "kn4", "hard", "soft", "mixture", "soft kn3 soft"])
def test_composition_equals_scoring_every_path(here, names):
    models = [(1.5 + i, ModelCost(model(name))) for i, name in enumerate(names.split())]
    system = system_of(*models, (-0.4, WordCount()), (0.2, LetterCount()))
    ours = rescored(here, system, max_arcs=0, n=1)
    for key, paths in every_path((here / "lat").read_text()).items():
        words, graph, acoustic, alignments = zip(*paths, strict=True)
        lists = NBest.of({key: list(map(" ".join, words))}, {"lm_cost": graph, "ac_cost": acoustic})
        graph = system.total_costs(lists) / 3 - np.array(acoustic) / 10
        expected = list(zip(words, graph, acoustic, alignments, strict=True))
        assert best_costs(ours[key]) == pytest.approx(best_costs(expected), abs=1e-4)
        kept = [{(w, round(a, 3), ids) for w, _, a, ids in x} for x in (ours[key], paths)]
        assert kept[0] == kept[1]


def test_pruning_keeps_exact_costs_and_no_dead_ends(here, monkeypatch, caplog):
    monkeypatch.setattr(compose, "HISTORIES", 2)
    system = system_of((1, ModelCost(model("hard"))))
    whole, pruned = (rescored(here, system, max_arcs=size) for size in (0, 10))
    assert 0 < sum(map(len, pruned.values())) < sum(map(len, whole.values()))
    assert all(paths and set(paths) <= set(whole[key]) for key, paths in pruned.items())
    for entry in (here / "out").read_text().split("\n\n"):
        lines = [line.split() for line in entry.splitlines()[1:]]
        assert {line[1] for line in lines if len(line) > 2} <= {line[0] for line in lines}


@pytest.mark.parametrize(
    "make",
    [
        lambda: system_of((1, ModelCost(model("hard"))), (2, Rank())),
        lambda: system_of((-1, ModelCost(model("soft")))),
        lambda: system_of((1, ModelCost(model("kn3"))), (1, Rank()), acoustic=0),
        lambda: replace(system_of((1, ModelCost(model("kn3")))), risk_scale=0.05),
    ],
)
def test_lmwt_10_gives_the_choice_of_any_system(here, make):
    make().save("system")
    run("lattice", "system", "lat", "out.gz", *W)
    assert run("extract", "out.gz", "-", *W, "--best") == run("nbest", "system", "lat", *W)


def test_soft_classes_that_sum_keep_their_sum(here):
    summing, viterbi = (
        system_of((1, ModelCost(replace(model("soft"), viterbi=x)))) for x in (False, True)
    )
    assert rescored(here, summing) == rescored(here, summing, nbest=True)
    assert rescored(here, summing) != rescored(here, viterbi, nbest=True)


def test_lists_keep_their_paths_and_alignments(here):
    system = system_of((1, ModelCost(model("kn3"))))
    ours, whole = rescored(here, system, nbest=True, n=3, lmwt=2), rescored(here, system)
    for key, paths in every_path((here / "lat").read_text()).items():
        first_pass = best_costs(paths, lmwt=2)
        assert set(best_costs(ours[key])) == set(sorted(first_pass, key=first_pass.get)[:3])
        for words, graph, acoustic, ids in ours[key]:
            same = [(g, a) for w, g, a, i in whole[key] if (w, i) == (words, ids)]
            assert pytest.approx((graph, acoustic), abs=0.011) in same


@pytest.mark.parametrize("options", [{}, {"nbest": True}])
def test_swapping_an_lm_for_itself_changes_no_cost(here, options):
    write_arpa(model("kn3"), "lm.arpa")
    ours = rescored(here, "lm.arpa", old_lm="lm.arpa", **options)
    for key, paths in every_path((here / "lat").read_text()).items():
        assert best_costs(ours[key]) == pytest.approx(
            best_costs(paths), abs=0.011 if options else 1e-4
        )


@pytest.mark.parametrize("gone", ["a b", "b a", "a a b"])
def test_an_arpa_file_with_gaps_is_still_exact(here, gone):
    write_arpa(model("kn4"), "lm.arpa")
    text, count = re.subn(rf"\n\S+\t{gone}\t\S+", "", (here / "lm.arpa").read_text())
    assert count == 1
    order = len(gone.split())
    write(here, gaps=re.sub(rf"(ngram {order}=)(\d+)", lambda m: f"{m[1]}{int(m[2]) - 1}", text))
    gappy = read_arpa("gaps")
    assert_same_costs(rescored(here, gappy), rescored(here, Mixture.of([gappy])))


@needs("arpa2fst")
@pytest.mark.parametrize("order", [1, 2, 3, 4])
@pytest.mark.parametrize("old", ["G.fst", "old.arpa"])
def test_the_old_lm_comes_out_as_in_kaldi(here, order, old):
    # Random weights make back-off routes cheaper than many listed n-grams.
    lm, rng = model(f"kn{order}"), np.random.default_rng(order)
    costs, backoffs = (rng.uniform(0, 4, len(x)).astype("f4") for x in (lm.costs, lm.backoffs))
    write_arpa(replace(lm, costs=costs, backoffs=backoffs - 1), "old.arpa")
    write(here, raw=random_archive(order, count=30, size=8).replace("\t9\t", "\t7\t"))
    epsilon = shell(
        "lattice-determinize --beam=1000 ark:raw ark:lat;"  # One path for each sentence.
        "arpa2fst --disambig-symbol='#0' --read-symbol-table=words.txt old.arpa G.fst;"
        "fstproject --project_type=output G.fst > G.out;"
        "lattice-lmrescore --lm-scale=-1 ark:lat G.out ark,t:-",
        here,
    )
    none = System({"ac_cost": TableCost("ac_cost")}, {"ac_cost": 0.1})
    ours = rescored(here, none, old_lm=old, backoff="epsilon")
    assert_same_costs(ours, every_path(epsilon.decode()))
    exact = system_of((-1.2, ModelCost(read_arpa("old.arpa"))), acoustic=0.12)
    assert_same_costs(rescored(here, none, old_lm=old, backoff="exact"), rescored(here, exact))


@needs("shared", "lattice-lmrescore-const-arpa")
def test_swapping_arpa_files_on_atis_gives_kaldis_costs(here):
    atis = SHARED / "atis"
    ids = dict(map(str.split, (atis / "words.txt").read_text().splitlines()))
    new = train_kneser_ney(Corpus.read(atis / "train/text", ids=True), 4)
    for name, lm in ("old", read_arpa(atis / "first_pass.arpa.gz")), ("new", new):
        write_arpa(lm, f"{name}.arpa")
        text = re.sub(
            r"(?m)^(\S+\t)([^\t\n]+)",
            lambda m: m[1] + " ".join(ids[word] for word in m[2].split()),
            (here / f"{name}.arpa").read_text(),
        )
        marks = f"--bos-symbol={ids['<s>']} --eos-symbol={ids['</s>']} --unk-symbol={ids['<unk>']}"
        shell(f"arpa-to-const-arpa {marks} - {name}.carpa", here, text.encode())
    shell(
        f"gunzip -c {atis}/test/decode/lat.1.gz |"
        "lattice-lmrescore-const-arpa --lm-scale=-1 ark:- old.carpa ark:- |"
        "lattice-lmrescore-const-arpa ark:- new.carpa ark:theirs",
        here,
    )
    rescore_lattices("new.arpa", atis / "test/decode", "ours", atis / "words.txt", "old.arpa")
    best = "lattice-best-path --acoustic-scale=0.1 ark:{} ark:-"
    assert shell(best.format("ours"), here) == shell(best.format("theirs"), here)
    ours, theirs = (
        read_nbest(ListSource(x, words=atis / "words.txt", n=20)) for x in ("ours", "theirs")
    )
    totals = [x.costs["lm_cost"] + x.costs["ac_cost"] / 10 for x in (ours, theirs)]
    assert np.abs(totals[0] - totals[1]).max() < 1e-3


@pytest.mark.parametrize("lattices", ["u \n\n", "u \n0 1 2\n\n", "u \n\nv \n0\n\nw \n0 1 0\n1\n\n"])
@pytest.mark.parametrize("nbest", [False, True])
def test_lattices_with_no_words_or_no_path(here, lattices, nbest):
    write_arpa(model("kn2"), "old.arpa")
    write(here, lat=lattices)
    ours = rescored(here, model("soft"), old_lm="old.arpa", backoff="epsilon", nbest=nbest)
    assert {k: len(x) for k, x in ours.items()} == {
        k: len(x) for k, x in every_path(lattices).items()
    }


def test_refusals_leave_the_old_output(here):
    write_arpa(model("kn2"), "lm.arpa")
    write(here, out="whole", cut=(here / "lat").read_text() + "last \n0 1 2\n", **{"G.carpa": "?"})
    assert "cut short" in refusal("lattice", "lm.arpa", "cut", "out", *W)
    assert "G.fst" in refusal("lattice", "lm.arpa", "lat", "out", *W, "--old-lm", "G.carpa")
    assert "--old-lm" in refusal("lattice", "lm.arpa", "lat", "out", *W, "--backoff", "exact")
    write(here, subwords="".join(f"▁w{i} {i}\n" for i in range(10)))
    assert "subwords" in refusal("lattice", "lm.arpa", "lat", "out", "--words", "subwords")
    assert (here / "out").read_text() == "whole"
