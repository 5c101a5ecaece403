"""An ordinary Faust agent: a message at a time, with each patient in a table."""

from collections.abc import AsyncIterable

import faust

from benchmarks.peers import work
from streams.engine.codec import encode_state

app = faust.App(
    f"{work.PREFIX}.faust",
    broker=f"kafka://{work.BROKER}",
    broker_commit_interval=work.CHECKPOINT_SECONDS,
    key_serializer="raw",
    value_serializer="raw",
    producer_linger=0.05,
    topic_partitions=4,
    topic_disable_leader=True,
    web_enabled=False,
)
topics = {name: app.topic(name) for name in (work.INPUT, work.SCORES, work.ALERTS)}
patients = app.Table("patients", key_type=str, value_type=bytes)
engine = work.new_engine()


@app.agent(topics[work.INPUT])
async def score(values: AsyncIterable[bytes]) -> None:
    async for value in values:
        event = work.decode(value)
        name = event.patient_id
        if name not in engine.patients and name in patients:
            engine.adopt(work.decode_patient(patients[name]))
        out = engine.apply([event])
        patients[name] = encode_state(engine.patients[name])
        for topic, key, output in work.published(out):
            await topics[topic].send(key=key, value=output)


if __name__ == "__main__":
    app.main()
