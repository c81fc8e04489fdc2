"""The fewest errors that any choice from the top of each list could make."""

from dataclasses import dataclass

import numpy as np

from rescore.data.lists import NBest
from rescore.text.align import count_errors
from rescore.wer.summary import Mode, Rules, pair_rows
from rescore.wer.transcripts import Transcripts, read_transcripts


@dataclass(frozen=True)
class Oracle:
    errors: dict[int, int]  # By depth: 1, 2, 5, 10... and the longest list's.
    words: int

    @classmethod
    def of(cls, lists: NBest, errors: np.ndarray, words: int, unlisted: int = 0) -> "Oracle":
        """From the errors of each hypothesis, and of the utterances that have no list."""
        longest, ranks = int(lists.sizes.max()), lists.ranks
        round_depths = (step * 10**power for power in range(9) for step in (1, 2, 5))
        fewest = {
            depth: np.minimum.reduceat(np.where(ranks < depth, errors, np.inf), lists.firsts).sum()
            for depth in (*(depth for depth in round_depths if depth < longest), longest)
        }
        return cls({depth: int(total) + unlisted for depth, total in fewest.items()}, words)

    @classmethod
    def score(cls, references: Transcripts, lists: NBest, mode: Mode, rules: Rules) -> "Oracle":
        rows = pair_rows(references, first_pass(lists), mode, rules)
        listed = np.flatnonzero(rows >= 0)
        lists, text = lists.take(rows[listed]), rules.apply(references.text)
        lengths = text.sentences.lengths
        if rules.sclite or rules.numbers:
            aligned = rules.align(references.text.take(listed[lists.owners]), lists.hypotheses)
            errors, lengths[listed] = aligned.errors, aligned.words[lists.firsts]
        else:
            errors = count_errors(text, rules.apply(lists.hypotheses), listed[lists.owners])
        unlisted = int(lengths[rows < 0].sum()) if mode == "all" else 0
        return cls.of(lists, errors, int(lengths[listed].sum()) + unlisted, unlisted)


def first_pass(lists: NBest) -> Transcripts:
    return read_transcripts(lists.transcripts(lists.firsts))
