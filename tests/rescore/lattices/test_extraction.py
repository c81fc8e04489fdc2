import gzip

import numpy as np
import pytest
from lattice_support import WORDS, best_costs, every_path, random_archive, shell

from rescore.formats.source import ListSource, read_nbest

from support import SHARED, needs, refusal, run, write

W = "--words", "words.txt"


def rows(path):
    return {key: rest for key, *rest in map(str.split, path.read_text().splitlines())}


@pytest.mark.parametrize(
    ("seed", "n", "lmwt", "penalty"), [(1, 1, 10, 0), (2, 4, 3, 0.5), (3, 999, 10, -1)]
)
def test_lists_are_the_best_distinct_word_sequences(here, seed, n, lmwt, penalty):
    text = random_archive(seed, count=40)
    write(here, lat=text)
    run("extract", "lat", "out", *W, "--n", n, "--lmwt", lmwt, "--penalty", penalty, "--ids")
    tables = {
        name: rows(here / "out" / name) for name in ("words_text", "lm_cost", "ac_cost", "ali")
    }
    for key, paths in every_path(text).items():
        costs = best_costs(paths, lmwt, penalty)
        for rank, words in enumerate(sorted(costs, key=costs.get)[:n], 1):
            said, (graph,), (acoustic,), ali = (t.pop(f"{key}-{rank}") for t in tables.values())
            best = min((p for p in paths if p[0] == tuple(said)), key=lambda p: p[1] + p[2] / lmwt)
            assert " ".join(said) == words
            assert (float(graph), float(acoustic)) == pytest.approx(best[1:3], abs=1e-4)
            assert tuple(ali) == best[3]
    assert not tables["words_text"]


def test_countless_tied_paths_of_few_word_sequences(here):
    arcs = "".join(f"{i} {i + 1} 2\n{i} {i + 1} 2\n{i} {i + 1} 0\n" for i in range(60))
    write(here, lat=f"u \n{arcs}60\n\n")
    lists = read_nbest(ListSource("lat", words="words.txt"))
    assert sorted(lists.hypotheses.sentences.lengths) == list(range(61))


def test_a_grid_of_best_paths(here):
    run("extract", "lat", "grid", *W, "--best", "--lmwt", "1:2,20", "--penalty", "0,1.5")
    lattices = every_path((here / "lat").read_text())
    for lmwt in 1, 2, 20:
        for penalty in 0.0, 1.5:
            costs = {key: best_costs(paths, lmwt, penalty) for key, paths in lattices.items()}
            expected = {key: min(each, key=each.get).split() for key, each in costs.items()}
            assert rows(here / f"grid/penalty_{penalty}/{lmwt}.txt") == expected


def test_a_lattice_without_a_path_keeps_its_utterance(here):
    write(here, lat="empty \n\nstuck \n0 1 2\n\nfine \n0 1 9\n1\n\n")
    assert run("extract", "lat", "-", *W, "--best") == "empty\nstuck\nfine café\n"


@pytest.mark.parametrize(
    ("lattices", "message"),
    [
        ("u \n0 1 2\n1 0 3\n1\n\n", "'u' has a cycle"),
        ("u \n0 1 77\n1\n\n", "word id 77, which words.txt lacks"),
        ("u \n0\n\nu \n0\n\n", "two lattices for 'u'"),
        pytest.param(
            "u \n" + "".join(f"{i} {i + 1} 2\n" for i in range(200_001)) + "\n",
            "over 200,000 arcs",
            id="long",
        ),
        ("", "has no lattices"),
    ],
)
def test_bad_lattices_leave_no_output(here, lattices, message):
    write(here, lat=lattices)
    assert message in refusal("extract", "lat", "out/best", *W, "--best")
    assert not list(here.glob("out/*"))


def test_options_that_do_not_fit(here):
    assert "--words" in refusal("extract", "lat", "out")
    assert "--best" in refusal("extract", "lat", "out", *W, "--lmwt", "7:9")
    assert "Name a folder" in refusal("extract", "lat", "-", *W)
    assert "numbers" in refusal("extract", "lat", "out", *W, "--lmwt", "0")


def test_a_decode_directory_is_data(here):
    first, second = (here / "lat").read_text().split("spk-utt9 ")
    jobs = {"lat.2.gz": first, "lat.10.gz": f"spk-utt9 {second}"}
    decode = write(here / "decode", **{name: gzip.compress(x.encode()) for name, x in jobs.items()})
    run("system", "system")
    best = run("extract", "lat", "-", *W, "--best", "--lmwt", 5)
    assert run("nbest", "system", "decode", *W) == run("nbest", "system", "ark:lat", *W) == best
    run("lattice", "system", "lat", "binary", *W)
    assert "--format lattice" in refusal("nbest", "system", "ark:cat binary |", *W)
    assert run("nbest", "system", "ark:cat lat |", *W, "--format", "lattice") == best
    write(decode, num_jobs="10\n")
    assert "job 1 of 10" in refusal("nbest", "system", "decode", *W)


@needs("kaldiio")
def test_kaldiio_reads_binary_word_ids(here):
    import kaldiio

    run("extract", "lat", "out", *W, "--binary")
    run("extract", "lat", "ark,scp:ids.ark,ids.scp", *W)
    for table in kaldiio.load_ark("out/words"), kaldiio.load_scp("ids.scp").items():
        assert {key: [WORDS[i] for i in ids] for key, ids in table} == rows(here / "out/words_text")


@needs("linear-to-nbest")
@pytest.mark.parametrize("form", ["--ids", "--binary"])
def test_kaldi_reads_our_lists(here, form):
    run("extract", "lat", "out", *W, form)
    theirs = shell(
        "linear-to-nbest ark:out/ali ark:out/words ark:out/lm_cost ark:out/ac_cost ark:- |"
        "nbest-to-lattice ark:- ark:- | lattice-best-path --acoustic-scale=0.1 ark:- ark:-",
        here,
    )
    run("extract", "lat", "ark:best", *W, "--best")
    assert (here / "best").read_bytes() == theirs


@needs("shared")
def test_lists_match_those_that_kaldi_made():
    ours = read_nbest(ListSource(SHARED / "atis/dev/decode", words=SHARED / "atis/words.txt"))
    theirs = read_nbest(SHARED / "atis/dev")
    assert ours.utterances == theirs.utterances
    assert np.array_equal(ours.offsets, theirs.offsets)
    totals = [x.costs["lm_cost"] + x.costs["ac_cost"] / 10 for x in (ours, theirs)]
    assert np.abs(totals[0] - totals[1]).max() < 1e-3
    for u in range(len(ours)):  # Only what ties with the last of a list may differ.
        span = range(*ours.offsets[u : u + 2])
        known = {tuple(theirs.hypotheses[i]): totals[1][i] for i in span}
        for i in span:
            assert (
                abs(known.get(tuple(ours.hypotheses[i]), totals[1][span[-1]]) - totals[0][i]) < 1e-3
            )
