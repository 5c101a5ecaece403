from dataclasses import replace

import msgspec
import numpy as np
import polars as pl
import pytest

from streams.code_blue import default_method, superalarms
from streams.code_blue.judging import judge
from streams.code_blue.parameters import Standing, Triggers
from streams.code_blue.settings import DefaultSettings
from streams.code_blue.study import Study
from streams.code_blue.tokens import Token
from streams.code_blue.training import train, train_on
from streams.code_blue.vocabulary import series_of
from streams.cohort import Cohort
from streams.cohorts.simulation import simulate
from streams.cohorts.ward.catalogue import PLANTED
from streams.engine.policy import Policy
from streams.errors import InputError
from streams.learning.fit import CannotLabelError, Request
from tests.code_blue.builders import small_cohort
from tests.engine.fakes import START


@pytest.fixture(scope="module")
def cohort():
    cohort = simulate(30, 24 * 8, end=START, code_blues_per_bed_day=0.4)
    return replace(cohort, map=cohort.map.clear())


@pytest.fixture(scope="module")
def ward(cohort):
    return Study.of(cohort, Policy())


@pytest.fixture(scope="module")
def ward_fit(ward):
    return train_on(ward, DefaultSettings(), seed=0)


def patterns_of(fit):
    terms = fit.parameters.terms
    return [set(t.tokens) for t in terms if isinstance(t, Triggers) and len(t.tokens) > 1]


def names_in(fit):
    tokens = ([t.token] if isinstance(t, Standing) else t.tokens for t in fit.parameters.terms)
    return {token.name for own in tokens for token in own}


def held_out_auroc(study):
    folds = study.folds(2, seed=0)
    parameters = default_method.fit(study.only(folds == 0), DefaultSettings(), seed=0)
    scores = study.only(folds == 1).scores
    sums = study.tape.weighted_sums(parameters, scores["row"].to_numpy())
    return study.judge.ranking(scores.with_columns(risk=sums)).auroc((folds == 1) * 1.0)


def test_a_simulated_ward_gives_up_its_planted_patterns(ward, ward_fit):
    strongest = patterns_of(ward_fit)[:10]
    for alarms, high_lab in PLANTED.values():
        planted = {*(Token("alarm", name) for name in alarms), Token("flag", high_lab, "H")}
        assert any(pattern <= planted for pattern in strongest)
    assert held_out_auroc(ward) > 0.85


def test_shuffled_outcomes_give_no_skill(cohort, ward):
    stays = cohort.stays.sample(len(cohort.outcomes), shuffle=True, seed=0)
    part = pl.Series(np.random.default_rng(0).random(len(stays)))
    time = pl.col("admitted") + (pl.col("discharged") - pl.col("admitted")) * part
    shuffled = replace(cohort, outcomes=stays.select("patient_id", time=time, outcome=pl.lit("x")))
    study = Study.on_tape(judge(shuffled, Policy()), ward.tape)
    assert held_out_auroc(study) == pytest.approx(0.5, abs=0.12)


def test_the_same_seed_gives_the_same_model_and_its_mean_risk_is_the_prevalence():
    first, second = (train(small_cohort(), Request(seed=3)) for _ in range(2))
    assert msgspec.json.encode(first.parameters) == msgspec.json.encode(second.parameters)
    assert first.scores["risk"].mean() == pytest.approx(first.prevalence, rel=0.01)
    assert (first.events, first.outcome, first.stand_in) == (30, "code_blue", False)


def test_nothing_abnormal_lowers_the_risk(ward_fit):
    terms = ward_fit.parameters.terms
    assert {term.token.kind for term in terms if term.weight < 0} == {"measured"}


@pytest.mark.parametrize("name", ["ASYSTOLE", "V-Fib", "VF", "Vent Fib/Tach"])
def test_a_crisis_alarm_is_not_a_predictor(name):
    offered = series_of(Study.of(small_cohort(last_alarm=name), Policy()))
    assert [one.name for one in offered] == ["BP_SYS_LOW", "HR_HIGH", "PVC", "RESP_HIGH", "lactate"]


def test_another_alarm_is_a_predictor_unless_it_is_named_a_crisis():
    cohort = small_cohort(last_alarm="AFIB")
    assert "AFIB" in names_in(train(cohort, Request()))
    assert "AFIB" not in names_in(train(cohort, Request(tuning={"crisis_alarms": ["afib"]})))


def test_an_alarm_that_sounds_only_within_the_gap_is_not_learned():
    cohort = small_cohort(last_alarm="AFIB")
    assert "AFIB" not in names_in(train(cohort, Request(tuning={"gap_minutes": 90})))


def test_patterns_and_the_ordering_of_labs_can_each_be_left_out():
    cohort = small_cohort()
    whole, bare = (train(cohort, Request(tuning={"patterns": b, "ordering": b})) for b in (1, 0))
    assert patterns_of(whole)
    assert not patterns_of(bare)
    assert [any("measured" in t.text for t in f.parameters.terms) for f in (whole, bare)] == [1, 0]


@pytest.mark.parametrize("table", ["alarms", "labs"])
def test_a_cohort_with_only_alarms_or_only_labs_is_learned_from(table):
    cohort = small_cohort()
    cohort = replace(cohort, **{table: getattr(cohort, table).clear()})
    assert judge(cohort, Policy()).ranking(train(cohort, Request()).scores).auroc() > 0.9


@pytest.mark.parametrize(
    ("lacking", "cause"),
    [
        (small_cohort(cases=4), "4 people with an outcome and 90 without, and at least 10"),
        (small_cohort(controls=2), "30 people with an outcome and 2 without"),
        (Cohort.of("bare", alarms=small_cohort().alarms), "no `outcomes`"),
        (Cohort.of("bare", outcomes=small_cohort().outcomes), "no `alarms` or `labs`"),
    ],
)
def test_a_cohort_that_cannot_teach_says_what_it_lacks(lacking, cause):
    with pytest.raises(CannotLabelError, match=cause):
        train(lacking, Request())


@pytest.mark.parametrize("method", ["default", "paper"])
def test_cases_with_no_alarms_or_labs_get_a_message(method):
    cohort = small_cohort()
    of_control = ~pl.col("patient_id").is_in(cohort.outcomes["patient_id"].implode())
    cohort = replace(cohort, alarms=cohort.alarms.filter(of_control), labs=cohort.labs.clear())
    with pytest.raises(CannotLabelError):
        train(cohort, Request(method))


def test_too_many_patterns_get_a_message_that_says_what_to_change(ward, monkeypatch):
    monkeypatch.setattr(superalarms, "MOST_ITEMSETS", 50)
    with pytest.raises(InputError, match="Raise `supports`"):
        train_on(ward, DefaultSettings(supports=(0.01,)), seed=0)


def test_an_unknown_setting_is_refused():
    with pytest.raises(InputError, match="no setting `suport`"):
        train(small_cohort(), Request(tuning={"suport": 0.1}))
