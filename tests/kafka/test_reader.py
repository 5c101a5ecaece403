import msgspec
from confluent_kafka import OFFSET_BEGINNING, TopicPartition

from streams.engine.engine import Engine
from streams.kafka import clients
from streams.kafka.reader import Accepted, AlertReader
from tests.engine.fakes import LevelModel, reading
from tests.kafka.odd_headers import send_oddly
from tests.kafka.worker.harness import send, until


def alert(minute, patient="p1", pressure=62.0):
    return Engine([LevelModel()]).apply([reading(minute, pressure, patient)]).alerts[0]


def offer(reader, alert, epoch=1, stale=b"false"):
    headers = [("epoch", str(epoch).encode()), ("stale", stale)]
    return reader.accept(msgspec.json.encode(alert), headers)


def test_a_repeat_is_dropped_whichever_owner_sends_it():
    reader = AlertReader()
    assert offer(reader, alert(0)) == Accepted(alert(0), stale=False)
    assert [offer(reader, alert(0), epoch) for epoch in (1, 2, 1)] == [None] * 3
    assert reader.repeats == 3


def test_a_deposed_workers_alert_is_dropped_and_does_not_shadow_its_successors():
    reader = AlertReader()
    offer(reader, alert(0), epoch=2)
    assert offer(reader, alert(1, pressure=50.0), epoch=1) is None
    assert offer(reader, alert(1), epoch=2).alert == alert(1)
    assert offer(reader, alert(1, "elsewhere"), epoch=1) is not None
    assert reader.deposed == 1


def test_old_news_is_marked():
    assert offer(AlertReader(), alert(0), stale=b"true").stale


def test_only_the_newest_ids_are_remembered():
    reader = AlertReader(memory=2)
    for minute in range(3):
        offer(reader, alert(minute))
    assert offer(reader, alert(2)) is None
    assert offer(reader, alert(0)) is not None


def test_polling_skips_what_is_not_an_alert_and_counts_it(embedded):
    topic, value = embedded.topics.alerts, msgspec.json.encode(alert(0))
    send_oddly(embedded, [(topic, "p1", b"junk")])
    send(embedded, [(topic, "p1", each) for each in (None, value, value)])
    reader, consumer = AlertReader(), clients.consumer(embedded.settings)
    consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in range(4)])
    assert until(lambda: reader.poll(consumer), "an alert") == [Accepted(alert(0), stale=False)]
    assert (reader.unreadable, reader.repeats) == (2, 1)
    consumer.close()
