import random

import pytest

from streams.events import event_order
from streams.kafka import merge
from streams.kafka.merge import Batch, Merge, in_order
from tests.engine.fakes import alarm, lab, reading, stay, trace

KINDS = ("stay", "lab", "alarm", "map")


def batch(*events):
    return Batch(list(events), [event.time.timestamp() for event in events], list(events))


def released(merger, **options):
    return in_order(merger.release(**options).values())


def random_events(rng):
    """Few times and patients, so that most events tie with another."""
    makers = [
        lambda t, p: reading(t, 70.0, p, source=rng.choice(["arterial", "cuff"])),
        lambda t, p: alarm(t, rng.choice("AB"), rng.choice([None, 1.0]), p),
        lambda t, p: lab(t, rng.choice("AB"), rng.choice([1.0, 2.0]), p),
        lambda t, p: stay(t, rng.choice(["admit", "transfer", "discharge"]), p),
    ]
    return [rng.choice(makers)(rng.randrange(12), rng.choice("pq")) for _ in range(60)]


@pytest.mark.parametrize("seed", range(50))
def test_however_lanes_are_read_the_result_is_a_plain_sort(seed):
    rng = random.Random(seed)
    events = random_events(rng)
    unread = {k: sorted((e for e in events if e.kind == k), key=lambda e: e.time) for k in KINDS}
    merger, result = Merge(KINDS), []
    while unread:
        kind, count = rng.choice(list(unread)), rng.randrange(8)
        merger.add(kind, batch(*unread[kind][:count]))
        del unread[kind][:count]
        if not unread[kind]:
            merger.drained(kind)
            del unread[kind]
        result += released(merger)
    assert list(map(event_order, result)) == sorted(map(event_order, events))
    assert {id(event) for event in result} == {id(event) for event in events}


def test_nothing_passes_a_lane_that_may_still_have_a_backlog():
    merger = Merge(["map", "lab"])
    merger.add("lab", batch(lab(5), lab(50)))
    merger.drained("lab")
    assert released(merger) == []
    merger.add("map", batch(reading(1, 70.0), reading(10, 70.0)))
    assert released(merger) == [reading(1, 70.0), lab(5)]


def test_a_live_record_waits_until_every_lane_is_found_drained_after_it_was_read():
    merger = Merge(["map", "lab"])
    merger.add("map", batch(reading(2, 70.0)), at=100)
    for lane in ("map", "lab"):
        merger.drained(lane, at=100)
    assert released(merger) == []
    merger.add("lab", batch(lab(1), lab(3)), at=101)
    for lane in ("map", "lab"):
        merger.drained(lane, at=101)
    assert released(merger) == [lab(1), reading(2, 70.0)]


def test_a_late_event_stays_behind_its_own_patients_records_but_not_behind_anothers():
    readings = batch(reading(10, 70.0, "p"), reading(1, 70.0, "p"), reading(2, 70.0, "q"))
    assert in_order([readings, batch(lab(3, patient="q"))]) == [
        reading(2, 70.0, "q"),
        lab(3, patient="q"),
        reading(10, 70.0, "p"),
        reading(1, 70.0, "p"),
    ]


def test_a_lane_far_ahead_is_paused_and_one_full_of_a_single_instant_still_moves(monkeypatch):
    monkeypatch.setattr(merge, "LANE_LIMIT", 3)
    merger = Merge(["map", "lab"])
    merger.add("lab", batch(*[lab(9)] * 3))
    merger.add("map", batch(*[reading(1, 70.0)] * 3))
    assert not merger.wants("map")
    assert released(merger) == [reading(1, 70.0)] * 3
    assert (merger.wants("map"), merger.wants("lab")) == (True, False)


def test_a_lane_that_goes_back_in_time_holds_the_others_back_with_it():
    merger = Merge(["map", "lab"])
    merger.add("map", batch(reading(99, 70.0, "p"), *trace(1, [70.0] * 9, patient="q")))
    merger.add("lab", batch(lab(5, patient="q"), lab(98, patient="q")))
    assert released(merger) == []


def test_a_span_limits_each_release():
    merger = Merge(["lab"])
    merger.add("lab", batch(lab(0), lab(1), lab(30)))
    merger.drained("lab")
    assert [released(merger, span=120) for _ in range(3)] == [[lab(0), lab(1)], [lab(30)], []]
