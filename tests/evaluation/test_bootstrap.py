import numpy as np
import polars as pl
import pytest

from streams.evaluation.bootstrap import Bootstrap
from streams.evaluation.verdict import verdict
from streams.learning.curves import ratio


def bootstrap_of(people):
    return Bootstrap(pl.Series(list(map(str, people))), np.ones(len(people), bool), seed=0)


def share(marks):
    return {"share": ratio(np.asarray(marks), np.ones(len(marks)))}


def test_the_interval_of_a_share_is_the_binomial_one():
    estimates = bootstrap_of(range(400)).estimate(share(np.arange(400) % 2))
    assert estimates["share"] == 0.5
    assert estimates["intervals"]["share"] == pytest.approx([0.451, 0.549], abs=0.006)


def test_four_stays_of_one_person_are_worth_one():
    people = np.arange(400) // 4
    bounds = bootstrap_of(people).estimate(share(people % 2))["intervals"]["share"]
    assert bounds == pytest.approx([0.402, 0.598], abs=0.012)


def test_a_difference_is_taken_within_each_resample():
    marks = np.arange(20) % 2
    compared = bootstrap_of(range(20)).compare(share(marks + 0.01), share(marks))
    assert compared["difference"] == {"share": 0.01, "intervals": {"share": [0.01, 0.01]}}


def test_a_measure_that_rests_on_one_person_has_no_interval():
    only_the_first = (np.arange(20) == 0).astype(float)
    estimates = bootstrap_of(range(20)).estimate({"caught": ratio(only_the_first, only_the_first)})
    assert estimates == {"caught": 1.0, "intervals": {"caught": None}}


def verdict_on(auroc, burden, **judged_on):
    usual = {"people": 90, "people_with_events": 10, "people_trained_on": 0, "outcome": "sepsis"}
    usual |= {"stays": 90, "stays_without_scores": 9, "unknown_names": 0.1}
    metrics = {
        "predictor": "code_blue",
        "judged_on": usual | {"simulated": False, "stand_in": False} | judged_on,
        "models": [{"outcome": "sepsis", "simulated": False}],
        "difference": {"intervals": {"auroc": auroc, "burden": burden}},
        "unmatched_outcomes": [],
    }
    return verdict(metrics, ["burden"])


@pytest.mark.parametrize(
    ("auroc", "burden", "judged_on", "finding"),
    [
        ([0.01, 0.2], [-2, -1], {}, "better"),
        ([0.01, 0.2], [-2, 0], {}, "partly_better"),
        ([-0.01, 0.2], None, {}, "unproven"),
        ([0.01, 0.2], [1, 2], {}, "mixed"),
        ([-0.2, -0.1], [-1, 1], {}, "worse"),
        ([0.01, 0.2], [-2, -1], {"people_with_events": 9}, "too_few"),
        ([0.01, 0.2], [-2, -1], {"people_trained_on": 1}, "not_independent"),
    ],
)
def test_the_verdict_claims_no_more_than_the_intervals_show(auroc, burden, judged_on, finding):
    assert verdict_on(auroc, burden, **judged_on)["finding"] == finding


def test_simulated_patients_and_a_stand_in_outcome_are_named():
    assert verdict_on(None, None)["caveats"] == []
    caveats = verdict_on(None, None, simulated=True, stand_in=True, outcome="icu_death")["caveats"]
    assert "simulated" in caveats[0]
    assert "icu death, is a stand-in" in caveats[1]
    assert caveats[2] == "The model learned sepsis, and is judged here on icu death."
