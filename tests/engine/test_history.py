from collections import defaultdict
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.engine.engine import Engine
from streams.engine.policy import Policy
from tests.engine.fakes import CountModel, LevelModel, alarm, at, lab, reading, trace


def minutes_of(events, **policy):
    engine = Engine([LevelModel()], Policy(**policy))
    out = engine.apply(events)
    log = engine.patients["p1"].history.pressure
    return {round((t - at(0).timestamp()) / 60): mean for t, mean, _ in log.readings()}, out


def last_risk(events):
    return Engine([CountModel()]).apply(events).scores[-1].risk


@given(st.lists(st.tuples(st.sampled_from([1, 20, 60, 4000]), st.integers(-5, 250)), max_size=80))
def test_minutes_are_the_means_of_their_plausible_readings(steps):
    second, events, expected = 0, [], defaultdict(list)
    for gap, value in [*steps, (120, 80)]:
        second += gap
        events.append(reading(second / 60, value))
        if 10 < value < 200:
            expected[second // 60].append(value)
    minutes, out = minutes_of(events, history_hours=2)
    for minute, values in expected.items():
        if minute in minutes or minute > second // 60 - 120:
            assert minutes.pop(minute) == pytest.approx(fmean(values), abs=0.051)
    assert minutes == {}
    assert len(out.scores) == len(expected)


def test_a_flush_is_rejected_but_a_mean_beside_zeros_is_kept():
    events = [
        reading(0, 160, systolic=161.0, diastolic=160.0),
        reading(1, 80, systolic=0.0, diastolic=0.0),
    ]
    minutes, out = minutes_of(events)
    assert (minutes, out.ignored) == ({1: 80}, {("map", "artefact"): 1})


def test_a_late_reading_only_fills_an_empty_minute():
    minutes, out = minutes_of([reading(2, 80), reading(5, 81), *trace(1, [40, 41, 42])])
    assert minutes == {1: 40, 2: 80, 3: 42, 5: 81}
    assert len(out.scores) == 2


def test_the_line_outranks_the_cuff_within_a_minute():
    events = [reading(0.1, 60, source="cuff"), reading(0.2, 80), reading(0.3, 50, source="cuff")]
    assert minutes_of([*events, reading(1, 90)])[0] == {0: 80, 1: 90}


def test_an_event_over_six_hours_behind_is_refused():
    out = Engine([CountModel()]).apply([alarm(400), alarm(41), alarm(39)])
    assert out.refused == [(2, "too_late")]
    assert [score.time for score in out.scores] == [at(400), at(400)]


def test_one_reading_from_a_year_ago_does_not_blind_the_patient():
    out = Engine([LevelModel()]).apply([reading(-525_600, 80), *trace(0, [80] * 3)])
    assert [score.time for score in out.scores[1:]] == [at(0), at(1), at(2)]


def test_repeats_count_once():
    events = [alarm(0, value=120.0), alarm(0), lab(1), reading(2, 80, source="cuff")]
    engine = Engine([LevelModel(), CountModel()])
    engine.apply(events)
    again = engine.apply(events)
    assert again.scores == []
    assert again.ignored == {("alarm", "repeat"): 2, ("lab", "repeat"): 1, ("map", "repeat"): 1}


SAMPLE = {"collected": at(-30)}


@pytest.mark.parametrize(
    "revision",
    [lab(0, value=1.0, flag="N", status="C", **SAMPLE), lab(0, value=None, status="W", **SAMPLE)],
    ids=["corrected", "withdrawn"],
)
def test_a_revised_result_stops_counting_even_when_it_is_resent(revision):
    original = lab(0, **SAMPLE)
    assert last_risk([original]) == 0.25
    assert last_risk([original, revision, original]) == 0


def test_a_correction_leaves_other_samples_alone():
    other = lab(0, value=5.0, collected=at(-5))
    assert last_risk([lab(0, **SAMPLE), other, lab(0, value=None, status="W", **SAMPLE)]) == 0.25


def test_a_resent_correction_counts_once():
    corrections = [lab(m, value=6.0, status="corrected", **SAMPLE) for m in (10, 20)]
    out = Engine([CountModel()]).apply([lab(0, **SAMPLE), *corrections])
    assert out.ignored == {("lab", "repeat"): 1}


def test_a_final_result_replaces_its_preliminary_one():
    assert (
        last_risk([lab(0, status="P", **SAMPLE), lab(0, value=4.2, status="F", **SAMPLE)]) == 0.25
    )


def test_an_alarm_storm_is_capped():
    engine = Engine([CountModel()], Policy(history_cap=50))
    engine.apply([alarm(second / 60) for second in range(500)])
    assert len(engine.patients["p1"].history.alarm_names) == 50
