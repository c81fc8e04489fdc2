"""Running a router over a whole set of sentences or lists."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Literal, TypeAlias
from urllib.parse import quote

import numpy as np

from lm import printing
from lm.corpus import Corpus, match_ids
from lm.errors import InputError
from lm.files import StrPath
from rescore.data.directory import LabelTable, find_table, read_corpus, text_lines
from rescore.data.lists import NBest
from rescore.formats.detection import detect
from rescore.formats.kaldi_folders import table_folders
from rescore.formats.kaldi_nbest import WORDS, write_tables
from rescore.formats.outputs import check_folder, output_folder
from rescore.formats.source import Data, as_source
from rescore.route.router import Router, Routes, names_of

log = logging.getLogger(__name__)

Reading: TypeAlias = Literal["text", "lists"]

_JOB, _SPLIT_FILES = "route predict", ("*/text", f"*/nbest/{WORDS}")


def readings(data: Data) -> list[Reading]:
    """Which of the two `data` has. A file is text unless its name, form or options say lists."""
    source = as_source(data)
    path = Path(source.path)
    stated = source.format or source.words or source.ac_cost or source.lm_cost
    if find_table(path, "text"):
        return ["text", "lists"] if stated or table_folders(path) else ["text"]
    is_lists = stated or path.is_dir() or path.name.startswith(WORDS) or detect(path)
    return ["lists" if is_lists else "text"]


def predict_domains(
    router: Router | StrPath,
    data: Data,
    read: Reading | None = None,
    *,
    depth: int | None = None,
    reject: float | None = None,
    ids: bool | None = None,
) -> Routes:
    """Route the lists of `data` if it has any, and otherwise its text; or whichever `read` says.

    `reject` replaces the router's own percentage of false rejection.
    """
    ready, source = as_router(router), as_source(data)
    if reject is not None:
        ready = replace(ready, reject=reject)

    def route_lists(lists: NBest) -> Routes:
        return ready.route_lists(lists, depth)

    if (read or readings(source)[-1]) == "lists":
        routes = source.map(route_lists, lambda parts: Routes.concatenate(list(parts)))
    else:
        corpus = read_corpus(source.path, ids)
        if source.utt2state:
            corpus = replace(corpus, states=LabelTable(source.utt2state).labels(names_of(corpus)))
        routes = ready.route(corpus)
    if len(routes) > 1 and routes.rejected.mean() > 0.5:
        log.warning(
            "%s: %.0f%% of the utterances fit no domain. Are they in whole words, and in the "
            "router's language?",
            source.path,
            100 * routes.rejected.mean(),
        )
    return routes


def domain_table(folder: StrPath) -> LabelTable:
    table = LabelTable.find(folder, "utt2domain")
    if not table:
        raise InputError(
            f"{folder}: has no utt2domain. Give a data directory with that table of 'id domain'."
        )
    return table


def route_lines(routes: Routes) -> bytes:
    """A row of "id domain posterior" for each utterance."""
    domains = printing.strings(routes.domains.names).take(routes.domains.ids)
    posteriors = printing.decimals(routes.chosen_posteriors, 4)
    return printing.lines([printing.strings(routes.ids), domains, posteriors])


def check_split(data: Data, folder: StrPath) -> None:
    """Refuse at once a folder that `split_by_domain` would."""
    check_folder(folder, _JOB, [data], _SPLIT_FILES)


def split_by_domain(routes: Routes, data: Data, folder: StrPath, ids: bool | None = None) -> None:
    """Make `folder`, with a data directory of the utterances that went to each domain."""
    source = as_source(data)
    with output_folder(folder, _JOB, [source], _SPLIT_FILES) as whole:
        lists = source.read() if "lists" in readings(source) else None
        tables = _tables(Path(source.path))
        if not lists and not tables:
            tables = {"text": replace(read_corpus(source.path, ids), ids=routes.ids)}
        for domain in np.unique(routes.domains.ids):
            own = whole / quote(routes.domains.names[domain], safe="").replace(".", "%2E")
            own.mkdir()
            wanted = [routes.ids[i] for i in np.flatnonzero(routes.domains.ids == domain).tolist()]
            for name, table in tables.items():
                (own / name).write_bytes(text_lines(table.take(_rows(table.ids or [], wanted))))
            if lists:
                write_tables([lists.take(_rows(lists.utterances, wanted))], own / "nbest")


def _tables(folder: Path) -> dict[str, Corpus]:
    """Those of a data directory that have a row for each utterance."""
    names = {"text", "slots", *(path.name.removesuffix(".gz") for path in folder.glob("utt2*"))}
    paths = {name: find_table(folder, name) for name in sorted(names)}
    return {name: Corpus.read(path, ids=True) for name, path in paths.items() if path}


def _rows(ids: list[str], wanted: list[str]) -> np.ndarray:
    return np.flatnonzero(match_ids(ids, wanted) >= 0)


def as_router(router: Router | StrPath) -> Router:
    return router if isinstance(router, Router) else Router.load(router)
