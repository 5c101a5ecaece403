from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from streams.engine.codec import encode_state, state_decoder
from streams.engine.engine import Engine
from streams.engine.patient import Patient
from streams.events import Lab, Pressure
from tests.engine.fakes import CountModel, LevelModel, at


def test_neighbours_in_the_hour_that_summer_time_repeats_keep_their_own_times():
    first = datetime(2024, 10, 27, 1, 30, tzinfo=ZoneInfo("Europe/London"))
    times = [first, first.replace(fold=1)]
    events = [Pressure(f"p{number}", time, 80.0) for number, time in enumerate(times)]
    scores = Engine([LevelModel()]).apply(events).scores
    assert [score.time for score in scores] == [time.astimezone(UTC) for time in times]


@pytest.mark.parametrize(
    "placeholder",
    ["0001-01-01T00:00:00+01:00", "0001-01-01T00:00:00Z", "9999-12-31T23:59:59-05:00"],
)
def test_a_placeholder_for_the_collection_time_can_be_stored_and_ties_no_results(placeholder):
    engine, collected = Engine([CountModel()]), datetime.fromisoformat(placeholder)
    engine.apply([Lab("p", at(minute), "lactate", 4.0, collected=collected) for minute in (0, 60)])
    stored = state_decoder(Patient).decode(encode_state(engine.patients["p"]))
    assert [lab.collected for lab in stored.history.labs] == [None, None]
