import io

import pytest
from rich.console import Console

from streams.engine.engine import Engine
from streams.events import event_order
from streams.kafka.board.drawing import draw
from streams.kafka.board.ward import TREND_STEPS, Ward
from streams.kafka.board.words import alert_line
from tests.engine.fakes import CountModel, LevelModel, alarm, at, reading, stay, trace


def ward_of(events, until=None, alerts_first=False):
    engine = Engine([LevelModel(), CountModel()])
    out = engine.apply(sorted(events, key=event_order))
    alerts = out.alerts + (engine.tick(at(until).timestamp()).alerts if until else [])
    ward = Ward()
    steps = [
        lambda: [ward.add_stay(event) for event in events if event.kind == "stay"],
        lambda: [ward.add_score(score) for score in out.scores],
        lambda: [ward.add_alert(alert, stale=False) for alert in alerts],
    ]
    for step in reversed(steps) if alerts_first else steps:
        step()
    return ward


def drawn(ward, width=120, height=40, quiet_seconds=0):
    console = Console(file=io.StringIO(), width=width)
    console.print(draw(ward, width, height, "test", quiet_seconds))
    return console.file.getvalue()


def row_of(text, patient):
    return next(line for line in text.splitlines() if line.strip().startswith(patient))


@pytest.mark.parametrize("alerts_first", [False, True])
def test_patients_are_ranked_ongoing_raised_no_signal_then_by_risk(alerts_first):
    levels = {"calm": 88, "near": 70, "raised": 62, "low": 50}
    events = [e for name, level in levels.items() for e in trace(0, [level] * 30, patient=name)]
    ward = ward_of([*events, reading(0, 90, "silent")], 30, alerts_first)
    assert [r.patient_id for r in ward.by_risk()] == ["low", "raised", "silent", "near", "calm"]


def test_no_signal_shows_no_risk_and_says_when_an_alert_was_never_cleared():
    ward = ward_of([reading(0, 89, "calm"), reading(0, 62, "ill")], until=30)
    text = drawn(ward)
    assert "NO SIGNAL" in row_of(text, "calm")
    assert "2.0%" not in text
    assert "NO SIGNAL not cleared" in row_of(text, "ill")
    assert ward.by_risk()[0].patient_id == "ill"


def test_a_predictor_with_nothing_to_go_on_is_not_scored_rather_than_low():
    text = drawn(ward_of([alarm(0, patient="no-line"), reading(0, 80)]))
    assert "not scored" in row_of(text, "no-line")


def test_an_alert_cleared_because_its_model_was_removed_leaves_no_risk_on_show():
    engine, ward = Engine([LevelModel()]), Ward()
    out = engine.apply([reading(0, 62)])
    engine.use_models([])
    for alert in out.alerts + engine.tick(at(1).timestamp()).alerts:
        ward.add_alert(alert, stale=False)
    ward.add_score(out.scores[0])
    assert "not scored" in row_of(drawn(ward), "p1")
    ward.add_score(Engine([LevelModel()]).apply([reading(2, 85)]).scores[0])
    assert "10%" in row_of(drawn(ward), "p1")


@pytest.mark.parametrize("alerts_first", [False, True])
def test_the_discharged_leave_the_readmitted_return_and_the_suspended_show_no_risk(alerts_first):
    events = [reading(0, 62, name) for name in ("gone", "back", "theatre")]
    events += [stay(1, "discharge", "gone"), stay(1, "discharge", "back")]
    events += [stay(1, "suspend", "theatre"), stay(2, "admit", "back", unit="CCU", bed="4")]
    text = drawn(ward_of([*events, reading(3, 85, "back")], alerts_first=alerts_first))
    assert "gone" not in text
    assert "CCU 4" in row_of(text, "back")
    assert "10%" in row_of(text, "back")
    assert "suspended" in row_of(text, "theatre")
    assert "%" not in row_of(text, "theatre")


def test_a_discharge_that_the_worker_has_not_acted_on_hides_no_alert():
    ward = ward_of([reading(0, 62)])
    ward.add_stay(stay(5, "discharge"))
    assert "RAISED" in row_of(drawn(ward), "p1")


def test_a_discharge_read_far_ahead_of_the_scores_does_not_hide_the_patient_yet():
    ward = ward_of([reading(0, 85)])
    ward.add_stay(stay(300, "discharge"))
    ward.add_stay(stay(300, "discharge", "never scored"))
    assert [row.patient_id for row in ward.by_risk()] == ["p1"]


def test_a_cuff_risk_is_marked_and_evidence_is_shown():
    text = drawn(ward_of([reading(0, 62, source="cuff")]))
    assert "56%*" in row_of(text, "p1")
    assert "* From cuff readings" in text
    assert "100%  low pressure" in text
    assert "MAP 62 mmHg" in text


def test_old_risks_are_called_old_when_scores_stop():
    ward = ward_of([reading(0, 85)])
    assert "NO SCORES" not in drawn(ward, quiet_seconds=60)
    assert "NO SCORES FOR 10 MIN" in drawn(ward, quiet_seconds=600)


def test_a_trend_keeps_each_steps_peak_shows_gaps_and_does_not_grow():
    ward = ward_of([*trace(0, [80] * 600), reading(630, 65), reading(631, 85)])
    track = ward.by_risk()[0].tracks["hypotension"]
    assert track.trend()[-4:] == [0.2, None, None, 0.5]
    assert len(track.peaks) == TREND_STEPS


def test_patients_long_gone_are_forgotten_but_not_those_with_an_alert():
    ward = ward_of([reading(0, 85, "old"), reading(0, 62, "ill"), reading(9, 85, "new")])
    ward.forget_before(at(5).timestamp())
    assert [row.patient_id for row in ward.by_risk()] == ["ill", "new"]


@pytest.mark.parametrize(("width", "height"), [(80, 24), (60, 12), (200, 60)])
def test_the_board_fits_its_terminal_and_counts_the_alerts_that_do_not(width, height):
    text = drawn(ward_of([reading(0, 62, f"p{n}") for n in range(100)]), width, height)
    assert len(text.splitlines()) <= height
    hidden = 100 - text.count("RAISED")
    assert f"and {hidden} more, {hidden} with an alert" in text


def test_markup_and_escape_codes_from_a_topic_stay_text():
    name = "[red]x\x1b[2J\n"
    events = [stay(0, "admit", name, bed="[/]"), *(alarm(n, name, patient=name) for n in range(5))]
    ward = ward_of(events)
    for text in (drawn(ward), alert_line(ward.by_risk()[0].tracks["code_blue"].alert)):
        assert r"[red]x\x1b[2J\n" in text
        assert "[/]" in text
        assert "\x1b" not in text
