"""The peer: print DATA's first hypotheses, with each span that is like a phrase replaced by it."""

import click
from rapidfuzz import fuzz, process, utils

import rescore

LONGEST = 4  # Words.


def corrected(words: list[str], phrases: list[str], plain: list[str], least: float) -> list[str]:
    spans = [(i, i + n) for n in range(1, LONGEST + 1) for i in range(len(words) - n + 1)]
    matches = []
    for i, j in spans:
        heard = utils.default_process(" ".join(words[i:j]))
        if match := process.extractOne(heard, plain, scorer=fuzz.ratio, score_cutoff=least):
            matches.append((match[1], j - i, i, j, phrases[match[2]]))
    new, taken = list(words), set[int]()
    for _, _, i, j, phrase in sorted(matches, reverse=True):
        if taken.isdisjoint(range(i, j)):
            taken.update(range(i, j))
            new[i:j] = [phrase, *[""] * (j - i - 1)]
    return list(filter(None, new))


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True))
@click.argument("names", type=click.Path(exists=True))
@click.argument("least", type=click.FloatRange(0, 100))
def main(data: str, names: str, least: float) -> None:
    lists, phrases = rescore.read_nbest(data), list(rescore.PhraseList.of(names).phrases)
    plain = list(map(utils.default_process, phrases))
    for key, row in zip(lists.utterances, lists.firsts.tolist(), strict=True):
        print(key, *corrected(lists.hypotheses[row], phrases, plain, least))


if __name__ == "__main__":
    main()
