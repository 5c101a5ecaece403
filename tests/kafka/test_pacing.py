import pytest

from streams.kafka.pacing import paced
from tests.engine.fakes import at, minute_of, reading


def played(batches, speed, origin=None):
    """When each batch came out, on a clock that only sleeping moves."""
    slept = []
    batches = paced(batches, speed, origin, lambda: sum(slept), slept.append)
    return [(pytest.approx(sum(slept), abs=0.03), [*map(minute_of, b)]) for b in batches]


def test_events_go_out_when_due_at_the_speed_given_across_batches():
    batches = [[reading(0, 80), reading(0, 80), reading(1, 80)], [], [reading(10, 80)]]
    assert played(batches, speed=60) == [(0, [0, 0]), (1, [1]), (10, [10])]


def test_events_before_the_origin_go_out_at_once_and_none_before_its_time():
    events = [reading(minute, 80) for minute in (0, 4, 6)]
    assert played([events], speed=1, origin=at(5).timestamp()) == [(0, [0, 4]), (60, [6])]
