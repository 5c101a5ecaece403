import numpy as np
import polars as pl
import pytest

from streams.engine.engine import Engine
from streams.engine.lifecycle import AlertCycle
from streams.engine.policy import Policy
from streams.events import event_order
from streams.learning.scores import score_batches
from streams.learning.threshold import AlertRates, threshold_for_budget
from tests.engine.fakes import CountModel, LevelModel, alarm, at, stay, trace


def scores_of(risks):
    times = [at(minute) for minute in range(len(risks))]
    return pl.DataFrame({"patient_id": "p1", "time": times, "risk": risks})


def test_two_peaks_in_a_day_are_two_alerts_a_day():
    risks = np.full(1441, 0.01)
    risks[100:110], risks[700:710] = 0.5, 0.3
    rates = AlertRates(scores_of(risks), Policy())
    assert [rates.per_day(threshold) for threshold in (0.6, 0.4, 0.2)] == [0, 1, 2]


@pytest.mark.parametrize("budget", [0.5, 2.0])
def test_the_threshold_spends_most_of_the_budget_and_no_more(budget):
    hourly = np.random.default_rng(0).uniform(0, 1, 24 * 40) ** 4
    scores = scores_of(np.repeat(hourly, 60) * np.tile([1] * 20 + [0.01] * 40, len(hourly)) / 2)
    spent = AlertRates(scores, Policy()).per_day(threshold_for_budget(scores, budget, Policy()))
    assert 0.8 * budget <= spent <= budget


@pytest.mark.parametrize("threshold", [0.2, 0.6, 0.999])
def test_skipping_calm_stretches_changes_nothing(threshold):
    random = np.random.default_rng(1)
    patients = {name: np.repeat(random.uniform(size=40) ** 3, 10) for name in "abc"}
    expected = []
    for name, risks in patients.items():
        cycle = AlertCycle()
        for minute, risk in enumerate(risks):
            if change := cycle.on_score(minute * 60.0, risk, threshold, Policy()):
                expected.append((name, at(minute), change.state))
    scores = pl.concat(scores_of(r).with_columns(patient_id=pl.lit(n)) for n, r in patients.items())
    assert AlertRates(scores.sort("time"), Policy()).changes(threshold).rows() == expected


@pytest.mark.parametrize("model", [LevelModel, CountModel])
@pytest.mark.parametrize("seed", range(4))
def test_at_any_threshold_it_raises_what_the_engine_would(model, seed):
    """Through low pressure, silence, a suspension and a readmission."""
    random = np.random.default_rng(seed)
    events = [stay(0, "admit"), stay(700, "suspend"), stay(720, "resume"), stay(1500, "admit")]
    minute = 0
    for level in random.uniform(45, 90, 120):
        length = int(random.integers(3, 30))
        events += trace(minute, [level] * length)
        events += [alarm(minute + i) for i in range(length) if random.random() < (90 - level) / 200]
        minute += length + int(random.choice([0, 15, 300], p=[0.85, 0.12, 0.03]))
    events.sort(key=event_order)
    scores = pl.concat(table for table, _ in score_batches([events], model(), Policy()))

    for threshold in (0.3, 0.5, 0.7):
        alerts = Engine([model(threshold)]).apply(events).alerts
        expected = [(a.time, a.state) for a in alerts if a.state in ("raised", "ongoing")]
        changes = AlertRates(scores, Policy()).changes(threshold)
        assert expected
        assert changes.filter(pl.col("state") != "cleared").drop("patient_id").rows() == expected
