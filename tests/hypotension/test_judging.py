import numpy as np
import polars as pl
import pytest

from streams.cohorts.folder import read_cohort
from streams.engine.policy import Policy
from streams.evaluation.forecasts import score_challenge
from streams.hypotension.judging import judge
from streams.learning.curves import LOWEST
from tests.evaluation.tables import cohort, minutes_of, pressures, scores, table

# Judged: minutes 0 to 95 and 173 to 239. Positive: 40 to 95.
ONE_EPISODE = [80] * 100 + [55] * 40 + [80] * 160


def judge_of(forecasts=None, **traces):
    tables = {} if forecasts is None else {"forecasts": forecasts}
    return judge(cohort(map=pressures(**traces), **tables), Policy())


def test_a_minute_takes_its_latest_score_until_that_is_over_five_minutes_old():
    risks = judge_of(p=ONE_EPISODE).risks(scores(("p", 1.9, 0.7), ("p", 1.2, 0.3), ("q", 0, 1)))
    assert risks[:9].tolist() == [LOWEST, *[0.7] * 6, LOWEST, LOWEST]


def test_auroc_and_average_precision_are_over_judged_minutes():
    # Each score holds for 6 minutes. That at 120 is within the episode.
    curve = judge_of(p=ONE_EPISODE).ranking(scores(("p", 50, 0.9), ("p", 0, 0.5), ("p", 120, 1)))
    assert curve.auroc() == pytest.approx((6 * 107 + 50 * 101 / 2) / (56 * 107))
    assert curve.average_precision() == pytest.approx(6 / 56 + 50 / 56 * 56 / 163)


def test_false_alerts_a_day_keep_quiet_for_30_minutes():
    warned = scores(*(("p", minute, 0.9) for minute in (0, 10, 50, 180, 200, 210)))
    # Alerts at 0, 50, 180 and 210, of which 50 catches the episode, in 163 judged minutes.
    assert judge_of(p=ONE_EPISODE).alerting(warned).burden(1.0) == pytest.approx(3 * 1440 / 163)


def test_an_episode_with_no_judged_minute_before_it_is_left_out():
    assert minutes_of(judge_of(p=[80] * 3 + [55] * 40 + ONE_EPISODE).events["time"]) == [143]


def test_the_baseline_is_the_mean_of_the_last_five_minutes_lower_being_riskier():
    baseline = judge_of(p=[70, 80, None, 90, 60, 50, 40]).baseline()
    assert baseline["risk"].to_list() == [-70, -75, -80, -75, -70, -60]


def test_the_bedside_rule_is_true_below_65():
    rule = judge_of(p=[66, 65, 64.9]).comparators()["map_below_65"]
    assert rule["risk"].to_list() == [False, False, True]


def test_subsets_keep_first_episodes_or_minutes_above_65():
    subsets = judge_of(p=ONE_EPISODE + [63] * 70 + [55] * 30 + [80] * 99).subsets()
    assert minutes_of(subsets["first_episodes"].events["time"]) == [100]
    assert minutes_of(subsets["first_episodes"].judged["time"]) == list(range(96))
    assert minutes_of(subsets["map_still_above_65"].events["time"]) == [100]
    assert subsets["map_still_above_65"].judged["map"].min() == 80


def test_event_one_is_groups_h1_and_c1_and_event_two_is_every_training_group():
    rows = [(group, 10, group, group[0]) for group in ("H1", "H2", "C1", "C2")]
    tasks = judge_of(table("patient_id time group label", *rows), H1=[80]).challenges()
    assert tasks["event_1"].forecasts["group"].to_list() == ["H1", "C1"]
    assert (len(tasks["event_2"].forecasts), tasks["event_2"].called) == (4, 2)


@pytest.mark.parametrize("seed", range(6))
def test_the_sweep_agrees_with_alerting_afresh_at_every_threshold(seed):
    random = np.random.default_rng(seed)
    traces = {
        name: np.repeat([75, 55] * 4, random.integers(5, 120, 8)).tolist() + [75] * 99
        for name in "pq"
    }
    judged = judge_of(**traces)
    risks = random.integers(0, 80, len(judged.judged)) + np.arange(len(judged.judged)) % 97
    keys, onsets = judged.judged["key"].to_list(), judged.events["key"].to_list()
    curve = judged.alerting(judged.judged.with_columns(risk=pl.Series(risks)))

    for threshold in np.unique(risks):
        alerts = []
        for key, risk in zip(keys, risks, strict=True):
            if risk >= threshold and (not alerts or key - alerts[-1] >= 30):
                alerts.append(key)
        caught = sum(any(5 <= onset - alert <= 60 for alert in alerts) for onset in onsets)
        false = sum(not any(5 <= onset - alert <= 60 for onset in onsets) for alert in alerts)
        measured = [measure(np.ones(2)) for measure in curve.at(threshold)]
        assert measured == pytest.approx([caught / len(onsets), false * 1440 / len(keys)])


def test_the_baseline_on_the_2009_training_set_is_as_first_measured(real_data):
    judged = judge(read_cohort(real_data / "cinc2009-train"), Policy())
    ranking, alerting = judged.ranking(judged.baseline()), judged.alerting(judged.baseline())
    assert len(judged.events) == 233
    assert ranking.auroc() == pytest.approx(0.765, abs=0.0005)
    assert ranking.average_precision() == pytest.approx(0.093, abs=0.0005)
    # Trying every threshold can only find fewer than the reference figures of 4.0 and 8.1.
    assert 0.97 * 4.0 < alerting.burden(0.6) <= 4.0
    assert 0.97 * 8.1 < alerting.burden(0.8) <= 8.1


def test_the_baseline_by_rank_scores_10_and_36_on_the_2009_test_sets(real_data):
    judged = judge(read_cohort(real_data / "cinc2009-test"), Policy())
    tasks = judged.challenges().values()
    assert [score_challenge(task, judged.baseline())["by_rank"] for task in tasks] == [10, 36]
