"""A system, and the one pipeline: normalise, shortlist, cost, choose, edit and render."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

import lm.load  # noqa: F401  Lets files name every kind of model.
import rescore.system.migration  # noqa: F401
from lm import store
from lm.corpus import Corpus
from lm.errors import InputError
from lm.files import StrPath
from rescore.costs.columns import Column
from rescore.costs.lexicon import check_words
from rescore.costs.weighted import WeightedSum, weigh
from rescore.data.lists import RECOGNISER_COSTS, NBest
from rescore.edits.rendering import edited
from rescore.formats.kaldi_nbest import WORDS
from rescore.formats.outputs import check_system_folder
from rescore.formats.source import Data, ListSource, as_source
from rescore.system.choice import choose
from rescore.system.confidence import Calibration
from rescore.system.result import Confidences, Result
from rescore.system.shortlist import Shortlist
from rescore.text.normaliser import TextNormaliser

if TYPE_CHECKING:
    from rescore.costs.topic import Topic
    from rescore.edits.editor import Editor
    from rescore.edits.phrase_list import AnyPhrases, PhraseList
    from rescore.route.column import RoutedCost
    from rescore.route.router import Routes

SYSTEM_FILE = "system.safetensors"
PAGE = "dev.html"
TOTAL_COST = "total_cost"
ROUTING = "routing"  # The column that has the router, if there is one.
_STRAY = 4.0  # The cost of each rank, for speech off the topic.

store.declare_homes(
    {
        "learned": "rescore.costs.learned",
        "spelling-cost": "rescore.costs.spelling",
        "style": "rescore.costs.style",
        "english": "rescore.costs.english",
        "topic": "rescore.costs.topic",
        "edits": "rescore.edits.editor",
        "frequencies": "rescore.text.frequencies",
        "neural": "rescore.neural",
        "phrases": "rescore.costs.phrases",
        "route": "rescore.route.kinds",
        "causal-lm": "rescore.neural.causal_lm",
    }
)


@dataclass(frozen=True)
class System(WeightedSum, kind="system"):
    """Chooses a hypothesis by a weighted sum of costs.

    An utterance's result depends on the system and on that utterance, never on the rest of a batch.
    """

    shortlist: Shortlist | None = None
    # If set, the choice is by minimum Bayes risk, under the softmax of the totals times this.
    risk_scale: float | None = None
    calibration: Calibration | None = None
    normaliser: TextNormaliser | None = None
    style: WeightedSum | None = None  # Picks among written forms of the same tokens.
    scores: Sequence[str] | None = None  # The `higher_is_better` that it was made with.
    cautious: WeightedSum | None = None  # Stands in for lists that lack one of Kaldi's two costs.
    topic: "Topic | None" = None  # Speech that is off it keeps the first pass.
    editor: "Editor | None" = None
    stand_ins: Mapping[str, str] | None = None  # For each class of the models, a usual member.

    def __post_init__(self) -> None:
        for name, column in self.columns.items():
            for file in name, *column.tables:  # Both are used as file names.
                if not re.fullmatch(r"\w[\w.-]*", file) or file in (WORDS, TOTAL_COST):
                    raise InputError(f"{file!r} cannot name a column. Use another plain word.")
            if not np.isfinite(self.weights[name]):
                raise InputError(f"The weight of {name} must be finite, not {self.weights[name]}.")

    @classmethod
    def load(cls, path: StrPath) -> "System":
        """Open a system's folder."""
        file = Path(path, SYSTEM_FILE) if Path(path).is_dir() else path
        if not Path(file).exists():
            raise InputError(f"{path}: no system here. Make one with rescore fit, tune or system.")
        return store.load(file, cls, "system")

    def save(self, path: StrPath) -> None:
        """Write the system, models and all, into a folder."""
        check_system_folder(path, [])
        store.save(self, Path(path, SYSTEM_FILE))
        Path(path, PAGE).unlink(missing_ok=True)  # It would be of another system.

    def run(
        self,
        lists: NBest,
        *,
        edits: bool = True,
        phrases: "AnyPhrases | None" = None,
        confidences: bool = False,
    ) -> Result:
        """Rescore some lists, which may hold `phrases` beside their own.

        Without `edits`, each transcript is one of the hypotheses.
        """
        if confidences and not self.calibration:
            raise InputError("This system has no confidences: make it with rescore fit or tune.")
        lists, listed = self._normalise(lists), as_phrase_list(phrases, edits)
        is_kaldi = all(name in lists.costs for name in RECOGNISER_COSTS)
        scorer = self if is_kaldi or not self.cautious else self.cautious
        seen = self._with_stand_ins(lists, listed) if listed else lists
        short, rows = self.shortlist.cut(seen) if self.shortlist else (seen, None)
        costs = scorer.column_costs(short)
        if rows and short is not seen:
            costs = {name: lists.widened(rows, column) for name, column in costs.items()}
        strays = self.topic.strays(seen) if self.topic else None
        result = self.decide(lists, scorer, costs, weigh(lists, costs, scorer.weights), strays)
        if edits:
            result = self.edit(result, listed)
        if confidences and self.calibration:
            sure = self.calibration.confidences(result, self.normaliser)
            result = replace(result, confidences=sure)
        return result

    def decide(
        self,
        lists: NBest,
        scorer: WeightedSum,
        costs: Mapping[str, np.ndarray],
        totals: np.ndarray,
        strays: np.ndarray | None = None,
    ) -> Result:
        """The stage of `run` that cross-validation enters with totals of its own."""
        if strays is not None and strays.any():
            by_rank = np.where(totals < np.inf, _STRAY * lists.ranks, np.inf)
            totals = np.where(np.repeat(strays, lists.sizes), by_rank, totals)
        chosen = choose(lists, totals, self.risk_scale, self.style)
        return Result(
            lists, scorer, costs, totals, chosen, lists.transcripts(chosen), strays=strays
        )

    def edit(self, result: Result, phrases: "PhraseList | None" = None) -> Result:
        """The next stage."""
        lists = result.lists
        if not (self.editor or phrases or any(x.phrases for x in lists.contexts or ())):
            return result
        editor = self.editor or self._untrained_editor
        lists = lists if self.normaliser else lists.normalised(editor.normaliser)
        edits = editor.edit(lists, result.totals, result.chosen, phrases, result.strays)
        return replace(result, edits=edits, transcripts=edited(result.transcripts, edits))

    def best(
        self,
        hypotheses: Sequence[str],
        state: str | None = None,
        *,
        edits: bool = True,
        phrases: "AnyPhrases | None" = None,
        **costs: Sequence[float],
    ) -> str:
        """Rescore one utterance: `system.best(texts, ac_cost=[...], lm_cost=[...])`."""
        known = [*RECOGNISER_COSTS, *self._own_tables(self.columns)]
        if stray := [name for name in costs if name not in known]:
            raise InputError(f"The system has no cost {stray[0]!r}. It has {', '.join(known)}.")
        lists = NBest.of({"utterance": hypotheses}, costs, None if state is None else [state])
        result = self.run(lists, edits=edits, phrases=phrases)
        return result[0] if result.edits else hypotheses[result.chosen[0]]

    def choose(self, lists: NBest) -> np.ndarray:
        """The best hypothesis of each list."""
        return self.run(lists, edits=False).chosen

    def total_costs(self, lists: NBest) -> np.ndarray:
        """The weighted sums; but a choice that is not the cheapest is moved just ahead of it."""
        return self.run(lists, edits=False).ranking

    def rerank(self, lists: NBest) -> NBest:
        """The lists in the system's order, with every column and the total among their costs."""
        result = self.run(lists, edits=False)
        total = result.ranking
        # Scores keep their sign, so that this system reads these lists as it read those.
        scores = lists.scores & set(self.scores or ())
        given = {name: -x if name in scores else x for name, x in lists.costs.items()}
        costs = {**result.costs, **given, TOTAL_COST: total}
        return replace(lists, costs=costs, scores=lists.scores - scores).sorted_by(total)

    def confidences(self, lists: NBest) -> Confidences:
        """The transcripts, with the chance that each is right, and that each of its words is."""
        return self.run(lists, confidences=True).confidences  # type: ignore[return-value]

    def domains(self, lists: NBest) -> "Routes":
        """The domain of each utterance, judged from its list."""
        lists = self._normalise(lists)
        short = self.shortlist.cut(lists)[0] if self.shortlist else lists
        return self._routing.router.route_lists(short)

    def with_hard_routing(self) -> "System":
        """Let the likeliest domain's model take all, instead of mixing them by posterior."""
        return replace(self, columns={**self.columns, ROUTING: replace(self._routing, hard=True)})

    def source(self, data: Data) -> ListSource:
        """`data`, to be read with the tables that this system needs, and their signs."""
        ranker = self.shortlist.ranker.active if self.shortlist else {}
        tables = self._own_tables(ranker | self.active)
        scores = self.scores and [x for x in self.scores if x in (*RECOGNISER_COSTS, *tables)]
        if self.scores and not scores:
            scores = None  # None of them is in use, which is not to say that the rest are costs.
        return as_source(data, tables, scores, tuned=bool(self.calibration and self.normaliser))

    def check(self, written: Corpus, may_be_ids: bool = False) -> None:
        """Refuse a file that plainly does not fit the models. It is no part of `run`."""
        for column in self.active.values():
            if model := column.forward_model:
                check_words(model.vocab, written, self.normaliser, column.model_words, may_be_ids)

    def describe(self) -> dict[str, object]:
        facts: dict[str, object] = {"type": "system"}
        if self.normaliser:
            facts["language"] = self.normaliser.language
        if self.scores:
            facts["higher is better"] = ", ".join(self.scores)
        if self.shortlist:
            names = ", ".join(self.shortlist.ranker.columns)
            facts["shortlist"] = f"the {self.shortlist.depth} best by {names}"
        for name, column in self.columns.items():
            facts[name] = f"weight {self.weights[name]:.5g} ({column.describe()})"
        if self.cautious:
            weights = (f"{name} {weight:g}" for name, weight in self.cautious.weights.items())
            facts["without both of Kaldi's costs"] = ", ".join(weights)
        facts["choice"] = "minimum risk" if self.risk_scale else "lowest cost"
        return facts | (self.editor.describe() if self.editor else {})

    def validate(self) -> None:
        super().validate()
        store.require(0 <= (self.risk_scale or 0) < np.inf)
        store.require(isinstance(self.normaliser, TextNormaliser | None))
        store.require(all(isinstance(x, WeightedSum | None) for x in (self.style, self.cautious)))

    def _normalise(self, lists: NBest) -> NBest:
        return lists.as_costs(self.scores or ()).normalised(self.normaliser)

    def _with_stand_ins(self, lists: NBest, phrases: "PhraseList") -> NBest:
        """The lists as the models should see them: new members of a class as a known one."""
        models = (column.forward_model for column in self.active.values())
        if not (model := next(filter(None, models), None)):
            return lists
        index = phrases.index(self.normaliser or self._untrained_editor.normaliser)
        return replace(
            lists, modelled=index.standing_in(lists.hypotheses, model.vocab, self.stand_ins or {})
        )

    @cached_property
    def _untrained_editor(self) -> "Editor":
        from rescore.edits.editor import Editor

        return Editor.untrained(self.normaliser or TextNormaliser())

    @staticmethod
    def _own_tables(columns: Mapping[str, Column]) -> list[str]:
        tables = (table for column in columns.values() for table in column.tables)
        return [table for table in tables if table not in RECOGNISER_COSTS]

    @property
    def _routing(self) -> "RoutedCost":
        if ROUTING not in self.columns:
            raise InputError("This system has no router: fit it on a TRAIN that has utt2domain.")
        return cast("RoutedCost", self.columns[ROUTING])


def as_system(system: System | StrPath) -> System:
    return system if isinstance(system, System) else System.load(system)


def as_phrase_list(phrases: "AnyPhrases | None", edits: bool) -> "PhraseList | None":
    if phrases is None:
        return None
    if not edits:
        raise InputError("Phrases are written by edits. Leave out --no-edits or --phrases.")
    from rescore.edits.phrase_list import PhraseList  # Most runs need none of its libraries.

    return PhraseList.of(phrases)
