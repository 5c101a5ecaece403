"""A Faust app whose agents and tables work on whole fetches, and which publishes nothing itself."""

from collections.abc import AsyncIterator, Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar, cast

import faust
from faust.app import BootStrategy
from faust.tables.manager import TableManager
from faust.types import TP, AppT, EventT, Message, StreamT, TopicT

from streams.kafka.worker.internals.assignor import Assignor
from streams.kafka.worker.internals.consumer import Consumer, Transport
from streams.kafka.worker.lanes import Fetch
from streams.kafka.worker.stage import Stage

if TYPE_CHECKING:
    from streams.kafka.worker.service import Service

Result = TypeVar("Result")


class _AsFetched(faust.Schema[Any, Any]):
    def loads_value(self, app: AppT, message: Message, **_: Any) -> Any:
        return message.value


class _StageTable(faust.Table[int, Any]):
    """Maps each partition to its owner. Faust decides when to recover it, and reads the log."""

    stage: Stage

    def persisted_offset(self, tp: TP) -> int:
        return self.stage.restored_to(tp.partition) - 1

    def apply_changelog_batch(self, batch: Iterable[EventT[Any]]) -> None:
        app = cast(BatchApp, self.app)
        for event in batch:
            app.call(self.stage.restore, event.message.partition, event.value)


class _Tables(TableManager):
    async def on_start(self) -> None:
        """Faust's own first sleeps for a second."""
        await self._update_channels()
        await self.recovery.start()


class _WithoutProducer(BootStrategy):
    enable_kafka_producer = False


class BatchApp(faust.App):
    BootStrategy = _WithoutProducer

    def __init__(self, group: str, service: "Service", **options: Any) -> None:
        super().__init__(
            group,
            PartitionAssignor=Assignor,
            TableManager=_Tables,
            store="memory://",
            key_serializer="raw",
            stream_recovery_delay=0,
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,
            **options,
        )
        self.work = service
        self.failure: Exception | None = None
        self.halted = False

    @property
    def batch_consumer(self) -> Consumer:
        return cast(Consumer, self.consumer)

    def batch_topic(self, *names: str) -> TopicT:
        return self.topic(*names, schema=_AsFetched(), acks=False)

    def stage_table(self, name: str, stage: Stage) -> None:
        """Keep the stage's owners in a table that is recovered from the stage's changelog."""
        changelog = self.batch_topic(stage.changelog)
        # A buffer of 1 would make Faust go on reading the changelog after recovery.
        table = _StageTable(
            self,
            name=name,
            changelog_topic=changelog,
            recovery_buffer_size=2,
            beacon=self.tables.beacon,
        )
        table.stage, stage.owners = stage, table.data
        self.tables.add(table)

    async def fetches(self, stream: StreamT[Any]) -> AsyncIterator[Fetch]:
        """An agent's input. The next fetch is not taken until the agent asks for it."""
        async for fetch in stream:
            if self.batch_consumer.resumed:
                yield fetch
            self.batch_consumer.handled()

    def call(self, step: Callable[..., Result], *args: Any) -> Result | None:
        """Run a step, unless the worker has halted. Faust would log the error and carry on."""
        if not self.halted:
            try:
                return step(*args)
            except Exception as error:
                self.halted, self.failure = True, error
        return None

    async def crash(self, reason: BaseException) -> None:
        """Faust calls this from either thread when one of its services fails."""
        self.loop.call_soon_threadsafe(self.call, _raise, reason)

    def _new_transport(self) -> Transport:
        return Transport(self.conf.broker_consumer, self)

    def _create_directories(self) -> None:
        """Nothing is kept on disk."""


def _raise(error: BaseException) -> None:
    raise error
