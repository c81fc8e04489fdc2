import contextlib
import gzip
import struct

import numpy as np
import pytest
from lattice_support import WORDS_TXT, every_path, mutations, random_archive, shell

from lm.errors import InputError
from lm.ragged import Ragged
from rescore.data.paths import Paths
from rescore.formats import kaldi_lattice
from rescore.formats.kaldi_fst import read_fst
from rescore.formats.kaldi_io import open_archive
from rescore.formats.kaldi_lattice import encode_lattices, stream_lattices
from rescore.formats.kaldi_tables import spell_numbers
from rescore.lattices.grammar import Grammar

from support import needs, write

TEXT = random_archive(0) + "empty \n\n" + "bare \n0\t1\t2\n1\n\n"
PLAIN = "u \n1\t0\t7\t3\t1.5,2\n1\t2\t0\t0\n0\t2\t8\t0\t-1e-07,0\n2\t0.25,0\n\n"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write(tmp_path, lat=TEXT)


def copy(source, target):
    with open_archive(target) as archive:
        for parse in stream_lattices(source):
            archive.write(encode_lattices(parse(), archive.text))


def as_text(source):
    return b"".join(
        encode_lattices(p(), True).values.tobytes() for p in stream_lattices(source)
    ).decode()


@pytest.mark.parametrize(
    ("target", "source"),
    [
        ("out", "out"),
        ("out.gz", "ark:out.gz"),
        ("ark,t:out", "ark,s,cs:out"),
        ("ark,scp:out,out.scp", "scp:out.scp"),
        ("ark,t,scp:out,out.scp", "scp:cat out.scp |"),
        ("ark:| gzip > out", "ark:gunzip -c < out |"),
    ],
)
@pytest.mark.parametrize("batch", [10, 1 << 20])
def test_round_trips(target, source, batch, monkeypatch):
    monkeypatch.setattr(kaldi_lattice, "BATCH_BYTES", batch)
    copy("lat", target)
    assert every_path(as_text(source)) == every_path(TEXT)


def test_text_and_binary_entries_mix(here):
    copy("lat", "binary")
    write(here, mixed=PLAIN.encode() + (here / "binary").read_bytes() + PLAIN.encode())
    assert as_text("mixed").count("u \n1\t0\t7\t3\t1.5,2\n") == 2
    assert as_text("lat") in as_text("mixed")


def test_costs_in_text_read_back_exactly():
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=5000) * 10.0 ** rng.integers(-12, 12, 5000)
    numbers = np.append(numbers, [0, np.inf, 0.1, 1e5, 9.999999e-3]).astype(np.float32)
    column = spell_numbers(numbers)
    assert np.array_equal(
        np.float32([float(column[i].tobytes()) for i in range(len(column))]), numbers
    )


@needs("lattice-copy")
@pytest.mark.parametrize(("text", "flag"), [(TEXT, "true"), (PLAIN, "false")])
@pytest.mark.parametrize("theirs", ["ark", "ark,t"])
@pytest.mark.parametrize("ours", ["ark", "ark,t"])
def test_kaldi_reads_back_what_it_wrote(here, text, flag, theirs, ours):
    lattice_copy = f"lattice-copy --write-compact={flag}"
    shell(f"{lattice_copy} ark:- {theirs}:theirs", here, text.encode())
    copy("theirs", f"{ours},scp:ours,ours.scp")
    expected = shell(f"{lattice_copy} ark:theirs ark,t:-", here)
    for source in "ark:ours", "scp:ours.scp":
        assert shell(f"{lattice_copy} {source} ark,t:-", here) == expected


def test_double_precision(here):
    head = struct.pack(
        "<ii6si16siiQqqq", 2125659606, 6, b"vector", 16, b"compactlattice84", 2, 0, 3, 0, 2, 0
    )
    first = struct.pack("<ddiq", np.inf, np.inf, 0, 1) + struct.pack(
        "<iiddiii", 2, 2, 1.5, 3, 1, 9, 1
    )
    write(here, lat=b"u " + head + first + struct.pack("<ddiq", 0.5, 0, 0, 0))
    assert every_path(as_text("lat")) == {"u": [(("a",), 2, 3, ("9",))]}


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "\n" + text.replace("\t", "  ").replace("\n\n", " \n \n\n"),
        lambda text: text.replace(" \n", "\n").rstrip(),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_text_as_editors_leave_it(here, change):
    write(here, changed=change(TEXT))
    assert as_text("changed") == as_text("lat")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("u \n0\n\nv \n0 1 cat 1,2,\n1\n\n", "lat:5: 'cat' is not a number"),
        ("u \n0 1 2 nan,0,\n1\n\n", "lat:2: 'nan' is not a number"),
        ("u \n0 1 2 -inf,0,\n1\n\n", "'u' has a cost of nan or -inf"),
        ("u \n0 1\n\n", "lat:2: expected 'FROM TO WORD"),
        ("u \n0 -1 2\n\n", "lat:2: expected an id"),
        ("u \n0 2000000000 2\n\n", "20,000,000 states at most"),
        ("u \n0\n0 1,2,\n\n", "final twice"),
        ("u \n0 1 2\n1 2 3", "cut short"),
        ("u-1 some words\n", "Is this a lattice archive"),
    ],
)
def test_bad_text(here, text, message):
    write(here, lat=text)
    with pytest.raises(InputError, match=message):
        as_text("lat")


def test_every_truncation_and_a_huge_header_are_refused(here):
    write(here, lat=random_archive(3, count=1))
    copy("lat", "whole")
    data = (here / "whole").read_bytes()
    states = data.index(b"44") + 26
    huge = data[:states] + struct.pack("<q", 1 << 40) + data[states + 8 :]
    for damaged in huge, *(data[:end] for end in range(1, len(data))):
        write(here, lat=damaged)
        with pytest.raises(InputError, match=r"cut short|claims 1,099,511,627,776 states"):
            as_text("lat")


def test_only_a_typed_specifier_starts_a_command(here):
    write(here, script="u touch ran |\n")
    for source in "scp:script", "touch ran |", here.joinpath("ark:touch ran |").relative_to(here):
        with pytest.raises(InputError):
            as_text(source)
    assert not (here / "ran").exists()


def test_failing_pipes(here):
    for source, target in ("ark:cat lat; exit 3 |", "out"), ("lat", "ark:| exit 3"):
        with pytest.raises(InputError, match="failed with status 3"):
            copy(source, target)
    assert not (here / "out").exists()


@pytest.mark.parametrize("form", ["ark", "ark,t"])
def test_mutated_archives(here, form):
    write(here, lat=random_archive(1, count=2))
    copy("lat", f"{form}:whole")
    for data in mutations((here / "whole").read_bytes(), 0, 400):
        write(here, lat=data)
        with contextlib.suppress(InputError):
            for lattices in (parse() for parse in stream_lattices("lat")):
                Paths.best(lattices, 5).alignments()
                encode_lattices(lattices, text=False)


@needs("arpa2fst")
def test_mutated_grammars(here):
    arpa = "\\data\\\nngram 1=3\nngram 2=1\n\\1-grams:\n-9 <s> -1\n-1 </s>\n-1 a -1\n"
    arpa += "\\2-grams:\n-1 a a\n\\end\\\n"
    write(here, arpa=arpa, words=WORDS_TXT)
    shell("arpa2fst --disambig-symbol='#0' --read-symbol-table=words --keep-symbols arpa G", here)
    sentence = Ragged.from_rows([[2, 2, 0]])
    assert Grammar.from_fst(read_fst("G"), False).sentence_costs(sentence) == pytest.approx(
        5 * np.log(10)
    )
    for data in mutations((here / "G").read_bytes(), 0, 400):
        write(here, G=data)
        with contextlib.suppress(InputError):
            Grammar.from_fst(read_fst("G"), True).sentence_costs(sentence)
