import random
import tracemalloc

import numpy as np
import pytest

from lm.corpus import Corpus
from rescore.text import align as aligning
from rescore.text.align import CORRECT, DELETION, INSERTION, SUBSTITUTION, align, count_errors


def textbook_edits(ref, hyp):
    """The whole table, preferring an insertion and then a deletion as the last step."""
    table = [[i + j for j in range(len(hyp) + 1)] for i in range(len(ref) + 1)]
    for i, said in enumerate(ref):
        for j, heard in enumerate(hyp):
            steps = table[i][j] + (said != heard), table[i][j + 1] + 1, table[i + 1][j] + 1
            table[i + 1][j + 1] = min(steps)
    i, j, edits = len(ref), len(hyp), []
    while i or j:
        if j and table[i][j] == table[i][j - 1] + 1:
            j, edit = j - 1, INSERTION
        elif i and table[i][j] == table[i - 1][j] + 1:
            i, edit = i - 1, DELETION
        else:
            i, j, edit = i - 1, j - 1, CORRECT if ref[i - 1] == hyp[j - 1] else SUBSTITUTION
        edits.insert(0, edit)
    return edits


@pytest.mark.parametrize("lengths", [range(9), [0, 1, 63, 64, 65, 127, 128, 129, 200]])
def test_edits_match_the_textbook_table(lengths, monkeypatch):
    monkeypatch.setattr(aligning, "_BATCH", 7)
    rng = random.Random(0)
    refs = [rng.choices("abcx", k=length) for length in lengths]
    hyps = [rng.choices("ycba", k=rng.choice(lengths)) for _ in range(60)]
    owners = np.array([rng.randrange(len(refs)) for _ in hyps])
    texts = [Corpus.of([" ".join(words) for words in side]) for side in (refs, hyps)]
    expected = [textbook_edits(refs[owner], hyp) for owner, hyp in zip(owners, hyps, strict=True)]
    edits = align(*texts, owners)
    assert [edits[i].tolist() for i in range(len(hyps))] == expected
    assert count_errors(*texts, owners).tolist() == [np.count_nonzero(x) for x in expected]


def test_the_longest_lines_need_little_memory():
    words = [f"w{i}" for i in range(49_999)]
    hyp = ["x" if i % 10 == 5 else word for i, word in enumerate(words) if i % 100]
    texts = Corpus.of([" ".join(words)]), Corpus.of([" ".join(hyp)])
    align(Corpus.of(["a"]), Corpus.of(["b"]), np.arange(1))  # Compiling takes memory too.
    tracemalloc.start()
    edits = align(*texts, np.arange(1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.bincount(edits.values).tolist() == [44_499, 5000, 0, 500]
    assert 1e6 < peak < 10e6
