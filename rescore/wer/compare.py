"""From files to a `Report`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from lm.errors import InputError
from lm.files import StrPath, split_words
from lm.vocab import Vocabulary
from rescore.data.directory import data_directory
from rescore.wer.groups import SPEAKER, Groups
from rescore.wer.oracle import Oracle, first_pass
from rescore.wer.report import Report
from rescore.wer.summary import Mode, Rules, Scored
from rescore.wer.transcripts import Format, Sentences, read_transcripts

if TYPE_CHECKING:
    from classing.lists import Lists
    from rescore.formats.source import Data

FIRST_PASS = "the first pass"


def wer_report(
    reference: Sentences,
    hypothesis: Sentences | None = None,
    second: Sentences | None = None,
    *,
    mode: Mode = "strict",
    format: Format | None = None,
    rules: Rules | None = None,
    utt2spk: StrPath | None = None,
    by: Sequence[StrPath] = (),
    classes: Lists | StrPath | None = None,
    vocab: Vocabulary | StrPath | None = None,
    nbest: Data | None = None,
    cer: bool = False,
    top: int = 0,
) -> Report:
    """Score one system or compare two, with `word_error_rate`'s rules.

    `by` names tables such as "domain", or gives their paths. `classes` adds error rates on
    entities, `vocab` on unknown words, and `nbest` the oracle by depth; its first pass is scored
    if there is no `hypothesis`.
    """
    rules = rules or Rules()
    given = [x for x in (hypothesis, second) if x is not None]
    references = read_transcripts(reference, format)
    systems, names = [read_transcripts(x, format) for x in given], _names(given)
    lists = None
    if nbest is not None:
        from rescore.formats.source import ListSource

        # Only the order of the lists matters, so the signs of their costs are not checked.
        lists = (nbest if isinstance(nbest, ListSource) else ListSource(nbest, ())).read()
        if not systems:
            systems, names = [first_pass(lists)], [FIRST_PASS]
    if not systems:
        raise InputError("There is nothing to score. Give HYP, or --nbest for the first pass.")
    scored = Scored.of(references, systems, mode, rules)

    tables = Groups(scored.references, data_directory(reference))
    speakers = tables.read(utt2spk) if utt2spk else tables.speakers()
    groups = dict(
        (SPEAKER, speakers) if speakers and table in (SPEAKER, "speaker") else tables.named(table)
        for table in by
    )
    return Report(
        names,
        scored,
        speakers,
        groups,
        None if classes is None else _classes(classes, rules),
        None if vocab is None else _vocabulary(vocab, rules),
        None if lists is None else Oracle.score(scored.references, lists, mode, rules),
        cer,
        top,
    )


def _names(systems: Sequence[Sentences]) -> list[str]:
    """The shortest names that tell the systems apart."""
    paths = [Path(x) for x in systems if isinstance(x, str | os.PathLike) and x != "-"]
    for names in [path.name for path in paths], list(map(str, paths)):
        if len(set(filter(None, names))) == len(systems):
            return names
    return ["HYP", "HYP2"][: len(systems)]


def _classes(given: Lists | StrPath, rules: Rules) -> Lists:
    """The lists, spelled as the text is scored."""
    from classing.lists import Lists

    lists = given if isinstance(given, Lists) else Lists.read(given)
    members = (
        (name, " ".join(new for word in split_words(phrase) for new in rules.words(word)))
        for name, phrase in lists.members
    )
    return Lists.of((member for member in members if member[1]), lists.source)


def _vocabulary(given: Vocabulary | StrPath, rules: Rules) -> Vocabulary:
    vocab = given if isinstance(given, Vocabulary) else Vocabulary.read(given)
    return Vocabulary.of(new for word in vocab.words for new in rules.words(word))
