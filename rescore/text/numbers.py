"""Numbers, in digits and in words."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from itertools import groupby, product
from typing import Any

_DECIMAL_POINT = {"en", "zh", "ja", "ko", "hi", "th", "he", "bn", "te", "kn"}  # Others use a comma.
_SYMBOLS = {
    "en": {"%": "percent", "&": "and", "+": "plus", "@": "at", "°": "degrees"},
    "de": {"%": "prozent", "&": "und", "€": "euro", "°": "grad"},
    "es": {"%": "por ciento", "&": "y", "€": "euros", "°": "grados"},
    "fr": {"%": "pour cent", "&": "et", "€": "euros", "°": "degrés"},
}
_CURRENCIES = {"en": {"$": "dollar", "€": "euro", "£": "pound"}}
_PARTS = re.compile(r"(\d+)(?:st|nd|rd|th)\b|((?:^-)?(?:^\.)?\d+(?:[.,]\d+)?)|([^\d:.,]+)")
_WORD = re.compile(r"[\u3000-\u9fff]|[^\s,\u3000-\u9fff-]+")  # A Han character is one.
# The Han "point" and "zero" as they are said, and Russian as its tokens have it.
_AS_SAID = str.maketrans({"\u30fb": "\u70b9", "\u3007": "\u96f6", "\u0451": "\u0435"})
_LONGEST = 12  # Digits. More than these, or a leading zero, are read one by one.
_LARGE = [scale * count for scale in (10**3, 10**4, 10**6, 10**9, 10**12) for count in (1, 2, 5)]
_ORDINAL = "st", "nd", "rd", "th"
_ROUGH = {"half", "dozen", "dozens", "twice"}
_ENGLISH_LINKS = {"oh": "zero", "o": "zero", "negative": "-", "double": "*", "triple": "**"}
_ENGLISH_LINKS |= {"percent": "%", "%": "%"}
_MARKS = {"-", ".", "*", "**", "%", *_CURRENCIES["en"]}

has_digit = re.compile(r"\d").search


def ungrouped(token: str, language: str) -> str:
    """Without the marks between thousands."""
    mark = "," if language in _DECIMAL_POINT else "."
    grouped = re.fullmatch(rf"-?[1-9]\d?\d?(\{mark}\d\d\d)+([^\d{mark}]\d*)?", token)
    return token.replace(mark, "") if grouped else token


def spoken(token: str, language: str) -> list[str]:
    """The words of a number or a symbol, or else the token itself."""
    if name := _SYMBOLS.get(language, {}).get(token):
        return name.split()
    if not has_digit(token) or not _engine(language) or "\u2044" in token:  # As in ½.
        return [token]
    if language == "fr":
        token = re.sub(r"^(\d+)(er|re|e|ère|ème)$", r"\1th", token)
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
    """Each number that is one word, in every inflection, with its digits. Ordinals end in "th"."""
    found: dict[str, str] = {}
    for number, kind in product([*range(100), *range(100, 1000, 100), *_LARGE], ("", "th")):
        for *before, word in _readings(number, language, "ORDINAL" if kind else "CARDINAL"):
            if (not before or number >= 100) and not has_digit(word):
                found.setdefault(word, f"{number}{kind}")
    return found


def is_number(word: str, language: str) -> bool:
    """In digits, as a numeral of any script, or as a word."""
    return bool(_value(word, language))


def may_be_in_number(word: str, language: str) -> bool:
    """As a number is, and "point" or "oh"."""
    return is_number(word, language) or word in _links(language)


def values(words: Sequence[str], language: str) -> list[str]:
    """The digits of each number in a text, however it is read.

    "117", "one seventeen" and "one hundred and seventeenth" all have the same.
    """
    links, found = _links(language), list[str]()
    is_beside = [False, *(is_number(word, language) for word in words), False]
    plain = (
        links[word] if word in links and any(is_beside[at : at + 3]) else _cardinal(word, language)
        for at, word in enumerate(words)
    )
    for has_digits, run in groupby(plain, lambda word: bool(has_digit(word))):
        written = list(run)
        is_open = bool(found) and not has_digits  # Whether a number may go on, as "1.5" may.
        for word in written if has_digits else in_digits(written, language):
            value = word if word in _MARKS else _value(word, language)
            if value and is_open and not word.endswith(_ORDINAL):
                # With no reader for the language, "twenty five" must not pass for 205.
                found[-1] += value if has_digit(word) else f" {value}"
            elif value:
                found.append(value)
            is_open = bool(value) and not has_digits
    return found


def in_digits(words: list[str], language: str) -> list[str]:
    """With "two hundred fifty" as "250", in the languages that text2num knows."""
    from text_to_num import alpha2digit

    with suppress(ValueError):
        return alpha2digit(" ".join(words), language, threshold=0).split(" ")
    return words


@lru_cache(1 << 16)
def _value(word: str, language: str) -> str:
    """What tells one word's number from others, or nothing if it is none."""
    if has_digit(word):  # Without a name before it, as in "B12", or an ordinal's ending.
        return re.sub(r"^[^\W\d]+|(?<=\d)(st|nd|rd|th|\.)$", "", word)
    table = number_words(language)
    if digits := table.get(_cardinal(word, language)):
        return digits.removesuffix("th")
    if language == "en":
        plural_of = table.get(re.sub("ies$", "ys", word)[:-1], "") if word[-1] == "s" else ""
        is_one = word in _ROUGH or (plural_of.isdigit() and word != "ones")
    else:  # Other languages write numbers past a hundred as one word.
        is_one = bool(has_digit(in_digits([word], language)[0]))
    return word if is_one or word.isnumeric() else ""


@cache
def _links(language: str) -> dict[str, str]:
    """The words that are part of a number only beside one, and what each is there."""
    minus, point = _say("-2", language)[:1], _say("2.5", language)[1:2]
    links = dict.fromkeys(minus, "-") | dict.fromkeys(point, ".")
    for symbol, name in _CURRENCIES.get(language, {}).items():
        links |= dict.fromkeys([symbol, name, f"{name}s"], symbol)
    return links | _ENGLISH_LINKS if language == "en" else links


def _cardinal(word: str, language: str) -> str:
    """A cardinal with an ordinal's ending, as in "twenty onest", without it."""
    table, stem = number_words(language), word[:-2]
    return stem if word.endswith(_ORDINAL) and stem in table and word not in table else word


def _say(digits: str, language: str, ordinal: bool = False) -> list[str]:
    if digits[0] == ".":
        return _say(f"0{digits}", language)[1:]
    if digits[0] == "-":
        minus = [word for reading in _readings(-1, language)[:1] for word in reading[:-1]]
        return [*minus, *_say(digits[1:], language)]
    whole, *fraction = re.split("[.,]", digits)
    if len(whole) > _LONGEST or (len(whole) > 1 and not int(whole[0])):
        return [word for digit in whole + "".join(fraction) for word in _say(digit, language)]
    if fraction and fraction[0].endswith("0"):  # The rules would drop those zeros.
        kept = fraction[0].rstrip("0")
        words = _say(f"{whole}.{kept or 5}", language)
        return words[: len(words) - (not kept)] + _say("0", language) * len(
            fraction[0][len(kept) :]
        )
    is_year = language == "en" and not fraction and re.fullmatch("1[1-9]..|20[1-9].", whole)
    kind = "ORDINAL" if ordinal else "YEAR" if is_year else "CARDINAL"
    number = f"{int(whole)}.{fraction[0]}" if fraction else int(whole)
    return next(iter(_readings(number, language, kind)), [digits])


def _readings(number: int | str, language: str, kind: str = "CARDINAL") -> list[list[str]]:
    """Its words in each inflection, the plainest first; none if the language has no rule for it."""
    from unicode_rbnf import FormatPurpose
    from unicode_rbnf.engine import RbnfError

    if not (engine := _engine(language)):
        return []
    try:
        said = engine.format_number(number, FormatPurpose[kind])
    except (RbnfError, ValueError):
        return []
    forms = said.text_by_ruleset
    texts = forms.get("spellout-ordinal-masculine", said.text), *forms.values()
    return [
        words for text in texts if (words := _WORD.findall(text.casefold().translate(_AS_SAID)))
    ]


@cache
def _engine(language: str) -> Any:
    """Unicode's rules for spelling numbers out, if it has any for the language."""
    from unicode_rbnf import RbnfEngine

    is_known = language in RbnfEngine.get_supported_languages()
    return RbnfEngine.for_language(language) if is_known else None
