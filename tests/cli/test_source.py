from datetime import UTC, datetime

import pytest

from streams.cli.source import Source, parse_moment
from streams.cohorts.from_events import cohort_from_events
from streams.cohorts.writing import write_cohort
from streams.errors import InputError
from tests.engine.fakes import at, trace
from tests.evaluation.tables import cohort, table


@pytest.mark.parametrize(
    ("text", "zone", "hour"),
    [
        ("2024-03-01", None, 0),
        ("2024-03-01", "America/New_York", 5),
        (" 2024-03-01t08:00z", "America/New_York", 8),
        ("2024-03-01 08:00", "Europe/Oslo", 7),
        ("2024-03-01 08:00", "europe/oslo", 7),
    ],
)
def test_dates_and_times_are_read_in_their_own_zone_or_the_one_given(text, zone, hour):
    assert parse_moment(text, "--from", zone) == datetime(2024, 3, 1, hour, tzinfo=UTC)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": "01/03/2024"}, "--from takes a date"),
        ({"end": "2024-03-01 08:00"}, "--to has no zone"),
        ({"start": "2024-03-01", "timezone": "Oslo"}, "not a time zone"),
        ({"start": "0001-01-01", "timezone": "Asia/Tokyo"}, "off the calendar"),
        ({"start": "2024-03-01", "end": "2024-03-01"}, "must be before"),
    ],
)
def test_a_range_that_is_ambiguous_or_empty_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        Source("ward", **options).span()


def test_a_range_cuts_a_folder_and_one_with_nothing_in_it_is_refused(tmp_path):
    write_cohort(cohort_from_events([trace(0, [80, 81, 82, 83])], "ward"), tmp_path / "w", "csv")
    source = Source(str(tmp_path / "w"), "2024-03-01T08:01Z", "2024-03-01T08:03Z")
    assert [e.map for batch in source.events() for e in batch if e.kind == "map"] == [81, 82]
    with pytest.raises(InputError, match="no events between"):
        Source(str(tmp_path / "w"), end="2020-01-01").cohort()


def test_a_stay_with_no_discharge_that_ended_before_the_range_is_no_control(tmp_path):
    stays = [("gone", 0, None), ("here", 0, None), ("back", 0, None), ("back", 30, None)]
    stays += [("quiet", 0, 50), ("new", 40, None)]
    alarms = [("gone", 5, "X"), ("here", 10, "X"), ("back", 5, "X"), ("back", 30, "X")]
    ward = cohort(
        stays=table("patient_id admitted discharged", *stays),
        alarms=table("patient_id time alarm", *alarms),
    )
    write_cohort(ward, tmp_path)
    kept = Source(str(tmp_path), at(10).isoformat()).to_label(None).stays
    expected = [("here", at(10)), ("back", at(30)), ("quiet", at(10)), ("new", at(40))]
    assert kept.select("patient_id", "admitted").rows() == expected
