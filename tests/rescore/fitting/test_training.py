import pytest

import rescore

from support import refusal, run, write

PLAIN = {
    "text": "a fly to new york\nb fly to boston\nc play some jazz\nd fly to new york\n",
    "slots": "a O O B-city I-city\nb O O B-city\nc O O O\nd O O B-city I-city\n",
    "lists": "city\tnew york\ncity\tboston\n",
    "classes": "fly\tverb\nplay\tverb\nboston\tnoun\njazz\tnoun\n",
}
WRITTEN = {
    "text": "a Fly to New York.\nb Fly, to Boston?\nc [music] Play some jazz!\nd fly to New-York\n",
    "slots": "a O O B-city I-city\nb O O B-city\nc O O O O\nd O O B-city\n",
    "lists": "city\tNew-York\ncity\tBoston\n",
    "classes": "Fly\tverb\nPlay\tverb\nBoston?\tnoun\njazz!\tnoun\n",
}


@pytest.mark.parametrize(
    "options",
    [
        "--type kn",
        "--predefined {}/lists",
        "--annotated",
        "--classes {}/classes",
        "--type mixture --dev {}",
    ],
)
def test_normalised_text_gives_the_model_of_its_tokens(tmp_path, options):
    costs = []
    for name, files, flags in ("plain", PLAIN, []), ("written", WRITTEN, ["--normalise"]):
        data = write(tmp_path / name, **files)
        run("train", data, data / "model", *options.format(data).split(), *flags)
        model = rescore.load_model(data / "model")
        costs.append(model.sentence_costs(rescore.read_corpus(tmp_path / "plain")))
    assert costs[1] == pytest.approx(costs[0], abs=1e-3)


def test_a_language_alone_is_not_ignored(tmp_path):
    assert "--normalise" in refusal("train", "text", tmp_path / "model", "--language", "zh")
