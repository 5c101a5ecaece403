import pytest

from streams.engine.engine import Engine
from streams.engine.policy import Policy
from tests.engine.fakes import CountModel, LevelModel, alarm, at, lab, reading, stay, story, trace

BURST = [alarm(1, name) for name in "ABCD"]


def test_discharge_clears_with_its_reason_and_the_state_is_then_forgotten():
    engine = Engine([CountModel()])
    out = engine.apply([stay(0, "admit", unit="MICU", bed="4"), *BURST, stay(9, "discharge")])
    assert story(out.alerts)[-1] == (9, "cleared", "discharged")
    assert (out.alerts[-1].unit, out.alerts[-1].bed) == ("MICU", "4")
    later = engine.tick(at(400).timestamp())
    assert (later.alerts, later.changed, engine.patients) == ([], {"p1"}, {})


def test_resent_events_and_trailing_labs_do_not_bring_a_discharged_patient_back():
    events = [stay(0, "admit"), *BURST, stay(9, "discharge")]
    engine = Engine([CountModel()])
    engine.apply(events)
    out = engine.apply([*events, lab(60)])
    assert (out.scores, out.alerts, out.ignored.total()) == ([], [], 7)


@pytest.mark.parametrize(
    "between",
    [
        [stay(9, "discharge"), stay(10, "admit")],
        [stay(10, "admit")],
        [stay(10, "admit"), stay(10, "discharge")],
        [stay(10, "admit"), stay(9, "discharge")],
    ],
    ids=["discharged", "never discharged", "discharged at the same time", "discharge late"],
)
def test_a_new_admission_starts_clean(between):
    engine = Engine([CountModel()])
    out = engine.apply([stay(0, "admit"), *BURST, *between, alarm(11)])
    assert out.scores[-1].risk == 0.25
    assert [alert.cause for alert in out.alerts] == ["threshold", "discharged"]
    assert engine.patients["p1"].admitted == at(10).timestamp()


@pytest.mark.parametrize("first", [[], [stay(0, "admit", encounter="e1")]], ids=["late", "update"])
def test_the_admission_of_the_stay_in_hand_keeps_a_standing_alert(first):
    events = [*first, *BURST, stay(2, "admit", encounter="e1"), alarm(3)]
    out = Engine([CountModel()]).apply(events)
    assert out.scores[-1].risk > 0.6
    assert len(out.alerts) == 1


@pytest.mark.parametrize("known", [{"age": 17.0}, {"unit": "Theatre"}])
def test_children_and_other_units_are_counted_and_not_scored(known):
    engine = Engine([LevelModel(), CountModel()], Policy(units=("micu",)))
    out = engine.apply([stay(0, "admit", **known), *BURST, *trace(2, [40] * 9)])
    assert out.scores + out.alerts + engine.tick(at(600).timestamp()).alerts == []
    assert out.ignored == {("alarm", "not_scored"): 4, ("map", "not_scored"): 9}


def test_a_transfer_into_a_scored_unit_scores_from_the_history():
    events = [stay(0, "admit", unit="ED"), *BURST, stay(1, "transfer", unit="MICU"), alarm(1, "E")]
    out = Engine([CountModel()], Policy(units=("micu",))).apply(events)
    assert [score.risk for score in out.scores] == [0.625]


def test_suspension_clears_and_silence_counts_from_the_resumption():
    engine = Engine([LevelModel()])
    out = engine.apply([reading(0, 62), stay(2, "suspend"), reading(3, 40), stay(200, "resume")])
    assert story(out.alerts) == [(0, "raised", "threshold"), (2, "cleared", "suspended")]
    assert story(engine.tick(at(220).timestamp()).alerts) == [(210, "no_signal", "silence")]


def test_state_expires_after_days_with_no_events():
    engine = Engine([LevelModel()])
    engine.apply([reading(0, 85)])
    out = engine.tick(at(10_000).timestamp())
    assert story(out.alerts) == [(10, "no_signal", "silence"), (72 * 60, "no_signal", "expired")]
    assert engine.patients == {}


MERGE = [
    *trace(0, [70, 71], patient="old"),
    *(alarm(2, name, patient="old") for name in "ABCD"),
    alarm(500, "Z", technical=True),
    stay(500, "merge", patient="old", into="p1"),
]


def test_a_merge_moves_even_old_history_without_scoring_the_past():
    engine = Engine([LevelModel(), CountModel()])
    out = engine.apply(MERGE)
    history = engine.patients["p1"].history
    assert (history.alarm_names, out.refused) == (list("ABCD"), [])
    assert [mean for _, mean, _ in history.pressure.readings()] == [71, 70]
    assert [score.time for score in out.scores if score.patient_id == "p1"] == [at(500)]
    assert story(out.alerts)[-1] == (500, "cleared", "merged")


def test_a_partitioned_engine_hands_the_history_on_to_the_same_effect():
    whole, part = Engine([CountModel()]), Engine([CountModel()], partitioned=True)
    whole.apply(MERGE)
    part.apply(part.apply(MERGE).forwarded)
    [score] = part.apply([alarm(501)]).scores
    assert [score] == whole.apply([alarm(501)]).scores
    assert score.risk > 0.25


@pytest.mark.parametrize("ending", ["discharge", "admit"])
def test_a_child_is_still_a_child_when_the_stay_ends(ending):
    events = [stay(0, "admit", age=6.0), stay(5, ending), *trace(6, [50] * 9)]
    assert Engine([LevelModel()]).apply(events).scores == []


def test_a_readmission_entered_after_later_readings_still_says_where_the_patient_is():
    paperwork = stay(3, "discharge"), stay(4, "admit", unit="MICU")
    events = [stay(0, "admit", unit="ED"), reading(9, 85), *paperwork, reading(10, 62)]
    assert [alert.unit for alert in Engine([LevelModel()]).apply(events).alerts] == ["MICU"]


def test_word_of_an_age_does_not_outdate_a_transfer_that_comes_late():
    events = [stay(5, "transfer", age=40.0), stay(3, "transfer", unit="MICU"), reading(6, 62)]
    assert [alert.unit for alert in Engine([LevelModel()]).apply(events).alerts] == ["MICU"]
