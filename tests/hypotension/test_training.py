from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from streams.cohorts.simulation import simulate
from streams.engine.policy import Policy
from streams.errors import InputError
from streams.hypotension import recording, training
from streams.hypotension.default import training as default_training
from streams.hypotension.judging import judge
from streams.learning.fit import CannotLabelError, Request
from streams.learning.scores import score_cohort
from streams.training import train_model
from tests.engine.fakes import at
from tests.hypotension.patients import auroc, cohort_of, planted

SMALL_SEARCH = {"alphabets": [3, 4], "gaps": [0, 1], "lengths": [5], "min_supports": [0.2]}
METHODS = [Request(), Request("paper", SMALL_SEARCH)]


@pytest.fixture(scope="module")
def cohort():
    return cohort_of(planted(0))


def learn(cohort, method="default", **tuning):
    return train_model(cohort, "hypotension", Request(method, tuning))


@pytest.mark.parametrize("how", METHODS)
def test_a_model_is_served_as_it_was_trained(cohort, how):
    trained = training.train(cohort, how).scores
    served = score_cohort(cohort, train_model(cohort, "hypotension", how), Policy())
    both = trained.join(served, on=["patient_id", "time"])
    assert len(both) == len(cohort.map)
    assert (both["risk"] - both["risk_right"]).abs().max() < 1e-3


@pytest.mark.parametrize("how", METHODS)
def test_mean_risk_is_the_prevalence_among_all_judged_minutes(cohort, how):
    fit = training.train(cohort, how)
    judged = judge(cohort, Policy()).label(fit.scores)
    assert fit.prevalence == pytest.approx(judged["positive"].mean())
    assert judged["risk"].mean() == pytest.approx(fit.prevalence, rel=0.01)


def test_the_model_is_the_same_however_the_work_is_split(cohort, monkeypatch):
    whole = learn(cohort)
    monkeypatch.setattr(recording, "_READINGS_IN_A_JOB", 5000)
    assert learn(cohort).id == whole.id


def test_the_planted_double_fall_is_found_and_adds_skill(cohort):
    model, ablated, unseen = learn(cohort), learn(cohort, patterns=0), cohort_of(planted(1))
    strongest = model.parameters.patterns[0]
    assert [step.split()[0] for step in strongest.steps] == ["fell", "fell"]
    assert not ablated.parameters.patterns

    def false_alerts(some):
        return judge(unseen, Policy()).alerting(score_cohort(unseen, some, Policy())).burden(0.8)

    assert false_alerts(model) < false_alerts(ablated) / 2


def test_the_declines_of_a_simulated_ward_are_learned():
    wards = [simulate(25, 24, seed=seed, end=at(0), episodes_per_bed_day=1) for seed in (1, 2)]
    assert auroc(learn(wards[0]), wards[1]) > 0.75


def test_shuffled_outcomes_give_no_skill(monkeypatch):
    def shuffled(cohort, policy):
        """Each patient is given the episodes of another."""
        ids = cohort.map["patient_id"].unique().sort().to_list()
        others = pl.col("patient_id").replace(ids, ids[1:] + ids[:1])
        return judge(replace(cohort, map=cohort.map.with_columns(others)), policy)

    monkeypatch.setattr(training, "judge", shuffled)
    monkeypatch.setattr(default_training, "judge", shuffled)
    seen, unseen = (simulate(40, 24, seed=s, end=at(0), episodes_per_bed_day=1) for s in (1, 2))
    model = learn(seen)
    scores = score_cohort(unseen, model, Policy())
    assert shuffled(unseen, Policy()).ranking(scores).auroc() == pytest.approx(0.5, abs=0.07)
    assert scores["risk"].quantile(0.9) < 2 * model.card.data.prevalence


def forecasting(seed, labels):
    """The hour before T0 falls for H and rises for C. Everyone has an episode hours later."""
    random, ramp = np.random.default_rng(seed), np.linspace(100, 75, 60)
    later = [85] * 120 + [50] * 35 + [85] * 100
    traces = [np.append(ramp if label == "H" else ramp[::-1], later) for label in labels]
    forecasts = pl.DataFrame({"label": list(labels)}).with_columns(
        patient_id=pl.Series(f"p{number:03}" for number in range(len(labels))), time=pl.lit(at(60))
    )
    return cohort_of([t + random.normal(0, 1, len(t)) for t in traces], forecasts=forecasts)


def test_the_paper_method_learns_from_forecasts_and_votes_for_both_classes():
    model = learn(forecasting(0, "HC" * 10), "paper", **SMALL_SEARCH)
    assert {voter.vote > 0 for voter in model.parameters.patterns} == {True, False}
    scores = score_cohort(forecasting(1, "HHCHCC"), model, Policy())
    at_t0 = scores.filter(pl.col("time") == at(59)).sort("patient_id")["risk"]
    assert "".join("H" if risk >= model.card.threshold else "C" for risk in at_t0) == "HHCHCC"


def test_forecasts_of_one_class_are_refused():
    with pytest.raises(CannotLabelError, match="12 H and 0 C"):
        learn(forecasting(0, "H" * 12), "paper")


def test_a_large_cohort_is_cut_to_whole_people(cohort):
    scores = training.train(cohort, Request(tuning={"max_minutes": 8000})).scores
    drawn = cohort.only(scores["patient_id"].unique())
    assert 8000 <= len(scores) == len(drawn.map) < 9000


@pytest.mark.parametrize("how", METHODS)
def test_too_few_episodes_are_refused_before_any_scoring(how, monkeypatch):
    monkeypatch.delattr(recording, "score_cohort")
    with pytest.raises(CannotLabelError, match="too few episodes: 3, where 10 are needed"):
        training.train(cohort_of(planted(0, patients=3)), how)


def test_cuff_readings_alone_cannot_be_labelled(cohort):
    sparse = cohort.map.gather_every(15).with_columns(source=pl.lit("cuff"))
    with pytest.raises(CannotLabelError, match="Cuff readings are too sparse"):
        learn(replace(cohort, map=sparse))


@pytest.mark.parametrize(
    ("method", "tuning", "cause"),
    [
        ("default", {"pattern": 0}, "no setting `pattern`"),
        ("default", {"alerts_per_day": 0}, "alerts_per_day"),
        ("paper", {"min_supports": [0.1], "max_supports": [0.2]}, "must be above"),
        ("paper", {"lengths": [1], "min_supports": [1]}, "No setting gives patterns"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(cohort, method, tuning, cause):
    with pytest.raises(InputError, match=cause):
        learn(cohort, method, **tuning)
