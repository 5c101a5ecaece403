"""What must hold for the example model, through the engine."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streams.models import EXAMPLES, load_models
from tests.engine.fakes import reading, trace
from tests.hypotension.patients import raised_at, risks, run


@pytest.fixture(scope="module")
def model():
    return load_models(EXAMPLES / "hypotension.json")[0]


@pytest.mark.parametrize("low", [35, 50])
@pytest.mark.parametrize("before", [5, 90, 1600])
def test_a_sudden_collapse_raises_at_its_third_reading(model, low, before):
    assert raised_at(model, trace(0, [85] * before + [low] * 3)) == [before + 2]


def test_a_collapse_behind_a_flush_and_a_gap_still_raises(model):
    assert raised_at(model, trace(0, [85] * 60 + [190, 0, 0, 45, 45, 45]))[0] <= 65


@pytest.mark.parametrize("every", [5, 15])
def test_a_collapse_on_a_line_that_is_charted_seldom_raises_at_once(model, every):
    events = [reading(n * every, value) for n, value in enumerate([85] * 10 + [45])]
    assert raised_at(model, events) == [10 * every]


@pytest.mark.parametrize("low", [35, 50, 55])
def test_a_patient_admitted_low_raises_at_once(model, low):
    assert raised_at(model, trace(0, [low])) == [0]


@pytest.mark.parametrize("every", [1, 5, 60])
def test_a_cuff_at_45_raises_at_once(model, every):
    events = [reading(n * every, v, source="cuff") for n, v in enumerate([85] * 8 + [45])]
    assert raised_at(model, events) == [8 * every]


@pytest.mark.parametrize("artefact", [[], [11], [45], [199], [40, 15], [50, 0, 0, 0, 30]])
@pytest.mark.parametrize("before", [4, 200])
def test_a_steady_85_never_raises_whatever_brief_artefact_it_has(model, artefact, before):
    assert raised_at(model, trace(0, [85] * before + artefact + [85] * 200)) == []


@pytest.mark.parametrize("before", [1, 2, 3])
def test_one_bad_minute_just_after_admission_does_not_raise(model, before):
    assert raised_at(model, trace(0, [85] * before + [15] + [85] * 20)) == []


@pytest.mark.parametrize("low", [40, 50, 58])
def test_risk_stays_over_the_threshold_throughout_an_episode(model, low):
    noise = np.random.default_rng(0).normal(0, 0.5, 300)
    during = risks(model, [85] * 600 + (low + noise).tolist())[600:]
    assert min(during[2 if low <= 50 else 30 :]) >= model.card.threshold


@pytest.mark.parametrize("minutes", [1, 3, 10, 45, 200])
def test_risk_never_falls_as_the_pressure_reached_gets_lower(model, minutes):
    last = [risks(model, [85] * 130 + [level] * minutes)[-1] for level in range(110, 15, -5)]
    assert last == sorted(last)
    assert last[0] < last[-1]


@settings(max_examples=40)
@given(st.integers(0, 1000), st.integers(1, 200), st.integers(1, 25))
def test_any_trace_is_riskier_when_all_of_it_is_lower(model, seed, minutes, lower):
    values = (75 + np.random.default_rng(seed).normal(0, 2, minutes).cumsum()).clip(40).round()
    assert np.all(np.subtract(risks(model, values - lower), risks(model, values)) >= 0)


@pytest.mark.parametrize("level", [62, 72, 85])
def test_risk_does_not_tell_how_long_a_steady_patient_has_been_watched(model, level):
    steady = risks(model, [level] * 1600)
    # A pattern needs a little time to appear in.
    assert len(set(steady[40:])) == 1


def test_noisy_readings_each_second_score_about_as_their_minute_means(model):
    course = np.interp(np.arange(120 * 60), [0, 3600, 7200], [85, 75, 58])
    noisy = course + np.random.default_rng(0).normal(0, 3, len(course))
    events = [reading(second / 60, value) for second, value in enumerate(noisy.tolist())]
    by_second = np.array([score.risk for score in run(model, events).scores])
    by_minute = np.array(risks(model, noisy.reshape(-1, 60).mean(axis=1)))
    assert np.median(np.abs(np.log(by_second / by_minute))) < 0.25
    assert np.abs(by_second - by_minute).max() < 0.08


def test_an_alert_gives_its_reasons_in_clinical_words(model):
    alert = run(model, trace(0, [85] * 60 + [45] * 3)).alerts[0]
    shares = [reason.share for reason in alert.evidence.reasons]
    assert alert.evidence.reasons[0].text == "Smoothed MAP is 45 mmHg"
    assert shares == sorted(shares, reverse=True)
    assert 0.9 < sum(shares) < 1.01
