"""Everything that `metrics.json` says about one predictor."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from streams.cohort import Cohort
from streams.engine.model import Model
from streams.engine.policy import Policy
from streams.evaluation.bootstrap import Bootstrap, Estimates, number
from streams.evaluation.calibration import calibration_measures, outcomes_of, reliability
from streams.evaluation.contenders import Contender, baseline_against, burden_keys, rule_measures
from streams.evaluation.forecasts import score_challenge
from streams.evaluation.published import published_measures, rate
from streams.evaluation.runs import Run
from streams.evaluation.verdict import verdict
from streams.learning.curves import Measure
from streams.learning.judge import Judge
from streams.learning.stays import locate
from streams.learning.threshold import AlertRates

METRICS_FORMAT = 1
# Thresholds for the table, as the shares of judged scores that reach them.
_SHARES_ABOVE = np.geomspace(0.003, 0.4, 11)

_AGE = pl.col("age")
_GROUPINGS = {
    "sex": pl.col("sex"),
    "age": pl.when(_AGE < 50)
    .then(pl.lit("49 or under"))
    .when(_AGE < 65)
    .then(pl.lit("50 to 64"))
    .when(_AGE < 80)
    .then(pl.lit("65 to 79"))
    .when(_AGE >= 80)
    .then(pl.lit("80 or over")),
    "unit": pl.col("unit"),
}


@dataclass(frozen=True)
class Trial:
    """One predictor's run on the patients whom it is judged on."""

    cohort: Cohort
    judge: Judge
    run: Run
    policy: Policy
    design: str
    people_trained_on: int = 0


@dataclass(frozen=True)
class Result:
    trial: Trial
    model: Contender
    baseline: Contender
    metrics: dict[str, Any]


def measure(trial: Trial, seed: int) -> Result:
    judge, run, card = trial.judge, trial.run, trial.run.models[0].card
    model = Contender(judge, run.scores, run.scores, run.alerts)
    baseline = baseline_against(model, card.horizon_minutes, trial.policy)
    # A stay of one event lasts no time, yet it is ranked, and so it must be resampled.
    counted = (judge.days > 0) | (model.ranking.events + model.ranking.exposure > 0)
    bootstrap = Bootstrap(judge.stays["person_id"], counted, seed)
    everyone = np.ones(len(judge.stays), bool)
    outcomes = [outcomes_of(judge, c.served, card.horizon_minutes) for c in (model, baseline)]
    ours, theirs = (
        contender.headline(everyone)
        | {"average_precision": contender.ranking.average_precision}
        | {"ongoing_alerts_per_day": rate(judge, contender.alerts.filter(state="ongoing"))}
        | contender.at_threshold
        | calibration_measures(judge, own_outcomes)
        for contender, own_outcomes in zip((model, baseline), outcomes, strict=True)
    )

    def part(part_judge: Judge, stays: np.ndarray) -> dict[str, Any]:
        pair = [
            c if c.judge is part_judge else replace(c, judge=part_judge) for c in (model, baseline)
        ]
        compared = bootstrap.compare(pair[0].headline(stays), pair[1].headline(stays))
        among = counted if part_judge is judge else part_judge.days > 0
        return _counts(part_judge, stays & among) | compared

    comparators = judge.comparators()
    metrics = {
        "format": METRICS_FORMAT,
        "predictor": card.predictor,
        "judged_on": _judged_on(trial, counted),
        "models": [_card(model) for model in run.models],
        **bootstrap.compare(ours, theirs),
        "comparators": {name: _comparator(judge, s, bootstrap) for name, s in comparators.items()},
        "subsets": {name: part(subset, everyone) for name, subset in judge.subsets().items()},
        "groups": {
            grouping: {name: part(judge, stays) for name, stays in groups.items()}
            for grouping, groups in _groups(judge).items()
        },
        "calibration": {"model": reliability(outcomes[0]), "baseline": reliability(outcomes[1])},
        "thresholds": _threshold_table(trial),
        "forecasts": _forecasts(
            judge, {"model": run.scores, "baseline": judge.baseline(), **comparators}
        ),
        "unmatched_outcomes": judge.unmatched()
        .with_columns(pl.col("time").dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ"))
        .to_dicts(),
    }
    metrics["verdict"] = verdict(metrics, list(burden_keys(judge).values()))
    return Result(trial, model, baseline, metrics)


def _judged_on(trial: Trial, counted: np.ndarray) -> dict[str, Any]:
    judge = trial.judge
    scored = judge.by_stay(locate(trial.run.scores.select("patient_id", "time"), judge.stays)) > 0
    return {
        "cohort": trial.cohort.name,
        "simulated": trial.cohort.simulated,
        "design": trial.design,
        "outcome": judge.outcome,
        "stand_in": judge.stand_in,
        **_counts(judge, counted),
        "stays_left_out": int((~counted).sum()),
        "stays_without_scores": int((counted & ~scored).sum()),
        "unknown_names": _unknown_names(trial),
        "people_trained_on": trial.people_trained_on,
    }


def _unknown_names(trial: Trial) -> float | None:
    """The share of alarms and lab results under a name that was not in the model's training."""
    model, cohort = trial.run.models[0], trial.cohort
    alarms, data = cohort.alarms.filter(~pl.col("technical"))["alarm"], model.card.data
    known = pl.concat([alarms.is_in(data.alarms), cohort.labs["test"].is_in(data.tests)])
    if model.follows != "events" or known.is_empty():
        return None
    return number(1 - int(known.sum()) / len(known))


def _counts(judge: Judge, stays: np.ndarray) -> dict[str, Any]:
    persons, events = judge.stays["person_id"], judge.by_stay(judge.events) * stays
    return {
        "people": persons.filter(stays).n_unique(),
        "stays": int(stays.sum()),
        "patient_days": number(judge.days @ stays),
        "events": int(events.sum()),
        "people_with_events": persons.filter(events > 0).n_unique(),
    }


def _card(model: Model) -> dict[str, Any]:
    card = model.card
    return {
        "id": model.id,
        "method": card.method,
        "threshold": card.threshold,
        "horizon_minutes": card.horizon_minutes,
        "outcome": card.outcome,
        "trained_on": card.data.name,
        "simulated": card.data.simulated,
        "prevalence": card.data.prevalence,
    }


def _comparator(judge: Judge, scores: pl.DataFrame, bootstrap: Bootstrap) -> Estimates:
    measures: dict[str, Measure] = {"auroc": judge.ranking(scores).condensed().auroc}
    if scores["risk"].dtype == pl.Boolean:
        measures |= rule_measures(judge, scores)
    return bootstrap.estimate(measures)


def _groups(judge: Judge) -> dict[str, dict[str, np.ndarray]]:
    """The stays of each sex, age band and unit, where a cohort has more than one."""
    groupings = {}
    for grouping, column in _GROUPINGS.items():
        values = judge.stays.select(column.fill_null("unknown")).to_series()
        names = values.filter(judge.days > 0).unique().sort()
        if len(names) > 1:
            groupings[grouping] = {name: (values == name).to_numpy() for name in names}
    return groupings


def _threshold_table(trial: Trial) -> list[dict[str, Any]]:
    """What the life cycle would raise at each of some round thresholds, highest first."""
    judge, scores = trial.judge, trial.run.scores
    risks = judge.label(scores)["risk"].to_numpy()
    quantiles = np.quantile(risks, 1 - _SHARES_ABOVE) if len(risks) else ()
    thresholds = {float(f"{quantile:.2g}") for quantile in quantiles if quantile > 0}
    if len(trial.run.models) == 1:
        own = trial.run.models[0].card.threshold
        thresholds = (thresholds - {float(f"{own:.2g}")}) | {own}
    rates, ones = AlertRates(scores, trial.policy), np.ones(len(judge.stays))
    rows = []
    for threshold in sorted(thresholds, reverse=True):
        measures = published_measures(judge, rates.changes(threshold))
        rows.append({"threshold": threshold} | {k: number(m(ones)) for k, m in measures.items()})
    return rows


def _forecasts(judge: Judge, forecasters: dict[str, pl.DataFrame]) -> dict[str, Any]:
    return {
        task: {
            "records": len(challenge.forecasts),
            "called_by_rank": challenge.called,
            **{name: score_challenge(challenge, scores) for name, scores in forecasters.items()},
        }
        for task, challenge in judge.challenges().items()
    }
