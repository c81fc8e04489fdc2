"""The words of the language at large, as what a recogniser's made-up words may stand for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from lm.index import intern
from lm.ragged import Ragged, offsets_of
from lm.store import Stored, require
from lm.vocab import SPECIAL, Vocabulary
from rescore.edits.alikes import Alikes
from rescore.edits.draft import Draft, ngrams
from rescore.edits.proposals import Proposals, leads
from rescore.edits.sounds import spell
from rescore.text.normaliser import TextNormaliser, is_spaceless
from rescore.text.words import sequence_keys

_SIZE = 80_000
_RARE = 2.5  # The general frequency below which a word that TRAIN lacks is in doubt.
_MATCHES, _LIKENESS = 4, 1.3


@dataclass(frozen=True)
class Dictionary(Stored, kind="edits/dictionary"):
    vocab: Vocabulary
    letters: Ragged
    sounds: Ragged

    @classmethod
    def of(cls, normaliser: TextNormaliser) -> Self:
        import wordfreq

        language = normaliser.language
        listed = (
            wordfreq.top_n_list(language, _SIZE)
            if language in wordfreq.available_languages()
            else []
        )
        words = (x for x in listed if x.isalpha() and len(x) > 3 and not is_spaceless(x))
        vocab = Vocabulary.of(words)
        return cls(vocab, *spell(vocab.words[len(SPECIAL) :], language))

    def propose(self, draft: Draft, counts: np.ndarray) -> tuple[Draft, Proposals]:
        """`counts` has TRAIN's for each token of the draft. The draft gains the new words."""
        owners, starts, spans = ngrams(draft.text, 2)
        doubts = offsets_of((draft.words.traits[draft.text.values, 0] < _RARE) & (counts == 0))
        firsts = draft.text.offsets[owners] + starts
        rows = np.flatnonzero(doubts[firsts + spans.lengths] > doubts[firsts])
        owners, starts, spans = owners[rows], starts[rows], spans.take(rows)
        at = targets = np.zeros(0, np.int64)
        likeness = lead = np.zeros(0)
        if len(rows):  # Most utterances have no doubt, and need no index.
            ids, firsts = intern(sequence_keys(spans))
            found = self._alikes.find(*draft.words.spell(spans.take(firsts)), _MATCHES, _LIKENESS)
            matches = found.by_span(len(firsts)).take(ids)
            at, targets = matches.rows, found.targets[matches.values]
            likeness, lead = (
                (found.letters + found.sounds)[matches.values],
                leads(found)[matches.values],
            )
        words, ids = draft.words.including(
            [self.vocab.words[len(SPECIAL) + x] for x in targets.tolist()]
        )
        new = Ragged.from_matrix(ids[:, None])
        said: dict[str, np.ndarray | float] = {
            "likeness": likeness,
            "lead": lead,
            "dictionary": 1,
            "target length": 1,
        }
        stops = starts[at] + spans.lengths[at]
        return replace(draft, words=words), Proposals.of(owners[at], starts[at], stops, new, said)

    def validate(self) -> None:
        require(len(self.letters) == len(self.sounds) == len(self.vocab) - len(SPECIAL))
        require(self.letters.values.dtype == self.sounds.values.dtype == np.uint8)

    @cached_property
    def _alikes(self) -> Alikes:
        return Alikes.of(self.letters, self.sounds)
