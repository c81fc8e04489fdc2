"""What no edit may do unless a hypothesis has it so: change a number, or a negation."""

# ruff: noqa: RUF001

import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import product

from rescore.edits.rendering import Change, applied
from rescore.text import numbers

_LONGEST = 24  # Words in a number.
_STEM = 4  # Letters. A shorter word after a prefix is there by chance, as in "into".

_NEGATIONS = {  # Patterns of whole words.
    "en": "no not never none nor neither nothing nobody nowhere without cannot nope non dont "
    "doesnt didnt isnt arent wasnt werent cant couldnt wont wouldnt shouldnt hasnt havent hadnt "
    "aint mustnt neednt shant nah noone \\w*n't",
    "de": "nein nicht nichts nie niemals niemand ohne weder kein keine keinem keinen keiner keines",
    "es": "no ni nunca jamás nada nadie sin tampoco ningún ninguna ninguno",
    "fr": "non ne pas jamais rien sans ni aucun aucune n",
    "it": "no non mai niente nulla senza né nessun nessuna nessuno",
    "nl": "nee niet niets nooit niemand geen zonder",
    "pt": "não nem nunca jamais nada ninguém sem nenhum nenhuma",
    "pl": "nie nigdy nic nikt bez ani",
    "sv": "nej inte aldrig ingen inget inga utan",
    "tr": "hayır değil yok asla hiç",
    "ru": "не нет ни без никогда нельзя",
    "uk": "не ні без ніколи",
    "zh": "不 没 沒 别 別 无 無 未 非 否 勿",
    "ja": r"な\sい な\sか\sっ な\sく ま\sせ\sん い\sい\sえ 不 無 未 非",
    "ko": r"안 못 아니\w* \w*않\w* \w*없\w*",
    "hi": "नहीं न मत बिना",
    "ar": "لا لم لن ليس بدون",
}
_PREFIXES = {
    "en": "un in im il ir non dis",
    "de": "un",
    "es": "in im des",
    "fr": "in im dé",
    "it": "in im",
    "nl": "on",
    "pt": "in im des",
    "pl": "nie",
    "ru": "не без бес",
    "uk": "не без",
}


def is_safe(
    text: list[str],
    start: int,
    stop: int,
    new: Sequence[str],
    backers: Iterable[Sequence[str]],
    language: str,
    accepted: Iterable[Change] = (),
) -> bool:
    """Whether `new` may replace `text[start:stop]`, beside the changes that are `accepted`.

    `backers` are the hypotheses around that span, if some hypothesis has the new words there.
    """
    low, high = max(start - _LONGEST, 0), stop + _LONGEST
    near = sorted((x for x in accepted if low <= x.start and x.stop <= high), key=lambda x: x.start)
    left = applied(text, low, start, [x for x in near if x.stop <= start])
    right = applied(text, stop, high, [x for x in near if x.stop > start])
    left, right = _number_end(left[::-1], language)[::-1], _number_end(right, language)
    before, after = [*left, *text[start:stop], *right], [*left, *new, *right]
    made, had = numbers.values(after, language), numbers.values(before, language)
    is_unglued = not had and "".join(before) == "".join(after)  # As "eightpm" is by "eight p m".
    if (made == had or is_unglued) and not _is_negated(before, after, language):
        return True
    heard = (numbers.values(words, language) for words in backers)
    return any(x[at : at + len(made)] == made for x in heard for at in range(len(x) + 1))


def _number_end(words: list[str], language: str) -> list[str]:
    """The first words, up to the second in a row that is no part of a number, unlike "and"."""
    is_in = [numbers.may_be_in_number(word, language) for word in words]
    return words[: next((at for at in range(2, len(words)) if not any(is_in[at - 2 : at])), None)]


def _is_negated(before: list[str], after: list[str], language: str) -> bool:
    """Whether one has a negation more than the other: a word, or a prefix as in "unable"."""
    counts = {len(_negations(language).findall(" ".join(words))) for words in (before, after)}
    if len(counts) > 1 or "".join(before) == "".join(after):
        return len(counts) > 1
    old, new = set(before) - set(after), set(after) - set(before)
    pairs = product(_PREFIXES.get(language, "").split(), [(old, new), (new, old)])
    return any(len(stem) >= _STEM and x + stem in b for x, (a, b) in pairs for stem in a)


@cache
def _negations(language: str) -> re.Pattern[str]:
    words = _NEGATIONS.get(language, _NEGATIONS["en"]).split()
    return re.compile(rf"(?<!\S)(?:{'|'.join(words)})(?!\S)")
