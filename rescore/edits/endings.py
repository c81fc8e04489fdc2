"""What grammar adds to a name, and so must survive when the name is respelled."""

import re
from collections.abc import Sequence

# As in "l'Oréal", "Smith's" and "İzmir'de", but not "don't".
_AFFIXED = re.compile(r"((?:[dl]|qu|dell|all)'(?=...))?(.{2,}?)('(?!t$)\w{1,4})?")
# Languages whose names take case endings. Others have only a plural or a genitive in s.
_DECLINING = frozenset(
    [
        "be",
        "bs",
        "cs",
        "el",
        "et",
        "fi",
        "hr",
        "hu",
        "is",
        "lt",
        "lv",
        "pl",
        "ru",
        "sh",
        "sk",
        "sl",
        "sr",
        "uk",
    ]
)
_LAST_VOWEL = re.compile("(?<=...)[aeoyаеийояь]$")  # noqa: RUF001


def affixes(token: str) -> tuple[str, str, str]:
    """What an apostrophe sets off before its stem, the stem, and what one sets off after."""
    match = _AFFIXED.fullmatch(token)
    return (match[1] or "", match[2], match[3] or "") if match else ("", token, "")


def with_affixes(words: Sequence[str], before: str, after: str) -> tuple[str, ...]:
    """But for those that the words have of their own."""
    new = list(words)
    new[0] = before * ("'" not in new[0][:5].replace("\u2019", "'") or not before) + new[0]
    new[-1] += after * ("'" not in new[-1][-3:].replace("\u2019", "'"))
    return tuple(new)


def inflected(listed: str, heard: str, language: str, is_last: bool) -> str:
    """A word of a phrase, with the ending of the token that was heard for it."""
    declines = language in _DECLINING
    stem = _LAST_VOWEL.sub("", listed) if declines else listed
    if (declines or is_last) and len(stem) > 2 and not heard.endswith(listed[-2:].lower()):
        last, ending = (stem[-2:], r"\w{1,3}") if declines else (stem[-1], "(?<=[sxzh])es|(?<!s)s")
        if match := re.search(rf".{re.escape(last.lower())}({ending})$", heard):
            return stem + match[1]
    return listed
