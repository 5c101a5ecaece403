from datetime import UTC, datetime

import pytest

from streams.feeds.intake import Intake
from streams.feeds.site import Site
from tests.feeds.messages import (
    ABP_MEAN,
    HEART_RATE,
    at,
    causes,
    events_of,
    obx,
    only,
    oru,
    pressure,
    read,
    stamp,
)


def timed(own="", group="", sent=""):
    return oru(obx(ABP_MEAN, 70, time=own), obr={7: group}, sent=sent)


def test_the_observations_time_outranks_its_groups_and_that_the_messages():
    assert only(timed(stamp(-2), stamp(-1), stamp(0))).time == at(-2)
    assert only(timed("", stamp(-1), stamp(0))).time == at(-1)
    assert only(timed("", "", stamp(0))).time == at(0)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("202603021300+0100", 0),
        ("20260302063007-0530", 7),
        ("20260302120007.25+0000", 7.25),
        ("20260302200007250+0800", 7.25),
        ("20260302120007+0000^S", 7),
        ("2026-03-02T12:00:07Z", 7),
    ],
)
def test_each_precision_is_read(text, seconds):
    assert only(timed(text)).time == at(seconds / 60)


def test_a_time_with_no_zone_takes_the_headers_offset_and_else_the_sites():
    tokyo = {"timezone": "Asia/Tokyo"}
    assert only(timed("202603021300", sent="202603021305+0100"), **tokyo).time == at(0)
    assert only(timed("202603022100", sent="202603022105"), **tokyo).time == at(0)


def test_a_missing_zone_is_never_taken_for_utc():
    assert causes(read(timed(sent="202603021200"))) == ["no_timezone"]


@pytest.mark.parametrize("text", ["20260302", "20261302120000", "noon", "00000000000000"])
def test_an_unusable_time_is_refused_rather_than_replaced(text):
    assert causes(read(timed(text, sent=stamp(0)), timezone="UTC")) == ["bad_time"]


def autumn(hour, minute):
    return datetime(2026, 10, 25, hour, minute, tzinfo=UTC)


@pytest.mark.parametrize("hour", [0, 1])
def test_the_repeated_hour_is_settled_by_when_the_record_was_published(hour):
    text = timed("202610250210", sent="202610250211")
    (event,) = read(text, received=autumn(hour, 50), timezone="Europe/Paris").events
    assert event.time == autumn(hour, 10)


def test_the_repeated_hour_in_an_archive_is_settled_by_the_message_before():
    parse, previous, times = Intake(Site(timezone="Europe/Paris")).parse, None, []
    for clock in ("0150", "0210", "0250", "0210", "0250", "0310"):
        previous = parse(timed(sent=f"20261025{clock}").encode(), None, previous).time
        times.append(previous)
    assert [(t - times[0]) / 60 for t in times] == [0, 20, 60, 80, 120, 140]


@pytest.mark.parametrize("minutes", [60, 525_600])
def test_a_clock_that_is_ahead_is_refused(minutes):
    assert causes(read(pressure(minutes), received=at(0))) == ["ahead"]


def test_one_sign_of_life_from_next_year_does_not_hold_back_the_next():
    beats = [oru(obx(HEART_RATE, 80), sent=stamp(minutes)) for minutes in (525_600, 1)]
    assert events_of(*beats)[-1].time == at(1)


def test_zeros_in_place_of_a_groups_time_are_no_time():
    assert only(timed(group="0", sent=stamp(3))).time == at(3)


@pytest.mark.parametrize(
    ("own", "sent", "expected"),
    [
        ("202610250150", "202610250205+0100", "2026-10-24T23:50Z"),
        ("202610250250", "202610250205+0100", "2026-10-25T00:50Z"),
        ("202610250204", "202610250205+0100", "2026-10-25T01:04Z"),
        ("202603290150", "202603290305+0200", "2026-03-29T00:50Z"),
    ],
)
def test_a_time_from_before_the_clocks_changed_keeps_the_offset_it_had(own, sent, expected):
    event = only(timed(own, sent=sent), timezone="Europe/Paris")
    assert event.time == datetime.fromisoformat(expected)
