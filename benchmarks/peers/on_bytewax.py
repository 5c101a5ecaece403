"""Bytewax with recovery on. A whole fetch is one item, and a partition is one key."""

from datetime import timedelta
from pathlib import Path

import bytewax.operators as op
from bytewax.connectors.kafka import KafkaSink, KafkaSinkMessage, KafkaSource, KafkaSourceMessage
from bytewax.dataflow import Dataflow
from bytewax.recovery import RecoveryConfig, init_db_dir
from bytewax.run import cli_main

from benchmarks.peers import work
from streams.engine.codec import encode_state


class Partition(op.StatefulBatchLogic):
    def __init__(self, stored: list[bytes] | None) -> None:
        self.engine = work.new_engine()
        for patient in stored or ():
            self.engine.adopt(work.decode_patient(patient))

    def on_batch(self, fetches: list[list[bytes]]) -> tuple[list[list[KafkaSinkMessage]], bool]:
        out = self.engine.apply([work.decode(value) for fetch in fetches for value in fetch])
        messages = [
            KafkaSinkMessage(key, value, topic) for topic, key, value in work.published(out)
        ]
        return [messages], self.RETAIN

    def snapshot(self) -> list[bytes]:
        return [encode_state(patient) for patient in self.engine.patients.values()]


def by_partition(messages: list[KafkaSourceMessage]) -> list[tuple[str, list[bytes]]]:
    fetches: dict[int, list[bytes]] = {}
    for message in messages:
        fetches.setdefault(message.partition, []).append(message.value)
    return [(str(partition), values) for partition, values in fetches.items()]


if __name__ == "__main__":
    flow = Dataflow("score")
    source = KafkaSource([work.BROKER], [work.INPUT], batch_size=10_000, add_config=work.CONSUMER)
    fetches = op.flat_map_batch("fetches", op.input("in", flow, source), by_partition)
    outputs = op.flat_map("each", op.stateful_batch("score", fetches, Partition), lambda kv: kv[1])
    op.output("out", outputs, KafkaSink([work.BROKER], None, add_config=work.PRODUCER))
    init_db_dir(Path.cwd(), 1)
    cli_main(
        flow,
        epoch_interval=timedelta(seconds=work.CHECKPOINT_SECONDS),
        recovery_config=RecoveryConfig(Path.cwd()),
    )
