import random

import pytest

import rescore
from classing.conllu import read_conllu
from lm.errors import InputError

from support import write

FILES = {
    "text": "u1 to san jose\nu2 to boston now\n",
    "slots": "u1 O B-to.city I-to.city\nu2 O B-city O\n",
    "lists": "# a\ncity\tsan jose\ncity\tboston\nwhen\tnow\n",
    "marked": "to_word [LOC san_city jose_city LOC]\nto=word boston=city\n",
    "soft": "<s>\tsoft classes\nto\t0\nsan jose\tcity\n</s>\tend\nto\t0\nboston\tcity\nnow\t0\n"
    "</s>\tend\n<unk>\t0\nwaco\tcity\n",
    "conllu": "1-2\tim\t_\t_\t_\n1\tin\t_\tADP\tA\n2\tdem\t_\tDET\tB\n",
}
USES = {
    "slots": lambda d: rescore.train_model(d, annotated=True, semantic_tags=True, soft=True),
    "lists": lambda d: rescore.train_model(d, predefined=d / "lists"),
    "marked": lambda d: rescore.train_model(d / "marked", annotated=True, soft=True),
    "soft": lambda d: rescore.train_model(d, classes=d / "soft"),
    "conllu": lambda d: read_conllu(d / "conllu"),
}
SCRAPS = [
    "",
    "\t",
    "\n",
    " ",
    ",",
    '"',
    "[",
    "]",
    "_",
    "=",
    "-",
    "#",
    "é",
    "<s>",
    "</s>",
    " <unk> ",
]


@pytest.mark.parametrize("name", USES)
def test_a_damaged_file_works_or_is_refused(name, tmp_path):
    rng, refused = random.Random(0), 0
    USES[name](write(tmp_path, **FILES))
    for _ in range(60):
        text = FILES[name]
        for at in rng.sample(range(len(text)), 2):
            text = text[:at] + rng.choice(SCRAPS) + text[at + rng.choice([0, 1, 1, 5]) :]
        try:
            USES[name](write(tmp_path, **{name: text}))
        except InputError:
            refused += 1
    assert 0 < refused < 60
