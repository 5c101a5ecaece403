"""The model and the baseline, each ready to be measured on any part of a cohort."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import polars as pl

from streams.engine.policy import Policy
from streams.evaluation.calibration import fit_probability, outcomes_of
from streams.evaluation.published import published_measures
from streams.learning.curves import Curve, Measure
from streams.learning.judge import Judge
from streams.learning.threshold import AlertRates

RECALLS = (0.6, 0.8)


def burden_keys(judge: Judge) -> dict[float, str]:
    return {recall: f"{judge.wording.burden_key}_at_{recall * 100:.0f}" for recall in RECALLS}


def rule_measures(judge: Judge, decisions: pl.DataFrame) -> dict[str, Measure]:
    """Events caught and the burden, for scores whose `risk` is true or false."""
    caught, burden = judge.alerting(decisions).at(1.0)
    return {"caught": caught, judge.wording.burden_key: burden}


@dataclass(frozen=True)
class Contender:
    """Scores with a `threshold` column, and the alerts that they led to.

    `served` is the scores at the times when the engine asks for one. Calibration and alerts rest
    on those, so that model and baseline are compared at the same moments.
    """

    judge: Judge
    scores: pl.DataFrame
    served: pl.DataFrame
    alerts: pl.DataFrame

    @cached_property
    def ranking(self) -> Curve:
        return self.judge.ranking(self.scores).condensed()

    @cached_property
    def alerting(self) -> Curve:
        return self.judge.alerting(self.scores)

    @cached_property
    def published(self) -> dict[str, Measure]:
        return published_measures(self.judge, self.alerts)

    @cached_property
    def at_threshold(self) -> dict[str, Measure]:
        decisions = self.scores.with_columns(risk=pl.col("risk") >= pl.col("threshold"))
        own = self.judge.at_threshold(decisions.filter("risk"))
        return rule_measures(self.judge, decisions) | own

    def headline(self, stays: np.ndarray) -> dict[str, Measure]:
        """The measures that are given for every part of the cohort, on the stays marked true."""
        measures: dict[str, Measure] = {"auroc": self.ranking.only(stays).auroc}
        alerting = self.alerting.only(stays)
        for recall, key in burden_keys(self.judge).items():
            measures[key] = partial(alerting.burden, recall)
        return measures | {name: _among(m, stays) for name, m in self.published.items()}


def baseline_against(model: Contender, horizon_minutes: int, policy: Policy) -> Contender:
    """The baseline, at the highest threshold that catches as many events as the model's does."""
    judge = model.judge
    scores, served = judge.baseline(), judge.baseline_at(model.served)
    probability = fit_probability(outcomes_of(judge, served, horizon_minutes))
    thresholds, recalls, _ = judge.alerting(scores).points()
    threshold = 1.0
    if len(judge.events) and len(thresholds):
        wanted = min(model.at_threshold["caught"](np.ones(len(judge.stays))), recalls.max())
        threshold = probability(thresholds)[np.argmax(recalls >= wanted - 1e-9)]
    scores, served = (
        table.with_columns(risk=probability(table["risk"].to_numpy()), threshold=threshold)
        for table in (scores, served)
    )
    return Contender(judge, scores, served, AlertRates(served, policy).changes(threshold))


def _among(measure: Measure, stays: np.ndarray) -> Measure:
    return lambda weights: measure(weights * stays)
