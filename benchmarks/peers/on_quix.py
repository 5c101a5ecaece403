"""Quix Streams, with its state store and changelog. It offers no batches.

Patients stay in memory and are read from the store only when first seen, which is the least
work that still makes their state safe.
"""

from typing import Any

from quixstreams import Application, State

from benchmarks.peers import work
from streams.engine.codec import encode_state

app = Application(
    broker_address=work.BROKER,
    consumer_group=f"{work.PREFIX}.quix",
    auto_offset_reset="earliest",
    commit_interval=work.CHECKPOINT_SECONDS,
    consumer_extra_config=work.CONSUMER,
    producer_extra_config=work.PRODUCER,
    loglevel="WARNING",
)
RAW: dict[str, Any] = {"value_deserializer": "bytes", "value_serializer": "bytes"}
engine = work.new_engine()


def score(value: bytes, state: State) -> list[tuple[str, str, bytes]]:
    event = work.decode(value)
    name = event.patient_id
    if name not in engine.patients and (stored := state.get_bytes("patient")):
        engine.adopt(work.decode_patient(stored))
    out = engine.apply([event])
    state.set_bytes("patient", encode_state(engine.patients[name]))
    return work.published(out)


if __name__ == "__main__":
    outputs = app.dataframe(app.topic(work.INPUT, **RAW)).apply(score, stateful=True, expand=True)
    for name in (work.SCORES, work.ALERTS):
        own = outputs.filter(lambda output, name=name: output[0] == name)
        own.apply(lambda output: output[2]).to_topic(app.topic(name, **RAW))
    app.run()
