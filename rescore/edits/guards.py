"""What no edit may do unless a hypothesis has it so: change a number, or a negation."""

# ruff: noqa: RUF001

from collections.abc import Iterable, Sequence

from rescore.text import numbers

_LONGEST = 12  # Words in a number.

_NEGATIONS = {
    "en": "no not never none nor neither nothing nobody nowhere without cannot nope non dont "
    "doesnt didnt isnt arent wasnt werent cant couldnt wont wouldnt shouldnt hasnt havent hadnt "
    "aint",
    "de": "nein nicht nichts nie niemals niemand ohne weder kein keine keinem keinen keiner keines",
    "es": "no ni nunca jamás nada nadie sin tampoco ningún ninguna ninguno",
    "fr": "non ne pas jamais rien sans ni aucun aucune",
    "it": "no non mai niente nulla senza né nessun nessuna nessuno",
    "nl": "nee niet niets nooit niemand geen zonder",
    "pt": "não nem nunca jamais nada ninguém sem nenhum nenhuma",
    "pl": "nie nigdy nic nikt bez ani",
    "sv": "nej inte aldrig ingen inget inga utan",
    "tr": "hayır değil yok asla hiç",
    "ru": "не нет ни без никогда нельзя",
    "uk": "не ні без ніколи",
    "zh": "不 没 沒 别 別 无 無 未 非 否",
}


def is_safe(
    text: Sequence[str],
    start: int,
    stop: int,
    new: Sequence[str],
    backers: Iterable[Sequence[str]],
    language: str,
) -> bool:
    """Whether `new` may replace `text[start:stop]`.

    `backers` are the hypotheses around that span, if some hypothesis has the new words there.
    """
    low, high = max(start - _LONGEST, 0), stop + _LONGEST
    before, after = text[low:high], [*text[low:start], *new, *text[stop:high]]
    if _negations(text[start:stop], language) == _negations(new, language):
        beside = [*text[max(start - 2, 0) : stop + 2], *new]
        if not any(numbers.is_number(word, language) for word in beside):
            return True
        if numbers.values(before, language) == numbers.values(after, language):
            return True
    made = set(numbers.values(after, language)) - set(numbers.values(before, language))
    return any(made <= set(numbers.values(words, language)) for words in backers)


def _negations(words: Sequence[str], language: str) -> int:
    listed = _NEGATIONS.get(language, "").split()
    elided = language == "fr"
    return sum(x in listed or x.endswith("n't") or (elided and x[:2] == "n'") for x in words)
