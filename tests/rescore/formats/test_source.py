import contextlib
import gzip
import json
import random
import struct

import pytest
from lattice_support import WORDS, WORDS_TXT, mutations, shell

from lm.arpa import write_arpa
from lm.corpus import Corpus
from lm.errors import InputError
from lm.kneser_ney import train_kneser_ney
from rescore.formats import kaldi_nbest, kaldi_tables
from rescore.formats.source import ListSource, as_source, read_nbest
from rescore.system.scoring import score

from support import SHARED, needs, random_sentences, refusal, run, write

LISTS = {
    f"spk-{u}": [
        (text, 3.5 * i, 1 + i / 4) for i, text in enumerate(["", *random_sentences(u, u + 5)])
    ]
    for u in range(8)
}
ROWS = [(f"{u}-{i}", *row) for u, rows in LISTS.items() for i, row in enumerate(rows, 1)]
NAMES = "words_text", "ac_cost", "lm_cost"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for module in kaldi_tables, kaldi_nbest:  # Many blocks, which end inside rows.
        monkeypatch.setattr(module, "BLOCK_BYTES", 97)
    return write(tmp_path, **{"words.txt": WORDS_TXT})


def tables(rows=ROWS):
    return {name: "".join(f"{r[0]} {r[i]}\n" for r in rows) for i, name in enumerate(NAMES, 1)}


def ids(text):
    return [WORDS.index(word) for word in text.split()]


def binary_words(rows=ROWS):
    return b"".join(
        f"{key} \0B".encode()
        + b"".join(struct.pack("<bi", 4, x) for x in (len(ids(text)), *ids(text)))
        for key, text, *_ in rows
    )


def binary_costs(column, form="<bf", rows=ROWS):
    size = struct.calcsize(form) - 1
    return b"".join(f"{r[0]} \0B".encode() + struct.pack(form, size, r[column]) for r in rows)


def plain(lists):
    rows = zip(lists.owners, lists.costs["ac_cost"], lists.costs["lm_cost"], strict=True)
    result = {}
    for i, (owner, *costs) in enumerate(rows):
        result.setdefault(lists.utterances[owner], []).append(
            (" ".join(lists.hypotheses[i]), *costs)
        )
    return result


def read(path, **options):
    """The lists, which must be the same whole and streamed; and the number of batches."""
    source = ListSource(path, words="words.txt", **options)
    batches = source.map(plain, list)
    assert {key: rows for batch in batches for key, rows in batch.items()} == plain(source.read())
    return plain(source.read()), len(batches)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", " \r\n"),
        lambda text: text.replace(" ", "\t ").replace("\n", "\n\n").rstrip(),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_tables_in_one_order_stream(here, change):
    write(here / "nbest", **{name: change(text) for name, text in tables().items()})
    lists, batches = read(here)
    assert lists == LISTS
    assert batches > 1


@pytest.mark.parametrize("names", [NAMES, NAMES[:1], NAMES[2:]])
def test_tables_in_any_order_are_joined(here, names):
    shuffled = tables(random.Random(0).sample(ROWS, len(ROWS)))
    write(here, **tables() | {name: shuffled[name] for name in names})
    assert read(here) == (LISTS, 1)


def test_binary_tables_and_word_ids(here):
    mixed = tables(ROWS[:9])["lm_cost"].encode() + binary_costs(3, "<bd", ROWS[9:30])
    write(
        here,
        words=binary_words(),
        ac_cost=binary_costs(2),
        lm_cost=mixed + tables(ROWS[30:])["lm_cost"].encode(),
    )
    assert read(here)[0] == LISTS
    write(here, words="".join(f"{r[0]} {' '.join(map(str, ids(r[1])))} \n" for r in ROWS))
    assert read(here)[0] == read("words")[0] == LISTS


@needs("copy-int-vector")
@pytest.mark.parametrize("form", ["ark", "ark,t"])
def test_scripts_and_pipes(here, form):
    write(here, w=binary_words(), a=binary_costs(2), l=tables()["lm_cost"])
    shell(f"copy-int-vector ark:w {form},scp:w.ark,w.scp", here)
    data = (here / "a").read_bytes()
    write(
        here,
        script="".join(f"{k} a:{data.index(f'{k} '.encode()) + len(k) + 1}\n" for k, *_ in ROWS),
    )
    assert read("scp:w.scp", ac_cost="scp:script", lm_cost="ark:sort l |")[0] == LISTS


def test_the_folders_of_kaldis_nbest_scripts(here):
    for job, rows in (2, ROWS[:6]), (10, ROWS[6:]):
        files = zip(("words_text", "acwt", "lmwt.withlm"), tables(rows).values(), strict=True)
        write(here / f"archives.{job}", **dict(files))
    assert list(read(here)[0].items()) == list(LISTS.items())
    assert list(read("archives.2")[0]) == ["spk-0"]


@needs("shared")
def test_what_kaldi_wrote():
    folder = SHARED / "kaldi-samples"
    words, lists = folder / "lang/words.txt", plain(read_nbest(folder / "nbest"))
    costs = {"ac_cost": folder / "nbest/ac_cost", "lm_cost": folder / "nbest/lm_cost.bin"}
    for source in (
        ListSource(folder / "nbest/words.bin", words=words, **costs),
        *(
            ListSource(folder / f"lat/{x}.ark", words=words)
            for x in ("compact.bin", "noncompact.bin")
        ),
    ):
        for key, rows in plain(source.read()).items():
            for ours, theirs in zip(rows, lists[key], strict=True):
                assert ours[0] == theirs[0]
                assert ours[1:] == pytest.approx(theirs[1:], rel=1e-5)
    assert read_nbest(folder / "archives.1").costs["ac_cost"][0] == 287.75


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("ac_cost", "spk-3-2 3.5\n", "", "ac_cost: has no row for 'spk-3-2'"),
        ("words_text", "spk-3-1 \n", "", "words_text: has no row for 'spk-3-1'"),
        ("words_text", "spk-3-2 ", "spk-3-1 ", "'spk-3-1' is also the id of line"),
        ("words_text", "spk-0-1 ", "first ", "words_text:1: 'first' is not a key"),
        ("lm_cost", "spk-0-2 1.25", "spk-0-2 nan", "lm_cost:2: 'nan' is not a number"),
        ("lm_cost", "spk-0-2 1.25", "spk-0-2 -inf", "'spk-0' has a cost of -inf in lm_cost"),
    ],
)
def test_bad_tables(here, name, old, new, message):
    write(here, **tables() | {name: tables()[name].replace(old, new)})
    run("system", "system")
    assert message in refusal("nbest", "system", here)


def test_bad_binary_tables(here):
    for files, message in (
        ({"words": binary_words()[:-2]}, "cut short"),
        ({"words": binary_words(), "ac_cost": binary_words()}, "ac_cost"),
    ):
        with pytest.raises(InputError, match=message):
            ListSource(write(here, **files), words="words.txt").read()
    for name, whole in (
        ("ac_cost", binary_costs(2, rows=ROWS[:6])),
        ("words", binary_words(ROWS[:6])),
    ):
        write(here, words=binary_words(ROWS[:6]), ac_cost=binary_costs(2, rows=ROWS[:6]))
        for data in mutations(whole, 0, 150):
            with contextlib.suppress(InputError):
                ListSource(write(here, **{name: data}), words="words.txt").read()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a 1\nb 1\n", "words.txt:2: 1 is also the id of 'a'"),
        ("a\n", "words.txt:1"),
        ("a 1.5\n", "an id"),
    ],
)
def test_bad_symbols(here, words, message):
    with pytest.raises(InputError, match=message):
        read(write(here, words=binary_words(), **{"words.txt": words}))


def test_scores_are_noticed_and_negated(here):
    write(here, **tables([(key, text, -a, -g) for key, text, a, g in ROWS]))
    with pytest.raises(InputError, match="--higher-is-better"):
        read_nbest(here)
    assert read(here, higher_is_better=NAMES[1:])[0] == LISTS
    assert read(here, higher_is_better=())[0]["spk-0"][1][1] == -3.5


def test_references_from_elsewhere(here):
    write(here / "lists", **tables())
    with pytest.raises(InputError, match="--references"):
        ListSource("lists").references()
    write(here / "data", text="".join(f"{key} a b\n" for key in LISTS))
    for text in "data", "data/text":
        assert ListSource("lists", text=text).references().ids == list(LISTS)


def test_score_takes_specifiers_and_word_ids(here):
    write(here, text=tables()["words_text"], binary=binary_words())
    write_arpa(train_kneser_ney(Corpus.of(random_sentences(0)), 2), "lm.arpa")
    score("lm.arpa", "ark:cat binary |", "ark,t:| cat > costs", words="words.txt")
    assert (here / "costs").read_text() == run("score", "lm.arpa", "text")


def test_a_systems_scores_are_negated_once(here):
    write(here, **tables([(key, text, -a, g) for key, text, a, g in ROWS]))
    right = ListSource(here, ["ac_cost"]).read().costs["ac_cost"].tolist()
    for flag in None, ["ac_cost"]:
        source = as_source(ListSource(here, flag), scores=["ac_cost"])
        assert source.read().costs["ac_cost"].tolist() == right
    assert as_source(here, scores=()).read().costs["ac_cost"].tolist() == [-x for x in right]
    for flag, stored in ((), ["ac_cost"]), (["ac_cost"], ()), (["nn"], None):
        with pytest.raises(InputError, match="remembers"):
            as_source(ListSource(here, flag), ["nn"], stored, tuned=True)


def test_json_lines_get_the_sign_check_but_confidences_do_not(here):
    for name in "ac_cost", "confidence":
        values = (3, 2, 1) if name == "ac_cost" else (1, 2, 3)
        entry = {"id": "u", "hyps": [{"text": "a", name: x} for x in values]}
        write(here, **{name: json.dumps(entry)})
    assert read_nbest("confidence").costs["ac_cost"].tolist() == [-1, -2, -3]
    with pytest.raises(InputError, match="--higher-is-better ac_cost"):
        read_nbest("ac_cost")
