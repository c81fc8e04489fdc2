"""Answering JSON lines as they arrive, so that any program can keep a rescorer running."""

import sys
from collections.abc import Sequence
from itertools import groupby

from lm.errors import InputError
from rescore.data.lists import NBest
from rescore.formats.source import ListSource
from rescore.formats.stream import Failure, Request, requests
from rescore.system.rescoring import Rescorer, Tables
from rescore.system.views import result_lines


def answer_lines(rescorer: Rescorer, source: ListSource, to: str) -> None:
    """A line on standard output for each line. If any was bad, raises when the stream ends."""
    tables: list[Tables] = []
    failures: list[Failure] = []

    def refuse(failure: Failure) -> None:
        failures.append(failure)
        sys.stdout.buffer.write(failure.line())

    def answer(batch: Sequence[Request]) -> None:
        """Lines that came together are quicker together, and no result depends on the others."""
        try:
            result, rows = rescorer.run(NBest.concatenate([request.lists for request in batch]))
        except InputError as error:
            if len(batch) == 1:
                return refuse(Failure.of(batch[0].record, error))
            answer(batch[: len(batch) // 2])
            return answer(batch[len(batch) // 2 :])
        if any(rows):
            tables.append(rows)
        sys.stdout.buffer.write(result_lines(result, to))

    for arrived in requests(source):
        for _, run in groupby(arrived, lambda x: x.kind if isinstance(x, Request) else None):
            batch: list[Request] = []
            for one in run:
                if isinstance(one, Failure):
                    refuse(one)
                else:
                    batch.append(one)
            if batch:
                answer(batch)
        sys.stdout.buffer.flush()
    rescorer.write(tables)
    if failures:
        raise InputError(f"Bad lines: {len(failures)}. The first is {failures[0].message}")
