import pytest

from streams.engine.engine import Engine
from streams.events import Stay
from tests.engine.fakes import CountModel, LevelModel
from tests.feeds.messages import (
    LACTATE,
    adt,
    at,
    bundle,
    events_of,
    observation,
    obx,
    oru,
    pressure,
    stamp,
)

CHILD, ADULT, TODAY = "20190101", "19600101", "20260302"


def monitor(minutes, born):
    return pressure(minutes, patient=f"A^^^^MR||||{born}")


def laboratory(minutes, born):
    return oru(obx(LACTATE, 2, "mmol/L"), patient=f"A^^^^MR||||{born}", sent=stamp(minutes))


def scored_minutes(*messages):
    scores = Engine([LevelModel(), CountModel()]).apply(events_of(*messages)).scores
    return sorted({(score.time - at(0)).total_seconds() / 60 for score in scores})


def test_a_child_known_only_to_a_monitor_is_introduced_hourly_and_not_scored():
    readings = [monitor(minutes, CHILD) for minutes in (0, 1, 59, 60)]
    stays = [event for event in events_of(*readings) if isinstance(event, Stay)]
    assert stays == [Stay("A", at(minutes), "transfer", age=7) for minutes in (0, 60)]
    assert scored_minutes(*readings) == []


def test_a_child_in_a_fhir_bundle_is_not_scored():
    patient = {"resourceType": "Patient", "id": "FAKE-1", "birthDate": "2019-01-01"}
    assert scored_minutes(bundle(patient, observation("76214-6", 50))) == []


def test_a_child_is_not_scored_after_the_engine_has_forgotten_the_admission():
    assert scored_minutes(adt("A01", 0, "A", born=CHILD), laboratory(6000, "")) == []


def test_a_newborns_date_is_believed_from_a_laboratory_but_not_from_a_monitor():
    assert scored_minutes(laboratory(0, TODAY)) == []
    assert scored_minutes(monitor(0, TODAY)) == [0]


@pytest.mark.parametrize("correction", [adt("A01", 1, "A", born=ADULT), monitor(1, ADULT)])
def test_a_wrong_date_on_a_monitor_yields_to_any_word_that_the_patient_is_adult(correction):
    scored = scored_minutes(monitor(0, CHILD), correction, monitor(2, CHILD), monitor(99, CHILD))
    assert (0 in scored, scored[-2:]) == (False, [2, 99])


def test_an_adults_birth_date_adds_no_event():
    assert [event.kind for event in events_of(monitor(0, ADULT))] == ["map"]
