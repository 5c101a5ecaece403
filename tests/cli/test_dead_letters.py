from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import msgspec

from streams.events import Pressure
from streams.feeds.hl7_writer import to_hl7
from streams.kafka import clients
from streams.kafka.records import AHEAD, dead_letter

encode = msgspec.json.encode


def hours_old(hours):
    return Pressure("p1", datetime.now(UTC) - timedelta(hours=hours), 70)


def refuse(broker, *letters):
    producer = clients.producer(broker.settings)
    now = int(datetime.now(UTC).timestamp() * 1000)
    for offset, (topic, cause, value) in enumerate(letters):
        record = SimpleNamespace(
            offset=offset, timestamp=now, key=b"k", value=value, headers=[("site", b"north")]
        )
        letter = dead_letter(topic, 0, record, cause, f"why {cause}")
        producer.produce(broker.topics.dead_letters, encode(letter), b"k")
    assert producer.flush(30) == 0


def test_the_summary_counts_each_message_once_by_cause_and_shows_no_content(broker):
    bad = [(broker.topics.map, "not_json", b"Jane Doe %d" % n) for n in (1, 2, 3, 3)]
    refuse(broker, (broker.topics.hl7, "unknown_bed", b"Jane Doe"), *bad)
    summary = broker.run("dead-letters").stdout
    assert summary.index("3  not_json") < summary.index("1  unknown_bed")
    assert "why not_json" in summary
    assert "Jane" not in summary


def test_resending_gives_back_the_original_records_and_says_which_are_too_late(broker):
    raw, pressures = broker.topics.hl7, broker.topics.map
    fresh, old = (to_hl7(hours_old(hours))[1] for hours in (1, 7))
    refuse(
        broker,
        (raw, "unknown_bed", fresh),
        (raw, "unknown_bed", old),
        (raw, "too_large", b"x" * 700_000),
        (pressures, "not_json", b"{"),
        (pressures, "too_late", encode(hours_old(9))),
        (pressures, AHEAD, encode(hours_old(0))),
        ("gone", "malformed", b"MSH"),
    )
    report = broker.run("dead-letters", "--resend").stdout
    resent = [(m.key(), m.value(), m.headers()) for m in broker.read(raw)]
    assert resent == [(b"k", value, [("site", b"north")]) for value in (fresh, old)]
    assert broker.read(pressures) == []
    assert "1 of them are over 6 h old" in report
    assert f"{raw} partition 0 offset 1\n" in report
    assert report.count("Not sent: 1 ") == 5


def test_a_cause_that_is_held_back_is_sent_when_named_and_no_other_is(embedded):
    ahead = encode(hours_old(0))
    refuse(embedded, (embedded.topics.map, AHEAD, ahead), (embedded.topics.hl7, "bad_time", b"M"))
    embedded.run("dead-letters", "--resend", "--cause", AHEAD)
    assert [message.value() for message in embedded.read(embedded.topics.map)] == [ahead]
    assert embedded.read(embedded.topics.hl7) == []
