"""Take what aiokafka has fetched a batch at a time. All of this runs in the consumer's thread."""

import asyncio
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import chain
from operator import attrgetter
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.consumer.fetcher import READ_COMMITTED, FetchResult
from aiokafka.errors import CorruptRecordException

from streams.kafka.records import Record
from streams.kafka.worker.internals.connections import limit_connecting
from streams.kafka.worker.internals.lenient import read_leniently
from streams.kafka.worker.internals.zstd import reuse_zstd_context
from streams.kafka.worker.lanes import Lane, Slice

# The broker answers this often however few records it has, which makes batches of live traffic.
# An alert waits for two answers: one brings its record, the next shows nothing earlier is to come.
FETCH_WAIT_MS = 40
FETCH_MIN_BYTES = 64 * 1024
# The rest of a fetch stays compressed until it is wanted.
RECORDS_A_SLICE = 4000


class Fetching:
    def __init__(self, consumer: AIOKafkaConsumer) -> None:
        self._consumer, self._fetcher = consumer, consumer._fetcher
        reuse_zstd_context()
        limit_connecting(consumer._client)
        fetcher = self._fetcher
        fetcher._isolation_level = READ_COMMITTED
        fetcher._fetch_max_wait_ms, fetcher._fetch_min_bytes = FETCH_WAIT_MS, FETCH_MIN_BYTES
        # A lane that is left unread holds up the others' next fetch for this long.
        fetcher._prefetch_backoff = 0.02
        process = fetcher._proc_fetch_request

        async def process_and_wake(*request: Any) -> bool:
            await process(*request)
            return True  # an empty answer is news too: it shows that a lane is drained

        fetcher._proc_fetch_request = process_and_wake

    async def fetch(self, lanes: set[Lane], timeout: float, wait: bool) -> dict[Lane, Slice]:
        """What these lanes have. If that is nothing and `wait` is set, await the next answer."""
        fetcher, subscriptions = self._fetcher, self._fetcher._subscriptions
        assignment = subscriptions.subscription.assignment
        with subscriptions.fetch_context():
            if wait and lanes.isdisjoint(fetcher._records):
                waiter = fetcher._create_fetch_waiter()
                await asyncio.wait([waiter], timeout=timeout)
                waiter.cancel()
        if assignment is None or not assignment.active or subscriptions.reassignment_in_progress:
            return {}
        states = ((lane, assignment.state_value(lane)) for lane in lanes)
        return {
            lane: self._slice(lane, state)
            for lane, state in states
            if state is not None and state.has_valid_position and state.lso is not None
        }

    def check(self) -> None:
        """Raise what aiokafka's background tasks have met. Faust never asks."""
        self._consumer._coordinator.check_errors()
        if self._fetcher.error_future.done():
            self._fetcher.error_future.result()

    def seek(self, offsets: dict[Lane, int]) -> None:
        assignment = self._fetcher._subscriptions.subscription.assignment
        for lane, offset in offsets.items():
            self._consumer.seek(TopicPartition(*lane), offset)
            assignment.state_value(lane).lso = None  # nothing is known of it until the next answer

    def rejoin(self) -> None:
        self._consumer._coordinator.request_rejoin()

    def _slice(self, lane: Lane, state: Any) -> Slice:
        start = state.position
        records: Iterable[Record] = ()
        if (result := self._fetcher._records.get(lane)) is not None:
            finished = True
            if type(result) is FetchResult and result.check_assignment(lane):
                records = _unpack(result._partition_records)
                finished = not result._partition_records._records.has_next()
                result._update_position()
            if finished:
                del self._fetcher._records[lane]
                self._fetcher._notify(self._fetcher._wait_consume_future)
            if type(result) is not FetchResult:
                result.check_raise()
        behind = max(state.lso - state.position, 0)
        return Slice(records, start, state.position, behind, state.timestamp / 1000)


def _unpack(fetched: Any) -> Iterable[Record]:
    """As aiokafka's `PartitionRecords` does, but without building a second object a record."""
    batches: list[Any] = []
    first = end = fetched.next_fetch_offset
    next_batch = fetched._records.next_batch
    while end - first < RECORDS_A_SLICE and (batch := next_batch()) is not None:
        if not batch.validate_crc():
            raise CorruptRecordException
        if not (batch.is_transactional and _is_not_data(fetched, batch)):
            batches.append(batch)
        end = batch.next_offset
    fetched.next_fetch_offset = max(first, end)
    return chain.from_iterable(_parse(batches, first, fetched._records))


def _parse(batches: list[Any], first: int, source: Any) -> Iterator[list[Record]]:
    """A generator of one list, so that the parsing waits until the records are wanted."""
    try:
        records = [*chain.from_iterable(batches)]
    except UnicodeDecodeError:
        records = read_leniently(source, {batch.next_offset for batch in batches})
    # The broker sends whole batches, so the first may begin too early.
    del records[: bisect_left(records, first, key=attrgetter("offset"))]
    yield records


def _is_not_data(fetched: Any, batch: Any) -> bool:
    """Whether a transaction's batch is its end marker, or was aborted."""
    fetched._consume_aborted_up_to(batch.base_offset)
    if not batch.is_control_batch:
        return batch.producer_id in fetched._aborted_producers
    fetched._aborted_producers.discard(batch.producer_id)
    return True
