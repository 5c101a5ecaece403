import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streams import cohort as module
from streams.cohort import SCHEMAS, Cohort
from streams.events import Alarm, Lab, Pressure, event_order
from tests.engine.fakes import at, minute_of


def cohort_of(**tables):
    frames = {
        table: pl.DataFrame(rows, schema=SCHEMAS[table]) for table, rows in tables.items() if rows
    }
    return Cohort.of("test", **frames)


def row(**fields):
    times = {key: at(fields[key]) for key in fields.keys() & {"time", "admitted", "discharged"}}
    return {"patient_id": "p1", **fields, **times}


def exclusion(start, end):
    return {"patient_id": "p1", "from": at(start), "to": end and at(end)}


def actions(cohort):
    return [(minute_of(event), event.action) for batch in cohort.events() for event in batch]


ids, times = st.sampled_from(["a", "b", "é"]), st.integers(0, 5).map(at)
names, values = st.sampled_from(["A", "a", "é", "Z"]), st.sampled_from([-1.0, 0.0, 2.5])
any_event = st.one_of(
    st.builds(Pressure, ids, times, values, source=st.sampled_from(["arterial", "cuff"])),
    st.builds(Alarm, ids, times, names, st.none() | values),
    st.builds(Lab, ids, times, names, values, collected=st.none() | times),
)


@settings(max_examples=40)
@given(events=st.lists(any_event, max_size=30), batch_size=st.integers(1, 9))
def test_events_come_in_full_batches_in_the_order_of_a_plain_sort(events, batch_size):
    tables = {
        table: [{c: getattr(e, c) for c in SCHEMAS[table]} for e in events if type(e) is kind]
        for table, kind in (("map", Pressure), ("alarms", Alarm), ("labs", Lab))
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "_WINDOW_ROWS", 3)
        batches = list(cohort_of(**tables).events(batch_size))
    assert [event for batch in batches for event in batch] == sorted(
        events, key=lambda event: (event_order(event), event.patient_id)
    )
    assert all(len(batch) == batch_size for batch in batches[:-1])


def test_overlapping_and_touching_exclusions_are_one_and_an_empty_one_is_none():
    spans = [(5, 8), (0, 10), (10, 12), (20, 20), (30, None), (35, 40)]
    cohort = cohort_of(exclusions=[exclusion(*span) for span in spans])
    assert actions(cohort) == [(0, "suspend"), (12, "resume"), (30, "suspend")]


def test_a_readmission_at_the_discharge_is_not_ended_by_it_and_stays_excluded():
    stays = [row(admitted=10, discharged=20), row(admitted=0, discharged=10)]
    assert actions(cohort_of(stays=stays, exclusions=[exclusion(5, 15)])) == [
        (0, "admit"),
        (5, "suspend"),
        (10, "admit"),
        (10, "suspend"),
        (15, "resume"),
        (20, "discharge"),
    ]


def test_a_range_keeps_what_was_known_of_a_stay_and_nothing_later():
    cohort = cohort_of(
        stays=[row(admitted=0, discharged=50, age=70.0, unit="ED"), row(admitted=60)],
        movements=[
            row(time=5, action="transfer", unit="ICU"),
            row(time=40, action="transfer", unit="Ward"),
        ],
        alarms=[row(time=minute, alarm="X") for minute in (9, 10, 29, 30)],
    )
    admit, transfer, *alarms = next(cohort.between(at(10), at(30)).events())
    assert (admit.time, admit.age, transfer.time, transfer.unit) == (at(10), 70, at(10), "ICU")
    assert [minute_of(alarm) for alarm in alarms] == [10, 29]
