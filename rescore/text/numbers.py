"""Numbers, in digits and in words."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from itertools import groupby

_DECIMAL_POINT = {"en", "zh", "ja", "ko", "hi", "th", "he", "bn", "te", "kn"}  # Others use a comma.
_SYMBOLS = {"en": {"%": "percent", "&": "and", "+": "plus", "@": "at", "°": "degrees"}}
_CURRENCIES = {"en": {"$": "dollar", "€": "euro", "£": "pound"}}
_OTHER_WORDS = {"en": {"billion": "1000000000", "trillion": "1000000000000"}}
_PARTS = re.compile(r"(\d+)(?:st|nd|rd|th)\b|(\d+(?:[.,]\d+)?)|([^\d:.,]+)")
_LONGEST = 12  # Digits. More than these, or a leading zero, are read one by one.

has_digit = re.compile(r"\d").search


def ungrouped(token: str, language: str) -> str:
    """Without the marks between thousands."""
    mark = "," if language in _DECIMAL_POINT else "."
    grouped = re.fullmatch(rf"[1-9]\d?\d?(\{mark}\d\d\d)+([^\d{mark}]\d*)?", token)
    return token.replace(mark, "") if grouped else token


def spoken(token: str, language: str) -> list[str]:
    """The words of a number or a symbol, or else the token itself."""
    if name := _SYMBOLS.get(language, {}).get(token):
        return [name]
    if not has_digit(token):
        return [token]
    words: list[str] = []
    for ordinal, number, rest in _PARTS.findall(token.replace(":00", "")):
        words += [rest] if rest else _say(ordinal or number, language, bool(ordinal))
    return words


def currency(symbol: str, amount: str, language: str) -> str | None:
    """The word that is said after an amount, for the symbol that is written before it."""
    name = _CURRENCIES.get(language, {}).get(symbol)
    return name and name + "s" * (amount != "1")


def shape(number: str) -> str:
    """The same for 2.5 and 7.1, or for 250 and 999."""
    return re.sub(r"\d", "9", number)


@cache
def number_words(language: str) -> dict[str, str]:
    """Each number that is one word, with its digits. Ordinals end in "th"."""
    found = dict(_OTHER_WORDS.get(language, {}))
    for number in *range(101), *range(200, 1001, 100), 10**6:
        for ordinal in False, True:
            *before, word = _say(str(number), language, ordinal)
            if (not before or number >= 100) and not has_digit(word):
                found.setdefault(word, f"{number}th" if ordinal else str(number))
    return found


@lru_cache(1 << 16)
def is_number(word: str, language: str) -> bool:
    """In digits, as a numeral of any script, or as a word."""
    if has_digit(word) or word.isnumeric() or _cardinal(word, language) in number_words(language):
        return True
    # Other languages write numbers past a hundred as one word.
    return language != "en" and bool(has_digit(in_digits([word], language)[0]))


def values(words: Sequence[str], language: str) -> list[str]:
    """The digits of each number in a text, however it is read.

    "117", "one seventeen" and "one hundred and seventeenth" all have the same.
    """
    found = []
    read = in_digits([_cardinal(word, language) for word in words], language)
    spelled = not any(map(has_digit, words))  # Then only the reader knows where one ends.
    for is_run, run in groupby(read, lambda word: is_number(word, language)):
        if is_run:
            digits = [re.sub(r"[^\d.,]", "", word) or word for word in run]
            found += ["".join(digits)] if spelled else digits
    return found


def _cardinal(word: str, language: str) -> str:
    """A cardinal with an ordinal's ending, as in "twenty onest", without it."""
    stem = word[:-2]
    return (
        stem if word[-2:] in ("st", "nd", "rd", "th") and stem in number_words(language) else word
    )


def in_digits(words: list[str], language: str) -> list[str]:
    """With "two hundred fifty" as "250", in the languages that text2num knows."""
    from text_to_num import alpha2digit

    with suppress(ValueError):
        return alpha2digit(" ".join(words), language, threshold=0).split(" ")
    return words


def _say(digits: str, language: str, ordinal: bool = False) -> list[str]:
    from num2words import num2words

    whole, *fraction = re.split("[.,]", digits)
    if len(whole) > _LONGEST or (len(whole) > 1 and not int(whole[0])):
        return [word for digit in whole + "".join(fraction) for word in _say(digit, language)]
    is_year = language == "en" and not fraction and re.fullmatch("1[1-9]..|20[1-9].", whole)
    kind = "ordinal" if ordinal else "year" if is_year else "cardinal"
    try:
        text = num2words(float(f"{whole}.5") if fraction else int(whole), lang=language, to=kind)
    except Exception:  # It lacks some languages and forms, and says so with errors of many types.
        return [digits]
    words = [word for word in re.findall(r"[^\s,-]+", text.casefold()) if word != "and"]
    if fraction:  # The half only showed the word for the point: it would drop zeros.
        words[-1:] = [word for digit in fraction[0] for word in _say(digit, language)]
    return words
