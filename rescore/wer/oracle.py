"""The fewest errors that any choice from the top of each list could make."""

from dataclasses import dataclass

import numpy as np

from lm.corpus import Corpus
from rescore.data.lists import NBest
from rescore.text.align import count_errors
from rescore.wer.summary import Mode, Rules, in_order, pair_rows
from rescore.wer.transcripts import Transcripts, read_transcripts


@dataclass(frozen=True)
class Oracle:
    """Its arrays are in the order of the references."""

    fewest: dict[int, np.ndarray]  # Errors, by depth: 1, 2, 5, 10... and the longest list's.
    words: int
    best: Corpus  # The first hypothesis with the fewest errors.
    ranks: np.ndarray  # Of those, from 0; or -1 where there is no list.

    @property
    def errors(self) -> dict[int, int]:
        return {depth: int(errors.sum()) for depth, errors in self.fewest.items()}

    @classmethod
    def score(cls, references: Transcripts, lists: NBest, mode: Mode, rules: Rules) -> "Oracle":
        rows = pair_rows(references, first_pass(lists), mode, rules)
        listed = np.flatnonzero(rows >= 0)
        lists, text = lists.take(rows[listed]), rules.apply(references.text)
        written, lengths = lists.as_written, text.sentences.lengths
        if rules.sclite or rules.numbers:
            aligned = rules.align(references.text.take(listed[lists.owners]), written)
            errors, lengths[listed] = aligned.errors, aligned.words[lists.firsts]
        else:
            errors = count_errors(text, rules.apply(written), listed[lists.owners])
        lengths[rows < 0] *= mode == "all"

        longest, ranks, fewest = int(lists.sizes.max()), lists.ranks, {}
        round_depths = (step * 10**power for power in range(9) for step in (1, 2, 5))
        for depth in *(depth for depth in round_depths if depth < longest), longest:
            within = np.where(ranks < depth, errors, np.inf)
            fewest[depth] = lengths.copy()
            fewest[depth][listed] = np.minimum.reduceat(within, lists.firsts)
        best = np.full(len(rows), -1)
        best[listed] = lists.cheapest(errors)
        return cls(fewest, int(lengths.sum()), in_order(written, best), np.append(ranks, -1)[best])


def first_pass(lists: NBest) -> Transcripts:
    return read_transcripts(lists.transcripts(lists.firsts))
