"""From files to a `Report`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from classing.lists import Lists, Phrases, as_lists
from lm.corpus import MARKERS, Corpus
from lm.errors import InputError
from lm.files import StrPath
from lm.vocab import Vocabulary
from rescore.data.directory import data_directory, read_phrases
from rescore.wer.groups import SPEAKER, Groups
from rescore.wer.oracle import Oracle, first_pass
from rescore.wer.phrases import Listed
from rescore.wer.reading import read_hypotheses, read_references
from rescore.wer.report import Report
from rescore.wer.summary import Mode, Rules, Scored
from rescore.wer.transcripts import Format, Sentences, Transcripts

if TYPE_CHECKING:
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
    classes: Phrases | None = None,
    vocab: Vocabulary | StrPath | None = None,
    nbest: Data | None = None,
    cer: bool = False,
    top: int = 0,
    phrases: Phrases | None = None,
) -> Report:
    """Score one system or compare two, with `word_error_rate`'s rules.

    `by` names tables such as "domain", or gives their paths. `classes` adds error rates on
    entities, `vocab` on unknown words, and `nbest` the oracle by depth; its first pass is scored
    if there is no `hypothesis`. `phrases` are scored apart, with any that the utterances have.
    """
    given = [x for x in (hypothesis, second) if x is not None]
    references = read_references(reference, format)
    rules = (rules or Rules()).settled(references)
    systems, names = [read_hypotheses(x, references, format) for x in given], _names(given)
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
        listed_phrases(phrases, scored.references, data_directory(reference), rules),
    )


def listed_phrases(
    given: Phrases | None, references: Transcripts, folder: StrPath | None, rules: Rules
) -> Listed | None:
    """Those given, and each utterance's own, from `utt2phrases` or from its line of JSON."""
    own = (folder and read_phrases(folder)) or references.phrases
    if given is None and not own:
        return None
    lists = [own.get(key, ()) for key in references.ids] if own else []
    return Listed.of(() if given is None else given, lists, rules)


def _names(systems: Sequence[Sentences]) -> list[str]:
    """The shortest names that tell the systems apart."""
    paths = [Path(x) for x in systems if isinstance(x, str | os.PathLike) and x != "-"]
    for names in [path.name for path in paths], list(map(str, paths)):
        if len(set(filter(None, names))) == len(systems):
            return names
    return ["HYP", "HYP2"][: len(systems)]


def _classes(given: Phrases, rules: Rules) -> Lists:
    """The lists, spelled as the text is scored."""
    lists = as_lists(given, classes=True)
    phrases = rules.apply(Corpus.of([phrase for _, phrase in lists.wanted]))
    members = ((name, " ".join(phrases[i])) for i, (name, _) in enumerate(lists.wanted))
    return Lists.of((member for member in members if member[1]), lists.source)


def _vocabulary(given: Vocabulary | StrPath, rules: Rules) -> Vocabulary:
    vocab = given if isinstance(given, Vocabulary) else Vocabulary.read(given)
    return Vocabulary.of(rules.apply(Corpus.of([x for x in vocab.words if x not in MARKERS])).words)
