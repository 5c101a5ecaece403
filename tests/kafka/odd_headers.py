"""Publish records with a header name that is not UTF-8, which no Python client will do unaided."""

import asyncio
from itertools import cycle
from unittest.mock import patch

from aiokafka import AIOKafkaProducer
from aiokafka.producer import message_accumulator
from aiokafka.producer import producer as producing
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy


class _NotUtf8(str):
    def encode(self, *_):
        return b"\xff"


def send_oddly(broker, records):
    """Every other record, starting with the first, has the header."""

    async def send():
        async with AIOKafkaProducer(
            bootstrap_servers=broker.address, compression_type="zstd", linger_ms=20
        ) as producer:
            sent = [
                await producer.send(topic, value, key.encode(), headers=[(name, b"1")])
                for (topic, key, value), name in zip(records, cycle([_NotUtf8("?"), "a"]))
            ]
            await asyncio.gather(*sent)

    builder = "DefaultRecordBatchBuilder", _DefaultRecordBatchBuilderPy
    with patch.object(message_accumulator, *builder), patch.object(producing, *builder):
        asyncio.run(send())
