import pytest

from streams.engine.policy import Policy
from streams.evaluation.calibration import calibration_measures, outcomes_of, reliability
from streams.evaluation.forecasts import score_challenge
from streams.evaluation.published import false_alerts, published_measures
from streams.hypotension.judging import judge
from streams.learning.judge import Challenge
from tests.evaluation.tables import cohort, minutes_of, pressures, scores, table, values

# Each has 300 minutes, with an onset at 100. Minutes 0 to 95 and 173 to 239 are judged.
TRACE = [80] * 100 + [55] * 40 + [80] * 160
JUDGE = judge(cohort(map=pressures(a=TRACE, b=TRACE, c=TRACE, d=TRACE)), Policy())
ALERTS = table(
    "patient_id time state",
    ("a", 40.5, "raised"),
    ("a", 80, "raised"),
    ("b", 39.9, "raised"),
    ("c", 80, "raised"),
    ("c", 90, "cleared"),
    ("d", 96, "raised"),
    ("d", 105, "ongoing"),
    ("d", 200, "raised"),
)


def test_published_alerts_worked_by_hand():
    assert values(published_measures(JUDGE, ALERTS), JUDGE) == pytest.approx(
        {
            "published_caught": 2 / 4,  # a and c: b's came too early, and d's too late
            "published_standing": 2 / 4,  # a and b
            "published_precision": 3 / 5,  # d's first is at a minute that is not judged
            "published_alerts_per_day": 6 / (4 * 300 / 1440),
            "published_median_lead_minutes": (60 + 20) / 2,
        }
    )
    assert minutes_of(false_alerts(JUDGE, ALERTS)["time"]) == pytest.approx([39.9, 200])


def test_calibration_worked_by_hand():
    risks = scores(("a", 10, 0.1), ("b", 10, 0.1), ("a", 50, 0.1), ("a", 60, 0.9), ("a", 120, 1))
    outcomes = outcomes_of(JUDGE, risks, horizon_minutes=60)
    assert values(calibration_measures(JUDGE, outcomes), JUDGE) == pytest.approx(
        {"brier": (0.01 + 0.01 + 0.81 + 0.01) / 4, "observed_over_expected": 2 / 1.2}
    )
    assert reliability(outcomes) == [
        {"scores": 3, "risk": 0.1, "observed": 0.333333},
        {"scores": 1, "risk": 0.9, "observed": 1.0},
    ]


FORECASTS = table("patient_id time positive", *((p, 50, p in "ab") for p in "abcd"))


def test_a_forecast_rests_on_the_last_score_before_its_time():
    risks = scores(("a", 48, 0.1), ("a", 49, 0.9), ("b", 49, 0.4), ("b", 50, 1), ("c", 49, 0.3))
    result = score_challenge(Challenge(FORECASTS, called=2), risks.with_columns(threshold=0.5))
    assert result == {"by_threshold": 3, "by_rank": 4, "auroc": 1.0}


def test_tied_risks_earn_nothing_by_rank():
    risks = scores(*((patient, 49, 0.5) for patient in "abcd"))
    assert score_challenge(Challenge(FORECASTS, called=2), risks)["by_rank"] == 0
