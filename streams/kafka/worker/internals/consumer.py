"""Faust's consumer, changed to hand each agent a whole fetch as one message.

Faust spends over a hundred microseconds of asyncio on a message, commits offsets whose outputs
it has not delivered, and resumes its sources before it has sought. This does none of those.
"""

import asyncio
import logging
from typing import TYPE_CHECKING, Any

from aiokafka import TopicPartition
from aiokafka.errors import KafkaError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, Message
from mode.threads import WorkerThread

from streams.kafka.worker.internals.fetching import Fetching
from streams.kafka.worker.lanes import Lane, Slice
from streams.monitoring.logs import facts

if TYPE_CHECKING:
    from streams.kafka.worker.internals.app import BatchApp

log = logging.getLogger(__name__)

_LONGEST_WAIT = 0.5


class _DaemonThread(WorkerThread):
    def __init__(self, service: Any) -> None:
        super().__init__(service)
        self.daemon = True


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    """A thread that neither keeps a stopped worker alive nor prints round the logs."""

    Worker = _DaemonThread
    logger = driver.logger

    def on_crash(self, msg: str, *fmt: Any, **kwargs: Any) -> None:
        """The app's `crash` is called too, and reports the error."""


class Consumer(driver.Consumer):
    app: "BatchApp"
    # Whether the stages have recovered, and their inputs are sought to where they left off.
    resumed = False
    _assigned = False
    _revocations = 0
    _handled: "asyncio.Future[None] | None" = None
    _fetching: Fetching | None = None

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        self.resumed = self._assigned = False
        self._revocations += 1
        self.handled()
        self.app.call(self.app.work.revoke)
        await super().on_partitions_revoked(revoked)

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        self._assigned = True
        # The claims must be written before Faust asks how far there is to recover.
        self.app.call(self.app.work.assign, {(tp.topic, tp.partition) for tp in assigned})
        await super().on_partitions_assigned(assigned, generation_id)

    async def perform_seek(self) -> None:
        """The end of Faust's recovery. Inputs resume from the stored position, not the group's."""
        revocations = self._revocations
        offsets = self.app.call(self.app.work.resume) if self._assigned else None
        if offsets is not None:
            await self._in_thread(Fetching.seek, offsets)
            self.resumed = revocations == self._revocations

    async def commit_delivered(self, offsets: dict[Lane, int]) -> bool:
        """These offsets are for whoever watches lag, so a failure is no cause to stop."""
        commit = self._thread._ensure_consumer().commit
        try:
            await self._thread.call_thread(
                commit, {TopicPartition(*lane): offset for lane, offset in offsets.items()}
            )
        except KafkaError as error:
            log.warning("Offsets were not committed", extra=facts(cause=type(error).__name__))
            return False
        return True

    async def check(self) -> None:
        await self._in_thread(Fetching.check)

    async def rejoin(self) -> None:
        await self._in_thread(Fetching.rejoin)

    async def leave(self) -> None:
        """Leave the group, so that the others need not wait for the session to time out."""
        await self._thread.call_thread(self._thread._ensure_consumer().stop)

    def handled(self) -> None:
        """The agent is done with its fetch. No other is taken until then."""
        if self._handled is not None and not self._handled.done():
            self._handled.set_result(None)

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust's alarm about offsets that it has not seen acknowledged: here, all of them."""

    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    async def _drain_messages(self, fetcher: Any) -> None:
        while not (self.should_stop or fetcher.should_stop):
            if not self.flow_active:
                await self.wait(self.can_resume_flow.wait())
            elif self.resumed:
                await self._feed_agents()
            else:
                await self._feed_recovery()

    async def _feed_recovery(self) -> None:
        revocations = self._revocations
        lanes = {tp for tp in self._get_active_partitions() if self._is_changelog_tp(tp)}
        fetch = await self._in_thread(Fetching.fetch, lanes, _LONGEST_WAIT, True)
        for lane, found in fetch.items():
            if found.end > found.start and revocations == self._revocations:
                await self._deliver(lane, found.end - 1, found)
        await asyncio.sleep(0 if lanes else 0.01)

    async def _feed_agents(self) -> None:
        revocations, service = self._revocations, self.app.work
        lanes = {lane for stage in service.stages for lane in stage.wanted()}
        fetch: dict[Lane, Slice] = await self._in_thread(
            Fetching.fetch, lanes, _LONGEST_WAIT, not service.busy
        )
        for stage in service.stages:
            if (owners := stage.open_owners()) and revocations == self._revocations:
                self._handled = self.loop.create_future()
                await self._deliver(owners[0].inputs[0], 0, fetch)
                await self._handled

    async def _deliver(self, lane: Lane, offset: int, content: Any) -> None:
        generation = self.app.consumer_generation_id
        blank: Any = None
        await self.callback(
            Message(
                *lane, offset, 0, 0, blank, blank, content, blank, 0, 0, generation_id=generation
            )
        )

    async def _in_thread(self, method: Any, *args: Any) -> Any:
        def call() -> Any:
            self._fetching = self._fetching or Fetching(self._thread._ensure_consumer())
            return method(self._fetching, *args)

        return await self._thread.call_thread(call)


class Transport(driver.Transport):
    Consumer = Consumer
