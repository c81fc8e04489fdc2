"""What `fit` makes of TRAIN and DEV."""

import pytest

from rescore.fitting.inputs import Inputs

from support import EXAMPLE, write

TRAIN, DEV = ((EXAMPLE / part / "text").read_text() for part in ("train", "dev"))


def sentences(text):
    return sorted(" ".join(text[row]) for row in range(len(text)))


@pytest.mark.parametrize("prefix", ["", "renamed-"])
def test_dev_s_utterances_are_left_out_of_train(tmp_path, caplog, prefix):
    recurring = TRAIN + f"again {DEV.splitlines()[0].partition(' ')[2]}\n"
    clean = Inputs.read(write(tmp_path, text=recurring), EXAMPLE / "dev")
    assert len(clean.text) == len(recurring.splitlines()) and not caplog.text
    copies = "".join(f"{prefix}{line}\n" for line in DEV.splitlines())
    given = Inputs.read(write(tmp_path, text=copies + recurring), EXAMPLE / "dev", texts=[tmp_path])
    assert sentences(given.text) == sentences(given.texts[0]) == sentences(clean.text)
    assert "200 utterances are DEV's" in caplog.text


def test_one_set_for_both_is_split():
    given = Inputs.read(EXAMPLE / "dev", EXAMPLE / "dev")
    parts = given.text.ids, given.train.dev.lists.utterances, given.dev.dev.lists.utterances
    assert parts[0] == parts[1] and len({*parts[0], *parts[2]}) == len(parts[0] + parts[2]) == 200


def test_slots_follow_their_words_into_tokens(tmp_path):
    write(tmp_path, dev='{"id": "u", "ref": "to york", "hyps": ["two york", "to york twenty"]}')
    train = write(
        tmp_path / "train",
        text="a Well-known - flights to Winston-Salem, 21st.\nb To York!\n",
        slots="a O O O O B-city B-day\nb O B-city\n",
    )
    given = Inputs.read(train, tmp_path / "dev")
    found = [("city", "winston salem"), ("day", "twenty first"), ("city", "york")]
    assert list(given.entities.phrases(given.text)) == found
