import pytest

from streams.engine.engine import Engine
from streams.engine.policy import Policy
from streams.events import event_order
from tests.engine.fakes import CountModel, LevelModel, alarm, at, lab, reading, stay, story, trace


def pressure_story(events, **policy):
    return story(Engine([LevelModel()], Policy(**policy)).apply(events).alerts)


def events_story(events):
    return story(Engine([CountModel()]).apply(sorted(events, key=event_order)).alerts)


def test_a_steady_patient_is_scored_every_minute_and_never_alerted():
    out = Engine([LevelModel()]).apply(trace(0, [85] * 90))
    assert [score.risk for score in out.scores] == [0.1] * 90
    assert out.alerts == []


def test_a_risk_that_hovers_round_the_threshold_is_raised_once():
    assert pressure_story(trace(0, [64, 68] * 60)) == [(0, "raised", "threshold")]


def test_an_alert_clears_only_after_the_improvement_has_lasted():
    values = [64] * 5 + [85] * 10 + [68] + [85] * 20
    assert pressure_story(trace(0, values)) == [
        (0, "raised", "threshold"),
        (31, "cleared", "improved"),
    ]


def test_the_quiet_period_delays_a_repeat_but_does_not_lose_it():
    values = [64] + [85] * 17 + [64] * 20
    assert pressure_story(trace(0, values))[1:] == [
        (16, "cleared", "improved"),
        (30, "raised", "threshold"),
    ]


@pytest.mark.parametrize("between", [[64] * 17, [85] * 17], ids=["standing", "cleared"])
def test_the_quiet_period_never_hides_a_worsening(between):
    assert pressure_story(trace(0, [64, *between, 50]))[-1] == (18, "raised", "worsening")


def test_a_risk_near_certainty_is_not_raised_over_and_over():
    assert pressure_story(trace(0, [44, 41, 40.2, 40])) == [(0, "raised", "threshold")]


def test_an_early_peak_does_not_hide_a_later_one():
    values = [45] + [65] * 60 + [50]
    assert pressure_story(trace(0, values))[-1] == (61, "raised", "worsening")


def test_a_sudden_collapse_is_raised_at_once_and_then_ongoing():
    assert pressure_story(trace(0, [85] * 30 + [35] * 10)) == [
        (30, "raised", "threshold"),
        (35, "ongoing", "low_pressure"),
    ]


def test_a_collapse_to_a_flat_trace_is_not_taken_for_an_artefact():
    events = trace(0, [85] * 5) + trace(5, [22] * 10, systolic=22.0, diastolic=22.0)
    assert (10, "ongoing", "low_pressure") in pressure_story(events)


def test_a_patient_admitted_low_is_ongoing_even_if_the_model_sees_no_risk():
    out = Engine([LevelModel(threshold=1)]).apply([stay(0, "admit"), *trace(0, [55] * 70)])
    assert story(out.alerts) == [(5, "ongoing", "low_pressure"), (65, "ongoing", "still_low")]
    assert out.alerts[0].evidence.summary == "MAP is 55 mmHg, and has been 60 or less for 5 min."


def test_a_further_fall_is_published_while_ongoing():
    assert pressure_story(trace(0, [58] * 10 + [47]))[-1] == (10, "ongoing", "worsening")


@pytest.mark.parametrize(
    ("recovered_to", "end"), [(85, ("cleared", "improved")), (63, ("raised", "still_at_risk"))]
)
def test_ongoing_ends_when_pressure_has_stayed_up(recovered_to, end):
    assert pressure_story(trace(0, [55] * 10 + [recovered_to] * 30))[-1] == (26, *end)


def test_leads_coming_off_during_an_alert_give_no_signal_and_no_clearing():
    unplugged = [e for m in range(5, 60) for e in (reading(m, 0), alarm(m, "OFF", technical=True))]
    out = Engine([LevelModel()]).apply(trace(0, [63] * 5) + unplugged + trace(60, [85] * 16))
    assert story(out.alerts) == [
        (0, "raised", "threshold"),
        (14, "no_signal", "silence"),
        (60, "raised", "signal_restored"),
        (75, "cleared", "improved"),
    ]
    assert out.alerts[1].risk is None
    assert "never cleared" in out.alerts[1].evidence.summary


def test_a_signal_that_comes_back_normal_is_not_said_to_have_stayed_low():
    alert = Engine([LevelModel()]).apply([*trace(0, [50] * 10), reading(60, 85)]).alerts[-1]
    assert (alert.state, alert.cause) == ("ongoing", "signal_restored")
    assert alert.evidence.summary == "MAP is 85 mmHg, and was low when the signal was lost."


def test_a_tick_and_the_next_event_reveal_the_same_no_signal():
    ticked, waited = Engine([LevelModel()]), Engine([LevelModel()])
    ticked.apply([reading(0, 85)])
    by_tick = ticked.tick(at(11).timestamp())
    by_event = waited.apply([reading(0, 85), reading(50, 85)])
    assert story(by_event.alerts) == [
        (10, "no_signal", "silence"),
        (50, "restored", "signal_restored"),
    ]
    assert (by_tick.alerts, by_tick.scores) == (by_event.alerts[:1], [])


def test_a_cuff_holds_for_four_hours_and_its_risks_are_not_validated():
    out = Engine([LevelModel()]).apply([reading(m, 62, source="cuff") for m in (0, 240, 500)])
    assert story(out.alerts)[:2] == [(0, "raised", "threshold"), (480, "no_signal", "silence")]
    assert not any(output.validated for output in out.scores + out.alerts)


def test_an_admitted_patient_who_is_never_heard_from_is_no_signal():
    engine = Engine([LevelModel(), CountModel()])
    engine.apply([stay(0, "admit")])
    assert story(engine.tick(at(300).timestamp()).alerts) == [(240, "no_signal", "silence")] * 2


BURST = [alarm(0, name) for name in "ABCD"]


def test_code_blue_is_scored_after_each_event_and_every_quarter_hour_of_readings():
    out = Engine([CountModel()]).apply([alarm(0), lab(1), *trace(2, [85] * 31)])
    assert [score.time for score in out.scores] == [at(0), at(1), at(16), at(31)]


def test_labs_alone_never_clear_an_alert():
    normal_labs = [lab(minute, flag="N") for minute in range(60, 600, 60)]
    assert events_story(BURST + normal_labs) == [(0, "raised", "threshold")]


def test_technical_alarms_are_signs_of_life_that_let_an_alert_clear():
    signs = [alarm(minute, "BATTERY", technical=True) for minute in range(15, 200, 15)]
    assert events_story(BURST + signs)[-1] == (105, "cleared", "improved")


def test_low_pressure_forbids_clearing_a_code_blue_alert():
    assert events_story(BURST + trace(1, [55] * 400)) == [(0, "raised", "threshold")]


def test_worsenings_within_one_lab_panel_have_ids_of_their_own():
    alerts = Engine([CountModel(0.2)]).apply([lab(0, f"t{i}") for i in range(12)]).alerts
    assert [alert.level for alert in alerts] == [1, 2, 3]
    assert len({alert.id for alert in alerts}) == 3


def test_evidence_carries_the_recent_values_behind_its_reasons():
    events = [alarm(0, "HR_HIGH", 131), lab(0, unit="mmol/L"), alarm(0, "HR_HIGH", 140)]
    [alert] = Engine([CountModel()]).apply(events).alerts
    assert alert.evidence.summary == "Risk of code blue within 12 h is 50.0%."
    assert [(v.name, v.value, v.unit) for v in alert.evidence.recent] == [
        ("HR_HIGH", 131, None),
        ("HR_HIGH", 140, None),
        ("lactate", 4, "mmol/L"),
    ]
