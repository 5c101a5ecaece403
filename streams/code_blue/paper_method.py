"""The method of Salas-Boni, Bai and Hu: SuperAlarms, TF or WAOR, and two L1 regressions."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from msgspec.structs import replace

from streams.code_blue.classifier import Classifier, Samples
from streams.code_blue.matching import matched
from streams.code_blue.memory import Memory, Shape, Window, waor
from streams.code_blue.parameters import Parameters, Triggers
from streams.code_blue.settings import Metric, PaperSettings, Representation
from streams.code_blue.study import IS_CASE, Study
from streams.code_blue.superalarms import Windows
from streams.code_blue.tokens import Pattern
from streams.code_blue.vocabulary import binned_tokens, plain_tokens, series_of
from streams.code_blue.words import pattern_text
from streams.learning.fit import CannotLabelError
from streams.progress import progress

SAMPLES_OF_A_CONTROL = 3
SAMPLES_OF_A_CASE = 60
# The paper had 6,880. A larger cohort is thinned, to keep the grid search to minutes.
MOST_SAMPLES = 10_000

_WINDOWS: dict[Representation, float] = {"tf2": 2, "tf4": 4, "tf6": 6}
_SHAPES: dict[Representation, Shape] = {"waor_sq": "sq", "waor_abs": "abs", "waor_sqrt": "sqrt"}


@dataclass(frozen=True)
class SuperAlarms:
    patterns: list[Pattern]
    window_hours: float
    support: float
    fpr_max: float

    def remembered(self, name: Representation, constant: float = 1.0) -> Parameters:
        """Parameters whose terms are the paper's p(t)."""
        memory: Memory
        memory = Window(_WINDOWS[name]) if name in _WINDOWS else waor(_SHAPES[name], constant)
        terms = tuple(Triggers(pattern_text(p), 0, p, name) for p in self.patterns)
        return Parameters(self.window_hours, 0, 0, terms, {name: memory})

    def triggers(self, study: Study) -> pl.DataFrame:
        """The scores at which any of them fired: the paper's T_SA."""
        rows = study.scores["row"].to_numpy()
        fired = study.scores.filter(study.tape.triggered(self.remembered("waor_abs"), rows))
        return fired.unique(["stay", "time"], keep="last", maintain_order=True)


class Classified(NamedTuple):
    """The paper says "code blue" where these log-odds are above 0."""

    parameters: Parameters
    chosen: dict[str, Any]


class PaperMethod:
    """Mines and samples once, and then classifies with any representation."""

    def __init__(self, study: Study, settings: PaperSettings, seed: int) -> None:
        self._study = study = study.only(matched(study, settings.controls_per_case, seed))
        self._settings, self._seed = settings, seed
        self._folds = study.folds(settings.folds, seed)
        self.superalarms = self._mine()
        self._sampled = self._sample()

    def classify(
        self, representation: Representation, metrics: tuple[Metric, ...]
    ) -> dict[Metric, Classified]:
        """Search C and the class weights with the first constant, then search the constant."""
        settings, superalarms, results = self._settings, self.superalarms, {}
        constants = settings.constants if representation in _SHAPES else settings.constants[:1]
        terms = [superalarms.remembered(representation, constant) for constant in constants]
        classifiers = [Classifier(self._samples(each), self._seed) for each in terms]
        grid = list(product(settings.c_values, settings.case_weights))
        searched = classifiers[0].cross_validate(grid)
        for metric in metrics:
            point = grid[int(searched[metric].argmax())]
            others = [other.cross_validate([point])[metric][0] for other in classifiers[1:]]
            best = int(np.argmax([searched[metric].max(), *others]))
            intercept, weights = classifiers[best].fit(*point)
            pairs = zip(terms[best].terms, weights.tolist(), strict=True)
            kept = tuple(replace(term, weight=weight) for term, weight in pairs if weight)
            chosen = {
                "window_hours": superalarms.window_hours,
                "support": superalarms.support,
                "fpr_max": superalarms.fpr_max,
                "superalarms": len(superalarms.patterns),
                "constant": constants[best] if representation in _SHAPES else None,
                "c": point[0],
                "case_weight": point[1],
            }
            results[metric] = Classified(
                replace(terms[best], intercept=intercept, terms=kept), chosen
            )
        return results

    def _mine(self) -> SuperAlarms:
        """Choose Tw, support and FPRmax by the held-out cases caught, less the controls."""
        settings, gap = self._settings, self._settings.gap_minutes / 60
        series, most = series_of(self._study, settings.crisis_alarms), settings.most_patterns
        plain = [token for one in series for token in plain_tokens(one)]
        windows: dict[float, Windows] = {}
        merits: dict[tuple[float, float, float], float] = defaultdict(float)
        with progress("code_blue: mining", len(settings.window_hours) * settings.folds) as advance:
            for hours in settings.window_hours:
                bins = [token for one in series for token in binned_tokens(one, gap + hours)]
                every = windows[hours] = Windows.of(
                    self._study, bins + plain, hours, gap, self._seed
                )
                for fold in range(settings.folds):
                    held = self._folds[every.stays] == fold
                    known, unseen = every.only(~held), every.only(held)
                    for support in settings.supports:
                        ranked, false = known.ranked(known.maximal_sets(support))
                        for fpr_max in settings.fpr_maxes:
                            kept = [ranked[at] for at in np.flatnonzero(false <= fpr_max)[:most]]
                            merits[hours, support, fpr_max] += unseen.merit(kept)
                    advance(1)

        for hours, support, fpr_max in sorted(merits, key=lambda choice: -merits[choice]):
            every = windows[hours]
            if sets := every.superalarms(every.maximal_sets(support), fpr_max, most):
                return SuperAlarms(
                    [every.pattern(items) for items in sets], hours, support, fpr_max
                )
        raise CannotLabelError(
            "no pattern is both frequent before its events and rare in its controls. "
            "Lower `supports`, or raise `fpr_maxes`."
        )

    def _sample(self) -> pl.DataFrame:
        """A few triggers of each control, and many of each case, likelier near its event."""
        triggers = self.superalarms.triggers(self._study)
        cases = triggers.filter(pl.col("lead") >= self._settings.gap_minutes / 60)
        controls = triggers.filter(~IS_CASE)
        if not self._spans_folds(controls):  # patterns so good that they leave nothing to sample
            controls = self._study.scores.filter(~IS_CASE)
        if not (self._spans_folds(cases) and self._spans_folds(controls)):
            raise CannotLabelError(
                "too few of its cases or controls have alarms or labs to fit a classifier."
            )
        pool, random = pl.concat([cases, controls]).sort("row"), np.random.default_rng(self._seed)
        # The shortest waits are a draw without replacement, in proportion to 1 / (lead + 1).
        wait = pl.Series(random.exponential(size=len(pool))) * (pl.col("lead").fill_null(0) + 1)
        most = pl.when(IS_CASE).then(SAMPLES_OF_A_CASE).otherwise(SAMPLES_OF_A_CONTROL)
        sampled = pool.with_columns(wait=wait).filter(pl.col("wait").rank().over("stay") <= most)
        return sampled[np.sort(random.permutation(len(sampled))[:MOST_SAMPLES])]

    def _spans_folds(self, scores: pl.DataFrame) -> bool:
        return len(np.unique(self._folds[scores["stay"].to_numpy()])) > 1

    def _samples(self, parameters: Parameters) -> Samples:
        sampled = self._sampled
        return Samples(
            self._study.tape.features(parameters, sampled["row"].to_numpy()),
            sampled["lead"].is_not_null().to_numpy(),
            self._folds[sampled["stay"].to_numpy()],
        )
