"""Punctuation and capitals. A gap is what stands between two tokens: marks, spaces and tags."""

# ruff: noqa: RUF001

import re

_ENDS, _PAUSES, _HYPHENS = ".?!。？！؟।", ",;:…，、；：،", "-‐‑–—/"
_OPENERS, _CLOSERS = "\"'“„‘«([「『（《¿¡", "\"'”“’»)]」』）》?!"
_PAIRS = {a + b for a, b in zip(_OPENERS, _CLOSERS, strict=True)}
# What may go from the start of a gap. A hyphen that touches the next word may be a minus sign.
_LOOSE = re.compile(f"^(?:[{_HYPHENS}]$|(?:[ {_ENDS}{_PAUSES}]|[{_HYPHENS}]+ )+)")

ends_sentence = re.compile(f"[{_ENDS}]").search


def is_barrier(gap: str) -> bool:
    """Whether it has a tag, a bracket or a quotation mark, which no edit may remove."""
    return bool(gap.strip(f" {_ENDS}{_PAUSES}{_HYPHENS}"))


def is_pause(gap: str) -> bool:
    """Whether it has no more than spaces and commas."""
    return not gap.strip(f" {_PAUSES}")


def merged(left: str, right: str, starts_sentence: bool, is_last: bool) -> str:
    """One gap in place of the two around deleted words, less the marks that belonged to those."""
    while left[-1:] + (bare := right.lstrip(_PAUSES + _ENDS))[:1] in _PAIRS:  # say "um," now
        left, right = left[:-1], right[: -len(bare)] + bare[1:]
    is_opened = left[-1:] in set(_OPENERS) and (" " in left or left[-1] not in _CLOSERS)
    if starts_sentence or is_opened:  # Um, go
        rest = _LOOSE.sub("", right)
        if rest[:1] in set(_CLOSERS) and " " not in right[: -len(rest)]:  # "Go. Um." Then
            return left.rstrip() + rest
        return left + " " * left.endswith(("]", ">")) + rest
    if not is_last and (not right or right in set(_HYPHENS)):  # the um-ray
        return left
    is_marked = is_last or right.lstrip()[:1] in set(_ENDS + _PAUSES) or right[0] in _CLOSERS
    return left.rstrip(f" {_HYPHENS}{_PAUSES * is_marked}") + right  # go, um. Then


def capitalised(text: str) -> str:
    """Unless it has a capital of its own, as "iPhone" does."""
    return text[0].title() + text[1:] if text.partition(" ")[0].islower() else text


def uncapitalised(text: str) -> str:
    """Unless it has other capitals too, or is "I"."""
    word = text.partition(" ")[0]
    is_plain = word[1:] == word[1:].lower() and not re.fullmatch(r"I(\W.*)?", word)
    return text[0].lower() + text[1:] if is_plain else text
