"""Print each alert once. Run it as: python examples/consume_alerts.py HOST:PORT

TLS, SASL and the topic prefix come from the usual ICU_STREAMS_* variables.
"""

import sys

from confluent_kafka import OFFSET_BEGINNING, TopicPartition

from streams.kafka import clients
from streams.kafka.reader import AlertReader
from streams.kafka.settings import KafkaSettings
from streams.kafka.topics import Topics, partition_counts
from streams.settings import resolve
from streams.terminal import printable

NEEDS_ATTENTION = ("raised", "ongoing", "no_signal")


def main(broker: str) -> None:
    settings = resolve(KafkaSettings, {}, {"broker": broker})
    topic = Topics(settings.topic_prefix).alerts
    partitions = partition_counts(clients.reach(settings), [topic])[topic]
    consumer = clients.consumer(settings)
    # Reading from the start restores each patient's status, and the reader's memory of ids.
    consumer.assign([TopicPartition(topic, n, OFFSET_BEGINNING) for n in range(partitions)])
    reader = AlertReader()
    while True:
        for alert, stale in reader.poll(consumer):
            # A real pager stores the ids that it has sent, so that a restart pages nobody twice.
            action = "PAGE" if alert.state in NEEDS_ATTENTION and not stale else "show"
            line = f"{action} {alert.id} {alert.patient_id} {alert.state}: {alert.evidence.summary}"
            print(printable(line), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
