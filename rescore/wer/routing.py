"""How well a router does: accuracy, F1, calibration and confusions. Rates are in percent."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lm.corpus import Labels
from lm.errors import InputError
from lm.files import StrPath
from rescore.formats.source import Data, as_source
from rescore.route.router import Router, Routes
from rescore.route.routing import Reading, as_router, domain_table, predict_domains
from rescore.wer.bootstrap import rate_interval

_BINS = 15


@dataclass(frozen=True)
class RouteReport:
    names: list[str]
    truth: np.ndarray
    chosen: np.ndarray
    posteriors: np.ndarray  # Of the chosen domains.
    rejected: np.ndarray
    outside: np.ndarray  # Whether the true domain is none of the router's.

    @classmethod
    def of(cls, routes: Routes, domains: Labels, fallback: str) -> Self:
        """The right place for a domain that the router does not know is the fallback."""
        names = routes.domains.names
        truth = domains.among(names[: routes.posteriors.shape[1]])
        outside = truth < 0
        truth[outside] = names.index(fallback)
        chosen = routes.domains.ids
        return cls(names, truth, chosen, routes.chosen_posteriors, routes.rejected, outside)

    @property
    def right(self) -> np.ndarray:
        return self.truth == self.chosen

    @property
    def accuracy(self) -> float:
        return 100 * float(self.right.mean())

    @property
    def confusions(self) -> np.ndarray:
        """Counts by true domain, then chosen domain."""
        size = len(self.names)
        return np.bincount(self.truth * size + self.chosen, minlength=size**2).reshape(size, size)

    @property
    def per_domain(self) -> dict[str, tuple[int, float, float, float]]:
        """The count, precision, recall and F1 of each domain that the reference has."""
        table = self.confusions
        rows = zip(self.names, 100 * table.diagonal(), table.sum(1), table.sum(0), strict=True)
        return {
            name: (true, hits / max(chosen, 1), hits / true, 2 * hits / (true + chosen))
            for name, hits, true, chosen in rows
            if true
        }

    @property
    def macro_f1(self) -> float:
        return float(np.mean([figures[-1] for figures in self.per_domain.values()]))

    @property
    def calibration_error(self) -> float:
        """Only utterances of the router's own domains count, as posteriors are over those."""
        return calibration_error(self.posteriors[~self.outside], self.right[~self.outside])

    def __str__(self) -> str:
        interval = rate_interval(self.right)
        lines = [
            f"accuracy {self.accuracy:.2f} [ {self.right.sum()} / {len(self.right)} ], "
            f"95% interval {interval.low:.2f} to {interval.high:.2f}",
            f"macro-F1 {self.macro_f1:.2f}",
            f"expected calibration error {self.calibration_error:.4f}",
        ]
        for where, rows in ("inside", ~self.outside), ("outside", self.outside):
            if rows.any():
                count = self.rejected[rows].sum()
                lines.append(
                    f"rejected {100 * count / rows.sum():.2f}% [ {count} / {rows.sum()} ] "
                    f"of those {where} the router's domains"
                )
        return "\n".join([*lines, "", *self._domain_table(), "", *self._confusion_table()])

    def _domain_table(self) -> list[str]:
        width = max(map(len, ["domain", *self.names]))
        return [f"{'domain':{width}}   count  precision  recall      F1"] + [
            f"{name:{width}} {count:7} {precision:10.2f} {recall:7.2f} {f1:7.2f}"
            for name, (count, precision, recall, f1) in self.per_domain.items()
        ]

    def _confusion_table(self) -> list[str]:
        heads = ["true \\ chosen", *(f"{i:3} {name}" for i, name in enumerate(self.names, 1))]
        rows = [range(1, len(heads)), *self.confusions.tolist()]
        width, cell = max(map(len, heads)), 1 + len(str(max(map(max, rows))))
        return [
            f"{head:{width}}" + "".join(f"{count or '.':>{cell}}" for count in row)
            for head, row in zip(heads, rows, strict=True)
        ]


def calibration_error(chances: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between stated chances and what came true, in bins of equal size."""
    ordered = (chances - right)[np.argsort(chances, kind="stable")]
    return float(sum(abs(x.sum()) for x in np.array_split(ordered, _BINS)) / max(len(right), 1))


def evaluate_router(
    router: Router | StrPath,
    data: Data,
    read: Reading | None = None,
    *,
    depth: int | None = None,
    reject: float | None = None,
) -> RouteReport:
    """Compare `predict_domains` with the `utt2domain` of a data directory."""
    ready, path = as_router(router), as_source(data).path
    table = domain_table(path)
    routes = predict_domains(ready, data, read, depth=depth, reject=reject)
    if not len(routes):
        raise InputError(f"{path}: has no utterances to evaluate on.")
    return RouteReport.of(routes, table.labels(routes.ids), ready.fallback)
