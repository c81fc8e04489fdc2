"""An utterance's tokens through the rounds of editing."""

from collections.abc import Sequence
from dataclasses import replace

from rescore.edits.rendering import Change, joined

_NEW = -1


class Revision:
    def __init__(self, tokens: list[str]) -> None:
        self._first, self.tokens = tokens, list(tokens)
        self._sources = list(range(len(tokens)))  # Each token's place in `_first`.
        self._made: list[Change] = []  # Each starts at a place in `_first`.
        self.latest: list[int] = []  # The places in `tokens` that the last changes reach.

    def is_untouched(self, start: int, stop: int) -> bool:
        """Whether no edit has been made inside a span, or at the very place of an insertion."""
        if start == stop:
            left, right = self._source(start - 1), self._source(start)
            is_new = start > 0 and left == _NEW, right == _NEW
            return not all(is_new) if any(is_new) else right == left + 1
        sources = self._sources[start:stop]
        return _NEW not in sources and sources[-1] - sources[0] == stop - start - 1

    def apply(self, changes: Sequence[Change]) -> None:
        """Changes to `tokens` that do not overlap."""
        for change in sorted(changes, key=lambda change: (-change.start, -change.stop)):
            at = change.start
            while at and self._sources[at - 1] == _NEW:
                at -= 1
            self._made.append(replace(change, start=self._source(at - 1) + 1))
            self.tokens[change.start : change.stop] = change.new
            self._sources[change.start : change.stop] = [_NEW] * len(change.new)
        self.latest, growth = [], 0
        for change in sorted(changes, key=lambda change: (change.start, change.stop)):
            self.latest += range(change.start + growth, change.start + growth + len(change.new) + 1)
            growth += len(change.new) - change.stop + change.start

    def net(self) -> list[Change]:
        """One change to the first tokens for each stretch between those that are left."""
        made, changes = sorted(self._made, key=lambda change: -change.start), []
        start = first = 0
        for at, stop in enumerate([*self._sources, len(self._first)]):
            if stop != _NEW:
                causes, new = [], tuple(self.tokens[first:at])
                while made and made[-1].start <= stop:
                    causes.append(made.pop())
                phrases = tuple(phrase for cause in causes for phrase in cause.phrases)
                if causes and (phrases or new != tuple(self._first[start:stop])):
                    changes.append(replace(joined(causes), start=start, stop=stop, new=new))
                start, first = stop + 1, at + 1
        return changes

    def _source(self, at: int) -> int:
        return -1 if at < 0 else self._sources[at] if at < len(self._sources) else len(self._first)
