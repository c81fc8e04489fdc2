"""Putting changed tokens into the recogniser's written text, and leaving the rest as it is."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, groupby, pairwise

from lm.corpus import Corpus
from lm.files import split_words
from rescore.edits.forms import Forms
from rescore.edits.marks import capitalised, is_barrier, uncapitalised
from rescore.edits.sentence import Sentence, Splice
from rescore.text.normaliser import TextNormaliser
from rescore.text.words import with_sentences

_ACRONYM = 5  # Letters. More, all in capitals, are from a recogniser that writes no others.
_AROUND = 8  # Words either side of an edit that it might make a tag of.


@dataclass(frozen=True)
class Change:
    """Tokens `start` to `stop` of the chosen hypothesis, and the tokens that replace them."""

    start: int
    stop: int
    new: tuple[str, ...]
    source: str
    gain: float
    reason: str
    phrases: tuple[tuple[tuple[str, ...], str], ...] = ()  # Listed ones among them, as written.


@dataclass(frozen=True)
class Edit:
    """Written words `start` to `stop` of the chosen hypothesis, and what replaces them."""

    utterance: int  # Its place among the lists.
    id: str
    start: int
    stop: int
    old: str
    new: str
    source: str  # What proposed it.
    gain: float  # The word errors that it is predicted to save.
    reason: str


def render(
    written: list[str],
    changes: Sequence[Change],
    normaliser: TextNormaliser,
    forms: Forms,
    voters: Corpus | None = None,
) -> list[tuple[int, int, str, Change]]:
    """Spans of the `written` words, each with its new text and the change behind it.

    `voters` are other hypotheses, which show how to write words that `forms` lacks. A change is
    left out if it would take a tag or a bracket with it, or would not read back as its tokens.
    """
    sentence = Sentence(written, normaliser)
    changes = [x for x in changes if not (x.phrases and sentence.has_end(x.start, x.stop))]
    others = cache(
        lambda: [Sentence(voters[i], normaliser) for i in range(len(voters))] if voters else []
    )
    shown = [[word] for word in written]  # What stands in each word's place so far,
    meant = [sentence.tokens[i:j] for i, j in pairwise(sentence.offsets)]  # and its tokens.
    edits = []
    for first, last, parts, splices in _by_words(sentence, changes, forms, others):
        words = split_words(_spliced(sentence, first, last, splices))
        tokens = applied(sentence.tokens, sentence.offsets[first], sentence.offsets[last], parts)
        low, high = _surroundings(sentence, first, last)
        text = [*chain(*shown[low:first]), *words, *chain(*shown[last:high])]
        read = [piece.token for piece in chain(*normaliser.sentence_pieces(text))]
        if read != [*chain(*meant[low:first]), *tokens, *chain(*meant[last:high])]:
            continue
        for at in range(first, last):
            shown[at], meant[at] = (words, tokens) if at == first else ([], [])
        while words and first < last and words[0] == written[first]:
            first, words = first + 1, words[1:]
        while words and first < last and words[-1] == written[last - 1]:
            last, words = last - 1, words[:-1]
        if words or first < last:
            edits.append((first, last, " ".join(words), joined(parts)))
    return edits


def edited(written: Corpus, edits: Sequence[Edit]) -> Corpus:
    """Transcripts with the edits made."""
    texts = {}
    for u, own in groupby(edits, lambda edit: edit.utterance):
        words = written[u]
        for edit in reversed(list(own)):
            words[edit.start : edit.stop] = [edit.new]
        texts[u] = " ".join(words)
    return with_sentences(written, texts)


def joined(changes: Sequence[Change]) -> Change:
    """The account of several changes that are shown as one: the greatest's, with all the gain."""
    phrases = tuple(phrase for change in changes for phrase in change.phrases)
    greatest = max(changes, key=lambda change: (bool(change.phrases and change.gain), change.gain))
    return replace(greatest, gain=sum(change.gain for change in changes), phrases=phrases)


def _by_words(
    sentence: Sentence,
    changes: Sequence[Change],
    forms: Forms,
    others: Callable[[], list[Sentence]],
) -> list[tuple[int, int, list[Change], list[Splice]]]:
    """Spans of written words, each with the changes in it, and what they do to its characters."""
    groups: list[tuple[int, int, list[Change], list[Splice]]] = []
    for whole in _whole_numbers(sentence, changes):
        for change in _between_marks(sentence, whole):
            splice = _splice(sentence, change, forms, others)
            first, last = sentence.words_of(splice)
            if not groups or first >= groups[-1][1]:
                groups.append((first, last, [change], [splice]))
            else:
                first, _, parts, splices = groups.pop()
                groups.append((first, last, parts, splices))
                parts.append(change)
                splices.append(splice)
    return groups


def _whole_numbers(sentence: Sentence, changes: Sequence[Change]) -> Iterator[Change]:
    """The changes, widened so that none takes a part of a number that is written in digits."""
    groups: list[tuple[int, int, list[Change]]] = []
    for change in changes:
        start, stop = change.start, change.stop
        while sentence.splits_number(start):
            start -= 1
        while sentence.splits_number(stop):
            stop += 1
        first, _, earlier = groups.pop() if groups and start <= groups[-1][1] else (start, 0, [])
        groups.append((first, stop, [*earlier, change]))
    for start, stop, parts in groups:
        new = tuple(applied(sentence.tokens, start, stop, parts))
        yield replace(joined(parts), start=start, stop=stop, new=new)


def _between_marks(sentence: Sentence, change: Change) -> list[Change]:
    """A change of word for word, cut at the marks inside it so that they stay."""
    start, stop, new = change.start, change.stop, change.new
    inside = range(start + 1, stop)
    if change.phrases or len(new) != stop - start:
        return [] if any(is_barrier(sentence.gap(i)) for i in inside) else [change]
    cuts = [start, *(i for i in inside if sentence.has_mark(i)), stop]
    gain = change.gain / (len(cuts) - 1)
    return [
        replace(change, start=i, stop=j, new=new[i - start : j - start], gain=gain)
        for i, j in pairwise(cuts)
    ]


def _splice(
    sentence: Sentence, change: Change, forms: Forms, others: Callable[[], list[Sentence]]
) -> Splice:
    i, j = change.start, change.stop
    if not change.new:
        return sentence.deletion(i, j)
    new = _write(sentence, change, forms, others)
    if all_capitals := sentence.capitals > (0 if forms.all_capitals else _ACRONYM):
        new = new.upper()
    elif not sentence.tokens and any(other.wants_capital(0) for other in others()):
        new = capitalised(new)
    if i < j:
        return sentence.replacement(i, j, new)
    token = "".join(sentence.tokens[i : i + 1])
    is_name = forms.usual.get(token, token)[:1].isupper() or (
        forms.known and not forms.knows(token)
    )
    return sentence.insertion(i, new, keep_capital=all_capitals or bool(is_name))


def _write(
    sentence: Sentence, change: Change, forms: Forms, others: Callable[[], list[Sentence]]
) -> str:
    """The new tokens: as a list has them, or else TRAIN, or else another hypothesis."""
    new = change.new
    words = [forms.usual.get(token, token) for token in new]
    is_plain = tuple(words) == new and not change.phrases
    if sentence.has_name(change.start, change.stop):  # Which is all that is known of their case.
        words = [
            x if forms.knows(token) else capitalised(x) for x, token in zip(words, new, strict=True)
        ]
    for tokens, written in change.phrases:
        if "\u2019" in sentence.written(change.start, change.stop):
            written = written.replace("'", "\u2019")
        for at in range(len(new)):
            if new[at : at + len(tokens)] == tokens:
                words[at : at + len(tokens)] = [written, *[""] * (len(tokens) - 1)]
    words = list(filter(None, words))
    text = words[0] + "".join(sentence.spacing(a, b) + b for a, b in pairwise(words))
    for other in others() if is_plain else ():
        for at in other.places(new, change.start):
            heard = other.written(at, at + len(new))
            if all(map(forms.knows, new)):
                return heard.lower()
            return uncapitalised(heard) if other.wants_capital(at) else heard
    return text


def applied(tokens: list[str], start: int, stop: int, changes: Sequence[Change]) -> list[str]:
    """Tokens `start` to `stop`, after the changes."""
    new = tokens[start:stop]
    for change in reversed(changes):
        new[change.start - start : change.stop - start] = change.new
    return new


def _spliced(sentence: Sentence, first: int, last: int, splices: Sequence[Splice]) -> str:
    at, parts = sentence.starts[first], []
    for start, stop, new in splices:
        parts += [sentence.text[at:start], new]
        at = stop
    return "".join([*parts, sentence.text[at : sentence.starts[last]]])


def _surroundings(sentence: Sentence, first: int, last: int) -> tuple[int, int]:
    """A wider span of words, which does not end inside a tag."""
    low, high = max(first - _AROUND, 0), min(last + _AROUND, len(sentence.words))
    offsets = sentence.offsets
    return bisect_left(offsets, offsets[low]), bisect_right(offsets, offsets[high]) - 1
