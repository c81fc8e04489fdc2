"""Correcting transcripts with no training: the one pipeline, with a system that is built in."""

import math
from dataclasses import replace

from lm.corpus import Corpus
from lm.errors import InputError
from lm.files import StrPath
from rescore.edits.editor import Editor
from rescore.edits.phrase_list import AnyPhrases
from rescore.edits.voting import LEAST_GAIN, Standing
from rescore.formats.source import Data
from rescore.system.rescoring import rescore_nbest
from rescore.system.system import System
from rescore.text.normaliser import TextNormaliser


def built_in_system(language: str = "en", strength: float = 1.0) -> System:
    """It keeps the first pass's choice, but writes listed phrases and lets recognisers vote.

    `strength` multiplies the odds of every phrase.
    """
    if not 0 < strength < math.inf:
        raise InputError(f"The strength must be a number above 0, not {strength}.")
    editor = Editor.untrained(TextNormaliser(language))
    weights = {**editor.phrase_weights, "strength": math.log(strength)}
    editor = replace(editor, voting=True, threshold=LEAST_GAIN, phrase_weights=weights)
    columns = {"standing": Standing()}
    return System(columns, dict.fromkeys(columns, 1.0), normaliser=editor.normaliser, editor=editor)


def correct(
    data: Data,
    phrases: AnyPhrases | None = None,
    *,
    language: str = "en",
    strength: float = 1.0,
    changes: StrPath | None = None,
) -> Corpus:
    """The transcript of each utterance from `built_in_system`, with its id."""
    system = built_in_system(language, strength)
    return rescore_nbest(system, data, phrases=phrases, changes=changes)
