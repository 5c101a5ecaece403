from types import SimpleNamespace

import msgspec
import pytest

from streams.kafka.records import MAX_EVENT_BYTES, DeadLetter, dead_letter, read_events
from tests.engine.fakes import START, alarm, lab, reading, stay

NOW = round(START.timestamp() * 1000)
GOOD = msgspec.json.encode(reading(0, 70.0))


def pressure(**fields):
    return msgspec.json.encode(msgspec.json.decode(GOOD) | {"patient_id": "SECRET"} | fields)


@pytest.mark.parametrize("event", [reading(0, 70.0), alarm(0), lab(0), stay(0, "admit")])
def test_each_kind_of_event_is_read_back(event):
    batch, refused = read_events(event.kind, [msgspec.json.encode(event)], [NOW], ["origin"], 5)
    assert (batch.items, batch.times, batch.origins) == ([event], [NOW / 1000], ["origin"])
    assert not refused


@pytest.mark.parametrize(
    ("value", "cause", "detail"),
    [
        (None, "empty", "no value"),
        (b"", "empty", "no value"),
        (b"SECRET", "not_json", "malformed"),
        (GOOD[:-1], "not_json", "truncated"),
        (GOOD.replace(b"p1", b"SECRET\xff"), "not_json", "UTF-8"),
        (b'{"x":' + b"[" * 30_000, "not_json", "nested"),
        (pressure(note="x" * MAX_EVENT_BYTES), "too_large", "at most"),
        (pressure(map="SECRET"), "invalid", "$.map"),
        (pressure(source="SECRET' - at `SECRET`\n"), "invalid", "$.source"),
        (pressure(time="2024-03-01T08:00:00"), "invalid", "timezone"),
        (pressure(time="0001-01-01T00:00:00Z"), "invalid", "1800"),
        (pressure(time="2024-03-01T08:05:01Z"), "ahead", "5 minutes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_record_is_refused_without_being_quoted_and_its_neighbours_go_on(
    value, cause, detail
):
    batch, (refusal,) = read_events("map", [GOOD, value, GOOD], [NOW] * 3, [0, 1, 2], 5)
    assert (batch.origins, len(batch.items), len(batch.times)) == ([0, 2], 2, 2)
    assert (refusal.origin, refusal.cause) == (1, cause)
    assert detail in refusal.detail
    assert "SECRET" not in refusal.detail


def test_an_event_is_merged_at_the_earlier_of_its_time_and_its_timestamp_if_it_has_one():
    values = [msgspec.json.encode(reading(minute, 70.0)) for minute in (-1, 4, 60)]
    batch, _ = read_events("map", values, [NOW, NOW, -1], [0, 1, 2], 5)
    assert [time - NOW / 1000 for time in batch.times] == [-60, 0, 3600]


def test_the_last_possible_date_is_refused_even_with_no_timestamp_to_be_ahead_of():
    _, (refusal,) = read_events("map", [pressure(time="9999-12-31T23:59:59-05:00")], [-1], [0], 5)
    assert refusal.cause == "invalid"


def letter_for(key, value, headers):
    record = SimpleNamespace(offset=7, timestamp=NOW, key=key, value=value, headers=headers)
    return msgspec.json.encode(dead_letter("icu.map", 3, record, "not_json", "why"))


def test_a_dead_letter_keeps_the_original_bytes():
    letter = msgspec.json.decode(letter_for(None, b"\xff\0", [("h", None)]), type=DeadLetter)
    original = None, [("h", None)], b"\xff\0"
    assert letter == DeadLetter("not_json", "why", "icu.map", 3, 7, NOW, *original)


@pytest.mark.parametrize("headers", [[("\0" * 8000, b"")], [("", b"")] * 100_000])
def test_a_dead_letter_fits_a_default_broker_whatever_it_is_about(headers):
    encoded = letter_for(b"k" * 2_000_000, b"v" * 2_000_000, headers)
    letter = msgspec.json.decode(encoded, type=DeadLetter)
    assert letter.truncated
    assert len(encoded) + len(letter.key) < 999_000
