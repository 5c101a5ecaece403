from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from streams.engine.engine import Engine
from streams.events import Pressure
from tests.engine.fakes import LevelModel


def test_neighbours_in_the_hour_that_summer_time_repeats_keep_their_own_times():
    first = datetime(2024, 10, 27, 1, 30, tzinfo=ZoneInfo("Europe/London"))
    times = [first, first.replace(fold=1)]
    events = [Pressure(f"p{number}", time, 80.0) for number, time in enumerate(times)]
    scores = Engine([LevelModel()]).apply(events).scores
    assert [score.time for score in scores] == [time.astimezone(UTC) for time in times]
